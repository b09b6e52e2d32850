"""The audit's learner: a few extremely randomised trees, which take milliseconds."""

import math
from typing import Any

import numpy as np

from hanka.arrays import Array
from hanka.imports import late

MOST_ROWS = 3_000
"""That one of the audit's tests uses."""


def fit_forest(X: Array, y: Array, trees: int = 6) -> list[Any]:
    """Grow trees, each of which learns all the columns of `y` at once."""
    kind, share = late("sklearn.tree").ExtraTreeRegressor, min(2.5 / math.sqrt(X.shape[1]), 1.0)
    X, y = np.asfortranarray(X), np.ascontiguousarray(y, float)
    grown = (kind(min_samples_leaf=3, max_features=share, random_state=i) for i in range(trees))
    return [tree.fit(X, y) for tree in grown]


def predict_forest(forest: list[Any], X: Array) -> Array:
    """Average the trees."""
    return np.asarray(np.mean([tree.predict(X).reshape(len(X), -1) for tree in forest], axis=0))


def residuals(X: Array, y: Array, train: Array) -> Array:
    """Learn from the rows marked `train`, and give the errors on the others."""
    if not X.shape[1]:
        return np.asarray(y[~train] - y[train].mean(axis=0))
    forest = fit_forest(X[train], y[train], trees=12 if len(X) < 500 else 6)
    return np.asarray(y[~train] - predict_forest(forest, X[~train]))
