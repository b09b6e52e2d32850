"""Rows as points, so that rows that are alike lie close together. No label is used."""

import numpy as np

from hanka.arrays import Array
from hanka.features.dense import Components, Scaled, leading_directions
from hanka.features.inputs import Inputs
from hanka.imports import late

WIDE = 50  # Columns of numbers from which they may well be pixels, counts or a spectrum.
_DIMENSIONS = 50


def share_a_unit(inputs: Inputs) -> bool:
    """Say whether there are many numbers, of which nearly all span about as much as the widest."""
    numbers = inputs.values[:5_000, inputs.levels == 0]
    if numbers.shape[1] < WIDE:
        return False
    spans = np.nan_to_num(np.fmax.reduce(numbers) - np.fmin.reduce(numbers))
    return bool(0 < np.quantile(spans, 0.95) < 3 * np.median(spans))


def coordinates(inputs: Inputs) -> Array:
    """Place the rows by their embeddings, or else their words, or else their columns."""
    if inputs.embedded is not None:
        return inputs.embedded
    if inputs.sparse is not None and min(inputs.sparse.shape) > 1:
        svd = late("sklearn.utils.extmath").randomized_svd
        left, sizes, _ = svd(inputs.sparse, 2 * _DIMENSIONS, n_iter=3, random_state=0)
        points = left * sizes
        return np.asarray(points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-9))
    if share_a_unit(inputs):
        return Components.fit(inputs, _DIMENSIONS)(inputs)
    points = Scaled.fit(inputs)(inputs)
    if points.shape[1] > _DIMENSIONS:
        return np.asarray(points @ leading_directions(points, _DIMENSIONS), np.float32)
    return points if points.shape[1] else np.zeros((len(inputs), 1), np.float32)
