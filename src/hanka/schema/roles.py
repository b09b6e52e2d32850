"""Decide from its cells whether a column holds numbers, dates, categories, text or photos."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from hanka.errors import ColumnError, check_choice, quote
from hanka.io import photos
from hanka.messages import term
from hanka.schema import identifiers
from hanka.schema.columns import DateColumn, NumberColumn
from hanka.table import moments, numbers, quantities, timestamps
from hanka.table.numbers import Parsed
from hanka.table.raw import RawTable

ROLES = ("number", "date", "category", "text", "photo", "ignore")
MOST_LEVELS = 20_000  # Rarer levels share one code.
_MOST_PHRASES = 1_000  # With more, cells of a few words are texts, however often they repeat.
_A_SCALE = 12  # Distinct values. With fewer, a category loses nothing.

# Japanese has about two characters a word. Letters among digits, as in a hash, are no word.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,3}|(?<![\w-])[^\W\d]+(?!\w)")


@dataclass(frozen=True)
class Guess:
    """A column's role. For numbers and dates, also how they are written, and their values."""

    role: str
    column: NumberColumn | DateColumn | None = None
    parsed: Parsed | None = None

    @classmethod
    def read(cls, role: str, cells: pl.Series, table: RawTable) -> "Guess":
        """Read cells as numbers or as dates."""
        column, parsed = (DateColumn if role == "date" else NumberColumn).fit(cells, table)
        return cls(role, column, parsed)

    @property
    def amounts(self) -> np.ndarray:
        """The values that were read, in whichever unit."""
        every = np.ravel([self.parsed.values, *self.parsed.others] if self.parsed else [])
        return np.asarray(every[~np.isnan(every)])


def guess(
    cells: pl.Series, table: RawTable, role: str | None = None, timestamps_too: bool = True
) -> Guess:
    """Tell numbers and dates from words, or check that the cells suit the `role` given."""
    if role in ("number", "date"):
        return _checked(Guess.read(role, cells, table), cells, table)
    if role is not None:
        return Guess(role)
    if cells.dtype == pl.Boolean:
        return Guess("category")
    if cells.dtype.is_temporal():
        return Guess.read("date", cells, table)

    if cells.dtype.is_numeric():
        role = role_of_numbers(cells, table, timestamps_too)
        return Guess(role) if role == "category" else Guess.read(role, cells, table)

    cells = cells.cast(pl.String)
    sample = [text for text in numbers.spread(cells, 100) if not numbers.is_blank(text)]
    amounts = sum(bool(quantities.read(text)) for text in sample)
    are_plain = all(map(numbers.readings, sample))
    dates = 0 if are_plain else sum(bool(moments.read(text)) for text in sample)
    if dates and dates >= max(0.3 * len(sample), amounts):
        found = Guess.read("date", cells, table)
        if _few_strays(found, cells):
            return found
    if amounts >= 0.3 * len(sample) and (read := _as_numbers(cells, table, timestamps_too)):
        return read
    if sample and all(text.lower().endswith(photos.SUFFIXES) for text in sample):
        return Guess("photo")
    return Guess("text" if _is_prose(sample, cells.drop_nulls()) else "category")


def role_of_numbers(cells: pl.Series, table: RawTable, timestamps_too: bool = True) -> str:
    """Say whether numbers are amounts, the codes of a category, or dates."""
    if cells.name in table.categories:
        return "category"
    some = numbers.spread(cells, numbers.SAMPLE).cast(pl.Float64, strict=False).to_numpy()
    if timestamps_too and timestamps.are_dates(cells.name, some):
        return "date"
    return "category" if identifiers.are_codes(cells, table) else "number"


def numbers_in(cells: pl.Series, table: RawTable) -> np.ndarray | None:
    """Read a column as numbers, if every cell is one."""
    parsed = guess(cells, table, timestamps_too=False).parsed if cells.dtype != pl.Null else None
    return None if parsed is None or np.isnan(parsed.values).any() else parsed.values


def _checked(found: Guess, cells: pl.Series, table: RawTable) -> Guess:
    if found.parsed and len(found.parsed.strays) > cells.count() / 2:
        row = found.parsed.strays[0]
        raise ColumnError(
            "Column {column} should hold {role}s, but {row} holds {cell}. Correct the column, or "
            "give it another role.",
            column=quote(cells.name), role=term(found.role), row=table.where(row),
            cell=quote(cells[int(row)]),
        )  # fmt: skip
    return found


def _as_numbers(cells: pl.Series, table: RawTable, timestamps_too: bool) -> Guess | None:
    """Read text as numbers, unless it is codes, or dates that are written as numbers."""
    if (role := role_of_numbers(cells, table, timestamps_too)) != "number":
        return Guess.read(role, cells, table) if role == "date" else None
    found = Guess.read("number", cells, table)
    if len(distinct := cells.drop_nulls().head(20_000).unique()) < _A_SCALE:
        limits = (amount and amount.is_limit for amount in map(quantities.read, distinct))
        if any(limits) or (found.parsed and found.parsed.others):
            return None  # Levels such as `5+`, or `$10` and `€10`.
    return found if _few_strays(found, cells) else None


def _few_strays(found: Guess, cells: pl.Series) -> bool:
    """Tell slips, and a word such as "unknown" among many values, from a mix of levels."""
    read, strays = found.amounts, cells.gather(found.parsed.strays if found.parsed else [])
    if not len(strays):
        return len(read) > 0
    are_codes = strays.str.contains(r"^(?:\d+[A-Z]|[A-Z]\d+)$").all()
    if are_codes and len(strays) >= 3 * strays.n_unique():
        return False  # Codes such as 0A, which recur as no slip would.
    if len(strays) <= max(1, 0.01 * len(read)):
        return len(read) > len(strays)
    slips = len(strays) <= 0.1 * len(read)
    return len(np.unique(read)) >= _A_SCALE and (slips or strays.n_unique() <= 3)


def _is_prose(sample: list[str], cells: pl.Series) -> bool:
    """Look for many different cells of a few words. `Order no 123` differs only as an id does."""
    words = [len(_WORD.findall(text[:1_000])) for text in sample]
    if not words or np.mean(words) < 1.8:
        return False
    cells = cells.gather_every(len(cells) // 20_000 + 1)
    distinct = cells.str.slice(0, 1_000).str.replace_all(r"\d+", "0").n_unique()
    return distinct > min(max((0.5 if np.mean(words) >= 3 else 0.8) * len(cells), 4), _MOST_PHRASES)


def given_roles(
    table: RawTable, roles: Mapping[str, str] | None, ignore: str | Sequence[str] | None = None
) -> dict[str, str]:
    """Check the user's roles, and key them by the table's own names."""
    roles = {**(roles or {}), **dict.fromkeys(table.split_names(ignore), "ignore")}
    for role in roles.values():
        check_choice("role", role, ROLES)
    return {table.column(name).name: role for name, role in roles.items()}
