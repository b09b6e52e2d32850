"""The one form in which every learner receives a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hanka.arrays import Array, Rows
from hanka.errors import ColumnError, count, quote
from hanka.table.columns import CategoryColumn, Column, DateColumn
from hanka.table.numbers import Parsed
from hanka.table.raw import RawTable

DATE_PARTS = ("days since 1970", "month", "weekday", "day", "hour")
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
        sparse = None if self.sparse is None else self.sparse[rows]
        return Inputs(self.values[rows], self.levels, sparse)

    def followed_by(self, other: "Inputs") -> "Inputs":
        """Add more rows, as they were read from a table."""
        return Inputs(np.vstack([self.values, other.values]), self.levels)


def feature_names(columns: Sequence[Column]) -> list[str]:
    """Name each column of the matrix that `read_inputs` makes."""
    return [
        f"{column.name}: {part}" if part else column.name
        for column in columns
        for part in (DATE_PARTS if isinstance(column, DateColumn) else [""])
    ]


def read_inputs(columns: Sequence[Column], table: RawTable) -> tuple[Inputs, list[str]]:
    """Read a table as `columns` say, with a note on each column that has cells they do not know."""
    table.require([column.name for column in columns])
    features: list[Array] = []
    levels: list[int] = []
    notes: list[str] = []
    for column in columns:
        parsed = column.parse(table.column(column.name), table)
        if len(parsed.strays):
            notes.append(_describe_strays(column, parsed, table))
        parts = date_parts(parsed.values) if isinstance(column, DateColumn) else [parsed.values]
        features += parts
        levels += [column.size if isinstance(column, CategoryColumn) else 0] * len(parts)
    values = np.array(features, dtype=np.float64).reshape(len(features), len(table)).T
    return Inputs(np.clip(values, -LARGEST, LARGEST, order="C"), np.array(levels, np.intp)), notes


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


def _describe_strays(column: Column, parsed: Parsed, table: RawTable) -> str:
    row = int(parsed.strays[0])
    example = f"{quote(table.column(column.name)[row])} in {table.where(row)}"
    cells = count(len(parsed.strays), "cell")
    if isinstance(column, CategoryColumn):
        return f"Column {quote(column.name)} has {cells} with an unseen value, such as {example}."
    return (
        f"Column {quote(column.name)} has {cells} read as blank among its {column.role}s, "
        f"such as {example}."
    )


def check_readable(columns: Sequence[Column], table: RawTable, inputs: Inputs) -> None:
    """Refuse a table in which a column of numbers or dates has turned into words."""
    if len(table) < 5 or not np.isnan(inputs.values).mean(axis=0).max(initial=0) > 0.5:
        return
    for column in columns:
        if isinstance(column, CategoryColumn):
            continue
        parsed = column.parse(cells := table.column(column.name), table)
        if len(parsed.strays) > len(table) / 2 and cells.gather(parsed.strays).n_unique() > 1:
            row = int(parsed.strays[0])
            raise ColumnError(
                f"Column {quote(column.name)} held {column.role}s in training, but "
                f"{table.where(row)} holds {quote(cells[row])}, and most rows are like it. "
                "Check that it is the same column."
            )
