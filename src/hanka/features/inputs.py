"""The one form in which every learner receives a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count as counter
from typing import Any, Self

import numpy as np
import polars as pl
import scipy

from hanka.arrays import Array, Rows
from hanka.schema.columns import (
    CategoryColumn,
    Column,
    DateColumn,
    PhotoColumn,
    TextColumn,
)
from hanka.table.numbers import Parsed
from hanka.table.raw import RawTable

DATE_PARTS = ("days since 1970", "month", "weekday", "day", "hour")
TEXT_PARTS = ("length", "digits", "capitals")
_PARTS = {"date": DATE_PARTS, "text": TEXT_PARTS, "photo": ()}
_AT_ONCE = 8_192  # Rows that are turned from columns at a time, and stay in the cache.
LARGEST = 1e30  # Numbers are clipped here, so that they stay finite in single precision.


@dataclass(frozen=True)
class Inputs:
    """Rows of numbers and category codes."""

    values: Array
    """Shape (n, d). A blank number is NaN."""
    levels: Array
    """Shape (d,): how many codes a category has, and 0 for a number."""

    sparse: Any = None
    """More columns, mostly zeros, as a SciPy CSR array. Only some families look at them."""

    embedded: Array | None = None
    """Shape (n, e): what pretrained encoders make of the texts and photos."""
    cells: tuple[pl.Series, ...] = ()
    """Texts, and the paths of photos, until they are turned into those two blocks."""

    @classmethod
    def of_numbers(cls, values: Array) -> Self:
        """Wrap a matrix, dense or sparse, that has no categories."""
        if isinstance(values, np.ndarray):
            return cls(values, np.zeros(values.shape[1], np.intp))
        return cls(np.zeros((values.shape[0], 0)), np.zeros(0, np.intp), values)

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def take(self, rows: Rows | slice) -> "Inputs":
        """Select rows."""
        sparse, embedded = (None if a is None else a[rows] for a in (self.sparse, self.embedded))
        cells = tuple(column[rows] for column in self.cells)
        return Inputs(self.values[rows], self.levels, sparse, embedded, cells)

    def with_numbers(self, more: Array) -> "Inputs":
        """Add columns of numbers after the others."""
        levels = np.append(self.levels, np.zeros(more.shape[1], np.intp))
        return replace(self, values=np.hstack([self.values, more]), levels=levels)

    def followed_by(self, other: "Inputs") -> "Inputs":
        """Add more rows."""
        sparse = embedded = None
        if self.sparse is not None:
            sparse = scipy.sparse.vstack([self.sparse, other.sparse], "csr")
        if self.embedded is not None:
            embedded = np.vstack([self.embedded, np.asarray(other.embedded)])
        cells = tuple(pl.concat(pair) for pair in zip(self.cells, other.cells, strict=True))
        return Inputs(np.vstack([self.values, other.values]), self.levels, sparse, embedded, cells)


def feature_names(columns: Sequence[Column]) -> list[str]:
    """Name each column of the matrix that `read_inputs` makes."""
    return [
        f"{column.name}: {part}" if part else column.name
        for column in columns
        for part in _PARTS.get(column.role, [""])
    ]


@dataclass(frozen=True)
class ColumnSlot:
    """Where one of the user's columns lies in `Inputs`."""

    column: Column
    features: slice
    cell: int | None

    def swap(self, inputs: Inputs, donors: Inputs) -> Inputs:
        """Give each row this column's value in the same row of `donors`."""
        values, cells = inputs.values.copy(), list(inputs.cells)
        values[:, self.features] = donors.values[:, self.features]
        if self.cell is not None:
            cells[self.cell] = donors.cells[self.cell]
        return Inputs(values, inputs.levels, cells=tuple(cells))


def slots(columns: Sequence[Column]) -> list[ColumnSlot]:
    """Find each column in what `read_inputs` makes."""
    found, start, cells = [], 0, counter()
    for column in columns:
        end = start + len(feature_names([column]))
        found.append(
            ColumnSlot(column, slice(start, end), next(cells) if cell_roles([column]) else None)
        )
        start = end
    return found


def read_inputs(
    columns: Sequence[Column],
    table: RawTable,
    watch: Callable[[Column, Parsed], None] = lambda *_: None,
) -> Inputs:
    """Read a table as `columns` say. `watch` is shown each column of numbers, dates or levels."""
    table.require([column.name for column in columns])
    features: list[Array] = []
    levels: list[int] = []
    cells: list[pl.Series] = []
    for column in columns:
        if isinstance(column, TextColumn | PhotoColumn):
            cells.append(column.read(table.column(column.name), table))
            parts = text_parts(cells[-1]) if isinstance(column, TextColumn) else []
            features, levels = features + parts, levels + [0] * len(parts)
            continue
        parsed = column.parse(table.column(column.name), table)
        watch(column, parsed)
        parts = date_parts(parsed.values) if isinstance(column, DateColumn) else [parsed.values]
        features += parts
        levels += [column.size if isinstance(column, CategoryColumn) else 0] * len(parts)
    values = np.empty((len(table), len(features)))
    for start in range(0, len(table) * bool(features), _AT_ONCE):
        block = np.array([column[start : start + _AT_ONCE] for column in features], np.float64)
        np.clip(block.T, -LARGEST, LARGEST, out=values[start : start + _AT_ONCE])
    return Inputs(values, np.array(levels, np.intp), cells=tuple(cells))


def blank_inputs(columns: Sequence[Column], n: int) -> Inputs:
    """Read n rows in which every cell is blank."""
    frame = pl.DataFrame(
        [pl.Series(name, [None] * n) for name in [c.name for c in columns] or [" "]]
    )
    return read_inputs(columns, RawTable(frame=frame, reading={}, origin=""))


def cell_roles(columns: Sequence[Column]) -> list[str]:
    """Give the role of each of the `cells` that `read_inputs` makes."""
    return [column.role for column in columns if isinstance(column, TextColumn | PhotoColumn)]


def text_parts(texts: pl.Series) -> list[Array]:
    """Measure `TEXT_PARTS`, which n-grams do not show: the log of each count."""
    counts = (texts.str.len_chars(), *(texts.str.count_matches(p) for p in ("[0-9]", "[A-Z]")))
    return [np.log1p(found.to_numpy()) for found in counts]


def date_parts(seconds: Array) -> list[Array]:
    """Split moments into `DATE_PARTS`. Monday is weekday 0.

    >>> [part.item() for part in date_parts(np.array([86400 * 32.5]))]
    [32.5, 2.0, 0.0, 2.0, 12.0]
    """
    days = seconds / 86400
    whole = np.floor(np.nan_to_num(days)).astype(np.int64)
    months = whole.astype("M8[D]").astype("M8[M]")
    day = whole - months.astype("M8[D]").astype(np.int64) + 1
    calendar = [months.astype(np.int64) % 12 + 1, (whole + 3) % 7, day]
    return [days, *(np.where(np.isnan(days), np.nan, c) for c in calendar), seconds % 86400 / 3600]
