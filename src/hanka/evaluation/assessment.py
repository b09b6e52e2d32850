"""The one judge. Every bound that hanka states on a model comes from `assess`."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields, replace
from functools import partial

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.data.encoded import Encoded, Predictions
from hanka.display import HTMLRepr
from hanka.errors import TooFewRowsError
from hanka.evaluation.bound import Bound, beats, kind_of, upper_limit
from hanka.evaluation.detection import (
    OperatingPoint,
    measure_detection,
    neglected,
    operating_points,
)
from hanka.evaluation.held_out import HeldOut
from hanka.evaluation.importance import FeatureImportance
from hanka.evaluation.monitoring import Contest, Period, Verdict
from hanka.evaluation.slices import Slice
from hanka.evaluation.steps import Step
from hanka.messages import Notice, message, notice
from hanka.options import check_confidence
from hanka.tasks.decision_rules import ThresholdRule
from hanka.tasks.metrics import Metric, MetricName
from hanka.tasks.task import Task

SURE = {"rows": 0.99, "groups": 0.99, "windows": 0.85}
"""Of beating the trivial guess. A history has few windows, and a wrong no costs accuracy."""


@dataclass(frozen=True, kw_only=True)
class Assessment(HTMLRepr):
    """A model's results on rows that it did not train on.

    Attributes
    ----------
    bound : Bound
        The headline: the chosen metric, and its upper limit on new data.
    baseline : float
        The same metric for the best constant guess, or for a forecast the best naive one.
    metrics : dict
        The usual metrics, as measured. With two classes or a `positive` one, also its `precision`,
        `recall`, `f1`, `average_precision`, and `lift_1`, `lift_5` and `lift_10`.
    intervals : dict
        For each of those last, the ends of an interval at the bound's confidence.
    positive : str
        The class that they are about: the one that was named, or else the rarer.
    beats_baseline : bool
        Whether the model is better than the constant guess by more than chance.
    other_bounds : tuple of Bound
        Where rows are tied or repeat others, the smaller bounds that the headline passed over.
    notices : tuple of Notice
    rates : tuple of Bound
        With a `positive` class, its false alarms and its misses. Recall is one less the misses.
    slices : tuple of Slice
        The results for each value of the columns in `by`.
    importance : tuple of FeatureImportance
        If it was asked for, what each column is worth, the most important first.
    steps : tuple of Step
        For a forecast, the results for each step ahead.
    verdict : Verdict
        From `evaluate`: whether the model keeps its claim, and beats the trivial guess.
    periods : tuple of Period
        With `every`, the course of the loss.
    contest : Contest
        With `against`, which of the two models is better.
    """

    bound: Bound
    baseline: float
    metrics: dict[MetricName, float]
    beats_baseline: bool
    other_bounds: tuple[Bound, ...] = ()
    notices: tuple[Notice, ...] = ()
    rates: tuple[Bound, ...] = ()
    slices: tuple[Slice, ...] = ()
    importance: tuple[FeatureImportance, ...] = ()
    positive: str = ""
    intervals: dict[MetricName, tuple[float, ...]] = field(default_factory=dict)
    operating_points: tuple[OperatingPoint, ...] = ()
    steps: tuple[Step, ...] = ()
    verdict: Verdict | None = field(default=None, compare=False)
    periods: tuple[Period, ...] = field(default=(), compare=False)
    contest: Contest | None = field(default=None, compare=False)
    subsets: tuple[HeldOut, ...] = field(default=(), compare=False, repr=False)
    task: Task | None = field(default=None, compare=False, repr=False)
    """The predictions that were judged, and how. A model file keeps neither."""

    @property
    def degraded(self) -> bool:
        """Whether `evaluate` found that the model has got worse."""
        return bool(self.verdict and self.verdict.degraded)

    @property
    def held_out(self) -> HeldOut | None:
        """The predictions that gave the headline."""
        return next(iter(self.subsets), None)

    @property
    def bounds(self) -> tuple[Bound, ...]:
        """The largest bound for each kind of new rows that was tested, the headline first."""
        every = (self.bound, *self.other_bounds)
        return tuple(
            b for i, b in enumerate(every) if all(b.assumes != c.assumes for c in every[:i])
        )

    @property
    def thresholds(self) -> pl.DataFrame:
        """What it would give to flag the rows whose probability of `positive` is at a `threshold`.

        The columns are that, the share `flagged`, `precision`, `recall`, `false_alarms` and `f1`.
        They carry no bound: to sign off a threshold, fit with `max_fpr` or `cost`.
        """
        columns = {column.name: pl.Float64 for column in fields(OperatingPoint)}
        return pl.DataFrame(list(map(asdict, self.operating_points)), columns)

    def noting(self, *notices: Notice) -> "Assessment":
        """Add notices."""
        return replace(self, notices=self.notices + notices)


def assess(
    predictions: Predictions,
    task: Task,
    constant: Array | None,
    confidence: float,
    *,
    fallback: Assessment | None = None,
    tried: int | None = None,
    spent: int = 0,
) -> Assessment:
    """Say what predictions allow to be claimed.

    Rows that may not test are dropped. The rest are judged with their duplicates and without, and
    any that stand for more of what was seen are judged apart. The largest bound leads.

    Parameters
    ----------
    constant : ndarray
        The best prediction that ignores the inputs. By default, that of these rows.
    fallback : Assessment, optional
        What speaks for the distinct rows if too few of these are distinct.
    tried : int, optional
        How many models these same rows chose among.
    spent : int
        How many of the rows helped to name those models.
    """
    check_confidence(confidence)
    rows, whole = predictions.rows, HeldOut.of(predictions)
    if constant is None:
        constant = task.loss.predict(task.loss.constant(task.encode(rows.truth), whole.weights))
    measure = partial(_measure, task, constant, confidence, rows, tried, spent)
    every, distinct = whole.take(predictions.testable), whole.take(predictions.distinct)
    copies, notices = len(every.truth) - len(distinct.truth), list(rows.notices)

    known = predictions.familiar
    familiar = known and replace(HeldOut.of(known).take(known.testable), is_familiar=True)
    if not rows.testable[predictions.testable].all():
        notices.append(notice("labels.only_picked"))
    if familiar and not len(predictions.testable):
        found, familiar = measure(familiar), None
    elif not copies or (_set_threshold(task, whole) and rows.duplicates.natural):
        found = measure(every)
    elif predictions.source == "cross-validated":
        found = _worst(map(measure, [distinct, *_weighted_by_copies(predictions, distinct)]))
    elif predictions.source == "training":
        found = _worst(map(measure, [every, distinct]))
    elif _set_threshold(task, whole):
        found = _worst(map(measure, [distinct, every]))
        notices.append(notice("repeats.limit", n=copies))
    elif not predictions.has_enough_distinct and rows.duplicates.natural:
        found = measure(every)
        notices.append(notice("repeats.natural", seen=_repeats(predictions)))
    else:
        if fallback is None or predictions.has_enough_distinct:
            rival, basis = measure(distinct), message("rows.other", n=len(distinct.truth))
        elif fallback.bound.confidence != confidence and fallback.subsets:
            rival, basis = _worst(map(measure, fallback.subsets)), message("rows.fallback")
        else:
            rival, basis = _restated(fallback, confidence), message("rows.fallback")
        every = replace(every, has_seen=bool(rows.duplicates.seen.any()))
        found = _worst([with_copies := measure(every), rival])
        code = "repeats.covered" if found.bound is with_copies.bound else "repeats.larger"
        notices.append(notice(code, seen=_repeats(predictions), basis=basis))
    if familiar:
        found = _beside(found, measure(familiar))
    if found.bound.has_long_tail:
        notices.append(notice("labels.long_tail"))
    if not found.beats_baseline:
        notices.append(notice("chance.constant" if whole.baseline is None else "chance.naive"))
    if (led := found.held_out) is None:
        return replace(found, notices=tuple(notices))
    found = replace(found, notices=(*neglected(task, led), *notices))
    return _with_detection(found, task, led, task.detected(constant))


def _with_detection(
    found: Assessment, task: Task, rows: HeldOut, positive: int | None
) -> Assessment:
    if positive is None or not 0 < (rows.truth == positive).sum() < len(rows.truth):
        return found
    figures = measure_detection(replace(task.rule, positive=positive), rows, found.bound.confidence)
    return replace(
        found,
        metrics=found.metrics | {name: figure[0] for name, figure in figures.items()},
        positive=str(task.outputs[positive]),
        intervals={name: figure[1:] for name, figure in figures.items()},
        operating_points=operating_points(rows, positive),
    )


def _measure(
    task: Task,
    constant: Array,
    confidence: float,
    of: Encoded,
    tried: int | None,
    spent: int,
    held_out: HeldOut,
) -> Assessment:
    """Judge one set of rows, beside the constant guess."""

    def bound(metric: Metric) -> Bound:
        rows = held_out.counted_by(metric)
        return Bound(
            metric=metric.name,
            estimate=rows.estimate(metric),
            upper=upper_limit(metric, rows, (1 - confidence) / (tried or 1), spent),
            confidence=confidence,
            n=rows.units,
            unit=rows.unit,
            assumes=_assumed(of, rows, tried),
            kind=kind_of(metric, rows),
            source=rows.source,
        )

    headline = bound(metric := task.headline)
    if isinstance(task.rule, ThresholdRule) and _set_threshold(task, held_out):
        headline = replace(headline, upper=task.rule.limit)
    everywhere = (guess := held_out.guessed(constant)).predicted
    baseline, rivals = guess.estimate(metric), [metric]
    if metric.of_one_class and metric.among:  # The best that a constant can do is to flag all.
        flagged = np.broadcast_to(np.arange(len(constant)) == task.rule.positive, everywhere.shape)
        baseline, rivals = replace(held_out, predicted=flagged).estimate(metric), []
    elif metric.among:  # A threshold means nothing to a constant, so it names its likeliest class.
        same_rows = np.flatnonzero(metric.among(held_out.truth, held_out.predicted))
        baseline, rivals = guess.take(same_rows).estimate(task.default_metric), []
    if metric.is_rate or metric.of_one_class:  # A useful model may differ only in its odds.
        rivals.append(task.smooth_metric)
    return Assessment(
        bound=headline,
        baseline=baseline,
        metrics=task.figures(held_out.estimate, everywhere),
        beats_baseline=any(beats(rival, held_out, guess, SURE[held_out.unit]) for rival in rivals),
        rates=tuple(map(bound, task.rule.rates)),
        subsets=(held_out,),
        task=task,
    )


def _assumed(rows: Encoded, held_out: HeldOut, tried: int | None) -> str:
    """Say which new rows a bound is about."""
    design, structure = rows.design, held_out.structure
    said: str = message("assumes.rows" if structure.groups is None else "assumes.groups")
    if design.dependence:
        said = design.dependence.describe(held_out.is_familiar)
    elif design.vouched:
        said = message("assumes.vouched", claim=said)
    if held_out.source == "backtest":
        said = message("assumes.forecast")
    if structure.times is not None:
        said = message("assumes.time", claim=said)
        if held_out.source in ("backtest", "cross-validated"):
            said = message("assumes.backtests", claim=said)
    if tried and held_out.source == "training":
        said = message("assumes.rules", claim=said, n=f"{tried:.3g}")
    elif tried:
        said = message("assumes.candidates", claim=said, n=tried)
    return message("assumes.caveat", claim=said, caveat=rows.caveat) if rows.caveat else said


def _beside(novel: Assessment, familiar: Assessment) -> Assessment:
    """Answer both questions. Rates, like the rule's limit, are of new groups or later rows."""
    if familiar.bound.upper <= novel.bound.upper:
        return replace(novel, other_bounds=(*novel.other_bounds, familiar.bound))
    if novel.task and isinstance(novel.task.rule, ThresholdRule):
        return novel
    return replace(_worst([familiar, novel]), beats_baseline=novel.beats_baseline)


def _set_threshold(task: Task, held_out: HeldOut) -> bool:
    """Say whether these rows chose the threshold. They show its limit, but no less."""
    sealed = held_out.source == "sealed" and not held_out.is_familiar
    return isinstance(task.rule, ThresholdRule) and sealed


def _worst(assessments: Iterable[Assessment]) -> Assessment:
    """Lead with the largest bound, or the first of equals, and take each rate at its largest."""
    worst, *others = ranked = sorted(assessments, key=lambda found: -found.bound.upper)
    rates = zip(*(found.rates for found in ranked), strict=True)
    return replace(
        worst,
        rates=tuple(max(same, key=lambda rate: rate.upper) for same in rates),
        other_bounds=tuple(found.bound for found in others),
        subsets=worst.subsets and tuple(rows for found in ranked for rows in found.subsets),
    )


def _weighted_by_copies(predictions: Predictions, distinct: HeldOut) -> list[HeldOut]:
    """Let each row count for its copies too. Those share its fold, so they are no new tests."""
    rows, testable = predictions.rows, predictions.testable
    first, which = rows.duplicates.take(testable).distinct()
    weights = np.bincount(which, rows.structure.take(testable).weights)[np.argsort(first)]
    weighted = replace(distinct.structure, weights=weights.astype(float))
    return [replace(distinct, structure=weighted)] if np.ptp(weights) else []


def _restated(saved: Assessment, confidence: float) -> Assessment:
    """Give an earlier assessment at no more than its own confidence."""
    if confidence > saved.bound.confidence:
        raise TooFewRowsError(
            "Too few of these rows are new to the model, and what it showed in training has "
            "{confidence}% confidence. Give new rows, or ask for no more.",
            confidence=f"{100 * saved.bound.confidence:g}",
        )
    bound, *rates = (replace(b, confidence=confidence) for b in (saved.bound, *saved.rates))
    return replace(saved, bound=bound, rates=tuple(rates), slices=(), importance=())


def _repeats(predictions: Predictions) -> str:
    testable = predictions.testable
    seen, rows = predictions.rows.duplicates.seen[testable].sum(), len(testable)
    said = message("repeats.seen", rows=message(f"rows.{predictions.source}", n=rows), n=seen)
    copies = rows - seen - len(predictions.distinct)
    return message("repeats.seen_and_copies", seen=said, n=copies) if copies else said
