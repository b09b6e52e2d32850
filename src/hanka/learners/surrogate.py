"""A family that fits means, in a blend that is judged by some other loss."""

from dataclasses import dataclass

from hanka.arrays import Array, Rows, Splits
from hanka.data.dataset import Dataset
from hanka.features.inputs import Inputs
from hanka.learners.family import Budget, Cost, Path, Predictor, Setting, Settings, Wrapper
from hanka.losses import Loss, Squared

_FLOOR = 0.05  # Of the overall mean. Where scores are logs, no mean counts as less.


@dataclass(frozen=True)
class MeansPredictor(Predictor):
    """A predictor of means, as the scores of a loss."""

    predictor: Predictor
    loss: Loss
    floor: float

    def scores(self, inputs: Inputs) -> Array:
        return self.loss.scores(self.predictor.scores(inputs), self.floor)


@dataclass(frozen=True)
class LeastSquares(Wrapper):
    """Squared error stands in for the loss. The blend's weights and intercept make up the rest."""

    output = "means"

    def minimises(self, data: Dataset) -> bool:
        return True

    def keeps_directions(self, data: Dataset) -> bool:
        return self.inner.keeps_directions(data.with_loss(Squared()))

    def cost(self, data: Dataset) -> Cost | None:
        return self.inner.cost(data.with_loss(Squared()))

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        path = self.inner.path(data.with_loss(Squared()), splits, budget, settings)
        floor = _floor(data)
        scores = [data.loss.scores(means, floor) for means in path.scores]
        return path.mapped(scores, lambda fitted: MeansPredictor(fitted, data.loss, floor))

    def fit(self, data: Dataset, rows: Rows, setting: Setting, budget: Budget) -> Predictor:
        fitted = self.inner.fit(data.with_loss(Squared()), rows, setting, budget)
        return MeansPredictor(fitted, data.loss, _floor(data))


def _floor(data: Dataset) -> float:
    return _FLOOR * abs(float((data.weights @ data.y).mean() / data.weights.sum())) + 1e-30
