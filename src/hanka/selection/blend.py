"""A weighted sum of learners' scores. Fitting the weights on held-out rows also calibrates it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from hanka.arrays import Array
from hanka.features.contrasts import Contrasts
from hanka.features.inputs import Inputs
from hanka.features.text_and_photos import Blocks
from hanka.learners.family import Predictor
from hanka.losses import Loss
from hanka.runner.threads import running
from hanka.selection.repeats import Repeats

_AT_ONCE = 2_000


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
    is_code: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Correction:
    """What a second layer adds to a blend's scores."""

    predictors: tuple[Predictor, ...]
    weight: float

    @staticmethod
    def inputs(inputs: Inputs, z: Array, members: Iterable[Array]) -> Inputs:
        """Put the blend's scores, and those of its first three members, after the columns."""
        scores = np.hstack([z, *islice(members, 3)])
        return Inputs(inputs.values, inputs.levels).with_numbers(scores)

    def __call__(self, inputs: Inputs, z: Array, members: Iterable[Array]) -> Array:
        """Give the amount to add."""
        return self.weight * mean_scores(self.predictors, self.inputs(inputs, z, members))


@dataclass(frozen=True, kw_only=True)
class Blend:
    """offset + the sum of each member's weight times its scores."""

    loss: Loss
    contrasts: Contrasts
    offset: Array
    members: tuple[Member, ...]
    blocks: Blocks = field(default_factory=Blocks)
    correction: Correction | None = None
    repeats: Repeats | None = None
    exposure: int | None = None
    """The input to which predictions are proportional, and which the members do not see."""
    floor: Array | None = None
    """For each target, the least that is predicted."""

    @classmethod
    def of_one(
        cls, name: str, setting: str, predictor: Predictor, weight: float, loss: Loss, offset: Array
    ) -> "Blend":
        """Make a blend of one predictor, whose weight is a temperature."""
        member = Member(name=name, setting=setting, share=1, weight=weight, predictors=(predictor,))
        return cls(loss=loss, contrasts=Contrasts.none(), offset=offset, members=(member,))

    def predict(self, inputs: Inputs, n_jobs: int | None = 1) -> Array:
        """Predict numbers or class probabilities, one row for each row."""
        parts = in_parts(inputs)
        if len(parts) == 1 or n_jobs == 1 or self.blocks.encoders:  # An encoder takes every core.
            return np.vstack([self._predict(part) for part in parts])
        with running(n_jobs) as runner:
            return np.vstack(runner.map(self._predict, parts))

    def disagreement(self, inputs: Inputs) -> Array:
        """Measure how much the scores for each row vary from one predictor to another."""
        predictors = [p for member in self.members for p in member.predictors]
        if not predictors:
            return np.zeros(len(inputs))
        parts = map(self._for_members, in_parts(inputs))
        spreads = (np.var([p.scores(part) for p in predictors], axis=0) for part in parts)
        return np.concatenate([spread.sum(axis=1) for spread in spreads])

    def scores(self, inputs: Inputs) -> Array:
        """Sum the members' scores."""
        z = np.tile(self.offset, (len(inputs), 1))
        if len(inputs):
            whole = self._for_members(inputs)
            scores = [mean_scores(member.predictors, whole) for member in self.members]
            for member, own in zip(self.members, scores, strict=True):
                z += member.weight * own
            if self.correction:
                z += self.correction(whole, z, scores)
        return z

    def _predict(self, inputs: Inputs) -> Array:
        predicted = self.loss.predict(self.scores(inputs))
        if self.exposure is not None:
            predicted = predicted * inputs.values[:, [self.exposure]]
        predicted = self.repeats(inputs, predicted) if self.repeats else predicted
        return floored(predicted, self.floor)

    def _for_members(self, inputs: Inputs) -> Inputs:
        shown = inputs if self.exposure is None else inputs.without([self.exposure])
        return self.contrasts(self.blocks(shown))


def floored(predicted: Array, floor: Array | None) -> Array:
    """Raise predictions to any floor."""
    return predicted if floor is None else np.maximum(predicted, floor)


def mean_scores(predictors: Sequence[Predictor], inputs: Inputs) -> Array:
    """Average some predictors' scores."""
    return np.asarray(sum(p.scores(inputs).astype(float) for p in predictors) / len(predictors))


def in_parts(inputs: Inputs) -> list[Inputs]:
    """Cut rows into as many as are worth working on at once."""
    starts = range(0, len(inputs) or 1, _AT_ONCE)
    return [inputs.take(slice(start, start + _AT_ONCE)) for start in starts]
