"""The loss of every split at every setting of a path, by any metric."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from hanka import losses
from hanka.arrays import Array, Rows, Split
from hanka.data.dataset import Dataset
from hanka.learners.family import Budget, Family, OnDemand, Path, Settings
from hanka.selection.blend_weights import fit_temperature
from hanka.tasks.metrics import METRICS, Metric

SPLITS_AT_ONCE = 20
_SCORES_AT_ONCE = 100_000


@dataclass(frozen=True)
class PathScorer:
    """Measures a family's scores by the user's metric."""

    family: Family
    data: Dataset
    truth: Array
    metric: Metric

    def losses(
        self, splits: list[Split], settings: Settings, budget: Budget, first: Path | None = None
    ) -> Array:
        """Find the loss of each split at each setting. `first` is the path of the first few."""
        found: list[Array] = []
        for start in range(0, len(splits), SPLITS_AT_ONCE):
            some = splits[start : start + SPLITS_AT_ONCE]
            known = None if start else first
            path = known or self.family.path(self.data, some, budget, settings)
            found += self._of_path(path, some, budget)
        return np.vectorize(self.metric.finish)(found)  # type: ignore[no-any-return]

    def temperature(self, path: Path, splits: list[Split], at: slice = slice(None)) -> Array:
        """Find, for the settings `at`, what turns its scores into log odds."""
        data = self.data
        if not data.loss.for_classes or self.family.output == "odds":
            return np.ones(len(path.settings[at]))
        each = range(len(path.scores))
        some = [piece for i in each for piece in islice(self._pieces(path, splits, i), 2)]
        rows, z = np.concatenate([r for r, _ in some]), np.hstack([z[at] for _, z in some])
        y, weights = data.y[rows], data.weights[rows]
        return np.array([fit_temperature(scores, y, weights, data.loss) for scores in z])

    def _pieces(self, path: Path, splits: list[Split], i: int) -> Iterator[tuple[Rows, Array]]:
        """Yield a split's test rows and their scores, a few at a time if they can be had so."""
        test, neutral = splits[i][1], self.family.neutral(self.data)
        if not isinstance(path.scores, OnDemand) or self.metric.binary:
            yield test, path.scores[i] - neutral
            return
        cells = len(test) * len(path.settings) * self.data.y.shape[1]
        for rows in np.array_split(test, min(cells // _SCORES_AT_ONCE + 1, len(test))):
            yield rows, np.subtract(path.scores.of_rows(i, rows), neutral, order="C")

    def _of_path(self, path: Path, splits: list[Split], budget: Budget) -> list[Array]:
        data, metric = self.data, self.metric
        if path.squares is not None and metric.losses is METRICS["mse"].losses:
            return list(path.squares)
        slopes = np.ones(0) if metric.is_rate else self.temperature(path, splits)

        def total(rows: Rows, z: Array) -> Array:
            truth, weights = self.truth[rows], data.weights[rows]
            if metric.is_rate:
                return np.asarray((losses.decide(z) != truth) @ weights)
            predicted = data.loss.predict(slopes[:, None, None] * z)
            return np.array([metric.losses(truth, p, weights) @ weights for p in predicted])

        def measure(i: int) -> Array:
            totals = sum(total(*piece) for piece in self._pieces(path, splits, i))
            return np.asarray(totals / data.weights[splits[i][1]].sum())

        return budget.map(measure, range(len(splits)))
