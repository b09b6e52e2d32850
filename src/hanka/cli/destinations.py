"""The files that a command writes. It replaces its own earlier output, and nothing else unasked."""

import os
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import hanka
from hanka.errors import FileError, ModelFileError
from hanka.files import check_destination
from hanka.messages import term

_TICK, _TICKS = 100, 100_000  # Nanoseconds, which Windows too can store; and so, under 0.01 s.
_AS_LEFT = term("as an earlier run of this command left it")


def check(path: Path, kind: str, force: bool, inputs: Iterable[Path]) -> None:
    """Refuse, before any work, to replace a file that is not untouched output of this `kind`."""
    _check(path, force, inputs, lambda: _ticks(path) == _checksum(path, kind), _AS_LEFT)


def check_model(
    path: Path, force: bool, inputs: Iterable[Path], is_same: Callable[[Any], bool]
) -> None:
    """Refuse, before any work, to replace anything but a model that does the same job."""

    def is_earlier_run() -> bool:
        with suppress(ModelFileError):
            return is_same(hanka.load(path))
        return False

    _check(path, force, inputs, is_earlier_run, term("a model for the same job"))


def sign(path: Path, kind: str) -> None:
    """Mark a file as hanka's output, by a checksum in the last digits of its time of change.

    A table has no room for a mark, and a file beside it would be litter. This one is also lost, as
    it should be, when somebody edits the file.
    """
    with suppress(OSError):
        now, ahead = path.stat(), (_checksum(path, kind) - _ticks(path)) % _TICKS
        os.utime(path, ns=(now.st_atime_ns, now.st_mtime_ns + ahead * _TICK))


def _check(
    path: Path, force: bool, inputs: Iterable[Path], is_own: Callable[[], bool], own: str
) -> None:
    check_destination(path, *(inputs := list(inputs)))
    for folder in filter(os.path.isdir, inputs):
        is_data = path.suffix == ".parquet" or (path.exists() and not is_own())
        if is_data and path.resolve().is_relative_to(folder.resolve()):
            raise FileError(
                "{path} would be a part of the input {folder}. Write it elsewhere.",
                path=path, folder=folder,
            )  # fmt: skip
    if not force and path.exists() and path.stat().st_size and not is_own():
        raise FileError(
            "{path} exists, and is not {own}. Choose another name, or replace it with --force.",
            path=path, own=own,
        )  # fmt: skip


def _ticks(path: Path) -> int:
    return path.stat().st_mtime_ns // _TICK % _TICKS


def _checksum(path: Path, kind: str) -> int:
    return zlib.crc32(f"{kind} {path.stat().st_size}".encode()) % (_TICKS - 1) + 1
