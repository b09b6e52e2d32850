"""Write a model for a program that has no Python."""

from collections.abc import Sequence
from pathlib import Path

from hanka.errors import FileError, OptionError, as_names
from hanka.exporters.outputs import outputs_of
from hanka.exporters.sql import to_sql
from hanka.files import FilePath, replacing
from hanka.imports import late, require
from hanka.model.model import Model


def export(
    model: Model, path: FilePath, *, table: str = "rows", keep: str | Sequence[str] | None = None
) -> None:
    """Write a compact, linear, tree or rule model as one SQL query, or as an ONNX graph.

    Either has the model's encoding, its calibration and its decision rule.

    Parameters
    ----------
    path : path
        Its ending, `.sql` or `.onnx`, chooses the format.
    table : str
        For SQL, the table to read, perhaps as `schema.table`.
    keep : str or list of str, optional
        For SQL, columns to copy, such as an id.

    Raises
    ------
    HankaError
        If the model is of another kind. Fit it with `compact=True`.
    """
    if (suffix := Path(path).suffix.lower()) not in (".sql", ".onnx"):
        raise FileError(
            "Cannot tell which format {path} should have. End it with .sql or .onnx.", path=path
        )
    outputs = outputs_of(model)
    if suffix == ".sql":
        content = to_sql(outputs, table, as_names(keep)).encode()
    elif keep or table != "rows":
        raise OptionError("--table and --keep are for SQL.")
    else:
        require("onnx", "Writing ONNX is")
        content = late("hanka.exporters.onnx_graph").to_onnx(outputs, model.schema.columns)
    with replacing(path) as stream:
        stream.write(content)
