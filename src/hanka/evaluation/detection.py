"""How well one class is found: precision, recall, lift, and what other thresholds would give."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy

from hanka.arrays import Array
from hanka.errors import WHOLE, quote
from hanka.evaluation.bound import interval
from hanka.evaluation.held_out import HeldOut
from hanka.losses import quantile
from hanka.messages import Notice, notice
from hanka.tasks.decision_rules import Rule
from hanka.tasks.metrics import METRICS, TOP_PERCENTS, Metric
from hanka.tasks.task import Task
from hanka.theory import bounds

_FLAGGED = (0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
_LEAST_ROWS, _SELDOM = 5, 0.2

Figure = tuple[float, float, float]
"""An estimate, and the ends of its interval."""


@dataclass(frozen=True, kw_only=True)
class OperatingPoint:
    """One row of `Assessment.thresholds`, which describes its fields."""

    threshold: float
    flagged: float
    precision: float
    recall: float
    false_alarms: float
    f1: float


def measure_detection(rule: Rule, rows: HeldOut, confidence: float) -> dict[str, Figure]:
    """Measure how a rule finds its positive class."""
    positive, scores = rows.truth == rule.positive, rows.predicted[:, rule.positive]

    def complement(metric: Metric) -> Figure:
        if not len(rows.counted_by(metric).truth):
            return 0.0, 0.0, 1.0
        lower, upper = interval(metric, rows, confidence)
        return 1 - rows.estimate(metric), 1 - upper, 1 - lower

    def precision(flags: Callable[[Array], Array]) -> Figure:
        wrong = replace(METRICS["error"], losses=lambda y, *_: 1.0 * (y != rule.positive))
        return complement(replace(wrong, among=lambda _, p: flags(p)))

    found = {
        "precision": precision(lambda p: rule.decide(p) == rule.positive),
        "recall": complement(rule.misses),
        "f1": complement(rule.applied_to(METRICS["1-f1"])),
        "average_precision": _average_precision(rule, rows, confidence),
    }
    share = float(np.average(positive, weights=rows.weights))
    for percent in TOP_PERCENTS:
        least = _threshold(rows, scores, percent / 100)
        estimate, lower, upper = precision(partial(_reaches, rule.positive, least))
        found[f"lift_{percent}"] = estimate / share, lower / share, upper / share
    return found


def _reaches(positive: int | None, least: float, p: Array) -> Array:
    return p[:, positive] >= least


def _average_precision(rule: Rule, rows: HeldOut, confidence: float) -> Figure:
    """Take a t-interval of its log odds (Boyd et al., 2013), no narrower than a rate's would be."""
    losses, weights = rows.losses(rule.applied_to(METRICS["1-average_precision"]))
    mean, delta = 1 - float(np.average(losses, weights=weights)), (1 - confidence) / 2
    inflation = max(rows.inflation, rows.overlap)
    n = rows.counted_by(rule.misses).units / inflation
    lower, upper = (bounds.clopper_pearson(share * n, n, delta) for share in (1 - mean, mean))
    if not 1e-9 < mean < 1 - 1e-9:
        return min(mean, 1), 1 - lower, upper
    reach = (bounds.student(losses, weights, delta, inflation) - (1 - mean)) / mean / (1 - mean)
    low, high = scipy.special.expit(scipy.special.logit(mean) + np.array([-reach, reach]))
    return mean, min(float(low), 1 - lower), max(float(high), upper)


def operating_points(rows: HeldOut, positive: int) -> tuple[OperatingPoint, ...]:
    """Try thresholds that flag from a few of the rows to half of them."""
    scores, weights, truth = rows.predicted[:, positive], rows.weights, rows.truth == positive
    enough = (share for share in _FLAGGED if share * len(scores) >= _LEAST_ROWS)
    found = []
    for threshold in dict.fromkeys(_threshold(rows, scores, share) for share in enough):
        flagged = weights * (scores >= threshold)
        hits, named, present = (float(x.sum()) for x in (flagged * truth, flagged, weights * truth))
        total = float(weights.sum())
        point = OperatingPoint(
            threshold=threshold, flagged=named / total, precision=hits / named,
            recall=hits / present, false_alarms=(named - hits) / (total - present),
            f1=2 * hits / (named + present),
        )  # fmt: skip
        found.append(point)
    return tuple(found)


def _threshold(rows: HeldOut, scores: Array, share: float) -> float:
    return float(-quantile(-scores, share, rows.weights))


def neglected(task: Task, rows: HeldOut) -> Iterator[Notice]:
    """Name the commonest class that a model, which takes the likeliest, hardly ever names."""
    sizes = np.array(list(map(len, task.rows_by_class(rows.truth))))
    if type(task.rule) is not Rule or not len(sizes):
        return
    named = np.bincount(task.rule.decide(rows.predicted), minlength=len(sizes))
    if (seldom := (sizes >= _LEAST_ROWS) & (named < _SELDOM * sizes)).any():
        label = task.outputs[at := int((sizes * seldom).argmax())]
        cost = f"{label}={max(round(sizes.max() / sizes[at]), 2)}"
        counts = {"named": named[at], "total": len(rows.truth), "n": sizes[at]}
        yield notice("rare.neglected", label=quote(label, WHOLE), cost=quote(cost, WHOLE), **counts)
