"""The interface behind which every learner shares work between its refits."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, TypeVar

import numpy as np

from hanka.arrays import Array, Rows, Split
from hanka.features.dense import Scaled
from hanka.features.inputs import Inputs
from hanka.losses import Loss

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Dataset:
    """Rows to learn from."""

    inputs: Inputs
    y: Array
    """Shape (n, k), as `loss` takes it."""
    weights: Array
    loss: Loss
    seed: int = 0

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Rows) -> "Dataset":
        """Select rows."""
        return replace(
            self, inputs=self.inputs.take(rows), y=self.y[rows], weights=self.weights[rows]
        )

    def risk(self, rows: Rows, scores: Array) -> Array:
        """Average the loss of scores of shape (..., rows, k) over `rows`."""
        weights = self.weights[rows]
        return np.asarray(self.loss.value(self.y[rows], scores) @ weights / weights.sum())

    @cached_property
    def scaled(self) -> tuple[Scaled, Array]:
        """The inputs on one scale, which several families use."""
        encoding = Scaled.fit(self.inputs)
        return encoding, encoding(self.inputs)


class OutOfTimeError(Exception):
    """The budget ran out before a family had anything to show."""


class Budget:
    """The cores and the time that a family may use. This one has one core and no deadline."""

    @property
    def expired(self) -> bool:
        """Whether to stop, and return what is done."""
        return False

    def check(self) -> None:
        """Give up work that would be of no use unfinished."""
        if self.expired:
            raise OutOfTimeError

    def map(self, job: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Run independent jobs, and return their results in order."""
        return [job(item) for item in items]


class Predictor(ABC):
    """A fitted learner: a frozen dataclass of arrays and plain values."""

    @abstractmethod
    def scores(self, inputs: Inputs) -> Array:
        """Score the rows, in shape (n, k)."""


@dataclass(frozen=True)
class Path:
    """What a family predicts for rows that it did not train on."""

    settings: tuple[float, ...]
    scores: list[Array]
    """For each split, shape (settings, test rows, k)."""
    fitted: Callable[[float], list[Predictor]] | None = None
    """Each split's own model at a setting, where their average is as good as a refit."""

    def followed_by(self, other: "Path") -> "Path":
        """Add the splits of a path that has at least these settings."""
        ours, theirs, at = (
            self.fitted,
            other.fitted,
            [other.settings.index(s) for s in self.settings],
        )
        fitted = (lambda setting: ours(setting) + theirs(setting)) if ours and theirs else None
        return Path(self.settings, self.scores + [scores[at] for scores in other.scores], fitted)


class Family(ABC):
    """A learner with one setting, which runs from simple models to complex ones."""

    name: ClassVar[str]
    setting: ClassVar[str]
    """What the setting is, for people."""
    gives_odds: ClassVar[bool] = True
    """Whether its scores for classes are log odds. If not, they need a temperature."""

    readable: ClassVar[bool] = False
    """Whether people can read its model."""

    def declines(self, data: Dataset) -> str | None:
        """Say why this family cannot learn from `data`, before anything is allocated."""
        return None

    @abstractmethod
    def path(
        self, data: Dataset, splits: Sequence[Split], budget: Budget, settings: Sequence[float] = ()
    ) -> Path:
        """Score each split's test rows at every setting, having trained on its other rows.

        Without `settings`, a family chooses its own, and may stop once they no longer help.
        """

    @abstractmethod
    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        """Train on `rows` at one setting."""


def pooled_risk(data: Dataset, splits: Sequence[Split], scores: Sequence[Array]) -> Array:
    """Average the loss over the test rows of all the splits."""
    risks = [data.risk(test, z) for (_, test), z in zip(splits, scores, strict=True)]
    return np.asarray(np.average(risks, 0, [data.weights[test].sum() for _, test in splits]))
