"""Rows as points, so that rows that are alike lie close together. No label is used."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hanka.arrays import Array
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import SAMPLE, Embedded, Encoding, Joined, Scaled
from hanka.imports import late

WIDE = 50  # Columns of numbers from which they may well be pixels, counts or a spectrum.
_DIMENSIONS, _TOPICS = 50, 150
_GRAMS = 10_000


@dataclass(frozen=True)
class Projected(Encoding):
    """Another encoding, along some directions."""

    inner: Encoding
    directions: Array

    def __call__(self, inputs: Inputs) -> Array:
        return np.asarray(self.inner(inputs).astype(np.float64) @ self.directions, np.float32)


@dataclass(frozen=True)
class Centred(Encoding):
    """Another encoding, less its mean and over one spread for all its columns."""

    inner: Encoding
    mean: Array
    spread: float

    def __call__(self, inputs: Inputs) -> Array:
        return np.asarray((self.inner(inputs) - self.mean) / np.float32(self.spread))


@dataclass(frozen=True)
class Components(Encoding):
    """The leading principal components of numbers that share one unit, such as pixels.

    Scaled apart, a column that hardly varies would count for as much as any other.
    """

    columns: Array
    root: bool
    """Take square roots first, as suits counts and intensities."""
    centre: Array
    directions: Array

    @classmethod
    def fit(cls, inputs: Inputs, count: int) -> Self:
        """Find up to `count` components."""
        columns = np.flatnonzero(inputs.levels == 0)
        sample = inputs.values[:: len(inputs) // SAMPLE + 1, columns]
        root = bool(np.nanmin(sample) == 0)
        sample = _rooted(sample, root)
        centre = np.nan_to_num(np.ma.masked_invalid(sample).mean(axis=0).filled(0))
        sample = np.nan_to_num(sample - centre)
        return cls(columns, root, centre, leading_directions(sample, count) / (sample.std() or 1))

    def __call__(self, inputs: Inputs) -> Array:
        values = _rooted(inputs.values[:, self.columns], self.root) - self.centre
        points = np.nan_to_num(values, copy=False) @ self.directions
        return np.asarray(np.clip(points, -1e6, 1e6), np.float32)


def _rooted(values: Array, root: bool) -> Array:
    return np.sqrt(np.maximum(values, 0)) if root else values


def leading_directions(X: Array, count: int) -> Array:
    """Find up to `count` principal directions, as columns."""
    X = X[:: len(X) // SAMPLE + 1]
    X = X - X.mean(axis=0, dtype=np.float64)
    if X.shape[1] > len(X):
        return np.ascontiguousarray(np.linalg.svd(X, full_matrices=False)[2][:count].T)
    return np.ascontiguousarray(np.linalg.eigh(X.T @ X)[1][:, ::-1][:, :count])


@dataclass(frozen=True)
class Topics(Encoding):
    """The commonest n-grams along their leading directions, scaled to one length."""

    grams: Array
    directions: Array
    length: float

    @classmethod
    def fit(cls, inputs: Inputs, length: float) -> Self:
        """Find the directions."""
        counts = np.bincount(inputs.sparse.indices, minlength=inputs.sparse.shape[1])
        grams = np.sort(np.argsort(-counts, kind="stable")[:_GRAMS])
        svd = late("sklearn.utils.extmath").randomized_svd
        directions = svd(inputs.sparse[:, grams], _TOPICS, n_iter=3, random_state=0)[2]
        return cls(grams, np.ascontiguousarray(directions.T, np.float32), length)

    def __call__(self, inputs: Inputs) -> Array:
        points = inputs.sparse[:, self.grams] @ self.directions
        lengths = np.linalg.norm(points, axis=1, keepdims=True) + 1e-9
        return np.asarray(points * (self.length / lengths))


def share_a_unit(inputs: Inputs) -> bool:
    """Say whether there are many numbers, of which nearly all span about as much as the widest."""
    numbers = inputs.values[:5_000, inputs.levels == 0]
    if numbers.shape[1] < WIDE:
        return False
    spans = np.nan_to_num(np.fmax.reduce(numbers) - np.fmin.reduce(numbers))
    return bool(0 < np.quantile(spans, 0.95) < 3 * np.median(spans))


def space(inputs: Inputs, own: int = 0) -> Encoding:
    """Place rows by their embeddings and words, or if they have neither, their `own` columns."""
    has_words = inputs.sparse is not None and min(inputs.sparse.shape) > 1
    if inputs.embedded is not None:  # Words tell apart what an encoder takes for the same.
        return Joined((Embedded(), Topics.fit(inputs, 0.5))) if has_words else Embedded()
    if has_words:
        return Topics.fit(inputs, 1.0)
    inputs = Inputs(inputs.values[:, : own or None], inputs.levels[: own or None])
    if share_a_unit(inputs):
        return Components.fit(inputs, _DIMENSIONS)
    points = (encoding := Scaled.fit(inputs))(inputs)
    if points.shape[1] > 2 * _DIMENSIONS:
        return Projected(encoding, leading_directions(points, 2 * _DIMENSIONS))
    return encoding
