"""A family that can keep to no direction, beside a monotone curve for each column that has one."""

from dataclasses import dataclass, replace

import numpy as np

from hanka.arrays import Array, Rows, Split, Splits
from hanka.data.dataset import Dataset
from hanka.features.inputs import Inputs
from hanka.learners.family import Budget, Path, Predictor, Setting, Settings, Wrapper
from hanka.learners.linear import Additive, Linear
from hanka.losses import Squared

_PENALTY = 8.0


@dataclass(frozen=True)
class PartlyAdditivePredictor(Predictor):
    """Curves in some columns, plus a predictor from which those are hidden."""

    curves: Linear
    hidden: Array
    predictor: Predictor

    def scores(self, inputs: Inputs) -> Array:
        rest = self.predictor.scores(inputs.without(self.hidden))
        return np.asarray(self.curves.scores(inputs) + rest)


@dataclass(frozen=True)
class PartlyAdditive(Wrapper):
    """The other family fits, by least squares, what the curves leave."""

    output = "means"

    def minimises(self, data: Dataset) -> bool:
        return data.loss.is_basic

    def keeps_directions(self, data: Dataset) -> bool:
        return int(data.y.shape[1]) == 1

    def declines(self, data: Dataset) -> str | None:
        return self.inner.declines(_blind(data))

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        blind, hidden = _blind(data), np.flatnonzero(data.directions)

        def run(split: Split) -> Path:
            curves = _curves(data, split[0])
            part = curves.scores(data.inputs)
            path = self.inner.path(blind.relabelled(data.y - part), [split], budget, settings)
            scores = [path.scores[0] + part[split[1]]]
            return path.mapped(scores, lambda rest: PartlyAdditivePredictor(curves, hidden, rest))

        return Path.joined(budget.map(run, splits))

    def fit(self, data: Dataset, rows: Rows, setting: Setting, budget: Budget) -> Predictor:
        curves = _curves(data, rows)
        left = _blind(data).relabelled(data.y - curves.scores(data.inputs))
        rest = self.inner.fit(left, rows, setting, budget)
        return PartlyAdditivePredictor(curves, np.flatnonzero(data.directions), rest)


def _blind(data: Dataset) -> Dataset:
    blind = data.mapped(lambda inputs: inputs.without(data.directions != 0))
    return replace(blind, loss=Squared(), monotone=None)


def _curves(data: Dataset, rows: Rows) -> Linear:
    """Fit a curve to every column, and keep those that have a direction."""
    fitted = Additive().fit(data.dense.with_loss(Squared()), rows, _PENALTY, Budget())
    assert isinstance(fitted, Linear)
    kept = np.append(fitted.encoding.signs(data.directions), 0) != 0
    return replace(fitted, weights=fitted.weights * kept[:, None])
