"""Open whatever the user gave as a table: whole, or a batch of rows at a time."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from hanka.errors import FileError, suggestion
from hanka.files import FilePath, files_under
from hanka.imports import late
from hanka.io import frames, parquet, photos
from hanka.io.parquet import Parquet
from hanka.table import limits
from hanka.table.raw import RawTable, Reading, check_reading

Source: TypeAlias = Any
"""A path, a pandas, Polars or Arrow table, a 2-D array, a dict of columns, or dicts of cells."""

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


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
        raise FileError(f"There is no file {path}.")
    limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes")
    decode = late("hanka.io.decoding").decode
    text: str = decode(path.read_bytes(), path, reading.get("encoding"))[0]
    return text.splitlines()


def _open(
    source: Source, reading: Reading, expected: Collection[str], whole: bool
) -> Iterator[RawTable]:
    check_reading(reading)
    if isinstance(source, RawTable):
        yield source
    elif not isinstance(source, str | os.PathLike):
        yield RawTable(frame=frames.to_frame(source), reading=reading, origin="the table")
    else:
        with _reading(path := Path(source).expanduser()):
            yield from map(_within_limits, _open_path(path, reading, expected, whole))


def _open_path(
    path: Path, reading: Reading, expected: Collection[str], whole: bool
) -> Iterator[RawTable]:
    """Go by what the file holds: people rename files, and programs save text as `.xls`."""
    if whole:
        limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes")
    if (found := _parquet_among(path, files := _files_at(path))) is not None:
        if whole:
            return iter([found.read(reading)])
        return (found.read_piece(piece, reading) for piece in found.pieces())
    if path.is_dir() or path.suffix.lower() in photos.SUFFIXES:
        return iter([photos.read_photos(path, files, reading)])
    if _magic(path) in _WORKBOOKS:
        tables = [late("hanka.io.excel").read_workbook(path, reading, expected)]
    elif path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        tables = late("hanka.io.json_records").read_records(path, reading, whole)
    else:
        tables = late("hanka.io.delimited").read_delimited(path, reading, expected, whole)
    return (replace(table, folder=path.parent) for table in tables)


def _files_at(path: Path) -> list[Path]:
    return files_under(path) if path.is_dir() else [path]


def _parquet_among(path: Path, files: list[Path]) -> Parquet | None:
    if not path.is_dir():
        return Parquet.of(path, files) if _magic(path) == parquet.MAGIC else None
    if any(file.suffix.lower() in photos.SUFFIXES for file in files):
        return None
    parts = [
        file for file in files
        if file.suffix.lower() in parquet.SUFFIXES
        and not any(name.startswith("_") for name in file.relative_to(path).parts)
    ]  # fmt: skip
    return Parquet.of(path, parts) if parts else None


def _magic(path: Path) -> bytes:
    if path.stat() and not path.is_file():
        raise FileError(f"{path} is not an ordinary file. Save the table to one first.")
    with path.open("rb") as stream:
        return stream.read(4)


def _within_limits(table: RawTable) -> RawTable:
    for cells in table.frame:
        if cells.dtype == pl.String and (cells.str.len_bytes() > limits.CELL_CHARACTERS).any():
            longest = cells.str.len_chars().to_frame().max().item() or 0
            limits.check(longest, limits.CELL_CHARACTERS, "characters in one cell")
    return table


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        beside = sorted(os.listdir(path.parent)) if path.parent.is_dir() else []
        hint = suggestion(path.name, beside)
        raise FileError(
            f"There is no file {path}. {hint if '?' in hint[-1] else ''}".strip()
        ) from None
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror or error}.") from None
