"""The mean target of a row's nearest neighbours. One search for each fold serves every k."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from hanka.arrays import Array, Rows, Splits
from hanka.data.dataset import Dataset
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Encoding
from hanka.imports import late
from hanka.learners.family import Budget, Family, OnDemand, Path, Predictor, Settings
from hanka.losses import Loss
from hanka.thread_pools import openmp

_PAIRS = 50_000_000  # Of rows that are compared between two looks at the clock.


@dataclass(frozen=True)
class StoredMatrix:
    """As a model file keeps it: a matrix, or the three arrays and the width of a sparse one."""

    values: Array
    columns: Array | None = None
    starts: Array | None = None
    width: int = 0

    @classmethod
    def of(cls, X: Array) -> Self:
        """Keep a matrix."""
        if isinstance(X, np.ndarray):
            return cls(X)
        return cls(X.data, X.indices, X.indptr, int(X.shape[1]))

    @cached_property
    def matrix(self) -> Array:
        """The matrix that was kept."""
        if self.starts is None:
            return self.values
        parts, shape = (self.values, self.columns, self.starts), (len(self.starts) - 1, self.width)
        matrix = scipy.sparse.csr_array(parts, shape)
        matrix.check_format()  # Compiled code trusts the positions.
        return matrix  # type: ignore[no-any-return]


@dataclass(frozen=True)
class KNNPredictor(Predictor):
    """The training rows themselves."""

    holds_rows = True
    encoding: Encoding
    points: StoredMatrix
    y: Array
    weights: Array
    k: int
    loss: Loss

    def scores(self, inputs: Inputs) -> Array:
        nearest = _nearest(self.points.matrix, self.encoding(inputs), self.k, Budget())
        return self.loss.scores_of_means(_means(nearest, self.y, self.weights, [self.k])[0])


class Neighbours(Family):
    """The setting is the number of neighbours, by Euclidean distance."""

    name = "knn"
    setting = "neighbours"
    least = 1
    takes_sparse = True

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        fewest, X = min(len(train) for train, _ in splits), data.standard[1]
        usual = np.unique(np.geomspace(1, min(fewest, 100), 16).round().astype(int))[::-1]
        ks = tuple(settings) or tuple(usual.tolist())

        def of_rows(i: int, rows: Rows) -> Array:
            found = nearest[i][where[i].searchsorted(rows)]
            return data.loss.scores_of_means(_means(found, data.y, data.weights, ks))

        def search(i: int) -> Array:
            budget.check()
            train = splits[i][0].astype(np.int32)
            return np.asarray(train[_nearest(X[train], X[where[i]], int(max(ks)), budget)])

        where = [np.sort(test) for _, test in splits]
        nearest = budget.map(search, range(len(splits)))
        return Path(ks, OnDemand(of_rows, splits))

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        encoding, X = data.standard
        points, k = StoredMatrix.of(X[rows]), int(setting)
        return KNNPredictor(encoding, points, data.y[rows], data.weights[rows], k, data.loss)


def _nearest(points: Array, rows: Array, k: int, budget: Budget) -> Array:
    """List up to k points for each row, nearest first."""
    if not rows.shape[0]:
        return np.zeros((0, 1), np.intp)
    search = late("sklearn.neighbors").NearestNeighbors(n_neighbors=min(k, points.shape[0]))
    found, step = [], max(_PAIRS // points.shape[0], 256)
    with openmp().limit(limits=1):
        search.fit(points)
        for start in range(0, rows.shape[0], step):
            budget.check()
            found.append(search.kneighbors(rows[start : start + step], return_distance=False))
    return np.vstack(found)


def _means(nearest: Array, y: Array, weights: Array, ks: Sequence[float]) -> Array:
    """Average the first k neighbours for each k, in shape (ks, rows, outputs)."""
    out = np.empty((len(ks), len(nearest), y.shape[1]))
    sums, totals = np.zeros(out.shape[1:]), np.zeros((len(nearest), 1))
    ends = np.minimum(ks, nearest.shape[1])
    for k, neighbours in enumerate(nearest.T, 1):
        totals += (weight := weights[neighbours, None])
        sums += weight * y[neighbours]
        out[ends == k] = sums / totals
    return out
