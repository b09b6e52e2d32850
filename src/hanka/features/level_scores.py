"""Categories as a few numbers for each level. Unlike a cross's hash, a database can look one up."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hanka.arrays import Array, Rows
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Encoding

_SMOOTHING = 20  # Rows.


@dataclass(frozen=True)
class LevelScores(Encoding):
    """For each of some categories, a table with a row for each code."""

    columns: Array
    tables: tuple[Array, ...]

    @classmethod
    def fit(cls, inputs: Inputs, columns: Rows, z: Array) -> Self:
        """Take each level's mean of `z`, drawn towards the overall mean."""
        tables, z = [], z - z.mean(axis=0)
        for j in columns:
            codes, size = inputs.values[:, j].astype(np.intp), inputs.levels[j]
            sums = np.column_stack([np.bincount(codes, own, size) for own in z.T])
            means = sums / (np.bincount(codes, minlength=size) + _SMOOTHING)[:, None]
            tables.append((means / (means[codes].std() or 1)).astype(np.float32))
        return cls(columns, tuple(tables))

    def __call__(self, inputs: Inputs) -> Array:
        pairs = zip(self.columns, self.tables, strict=True)
        found = [table[inputs.values[:, j].astype(np.intp)] for j, table in pairs]
        return np.hstack([np.zeros((len(inputs), 0), np.float32), *found])
