"""Ridge regression and support vectors with the Gaussian kernel, exp(-gamma |x - x'|²).

The kernel matrix is computed once, for every fold and penalty.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import scipy

from hanka.arrays import Array, Rows, Splits, squared_distances
from hanka.data.dataset import Dataset
from hanka.errors import OptionError
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Encoding
from hanka.imports import late
from hanka.learners.family import Budget, Family, OnDemand, Path, Predictor, Settings
from hanka.learners.linear import linear_scores
from hanka.learners.multishift_cg import solve_scaled
from hanka.messages import message

MOST_ROWS = 12_000  # Their kernel matrix takes 1.2 GB, and each fold at work up to 0.7 GB more.


@dataclass(frozen=True)
class RBFPredictor(Predictor):
    """A constant plus a weighted sum of Gaussian bumps."""

    holds_rows = True
    encoding: Encoding
    points: Array
    gamma: float
    weights: Array
    """Shape (points + 1, k); the last row is the constant."""

    def scores(self, inputs: Inputs) -> Array:
        chunks = np.array_split(self.encoding(inputs), len(inputs) // 512 + 1)
        parts = [gaussian(rows, self.points, self.gamma) @ self.weights[:-1] for rows in chunks]
        return np.asarray(np.concatenate(parts) + self.weights[-1])


@dataclass(frozen=True)
class _Gaussian(Family):
    setting = "penalty"
    gamma: float | None = None
    """By default, 1 over the sum of the columns' variances."""

    def __post_init__(self) -> None:
        if self.gamma is not None and not 0 < self.gamma < np.inf:
            raise OptionError("gamma should be above 0, not {gamma}.", gamma=self.gamma)

    def declines(self, data: Dataset) -> str | None:
        if len(data) > MOST_ROWS:
            size = 8 * len(data) ** 2 / 1e9
            return message("unused.kernel", size=f"{size:,.1f}", n=MOST_ROWS)
        return super().declines(data)

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        penalties = tuple(settings) or (10, 3, 1, 0.3, 0.1, 0.03, 0.01)
        K = self._matrix(data, budget)
        W = self._solve(K, data, [train for train, _ in splits], penalties, budget)
        scores = OnDemand(lambda i, rows: linear_scores(K[rows], W[i]), splits)
        everything = np.flatnonzero(data.weights)
        return Path(penalties, scores, refit=lambda s: self._fit(K, data, everything, s, Budget()))

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        return self._fit(self._matrix(data, budget), data, rows, setting, budget)

    def _fit(
        self, K: Array, data: Dataset, rows: Rows, setting: float, budget: Budget
    ) -> Predictor:
        [[W]] = self._solve(K, data, [rows], [setting], budget)
        (encoding, X), used = data.standard, W[:-1].any(axis=1)
        return RBFPredictor(encoding, X[used], self._gamma(X), W[np.append(used, True)])

    @abstractmethod
    def _solve(
        self, K: Array, data: Dataset, trains: list[Rows], penalties: Settings, budget: Budget
    ) -> Array:
        """Find weights of shape (trains, penalties, n + 1, k)."""

    def _gamma(self, X: Array) -> float:
        return float(self.gamma or 1 / (X.var(axis=0, dtype=np.float64).sum() or 1))

    def _matrix(self, data: Dataset, budget: Budget) -> Array:
        X = data.standard[1]
        K, gamma = np.empty((len(X), len(X))), self._gamma(X)

        def fill(start: int) -> None:
            K[start : start + 256] = gaussian(X[start : start + 256], X, gamma)

        budget.map(fill, range(0, len(X), 256))
        return K


@dataclass(frozen=True)
class KernelRidge(_Gaussian):
    """Kernel ridge on the target less its mean."""

    name = "kernel_ridge"
    output = "means"

    def _solve(
        self, K: Array, data: Dataset, trains: list[Rows], penalties: Settings, budget: Budget
    ) -> Array:
        def solve(weights: Array) -> Array:
            rows, mean = np.flatnonzero(weights), weights @ data.y / weights.sum()
            W = np.zeros((len(penalties), len(K) + 1, len(mean)))
            W[:, -1] = mean
            W[:, rows] = _ridge(K, rows, data.y[rows] - mean, weights[rows], penalties, budget)
            return W

        return np.array(budget.map(solve, data.weights_in(trains)))


def _ridge(
    K: Array, rows: Rows, y: Array, weights: Array, penalties: Settings, budget: Budget
) -> Array:
    """Solve (K + penalty / weights) a = y among `rows`, in shape (penalties, rows, k).

    One Cholesky factor serves all the penalties within a factor of 20 of its own: with G the
    inverse that it gives, they solve (I + gap G) a = G y from one short run of Lanczos.
    """
    wanted, roots = np.maximum(penalties, 1e-9 * weights.max()), np.sqrt(weights)
    logs = np.log(wanted / wanted.min())
    band = (logs / (logs.max() + 1e-9) * np.ceil(logs.max() / np.log(400))).astype(int)
    out, A = np.empty((len(wanted), *y.shape)), np.empty((len(rows), len(rows)))
    for at in (band == i for i in np.unique(band)):
        budget.check()
        own = np.sqrt(wanted[at].min() * wanted[at].max())
        for row, source in zip(A, rows, strict=True):
            K[source].take(rows, out=row, mode="clip")
        A.flat[:: len(A) + 1] += own / weights
        factor, _ = scipy.linalg.cho_factor(A.T, lower=True, overwrite_a=True, check_finite=False)

        def inverse(v: Array, factor: Array = factor) -> Array:
            half = scipy.linalg.blas.dtrsv(factor, v / roots, lower=True)
            return np.asarray(scipy.linalg.blas.dtrsv(factor, half, lower=True, trans=1) / roots)

        for c, column in enumerate(y.T):
            out[at, :, c] = roots * solve_scaled(inverse, inverse(column * roots), wanted[at] - own)
    return out


@dataclass(frozen=True)
class KernelSupportVectors(_Gaussian):
    """libsvm's machine, each class against the rest. The penalty is 1 / C."""

    name = "kernel_svm"
    output = "margins"
    needs_classes = True

    def _solve(
        self, K: Array, data: Dataset, trains: list[Rows], penalties: Settings, budget: Budget
    ) -> Array:
        def solve(rows: Rows) -> Array:
            W = np.zeros((len(penalties), len(K) + 1, data.y.shape[1]))
            among = K[np.ix_(rows, rows)]
            for (i, c), _ in np.ndenumerate(W[:, 0]):
                budget.check()
                if not np.ptp(y := data.y[rows, c]):
                    W[i, -1, c] = 2 * y[0] - 1
                    continue
                C = 1 / max(penalties[i], 1e-6)
                svc = late("sklearn.svm").SVC(C=C, kernel="precomputed", random_state=0)
                svc.fit(among, y, data.weights[rows])
                np.add.at(W[i, :, c], rows[svc.support_], svc.dual_coef_[0])
                W[i, -1, c] = svc.intercept_[0]
            return W

        return np.array(budget.map(solve, trains))


def gaussian(A: Array, B: Array, gamma: float) -> Array:
    """Compare each row of A with each row of B."""
    K = squared_distances(A.astype(np.float64), B)
    return np.asarray(np.exp(np.multiply(K, -gamma, out=K), out=K))
