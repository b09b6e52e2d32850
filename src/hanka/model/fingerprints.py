"""Hashes of training rows that survive the rounding of their numbers."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hanka.arrays import Array, Rows, among, distinct
from hanka.data.encoded import Encoded
from hanka.data.training_set import sample_of
from hanka.features.table_encoder import TableEncoder
from hanka.hashing import hash_rows, mix

_COLUMNS, _LEAST_ROWS, _SAMPLE = 8, 50, 5_000
_OFFSET = 0.381966  # Of the grid, so that round numbers do not lie on its lines.
_NEAR = 0.1  # Of a cell. Rounding may have moved a value this near a line across it.
_COLLISIONS = 0.002


@dataclass(frozen=True)
class Fingerprints:
    """Each row's cell in a grid over a few columns with fractions, and its whole values."""

    columns: Array
    widths: Array
    exact: Array
    """The columns that rounding does not change."""
    hashes: Array

    @classmethod
    def of(cls, rows: Encoded, encoder: TableEncoder) -> Self | None:
        """Choose the coarsest grid that still tells rows apart, if any column has fractions."""
        some = sample_of(len(values := encoder.identifying(rows.inputs)), _SAMPLE)
        sample = values[some[np.unique(rows.duplicates.inputs[some], return_index=True)[1]]]
        fractional = (sample % 1 > 0).any(axis=0)
        if not fractional.any() or len(sample) < _LEAST_ROWS:
            return None
        variety = (np.diff(np.sort(sample, axis=0), axis=0) > 0).sum(axis=0) * fractional
        columns = np.argsort(-variety, kind="stable")[: min(fractional.sum(), _COLUMNS)]
        spreads = np.nanstd(sample[:, columns], axis=0) + 1e-100
        for share in 0.25 ** np.arange(1, 11):
            found = cls(columns, spreads * share, np.flatnonzero(~fractional), np.zeros(0))
            if len(distinct(found._hashed(sample))) >= (1 - _COLLISIONS) * len(sample):
                break
        found = replace(
            found, widths=found.widths * (len(some) / len(values)) ** (1 / len(columns))
        )
        return replace(found, hashes=distinct(found._hashed(values)))

    def recognised(self, values: Array) -> Rows:
        """Find the rows that trained, if they are more than chance would put in the same cells."""
        found, within = among(self._hashed(values), self.hashes), self._places(values) % 1
        nearest_lines = np.argsort(-abs(np.nan_to_num(within, nan=0.5) - 0.5), axis=1)
        towards = 1.0 * (within > 1 - _NEAR) - (within < _NEAR)
        for crossed in ([0], [1], [2], [0, 1]) if found.mean() > 10 * _COLLISIONS else ():
            at = nearest_lines[:, np.minimum(crossed, len(self.columns) - 1)]
            moves = np.zeros(within.shape)
            np.put_along_axis(moves, at, np.take_along_axis(towards, at, 1), 1)
            found |= among(self._hashed(values, moves), self.hashes)
        return np.flatnonzero(found & (found.sum() > 4 + 15 * _COLLISIONS * len(found)))

    def _places(self, values: Array) -> Array:
        return np.asarray(values[:, self.columns] / self.widths + _OFFSET)

    def _hashed(self, values: Array, moves: Array | float = 0) -> Array:
        cells = hash_rows(np.floor(self._places(values)) + moves)
        return (mix(cells) ^ hash_rows(values[:, self.exact])).astype(np.uint32)
