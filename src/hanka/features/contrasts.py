"""Differences between columns that move together, such as rooms and households in a district.

What sets a row apart is often how far it strays from such a trend. Trees, which cut along one
column at a time, and distances, which the trend dominates, both miss that. The pairs are found
without the labels, so cross-validation stays honest.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hanka.arrays import Array
from hanka.features.inputs import LARGEST, Inputs

MOST_CONTRASTS = 20
LEAST_CORRELATION = 0.3
_PARTNERS = 2  # Of each column.
_SAMPLE = 5_000
_WIDEST = 2_000


@dataclass(frozen=True)
class Contrasts:
    """Extra columns, each a weighted sum of a pair. Each array has shape (contrasts, 2)."""

    columns: Array
    floors: Array
    """A positive column is taken by its logarithm, from this value up. Others have 0."""
    weights: Array

    @classmethod
    def none(cls) -> Self:
        """Add no column."""
        return cls(np.zeros((0, 2), np.intp), np.zeros((0, 2)), np.zeros((0, 2)))

    @classmethod
    def fit(cls, inputs: Inputs, most: int) -> Self:
        """Pair each number with those that it follows most closely, and keep the closest pairs."""
        rows = np.random.default_rng(0).permutation(len(inputs))[:_SAMPLE]
        numbers = np.flatnonzero(inputs.levels == 0)[: _WIDEST if most else 0]
        sample = inputs.values[rows][:, numbers]
        varied = (np.diff(np.sort(sample, axis=0), axis=0) > 1e-100).sum(axis=0) >= 8
        numbers, sample = numbers[varied], sample[:, varied]
        if len(numbers) < 2:
            return cls.none()

        floors = np.maximum(np.nanmin(sample, axis=0), 0) / 2
        sample = _logs(sample, floors)
        spreads = np.nanstd(sample, axis=0) + 1e-100
        standard = np.nan_to_num((sample - np.nanmean(sample, axis=0)) / spreads)
        r = standard.T @ standard / len(rows)
        closeness = np.where(abs(r) < 1 - 1e-6, abs(r), 0)  # A copy leaves only rounding.
        np.fill_diagonal(closeness, 0)

        partners = np.argsort(-closeness, axis=1, kind="stable")[:, :_PARTNERS]
        found = {(min(i, j), max(i, j)) for i, row in enumerate(partners.tolist()) for j in row}
        close = sorted(pair for pair in found if closeness[pair] > LEAST_CORRELATION)
        best = sorted(close, key=lambda pair: -closeness[pair])[:most]
        pairs = np.array(best, np.intp).reshape(-1, 2)
        signs = np.column_stack([np.ones(len(pairs)), -np.sign(r[pairs[:, 0], pairs[:, 1]])])
        return cls(numbers[pairs], floors[pairs], signs / spreads[pairs])

    def keeping_to(self, directions: Array) -> tuple["Contrasts", Array]:
        """Drop those whose columns' directions pull opposite ways. Give the others' directions."""
        pulls = (directions[self.columns] * np.sign(self.weights)).astype(np.intp)
        kept = pulls.prod(axis=1) >= 0
        own = Contrasts(self.columns[kept], self.floors[kept], self.weights[kept])
        return own, np.sign(pulls[kept].sum(axis=1))

    def __call__(self, inputs: Inputs) -> Inputs:
        """Put the contrasts after the columns."""
        if not len(self.columns):
            return inputs
        extra = (_logs(inputs.values[:, self.columns], self.floors) * self.weights).sum(axis=2)
        return inputs.with_numbers(np.clip(extra, -LARGEST, LARGEST))


def _logs(values: Array, floors: Array) -> Array:
    out = np.where(floors > 0, np.maximum(values, floors), values)
    return np.log(out, out=out, where=floors > 0)
