"""The linear support vector machine: the squared hinge, each class against the rest."""

from collections.abc import Iterator

import numpy as np
import scipy

from hanka.arrays import Array, Rows, Split, Splits
from hanka.data.dataset import Dataset
from hanka.imports import late
from hanka.learners.family import Budget, Path, Predictor, Settings
from hanka.learners.linear import Linear, Penalised
from hanka.losses import Loss, SquaredHinge


class SupportVectors(Penalised):
    """The penalty is 1 / C.

    Sparse rows are solved in the dual, as liblinear does and with its penalty on the intercept,
    but with every class in one pass and each penalty starting from the last.
    """

    name = "svm"
    output = "margins"
    needs_classes = True

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        if data.inputs.sparse is None:
            return super().path(data, splits, budget, settings)
        penalties, X = tuple(settings) or (3.0, 1.0, 0.3), data.standard[1]

        def run(split: Split) -> Array:
            rows = X[split[1]]
            found = {p: rows @ W[:-1] + W[-1] for p, W in _dual(data, split[0], penalties, budget)}
            return np.array([found[penalty] for penalty in penalties])

        return Path(penalties, budget.map(run, splits))

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        if data.inputs.sparse is None:
            return super().fit(data, rows, setting, budget)
        [(_, W)] = _dual(data, rows, [setting], budget)
        return Linear(data.standard[0], W)

    def _loss(self, data: Dataset) -> Loss:
        return SquaredHinge()


def _dual(
    data: Dataset, rows: Rows, penalties: Settings, budget: Budget
) -> Iterator[tuple[float, Array]]:
    """Yield each penalty, from the largest, with weights that the next one will overwrite."""
    one_pass = late("hanka.learners.compiled_loops").hinge_pass
    X = scipy.sparse.csr_array(data.standard[1])
    weights, rng = data.weights_in([rows])[0], np.random.default_rng(data.seed)
    rows, signs = np.flatnonzero(weights), (2 * data.y - 1).astype(X.dtype)
    W, alphas = np.zeros((X.shape[1] + 1, signs.shape[1]), X.dtype), np.zeros_like(signs)
    tolerance = 1e-4 if data.as_given else 0.1
    for penalty in sorted(penalties, reverse=True):
        give = penalty / (2 * np.maximum(weights, 1e-300))
        for _ in range(1_000):
            budget.check()
            order = rng.permutation(rows)
            if one_pass(X.indptr, X.indices, X.data, signs, give, order, W, alphas) < tolerance:
                break
        yield penalty, W
