"""A column, or a pair, that all but gives the target, which the other columns do not."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from hanka.arrays import Array, Rows
from hanka.audit.forest import MOST_ROWS, fit_forest, predict_forest
from hanka.data.encoded import Predictions
from hanka.data.training_set import TrainingSet, sample_of
from hanka.errors import some
from hanka.features.table_encoder import TableEncoder
from hanka.messages import Notice, notice

_SUSPECTS, _MOST_NAMED = 4, 3
_MOST_ERRORS = 0.03  # The rate at which a leak may be wrong.


def find_leak(training: TrainingSet, validation: Predictions) -> list[Notice]:
    """If a model is nearly perfect, see whether that is the work of one column or two.

    Small forests are refitted with only those, and with only the others, on training rows.
    """
    data, task = training.dataset, training.task
    truth = task.loss.columns(task.encode(validation.rows.truth))
    left = np.square(validation.predicted - truth).mean() / (truth.var(axis=0).mean() or np.inf)
    is_rate, columns = task.default_metric.is_rate, training.schema.columns
    if len(columns) < 2 or len(data) < 30 or not 0 < left + 1e-12 < (0.2 if is_rate else 0.02):
        return []
    if not (halves := training.folds_of(2, seed=0)):
        return []
    refits = _Refits(training, *(rows[sample_of(len(rows), MOST_ROWS)] for rows in halves[-1]))
    rest, named, alone = list(range(len(columns))), list[int](), np.inf
    while len(named) < _MOST_NAMED and rest and (found := refits.giveaway(rest)):
        alone, named = min(alone, found[0]), named + found[1]
        rest = [i for i in rest if i not in named]
    if not named or len(named) > _MOST_NAMED or not rest:
        return []
    without = refits.predict(refits.features(rest), trees=30)
    error, blind = refits.error(without), refits.error(data.constant)
    # A strong column beside others that say nothing is a leak only if it is all but exact.
    share = (0.2 if is_rate else 0.05) / (1 if error < 0.9 * blind or is_rate else 4)
    alone = alone if is_rate else min(alone, left**0.5 * blind)  # Trees are rough with numbers.
    if alone > share * error or (is_rate and error * len(refits.test) < 5):
        return []
    metric, rows = task.default_metric, training.kept[refits.test]
    loss = metric.losses(training.examples.truth[rows], without, np.ones(len(rows))).mean()
    names = some([columns[i].name for i in named])
    if is_rate:
        return [notice("leak.classes", columns=names, error=f"{loss:.0%}")]
    return [
        notice("leak.numbers", columns=names, error=f"{float(f'{metric.finish(loss):.2g}'):,g}")
    ]


@dataclass(frozen=True)
class _Refits:
    training: TrainingSet
    train: Rows
    test: Rows

    def features(self, columns: list[int]) -> list[int]:
        """Find where some of the user's columns lie among the inputs."""
        slots = TableEncoder(self.training.schema.columns).slots
        return [j for i in columns for j in range(slots[i].features.start, slots[i].features.stop)]

    def giveaway(self, columns: list[int]) -> tuple[float, list[int]] | None:
        """Find a column, or else a pair, that is nearly never wrong on its own, and its error."""
        if not (features := self.features(columns)):
            return None
        forest = fit_forest(self._matrix(features)[: len(self.train)], self._y[self.train])
        importances = np.sum([tree.feature_importances_ for tree in forest], axis=0)
        gains = dict(zip(features, importances[: len(features)], strict=True))
        ranked = sorted(columns, key=lambda i: -sum(gains[j] for j in self.features([i])))
        blind = self.error(self.training.dataset.constant)
        most = min(_MOST_ERRORS, 0.2 * blind) if self._is_rate else 0.1 * blind
        for size in (1, 2):
            sets = [
                list(s) for s in combinations(ranked[:_SUSPECTS], size) if self.features(list(s))
            ]
            errors = [self.error(self.predict(self.features(s), trees=3)) for s in sets]
            if errors and min(errors) <= most:
                return min(errors), sets[int(np.argmin(errors))]
        return None

    def predict(self, features: list[int], trees: int) -> Array:
        """Predict the test rows from some inputs."""
        if not features:
            return np.tile(self.training.dataset.constant, (len(self.test), 1))
        X, new = np.split(self._matrix(features), [len(self.train)])
        return predict_forest(fit_forest(X, self._y[self.train], trees), new)

    def error(self, predicted: Array) -> float:
        """Measure the error rate, or the mean absolute error, on the test rows."""
        y = self._y[self.test]
        if self._is_rate:
            return float(np.mean(predicted.argmax(axis=-1) != y.argmax(axis=1)))
        return float(abs(predicted - y).mean())

    @property
    def _y(self) -> Array:
        return self.training.dataset.columns

    @property
    def _is_rate(self) -> bool:
        return self.training.task.default_metric.is_rate

    def _matrix(self, features: list[int]) -> Array:
        """Rank the inputs of the training rows and then the test rows. Two are also combined."""
        rows = np.append(self.train, self.test)
        columns = list(self.training.dataset.inputs.values[rows][:, features].T)
        if len(columns) == 2:
            a, b = columns
            with np.errstate(all="ignore"):
                columns += [a - b, a + b, a / b, a * b]
        return np.array([np.unique(c, return_inverse=True)[1] for c in columns], np.float32).T
