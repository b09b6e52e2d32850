"""The mean target of rows that agree in some columns (Micci-Barreca, 2001).

A *cross* is a set of columns. Only a hash of each combination of their values is kept.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hanka.arrays import Array, Rows
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Encoding
from hanka.hashing import mix
from hanka.imports import late

PARTS = 6
SMOOTHING = 10.0  # Rows of the overall mean that are added, where that is not estimated.
_SPARSE = 50  # With fewer rows than this to a combination, how many it has tells something too.


@dataclass(frozen=True)
class Parts:
    """Parts of the training rows. A row's mean is taken from other parts than its own."""

    of_rows: Rows
    in_order: bool = False
    """They follow one another in time, so only the earlier ones count."""

    def take(self, rows: Rows) -> "Parts":
        """Select rows."""
        return Parts(self.of_rows[rows], self.in_order)

    def sums_by(self, codes: Rows, values: Array) -> tuple[Array, Array]:
        """Add up values by code: over all the rows, and for each row, over the other parts.

        Shapes: codes (n,), values (n, k) -> (codes, k), (n, k).
        """
        count, size = self.of_rows.max() + 1, codes.max() + 1
        cells = self.of_rows * size + codes
        sums = np.stack([np.bincount(cells, v, count * size) for v in values.T], axis=-1)
        sums = sums.reshape(count, size, -1)
        return sums.sum(axis=0), self.others(sums)[self.of_rows, codes]

    def others(self, sums: Array) -> Array:
        """Give each part, along the first axis, the total of those that it may learn from."""
        return np.asarray((sums.cumsum(axis=0) if self.in_order else sums.sum(axis=0)) - sums)


@dataclass(frozen=True)
class TargetEncoding(Encoding):
    """For each cross, the smoothed mean of centred targets, and perhaps the log of their count."""

    columns: Array
    crosses: Array
    """Shape (crosses, columns): marks the columns of each."""
    keys: tuple[Array, ...]
    """For each cross, its combinations' hashes in order."""
    tables: tuple[Array, ...]
    """What each of those is encoded as. An unseen one gets zeros."""

    @classmethod
    def fit(
        cls, inputs: Inputs, y: Array, weights: Array, parts: Parts, columns: Rows, crosses: Array
    ) -> tuple[Self, Array]:
        """Learn the means. Also encode these rows, each without its own part's targets."""
        cells = hash_cells(inputs.values, columns)
        squares = float(weights @ np.square(y).sum(axis=1))
        terms = np.column_stack([y, np.ones(len(y))]) * weights[:, None]
        keys, tables, encoded = list[Array](), list[Array](), [np.zeros((len(y), 0))]
        for cross in crosses:
            known, codes = np.unique(_key(cells, cross), return_inverse=True)
            width = y.shape[1] + (len(known) * _SPARSE > len(y))
            sums = parts.sums_by(codes, terms)
            smoothing = _smoothing(sums[0], squares)
            table, own = (_means_and_count(part, smoothing)[:, :width] for part in sums)
            keys.append(known)
            tables.append(table)
            encoded.append(own)
        return cls(columns, crosses, tuple(keys), tuple(tables)), np.hstack(encoded)

    def __call__(self, inputs: Inputs) -> Array:
        crosses, keys, sizes, tables = self._packed
        cells = np.ascontiguousarray(hash_cells(inputs.values, self.columns))
        out = np.zeros((sizes[:, 1].sum(), len(inputs)))
        late("hanka.features.cross_loops").look_up_crosses(cells, crosses, keys, sizes, tables, out)
        return out.T

    @cached_property
    def _packed(self) -> tuple[Array, ...]:
        """Put the crosses end to end, and check them, since the compiled loop does not."""
        sizes = np.array([table.shape for table in self.tables], np.intp).reshape(len(self.keys), 2)
        crosses = np.array(self.crosses, bool).reshape(len(self.keys), len(self.columns))
        if [own.shape for own in self.keys] != [(n,) for n in sizes[:, 0]]:
            raise ValueError("the keys and their tables disagree")
        keys = np.concatenate([np.zeros(0, np.uint32), *self.keys], dtype=np.uint32)
        tables = np.concatenate([[], *(own.ravel() for own in self.tables)], dtype=np.float32)
        return crosses, keys, sizes, tables


def hash_cells(values: Array, columns: Rows) -> Array:
    """Hash each cell with its column, so that a cross's hash is a sum. Shape (columns, n)."""
    cells = np.add(values.T[columns], 0.0, dtype=np.float32)  # -0 becomes 0.
    cells[np.isnan(cells)] = np.inf
    salts = columns.astype(np.uint64)[:, None] << np.uint64(32)
    return mix(cells.view(np.uint32) | salts).astype(np.uint32)


def _key(cells: Array, cross: Array) -> Array:
    return np.asarray(cells[cross].sum(axis=0, dtype=np.uint32))


def _smoothing(sums: Array, squares: float) -> float:
    """Estimate the variance within combinations over that between them, by their moments."""
    counts = sums[:, -1]
    pairs, variance = (counts * (counts - 1)).sum(), squares / counts.sum()
    between = (np.square(sums[:, :-1]).sum() - squares) / max(pairs, 1)
    return float(np.clip(variance / max(between, 1e-30) - 1, 1, 50))


def _means_and_count(sums: Array, smoothing: float) -> Array:
    totals, counts = sums[:, :-1], np.maximum(sums[:, -1:], 0)
    return np.hstack([totals / (counts + smoothing), np.log1p(counts)]).astype(np.float16)
