"""What the training rows looked like: for noticing drift, and for typical values to compare to."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hanka.arrays import Array
from hanka.features.inputs import Inputs
from hanka.features.table_encoder import TableEncoder

_SHARES = np.arange(1, 20) / 20
_SAMPLE, _CELLS = 5_000, 1_000_000
_LEAST_GAP = 0.2  # Between two distribution functions, for a shift to matter.
_BY_CHANCE = 0.001
_TAILS, _WIDEST = 4, 4.5  # A margin, in widths of the outer tenth; the most, in whole ranges.


@dataclass(frozen=True, kw_only=True)
class Profile:
    """Each input's distribution. A blank counts as infinite, and a category as its code."""

    rows: int
    quantiles: Array
    """Shape (19, d)."""
    ranks: Array
    """Shape (2, 19, d): the share of rows below each quantile, and the share up to it."""
    ranges: Array
    """Shape (2, d): the least and the greatest value."""

    @classmethod
    def of(cls, inputs: Inputs) -> Self:
        """Describe the training rows."""
        sample, most = inputs.values, sample_size(len(inputs.levels))
        if len(sample) > most:
            sample = sample[np.random.default_rng(0).choice(len(sample), most, replace=False)]
        sample = _blanks_last(sample)
        quantiles = np.sort(sample, axis=0)[(_SHARES * len(sample)).astype(np.intp)]
        ranges = np.array([np.fmin.reduce(inputs.values), np.fmax.reduce(inputs.values)])
        ranks = _ranks(sample, quantiles)
        return cls(rows=len(sample), quantiles=quantiles, ranks=ranks, ranges=ranges)

    def fits(self, d: int) -> bool:
        """Say whether this is a whole profile of d inputs."""
        shapes = self.quantiles.shape, self.ranks.shape, self.ranges.shape
        floats = self.quantiles.dtype == self.ranks.dtype == self.ranges.dtype == float
        q = len(_SHARES)
        return self.rows > 0 and floats and shapes == ((q, d), (2, q, d), (2, d))

    def typical(self, encoder: TableEncoder, n: int) -> Inputs:
        """Make n rows in which each column steps evenly through its quantiles. Texts are empty."""
        values = self.quantiles[((np.arange(n) + 0.5) / n * len(_SHARES)).astype(np.intp)]
        return replace(encoder.blank(n), values=np.where(np.isinf(values), np.nan, values))

    def is_remote(self, values: Array) -> Array:
        """Mark the cells that are further past an end of the range than its tail would explain."""
        return np.asarray((values < self._limits[0]) | (values > self._limits[1]))

    @cached_property
    def _limits(self) -> tuple[Array, Array]:
        (low, high), (first, last) = self.ranges, self.quantiles[[1, -2]]
        last = np.where(np.isinf(last), (low + high) / 2, last)  # Blanks have taken its place.
        least, most = np.outer([min(0.25 + 30 / self.rows, _WIDEST), _WIDEST], high - low)
        skew = 3 * ((low + high) / 2 - np.minimum(self.quantiles[len(_SHARES) // 2], high))
        tails = np.maximum([first - low, high - last], [-skew, skew])
        below, above = np.clip(_TAILS * tails, least, most)
        return low - below, high + above

    def gaps(self, sample: Array) -> Array:
        """Measure the Kolmogorov distances to some rows, and keep those too large to be chance."""
        n, d = sample.shape
        if n < 5 or not d:
            return np.zeros(d)
        gaps = abs(_ranks(_blanks_last(sample), self.quantiles) - self.ranks).max(axis=(0, 1))
        chance = math.sqrt(math.log(2 * d / _BY_CHANCE) / 2 * (1 / n + 1 / self.rows))
        return np.where(gaps > max(chance, _LEAST_GAP), gaps, 0)


def sample_size(d: int) -> int:
    """Count the rows that are enough to show the distributions of d inputs."""
    return int(np.clip(_CELLS // max(d, 1), 500, _SAMPLE))


def _blanks_last(values: Array) -> Array:
    return np.where(np.isnan(values), np.inf, values)


def _ranks(sample: Array, quantiles: Array) -> Array:
    columns, counts = np.sort(sample.T, axis=1), np.empty((2, *quantiles.shape))
    for j, values in enumerate(columns):
        counts[0, :, j] = values.searchsorted(quantiles[:, j], "left")
        counts[1, :, j] = values.searchsorted(quantiles[:, j], "right")
    return counts / len(sample)
