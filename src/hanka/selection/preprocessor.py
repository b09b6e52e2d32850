"""Rows as families get them: with contrasts, and a target that suits single precision."""

from dataclasses import dataclass, replace
from typing import Self

from hanka.arrays import Array
from hanka.data.dataset import Dataset
from hanka.features.contrasts import MOST_CONTRASTS, Contrasts
from hanka.losses import Loss


@dataclass(frozen=True)
class Preprocessor:
    """The way from a table's rows to those of the families, and from their scores back."""

    contrasts: Contrasts
    centre: Array
    scale: float
    loss: Loss

    @classmethod
    def fit(cls, data: Dataset, add_contrasts: bool) -> Self:
        """Suit it to these rows."""
        centre, scale = data.loss.centre_and_scale(data.y)
        contrasts = Contrasts.fit(data.inputs, MOST_CONTRASTS if add_contrasts else 0)
        return cls(contrasts, centre, scale, data.loss)

    def __call__(self, data: Dataset) -> Dataset:
        """Preprocess rows."""
        return replace(data.mapped(self.contrasts), y=(data.y - self.centre) / self.scale)

    def predict(self, z: Array) -> Array:
        """Turn scores into probabilities, or into numbers in the user's units."""
        return self.loss.predict(z * self.scale + self.centre)
