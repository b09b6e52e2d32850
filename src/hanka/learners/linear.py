"""Weighted sums of the columns, or of splines of them: ridge and logistic regression."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from hanka.arrays import Array, Rows, Splits
from hanka.data.dataset import Dataset
from hanka.features.feature_names import FeatureNames
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Encoding, Splines
from hanka.learners import least_squares
from hanka.learners.conjugate_gradient import Descent
from hanka.learners.family import Budget, Cost, Family, OnDemand, Path, Predictor, Settings
from hanka.learners.monotone_linear import signed_weights
from hanka.learners.summary import CONSTANT, ModelSummary
from hanka.losses import Loss, Squared

PENALTIES = tuple(np.geomspace(1e5, 1e-3, 17).tolist())
_MONOTONE_PENALTIES = (1e3, 2e2, 4e1, 8.0, 1.5, 0.3, 0.02)
MOST_CELLS = 200_000_000  # Of the encoded matrix.


@dataclass(frozen=True)
class Linear(Predictor):
    """b + W'x, where x is a row's encoding."""

    encoding: Encoding
    weights: Array
    """Shape (p + 1, k); the last row is b."""
    remark: str = ""
    mistakes: int | None = None
    """Those that a perceptron made in training."""

    def scores(self, inputs: Inputs) -> Array:
        return np.asarray(self.encoding(inputs) @ self.weights[:-1] + self.weights[-1])

    def summary(self, features: FeatureNames) -> ModelSummary | None:
        if (terms := self.encoding.terms(features)) is None:
            return None
        names, slopes, origins = terms
        W = self.weights[:-1] * slopes[:, None]
        sizes = np.append(np.inf, abs(self.weights[:-1]).max(axis=1))
        scores = np.vstack([self.weights[-1] - origins @ W, W])
        return ModelSummary("weights", [CONSTANT, *names], scores, sizes, self.remark)


class Penalised(Family):
    """A linear model whose setting is the penalty on its squared weights. The intercept is free."""

    setting = "penalty"
    takes_sparse = True
    tolerance: ClassVar[float] = 1e-7
    most_steps: ClassVar[int] = 500

    def declines(self, data: Dataset) -> str | None:
        if data.inputs.values.size > MOST_CELLS and not data.as_given:
            return "the table is too large"
        return super().declines(data)

    def minimises(self, data: Dataset) -> bool:
        is_dense = self.view_of(data).inputs.sparse is None
        return data.loss.is_basic or (data.loss.is_smooth and is_dense)

    def keeps_directions(self, data: Dataset) -> bool:
        return data.y.shape[1] == 1 and self.view_of(data).inputs.sparse is None

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        budget.check()
        if data.monotone is not None and self.keeps_directions(data):
            return self._monotone(data, splits, budget, tuple(settings) or _MONOTONE_PENALTIES)
        if loss := self._loss(data):
            return self._descend(loss, data, splits, budget, settings)
        encoding, X = self._encoded(data)
        penalties = np.array(settings or PENALTIES, float)
        trains = [*(train for train, _ in splits), np.arange(len(data))]
        tests = [test for _, test in splits]
        W, squares = least_squares.ridge(X, data, trains, tests, penalties, budget)
        found = tuple(penalties.tolist())
        return Path(
            found,
            OnDemand(lambda i, rows: linear_scores(X[rows], W[i]), splits),
            refit=lambda penalty: Linear(encoding, W[-1, found.index(penalty)].copy()),
            squares=squares,
        )

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        encoding, X = self._encoded(data)
        if data.monotone is not None and self.keeps_directions(data):
            return Linear(encoding, self._signed(encoding, X, data, rows, [setting], Budget())[0])
        if loss := self._loss(data):
            descent = Descent(X, data.y, data.weights_in([rows]), loss, budget)
            descent.solve(setting, self.tolerance, self.most_steps)
            return Linear(encoding, descent.W[0])
        W, _ = least_squares.ridge(X, data, [rows], [], np.array([setting], float), budget)
        return Linear(encoding, W[0, 0])

    def _encoded(self, data: Dataset) -> tuple[Encoding, Array]:
        return data.standard

    def _loss(self, data: Dataset) -> Loss | None:
        """Name the loss to descend, unless it is least squares."""
        is_odds = data.loss.for_classes and self.output == "odds"
        return data.loss if is_odds or not data.loss.is_basic else None

    def _monotone(self, data: Dataset, splits: Splits, budget: Budget, penalties: Settings) -> Path:
        encoding, X = self._encoded(data)
        found = budget.map(
            lambda s: self._signed(encoding, X, data, s[0], penalties, budget), splits
        )
        scores = [linear_scores(X[test], W) for W, (_, test) in zip(found, splits, strict=True)]
        every = np.arange(len(data))
        return Path(tuple(penalties), scores, refit=lambda at: self.fit(data, every, at, budget))

    def _signed(
        self, encoding: Encoding, X: Array, data: Dataset, rows: Rows, penalties: Settings,
        budget: Budget,
    ) -> Array:  # fmt: skip
        signs, loss = encoding.signs(data.directions), self._loss(data) or Squared()
        return signed_weights(X, signs, data, rows, loss, penalties, budget)

    def _descend(
        self, loss: Loss, data: Dataset, splits: Splits, budget: Budget, settings: Settings
    ) -> Path:
        encoding, X = self._encoded(data)
        narrow, centre = _narrowed(X)
        weights = data.weights_in(train for train, _ in splits)
        descent = Descent(narrow, data.y, weights, loss, budget)
        solved, risks = {}, []
        for penalty in sorted(settings, reverse=True) or np.geomspace(1e3, 1e-3, 13).tolist():
            descent.solve(penalty, self.tolerance, self.most_steps)
            solved[penalty] = descent.W.astype(narrow.dtype)
            if not settings:
                scores = [descent.scores(i, test) for i, (_, test) in enumerate(splits)]
                risks.append(float(replace(data, loss=loss).pooled_risk(splits, scores)))
            if budget.expired or (len(risks) > 3 and risks[-1] > 0.999 * risks[-2]):
                break

        hurried = budget.expired

        def refit(penalty: float) -> Predictor:
            W = solved[penalty].mean(axis=0)
            if not hurried:  # Or else the folds' mean has to do.
                whole = Descent(narrow, data.y, data.weights[None], loss, Budget(), W)
                whole.solve(penalty, self.tolerance, self.most_steps)
                W = whole.W[0]
            return Linear(encoding, least_squares.with_intercept(W[:-1], centre, W[-1]))

        def of_rows(i: int, rows: Rows) -> Array:
            part, weights = narrow[rows], (solved[penalty][i] for penalty in done)
            return np.array([part @ W[:-1] + W[-1] for W in weights])

        done = tuple(penalty for penalty in settings or solved if penalty in solved)
        return Path(done, OnDemand(of_rows, splits), refit=refit)


class Ridge(Penalised):
    """Least squares. Classes are fitted as numbers, one for each."""

    name = "ridge"
    output = "means"


class LogisticRegression(Penalised):
    """Log odds that are linear in the columns. The penalty is scikit-learn's 1 / C."""

    name = "logistic"
    calibrated = True
    needs_classes = True


class Additive(Penalised):
    """Ridge or logistic regression on splines: a sum of one curve for each column."""

    name = "splines"
    textbook = False
    takes_sparse = False
    tolerance = 3e-4
    most_steps = 25

    def cost(self, data: Dataset) -> Cost:
        p, k = max(len(data.inputs.levels), 50), data.y.shape[1]
        return Cost(p * (3e-7 * k if self._loss(data) else 4e-8 + 4e-11 * p), 12 * p + 200 * k)

    def _encoded(self, data: Dataset) -> tuple[Encoding, Array]:
        n, d = data.size, data.inputs.values.shape[1]
        columns = int(np.clip(2e7 / (n * data.y.shape[1] ** 0.5), 50, 600))
        pieces = min(16, columns // max((data.inputs.levels == 0).sum(), 1), n // 8)
        encoding = Splines.fit(data.inputs, pieces if pieces > 3 else 1, max(columns, d))
        return encoding, encoding(data.inputs)


def _narrowed(X: Array) -> tuple[Array, Array]:
    """Centre a large matrix in single precision, which is twice as fast, if it loses nothing so."""
    centre = np.zeros(X.shape[1])
    if X.size < 100_000 or X.dtype == np.float32:
        return X, centre
    if not isinstance(X, np.ndarray):
        return (X.astype(np.float32) if abs(X.data).max() < 100 else X), centre
    sample = X[:: len(X) // 1_000 + 1]
    spreads = sample.std(axis=0)[np.ptp(sample, axis=0) > 0]
    if not (len(spreads) and 1e-6 < spreads.max() < min(100 * spreads.min(), 1e6)):
        return X, centre
    centre = sample.mean(axis=0)
    return np.subtract(X, centre, out=np.empty(X.shape, np.float32)), centre


def linear_scores(X: Array, W: Array) -> Array:
    """Apply weights of shape (settings, p + 1, k) in one product."""
    settings, rows, k = W.shape
    flat = W.swapaxes(0, 1).reshape(rows, settings * k).astype(X.dtype)
    return np.asarray(X @ flat[:-1] + flat[-1]).reshape(-1, settings, k).swapaxes(0, 1)
