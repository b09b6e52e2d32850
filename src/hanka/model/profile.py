"""What the training rows looked like: for noticing drift, and for typical values to compare to."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hanka.archive import stored
from hanka.arrays import Array
from hanka.errors import count, quote, some
from hanka.features.inputs import Inputs, blank_inputs, places
from hanka.model.schema import Schema
from hanka.model.slices import as_typed
from hanka.table.raw import RawTable

_SHARES = np.arange(1, 20) / 20
_SAMPLE, _CELLS = 5_000, 1_000_000
_LEAST_GAP = 0.2  # Between two distribution functions, for a shift to matter.
_BY_CHANCE = 0.001
_FAR = 5  # Widths of the training range, from its middle.


@stored("profile")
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
        sample = _sample(inputs)
        quantiles = np.sort(sample, axis=0)[(_SHARES * len(sample)).astype(np.intp)]
        ranges = np.array([np.fmin.reduce(inputs.values), np.fmax.reduce(inputs.values)])
        return cls(
            rows=len(sample), quantiles=quantiles, ranks=_ranks(sample, quantiles), ranges=ranges
        )

    def fits(self, d: int) -> bool:
        """Say whether this is a whole profile of d inputs."""
        shapes = self.quantiles.shape, self.ranks.shape, self.ranges.shape
        return self.rows > 0 and shapes == ((len(_SHARES), d), (2, len(_SHARES), d), (2, d))

    def typical(self, schema: Schema, n: int) -> Inputs:
        """Make n rows in which each column steps evenly through its quantiles. Texts are empty."""
        values = self.quantiles[((np.arange(n) + 0.5) / n * len(_SHARES)).astype(np.intp)]
        return replace(
            blank_inputs(schema.columns, n), values=np.where(np.isinf(values), np.nan, values)
        )

    def drift(self, schema: Schema, table: RawTable, inputs: Inputs) -> Iterator[str]:
        """Name the columns that have moved as a whole, or hold a value far from any in training."""
        low, high = self.ranges
        far = abs(inputs.values - (low + high) / 2) > _FAR * (high - low)
        far &= far.sum(axis=0) > len(inputs) / self.rows  # A long tail gives a large batch a few.
        gaps = self._gaps(inputs)
        if not far.any() and not gaps.any():
            return
        moved, remote, time = {}, [], schema.design.time
        for place in places(schema.columns):
            name, role, first = place.column.name, place.column.role, place.features.start
            if role == "photo" or (time and name == time.name):
                continue
            if gap := gaps[first] if role == "date" else gaps[place.features].max():
                moved[name] = gap
            elif role in ("number", "date") and len(rows := np.flatnonzero(far[:, first])):
                example = quote(as_typed(table.column(name)[int(rows[0])]))
                remote.append(
                    f"Column {quote(name)} has {count(len(rows), 'cell')} far outside the range "
                    f"of training, such as {example} in {table.where(rows[0])}."
                )
        if moved:
            names = some(sorted(moved, key=lambda name: -moved[name]))
            yield (
                f"These rows look unlike the training rows, in {names}. "
                "What was measured in training may not hold for them."
            )
        yield from remote[:3]

    def _gaps(self, inputs: Inputs) -> Array:
        """Measure the Kolmogorov distances, and keep those too large to be chance."""
        n, d = len(sample := _sample(inputs)), inputs.values.shape[1]
        if n < 5 or not d:
            return np.zeros(d)
        gaps = abs(_ranks(sample, self.quantiles) - self.ranks).max(axis=(0, 1))
        chance = math.sqrt(math.log(2 * d / _BY_CHANCE) / 2 * (1 / n + 1 / self.rows))
        return np.where(gaps > max(chance, _LEAST_GAP), gaps, 0)


def _sample(inputs: Inputs) -> Array:
    most = np.clip(_CELLS // max(inputs.values.shape[1], 1), 500, _SAMPLE)
    values = inputs.values
    if len(values) > most:
        values = values[np.random.default_rng(0).choice(len(values), most, replace=False)]
    return np.where(np.isnan(values), np.inf, values)


def _ranks(sample: Array, quantiles: Array) -> Array:
    sides = (np.less, np.less_equal)
    return np.array([[side(sample, q).mean(axis=0) for q in quantiles] for side in sides])
