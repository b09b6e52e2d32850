"""Find the table in a grid of text: below its title, above its footnotes, under its header."""

import re
from collections.abc import Collection, Sequence
from typing import TypeAlias

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.errors import FileError, count, quote
from hanka.table import dates, limits, numbers
from hanka.table.raw import RawTable, Reading, distinct_names, fold

Row: TypeAlias = Sequence[str | None]

_TOP = 60  # Rows in which the header is looked for, and from which column types are judged.
_FOOTNOTE = re.compile(
    r"(?:notes?|sources?|copyright|generated|exported)\b|[*#※©†]|\(?(?:注|出典|資料|備考)"
)
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|合 ?計|総 ?計|計):?")


def from_rows(rows: Sequence[Row]) -> pl.DataFrame:
    """Make a grid of rows that may differ in length."""
    width = max(map(len, rows), default=0)
    limits.check(width, limits.COLUMNS, "columns")
    limits.check(width * len(rows), limits.CELLS, "cells")
    columns = ([row[j] if j < len(row) else None for row in rows] for j in range(width))
    return pl.DataFrame([pl.Series(str(j), cells, pl.String) for j, cells in enumerate(columns)])


def strip(frame: pl.DataFrame) -> pl.DataFrame:
    """Strip every text cell, and make empty ones null."""
    texts = [name for name, dtype in frame.schema.items() if dtype == pl.String]
    stripped = (pl.nth(frame.get_column_index(name)).str.strip_chars() for name in texts)
    return frame.with_columns(pl.when(cells != "").then(cells) for cells in stripped)


def find_table(
    grid: pl.DataFrame,
    origin: str,
    reading: Reading,
    expected: Collection[str],
    decimal: str | None,
) -> RawTable:
    """Cut the table out of `grid`. `expected` names help to tell the header from a title.

    `decimal` is the mark to assume if no number shows one.
    """
    grid = strip(grid)
    grid = grid.select(column for column in grid if column.null_count() < grid.height)
    if grid.is_empty():
        raise FileError(f"{origin} is empty.")
    filled = grid.select(pl.sum_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    used = np.flatnonzero(filled)

    if (given := reading.get("header_row")) is None:
        header, start = _find_header(grid[used[:_TOP]].rows(), expected)
    elif given and given - 1 not in used:
        raise FileError(f"Row {given} of {origin} is empty, so it cannot be the header.")
    else:
        header, start = (int(np.searchsorted(used, given - 1)),) * 2 if given else (None, -1)
        start += 1
    names = grid.row(used[header]) if header is not None else None
    body = used[start:]
    body = body[: _find_end(grid, body, filled)]
    repeats = _rows_equal_to(names, grid, body) if names else body[:0]
    body = np.setdiff1d(body, repeats, assume_unique=True) if len(repeats) else body

    contiguous = len(body) and body[-1] - body[0] + 1 == len(body)
    frame = grid.slice(body[0], len(body)) if contiguous else grid[body]
    last = body[-1] + 1 if len(body) else used[-1] + 1
    skipped = {
        "above the table": start - (header is not None),
        "left empty": int((filled[used[start - 1] if start else used[0] : last] == 0).sum()),
        "repeating the header": len(repeats),
        "below the table": len(used) - start - len(body) - len(repeats),
    }
    notes = [f"Skipped {count(n, 'row')} {where}." for where, n in skipped.items() if n]
    if names is None:
        notes.append(
            "There is no header, so columns are numbered from 0; --header-row 1 overrides."
        )
    frame = _named(frame, names, body, origin)
    return RawTable(
        frame=frame,
        reading=reading,
        origin=origin,
        notes=tuple(notes),
        untyped=True,
        decimal=_decimal_mark(frame) or decimal,
        positions=body + 1,
    )


def header_score(rows: Sequence[Row], expected: Collection[str]) -> list[int]:
    """Count the expected names in each row. Names that are numbers could as well be data."""
    wanted = {fold(name) for name in expected if not _is_value(name)}
    return [len(wanted & {fold(cell) for cell in row if cell}) if wanted else 0 for row in rows]


def _find_header(
    rows: list[tuple[str | None, ...]], expected: Collection[str]
) -> tuple[int | None, int]:
    """Find the row of names, if there is one, and the first row of data."""
    filled = [sum(cell is not None for cell in row) for row in rows]
    usual = sorted(filled)[len(filled) * 3 // 4]
    # A header may leave its first cell empty, above a column of row names. A title does not.
    wide = [
        n >= 0.6 * usual or (n == usual - 1 and row[0] is None and len(row) == usual)
        for n, row in zip(filled, rows, strict=True)
    ]
    top = wide.index(True)
    below = rows[top + 1 :]
    typed = [
        j
        for j in range(len(rows[0]))
        if _holds_values([row[j] for row in below[len(below) // 3 :]])
    ]

    def words(i: int) -> list[str]:
        cells = (rows[i][j] for j in typed)
        return [c for c in cells if c and not numbers.is_blank(c) and not _is_value(c)]

    def is_heading(i: int) -> bool:
        return i < len(rows) and bool(words(i)) and not any(_is_value(rows[i][j]) for j in typed)

    named = header_score(rows, expected)
    best = max(range(len(rows)), key=lambda i: (wide[i] and named[i], -i))
    if named[best] and wide[best]:
        top = best
    else:  # Pass over lines such as "Exported, 2020-04-01" to a fuller row of words.
        fuller = (
            i for i in range(top, len(rows) // 2 + 1) if is_heading(i) and filled[i] > filled[top]
        )
        top = next(fuller, top)
        if typed and not words(top) and not _are_numeric_names([rows[top][j] for j in typed]):
            return None, top

    end = top + 1
    while end < top + 3 and is_heading(end) and _continues_header(rows[end], words(end), typed):
        end += 1
    if named[top]:
        return top, end

    def plainness(i: int) -> tuple[int, int, int]:
        """Prefer names to the codes or units that stand above or below them."""
        names = {cell for cell in rows[i] if cell}
        return len(names), -sum(bool(re.search(r"\d", name)) for name in names), -i

    return max(range(top, end), key=plainness), end


def _continues_header(row: Row, words: list[str], typed: list[int]) -> bool:
    """Tell a row of units or second names from a row of data with a stray word."""
    others = [c for j, c in enumerate(row) if j not in typed and c and not numbers.is_blank(c)]
    if (
        len(typed) > 1
        and not others
        and not any(word.isalpha() and len(word) > 4 for word in words)
    ):
        return True
    return len(words) >= max(2, len(typed) / 2) and len(set(words)) > 1


def _is_value(cell: str | None) -> bool:
    return bool(cell and (numbers.readings(cell) or dates.readings(cell)))


def _holds_values(cells: list[str | None]) -> bool:
    present = [cell for cell in cells[-12:] if cell and not numbers.is_blank(cell)]
    return sum(map(_is_value, present)) > len(present) / 2


def _are_numeric_names(cells: list[str | None]) -> bool:
    """Recognise years, and the 0, 1, 2 that a frame without names is saved with."""
    if not all(cell and re.fullmatch(r"[0-9]{1,4}", cell) for cell in cells):
        return False
    values = [int(cell or 0) for cell in cells]
    years = len(set(values)) == len(values) and all(1900 <= value <= 2100 for value in values)
    return years or (len(values) > 2 and values[0] <= 1 and set(np.diff(values)) == {1})


def _find_end(grid: pl.DataFrame, body: Array, filled: Array) -> int:
    """Count the rows that come before footnotes and totals."""
    end = len(body)
    first = grid.to_series(0)
    narrow = 1 if grid.width < 6 else 2
    while end and grid.width > 1 and filled[body[end - 1]] <= narrow and first[int(body[end - 1])]:
        end -= 1
    if not end:
        return len(body)
    above = first.gather(body[max(0, end - numbers.SAMPLE) : end])
    typed = _holds_values(above.to_list())
    longest = max(len(cell or "") for cell in above)
    gaps = np.diff(body[:end]).max(initial=1) > 1

    # A narrow row may be data whose other cells are blank. It takes a sign to call it a note.
    for row in body[end:]:
        text = first[int(row)]
        if (
            (_FOOTNOTE.match(fold(text)) and (grid.width > 2 or longest < 40))
            or (typed and not _is_value(text) and not numbers.is_blank(text))
            or (not filled[row - 1] and not gaps and not _is_value(text))
            or (len(text) > 2 * longest and len(text) > 20)
        ):
            break
        end += 1

    last = first[int(body[end - 1])]
    if last and _TOTAL.fullmatch(fold(last)) and (first == last).sum() == 1 and end > 2:
        end -= 1
    return end


def _rows_equal_to(names: Row, grid: pl.DataFrame, body: Array) -> Array:
    """Find where the header stands again, as it does when files are joined end to end."""
    named = [(j, name) for j, name in enumerate(names) if name]
    if len(named) < 2 or all(_is_value(name) for _, name in named):
        return body[:0]
    rows = body
    for j, name in named:
        rows = rows[(grid.to_series(j) == name).fill_null(False).to_numpy()[rows]]
        if not len(rows):
            break
    return rows


def _named(frame: pl.DataFrame, header: Row | None, body: Array, origin: str) -> pl.DataFrame:
    """Name the columns, dropping those with neither name nor content."""
    names = header or [None] * frame.width
    kept = [
        (c, name) for c, name in zip(frame, names, strict=True) if name or c.null_count() < len(c)
    ]
    if header is None:
        return pl.DataFrame([cells.alias(str(j)) for j, (cells, _) in enumerate(kept)])
    cells, name = kept[-1]
    if name is None and cells.null_count() > len(cells) / 2:
        row = int(cells.is_not_null().arg_max() or 0)
        raise FileError(
            f"Row {body[row] + 1:,} of {origin} has more cells than the header, ending in "
            f"{quote(cells[row])}. Quote any cell that holds the separator, or name that column."
        )
    unique = distinct_names(name for _, name in kept)
    return pl.DataFrame([cells.alias(name) for (cells, _), name in zip(kept, unique, strict=True)])


def _decimal_mark(frame: pl.DataFrame) -> str | None:
    """Find the mark that the file's columns of numbers agree on."""
    marks = set()
    for cells in frame.head(max(20, 20_000 // frame.width)):
        texts = cells.drop_nulls().to_list()
        if _holds_values(texts) and (votes := numbers.decimal_votes(texts[:200])):
            marks.add(votes.most_common(1)[0][0])
    return "?" if len(marks) > 1 else next(iter(marks), None)
