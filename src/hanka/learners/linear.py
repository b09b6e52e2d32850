"""Weighted sums of the columns, or of splines of them: ridge and logistic regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hanka.archive import stored
from hanka.arrays import Array, Rows, Split
from hanka.features.dense import Encoding, Splines
from hanka.features.inputs import Inputs
from hanka.learners import least_squares
from hanka.learners.descent import Descent
from hanka.learners.family import Budget, Dataset, Family, Path, Predictor, pooled_risk

MOST_CELLS = 200_000_000  # Of the encoded matrix.


@stored("predictor.linear")
@dataclass(frozen=True)
class Linear(Predictor):
    """b + W'x, where x is a row's encoding."""

    encoding: Encoding
    weights: Array
    """Shape (p + 1, k); the last row is b."""

    def scores(self, inputs: Inputs) -> Array:
        return np.asarray(self.encoding(inputs) @ self.weights[:-1] + self.weights[-1])


class _Penalised(Family):
    """A linear model whose setting is the penalty on its squared weights."""

    setting = "penalty"
    pieces: ClassVar[int] = 0
    tolerance: ClassVar[float] = 1e-7
    most_steps: ClassVar[int] = 300

    def declines(self, data: Dataset) -> str | None:
        return "the table is too large" if data.inputs.values.size > MOST_CELLS else None

    def path(
        self, data: Dataset, splits: Sequence[Split], budget: Budget, settings: Sequence[float] = ()
    ) -> Path:
        return budget.map(lambda _: self._path(data, splits, budget, settings), [None])[0]

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        encoding = self._encoding(data)
        [(_, W)] = self._solve(encoding(data.inputs), data, [(rows, rows[:0])], Budget(), [setting])
        return Linear(encoding, W[0])

    def _path(
        self, data: Dataset, splits: Sequence[Split], budget: Budget, settings: Sequence[float]
    ) -> Path:
        budget.check()
        X = self._encoding(data)(data.inputs)
        penalties, weights = zip(*self._solve(X, data, splits, budget, settings), strict=True)
        by_split = np.array(weights).swapaxes(0, 1)
        scores = [_scores(X[test], W) for (_, test), W in zip(splits, by_split, strict=True)]
        return Path(penalties, scores)

    def _encoding(self, data: Dataset) -> Encoding:
        n, d = data.inputs.values.shape
        columns = int(np.clip(2e7 / (n * data.y.shape[1] ** 0.5), 50, 600))
        pieces = min(self.pieces, columns // max((data.inputs.levels == 0).sum(), 1), n // 8)
        return Splines.fit(data.inputs, pieces if pieces > 3 else 0, most_flags=max(columns, d))

    def _is_least_squares(self, data: Dataset) -> bool:
        return not (data.loss.for_classes and self.gives_odds)

    def _solve(
        self,
        X: Array,
        data: Dataset,
        splits: Sequence[Split],
        budget: Budget,
        settings: Sequence[float],
    ) -> list[tuple[float, Array]]:
        """Pair each penalty with weights of shape (splits, p + 1, k)."""
        if self._is_least_squares(data):
            penalties = np.array(settings or np.geomspace(1e5, 1e-3, 17), float)
            by_split = ridge(X, data, [train for train, _ in splits], penalties, budget)
            return list(zip(penalties.tolist(), by_split.swapaxes(0, 1), strict=True))

        counts = np.array([np.bincount(train, minlength=len(data)) for train, _ in splits])
        descent = Descent(X, data.y, counts * data.weights, data.loss)
        solved, risks = {}, []
        for penalty in sorted(settings, reverse=True) or np.geomspace(1e3, 1e-3, 13).tolist():
            descent.solve(penalty, self.tolerance, self.most_steps, budget)
            solved[penalty] = descent.W
            if not settings:
                tests = [z[test] for z, (_, test) in zip(descent.z, splits, strict=True)]
                risks.append(float(pooled_risk(data, splits, tests)))
            if budget.expired or (len(risks) > 3 and risks[-1] > 0.999 * risks[-2]):
                break
        return [(penalty, solved[penalty]) for penalty in settings or solved if penalty in solved]


class Ridge(_Penalised):
    """Least squares. Classes are fitted as numbers, one for each."""

    name = "ridge"
    readable = True
    gives_odds = False


class LogisticRegression(_Penalised):
    """Log odds that are linear in the columns."""

    name = "logistic"
    readable = True

    def declines(self, data: Dataset) -> str | None:
        return super().declines(data) if data.loss.for_classes else "it needs classes"


class Additive(_Penalised):
    """Ridge or logistic regression on splines: a sum of one curve for each column."""

    name = "splines"
    pieces = 16
    tolerance = 3e-4
    most_steps = 25


def ridge(
    X: Array, data: Dataset, trains: Sequence[Rows], penalties: Array, budget: Budget
) -> Array:
    """Solve every training set at every penalty, in shape (sets, penalties, p + 1, k)."""
    p = X.shape[1]
    if p > max(map(len, trains)):
        problems = [(X[rows], data.y[rows], data.weights[rows]) for rows in trains]
        return np.array([least_squares.ridge_of_wide(*problem, penalties) for problem in problems])
    sums, shift = least_squares.moments(X, data.y, data.weights, trains, budget)
    return np.array(
        budget.map(lambda s: least_squares.ridge_from_moments(s, shift, p, penalties), sums)
    )


def _scores(X: Array, W: Array) -> Array:
    """Apply weights of shape (settings, p + 1, k) in one product."""
    settings, rows, k = W.shape
    flat = W.swapaxes(0, 1).reshape(rows, settings * k).astype(X.dtype)
    return np.asarray(X @ flat[:-1] + flat[-1]).reshape(-1, settings, k).swapaxes(0, 1)
