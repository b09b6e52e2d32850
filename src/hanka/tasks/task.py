"""What is learned and how it is judged. Code elsewhere asks a `Task`, and never which one it is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeAlias

import polars as pl

from hanka.arrays import Array, Rows
from hanka.errors import WHOLE, HankaError, OptionError, some
from hanka.losses import Loss
from hanka.messages import message, term
from hanka.schema.target import Label, Target
from hanka.table.raw import RawTable
from hanka.tasks.custom_metric import Function, custom_metric
from hanka.tasks.decision_rules import MOST_PROBABLE, Rule
from hanka.tasks.metrics import METRICS, Metric, find_metric

Chosen: TypeAlias = str | Function | None
"""A metric as a user gives it."""


@dataclass(frozen=True)
class Task(ABC):
    """A kind of target, with the metric and the decision rule that the user chose.

    `truth` is what a `Target` parses. A prediction `p` has a column for each of `outputs`.
    """

    name: ClassVar[str]
    default_metric: ClassVar[Metric]
    smooth_metric: ClassVar[Metric]
    """One that moves with every change in a prediction."""
    squared_metric: ClassVar[Metric]
    """The one for which bias, variance and noise add up."""
    calibration_axes: ClassVar[tuple[str, str]]
    refusals: ClassVar[Mapping[str, str]]
    """Why a model lacks some methods."""

    outputs: tuple[Label, ...]
    """The classes, or the names of the targets."""
    metric: Metric
    rule: Rule = MOST_PROBABLE

    @classmethod
    def of(
        cls, outputs: Sequence[Label], metric: Chosen = None, rule: Rule = MOST_PROBABLE
    ) -> Self:
        """Take the user's metric if it suits the task, or else the default."""
        task = cls(tuple(outputs), cls.default_metric, rule)
        if callable(metric):
            return replace(task, metric=custom_metric(metric, cls.name, task.arguments))
        task = replace(task, metric=find_metric(metric)) if metric else task
        if not task._takes(task.metric):
            raise OptionError(
                "The metric {metric} does not suit this {task} task. Choose from {metrics}, or "
                "give --task.",
                metric=repr(metric), task=term(cls.name),
                metrics=", ".join(m.name for m in task.metrics),
            )  # fmt: skip
        return task

    @property
    def metrics(self) -> list[Metric]:
        """Those that apply."""
        return list(filter(self._takes, METRICS.values()))

    def _takes(self, metric: Metric) -> bool:
        return metric.task == self.name and (not metric.binary or len(self.outputs) == 2)

    @property
    def headline(self) -> Metric:
        """The metric that gets the bound."""
        return self.rule.headline or self.rule.applied_to(self.metric)

    def require(self, method: str) -> None:
        """Refuse a method of a model that belongs to another task."""
        if method in self.refusals:
            raise HankaError(self.refusals[method])

    # Learning

    @abstractmethod
    def suited_to(self, truth: Array) -> Self:
        """Settle what the metric leaves to the training labels."""

    def check(self, truth: Array, table: RawTable) -> None:
        """Refuse labels that the metric cannot judge."""
        return

    def floor(self, truth: Array) -> Array | None:
        """Find what no prediction of each target should fall below, if these labels show it."""
        return None

    @abstractmethod
    def orient(self, directions: Array) -> Array:
        """Turn the directions in which a prediction is to move into those of the scores."""

    @property
    @abstractmethod
    def loss(self) -> Loss:
        """What learners minimise."""

    @abstractmethod
    def encode(self, truth: Array) -> Array:
        """Write the truth as `loss` takes it."""

    @abstractmethod
    def strata(self, truth: Array) -> Array:
        """Number the kinds of rows of which every fold should have a like share."""

    @abstractmethod
    def unseen(self, truth: Array) -> Array:
        """Mark the rows whose label no prediction could give."""

    @abstractmethod
    def labels_for_estimator(self, targets: Array) -> Array:
        """Write targets, which are in the form of predictions, as scikit-learn takes them."""

    @abstractmethod
    def predicted_by(self, estimator: Any, X: Any) -> Array:
        """Predict by a scikit-learn estimator that was fitted to such labels."""

    # Judging

    def figures(self, measure: Callable[[Metric], float], constant: Array) -> dict[str, float]:
        """Give the usual metrics. `constant` is the best prediction that ignores the inputs."""
        names = dict.fromkeys(m.shown_as or m.name for m in self.metrics if m.is_usual)
        found = {name: measure(METRICS[name]) for name in names}
        return found if self.metric.is_usual else found | {self.metric.name: measure(self.headline)}

    @abstractmethod
    def arguments(self, truth: Array, p: Array) -> tuple[Array, Array]:
        """Write truth and predictions as a metric of scikit-learn takes them."""

    def detected(self, constant: Array) -> int | None:
        """Choose the class whose precision and recall are worth measuring, if any is."""
        return None

    def rows_by_class(self, truth: Array) -> list[Rows]:
        """Find each class's rows, if there are classes."""
        return []

    @abstractmethod
    def squares(self, gaps: Array) -> Array:
        """Sum differences between predictions over the outputs, as `squared_metric` does."""

    @abstractmethod
    def expected_losses(self, means: Array, p: Array, noise: Array | float) -> Array:
        """Give each row's part in `default_metric`, if the truth has these means and noise."""

    @abstractmethod
    def nonconformity(self, truth: Array, p: Array, scales: Array) -> Array:
        """Measure how far each row's truth is from its prediction, in shape (rows, targets)."""

    @abstractmethod
    def doubt(self, truth: Array, p: Array, scales: Array) -> Array:
        """Measure how likely each row's label is to be a slip."""

    @abstractmethod
    def uncertainty(self, p: Callable[[], Array], disagreement: Callable[[], Array]) -> Array:
        """Measure how much each row's label would teach, by one of these."""

    @abstractmethod
    def reliability(self, truth: Array, p: Array) -> tuple[Array, Array]:
        """Give what was predicted and what came true. If it is calibrated, their means agree."""

    def confusion(self, truth: Array, p: Array) -> Array | None:
        """Count the rows by true class and decision, if there are classes."""
        return None

    @abstractmethod
    def read_predictions(self, table: RawTable, name: str, target: Target) -> Array | None:
        """Read a column as another model's predictions, if it can be such."""

    # Answering

    @property
    def classes(self) -> Array:
        """The labels, in the order of the outputs."""
        raise AttributeError(f"A {self.name} model has no classes.")

    def describe(self, names: Sequence[str], most: int) -> str:
        """Say what is predicted, of the targets of these `names`."""
        return message("predicts.numbers", target=some(names, longest=WHOLE))

    @abstractmethod
    def answers(self, p: Array) -> Array:
        """Give what `Model.predict` returns."""

    @abstractmethod
    def columns(self, p: Array, names: Sequence[str]) -> list[pl.Series]:
        """Give what `hanka predict` writes, for the targets of these `names`."""

    @abstractmethod
    def outcomes(self, p: Array) -> list[pl.Series]:
        """Give what is decided for each target, and then how sure that is, if it can be said."""

    @abstractmethod
    def cover(self, p: Array, reach: Array, scales: Array) -> Array:
        """Find all the truths whose `nonconformity` is within `reach`."""

    @abstractmethod
    def cover_columns(self, cover: Array) -> list[pl.Series]:
        """Write those as columns."""

    @abstractmethod
    def explained_outputs(self, p: Array) -> Array:
        """Choose, for each row, the output that its reasons are about."""

    @abstractmethod
    def strengths(self, effects: Array) -> Array:
        """Measure how far each effect on that output is a reason for it."""

    def plotted_output(self, means: Array) -> int:
        """Choose the output to draw, from its mean predictions along a column."""
        return int((means.max(axis=0) - means.min(axis=0)).argmax())
