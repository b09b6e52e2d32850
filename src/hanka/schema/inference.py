"""Describe a table's columns for a model, and leave out those that it cannot learn from."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from hanka.errors import quote, some
from hanka.messages import Notice, notice
from hanka.schema import identifiers
from hanka.schema.columns import (
    CategoryColumn,
    Column,
    DateColumn,
    LeftOut,
    PhotoColumn,
    TextColumn,
)
from hanka.schema.roles import MOST_LEVELS, guess
from hanka.table import levels, misspellings
from hanka.table.names import is_named
from hanka.table.raw import RawTable

_FEW_LEVELS, _REPEATING = 100, 0.3
_WORDS = re.compile(r"[^\W\d_]{4}|[\u3040-\u9fff]{2}")
_EMAIL = re.compile(r"\w@\w+\.\w")


def infer_columns(
    table: RawTable, names: list[str], roles: Mapping[str, str], supervised: bool = False
) -> tuple[list[Column | LeftOut], list[Notice]]:
    """Describe each named column, with notices of what was not read as it stands.

    A `supervised` model never writes its inputs back, so more can be made of them.
    """
    notices: list[Notice] = []
    columns = [
        _describe(table.column(name), table, roles.get(name), supervised, notices) for name in names
    ]
    doubtful = [c for c in columns if isinstance(c, LeftOut) and c.is_a_guess]
    if not any(isinstance(column, Column) for column in columns):
        # With nothing else to learn from, 1, 2, 3 is a quantity: a dose, say, and not an id.
        counters = (c.name for c in doubtful if c.reason == "row number")
        if kept := {name: "number" for name in counters if not is_named(name, "index")}:
            return infer_columns(table, names, {**roles, **kept}, supervised)
    if doubtful:
        name = doubtful[0].name
        role = "number" if guess(table.column(name), table).parsed else "category"
        named = {"columns": some(c.name for c in doubtful), "keep": quote(f"{name}={role}")}
        notices.append(notice("reading.left_out", **named))
    earlier = None
    for i, column in enumerate(columns if supervised else ()):
        if isinstance(column, DateColumn):
            columns[i], earlier = replace(column, since=earlier), column.name
    return columns, notices


def _describe(
    cells: pl.Series, table: RawTable, role: str | None, supervised: bool, notices: list[Notice]
) -> Column | LeftOut:
    name = cells.name
    if role == "ignore":
        return LeftOut(name, "ignored")
    if cells.null_count() == len(cells):
        return LeftOut(name, "blank")
    found = guess(cells, table, role)
    if found.role in ("text", "photo"):
        return TextColumn(name) if found.role == "text" else PhotoColumn(name)
    if found.parsed is None or (column := found.column) is None:
        return _category(cells, role is not None, notices)
    if found.parsed.others and not supervised:
        return _category(cells, False, notices)

    if len(strays := found.parsed.strays):
        example = {"cell": quote(cells[int(strays[0])]), "row": table.position(strays[0])}
        about = {"column": quote(name), "n": len(strays), "role": found.role}
        notices.append(notice("reading.strays", **about, **example))
    complete = len(values := found.amounts) == len(cells) and not found.parsed.others
    if not len(values) or (complete and values.min() == values.max()):
        return LeftOut(name, "constant" if complete else "blank")
    if role is None and found.role == "number" and not getattr(column, "unit", ""):
        if kind := identifiers.numeric_id(name, values):
            return LeftOut(name, kind)
        if is_named(name, "id") and not (values % 1).any():
            return _category(cells, False, notices)  # It repeats, and its size means nothing.
    if not (complete and supervised):
        return column
    return replace(column, median=float(np.median(values[:: 1 + len(values) // 10_000])))


def constant_column(cells: pl.Series, table: RawTable, role: str | None) -> Column:
    """Describe a column that does not vary, for a model that has to give it back."""
    if column := guess(cells, table, role).column:
        return column
    tally = levels.tally(cells)
    return CategoryColumn(cells.name, tuple(tally.spellings), tally.keep_case)


def _category(cells: pl.Series, forced: bool, notices: list[Notice]) -> CategoryColumn | LeftOut:
    tally = levels.tally(cells, exact := identifiers.are_decimal_codes(cells))
    counts = tally.counts()
    present = sum(counts.values())
    if not counts or (len(counts) == 1 and present == len(cells)):
        return LeftOut(cells.name, "constant" if counts else "blank")
    if not forced and len(counts) >= max(8, 0.95 * present):
        return LeftOut(cells.name, "id")
    if slips := misspellings.find(counts):
        notices.append(notice("reading.misspelt", column=quote(cells.name), n=len(slips)))
    kept = tuple(level for level in counts if level not in slips)[:MOST_LEVELS]
    return CategoryColumn(cells.name, kept, tally.keep_case, exact=exact, misspelt=bool(slips))


def with_spellings(column: Column | LeftOut, table: RawTable) -> Column | LeftOut:
    """Keep how a category's levels were typed, since a database cannot tidy them as hanka does."""
    if not isinstance(column, CategoryColumn):
        return column
    typed = set(map(str, table.column(column.name).drop_nulls().unique())) - set(column.levels)
    known = (text for text in typed if column.code(text) != levels.UNSEEN)
    return replace(column, spellings=tuple(sorted(known)))


def with_words(column: Column | LeftOut, table: RawTable) -> Column | LeftOut:
    """Read as both levels and texts a category of many phrases, or texts that mostly repeat."""
    cells = table.column(column.name)
    if isinstance(column, TextColumn) and cells.n_unique() < _REPEATING * cells.count():
        column = _category(cells, True, [])
    elif (
        not (isinstance(column, CategoryColumn) and len(column.levels) > _FEW_LEVELS)
        or sum(bool(_WORDS.search(level)) for level in column.levels) < len(column.levels) / 2
    ):
        return column
    return replace(column, worded=True) if isinstance(column, CategoryColumn) else column


def may_be_personal(column: Column | LeftOut, rows: int, most: int = 50) -> bool:
    """Say whether a category has levels that could be names, addresses or ids: many, or rare."""
    if not isinstance(column, CategoryColumn):
        return False
    count = len(column.levels)
    return count > most or count > max(20, rows / 10) or any(map(_EMAIL.search, column.levels))
