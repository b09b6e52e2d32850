"""Find the table in a grid of text: below its title, above its footnotes, under its header."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, pairwise

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.errors import FileError, quote
from hanka.io import totals
from hanka.io.header import Row, find_header, holds_values, is_value
from hanka.messages import message
from hanka.table import limits, numbers
from hanka.table.raw import RawTable, Reading, distinct_names, fold

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}  # Ties go to the first.

_TOP = 60  # Rows in which the header is looked for, and from which column types are judged.
_FOOTNOTE = re.compile(
    r"(?:notes?|sources?|copyright|generated|exported)\b"
    r"|[*#※©†]|\(\d+ rows?\b|\(?(?:注|出典|資料|備考)"
)
_RULE = re.compile(r"[-=+:| ]{3,}|```\w*")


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


def find_tables(
    grids: Iterable[pl.DataFrame],
    origin: str,
    reading: Reading,
    expected: Collection[str],
    decimal: str | None,
) -> Iterator[RawTable]:
    """Cut the table out of a grid, or out of each stretch of one. The last has the notes.

    `expected` names help to tell the header from a title. `decimal` is the mark to assume if no
    number shows one.
    """
    skipped, before = Counter[str](), 0
    for unstripped, following in pairwise(chain(grids, [None])):
        assert unstripped is not None
        filled = _count_filled(whole := strip(unstripped))
        used = np.flatnonzero(filled)
        if not before:
            if not len(used):
                raise FileError("{origin} is empty.", origin=origin)
            seen = [j for j, cells in enumerate(whole) if cells.null_count() < len(cells)]
        grid = _columns_at(whole, seen)
        top = start = 0
        if not before:
            header, start = _header(grid, used, reading.get("header_row"), expected, origin)
            top = used[start - 1] if start else used[0]
            skipped["reading.skipped_above"] = int(top)

        body, bottom = used[start:], whole.height
        if following is None:
            body = body[: _find_end(grid, body, filled)]
            bottom = body[-1] + 1 if len(body) else used.max(initial=-1) + 1
            skipped["reading.skipped_below"] = int(used.max(initial=-1) + 1 - bottom)
        if grid.width == 1 and not _is_double_spaced(used):  # An empty line is then a blank cell.
            written = np.flatnonzero(_columns_at(unstripped, seen).to_series() == "")
            body = np.arange(top + bool(start), max(bottom, written.max(initial=-1) + 1))
        else:
            skipped["reading.skipped_empty"] += int((filled[top:bottom] == 0).sum())
        repeats = _rows_equal_to(header, grid, body) if header else body[:0]
        body = np.setdiff1d(body, repeats, assume_unique=True) if len(repeats) else body
        body = np.delete(body, sums := totals.find(_rows_at(grid, body), bool(before)))
        skipped["reading.skipped_header"] += len(repeats)
        skipped["reading.skipped_totals"] += len(sums)

        rows = _rows_at(whole, body)
        if not before:
            names = _names(rows, seen, header)
        _refuse_others(rows, names, before + body + 1, origin)
        frame = _columns_at(rows, list(names))
        frame.columns = list(names.values())
        decimal = decimal if before else numbers.decimal_mark(frame) or decimal
        yield RawTable(
            frame=frame,
            reading=reading,
            origin=origin,
            notes=() if following is not None else _notes(skipped, header),
            untyped=True,
            decimal=decimal,
            positions=before + body + 1,
        )
        before += whole.height


def _count_filled(grid: pl.DataFrame) -> Array:
    if grid.is_empty():
        return np.zeros(0, np.intp)
    counts = grid.select(pl.sum_horizontal(pl.all().is_not_null())).to_series().to_numpy().copy()
    used = np.flatnonzero(counts)
    for row in {*used[:3], *used[-2:]} if grid.width > 1 else ():  # A ruled line holds nothing.
        counts[row] *= not all(_RULE.fullmatch(cell) for cell in grid.row(row) if cell)
    return counts


def _is_double_spaced(used: Array) -> bool:
    return len(used) > 2 and bool((np.diff(used) == 2).all())


def _rows_at(grid: pl.DataFrame, rows: Array) -> pl.DataFrame:
    contiguous = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    return grid.slice(rows[0], len(rows)) if contiguous else grid[rows]


def _columns_at(grid: pl.DataFrame, positions: list[int]) -> pl.DataFrame:
    """Select columns. A stretch whose rows are all short lacks the last ones."""
    blank = pl.Series(dtype=pl.String).extend_constant(None, grid.height)
    return pl.DataFrame({str(j): grid.to_series(j) if j < grid.width else blank for j in positions})


def _header(
    grid: pl.DataFrame, used: Array, given: int | None, expected: Collection[str], origin: str
) -> tuple[Row | None, int]:
    """Find the names, if there are any, and which of the `used` rows is the first of the data."""
    if given is None:
        return find_header(grid[used[:_TOP]].rows(), expected)
    if given and given - 1 not in used:
        raise FileError(
            "Row {given} of {origin} is empty, so it cannot be the header.",
            given=given, origin=origin,
        )  # fmt: skip
    return (grid.row(given - 1), int(used.searchsorted(given))) if given else (None, 0)


def _notes(skipped: Counter[str], header: Row | None) -> tuple[str, ...]:
    notes = [message(code, n=n) for code, n in sorted(skipped.items()) if n]
    return (*notes, message("reading.no_header")) if header is None else tuple(notes)


def _find_end(grid: pl.DataFrame, body: Array, filled: Array) -> int:
    """Count the rows that come before footnotes."""
    end = len(body)
    first = grid.to_series(0)
    narrow = 1 if grid.width < 6 else 2
    while end and grid.width > 1 and filled[body[end - 1]] <= narrow and first[int(body[end - 1])]:
        end -= 1
    if not end:
        return len(body)
    above = first.gather(body[max(0, end - numbers.SAMPLE) : end])
    typed = holds_values(above.to_list())
    longest = max(len(cell or "") for cell in above)
    gaps = np.diff(body[:end]).max(initial=1) > 1

    # A narrow row may be data whose other cells are blank. It takes a sign to call it a note.
    for row in body[end:]:
        text = first[int(row)]
        if (
            (_FOOTNOTE.match(fold(text)) and (grid.width > 2 or longest < 40))
            or (typed and not is_value(text) and not numbers.is_blank(text))
            or (not filled[row - 1] and not gaps and not is_value(text))
            or (len(text) > 2 * longest and len(text) > 20)
        ):
            break
        end += 1
    return end


def _rows_equal_to(names: Row, grid: pl.DataFrame, body: Array) -> Array:
    """Find where the header stands again, as it does when files are joined end to end."""
    named = [(j, name) for j, name in enumerate(names) if name]
    if len(named) < 2 or all(is_value(name) for _, name in named):
        return body[:0]
    rows = body
    for j, name in named:
        rows = rows[(grid.to_series(j) == name).fill_null(False).to_numpy()[rows]]
        if not len(rows):
            break
    return rows


def _names(rows: pl.DataFrame, seen: list[int], header: Row | None) -> dict[int, str]:
    """Name the columns by position, leaving out those with neither name nor content."""
    blanks = {j: rows.to_series(j).null_count() for j in seen}
    if header is None:
        return {j: str(i) for i, j in enumerate(j for j in seen if blanks[j] < len(rows))}
    kept = {j: name for j, name in zip(seen, header, strict=True) if name or blanks[j] < len(rows)}
    if kept[last := max(kept)] is None and blanks[last] > len(rows) / 2:
        del kept[last]  # Its few cells have spilled from the column before.
    return dict(zip(kept, distinct_names(kept.values()), strict=True))


def _refuse_others(
    rows: pl.DataFrame, names: dict[int, str], positions: Array, origin: str
) -> None:
    for j, cells in enumerate(rows):
        if j not in names and cells.null_count() < len(cells):
            row = int(cells.is_not_null().arg_max() or 0)
            raise FileError(
                "Row {n} of {origin} has more cells than the header, ending in {cell}. Quote any "
                "cell that holds the separator, or name that column.",
                n=positions[row], origin=origin, cell=quote(cells[row]),
            )  # fmt: skip
