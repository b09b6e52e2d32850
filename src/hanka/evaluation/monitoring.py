"""What new labels say of a model in use: whether it keeps its claim, and beats another."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from hanka.arrays import Array, rows_by_value
from hanka.evaluation.bound import lower_limit, upper_limit
from hanka.evaluation.held_out import HeldOut
from hanka.table.dates import as_moments
from hanka.tasks.metrics import CUSTOM, Metric, MetricName
from hanka.tasks.task import Task
from hanka.theory import bounds
from hanka.theory.sequential import evidence_above

PERIODS = {
    "day": ("1d", "%F"), "week": ("1w", "%G-W%V"), "month": ("1mo", "%Y-%m"),
    "quarter": ("1q", "%Y-Q%q"), "year": ("1y", "%Y"),
}  # fmt: skip
ONE_LOOK = 0.002
"""The chance of a false alarm in one check. Two years of monthly ones then risk under 5%."""
EVER = 0.05


@dataclass(frozen=True)
class Limit:
    """What a model's loss by some metric was claimed to be at most."""

    metric: MetricName
    upper: float


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """Whether a model still does as it did.

    Attributes
    ----------
    claimed : float
        The model's own bound.
    keeps_claim : bool
        False if the loss is above that by more than chance could explain.
    beats_trivial : bool or None
        Whether it beats the trivial guess. None if the rows are too few to say.
    """

    claimed: float
    keeps_claim: bool
    beats_trivial: bool | None

    @property
    def degraded(self) -> bool:
        """Whether it fails on either count."""
        return not self.keeps_claim or self.beats_trivial is False


@dataclass(frozen=True, kw_only=True)
class Period:
    """The loss on one period's `rows`, and whether the `alarm` had gone off by its end."""

    period: str
    rows: int
    metric: MetricName
    estimate: float
    alarm: bool


@dataclass(frozen=True, kw_only=True)
class Contest:
    """Two models on the same rows, which trained neither.

    Attributes
    ----------
    metric : str
    rows : int
    own, other : float
        The loss of the model that was evaluated, and of its rival.
    better : {"own", "other", "neither"}
        Which is ahead by more than chance, at the bound's confidence.
    """

    metric: MetricName
    rows: int
    own: float
    other: float
    better: Literal["own", "other", "neither"]


def watched_metric(task: Task) -> Metric:
    """Take the headline, unless that is of ranks or classes as a whole, and not of each row."""
    metric = task.headline
    is_whole = metric.name == CUSTOM or (metric.largest < math.inf == metric.ceiling)
    return task.squared_metric if is_whole else metric


def watched_limit(task: Task, rows: HeldOut | None, confidence: float) -> Limit | None:
    """Bound the metric that an alarm will watch, if that is not the headline."""
    if rows is None or (metric := watched_metric(task)).name == task.headline.name:
        return None
    return Limit(metric.name, upper_limit(metric, rows, 1 - confidence))


def is_above(metric: Metric, rows: HeldOut, claimed: float) -> bool:
    """Say whether one look at some rows refutes a claim."""
    if rows.unit == "windows":  # The claim is already about any one of them.
        return rows.estimate(metric) > claimed
    if (times := rows.structure.times) is not None:  # It is of these rows, and not of later ones.
        rows = rows.take(np.argsort(times, kind="stable")[:: round(rows.overlap)])
        rows = replace(rows, structure=replace(rows.structure, times=None), overlap=1)
    return lower_limit(metric, rows, ONE_LOOK) > claimed


def has_lost_lead(task: Task, rows: HeldOut, guess: HeldOut, ratio: float) -> bool:
    """Say whether a loss that was this `ratio` of the trivial guess's has lost half its lead."""
    tests = [(task.smooth_metric, 1.0)]
    if task.headline.among is None and ratio < 1:
        tests.append((task.headline, (1 + ratio) / 2))
    for metric, most in tests:
        (ours, weights), (theirs, _) = rows.losses(metric), guess.losses(metric)
        allowed = mean_loss(metric, most * guess.estimate(metric)) * theirs / (theirs.mean() or 1)
        if bounds.student(allowed - ours, weights, ONE_LOOK, rows.overlap * rows.inflation) < 0:
            return True
    return False


def watch(
    metric: Metric, rows: HeldOut, dates: Array, claimed: float, every: str
) -> Iterator[Period]:
    """Measure each period, and follow the evidence against the claim from row to row."""
    order = np.argsort(dates, kind="stable")
    rows = rows.take(order)
    counted = np.ones(len(order), bool)
    if metric.among:
        counted = metric.among(rows.truth, rows.predicted)
    first = _first_alarm(metric, rows.take(np.flatnonzero(counted)), claimed)
    alarm = len(order) if first is None else np.flatnonzero(counted)[first]

    length, style = PERIODS[every]
    starts: pl.Series = as_moments(dates[order]).dt.truncate(length)
    for _, own in rows_by_value(starts.to_physical().to_numpy()):
        yield Period(
            period=starts[own[:1]].dt.to_string(style).item(), rows=len(own), metric=metric.name,
            estimate=rows.take(own).estimate(metric), alarm=bool(alarm <= own[-1]),
        )  # fmt: skip


def _first_alarm(metric: Metric, rows: HeldOut, claimed: float) -> int | None:
    """Find the row at which the evidence is enough. A group counts once, at its last row."""
    if not len(rows.truth) or math.isinf(claimed):
        return None
    (losses, weights), ends = rows.losses(metric), np.arange(len(rows.truth))
    if (groups := rows.structure.groups) is not None:
        ends = ends[-1] - np.unique(groups[::-1], return_index=True)[1]
    order, limit = np.argsort(ends), mean_loss(metric, claimed)
    evidence = evidence_above(losses[order], weights[order] / weights.max(), limit, metric.ceiling)
    enough = np.flatnonzero(evidence >= -math.log(EVER) * rows.overlap)
    return int(ends[order][enough[0]]) if len(enough) else None


def mean_loss(metric: Metric, figure: float) -> float:
    """Undo `metric.finish`, as from an RMSE to a mean square."""
    low, high = 0.0, min(max(figure, 1) ** 2, metric.ceiling)
    for _ in range(2_200):
        if (middle := (low + high) / 2) in (low, high):
            break
        low, high = (middle, high) if metric.finish(middle) < figure else (low, middle)
    return high


def contest(
    metrics: tuple[Metric, Metric], own: HeldOut, other: HeldOut, confidence: float
) -> Contest:
    """Compare two models' losses, row by row. Each has its own form of the one metric."""
    other = replace(other, structure=own.structure)
    (ours, weights), (theirs, _) = own.losses(metrics[0]), other.losses(metrics[1])

    def is_less(a: Array, b: Array) -> bool:
        return bounds.student(a - b, weights, (1 - confidence) / 2, own.overlap) < 0

    return Contest(
        metric=metrics[0].name,
        rows=len(own.truth),
        own=own.estimate(metrics[0]),
        other=other.estimate(metrics[1]),
        better="own" if is_less(ours, theirs) else "other" if is_less(theirs, ours) else "neither",
    )
