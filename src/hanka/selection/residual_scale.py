"""How large a row's error is likely to be, learned from cross-validated errors."""

from dataclasses import dataclass, field

import numpy as np

from hanka.arrays import Array, Rows
from hanka.data.dataset import Dataset
from hanka.data.encoded import Predictions
from hanka.data.splitters import splitter_for
from hanka.data.structure import Structure
from hanka.features.inputs import Inputs
from hanka.learners.boosting import Boosting
from hanka.learners.family import Budget, OutOfTimeError, Predictor
from hanka.learners.linear import Additive
from hanka.losses import Squared
from hanka.selection.blend import mean_scores

_LEAST_ROWS, _MOST_ROWS = 100, 12_000
_MOST_CELLS = 400_000


@dataclass(frozen=True)
class ResidualScale:
    """A broken line in the prediction, times the square of the mean of some predictors."""

    predictors: tuple[Predictor, ...] = ()
    limits: Array = field(default_factory=lambda: np.zeros(2))
    """The least and the greatest mean, which a row far from the others cannot pass."""
    lines: Array = field(default_factory=lambda: np.zeros(0))
    """Shape (targets, 2, knots): predictions, and the line's heights there."""

    def __call__(self, inputs: Inputs, predicted: Array) -> Array:
        """Give a positive number for each prediction. Only their ratios mean anything."""
        if not self.predictors:
            return np.ones(predicted.shape)
        rows = _with_prediction(inputs, predicted)
        roots = mean_scores(self.predictors, rows)
        return np.asarray(_along(self.lines, predicted) * np.clip(roots, *self.limits) ** 2)


def fit_residual_scale(
    validation: Predictions, trees: bool, budget: Budget
) -> tuple[ResidualScale, Rows, Array]:
    """Learn the size of the errors. Also return some of the rows, and their held-out spreads."""
    inputs, truth, predicted = validation.rows.inputs, validation.rows.truth, validation.predicted
    even = ResidualScale(), np.arange(len(truth)), np.ones(truth.shape)
    most = np.clip(_MOST_CELLS // (inputs.values.shape[1] + 1), 1_000, _MOST_ROWS)
    rows = np.random.default_rng(0).permutation(len(truth))[:most]
    errors, predicted = abs(truth - predicted)[rows], predicted[rows]
    structure = validation.rows.structure.take(rows)
    groups, times = structure.groups, structure.times
    if groups is None and times is not None:  # Neighbours in time would give away a row's error.
        groups = times > np.median(times)
    folds = splitter_for(len(rows), Structure(groups=groups)).folds(2, seed=0)
    if len(rows) < _LEAST_ROWS or len(folds) < 2 or not errors.any(axis=0).all():
        return even

    # Square roots are steadier than the errors, or their logarithms, and keep their ratios.
    y = np.sqrt(errors / _along(_lines(errors, predicted), predicted))
    data = Dataset(_with_prediction(inputs.take(rows), predicted), y, np.ones(len(y)), Squared())
    try:
        path = (Boosting(pace=2) if trees else Additive()).path(data, folds, budget)
    except OutOfTimeError:
        return even
    best = int(data.pooled_risk(folds, path.scores).argmin())
    setting = path.settings[best]
    predictors = path.fitted(setting) if path.fitted else [path.refit(setting)]  # type: ignore[misc]
    roots = np.empty_like(y)
    for (_, test), scores in zip(folds, path.scores, strict=True):
        roots[test] = scores[best]
    limits = np.maximum(np.quantile(roots, [0.01, 0.998]), 0.2 * y.mean())
    factors = np.clip(roots, *limits) ** 2
    lines = _lines(errors / factors, predicted)
    return ResidualScale(tuple(predictors), limits, lines), rows, _along(lines, predicted) * factors


def _lines(errors: Array, predicted: Array) -> Array:
    """Find the size of a large error in each stretch of each target's predictions."""
    stretches = int(np.clip(len(errors) // 250, 2, 10))

    def line(sizes: Array, at: Array) -> Array:
        parts = np.array_split(np.argsort(at, kind="stable"), stretches)
        found = [(np.median(at[part]), np.quantile(sizes[part], 0.9)) for part in parts]
        return np.asarray(np.transpose(found) + np.array([[0], [0.02 * sizes.mean()]]))

    return np.array(list(map(line, errors.T, predicted.T)))


def _along(lines: Array, predicted: Array) -> Array:
    pairs = zip(predicted.T, lines, strict=True)
    return np.column_stack([np.interp(at, *line) for at, line in pairs])


def _with_prediction(inputs: Inputs, predicted: Array) -> Inputs:
    return Inputs(inputs.values, inputs.levels).with_numbers(predicted)
