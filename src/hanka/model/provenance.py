"""How a model was made. It has no clock or path, so the same fit still writes the same bytes."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from importlib.metadata import version
from numbers import Real
from pathlib import Path
from typing import Any, Self

from hanka.io.source import Source
from hanka.options import Options
from hanka.table.raw import RawTable, Reading

_NO_EFFECT = ("n_jobs", "cluster")


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """The release, the options and the data that made a model.

    Attributes
    ----------
    version : str
    options : dict
        Those that were given, as text. A table or an object stands as its name or its type.
    data : str
        The name of the file or the folder, or "the table".
    rows, columns : int
        As read, before any were sealed. Rows with no label do not count.
    bytes : int
        The size of the file, or 0 if there was not just one.
    sha256 : str
        Of that file, or else of the cells written as CSV.
    """

    version: str
    options: dict[str, str]
    data: str
    rows: int
    columns: int
    bytes: int
    sha256: str

    @classmethod
    def of(cls, data: Source, table: RawTable, options: Options, reading: Reading) -> Self:
        """Describe a fit to a `table` that was read from `data`."""
        path = Path(data).expanduser() if isinstance(data, str | os.PathLike) else None
        digest, size = hashlib.sha256(), 0
        if path and path.is_file():
            with path.open("rb") as stream:
                hashlib.file_digest(stream, lambda: digest)
                size = stream.tell()
        else:
            for i, part in enumerate(table.frame.iter_slices(100_000)):
                digest.update(part.write_csv(include_header=not i).encode())
        given = {f.name: (getattr(options, f.name), f.default) for f in fields(options)}
        given |= {name: (value, None) for name, value in reading.items()}
        written = {
            name: _text(value)
            for name, (value, usual) in given.items()
            if _text(value) != _text(usual)
        }
        if "time_limit" in written:  # What is left of it depends on the clock.
            written["time_limit"] = "given"
        return cls(
            version=version("hanka"),
            options={name: text for name, text in written.items() if name not in _NO_EFFECT},
            data=path.absolute().name if path else "the table",
            rows=len(table), columns=table.frame.width, bytes=size, sha256=digest.hexdigest(),
        )  # fmt: skip


def _text(value: Any) -> str:
    if isinstance(value, os.PathLike) or (isinstance(value, str) and os.path.isabs(value)):
        return Path(value).name
    if value is None or isinstance(value, str | Real):
        return "" if value is None else str(value)
    if isinstance(value, Mapping) and all(isinstance(v, str | Real) for v in value.values()):
        return ",".join(f"{key}={item}" for key, item in value.items())
    if isinstance(value, list | tuple) and all(not isinstance(v, Mapping) for v in value):
        return ",".join(map(_text, value[:200]))
    return str(getattr(value, "__name__", type(value).__name__))
