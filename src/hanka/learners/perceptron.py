"""The perceptron: pass over the rows, and on each mistake move the weights towards that row."""

from dataclasses import dataclass

import numpy as np
import scipy

from hanka.arrays import Rows, Splits
from hanka.data.dataset import Dataset
from hanka.imports import late
from hanka.learners.family import Budget, Family, Path, Predictor, Settings
from hanka.learners.linear import Linear, linear_scores
from hanka.messages import message, term


@dataclass(frozen=True)
class Perceptron(Family):
    """The setting is the most passes. It stops after one without a mistake."""

    name = "perceptron"
    setting = "passes"
    least = 1
    output = "margins"
    needs_classes = True
    takes_sparse = True
    averaged: bool = False
    """Keep the mean of the weights after every row, which is steadier than the last."""
    shuffle: bool = True

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        settings, X = tuple(settings) or (1, 2, 4, 8, 16, 32, 64), data.standard[1]
        models = self._train(data, [train for train, _ in splits], settings, budget)
        weights = (np.array([model.weights for model in found]) for found in models)
        pairs = zip(splits, weights, strict=True)
        return Path(settings, [linear_scores(X[test], W) for (_, test), W in pairs])

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        return self._train(data, [rows], [setting], budget)[0][0]

    def _train(
        self, data: Dataset, sets: list[Rows], settings: Settings, budget: Budget
    ) -> list[list[Linear]]:
        one_pass = late("hanka.learners.compiled_loops").perceptron_pass
        encoding, X = data.standard[0], scipy.sparse.csr_array(data.standard[1], dtype=np.float64)
        labels, weights = data.columns.argmax(axis=1), data.weights
        cells = X.indptr, X.indices, X.data

        def train(rows: Rows) -> list[Linear]:
            rng = np.random.default_rng(data.seed)
            # `early` is each update times the rows before it, which the mean must not count.
            W, early = np.zeros((2, X.shape[1] + 1, data.y.shape[1]))
            passes, mistakes, latest, found = 0, 0, 1, {}
            for goal in sorted(settings):
                while passes < goal and latest:
                    budget.check()
                    order = rng.permutation(rows) if self.shuffle else rows
                    seen = passes * len(rows)
                    latest = one_pass(*cells, labels, weights, order, W, early, seen)
                    passes, mistakes = passes + 1, mistakes + latest
                made = {"made": mistakes, "passes": passes, "latest": latest or term("none")}
                remark = message("explain.mistakes", **made)
                kept = W - early / (passes * len(rows)) if self.averaged else W.copy()
                found[goal] = Linear(encoding, kept, remark, mistakes)
            return [found[goal] for goal in settings]

        return budget.map(train, sets)
