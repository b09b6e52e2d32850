"""Spreadsheets: choose the sheet, and turn its cells into text without losing a digit."""

import re
import zipfile
import zlib
from collections.abc import Collection
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from hanka.errors import FileError, quote, some, suggestion
from hanka.io import layout, xlsx_parts
from hanka.io.header import header_score
from hanka.messages import message
from hanka.table import limits
from hanka.table.raw import RawTable, Reading, fold, origin_of

_MAY_HAVE_COMMAS = re.compile(r"\d,\d\d?(?!\d)|^[1-9]\d{0,2}\.\d{3}$")
_DAMAGE = (
    CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError,
    LookupError, ParseError,
)  # fmt: skip


def read_workbook(path: Path, reading: Reading, expected: Collection[str]) -> RawTable:
    """Read the sheet that the user named, or else the one that has the `expected` columns."""
    try:
        with zipfile.ZipFile(path) if zipfile.is_zipfile(path) else nullcontext() as archive:
            rows, origin = _read_sheet(path, archive, reading, expected)
    except _DAMAGE as error:
        raise FileError(
            "{path} is not a workbook that hanka can open ({cause}). Save it again as xlsx or "
            "CSV, without a password.",
            path=path, cause=error,
        ) from None  # fmt: skip
    typed = (cell for row in rows[:1_000] for cell in row if isinstance(cell, str))
    has_commas = reading.get("decimal") == "," or any(map(_MAY_HAVE_COMMAS.search, typed))
    grid = layout.from_rows(_as_texts(rows, has_commas))
    return next(layout.find_tables([grid], origin, reading, expected, "?" if has_commas else "."))


def _read_sheet(
    path: Path, archive: zipfile.ZipFile | None, reading: Reading, expected: Collection[str]
) -> tuple[list[list[Any]], str]:
    """Give a sheet's cells as it shows them, and say which sheet it is."""
    parts = archive.namelist() if archive else []
    if archive:
        xlsx_parts.check_size(archive)
    with path.open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
    has_merges, names = "content.xml" not in parts, _candidates(book, reading.get("sheet"))
    sheets = [book.get_sheet_by_name(name, load_merged_cells=has_merges) for name in names]
    if not (sheets := [sheet for sheet in sheets if sheet.height]):
        raise FileError("{path} is empty.", path=path)

    sheet = _choose(sheets, expected)
    limits.check((sheet.total_height + 1) * (sheet.total_width + 1), limits.WORKBOOK_CELLS, "cells")
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    if archive and "xl/workbook.xml" in parts:
        xlsx_parts.refuse_unsaved(archive, sheet.name, str(path))
        for i, j, form in xlsx_parts.padded_cells(archive, sheet.name):
            if i < len(rows) and j < len(rows[i]):
                rows[i][j] = _padded(rows[i][j], form)
    for (first, j), (last, _) in sheet.merged_cell_ranges if has_merges else ():
        for row in rows[first + 1 : last + 1]:  # A cell that is merged downwards is in every row.
            row[j : j + 1] = rows[first][j : j + 1]
    others = [other.name for other in sheets if other is not sheet]
    code = "origin.sheets" if others else "origin.sheet"
    return rows, origin_of(path.name, message(code, sheet=quote(sheet.name), others=some(others)))


def _candidates(book: CalamineWorkbook, wanted: str | None) -> list[str]:
    if wanted is None:
        return [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if named := [name for name in book.sheet_names if fold(name) == fold(str(wanted))]:
        return named[:1]
    raise FileError(
        "There is no sheet {wanted}. {hint}",
        wanted=quote(wanted), hint=suggestion(wanted, book.sheet_names),
    )  # fmt: skip


def _choose(sheets: list[CalamineSheet], expected: Collection[str]) -> CalamineSheet:
    """Take the first sheet that is a match for the largest: a cover or a legend is much smaller."""
    heads = (_as_texts(sheet.to_python(nrows=30)) for sheet in sheets)
    named = [max(header_score(head, expected)) for head in heads]
    sheets = [sheet for sheet, n in zip(sheets, named, strict=True) if n == max(named)]
    largest = max(sheet.height * sheet.width for sheet in sheets)
    return next(sheet for sheet in sheets if sheet.height * sheet.width >= largest / 3)


def _padded(cell: object, form: str) -> object:
    """Show a whole number by a format of zeros and hyphens."""
    if not (isinstance(cell, int | float) and cell >= 0 and cell % 1 == 0):
        return cell
    digits = f"{int(cell):0{form.count('0')}}"
    return form.replace("0", "{}").format(*digits) if len(digits) == form.count("0") else digits


def _as_texts(rows: list[list[Any]], has_commas: bool = False) -> list[list[str]]:
    """Among decimal commas, the number 1.125 is written `1.1250`, or it would be a thousand."""
    return [[_text(cell, has_commas) for cell in row] for row in rows]


def _text(cell: object, has_commas: bool) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    return f"{text}0" if has_commas and text[-4:-3] == "." else text
