"""Bayesian linear regression, whose prior and noise precisions maximise the evidence."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hanka.arrays import Array, Rows, Splits
from hanka.data.dataset import Dataset
from hanka.features.inputs import Inputs
from hanka.learners import least_squares
from hanka.learners.family import Budget, Family, Path, Predictor, Settings
from hanka.learners.linear import Linear
from hanka.messages import message

MOST_COLUMNS = 4_000


@dataclass(frozen=True, kw_only=True)
class Posterior(Linear):
    """The posterior mean, with what it takes to say how far a new row's target may be from it."""

    centre: Array
    root: Array
    """Times its transpose, the covariance of the weights."""
    noise: float
    """The variance of the noise and of the intercept together."""

    def spread(self, inputs: Inputs) -> Array:
        """Find the predictive standard deviation, of shape (n, 1)."""
        doubt = np.square((self.encoding(inputs) - self.centre) @ self.root)
        return np.asarray(np.sqrt(self.noise + doubt.sum(axis=1, keepdims=True)))


class Bayesian(Family):
    """The setting multiplies the prior precision that the evidence chose, so it is usually 1."""

    name = "bayesian"
    setting = "prior precision times"
    output = "means"

    def declines(self, data: Dataset) -> str | None:
        too_wide = data.standard[1].shape[1] > MOST_COLUMNS
        return message("unused.columns", n=MOST_COLUMNS) if too_wide else None

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        settings = tuple(settings) or (1.0,)
        models = self._fit(data, [train for train, _ in splits], settings, budget)
        tests = (data.inputs.take(test) for _, test in splits)
        pairs = zip(models, tests, strict=True)
        return Path(settings, [np.array([m.scores(rows) for m in found]) for found, rows in pairs])

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        return self._fit(data, [rows], [setting], budget)[0][0]

    def _fit(
        self, data: Dataset, sets: list[Rows], settings: Settings, budget: Budget
    ) -> list[list[Posterior]]:
        encoding, X = data.standard
        p = X.shape[1]
        by_set, shift = least_squares.moments(X, data.y, data.weights, sets, budget)

        def solve(sums: Array) -> Iterator[Posterior]:
            budget.check()
            n, (means, products) = sums[-1, -1], least_squares.centred(sums)
            values, vectors = np.linalg.eigh(products[:p, :p])
            values, right = np.maximum(values, 0), vectors.T @ products[:p, p:]
            best, noise = maximise_evidence(values, right, products[p:, p:].trace(), n)
            centre, spread = means[:p] + shift[:p], float(noise * (1 + 1 / n))
            for times in settings:
                inverse = 1 / (values + max(times, 1e-9) * best)
                W = vectors @ (inverse[:, None] * right)
                W = least_squares.with_intercept(W, means[:p], means[p:])
                W = least_squares.unshifted(W, shift)
                remark = message("explain.prior", times=f"{best:.3g}")
                root = vectors * np.sqrt(noise * inverse)
                yield Posterior(encoding, W, remark, centre=centre, root=root, noise=spread)

        return budget.map(lambda sums: list(solve(sums)), by_set)


def maximise_evidence(values: Array, right: Array, total: float, n: float) -> tuple[float, float]:
    """Find the ratio of prior to noise precision, and the noise variance, of greatest evidence.

    `values` (p,) are the eigenvalues of X'X, `right` (p, k) is X'y along their vectors, and
    `total` is |y|², all centred. With the noise at its best for each ratio r, twice the log
    evidence of an output is
    -(n - 1) ln(total - sum right² / (values + r)) - sum ln(1 + values / r).
    """
    reach, size = np.square(right).sum(axis=1), values.max(initial=0) or 1.0
    ratios, freedom = size * np.geomspace(1e-13, 1e4, 81), max(n - 1, 1e-9)
    for _ in range(4):  # Each grid is 40 times finer than the last.
        explained = (reach / (values + ratios[:, None])).sum(axis=1)
        left = np.maximum(total - explained, 1e-15 * total + 1e-300)
        evidence = -freedom * np.log(left) - np.log1p(values / ratios[:, None]).sum(axis=1)
        best, step = ratios[at := evidence.argmax()], ratios[1] / ratios[0]
        ratios = np.geomspace(best / step, best * step, 81)
    return float(best), float(left[at] / (freedom * right.shape[1]))
