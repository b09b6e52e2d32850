"""Training rows, dense or sparse, as a model file keeps them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from hanka.arrays import Array


@dataclass(frozen=True)
class StoredMatrix:
    """A matrix, or the three arrays and the width of a compressed sparse one."""

    values: Array
    columns: Array | None = None
    starts: Array | None = None
    width: int = 0

    @classmethod
    def of(cls, X: Array) -> Self:
        """Keep a matrix."""
        if isinstance(X, np.ndarray):
            return cls(X)
        return cls(X.data, X.indices, X.indptr, int(X.shape[1]))

    @cached_property
    def matrix(self) -> Array:
        """The matrix that was kept."""
        if self.starts is None:
            return self.values
        parts, shape = (self.values, self.columns, self.starts), (len(self.starts) - 1, self.width)
        matrix = scipy.sparse.csr_array(parts, shape)
        matrix.check_format()  # Compiled code trusts the positions.
        return matrix  # type: ignore[no-any-return]
