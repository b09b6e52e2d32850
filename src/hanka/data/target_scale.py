"""The scale on which families see a target."""

from dataclasses import dataclass

import numpy as np

from hanka.arrays import Array
from hanka.losses import Loss


@dataclass(frozen=True)
class TargetScale:
    """A score of the `loss` is a family's score times `scale`, plus `centre`."""

    loss: Loss
    centre: Array
    scale: float

    def standardise(self, y: Array) -> Array:
        """Put targets, as the loss encodes them, on this scale."""
        return self.loss.standardise(y, self.centre, self.scale)

    def restore(self, y: Array) -> Array:
        """Write targets on this scale as predictions would be."""
        inverse = -self.centre / self.scale, 1 / self.scale
        return self.loss.columns(self.loss.standardise(y, *inverse))

    def predict(self, z: Array) -> Array:
        """Turn scores into probabilities, or into numbers in the user's units."""
        return self.loss.predict(z * self.scale + self.centre)

    def scores(self, predicted: Array, floor: float) -> Array:
        """Undo `predict`; `floor` keeps the scores finite."""
        means = self.loss.encode(predicted[:, -len(self.centre) :])
        return np.asarray((self.loss.scores(means, floor) - self.centre) / self.scale)
