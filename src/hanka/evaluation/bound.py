"""What held-out losses allow to be claimed, and how firmly."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hanka.arrays import Array
from hanka.data.encoded import Source
from hanka.evaluation.held_out import HeldOut, Unit
from hanka.tasks.metrics import METRICS, Metric, MetricName
from hanka.theory import bounds

Kind = Literal["guaranteed", "approximate"]

LEAST_WINDOWS = 3
_LEAST_FOR_TAIL = 50
_HEAVIEST = 1.25  # Tail index of the losses past which there is no bound.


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
        The true loss is at most this, with probability `confidence`. It is infinite if the
        errors have too long a tail for any bound.
    n, unit : int, str
        How many `rows`, `groups` or `windows` it was measured on.
    assumes : str
        What new data must be like for it to hold.
    kind : str
        `guaranteed` if that is a theorem, and otherwise `approximate`.
    source : str
        Whether the rows were `sealed`, `cross-validated`, `new` rows given to `evaluate`, the
        `training` rows of a rule from a finite class, or those of a forecast's `backtest`.
    """

    metric: MetricName
    estimate: float
    upper: float
    confidence: float
    n: int
    unit: Unit
    assumes: str
    kind: Kind
    source: Source

    @property
    def has_long_tail(self) -> bool:
        """Whether there is no bound though there were rows enough."""
        return math.isinf(self.upper) and self.n > 1 and self.unit != "windows"

    def __repr__(self) -> str:
        if math.isinf(self.upper):
            rows = f"{self.n:,} {self.source} {self.unit}"
            return f"<{METRICS[self.metric].label} {self.estimate:.4g} on {rows}, with no bound>"
        return (
            f"<{METRICS[self.metric].label} {self.estimate:.4g}, at most {self.upper:.4g} with "
            f"{100 * self.confidence:g}% confidence "
            f"({self.kind}; {self.n:,} {self.source} {self.unit}), for {self.assumes}>"
        )


def kind_of(metric: Metric, held_out: HeldOut) -> Kind:
    """Decide whether a bound is a theorem: a bounded loss, on independent units, used once."""
    plain = held_out.structure.times is None and held_out.structure.weights is None
    fresh = held_out.source != "cross-validated" and not held_out.is_resampled
    return "guaranteed" if metric.ceiling < math.inf and plain and fresh else "approximate"


def upper_limit(metric: Metric, held_out: HeldOut, delta: float, spent: int = 0) -> float:
    """Limit a metric by the firmest method that its rows allow. It fails with chance `delta`.

    `spent` rows helped to name the model, and so do not count as tests of it.
    """
    held_out = held_out.counted_by(metric)
    upper = _upper(metric, held_out, *held_out.losses(metric), delta, spent)
    return max(metric.finish(max(upper, 0)), held_out.estimate(metric))


def lower_limit(metric: Metric, held_out: HeldOut, delta: float) -> float:
    """Limit a metric from below."""
    held_out = held_out.counted_by(metric)
    losses, weights = held_out.losses(metric)
    if metric.ceiling < math.inf:
        lower = metric.ceiling - _upper(metric, held_out, metric.ceiling - losses, weights, delta)
    elif not len(losses):
        lower = 0
    else:
        mean = np.average(losses, weights=weights)  # On a log scale, since such losses are skewed.
        upper = bounds.student(losses, weights, delta, held_out.inflation)
        lower = mean * math.exp(1 - upper / mean) if mean > 0 else 0
    return metric.finish(max(lower, 0))


def interval(metric: Metric, held_out: HeldOut, confidence: float) -> tuple[float, float]:
    """Bound a metric from both sides."""
    delta = (1 - confidence) / 2
    return lower_limit(metric, held_out, delta), upper_limit(metric, held_out, delta)


def _upper(
    metric: Metric, held_out: HeldOut, losses: Array, weights: Array, delta: float, spent: int = 0
) -> float:
    if not len(losses):
        return metric.ceiling
    if held_out.unit == "windows":
        return _next_window(losses, delta, held_out.inflation)
    if kind_of(metric, held_out) == "approximate":
        return _approximate(metric, held_out, losses, weights, delta)
    if metric.is_rate and held_out.structure.groups is None:
        return bounds.clopper_pearson(losses.sum(), len(losses) - spent, delta)
    return metric.ceiling * bounds.betting(losses / metric.ceiling, delta)


def _next_window(losses: Array, delta: float, overlap: float) -> float:
    """Bound the next window's loss. Among enough of them, the worst says more than a curve does."""
    if len(losses) < LEAST_WINDOWS:
        return math.inf
    ceiling = 2 * losses.max() if len(losses) / overlap >= 1 / delta else math.inf
    return float(min(bounds.next_window(losses, delta, overlap), ceiling))


def _approximate(
    metric: Metric, held_out: HeldOut, losses: Array, weights: Array, delta: float
) -> float:
    """Take the largest of the bounds that apply, since each has a case that it misses."""
    is_rate, bounded = metric.is_rate, metric.ceiling < math.inf
    inflation = max(held_out.inflation, held_out.overlap)
    n = bounds.effective_size(weights) / inflation
    found = [] if is_rate else [bounds.bootstrap_t(losses, weights, delta, inflation)]
    if is_rate:
        found.append(bounds.clopper_pearson(np.average(losses, weights=weights) * n, n, delta))
        if held_out.structure.weights is not None:
            found.append(bounds.bootstrap_t(losses, weights, delta, inflation))
    elif metric.rare_mistake:  # A sample that has no such mistake has no spread to resample.
        share, cost = metric.rare_mistake(held_out.truth)
        found.append(bounds.clopper_pearson(0, share * n, delta) * cost)

    if held_out.structure.weights is not None and not is_rate:
        # A sample whose heavy rows happened to be easy looks steadier than it is.
        as_if_equal = bounds.bootstrap_t(losses, np.ones(len(losses)), delta, len(losses) / n)
        found.append(as_if_equal - losses.mean() + np.average(losses, weights=weights))

    if windows := held_out.windows():
        means = np.array([np.average(losses[rows], weights=weights[rows]) for rows in windows])
        found.append(bounds.next_window(means, delta))
    # A small sample seldom holds the rare large loss, so allow for one more of its worst.
    # Models trained on a few dozen units also err in ways that those units do not show.
    worst = 1 + 40 / len(losses) * (held_out.source == "cross-validated")
    unseen = 0 if bounded else worst * (losses.max() - losses.mean()) / (n * inflation)
    return min(
        max(found) + unseen + _tail(metric, held_out, losses), metric.largest, metric.ceiling
    )


def _tail(metric: Metric, held_out: HeldOut, losses: Array) -> float:
    """Allow for errors larger than any seen. It is infinite if nothing can be said of those."""
    if not metric.power or len(losses) < _LEAST_FOR_TAIL:
        return 0
    if held_out.has_seen:  # Beside the copies' small errors, any others would look like a tail.
        return 0
    truth, k = held_out.truth, int(min(2 * len(losses) ** 0.5, len(losses) / 4))
    spread = (abs(truth - truth.mean(axis=0)) ** metric.power).sum(axis=1).mean()
    if losses.max() < 1e-3 * spread:
        return 0

    def index(values: Array) -> float:  # A gap between small and large values is no long tail.
        return min(bounds.tail_index(values, k), 1.5 * bounds.tail_index(values, k // 2))

    # Where a model explains little, its errors have the target's tail, which shows sooner.
    of_target = metric.power * max(map(index, (truth - truth.min(axis=0)).T))
    of_target, of_losses = of_target * (losses.mean() > 0.3 * spread), index(losses)
    if of_target > _HEAVIEST or of_losses > 1.3 * _HEAVIEST:
        return math.inf
    return bounds.unseen_tail(losses, k, max(of_target, of_losses))


def beats(metric: Metric, model: HeldOut, rival: HeldOut, confidence: float) -> bool:
    """Say whether `model` does better than `rival` on the same rows by more than chance would."""
    (ours, weights), (theirs, _) = model.losses(metric), rival.losses(metric)
    if bounds.student(ours - theirs, weights, 1 - confidence, model.inflation) < 0:
        return True
    # A few huge gains blind the t-test, but not the count of the rows that are won.
    halved = ours @ weights < theirs @ weights / 2
    return bool(halved) and bounds.is_positive(np.sign(theirs - ours), weights, 1 - confidence)
