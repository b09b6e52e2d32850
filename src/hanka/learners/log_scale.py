"""Another family, fitted to the log of a skewed target, where effects that multiply add up."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hanka.arrays import Array, Rows, Splits
from hanka.data.dataset import Dataset
from hanka.features.inputs import Inputs
from hanka.learners.family import Budget, Path, Predictor, Setting, Settings, Wrapper

_HEADROOM = 0.3  # On the log scale: how far a score may pass the largest target.


def is_skewed(y: Array) -> bool:
    """Say whether one target has a long upper tail, and not merely a few outliers."""
    low, middle, high = np.quantile(y, [0.05, 0.5, 0.95])
    has_tail = y.shape[1] == 1 and high - middle > 2 * (middle - low)
    return bool(has_tail and np.mean(((y - y.mean()) / y.std()) ** 3) > 1)


@dataclass(frozen=True)
class LogTransform:
    """(log(y - origin) - centre) / scale."""

    origin: float
    centre: float
    scale: float
    ceiling: float
    """Of the log. Without it, a row far outside training would get an absurd score."""

    @classmethod
    def fit(cls, y: Array) -> Self:
        """Put the origin far enough under the least target that small ones do not dominate."""
        above = y - y.min()
        origin = y.min() - (max(0.3 * np.median(above), 0.1 * above.mean()) or 1)
        logs = np.log(y - origin)
        return cls(*map(float, (origin, logs.mean(), logs.std() or 1, logs.max() + _HEADROOM)))

    def __call__(self, y: Array) -> Array:
        """Transform targets."""
        return np.asarray((np.log(y - self.origin) - self.centre) / self.scale)

    def inverse(self, z: Array) -> Array:
        """Turn scores back."""
        logs = np.minimum(z * self.scale + self.centre, self.ceiling)
        return np.asarray(np.exp(logs) + self.origin)


@dataclass(frozen=True)
class LogPredictor(Predictor):
    """A predictor of logs, turned back."""

    transform: LogTransform
    predictor: Predictor

    def scores(self, inputs: Inputs) -> Array:
        return self.transform.inverse(self.predictor.scores(inputs))


@dataclass(frozen=True)
class LogScale(Wrapper):
    """Its scores fall short of the mean, by a factor that its weight in a blend makes up."""

    output = "medians"

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        log = LogTransform.fit(data.y)
        path = self.inner.path(data.relabelled(log(data.y)), splits, budget, settings)
        return path.mapped([log.inverse(z) for z in path.scores], lambda p: LogPredictor(log, p))

    def fit(self, data: Dataset, rows: Rows, setting: Setting, budget: Budget) -> Predictor:
        log = LogTransform.fit(data.y)
        logs = data.relabelled(log(data.y))
        return LogPredictor(log, self.inner.fit(logs, rows, setting, budget))
