"""More spellings of a blank: those that the user gives, and marks such as `-999` and `#N/A`."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from hanka.errors import quote, some
from hanka.messages import message
from hanka.table.numbers import ERRORS, spread
from hanka.table.raw import RawTable, Reading, as_typed, by_column

Spellings: TypeAlias = dict[str, tuple[str, ...]]
"""By column. Those under the empty name hold for all."""

_OF_PROGRAMS = sorted({*ERRORS, "\\N", "NULL", "null", "NaN", "nan", "<NA>"})
_OF_LABELS = [*_OF_PROGRAMS, "NA", "N/A", "n/a", "na", "?"]
_SENTINEL = re.compile(r"-?9{3,10}(?:\.9+)?|-99(?:\.9+)?")
_FAR = 5  # How many times the range of the other values lies between them and a sentinel.


def spellings(reading: Reading) -> Spellings:
    """Take the option `missing`, which is a value, a list of them, or such lists by column."""
    if (given := reading.get("missing")) is None:
        return {}
    by_column = given if isinstance(given, Mapping) else {"": given}
    return {str(name): _listed(values) for name, values in by_column.items()}


def including(reading: Reading, more: Spellings) -> Reading:
    """Add to the option `missing`."""
    own = spellings(reading)
    both = {name: (*own.get(name, ()), *more.get(name, ())) for name in own | more}
    return {**reading, "missing": both} if more else reading


def blanked(table: RawTable) -> RawTable:
    """Empty the cells that the table's option `missing` names."""
    if not (given := spellings(table.reading)):
        return table
    own = {table.find(name): values for name, values in given.items() if name}
    marks = {name: given.get("", ()) + own.get(name, ()) for name in table.frame.columns}
    changed = [_without(cells, marks[cells.name]) for cells in table.frame if marks[cells.name]]
    return replace(table, frame=table.frame.with_columns(changed))


def with_marks_blank(
    table: RawTable, targets: Collection[str] = (), apart: Collection[str] = ()
) -> RawTable:
    """Find what programs and people put in place of a value. `missing=[]` says that nothing is."""
    given, found, notes = spellings(table.reading), {}, []
    table.named([name for name in given if name])

    def look(cells: pl.Series) -> tuple[list[str], list[str]]:
        if cells.name in apart or () in (given.get(""), given.get(cells.name)):
            return [], []
        return _words(cells, cells.name in targets), _sentinels(cells, cells.name in targets)

    for cells, (words, sentinels) in zip(table.frame, by_column(look, table.frame), strict=True):
        if marks := (*words, *sentinels):
            found[cells.name] = marks
        if sentinels or (words and cells.name in targets and _numbers(cells).count() == 0):
            n = _without(cells, marks).null_count() - cells.null_count()
            notes.append(message("reading.marks", column=quote(cells.name), n=n, marks=some(marks)))
    reading = including(table.reading, found)
    return blanked(replace(table, reading=reading, notes=(*table.notes, *notes[:5])))


def _listed(values: Any) -> tuple[str, ...]:
    many = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(str(value).strip() for value in (values if many else [values]) if value != "")


def _numbers(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        cells = cells.str.replace(r",([0-9]{1,2})$", ".$1")
    elif not cells.dtype.is_numeric():
        cells = cells.clear(len(cells))
    return cells.cast(pl.Float64, strict=False)


def _without(cells: pl.Series, marks: tuple[str, ...]) -> pl.Series:
    """Match numbers by their value, so that `-999` is also `-999.0`."""
    words = pl.Series(marks, dtype=pl.String)
    found = cells.cast(pl.String).is_in(marks) if not cells.dtype.is_numeric() else None
    if values := _numbers(words).drop_nulls().drop_nans().to_list():
        equal = _numbers(cells).is_in(values).fill_null(False)
        found = equal if found is None else found | equal
    if found is None:
        return cells
    return cells.zip_with(~found.fill_null(False), cells.clear(len(cells)))


def _words(cells: pl.Series, is_target: bool) -> list[str]:
    if cells.dtype != pl.String:
        return []
    is_mark = cells.is_in(_OF_LABELS if is_target else _OF_PROGRAMS).fill_null(False)
    marks: list[str] = cells.filter(is_mark).unique().sort().to_list()
    if not (marks and is_target):
        return marks
    others = cells.filter(~is_mark).drop_nulls().unique()
    if len(others) < 2:  # Without them, there would be nothing to learn.
        return []
    is_a_region = others.str.contains("^[A-Z]{2}$").all() and "NO" not in others
    return [mark for mark in marks if not (mark == "NA" and is_a_region)]


def _sentinels(cells: pl.Series, is_target: bool) -> list[str]:
    """Find a row of nines at either end of the range, and far from every other value."""
    if cells.dtype == pl.String:
        sample, starts = spread(cells, 100), cells.str.starts_with
        if _numbers(sample).count() < len(sample) / 2:
            return []
        if not (starts("-99").any() or starts("999").any()):
            return []
    numbers, found = _numbers(cells), []
    for end in (numbers.min(), numbers.max()):
        if not (isinstance(end, float) and _SENTINEL.fullmatch(spelled := as_typed(end))):
            continue
        if end > 0 and ((numbers == end).sum() < 3 or (is_target and end == 999)):
            continue  # It might be a price.
        if _stands_apart(end, spread(numbers, 10_000)) and _stands_apart(end, numbers):
            found.append(spelled)
    return found


def _stands_apart(end: float, numbers: pl.Series) -> bool:
    others = (values := numbers.to_numpy())[(values != end) & np.isfinite(values)]
    if len(np.unique(others[:10_000])) < 5:
        return False
    return bool(end < 0 <= others.min() or abs(others - end).min() > _FAR * np.ptp(others))
