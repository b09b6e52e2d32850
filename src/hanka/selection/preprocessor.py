"""Rows as families get them: with contrasts, and a target that suits single precision."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hanka.data.dataset import Dataset
from hanka.data.target_scale import TargetScale
from hanka.features.contrasts import MOST_CONTRASTS, Contrasts


@dataclass(frozen=True)
class Preprocessor(TargetScale):
    """The way from a table's rows to those of the families, and from their scores back."""

    contrasts: Contrasts

    @classmethod
    def fit(cls, data: Dataset, add_contrasts: bool) -> Self:
        """Suit it to these rows."""
        contrasts = Contrasts.fit(data.inputs, MOST_CONTRASTS if add_contrasts else 0)
        contrasts, _ = contrasts.keeping_to(data.directions)
        return cls(data.loss, *data.loss.centre_and_scale(data.y, data.weights), contrasts)

    def __call__(self, data: Dataset) -> Dataset:
        """Preprocess rows."""
        if data.monotone is not None:
            _, made = self.contrasts.keeping_to(data.directions)
            data = replace(data, monotone=np.append(data.directions, made))
        data, loss = data.mapped(self.contrasts), self.loss.once_encoded
        return replace(data, y=self.standardise(data.y), loss=loss, target_scale=self)
