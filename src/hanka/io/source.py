"""Open whatever the user gave as a table: whole, or a batch of rows at a time."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from hanka.errors import FileError, nearest_name
from hanka.files import FilePath, files_under
from hanka.imports import late
from hanka.io import (
    decoding,
    delimited,
    frames,
    json_records,
    other_formats,
    parquet,
    photos,
    unpacking,
)
from hanka.io.finishing import finished
from hanka.io.parquet import Parquet
from hanka.messages import joined, renamed, term
from hanka.table import limits
from hanka.table.raw import RawTable, Reading, check_reading

Source: TypeAlias = Any
"""A path, a pandas, Polars or Arrow table, a 2-D array, a dict of columns, or dicts of cells."""

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MAGIC_BYTES = 2**15  # An ARFF file says what it is only after its comments.
_LOGS = {
    "_delta_log": ("a Delta", "polars.read_delta"),
    "metadata/*.metadata.json": ("an Iceberg", "polars.scan_iceberg"),
    ".hoodie": ("a Hudi", "Spark"),
}


def open_table(source: Source, reading: Reading, expected: Collection[str] = ()) -> RawTable:
    """Read a file or adopt a frame. `expected` column names help to find the table in a file."""
    [table] = _open(source, reading, expected, whole=True)
    return table


def open_batches(
    source: Source, reading: Reading, expected: Collection[str] = ()
) -> Iterator[RawTable]:
    """Read a table of any length, a few megabytes at a time. A workbook or a frame is one batch."""
    return _open(source, reading, expected, whole=False)


def find_parquet(source: Source) -> Parquet | None:
    """Measure a Parquet file, or a folder that has such files and no photos."""
    if not isinstance(source, str | os.PathLike):
        return None
    with _reading(path := Path(source).expanduser()):
        return _parquet_among(path, _files_at(path))


def read_lines(path: FilePath, reading: Reading) -> list[str]:
    """Read a file of one text to a line."""
    if not (path := Path(path).expanduser()).is_file():
        raise FileError("There is no file {path}.", path=path)
    limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes")
    text = decoding.decode(path.read_bytes(), path, reading.get("encoding"))[0]
    return re.split(r"\r\n?|\n", text.removesuffix("\n").removesuffix("\r")) if text else []


def _open(
    source: Source, reading: Reading, expected: Collection[str], whole: bool
) -> Iterator[RawTable]:
    check_reading(reading)
    if isinstance(source, RawTable):
        yield source
    elif not isinstance(source, str | os.PathLike):
        yield finished(frames.adopt(source, reading), expected)
    else:
        with _reading(path := Path(source).expanduser()):
            yield from _open_path(path, reading, expected, whole)


def _open_path(
    path: Path, reading: Reading, expected: Collection[str], whole: bool, may_unpack: bool = True
) -> Iterator[RawTable]:
    """Go by what the file holds: people rename files, and programs save text as `.xls`."""
    if whole:
        limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes")
    if (found := _parquet_among(path, files := _files_at(path))) is not None:
        if whole:
            yield found.read(reading, None, expected)
        else:
            yield from (found.read_piece(piece, reading, expected) for piece in found.pieces())
    elif may_unpack and (packed := _packed_among(path, files)):
        with unpacking.unpacked(path, packed) as plain:
            tables = _open_path(plain, reading, expected, whole, may_unpack=False)
            try:
                yield from (replace(table, folder=path.parent) for table in tables)
            except FileError as error:
                raise FileError(renamed(error.message, str(plain), str(path))) from None
    elif path.is_dir() or path.suffix.lower() in photos.SUFFIXES:
        yield photos.read_photos(path, files, reading)
    else:
        for table in _open_file(path, reading, expected, whole):
            yield finished(replace(table, folder=path.parent), expected)


def _open_file(
    path: Path, reading: Reading, expected: Collection[str], whole: bool
) -> Iterable[RawTable]:
    if (magic := _magic(path)).startswith(_WORKBOOKS):
        return [late("hanka.io.excel").read_workbook(path, reading, expected)]
    if (table := other_formats.read_other(path, magic, reading, expected)) is not None:
        return [table]
    if json_records.is_json(path, magic):
        return json_records.read_records(path, reading, expected, whole)
    return delimited.read_delimited(path, reading, expected, whole)


def _files_at(path: Path) -> list[Path]:
    """List a table's files, unless only a log says which of them count."""
    if not path.is_dir():
        return [path]
    for log, (name, library) in _LOGS.items():
        if any(path.glob(log)):
            raise FileError(
                "{path} is {name} table, whose old rows stay in its files. Read it with "
                "{library}, and give that frame, or save it as Parquet.",
                path=path, name=term(name), library=library,
            )  # fmt: skip
    return files_under(path)


def _parts_among(path: Path, files: list[Path]) -> list[Path]:
    if any(file.suffix.lower() in photos.SUFFIXES for file in files):
        return []
    return [f for f in files if not any(n.startswith("_") for n in f.relative_to(path).parts)]


def _parquet_among(path: Path, files: list[Path]) -> Parquet | None:
    parts = [
        file for file in (_parts_among(path, files) if path.is_dir() else files)
        if (path.is_dir() and file.suffix.lower() in parquet.SUFFIXES)
        or _magic(file).startswith(parquet.MAGIC)
    ]  # fmt: skip
    return Parquet.of(path, parts) if parts else None


def _packed_among(path: Path, files: list[Path]) -> list[Path]:
    if not path.is_dir():
        return files if unpacking.is_packed(path, _magic(path)) else []
    parts = unpacking.parts_among(_parts_among(path, files))
    if any(part.parent != path for part in parts):
        raise FileError(
            "{path} has columns in the names of its folders. Save it as Parquet.", path=path
        )
    return parts


def _magic(path: Path) -> bytes:
    if path.stat() and not path.is_file():
        raise FileError("{path} is not an ordinary file. Save the table to one first.", path=path)
    with path.open("rb") as stream:
        return stream.read(_MAGIC_BYTES)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        beside = sorted(os.listdir(path.parent)) if path.parent.is_dir() else []
        absent = term("There is no file {path}.", path=path)
        hint = nearest_name(path.name, beside)
        raise FileError(joined([absent, hint], "space") if hint else absent) from None
    except OSError as error:
        raise FileError(
            "Cannot read {path}: {cause}.", path=path, cause=error.strerror or error
        ) from None
