"""The forecasts that are blended: naive, seasonal naive, smoothing, and two that are learned."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hanka.arrays import Array
from hanka.data.dataset import Dataset
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Encoding
from hanka.forecasting.lags import AHEAD, NAIVE, SCALE, SMOOTHED, Lags
from hanka.learners import least_squares
from hanka.learners.boosting import Boosting
from hanka.learners.family import Budget, Predictor
from hanka.learners.linear import Linear
from hanka.losses import Loss

SMOOTHING, LEARNED = "exponential smoothing", ("ridge", "boosting")

_PENALTY = 400.0
_OUTLIER = 5.0  # In units of the scale. An error past this teaches no more than one at it.
_LEAST_TARGETS = 20


@dataclass(frozen=True)
class Given(Predictor):
    """A forecast that is one of the inputs."""

    column: int

    def scores(self, inputs: Inputs) -> Array:
        return inputs.values[:, [self.column]]


@dataclass(frozen=True)
class Departure(Predictor):
    """Exponential smoothing, plus what a learner adds to it in units of the series' scale."""

    learner: Predictor

    def scores(self, inputs: Inputs) -> Array:
        values = inputs.values
        return np.asarray(values[:, [SMOOTHED]] + values[:, [SCALE]] * self.learner.scores(inputs))


@dataclass(frozen=True)
class ByStep(Encoding):
    """Some columns, and the same over the steps ahead, so that their weights can fade."""

    columns: Array
    scales: Array

    @classmethod
    def fit(cls, inputs: Inputs, lags: Lags) -> Self:
        """Take the departures as they are, and put the known columns on a like scale."""
        known = np.arange(lags.width, len(inputs.levels))
        sizes = np.sqrt(np.square(np.nan_to_num(inputs.values[:, known])).mean(axis=0))
        scales = np.append(np.ones(len(lags.departures)), np.where(sizes > 0, sizes / 3, np.inf))
        return cls(np.append(lags.departures, known), scales)

    def __call__(self, inputs: Inputs) -> Array:
        X = (inputs.values[:, self.columns] / self.scales).astype(np.float32)
        X[np.isnan(X)] = 0
        np.clip(X, -(limits := np.where(self.scales == 1, 10, 100).astype(X.dtype)), limits, out=X)
        return np.hstack([X, X / inputs.values[:, [AHEAD]].astype(X.dtype)])


def naive_forecasts(lags: Lags) -> dict[str, Predictor]:
    """Name the trivial forecasts."""
    seasonal = {
        f"seasonal naive ({season})": Given(NAIVE + j)
        for j, season in enumerate(lags.frequency.seasons, 1)
    }
    return {"naive": Given(NAIVE), **seasonal}


def scaled(forecasts: Array, inputs: Inputs) -> Array:
    """Undo `Departure`, for numbers of shape (..., rows, 1)."""
    return np.asarray((forecasts - inputs.values[:, [SMOOTHED]]) / inputs.values[:, [SCALE]])


def weights_of(scales: Array) -> Array:
    """Weigh scaled errors halfway between counting series alike, and by their squared errors."""
    weights = np.minimum(scales / np.quantile(scales, 0.95), 1)
    return np.asarray(weights / weights.mean())


def learn(
    inputs: Inputs, truth: Array, targets: int, lags: Lags, loss: Loss, seed: int
) -> dict[str, Predictor]:
    """Fit the `LEARNED` forecasts to rows of which so many have distinct `targets`.

    Even their bins and scales come from these rows alone, so that a backtest sees nothing later.
    """
    if targets < _LEAST_TARGETS:
        return dict.fromkeys(LEARNED, Given(SMOOTHED))
    y, repeats = scaled(truth, inputs), len(truth) / targets
    data = Dataset(inputs, y, weights_of(inputs.values[:, SCALE]), loss, seed)
    rows, encoding = np.arange(len(y)), ByStep.fit(inputs, lags)
    X, penalties = encoding(inputs), np.array([_PENALTY * repeats])

    fitted = np.zeros_like(y)
    for reach in (3 * _OUTLIER, _OUTLIER):  # Two steps towards Huber's loss.
        data = replace(data, y=fitted + np.clip(y - fitted, -reach, reach))
        W = least_squares.ridge(X, data, [rows], [], penalties, Budget())[0][0, 0]
        fitted = X @ W[:-1] + W[-1]
    W[-1] += loss.constant(y - fitted, data.weights)  # What clipping took, or the median's shift.

    changes = {
        "num_leaves": int(np.clip(np.sqrt(targets) / 4, 4, 64)),
        "min_data_in_leaf": int(min(15, targets / 10) * repeats),
        "learning_rate": 0.12, "feature_fraction": 0.3, "feature_fraction_bynode": 1,
        "lambda_l2": 10, "max_bin": 63, "bin_construct_sample_cnt": 2_000,
    }  # fmt: skip
    unitless = replace(data, inputs=inputs.without(np.arange(AHEAD)))
    trees = Boosting(changes=changes).fit(unitless, rows, 0.35 * len(y) ** 0.5 + 5, Budget())
    return dict(zip(LEARNED, map(Departure, (Linear(encoding, W), trees)), strict=True))
