"""The one form in which every learner receives a table."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
import scipy

from hanka.arrays import Array, Rows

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

    def without(self, columns: Array | list[int]) -> "Inputs":
        """Make some columns 0 throughout, so that no learner sees them and none moves."""
        values = self.values.copy()
        values[:, columns] = 0
        return replace(self, values=values)

    def followed_by(self, other: "Inputs") -> "Inputs":
        """Add more rows."""
        sparse = embedded = None
        if self.sparse is not None:
            sparse = scipy.sparse.vstack([self.sparse, other.sparse], "csr")
        if self.embedded is not None:
            embedded = np.vstack([self.embedded, np.asarray(other.embedded)])
        cells = tuple(pl.concat(pair) for pair in zip(self.cells, other.cells, strict=True))
        return Inputs(np.vstack([self.values, other.values]), self.levels, sparse, embedded, cells)
