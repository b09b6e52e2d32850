"""What held-out losses allow to be claimed, and how firmly."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal

import numpy as np

from hanka.arrays import Array
from hanka.data.splitters import Structure
from hanka.errors import OptionError
from hanka.tasks.metrics import LABELS, RATES, Metric, MetricName
from hanka.theory import bounds

Source = Literal["sealed", "new", "cross-validated", "training"]
Kind = Literal["guaranteed", "approximate"]

_STRETCHES = 20  # Rows in time order are averaged in this many stretches, as neighbours err alike.


@dataclass(frozen=True, kw_only=True)
class Bound:
    """An upper limit on a model's loss on new data.

    Attributes
    ----------
    metric : str
        The loss that is bounded, such as `error` or `rmse`.
    estimate : float
        The loss that was measured.
    upper : float
        The true loss is at most this, with probability `confidence`.
    n, unit : int, str
        How many `rows` or `groups` it was measured on.
    assumes : str
        What new data must be like for it to hold.
    kind : str
        `guaranteed` if that is a theorem, and otherwise `approximate`.
    source : str
        Whether the rows were `sealed`, `cross-validated`, `new` rows given to `evaluate`, or the
        `training` rows of a rule from a finite class.
    """

    metric: MetricName
    estimate: float
    upper: float
    confidence: float
    n: int
    unit: Literal["rows", "groups"]
    assumes: str
    kind: Kind
    source: Source

    def __repr__(self) -> str:
        return (
            f"<{LABELS[self.metric]} {self.estimate:.4g}, at most {self.upper:.4g} with "
            f"{100 * self.confidence:g}% confidence "
            f"({self.kind}; {self.n:,} {self.source} {self.unit}), for {self.assumes}>"
        )


@dataclass(frozen=True)
class HeldOut:
    """Predictions for rows that did not train, beside the truth."""

    truth: Array
    predicted: Array
    structure: Structure
    source: Source

    @property
    def inflation(self) -> int:
        """Folds share their training rows, so their losses count as half as many independent."""
        return 2 if self.source == "cross-validated" else 1

    def take(self, rows: Array) -> "HeldOut":
        """Select rows."""
        return HeldOut(
            self.truth[rows], self.predicted[rows], self.structure.take(rows), self.source
        )

    def counted_by(self, metric: Metric) -> "HeldOut":
        """Select the rows that a metric is about."""
        if metric.among is None:
            return self
        return self.take(np.flatnonzero(metric.among(self.truth, self.predicted)))

    def losses(self, metric: Metric) -> tuple[Array, Array]:
        """Find the loss and the weight of each independent unit: a row, or a group."""
        groups, weights = self.structure.groups, self.structure.weights
        weights = np.ones(len(self.truth)) if weights is None else weights
        if groups is None:
            return metric.losses(self.truth, self.predicted, weights), weights
        _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        weights = weights / sizes[group]
        totals = np.bincount(group, weights)
        return np.bincount(
            group, weights * metric.losses(self.truth, self.predicted, weights)
        ) / totals, totals

    def estimate(self, metric: Metric) -> float:
        """Measure the metric. It is NaN if no row counts."""
        losses, weights = self.counted_by(metric).losses(metric)
        if not len(losses):
            return math.nan
        return metric.finish(max(float(np.average(losses, weights=weights)), 0))


def check_confidence(confidence: float) -> None:
    """Refuse a confidence that is not a probability that anyone would want."""
    if not (isinstance(confidence, Real) and 0.5 <= confidence < 1):
        raise OptionError(
            f"The confidence should be from 0.5 to below 1, such as 0.95, not {confidence}."
        )


def kind_of(metric: Metric, held_out: HeldOut) -> Kind:
    """Decide whether a bound is a theorem: a bounded loss, on independent units, used once."""
    plain = held_out.structure.times is None and held_out.structure.weights is None
    fresh = held_out.source != "cross-validated"
    return "guaranteed" if metric.ceiling < math.inf and plain and fresh else "approximate"


def bound(metric: Metric, held_out: HeldOut, confidence: float) -> Bound:
    """Bound a metric by the firmest method that its rows allow."""
    check_confidence(confidence)
    held_out = held_out.counted_by(metric)
    losses, weights = held_out.losses(metric)
    groups, times = held_out.structure.groups, held_out.structure.times
    upper = _upper(metric, held_out, losses, weights, 1 - confidence)
    unit: Literal["rows", "groups"] = "rows" if groups is None else "groups"
    estimate = held_out.estimate(metric)
    return Bound(
        metric=metric.name,
        estimate=estimate,
        upper=max(metric.finish(max(upper, 0)), estimate),
        confidence=confidence,
        n=len(losses),
        unit=unit,
        assumes=f"new {unit} drawn like these"
        + ("" if times is None else ", if time changes nothing more"),
        kind=kind_of(metric, held_out),
        source=held_out.source,
    )


def interval(metric: Metric, held_out: HeldOut, confidence: float) -> tuple[float, float]:
    """Bound a metric from both sides."""
    held_out, delta = held_out.counted_by(metric), (1 - confidence) / 2
    losses, weights = held_out.losses(metric)
    if metric.ceiling < math.inf:
        lower = metric.ceiling - _upper(metric, held_out, metric.ceiling - losses, weights, delta)
    else:
        mean = np.average(losses, weights=weights)  # On a log scale, since such losses are skewed.
        lower = mean and mean * math.exp(
            1 - bounds.student(losses, weights, delta, held_out.inflation) / mean
        )
    return metric.finish(max(lower, 0)), bound(metric, held_out, 1 - delta).upper


def finite_class_bound(errors: int, n: int, size: int, confidence: float, spent: int = 0) -> Bound:
    """Bound the error rate of any one of `size` rules that were fixed before the n rows were seen.

    `spent` rows helped to name the rule, and so do not count as tests of it.
    """
    check_confidence(confidence)
    return Bound(
        metric="error",
        estimate=errors / n,
        upper=bounds.clopper_pearson(errors, n - spent, (1 - confidence) / size),
        confidence=confidence,
        n=n,
        unit="rows",
        assumes=f"new rows drawn like these, after choosing among {size:.3g} rules",
        kind="guaranteed",
        source="training",
    )


def _upper(metric: Metric, held_out: HeldOut, losses: Array, weights: Array, delta: float) -> float:
    if not len(losses):
        return metric.ceiling
    if kind_of(metric, held_out) == "approximate":
        return _approximate(metric, held_out, losses, weights, delta)
    if metric.name in RATES and held_out.structure.groups is None:
        return bounds.clopper_pearson(losses.sum(), len(losses), delta)
    return metric.ceiling * bounds.betting(losses / metric.ceiling, delta)


def _approximate(
    metric: Metric, held_out: HeldOut, losses: Array, weights: Array, delta: float
) -> float:
    """Take the largest of the bounds that apply, since each has a case that it misses."""
    inflation, is_rate, bounded = (
        held_out.inflation,
        metric.name in RATES,
        metric.ceiling < math.inf,
    )
    n = bounds.effective_size(weights) / inflation
    found = [] if is_rate else [bounds.bootstrap_t(losses, weights, delta, inflation)]
    if is_rate:
        found.append(bounds.clopper_pearson(np.average(losses, weights=weights) * n, n, delta))
        if held_out.structure.weights is not None:
            found.append(bounds.bootstrap_t(losses, weights, delta, inflation))
    elif metric.name == "1-auc":  # A sample with no pair out of order has no spread to resample.
        rarer = min((held_out.truth == 1).mean(), (held_out.truth != 1).mean())
        found.append(bounds.clopper_pearson(0, rarer * n, delta) / 2)
    elif metric.task == "classification":  # Nor has one that missed the rare, costly mistake.
        found.append(bounds.clopper_pearson(0, n, delta) * (metric.ceiling if bounded else 1))

    if held_out.structure.weights is not None and not is_rate:
        # A sample whose heavy rows happened to be easy looks steadier than it is.
        as_if_equal = bounds.bootstrap_t(losses, np.ones(len(losses)), delta, len(losses) / n)
        found.append(as_if_equal - losses.mean() + np.average(losses, weights=weights))

    times = held_out.structure.times
    if times is not None and held_out.structure.groups is None and len(losses) >= 2 * _STRETCHES:
        stretch = np.argsort(np.argsort(times, kind="stable")) * _STRETCHES // len(times)
        totals = np.bincount(stretch, weights)
        means = np.bincount(stretch, weights * losses) / totals
        found.append(bounds.bootstrap_t(means, totals, delta, inflation))
    # A small sample seldom holds the rare large loss, so allow for one more of its worst.
    # Models trained on a few dozen units also err in ways that those units do not show.
    worst = 1 + 40 / len(losses) * (held_out.source == "cross-validated")
    unseen = 0 if bounded else worst * (losses.max() - losses.mean()) / (n * inflation)
    return min(max(found) + unseen, 1 if metric.name == "1-auc" else metric.ceiling)


def beats(metric: Metric, model: HeldOut, rival: HeldOut, confidence: float) -> bool:
    """Say whether `model` does better than `rival` on the same rows by more than chance would."""
    (ours, weights), (theirs, _) = model.losses(metric), rival.losses(metric)
    return bounds.student(ours - theirs, weights, 1 - confidence, model.inflation) < 0
