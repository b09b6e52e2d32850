"""A weighted sum of learners' scores. Fitting the weights on held-out rows also calibrates it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from hanka.archive import stored
from hanka.arrays import Array
from hanka.features.blocks import Blocks
from hanka.features.contrasts import Contrasts
from hanka.features.inputs import Inputs
from hanka.learners.family import Predictor
from hanka.losses import Loss

_AT_ONCE = 20_000


@stored("blend.member")
@dataclass(frozen=True, kw_only=True)
class Member:
    """One family's part in a blend."""

    name: str
    setting: str
    """The setting that was chosen, for people."""
    share: float
    """Its part of the spread in the blend's scores."""
    weight: float
    predictors: tuple[Predictor, ...]
    """Their scores are averaged."""
    reads_words: bool = False


@stored("blend")
@dataclass(frozen=True, kw_only=True)
class Blend:
    """offset + the sum of each member's weight times its scores."""

    loss: Loss
    contrasts: Contrasts
    offset: Array
    members: tuple[Member, ...]
    blocks: Blocks = field(default_factory=Blocks)

    def predict(self, inputs: Inputs) -> Array:
        """Predict numbers or class probabilities, one row for each row."""
        z = np.tile(self.offset, (len(inputs), 1))
        for rows, part in self._parts(inputs):
            for member in self.members:
                for predictor in member.predictors:
                    z[rows] += member.weight / len(member.predictors) * predictor.scores(part)
        return self.loss.predict(z)

    def disagreement(self, inputs: Inputs) -> Array:
        """Measure how much the scores for each row vary from one predictor to another."""
        found, predictors = np.zeros(len(inputs)), [p for m in self.members for p in m.predictors]
        for rows, part in self._parts(inputs) if predictors else ():
            found[rows] = np.var([p.scores(part) for p in predictors], axis=0).sum(axis=1)
        return found

    def _parts(self, inputs: Inputs) -> Iterator[tuple[slice, Inputs]]:
        for start in range(0, len(inputs), _AT_ONCE):
            rows = slice(start, start + _AT_ONCE)
            yield rows, self.contrasts(self.blocks(inputs.take(rows)))
