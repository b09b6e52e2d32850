"""Write a table so that its text stays text when a spreadsheet opens it."""

from datetime import date, datetime, time
from pathlib import Path
from typing import BinaryIO

import polars as pl

from hanka.errors import FileError
from hanka.files import FilePath, replacing

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
SHEET_ROWS, SHEET_COLUMNS, SHEET_CHARACTERS = 1_048_575, 16_384, 32_767

_DATES = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}
_FORMULA = r"^[\s\x00-\x1f]*[-+=@＝＋－＠]"
_NUMBER = r"^[-+]?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?$|^[-+]$"


def check_suffix(path: FilePath) -> str:
    """Find the format that a file's name asks for."""
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        raise FileError(
            f"Cannot tell which format {path} should have. End it with {', '.join(SUFFIXES)}."
        )
    return suffix


def write_table(frame: pl.DataFrame, path: FilePath) -> None:
    """Write atomically, in the format that the name asks for."""
    suffix = check_suffix(path)
    with replacing(path) as stream:
        if suffix == ".xlsx":
            _write_workbook(frame, stream)
        elif suffix == ".parquet":
            frame.write_parquet(stream)
        elif suffix == ".jsonl":
            frame.write_ndjson(stream)
        else:  # Without the byte-order mark, Excel would garble Japanese.
            defused(frame).write_csv(
                stream, separator="," if suffix == ".csv" else "\t", include_bom=True
            )


def defused(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before each cell or name that a spreadsheet would run as a formula."""

    def defuse(cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String:
            return cells
        runs = cells.str.contains(_FORMULA) & ~cells.str.contains(_NUMBER)
        return ("'" + cells).zip_with(runs.fill_null(False), cells)

    names = defuse(pl.Series(frame.columns, dtype=pl.String))
    return pl.DataFrame(
        [defuse(cells).alias(name) for cells, name in zip(frame, names, strict=True)]
    )


def _write_workbook(frame: pl.DataFrame, stream: BinaryIO) -> None:
    import io

    from xlsxwriter import Workbook

    if frame.height > SHEET_ROWS or frame.width > SHEET_COLUMNS:
        raise FileError(
            f"A sheet holds {SHEET_ROWS:,} rows at most. Write a .csv or .parquet file."
        )
    options = dict.fromkeys(["in_memory", "nan_inf_to_errors", "remove_timezone"], True)
    with Workbook(packed := io.BytesIO(), options) as book:
        sheet = book.add_worksheet()
        styles = {kind: book.add_format({"num_format": text}) for kind, text in _DATES.items()}
        for i, row in enumerate([frame.columns, *frame.iter_rows()]):
            for j, cell in enumerate(row):
                if isinstance(cell, int) and abs(cell) >= 10**15:  # A sheet would round an id.
                    cell = str(cell)
                if isinstance(cell, str) and len(cell) > SHEET_CHARACTERS:
                    raise FileError(
                        "A cell is too long for a sheet. Write a .csv or .parquet file."
                    )
                write = sheet.write_string if isinstance(cell, str) else sheet.write
                write(i, j, cell, styles.get(type(cell)))
    stream.write(packed.getvalue())
