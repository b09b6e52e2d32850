"""Open whatever the user gave as a table."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from hanka.errors import FileError, suggestion
from hanka.files import FilePath
from hanka.table import frames, limits, photos
from hanka.table.raw import RawTable, Reading, check_reading

Source: TypeAlias = Any
"""A path, a pandas, Polars or Arrow table, a 2-D array, a dict of columns, or dicts of cells."""


def open_table(source: Source, reading: Reading, expected: Collection[str] = ()) -> RawTable:
    """Read a file or adopt a frame. `expected` column names help to find the table in a file."""
    check_reading(reading)
    if isinstance(source, RawTable):
        return source
    if not isinstance(source, str | os.PathLike):
        return RawTable(frame=frames.to_frame(source), reading=reading, origin="the table")
    path = Path(source).expanduser()
    try:
        if path.is_dir() or (path.suffix.lower() in photos.SUFFIXES and path.is_file()):
            return photos.read_photos(path, reading)
        table = replace(_open_file(path, reading, expected), folder=path.parent)
    except FileNotFoundError:
        beside = sorted(os.listdir(path.parent)) if path.parent.is_dir() else []
        hint = suggestion(path.name, beside)
        raise FileError(
            f"There is no file {path}. {hint if '?' in hint[-1] else ''}".strip()
        ) from None
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror or error}.") from None
    for cells in table.frame:
        if cells.dtype == pl.String and (cells.str.len_bytes() > limits.CELL_CHARACTERS).any():
            longest = cells.str.len_chars().to_frame().max().item() or 0
            limits.check(longest, limits.CELL_CHARACTERS, "characters in one cell")
    return table


def read_lines(path: FilePath, reading: Reading) -> list[str]:
    """Read a file of one text to a line."""
    from hanka.table.delimited import decode

    if not (path := Path(path).expanduser()).is_file():
        raise FileError(f"There is no file {path}.")
    limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes")
    return decode(path.read_bytes(), path, reading.get("encoding"))[0].splitlines()


def is_folder(source: Source) -> bool:
    """Say whether `source` is the path of a folder."""
    return isinstance(source, str | os.PathLike) and os.path.isdir(os.path.expanduser(source))


def _open_file(path: Path, reading: Reading, expected: Collection[str]) -> RawTable:
    """Go by what the file holds: people rename files, and programs save text as `.xls`."""
    limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes")
    if not path.is_file():
        raise FileError(f"{path} is not an ordinary file. Save the table to one first.")
    with path.open("rb") as stream:
        magic = stream.read(4)
    if magic == b"PAR1":
        return RawTable(frame=_read_parquet(path), reading=reading, origin=f"{path.name} (Parquet)")
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from hanka.table.workbook import read_workbook

        return read_workbook(path, reading, expected)

    from hanka.table import delimited

    if path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        records, encoding = delimited.read_records(path, reading.get("encoding"))
        origin = f"{path.name} ({encoding}, JSON)"
        return RawTable(frame=frames.to_frame(records), reading=reading, origin=origin)
    return delimited.read_delimited(path, reading, expected)


def _read_parquet(path: Path) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(path.absolute(), glob=False)
        width = len(scan.collect_schema())
        limits.check(width * scan.select(pl.len()).collect().item(), limits.CELLS, "cells")
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise FileError(f"{path} is a damaged Parquet file ({reason}). Save it again.") from None
    index = [name for name in frame.columns if name.startswith("__index_level_")]  # From pandas.
    return frames.to_frame(frame.drop(index))
