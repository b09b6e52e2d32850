"""Rows like the training rows, for a teacher to label (Buciluă et al., 2006)."""

from collections.abc import Sequence

import numpy as np

from hanka.arrays import Array, Rows, squared_distances
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Scaled
from hanka.features.table_encoder import ColumnSlot

_CANDIDATES, _NEIGHBOURS = 2_000, 12
_FAR = 0.3  # The share of rows that take values from any row.
_FROM_FAR, _FROM_NEAR = 0.15, 0.4  # The chance that each column is taken.


def made_rows(
    inputs: Inputs, slots: Sequence[ColumnSlot], n: int, rng: np.random.Generator
) -> tuple[Inputs, Rows]:
    """Give some of a row's columns the values of a neighbour, or fewer those of any row.

    A number that seldom repeats goes part of the way. Returns n rows, and the row that each was.
    """
    bases = rng.permutation(np.arange(max(n, len(inputs))) % len(inputs))[:n]
    is_far = rng.random(n) < _FAR
    donors = np.where(is_far, rng.integers(len(inputs), size=n), _neighbours(inputs, bases, rng))
    chances = np.where(is_far, _FROM_FAR, _FROM_NEAR)
    values, cells = inputs.values[bases], [column[bases] for column in inputs.cells]
    for slot in slots:
        rows = np.flatnonzero(rng.random(n) < chances)
        own, given = values[rows, slot.features], inputs.values[donors[rows], slot.features]
        if slot.column.role == "number" and _seldom_repeats(inputs.values[:, slot.features.start]):
            between = own + rng.random((len(rows), 1)) * (given - own)
            given = np.where(np.isnan(between), given, between)
        values[rows, slot.features] = given
        if slot.cell is not None:
            sources = bases.copy()
            sources[rows] = donors[rows]
            cells[slot.cell] = inputs.cells[slot.cell][sources]
    return Inputs(values, inputs.levels, cells=tuple(cells)), bases


def _seldom_repeats(values: Array) -> bool:
    sample = values[:: len(values) // 2_000 + 1]
    return len(np.unique(sample)) > 0.2 * len(sample)


def _neighbours(inputs: Inputs, rows: Rows, rng: np.random.Generator) -> Rows:
    """Draw for each row one of its nearest among a sample."""
    wanted, which = np.unique(rows, return_inverse=True)
    pool = rng.permutation(len(inputs))[:_CANDIDATES]
    encoding, k = Scaled.fit(inputs.take(pool), 64), min(_NEIGHBOURS, len(pool))
    candidates, found = encoding(inputs.take(pool)), []
    for part in np.array_split(wanted, len(wanted) // 2_000 + 1):
        squares = squared_distances(encoding(inputs.take(part)), candidates)
        found.append(np.argpartition(squares, k - 1, axis=1)[:, :k])
    return np.asarray(pool[np.vstack(found)[which, rng.integers(k, size=len(rows))]])
