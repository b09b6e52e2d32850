"""The command that hands out the manual's example tables."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from hanka.cli import parameters as p
from hanka.errors import FileError
from hanka.files import replacing

_FOLDER = typer.Argument(metavar="FOLDER", help="Where to put them.")


def examples(
    folder: Annotated[Path, _FOLDER] = Path("examples", "data"),
    as_json: p.Json = False,
    force: p.Force = False,
) -> None:
    """Write the tables that the manual uses, and their credits."""
    from hanka.cli import output

    given = (
        file for file in files("hanka_examples").iterdir() if file.name.endswith((".csv", ".md"))
    )
    contents = dict(sorted((folder / file.name, file.read_bytes()) for file in given))
    for path, content in contents.items():
        if not force and path.is_file() and path.read_bytes() != content:
            raise FileError(
                "{path} is not the example. Choose another folder, or give --force.", path=path
            )
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        with replacing(path) as stream:
            stream.write(content)
    paths = list(map(str, contents))
    output.result([("Wrote", path) for path in paths], {"out": paths}, as_json)
