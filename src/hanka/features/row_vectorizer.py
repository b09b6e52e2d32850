"""Rows of a mixed table as vectors, and vectors as rows of the original types."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.features.inputs import Inputs
from hanka.features.table_encoder import TableEncoder
from hanka.losses import Softmax, one_hot
from hanka.schema.columns import CategoryColumn, Column
from hanka.schema.target import Label, usual_labels
from hanka.table import levels
from hanka.table.raw import RawTable

MOST_CODES = 100  # Rarer levels share the code that unseen ones have.
_DAY = 86_400


@dataclass(frozen=True, kw_only=True)
class Field:
    """How to write one column's values: numbers, days since 1970, or a category's codes."""

    column: Column
    labels: tuple[Label, ...] = ()
    """A category's levels, as they are usually typed."""
    decimals: int = 0
    low: float = 0.0
    high: float = 0.0

    @classmethod
    def fit(cls, column: Column, values: Array, table: RawTable) -> Self:
        """Note the column's levels, or its range and its precision."""
        if isinstance(column, CategoryColumn):
            usual = usual_labels(levels.tally(cells := table.column(column.name)), cells, table)
            return cls(column=column, labels=tuple(usual[key] for key in column.levels))
        known = values[~np.isnan(values)]
        exact = (d for d in range(12) if (np.round(known[:5_000], d) == known[:5_000]).all())
        return cls(column=column, decimals=next(exact, 300), low=known.min(), high=known.max())

    @property
    def codes(self) -> int:
        """How many codes it has in a vector, or 0 if it is a number."""
        return min(len(self.labels) + 2, MOST_CODES) if self.labels else 0

    def write(self, values: Array, within: bool = True) -> pl.Series:
        """Make the column. Unless told otherwise, keep to the range and precision of training."""
        name = self.column.name
        if self.labels:
            return pl.Series(name, [None, None, *self.labels]).gather(values.astype(np.intp))
        if within:
            values = np.clip(values, self.low, self.high)
            values = np.round(values, self.decimals) if self.decimals < 12 else values
        cells = pl.Series(name, values, nan_to_null=True)
        whole = not self.decimals and (cells % 1 == 0).all() and (cells.abs() < 2**53).all()
        if self.column.role == "date":
            moments = ((cells * _DAY).round() * 1e6).cast(pl.Int64).cast(pl.Datetime("us"))
            return moments.cast(pl.Date) if whole else moments
        return cells.cast(pl.Int64) if whole else cells


def own_values(columns: Sequence[Column], inputs: Inputs) -> Array:
    """Take one value for each column: of a date's parts, the days."""
    return inputs.values[:, [slot.features.start for slot in TableEncoder(columns).slots]]


@dataclass(frozen=True)
class RowVectorizer:
    """A vector is the numbers on one scale, and then a block of flags for each category."""

    fields: tuple[Field, ...]
    centres: Array
    scales: Array

    @classmethod
    def fit(cls, fields: Sequence[Field], values: Array, one_scale: bool) -> Self:
        """Measure the numbers. With `one_scale`, as for pixels, they keep their proportions."""
        numbers = values[:, [not field.codes for field in fields]]
        spreads = np.nanvar(numbers, axis=0)
        spreads = np.full_like(spreads, spreads.mean()) if one_scale else spreads
        return cls(tuple(fields), np.nanmean(numbers, axis=0), np.sqrt(spreads + (spreads == 0)))

    @cached_property
    def codes(self) -> Array:
        """Each field's number of codes."""
        return np.array([field.codes for field in self.fields], np.intp)

    @cached_property
    def owners(self) -> Array:
        """The field of each place in a vector."""
        of_flags = np.repeat(range(len(self.codes)), self.codes)
        return np.append(np.flatnonzero(self.codes == 0), of_flags)

    def encode(self, values: Array) -> tuple[Array, Array]:
        """Give the vectors, with 0 for what is blank, and mark the fields that are known."""
        is_number = self.codes == 0
        known = np.where(is_number, ~np.isnan(values), values != CategoryColumn.BLANK)
        numbers = np.nan_to_num((values[:, is_number] - self.centres) / self.scales)
        flags = (flags_of(values[:, j], self.codes[j]) for j in np.flatnonzero(self.codes))
        vectors = np.hstack([np.clip(numbers, -1e15, 1e15), *flags], dtype=np.float32)
        return vectors * known[:, self.owners], known

    def decode(self, vectors: Array) -> Array:
        """Give each number, and each category's likeliest level that has a name."""
        values = np.empty((len(vectors), len(self.fields)))
        values[:, self.codes == 0] = vectors[:, : len(self.centres)] * self.scales + self.centres
        for j in np.flatnonzero(self.codes):
            values[:, j] = 2 + vectors[:, self.owners == j][:, 2:].argmax(axis=1)
        return values

    def losses(self, vectors: Array, known: Array, scores: Array) -> Array:
        """Give each field's squared error or log loss, or 0 where it is blank."""
        found, numbers = np.empty(known.shape), slice(len(self.centres))
        found[:, self.codes == 0] = np.square(scores[:, numbers] - vectors[:, numbers])
        for j in np.flatnonzero(self.codes):
            own = self.owners == j
            found[:, j] = Softmax().value(vectors[:, own], scores[:, own])
        return np.asarray(found * known)


def flags_of(codes: Array, size: int) -> Array:
    """Write codes as flags. Those past the last become the code of rare levels."""
    return one_hot(np.where(codes < size, codes, CategoryColumn.OTHER), size)
