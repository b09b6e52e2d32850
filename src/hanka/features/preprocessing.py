"""Matrices without blanks or codes, for learners that add and compare columns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import scipy

from hanka.arrays import Array
from hanka.features.feature_names import FeatureNames
from hanka.features.inputs import LARGEST, Inputs

SAMPLE = 20_000  # Rows from which quantiles are taken.
_CACHED = 50_000  # Cells that are worked on at a time.


Terms: TypeAlias = tuple[list[str], Array, Array]
"""Names, slopes and origins: column j is slopes[j] times (what names[j] means - origins[j])."""


class Encoding(ABC):
    """A fixed map from inputs to a matrix."""

    @abstractmethod
    def __call__(self, inputs: Inputs) -> Array:
        """Encode the rows, each without regard to the others."""

    def terms(self, features: FeatureNames) -> Terms | None:
        """Describe the matrix, if each column is a straight line in something that has a name."""
        return None

    def signs(self, of_inputs: Array) -> Array:
        """Give each column the direction of the number that it rises with, or else 0."""
        raise NotImplementedError


@dataclass(frozen=True)
class AsGiven(Encoding):
    """The user's own matrix, dense or sparse."""

    def __call__(self, inputs: Inputs) -> Array:
        matrix: Array = inputs.values if inputs.sparse is None else inputs.sparse
        return matrix

    def terms(self, features: FeatureNames) -> Terms:
        return list(features.names), np.ones(len(features.names)), np.zeros(len(features.names))


@dataclass(frozen=True)
class WithSparse(Encoding):
    """A sparse matrix: a dense encoding, shrunk to weigh like one text, then the sparse columns."""

    dense: Encoding

    def __call__(self, inputs: Inputs) -> Array:
        first = self.dense(inputs)
        first = scipy.sparse.csr_array(first * np.float32(0.2 / max(first.shape[1], 1) ** 0.5))
        matrix: Array = scipy.sparse.hstack([first, inputs.sparse], "csr")
        return matrix


@dataclass(frozen=True)
class Joined(Encoding):
    """Several encodings, side by side."""

    parts: tuple[Encoding, ...]

    def __call__(self, inputs: Inputs) -> Array:
        return np.hstack([part(inputs) for part in self.parts])

    def signs(self, of_inputs: Array) -> Array:
        return np.concatenate([part.signs(of_inputs) for part in self.parts])


@dataclass(frozen=True)
class Embedded(Encoding):
    """The embeddings of texts and photos, and nothing else."""

    def __call__(self, inputs: Inputs) -> Array:
        return np.asarray(inputs.embedded)


@dataclass(frozen=True)
class Flags:
    """Columns of 0 and 1: one for each common level of a category, and for each number's blanks."""

    columns: Array
    codes: Array
    """NaN flags a blank number."""

    @classmethod
    def fit(cls, inputs: Inputs, most: int) -> Self:
        """Keep the `most` commonest flags that tell some rows from others."""
        found: list[tuple[int, int, float]] = []
        blanks = np.isnan(inputs.values).sum(axis=0)
        for j, size in enumerate(inputs.levels):
            if size:
                counts = np.bincount(inputs.values[:, j].astype(np.intp))
                found += [(int(counts[code]), j, code) for code in np.flatnonzero(counts).tolist()]
            elif blanks[j]:
                found.append((int(blanks[j]), j, np.nan))
        least = 2 if len(inputs) > 100 else 1
        common = sorted((f for f in found if least <= f[0] < len(inputs)), key=lambda f: -f[0])
        kept = sorted(common[:most], key=lambda flag: flag[1])
        return cls(np.array([f[1] for f in kept], np.intp), np.array([f[2] for f in kept], float))

    def __call__(self, inputs: Inputs) -> Array:
        """Raise each row's flags."""
        flags = np.empty((len(inputs), len(self.codes)), bool)
        for start in range(0, len(inputs), 2048):  # Levels may far outnumber columns.
            values = inputs.values[start : start + 2048, self.columns]
            flags[start : start + 2048] = (values == self.codes) | np.isnan(values)
        return flags


@dataclass(frozen=True)
class Scaled(Encoding):
    """Numbers on one scale with their tails drawn in, then flags.

    Each number is mapped to the mean of its standard score and the normal score of its rank:
    distances keep their meaning, and a skewed column does not put most rows in one spot.
    """

    columns: Array
    knots: Array
    """Shape (numbers, q): quantiles, in order."""
    heights: Array
    """Shape (numbers, q): the value at each knot. A blank gets 0, the mean."""
    flags: Flags

    @classmethod
    def fit(cls, inputs: Inputs, most_flags: int = 256) -> Self:
        """Measure the columns."""
        shares = np.concatenate([[0, 0.002, 0.008], np.linspace(0.02, 0.98, 25), [0.992, 0.998, 1]])
        columns, sample, knots = _quantiles(inputs, shares)
        heights = np.empty_like(knots)
        for j, values in enumerate(sample):
            values = values[~np.isnan(values)]
            below, up_to = (values.searchsorted(knots[j], side) for side in ("left", "right"))
            normal = scipy.special.ndtri((below + up_to) / (2 * len(values)))
            mixed = normal + np.clip((knots[j] - values.mean()) / values.std(), -5, 5)
            spread = np.interp(values, knots[j], mixed)
            heights[j] = (mixed - spread.mean()) / spread.std()
        return cls(columns, knots, heights, Flags.fit(inputs, most_flags))

    def __call__(self, inputs: Inputs) -> Array:
        out = np.empty((len(inputs), len(self.columns) + len(self.flags.codes)), np.float32)
        for j, values in enumerate(inputs.values.T[self.columns]):
            out[:, j] = np.interp(values, self.knots[j], self.heights[j])
        out[:, len(self.columns) :] = self.flags(inputs)
        return np.nan_to_num(out, copy=False)

    def signs(self, of_inputs: Array) -> Array:
        return np.pad(of_inputs[self.columns], (0, len(self.flags.codes)))


@dataclass(frozen=True)
class Splines(Encoding):
    """For each number, a straight line and ramps between its quantiles; then flags.

    A weighted sum of them is a broken line, and a penalty on the weights keeps it straight.
    """

    columns: Array
    starts: Array
    widths: Array
    heights: Array
    """Ramp j rises by heights[j] as its column goes from starts[j] to starts[j] + widths[j]."""
    reach: Array
    """How many widths a ramp goes on past its ends: a line extrapolates, up to a point."""
    blanks: Array
    """How far up each ramp a blank stands: the mean."""
    flags: Flags

    @classmethod
    def fit(cls, inputs: Inputs, pieces: int, most_flags: int) -> Self:
        """Place up to `pieces` ramps on each number."""
        shares = np.concatenate([[0], np.linspace(0.01, 0.99, max(pieces - 1, 0)), [1]])
        ramps = []
        for j, values, quantiles in zip(*_quantiles(inputs, shares), strict=True):
            values = values[~np.isnan(values)]
            knots = quantiles[np.diff(quantiles, prepend=-np.inf) > 1e-200]
            span, beyond = knots[-1] - knots[0], 1.0 if pieces else LARGEST
            mean = (values.mean() - knots[0]) / span
            ramps.append((j, knots[0], span, span / values.std(), beyond, mean))
            if len(knots) > 2:
                height = 2 / np.sqrt(len(knots) - 1)
                for start, width in zip(knots, np.diff(knots), strict=False):
                    mean = np.clip((values - start) / width, 0, 1).mean()
                    ramps.append((j, start, width, height, 0.0, mean))
        columns, starts, widths, heights, reach, blanks = np.array(ramps).reshape(-1, 6).T
        flags = Flags.fit(inputs, most_flags)
        return cls(columns.astype(np.intp), starts, widths, heights, reach, blanks, flags)

    def __call__(self, inputs: Inputs) -> Array:
        out = np.empty((len(inputs), len(self.columns) + len(self.flags.codes)), np.float32)
        step = max(_CACHED // (len(self.columns) or 1), 64)
        for start in range(0, len(inputs), step):
            rises = inputs.values[start : start + step, self.columns] - self.starts
            rises /= self.widths
            np.minimum(np.maximum(rises, -self.reach, out=rises), 1 + self.reach, out=rises)
            rises -= self.blanks
            rises *= self.heights
            rises[np.isnan(rises)] = 0
            out[start : start + step, : len(self.columns)] = rises.clip(-1e12, 1e12, out=rises)
        out[:, len(self.columns) :] = self.flags(inputs)
        return out

    def signs(self, of_inputs: Array) -> Array:
        return np.pad(of_inputs[self.columns], (0, len(self.flags.codes)))

    def ramps_only(self) -> "Splines":
        """Leave out the straight lines, and let every ramp rise by 1."""
        kept = self.reach == 0
        parts = (self.columns, self.starts, self.widths, self.heights, self.reach, self.blanks)
        columns, starts, widths, _, reach, blanks = (part[kept] for part in parts)
        return Splines(columns, starts, widths, np.ones(len(reach)), reach, blanks, self.flags)

    def terms(self, features: FeatureNames) -> Terms | None:
        if (self.reach < LARGEST).any():
            return None
        flags = list(map(features.equals, self.flags.columns, self.flags.codes))
        slopes = np.append(self.heights / self.widths, np.ones(len(flags)))
        origins = np.append(self.starts + self.blanks * self.widths, np.zeros(len(flags)))
        return [*(features.names[j] for j in self.columns), *flags], slopes, origins


def _quantiles(inputs: Inputs, shares: Array) -> tuple[Array, Array, Array]:
    """Find the numbers that vary, a sorted sample of each with blanks last, and its quantiles."""
    numbers = np.flatnonzero(inputs.levels == 0)
    rows = np.random.default_rng(0).permutation(len(inputs))[:SAMPLE]
    sample = np.sort(inputs.values[rows].T[numbers], axis=1)
    last = np.maximum((~np.isnan(sample)).sum(axis=1, keepdims=True) - 1, 0)
    knots = np.take_along_axis(sample, np.round(shares * last).astype(np.intp), axis=1)
    varies = knots[:, -1] - knots[:, 0] > 1e-100
    return numbers[varies], sample[varies], knots[varies]
