"""Many series, each a row for every step at which it was seen."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hanka.arrays import Array, Rows

LAST_STEP = 2**39
"""No step is this far from 0."""


@dataclass(frozen=True)
class Panel:
    """Rows in order of series and then of step, with no two alike in both. Gaps take no room."""

    series: Array
    """Numbers from 0."""
    steps: Array
    values: Array
    """Shape (rows, 1 + features): the target, and then the other columns."""

    def __len__(self) -> int:
        return len(self.steps)

    @property
    def y(self) -> Array:
        """The target."""
        return self.values[:, 0]

    def take(self, rows: Rows) -> Self:
        """Select rows."""
        return type(self)(self.series[rows], self.steps[rows], self.values[rows])

    @cached_property
    def starts(self) -> Rows:
        """For each row, the first of its series."""
        is_first = np.diff(self.series, prepend=-1) != 0
        return np.asarray(np.flatnonzero(is_first)[np.cumsum(is_first) - 1])

    @cached_property
    def lasts(self) -> Rows:
        """The last row of each series."""
        return np.flatnonzero(np.diff(self.series, append=-1))

    @cached_property
    def moments(self) -> Array:
        """The steps at which any series was seen."""
        return np.unique(self.steps)

    def latest(self, series: Array, steps: Array) -> Rows:
        """Find each series' last row at or before a step, or else -1."""
        if not len(self):
            return np.full(len(series), -1)
        rows = self._keys.searchsorted(keys_of(series, steps), "right") - 1
        return np.where((rows >= 0) & (self.series[rows] == series), rows, -1)

    def find(self, series: Array, steps: Array) -> Rows:
        """Find each series' row at a step, or else -1."""
        rows = self.latest(series, steps)
        return np.where(self.steps[rows] == steps, rows, -1) if len(self) else rows

    def at(self, series: Array, steps: Array) -> Array:
        """Look up values, which are NaN where there is no row."""
        rows, found = self.find(series, steps), np.full((len(steps), self.values.shape[1]), np.nan)
        found[rows >= 0] = self.values[rows[rows >= 0]]
        return found

    def live(self, horizon: int) -> Array:
        """List the series that have not ended: by a silence longer than this, and than is usual."""
        gaps = np.where(self.starts == np.arange(len(self)), 0, np.diff(self.steps, prepend=0))
        longest = np.maximum.reduceat(gaps, self.starts[self.lasts])
        silence = self.moments[-1] - self.steps[self.lasts]
        return np.asarray(self.series[self.lasts][silence <= np.maximum(2 * longest, horizon)])

    def tail(self, length: int) -> Self:
        """Keep so many steps up to each series' last."""
        ends = np.repeat(self.steps[self.lasts], np.diff(self.lasts, prepend=-1))
        return self.take(np.flatnonzero(self.steps > ends - length))

    def updated(self, newer: "Panel") -> Self:
        """Add rows. They take the place of any for the same series and step."""
        pairs = ((getattr(newer, name), getattr(self, name)) for name in self.__match_args__)
        both = type(self)(*map(np.concatenate, pairs))
        return both.take(np.unique(both._keys, return_index=True)[1])

    def is_in_order(self) -> bool:
        """Check what the compiled loops rely on."""
        whole = self.series.dtype.kind == self.steps.dtype.kind == "i"
        alike = self.series.shape == self.steps.shape == self.values.shape[:1]
        if not (whole and alike and self.values.ndim == 2):
            return False
        within = (abs(self.steps) < LAST_STEP) & (self.series >= 0) & (self.series < 2**22)
        return bool(within.all() and (np.diff(self._keys) > 0).all())

    @cached_property
    def _keys(self) -> Array:
        return keys_of(self.series, self.steps)


def keys_of(series: Array, steps: Array) -> Array:
    """Make one number that sorts by series, and then by step."""
    return np.asarray(series.astype(np.int64) * (2 * LAST_STEP) + steps)
