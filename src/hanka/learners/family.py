"""The interface behind which every learner shares work between its refits."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from hanka import worker
from hanka.arrays import Array, Rows, Splits
from hanka.data.dataset import LARGE, Dataset
from hanka.features.feature_names import FeatureNames
from hanka.features.inputs import Inputs
from hanka.learners.summary import ModelSummary
from hanka.messages import message, term

T = TypeVar("T")
R = TypeVar("R")

MEMORY = 2**30  # Bytes that one family may take, beside the table.
_LEAST_ROWS = 10_000

Setting: TypeAlias = Any
"""A point on a family's path: a number, or for a polynomial a degree and a penalty."""
Settings: TypeAlias = Sequence[Setting]


class OutOfTimeError(Exception):
    """The budget ran out before a family had anything to show."""


class Budget:
    """The cores and the time that a family may use. This one has one core and no deadline."""

    workers = 1
    progress: Callable[[float], None] | None = None
    """Takes the share that is done, of a job that is the only one."""

    @property
    def expired(self) -> bool:
        """Whether to stop, and return what is done."""
        return False

    @property
    def overdue(self) -> bool:
        """Whether it is too late to wait even for that."""
        return False

    def check(self) -> None:
        """Give up work that would be of no use unfinished."""
        if self.expired:
            raise OutOfTimeError

    def map(self, job: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Run independent jobs, and return their results in order."""
        return [job(item) for item in items]

    def in_worker(self, job: str, *arguments: Any) -> Any:
        """Run `module:function` in PyTorch's process, with a `Watch` on this budget."""
        try:
            with worker.unless(lambda: self.overdue):
                return worker.watched(job, arguments, self)
        except TimeoutError:
            raise OutOfTimeError from None


class Predictor(ABC):
    """A fitted learner: a frozen dataclass of arrays and plain values."""

    holds_rows: ClassVar[bool] = False
    """Training rows can be read back from it."""

    @abstractmethod
    def scores(self, inputs: Inputs) -> Array:
        """Score the rows, in shape (n, k)."""

    def summary(self, features: FeatureNames) -> ModelSummary | None:
        """Write the model out for people, if it is of a kind that they can read."""
        return None

    def thinned(self) -> "Predictor | None":
        """Give a smaller model that is nearly as good, if it has parts to spare."""
        return None


class OnDemand(Sequence[Array]):
    """Scores that are worked out when asked for, so that they need not all be held at once."""

    def __init__(self, of_rows: Callable[[int, Rows], Array], splits: Splits) -> None:
        self.of_rows, self._splits = of_rows, splits
        """Takes the number of a split, and any of its test rows."""

    def __len__(self) -> int:
        return len(self._splits)

    def __getitem__(self, i: Any) -> Any:
        return self.of_rows(i, self._splits[i][1])


@dataclass(frozen=True)
class Path:
    """What a family predicts for rows that it did not train on."""

    settings: tuple[Setting, ...]
    scores: Sequence[Array]
    """For each split, shape (settings, test rows, k)."""
    fitted: Callable[[Setting], list[Predictor]] | None = None
    """Each split's own model at a setting, where their average is as good as a refit."""
    refit: Callable[[Setting], Predictor] | None = None
    """The model of all the rows, where the path has done most of its work."""
    squares: Array | None = None
    """Mean squared errors, of shape (splits, settings), where they cost less than the scores."""
    stand_in: Callable[[Setting], Predictor] | None = None
    """The last split's model, for when there is no time to refit."""

    @staticmethod
    def joined(paths: Sequence["Path"]) -> "Path":
        """Put the splits of several paths in a row, at the settings that all of them have."""
        settings = tuple(s for s in paths[0].settings if all(s in p.settings for p in paths))
        scores = [z[list(map(p.settings.index, settings))] for p in paths for z in p.scores]
        makers = [path.fitted for path in paths if path.fitted]

        def fitted(setting: Setting) -> list[Predictor]:
            return [predictor for make in makers for predictor in make(setting)]

        whole = fitted if len(makers) == len(paths) else None
        return Path(settings, scores, whole, paths[0].refit, stand_in=paths[-1].stand_in)

    def mapped(self, scores: Sequence[Array], wrap: Callable[[Predictor], Predictor]) -> "Path":
        """Give the path other scores, which are those of its models once they are wrapped."""
        fitted, refit, stand_in = self.fitted, self.refit, self.stand_in
        return Path(
            self.settings,
            scores,
            (lambda setting: list(map(wrap, fitted(setting)))) if fitted else None,
            (lambda setting: wrap(refit(setting))) if refit else None,
            stand_in=(lambda setting: wrap(stand_in(setting))) if stand_in else None,
        )


class Cost(NamedTuple):
    """What one training row takes: rough seconds of one core, and bytes."""

    seconds: float
    bytes: float


class Family(ABC):
    """A learner with one setting, which runs from simple models to complex ones."""

    name: ClassVar[str]
    setting: ClassVar[str]
    """What the setting is, for people."""
    least: ClassVar[float] = 0
    """The least setting. Where it is 1, settings are whole numbers."""
    output: ClassVar[Literal["odds", "means", "margins", "medians"]] = "odds"
    """Its scores for classes: log odds, fits to 0 and 1, or distances from a boundary. Those for
    numbers are what the loss asks for, unless they are medians."""
    textbook: ClassVar[bool] = True
    """Users ask for it by name and expect just that: no added columns, and alone, no blending."""
    calibrated: ClassVar[bool] = False
    """Its scores are fitted as log odds, so alone it needs no temperature."""
    needs_classes: ClassVar[bool] = False
    takes_sparse: ClassVar[bool] = False
    portable: ClassVar[bool] = True
    """It can run on a cluster's worker."""
    is_code: ClassVar[bool] = False
    """Its predictors are not data, so no model file can hold them."""

    def cost(self, data: Dataset) -> Cost | None:
        """Estimate what each training row takes, if a large table might be too much for it."""
        return None

    def affordable_rows(self, data: Dataset, seconds: float) -> float:
        """Count the rows that one fit can take within `MEMORY`, and about so many `seconds`."""
        if len(data) < LARGE or (cost := self.cost(data)) is None:
            return np.inf
        rows = max(int(min(seconds / cost.seconds, MEMORY / cost.bytes)), _LEAST_ROWS)
        return rows if rows < len(data) else np.inf

    def minimises(self, data: Dataset) -> bool:
        """Say whether its scores suit the loss. If not, it can still fit means."""
        return data.loss.is_basic

    def keeps_directions(self, data: Dataset) -> bool:
        """Say whether its scores keep exactly to `data.monotone`."""
        return False

    def takes_every_core(self, data: Dataset) -> bool:
        """Say whether it starts threads of its own, so that nothing should run beside it."""
        return False

    def keeps_splits_apart(self, settings: Settings) -> bool:
        """Say whether a split's scores are the same when it is run without the others."""
        return False

    def view_of(self, data: Dataset) -> Dataset:
        """Hide the sparse columns, unless it takes them."""
        return data if self.takes_sparse or data.inputs.sparse is None else data.dense

    def declines(self, data: Dataset) -> str | None:
        """Say why this family cannot learn from `data`, before anything is allocated."""
        return "it needs classes" if self.needs_classes and not data.loss.for_classes else None

    @abstractmethod
    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        """Score each split's test rows at every setting, having trained on its other rows.

        Without `settings`, a family chooses its own, and may stop once they no longer help.
        """

    @abstractmethod
    def fit(self, data: Dataset, rows: Rows, setting: Setting, budget: Budget) -> Predictor:
        """Train on `rows` at one setting."""

    def describe(self, setting: Setting) -> str:
        """Write a setting for people."""
        return message("phrase.named", name=term(self.setting), value=f"{setting:.4g}")

    def neutral(self, data: Dataset) -> float:
        """Find the score that favours no class."""
        return data.loss.midpoint if self.output == "means" else 0.0


@dataclass(frozen=True)
class Wrapper(Family):
    """A family that changes the rows, and has another learn from them."""

    textbook = False
    inner: Family

    def __post_init__(self) -> None:
        for name in ("name", "setting", "least", "takes_sparse", "portable", "is_code"):
            object.__setattr__(self, name, getattr(self.inner, name))

    def cost(self, data: Dataset) -> Cost | None:
        return self.inner.cost(data)

    def minimises(self, data: Dataset) -> bool:
        return self.inner.minimises(data)

    def keeps_directions(self, data: Dataset) -> bool:
        return self.inner.keeps_directions(data)

    def takes_every_core(self, data: Dataset) -> bool:
        return self.inner.takes_every_core(data)

    def keeps_splits_apart(self, settings: Settings) -> bool:
        return self.inner.keeps_splits_apart(settings)

    def declines(self, data: Dataset) -> str | None:
        return self.inner.declines(data)

    def describe(self, setting: Setting) -> str:
        return self.inner.describe(setting)


def has_levelled_off(risks: Sequence[float], least: int) -> bool:
    """Say whether, after at `least` some ever longer stretches, two gained next to nothing."""
    return len(risks) > least and min(risks[-2:]) > 0.998 * min(risks[:-2])
