"""Rows as families get them: with contrasts, and a target that suits single precision."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hanka.arrays import Array
from hanka.data.dataset import Dataset
from hanka.features.contrasts import MOST_CONTRASTS, Contrasts
from hanka.losses import Loss
from hanka.selection.portfolio import Plan


@dataclass(frozen=True)
class Preprocessor:
    """The way from a table's rows to those of the families, and from their scores back."""

    contrasts: Contrasts
    centre: Array
    scale: float
    loss: Loss

    @classmethod
    def fit(cls, data: Dataset, plan: Plan) -> Self:
        """Suit it to these rows."""
        centre, scale = np.zeros(data.y.shape[1]), 1.0
        if not data.loss.for_classes:
            centre = data.y.mean(axis=0)
            scale = float((data.y - centre).std()) or 1.0
        contrasts = Contrasts.fit(data.inputs, MOST_CONTRASTS if plan.contrasts else 0)
        return cls(contrasts, centre, scale, data.loss)

    def __call__(self, data: Dataset) -> Dataset:
        """Condition rows."""
        return replace(data.mapped(self.contrasts), y=(data.y - self.centre) / self.scale)

    def predict(self, z: Array) -> Array:
        """Turn scores into probabilities, or into numbers in the user's units."""
        return self.loss.predict(z * self.scale + self.centre)
