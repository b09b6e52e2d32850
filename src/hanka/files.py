"""Write a file so that a crash leaves the old content or the new, never a part of either."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from hanka.errors import FileError

FilePath: TypeAlias = str | os.PathLike[str]


def check_destination(path: FilePath, *inputs: FilePath) -> None:
    """Refuse, before any work is done, a path that cannot be written or that names an input."""
    path = Path(path)
    if os.path.isdir(path):
        raise FileError("{path} is a folder. Give the name of a file to write.", path=path)
    if not os.path.isdir(path.parent):
        raise FileError(
            "Cannot write {path}: there is no folder {folder}.", path=path, folder=path.parent
        )
    if os.path.exists(path):
        if not path.is_file():
            raise FileError("Cannot write {path}: it is not an ordinary file.", path=path)
        if any(os.path.exists(source) and path.samefile(source) for source in inputs):
            raise FileError(
                "{path} is an input of this command. Choose another name to write.", path=path
            )


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Open a neighbour of `path`, and move it into place once it is whole and on disk."""
    check_destination(path)
    target = Path(path).resolve()  # Write through a link; do not replace the link.
    partial = target.with_name(f".hanka-{os.urandom(6).hex()}.part")
    try:
        with partial.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, partial)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(target)
    except OSError as error:
        raise FileError(
            "Cannot write {path}: {cause}.", path=path, cause=error.strerror or error
        ) from error
    finally:
        if partial.exists():
            partial.unlink()


def files_under(folder: Path) -> list[Path]:
    """List a folder's files, but not what systems hide, such as a Mac's thumbnails."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        inside = Path(parent).resolve()
        folders[:] = [
            name for name in folders
            if not name.startswith((".", "__MACOSX"))
            and not inside.is_relative_to((inside / name).resolve())
        ]  # fmt: skip
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found, key=lambda file: [_natural(name) for name in file.parts])


def _natural(name: str) -> tuple[str, str]:
    """Sort `part.2` before `part.10`."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(30), name), name
