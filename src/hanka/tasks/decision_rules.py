"""How probabilities become a decision, and the figures by which that decision is judged."""

from dataclasses import dataclass, replace

import numpy as np

from hanka.arrays import Array
from hanka.tasks import class_scores
from hanka.tasks.metrics import METRICS, Losses, Metric

ABSTAIN = -2  # Not -1, which is the truth of a row whose class training never saw.


@dataclass(frozen=True, kw_only=True)
class Rule:
    """Choose the most probable class."""

    positive: int | None = None
    """The position of the class whose false alarms and misses are counted."""

    def decide(self, p: Array) -> Array:
        """Give the position of each row's class."""
        return np.asarray(p.argmax(axis=1))

    def check(self, classes: int) -> None:
        """Refuse a rule, from a file, that does not suit so many classes."""
        if not 0 <= (self.positive or 0) < classes:
            raise ValueError("there is no such class")

    @property
    def headline(self) -> Metric | None:
        """The figure that the rule exists to keep down."""
        return None

    @property
    def rates(self) -> list[Metric]:
        """The other figures that get a bound of their own."""
        return [] if self.positive is None else [self.false_alarms, self.misses]

    @property
    def false_alarms(self) -> Metric:
        """The share of the other classes' rows that are called positive."""
        metric = replace(METRICS["false_alarms"], among=lambda y, _: y != self.positive)
        return replace(metric, losses=lambda y, p, _: 1.0 * (self.decide(p) == self.positive))

    @property
    def misses(self) -> Metric:
        """The share of positive rows that are not called so: one less the recall."""
        return replace(METRICS["misses"], losses=self._wrong, among=lambda y, _: y == self.positive)

    @property
    def outcome(self) -> Metric:
        """The figure that says most simply how its decisions fare."""
        return replace(METRICS["error"], losses=self._wrong)

    def applied_to(self, metric: Metric) -> Metric:
        """Give its decisions and its positive class to a metric that needs them."""
        match metric.name:
            case "1-average_precision":
                return replace(metric, losses=self._ranked)
            case "1-f1":
                return replace(metric, losses=self._wrong, among=self._concerned)
            case "1-macro_f1":
                return replace(metric, losses=self._scored(class_scores.macro_f1_shortfall))
            case "balanced_error":
                return replace(metric, losses=self._scored(class_scores.balanced_errors))
        return metric

    def _ranked(self, truth: Array, p: Array, weights: Array) -> Array:
        positive = truth == self.positive
        return class_scores.precision_shortfall(positive, p[:, self.positive], weights)

    def _concerned(self, truth: Array, p: Array) -> Array:
        return np.asarray((truth == self.positive) | (self.decide(p) == self.positive))

    def _scored(self, score: Losses) -> Losses:
        return lambda truth, p, weights: score(truth, self.decide(p), weights)

    def _wrong(self, truth: Array, p: Array, _: Array) -> Array:
        return np.asarray(1.0 * (self.decide(p) != truth))


MOST_PROBABLE = Rule()


@dataclass(frozen=True, kw_only=True)
class WeightedRule(Rule):
    """Choose the class whose probability times its weight is greatest."""

    weights: Array

    def decide(self, p: Array) -> Array:
        return super().decide(p * self.weights)

    def check(self, classes: int) -> None:
        super().check(classes)
        if self.weights.shape != (classes,) or not (self.weights > 0).all():
            raise ValueError("the weights do not suit the classes")


@dataclass(frozen=True, kw_only=True)
class MinCostRule(Rule):
    """Choose the class of least expected cost: the Bayes rule."""

    costs: Array
    """Shape (k, k): by true class, then by decision."""

    def decide(self, p: Array) -> Array:
        return np.asarray((p @ self.costs).argmin(axis=1))

    def check(self, classes: int) -> None:
        super().check(classes)
        square = self.costs.shape == (classes, classes)
        if not (square and self.costs.dtype == float and np.isfinite(self.costs).all()):
            raise ValueError("the costs do not suit the classes")

    @property
    def headline(self) -> Metric:
        worst = float(self.costs.max())

        def costs(truth: Array, p: Array, _: Array) -> Array:
            return np.where(truth < 0, worst, self.costs[truth, self.decide(p)])

        metric = replace(METRICS["cost"], losses=costs, ceiling=worst)
        return replace(metric, rare_mistake=lambda _: (1, worst))


@dataclass(frozen=True, kw_only=True)
class ThresholdRule(Rule):
    """A rule whose threshold is chosen on the sealed rows, to keep a rate within a limit."""

    limit: float
    threshold: float = 1.0

    def check(self, classes: int) -> None:
        super().check(classes)
        if np.isnan(self.threshold) or self.threshold == -np.inf:
            raise ValueError("there is no threshold")


@dataclass(frozen=True, kw_only=True)
class NeymanPearsonRule(ThresholdRule):
    """Choose the positive class if its probability is above the threshold, and else another."""

    def decide(self, p: Array) -> Array:
        p = p.copy()
        p[:, self.positive] = np.where(p[:, self.positive] > self.threshold, 2, -1)
        return super().decide(p)

    @property
    def headline(self) -> Metric:
        return self.false_alarms

    @property
    def rates(self) -> list[Metric]:
        return [self.misses]


@dataclass(frozen=True, kw_only=True)
class RejectRule(ThresholdRule):
    """Choose the most probable class if its probability is above the threshold, or abstain."""

    def decide(self, p: Array) -> Array:
        return np.where(p.max(axis=1) > self.threshold, super().decide(p), ABSTAIN)

    @property
    def headline(self) -> Metric:
        metric = METRICS["answered_error"]
        return replace(metric, losses=self._wrong, among=lambda _, p: self._answers(p))

    @property
    def outcome(self) -> Metric:
        return replace(METRICS["answered"], losses=lambda y, p, _: 1.0 * self._answers(p))

    def _answers(self, p: Array) -> Array:
        return np.asarray(self.decide(p) != ABSTAIN)
