"""Write a table so that its text stays text when a spreadsheet opens it."""

import codecs
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, BinaryIO

import polars as pl

from hanka.errors import FileError, first_line
from hanka.files import FilePath, replacing
from hanka.io.frames import stacked

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
SHEET_ROWS, SHEET_COLUMNS, SHEET_CHARACTERS = 1_048_575, 16_384, 32_767

_DATES = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}
_FORMULA = r"^'*[\s\x00-\x1f]*[-+=@＝＋－＠]"
_NUMBER = r"^[-+]?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?$|^[-+]$"


def check_suffix(path: FilePath) -> str:
    """Find the format that a file's name asks for."""
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        raise FileError(
            "Cannot tell which format {path} should have. End it with {suffixes}.",
            path=path, suffixes=", ".join(SUFFIXES),
        )  # fmt: skip
    return suffix


def write_table(batches: Iterable[pl.DataFrame], path: FilePath) -> int:
    """Write batches of rows atomically, in the format that the name asks for, and count them."""
    suffix = check_suffix(path)
    with replacing(path) as stream:
        if suffix == ".xlsx":
            return _write_workbook(batches, stream)
        if suffix == ".parquet":
            return _write_parquet(batches, stream, Path(path).parent)
        if suffix != ".jsonl":
            stream.write(codecs.BOM_UTF8)  # Without it, Excel would garble Japanese.
        return write_lines(batches, stream, suffix)


def write_lines(batches: Iterable[pl.DataFrame], stream: IO[bytes], suffix: str = ".csv") -> int:
    """Write batches as CSV, TSV or JSON Lines, and count their rows."""
    rows, separator = 0, "\t" if suffix == ".tsv" else ","
    for i, frame in enumerate(batches):
        if suffix == ".jsonl":
            stream.write(frame.write_ndjson().encode())
        else:
            text = defused(frame).write_csv(separator=separator, include_header=not i)
            stream.write(text.encode())
        rows += len(frame)
    return rows


def _write_parquet(batches: Iterable[pl.DataFrame], stream: BinaryIO, folder: Path) -> int:
    """Put the batches aside first, since a column's type is known only after the last."""
    rows, parts = 0, list[pl.LazyFrame]()
    with TemporaryDirectory(prefix=".hanka-", dir=folder, ignore_cleanup_errors=True) as aside:
        for i, frame in enumerate(batches):
            with _as_os_error():
                frame.write_parquet(part := Path(aside, str(i)), compression="lz4")
            parts.append(pl.scan_parquet(part, glob=False))
            rows += len(frame)
        with _as_os_error():
            pl.concat(parts, how="vertical_relaxed").sink_parquet(stream)
    return rows


@contextmanager
def _as_os_error() -> Iterator[None]:
    """Polars reports a full disk as an error of its own."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise OSError(first_line(error)) from error


def defused(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before each cell or name that a spreadsheet would run as a formula."""

    def defuse(cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String:
            return cells
        runs = cells.str.contains(_FORMULA) & ~cells.str.contains(_NUMBER)
        return ("'" + cells).zip_with(runs.fill_null(False), cells)

    names = defuse(pl.Series(frame.columns, dtype=pl.String))
    pairs = zip(frame, names, strict=True)
    return pl.DataFrame([defuse(cells).alias(name) for cells, name in pairs])


def _write_workbook(batches: Iterable[pl.DataFrame], stream: BinaryIO) -> int:
    from xlsxwriter import Workbook

    parts: list[pl.DataFrame] = []
    for frame in batches:
        parts.append(frame)
        if sum(map(len, parts)) > SHEET_ROWS or frame.width > SHEET_COLUMNS:
            raise FileError(
                "A sheet holds {sheet_rows} rows at most. Write a .csv or .parquet file.",
                sheet_rows=SHEET_ROWS,
            )
    frame = stacked(parts)
    options = dict.fromkeys(["in_memory", "nan_inf_to_errors", "remove_timezone"], True)
    with Workbook(packed := io.BytesIO(), options) as book:
        sheet = book.add_worksheet()
        styles = {kind: book.add_format({"num_format": text}) for kind, text in _DATES.items()}
        for i, row in enumerate([frame.columns, *frame.iter_rows()]):
            for j, cell in enumerate(row):
                if isinstance(cell, int) and abs(cell) >= 10**15:  # A sheet would round an id.
                    cell = str(cell)
                if isinstance(cell, date) and cell.timetuple()[:2] < (1900, 3):  # Before its days.
                    cell = str(cell)
                if isinstance(cell, str) and len(cell) > SHEET_CHARACTERS:
                    raise FileError(
                        "A cell is too long for a sheet. Write a .csv or .parquet file."
                    )
                write = sheet.write_string if isinstance(cell, str) else sheet.write
                write(i, j, cell, styles.get(type(cell)))
    stream.write(packed.getvalue())
    return len(frame)
