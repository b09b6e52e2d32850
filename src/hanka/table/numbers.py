"""A column as numbers: its decimal mark, its units, and the cells that stand for no value."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows
from hanka.errors import ColumnError, quote
from hanka.table import quantities, units
from hanka.table.raw import RawTable, fold, tidy

ERRORS = frozenset("#N/A #DIV/0! #VALUE! #REF! #NUM! #NAME? #NULL! #ERROR! #NV #WERT!".split())
"""What a spreadsheet shows for a formula that failed."""

BLANKS = frozenset(
    "? - -- --- . .. ... – — ― ー * ** *** na n/a n.a. <na> nan nat null none nil missing \\n "
    "inf +inf -inf infinity -infinity 不明 欠損".split()
) | {"", *map(str.casefold, ERRORS)}
"""What a column of numbers or dates holds for "no value". Among words, these are words."""

CODE = r"^(?:0[0-9]+|[0-9]{16,})$"
"""Digits that name something rather than count it: `00123`, or more than a float can hold."""

MOST_CODES = 100
"""With more distinct values, `345.1` and `345.10` are one number, unless their name says not."""

SAMPLE = 1_000
_GROUPED = {
    mark: rf"^-?(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}][0-9]{{3}})+)(?:[{mark}][0-9]+)?$"
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True)
class Parsed:
    """A column read as numbers or dates."""

    values: Array
    """NaN where the cell is blank or unreadable."""
    strays: Rows
    """The rows that are unreadable."""
    convention: str | None = None
    """The decimal mark or date order that the cells were read by, if they needed one."""
    others: tuple[Array, ...] = ()
    """The values in each further unit, which cannot be converted to the first."""


NO_ROWS = np.empty(0, np.intp)


def readings(text: str) -> dict[str, float]:
    """Find the value of a plain number under each decimal mark that fits it.

    >>> readings("¥1,200"), readings("4,1"), readings("100m"), readings("many")
    ({'.': 1200.0, ',': 1.2}, {',': 4.1}, {}, {})
    """
    return found.values if (found := quantities.read(text)) and found.is_plain else {}


def is_blank(text: str) -> bool:
    """Say whether `text` stands for "no value" among numbers or dates."""
    return len(text) < 20 and fold(text) in BLANKS


def spread(cells: pl.Series, most: int) -> pl.Series:
    """Take about so many of the cells that are filled, from all along a column."""
    present = cells.drop_nulls() if cells.has_nulls() else cells
    step = len(present) // most
    return present.gather(np.arange(0, len(present), step)) if step > 1 else present


def could_be_choices(cells: pl.Series) -> bool:
    """Look for a form's ticked boxes: `3`, `1,6` and `2,3,5`, each in rising order."""
    texts = spread(cells, SAMPLE).to_list()
    if not (lists := [text.split(",") for text in texts if "," in text]):
        return False
    texts = [text for text in texts if not is_blank(text)]
    if len(lists) == len(texts) and max(map(len, lists)) == 2:
        return False
    options = {str(option): option for option in range(1, 21)}
    if not all(part in options for text in texts for part in text.split(",")):
        return False
    return all(parts == sorted(set(parts), key=options.__getitem__) for parts in lists)


def decimal_mark(frame: pl.DataFrame) -> str | None:
    """Find the mark that a table's columns of numbers agree on, or `?` if they disagree."""
    marks, texts_only = set(), frame.select(pl.col(pl.String))
    is_marked = texts_only.select(pl.all().str.contains_any([".", ","]).any())  # In one query.
    for cells in (cells for cells in texts_only if is_marked[cells.name].item()):
        some = spread(cells, SAMPLE)
        marked = some.filter(some.str.contains("[.,]"))
        if not (votes := _decimal_votes(spread(marked, 30))) or could_be_choices(some):
            continue
        texts = spread(some, 30).to_list()
        if sum(bool(quantities.read(text) or is_blank(text)) for text in texts) > len(texts) / 2:
            marks.add(votes.most_common(1)[0][0])
    return "?" if len(marks) > 1 else next(iter(marks), None)


def _decimal_votes(texts: Iterable[str]) -> Counter[str]:
    """Count, for each decimal mark, the texts that fit it alone."""
    found = (quantities.read(text) for text in texts if "," in text or "." in text)
    return Counter(next(iter(one.values)) for one in found if one and len(one.values) == 1)


def find_units(cells: pl.Series) -> tuple[str, ...]:
    """Find the units of a column of text, the commonest first.

    >>> find_units(pl.Series(["12 kg", "500 g", "3kg"])), find_units(pl.Series(["$1", "¥2", "3"]))
    (('kg',), ('$', '¥'))
    """
    some = spread(cells, 10 * SAMPLE)
    counts, cells_read = Counter[str](), some.cast(pl.Float64, strict=False).count()
    worded = some.filter(some.cast(pl.Float64, strict=False).is_null())
    for text, n in Counter(worded).items():
        if found := quantities.read(text):
            counts[found.unit], cells_read = counts[found.unit] + n, cells_read + n
    del counts[""]
    return units.of_column(counts, cells_read)


def parse_numbers(
    cells: pl.Series, table: RawTable, saved: str | None = None, unit: str = "", *others: str
) -> Parsed:
    """Read cells as numbers of a `unit`, or of `others` that are kept apart. Infinities are blank.

    A cell such as `1,234` is settled by the user's option, then by the rest of its column, then
    by the rest of its file, then by the mark `saved` in training.
    """
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        found = Parsed(_finite(cells), NO_ROWS)
    else:
        found = _parse_texts(cells.cast(pl.String), table, saved, unit)
    if not others:
        return found
    strays, apart = found.strays, []
    for other in others:
        apart.append(values := np.full(len(cells), np.nan))
        texts = cells.gather(strays).cast(pl.String)
        own = _parse_texts(texts, replace(table, decimal=found.convention), saved, other)
        values[strays], strays = own.values, strays[own.strays]
    return replace(found, strays=strays, others=tuple(apart))


def _parse_texts(cells: pl.Series, table: RawTable, saved: str | None, unit: str) -> Parsed:
    forced = table.reading.get("decimal")
    mark = forced or table.decimal or saved or "."
    if mark == "?" and saved == ",":
        mark = saved
    plain = cells.cast(pl.Float64, strict=False)
    if mark == "." and plain.null_count() == cells.null_count():
        return Parsed(_finite(plain), NO_ROWS)

    if not forced:
        marked = cells.filter(cells.str.contains("[.,，．]"))
        if votes := _decimal_votes(marked.unique(maintain_order=True).head(10 * SAMPLE)):
            mark = votes.most_common(1)[0][0]
    if mark != ".":  # Polars reads points, so it may only see cells that had none.
        plain = plain.set(cells.str.contains(".", literal=True).fill_null(False), None)
    if mark != "?" and unit != units.SHARE:
        plain = plain.fill_null(_in_usual_form(cells, mark, unit))

    rows = np.flatnonzero((plain.is_null() & cells.is_not_null()).to_numpy())
    texts = cells.gather(rows).to_list()
    found = {text: _value(text, mark, unit, cells.name) for text in dict.fromkeys(texts)}
    values = [found[text] for text in texts]
    return with_cells(_finite(plain), rows, values, mark.strip("?") or None)


def _in_usual_form(cells: pl.Series, mark: str, unit: str) -> pl.Series:
    """Let Polars read cells such as `1,200.5`, `$1,200` and `12 kg`."""
    bare = cells.str.strip_suffix(unit).str.strip_chars()
    bare = bare.str.strip_prefix(unit) if units.is_currency(unit) else bare
    digits = bare.str.replace_all("," if mark == "." else ".", "", literal=True)
    values = digits.str.replace(mark, ".", literal=True).cast(pl.Float64, strict=False)
    return values.set(~bare.str.contains(_GROUPED[mark]).fill_null(True), None)


def with_cells(
    values: Array, rows: Rows, found: list[float | None], convention: str | None
) -> Parsed:
    """Put what was `found` into `rows`; None marks a cell that could not be read."""
    values[rows] = np.array(found, dtype=float)
    return Parsed(values, rows[np.array([v is None for v in found], dtype=bool)], convention)


def _value(text: str, mark: str, unit: str, column: str) -> float | None:
    if not (found := quantities.read(text)):
        return math.nan if is_blank(text) else None
    if not found.unit or (not unit and units.is_plain(found.unit)):
        size: float | None = 1
    else:
        size = units.ratio(found.unit, units.usual(tidy(unit)))
    if size is None:
        return None
    if mark not in (values := found.values) and len(set(values.values())) > 1:
        raise ColumnError(
            "Column {column} holds {text}, which is {with_point} or {with_comma}. Give the "
            "decimal mark with --decimal '.' or --decimal ','.",
            column=quote(column), text=quote(text), with_point=f"{values['.']:g}",
            with_comma=f"{values[',']:g}",
        )  # fmt: skip
    value = values.get(mark, next(iter(values.values())))
    value = value if size == 1 else float(f"{value * size:.12g}")  # 0.3 m is exactly 30 cm.
    return value if math.isfinite(value) else math.nan


def _finite(cells: pl.Series) -> Array:
    if cells.dtype in (pl.Boolean, pl.Int128) or cells.dtype.is_decimal():
        cells = cells.cast(pl.Float64)
    values = cells.to_numpy(writable=True).astype(np.float64, copy=False)
    values[np.isinf(values)] = np.nan
    return values
