"""Decide from its cells whether a column holds numbers, dates, categories, text or ids."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from hanka.errors import ColumnError, check_choice, quote
from hanka.io import photos
from hanka.messages import Notice, notice
from hanka.schema.columns import (
    CategoryColumn,
    Column,
    DateColumn,
    LeftOut,
    NumberColumn,
    PhotoColumn,
    TextColumn,
)
from hanka.table import dates, levels, numbers
from hanka.table.numbers import Parsed
from hanka.table.raw import RawTable, fold

ROLES = ("number", "date", "category", "text", "photo", "ignore")
MOST_LEVELS = 1_000  # Rarer levels share one code.

# Japanese has about two characters a word. Letters among digits, as in a hash, are no word.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,3}|(?<![\w-])[^\W\d]+(?!\w)")
_EMAIL = re.compile(r"\w@\w+\.\w")
_ID_NAME = re.compile(r"(?:^| )(?:id|no|index|idx|key|uuid|row|rownames)$|^unnamed|番号$|^#$")


@dataclass(frozen=True)
class Guess:
    """A column's role, with its values if they are numbers or dates."""

    role: str
    parsed: Parsed | None = None


def guess(cells: pl.Series, table: RawTable, role: str | None = None) -> Guess:
    """Tell numbers and dates from words, or check that the cells suit the `role` given."""
    if role in ("category", "text", "photo"):
        return Guess(role)
    if role is None and cells.dtype == pl.Boolean:
        return Guess("category")
    if cells.dtype.is_numeric() and role != "date":
        return Guess("number", numbers.parse_numbers(cells, table))
    if cells.dtype.is_temporal() and role != "number":
        return Guess("date", dates.parse_dates(cells, table))

    cells = cells.cast(pl.String)
    present = cells.drop_nulls()
    sample = present.gather_every(max(1, len(present) // 100)).to_list()
    sample = [text for text in sample if not numbers.is_blank(text)]
    unit = "" if any(map(dates.readings, sample[:5])) else numbers.find_unit(sample)

    def as_numbers() -> Parsed:
        return numbers.parse_numbers(cells, table, unit=unit)

    if role is not None:
        parsed = dates.parse_dates(cells, table) if role == "date" else as_numbers()
        if len(parsed.strays) > len(present) / 2:
            row = parsed.strays[0]
            raise ColumnError(
                f"Column {quote(cells.name)} should hold {role}s, but {table.where(row)} holds "
                f"{quote(cells[int(row)])}. Correct the column, or give it another role."
            )
        return Guess(role, parsed)

    def mostly(readings: Callable[[str], Mapping[str, float] | Mapping[str | None, float]]) -> bool:
        return sum(bool(readings(text)) for text in sample) >= 0.3 * len(sample)

    if (unit or mostly(numbers.readings)) and not _are_codes(present):
        if _few_strays(parsed := as_numbers(), cells):
            return Guess("number", parsed)
    elif mostly(dates.readings) and _few_strays(parsed := dates.parse_dates(cells, table), cells):
        return Guess("date", parsed)
    if sample and all(text.lower().endswith(photos.SUFFIXES) for text in sample):
        return Guess("photo")
    return Guess("text" if _is_prose(sample, present) else "category")


def numbers_in(cells: pl.Series, table: RawTable) -> np.ndarray | None:
    """Read a column as numbers, if every cell is one."""
    parsed = guess(cells, table).parsed if cells.dtype != pl.Null else None
    return None if parsed is None or np.isnan(parsed.values).any() else parsed.values


def _are_codes(cells: pl.Series) -> bool:
    """Look for leading zeros in a column of whole numbers."""
    has = cells.str.contains
    return bool(has(numbers.CODE).any() and not has(r"[0-9][.,][0-9]").any())


def _few_strays(parsed: Parsed, cells: pl.Series) -> bool:
    """Tell slips, and a word such as "unknown" among many values, from levels such as "5+"."""
    read = parsed.values[~np.isnan(parsed.values)]
    if not len(parsed.strays):
        return len(read) > 0
    strays = cells.gather(parsed.strays)
    are_codes = strays.str.contains(r"^(?:\d+[A-Z]|[A-Z]\d+)$").all()
    if are_codes and len(strays) >= 3 * strays.n_unique():
        return False  # Codes such as 0A, which recur as no slip would.
    if len(parsed.strays) <= max(1, 0.01 * len(read)):
        return len(read) > len(parsed.strays)
    distinct = len(np.unique(read))
    slips = len(parsed.strays) <= 0.1 * len(read)
    return distinct >= 12 and (slips or strays.n_unique() <= 3)


def _is_prose(sample: list[str], cells: pl.Series) -> bool:
    """Look for many different cells of a few words. `Order no 123` differs only as an id does."""
    words = [len(_WORD.findall(text)) for text in sample]
    if not words or np.mean(words) < 1.8:
        return False
    cells = cells.gather_every(len(cells) // 20_000 + 1)
    distinct = cells.str.replace_all(r"\d+", "0").n_unique()
    return distinct > min(max((0.5 if np.mean(words) >= 3 else 0.8) * len(cells), 4), MOST_LEVELS)


def given_roles(
    table: RawTable, roles: Mapping[str, str] | None, ignore: str | Sequence[str] | None = None
) -> dict[str, str]:
    """Check the user's roles, and key them by the table's own names."""
    roles = {**(roles or {}), **dict.fromkeys(table.split_names(ignore), "ignore")}
    for role in roles.values():
        check_choice("role", role, ROLES)
    return {table.column(name).name: role for name, role in roles.items()}


def infer_columns(
    table: RawTable, names: list[str], roles: Mapping[str, str]
) -> tuple[list[Column | LeftOut], list[Notice]]:
    """Describe each named column, with notices of cells that could not be read."""
    notices: list[Notice] = []
    columns = [_describe(table.column(name), table, roles.get(name), notices) for name in names]
    if not any(isinstance(column, Column) for column in columns):
        # With nothing else to learn from, 1, 2, 3 is a quantity: a year or a dose, not an id.
        counters = {
            c.name: "number" for c in columns if isinstance(c, LeftOut) and c.reason == "row number"
        }
        if counters:
            return infer_columns(table, names, {**roles, **counters})
    return columns, notices


def _describe(
    cells: pl.Series, table: RawTable, role: str | None, notices: list[Notice]
) -> Column | LeftOut:
    name = cells.name
    if role == "ignore":
        return LeftOut(name, "ignored")
    if cells.null_count() == len(cells):
        return LeftOut(name, "blank")
    found = guess(cells, table, role)
    if found.role in ("text", "photo"):
        return TextColumn(name) if found.role == "text" else PhotoColumn(name)
    if (parsed := found.parsed) is None:
        return _category(cells, forced=role is not None)

    if len(parsed.strays):
        row = parsed.strays[0]
        example = {"cell": quote(cells[int(row)]), "row": table.position(row)}
        about = {"column": quote(name), "n": len(parsed.strays), "role": found.role}
        notices.append(notice("reading.strays", **about, **example))
    blank = np.isnan(parsed.values)
    if blank.all() or (not blank.any() and parsed.values.min() == parsed.values.max()):
        return LeftOut(name, "blank" if blank.all() else "constant")
    if found.role == "date":
        return DateColumn(name, parsed.convention)
    if role is None and (kind := _numeric_id(name, parsed.values[~blank])):
        return LeftOut(name, kind)
    if role is None and is_named_id(name) and not (parsed.values[~blank] % 1).any():
        return _category(cells, forced=False)  # It repeats, and its size means nothing.
    return NumberColumn(name, parsed.convention, parsed.unit)


def constant_column(cells: pl.Series, table: RawTable, role: str | None) -> Column:
    """Describe a column that does not vary, for a model that has to give it back."""
    found = guess(cells, table, role)
    if found.parsed is None:
        tally = levels.tally(cells)
        return CategoryColumn(cells.name, tuple(tally.spellings), tally.keep_case)
    if found.role == "date":
        return DateColumn(cells.name, found.parsed.convention)
    return NumberColumn(cells.name, found.parsed.convention, found.parsed.unit)


def words_of(name: str) -> str:
    """Write a column's name as plain words.

    >>> words_of("patientID"), words_of("Order_No.")
    ('patient id', 'order no')
    """
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]", " ", name))


def is_named_id(name: str) -> bool:
    """Say whether a column is called an id outright."""
    return bool(re.search(r"(?:^|[^a-z])(?:id|uuid)$|番号$", words_of(name)))


def _numeric_id(name: str, values: np.ndarray) -> str | None:
    """Recognise whole numbers that never repeat and that count the rows or are called an id."""
    if len(values) < 8 or (values != np.round(values)).any():
        return None
    in_order = np.sort(values)
    if not np.diff(in_order).all():
        return None
    if _ID_NAME.search(words_of(name)):
        return "id"
    steps = np.diff(in_order)
    dense = np.mean(steps == steps.min()) >= 0.7 and (len(values) >= 30 or steps.max() == 1)
    sorted_by_it = len(values) >= 100 and (np.diff(values) > 0).all()
    return "row number" if dense or sorted_by_it else None


def _category(cells: pl.Series, forced: bool) -> CategoryColumn | LeftOut:
    tally = levels.tally(cells)
    counts = tally.counts()
    present = sum(counts.values())
    if not counts or (len(counts) == 1 and present == len(cells)):
        return LeftOut(cells.name, "constant" if counts else "blank")
    if not forced and len(counts) >= max(8, 0.95 * present):
        return LeftOut(cells.name, "id")
    return CategoryColumn(cells.name, tuple(counts)[:MOST_LEVELS], tally.keep_case)


def may_be_personal(column: Column | LeftOut, rows: int, most: int = 50) -> bool:
    """Say whether a category has levels that could be names, addresses or ids: many, or rare."""
    if not isinstance(column, CategoryColumn):
        return False
    count = len(column.levels)
    return count > most or count > max(20, rows / 10) or any(map(_EMAIL.search, column.levels))


def typed_frame(table: RawTable, roles: Mapping[str, str]) -> pl.DataFrame:
    """Give every column the Polars type of its role."""
    given = given_roles(table, roles)
    kept = (cells for cells in table.frame if given.get(cells.name) != "ignore")
    return pl.DataFrame([_typed(cells, table, given.get(cells.name)) for cells in kept])


def _typed(cells: pl.Series, table: RawTable, role: str | None) -> pl.Series:
    if cells.null_count() == len(cells):
        return cells.cast(pl.Float64)
    if role is None and cells.dtype.is_integer():
        return cells.cast(pl.Int64, strict=False)
    untold_floats = role is None and cells.dtype.is_float()
    if untold_floats and (cells.head(1_000) % 1 > 0).any() and cells.is_finite().all():
        return cells
    found = guess(cells, table, role)
    if found.parsed is None:
        return cells if cells.dtype == pl.Boolean else cells.cast(pl.String)
    values = pl.Series(cells.name, found.parsed.values, nan_to_null=True)
    if found.role == "date":
        moments = (values * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
        at_midnight = (moments.to_physical() % 86_400_000_000 == 0).all()
        return moments.cast(pl.Date) if at_midnight else moments
    if cells.dtype.is_integer():
        return cells.cast(pl.Int64, strict=False)
    whole = (values % 1 == 0).all() and (values.abs() < 2**53).all()
    return values.cast(pl.Int64) if whole else values
