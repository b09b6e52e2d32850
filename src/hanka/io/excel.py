"""Spreadsheets: choose the sheet, and turn its cells into text without losing a digit."""

import re
import zipfile
import zlib
from collections.abc import Collection
from datetime import timedelta
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from hanka.errors import FileError, quote, some, suggestion
from hanka.io import layout
from hanka.io.header import header_score
from hanka.table import limits
from hanka.table.raw import RawTable, Reading, fold


def read_workbook(path: Path, reading: Reading, expected: Collection[str]) -> RawTable:
    """Read the sheet that the user named, or else the one that has the `expected` columns."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _check_size(archive)
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        names = _candidates(book, reading.get("sheet"))
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        UnicodeError,
    ) as error:
        raise FileError(
            f"{path} is not a workbook that hanka can open ({error}). Save it again as xlsx or "
            "CSV, without a password."
        ) from None
    if not (sheets := [sheet for sheet in sheets if sheet.height]):
        raise FileError(f"{path} is empty.")

    sheet = _choose(sheets, expected)
    limits.check((sheet.total_height + 1) * (sheet.total_width + 1), limits.WORKBOOK_CELLS, "cells")
    origin = f"{path.name} (sheet {quote(sheet.name)}"
    if others := [other.name for other in sheets if other is not sheet]:
        origin += f"; --sheet reads {some(others)} instead"
    grid = layout.from_rows(_rows(sheet))
    return next(layout.find_tables([grid], origin + ")", reading, expected, "."))


def _check_size(archive: zipfile.ZipFile) -> None:
    """Refuse what would not fit in memory. A sheet is held whole, up to its farthest cell."""
    unpacked = sum(member.file_size for member in archive.infolist())
    limits.check(unpacked, limits.UNPACKED_BYTES, "bytes when unpacked")
    for name in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            with archive.open(name) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096))
            if corner:
                columns = sum((c - 64) * 26**i for i, c in enumerate(corner[1][::-1]))
                where = f"cells, up to {corner[1].decode()}{int(corner[2])}"
                limits.check(columns * int(corner[2]), limits.WORKBOOK_CELLS, where)


def _candidates(book: CalamineWorkbook, wanted: str | None) -> list[str]:
    if wanted is None:
        return [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if named := [name for name in book.sheet_names if fold(name) == fold(str(wanted))]:
        return named[:1]
    raise FileError(f"There is no sheet {quote(wanted)}. {suggestion(wanted, book.sheet_names)}")


def _choose(sheets: list[CalamineSheet], expected: Collection[str]) -> CalamineSheet:
    """Take the first sheet that is a match for the largest: a cover or a legend is much smaller."""
    named = [max(header_score(_rows(sheet, 30), expected)) for sheet in sheets]
    sheets = [sheet for sheet, n in zip(sheets, named, strict=True) if n == max(named)]
    largest = max(sheet.height * sheet.width for sheet in sheets)
    return next(sheet for sheet in sheets if sheet.height * sheet.width >= largest / 3)


def _rows(sheet: CalamineSheet, n: int | None = None) -> list[list[str]]:
    rows = sheet.to_python(skip_empty_area=n is not None, nrows=n)
    return [[_text(cell) for cell in row] for row in rows]


def _text(cell: object) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
