"""Numbers as people write them: `1,200`, `¥1,200`, `12%`, `１２`, `(5)`, `4,1`, and `n/a`."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows
from hanka.errors import ColumnError, quote
from hanka.table.raw import RawTable, fold

BLANKS = frozenset(
    "? - -- --- . .. ... – — ― ー * ** *** na n/a n.a. <na> nan nat null none nil missing \\n "
    "#n/a #div/0! #value! #ref! #num! #name? #null! inf +inf -inf infinity -infinity "
    "不明 欠損".split()
) | {""}
"""What a column of numbers or dates holds for "no value". Among words, these are words."""

CODE = r"^(?:0[0-9]+|[0-9]{16,})$"
"""Digits that name something rather than count it: `00123`, or more than a float can hold."""

SAMPLE = 1_000

_CURRENCY = r"(?:(?:us|r|a|c)?\$|[¥\\€£₹₩円元]|usd|eur|jpy|gbp|chf)"
_WRITTEN = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+−–▲△])? ?{_CURRENCY}? ?(?P<late_sign>[-−–])?"
    r"(?P<digits>[0-9][0-9., '’]*?|[.,][0-9]+)(?P<exponent>e[-+]?[0-9]{1,3})?"
    rf" ?(?:(?P<percent>%)|{_CURRENCY})?(?(open)\)|(?P<last_sign>-)?)"
)
_WITH_UNIT = re.compile(r"(.{0,30}?\d)\s?((?:[^\W\d]|[°℃㎡㎏㎝])[^\d\s.,]{0,7})")
_LAKHS = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # As in India: 58,05,000.
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{other} '’][0-9]{{3}})+{more})(?:[{mark}][0-9]*)?"
    )
    for mark, other, more in ((".", ",", _LAKHS), (",", ".", ""))
}


def readings(text: str) -> dict[str, float]:
    """Find the value of `text` under each decimal mark that fits it. A word has none.

    >>> readings("¥1,200"), readings("4,1"), readings("(12.5%)"), readings("many")
    ({'.': 1200.0, ',': 1.2}, {',': 4.1}, {'.': -0.125}, {})
    """
    return _readings(text) if len(text) <= 60 else {}


@lru_cache(2_048)  # The header, the role and the unit are all judged from the same few cells.
def _readings(text: str) -> dict[str, float]:
    if not (parts := _WRITTEN.fullmatch(fold(text))):
        return {}
    signs = (parts[name] for name in ("open", "sign", "late_sign", "last_sign"))
    negative = any(sign not in (None, "+") for sign in signs)
    exponent = int((parts["exponent"] or "e0")[1:]) - (2 if parts["percent"] else 0)
    values = {}
    for mark, pattern in _DIGITS.items():
        if pattern.fullmatch(parts["digits"]):
            digits = re.sub(f"[^0-9{mark}]", "", parts["digits"]).replace(mark, ".")
            values[mark] = float(f"{'-' if negative else ''}{digits}e{exponent}")
    return values


def is_blank(text: str) -> bool:
    """Say whether `text` stands for "no value" among numbers or dates."""
    return len(text) < 20 and fold(text) in BLANKS


def decimal_votes(texts: Iterable[str]) -> Counter[str]:
    """Count, for each decimal mark, the texts that fit it alone."""
    fits = (readings(text) for text in texts if "," in text or "." in text)
    return Counter(next(iter(marks)) for marks in fits if len(marks) == 1)


@dataclass(frozen=True)
class Parsed:
    """A column read as numbers or dates."""

    values: Array
    """NaN where the cell is blank or unreadable."""
    strays: Rows
    """The rows that are unreadable."""
    convention: str | None = None
    """The decimal mark or date order that the cells were read by, if they needed one."""
    unit: str = ""


NO_ROWS = np.empty(0, np.intp)


def find_unit(texts: Sequence[str]) -> str:
    """Find the word that follows most of these numbers, if no other word follows any.

    >>> find_unit(["12 kg", "7.5kg", "3"]), find_unit(["12 kg", "500 g"])
    ('kg', '')
    """
    parts = (_WITH_UNIT.fullmatch(text) for text in texts if not readings(text))
    units = Counter(part[2] for part in parts if part and readings(part[1]))
    common = len(units) == 1 and units.total() > len(texts) / 2
    return next(iter(units)) if common and not units.keys() & {"st", "nd", "rd", "th"} else ""


def parse_numbers(
    cells: pl.Series, table: RawTable, saved: str | None = None, unit: str = ""
) -> Parsed:
    """Read cells as numbers. Infinities become blanks.

    A cell such as `1,234` is settled by the user's option, then by the rest of its column, then
    by the rest of its file, then by the mark `saved` in training.
    """
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return Parsed(_finite(cells), NO_ROWS)
    cells = cells.cast(pl.String)
    if unit:
        bare = cells.str.strip_suffix(unit).str.strip_chars()
        return replace(parse_numbers(bare, table, saved), unit=unit)
    forced = table.reading.get("decimal")
    mark = forced or table.decimal or saved or "."
    if mark == "?" and saved == ",":
        mark = saved
    plain = cells.cast(pl.Float64, strict=False)
    if mark == "." and plain.null_count() == cells.null_count():
        return Parsed(_finite(plain), NO_ROWS)

    if not forced:
        marked = cells.filter(cells.str.contains("[.,，．]")).unique(maintain_order=True)
        if votes := decimal_votes(marked.head(10 * SAMPLE)):
            mark = votes.most_common(1)[0][0]
    if mark != ".":  # Polars reads points, so it may only see cells that had none.
        pointless = cells.set(cells.str.contains(".", literal=True).fill_null(False), None)
        if mark == ",":
            pointless = pointless.str.replace(",", ".", literal=True)
        plain = pointless.cast(pl.Float64, strict=False)

    rows = np.flatnonzero((plain.is_null() & cells.is_not_null()).to_numpy())
    texts = cells.gather(rows).to_list()
    found = {text: _value(text, mark, cells.name) for text in dict.fromkeys(texts)}
    values = [found[text] for text in texts]
    return with_cells(_finite(plain), rows, values, mark.strip("?") or None)


def with_cells(
    values: Array, rows: Rows, found: list[float | None], convention: str | None
) -> Parsed:
    """Put what was `found` into `rows`; None marks a cell that could not be read."""
    values[rows] = np.array(found, dtype=float)
    return Parsed(values, rows[np.array([v is None for v in found], dtype=bool)], convention)


def _value(text: str, mark: str, column: str) -> float | None:
    values = readings(text)
    if not values:
        return math.nan if is_blank(text) else None
    if mark not in values and len(set(values.values())) > 1:
        raise ColumnError(
            f"Column {quote(column)} holds {quote(text)}, which is {values['.']:g} or "
            f"{values[',']:g}. Give the decimal mark with --decimal '.' or --decimal ','."
        )
    value = values.get(mark, next(iter(values.values())))
    return value if math.isfinite(value) else math.nan


def _finite(cells: pl.Series) -> Array:
    if cells.dtype == pl.Boolean or cells.dtype.is_decimal():
        cells = cells.cast(pl.Float64)
    values = cells.to_numpy().astype(np.float64)
    values[np.isinf(values)] = np.nan
    return values
