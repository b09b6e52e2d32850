"""Sections on an assessment's held-out rows. All their figures are that assessment's."""

import math
from collections.abc import Iterator

import numpy as np

from hanka.arrays import Array
from hanka.evaluation.assessment import Assessment
from hanka.evaluation.held_out import HeldOut
from hanka.messages import joined, message, term
from hanka.model.model import Model
from hanka.report import decisions, drawing
from hanka.report.blocks import Bar, Bars, Block, Chart, Pairs, Section, Table
from hanka.report.formatting import (
    about,
    aside,
    figure,
    label,
    named,
    percent,
    probability,
    quoted,
    span,
)
from hanka.report.summary import tested
from hanka.tasks.decision_rules import Rule
from hanka.tasks.metrics import METRICS, TOP_PERCENTS
from hanka.tasks.task import Task

_MOST_IN_MATRIX, _MOST_CONFUSIONS, _MOST_DOTS, _MOST_PERIODS = 4, 10, 1_500, 60


def of_assessment(found: Assessment, task: Task | None, model: Model | None) -> Iterator[Section]:
    """Give the figures, and then whatever else was measured on the same rows."""
    rows, said = found.held_out, measured(found)
    yield Section("The figures", said, list(_figures(found, task, model)))
    if rows and task and not found.steps and rows.source == found.bound.source:
        yield Section("Where it goes wrong", said, list(_errors(rows, task)))
        title = "Can its numbers be taken as they are?"
        yield Section(title, said, [message("errors.calibration"), _calibration(rows, task)])
    if found.intervals and found.bound.source != "training":
        title = message("finding.title", label=quoted(found.positive))
        yield Section(title, said, list(_detection(found)))
    if found.slices:
        yield Section("Results by slice", said, list(_slices(found)))
    if found.periods:
        yield Section("Results over time", said, list(_periods(found)))


def measured(found: Assessment) -> str:
    """Say which rows the figures are of."""
    if (rows := found.held_out) and rows.unit != "rows":
        return message(f"page.{rows.unit}", tested=tested(found), n=len(rows.truth))
    return message("page.measured", tested=tested(found))


def explained(metric: str) -> str:
    """Say in plain words what a metric is."""
    return message(f"meaning.{metric.partition(':')[0]}")


def _figures(found: Assessment, task: Task | None, model: Model | None) -> Iterator[Block]:
    bound, name, bars = found.bound, found.bound.metric, []
    for own in found.bounds:
        upper = figure(name, own.upper, up=True)
        bars.append(Bar(
            message("figures.model_for", assumes=term(own.assumes)), figure(name, own.estimate),
            own.estimate, None if math.isinf(own.upper) else (own.estimate, own.upper),
            message("figures.at_most", upper=upper, n=own.n, unit=term(own.unit)),
        ))  # fmt: skip
    if name != "false_alarms":
        guess = term("naive forecast" if found.steps else "The same answer for every row")
        bars.append(Bar(guess, figure(name, found.baseline), found.baseline, is_rival=True))
    yield message("figures.intro", metric=label(name), meaning=explained(name))
    yield Bars.of(bars, METRICS[name].is_rate)
    if not math.isinf(bound.upper):
        yield message(f"figures.{bound.kind}", confidence=percent(bound.confidence))
    lines = [*(("Rates", decisions.rate_sentence(rate)) for rate in found.rates)]
    lines += decisions.of_model(model) if model else ()
    others = [m for m in found.metrics if m != name and not m.startswith("lift")]
    for other in others:
        of_class = quoted(found.positive) if other in found.intervals else ""
        said = aside(named(other, found.metrics[other]), of_class)
        lines.append(("Metrics", about(said, explained(other))))
    yield Pairs(lines)
    if task and type(task.rule) is not Rule and "error" in others:
        yield message("figures.trade")


def _errors(rows: HeldOut, task: Task) -> Iterator[Block]:
    if (counts := task.confusion(rows.truth, rows.predicted)) is None:
        yield message("errors.residuals", target=quoted(task.outputs[0]))
        yield _residuals(rows)
        return
    names = list(map(str, task.outputs))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    if len(names) <= _MOST_IN_MATRIX and max(map(len, names)) <= 60 // len(names):
        lines = [[name, *(f"{n:,}" for n in own)] for name, own in zip(names, counts, strict=True)]
        yield message("errors.matrix")
        yield Table(["", *names], lines, shares.tolist())
    else:
        yield from _confusions(names, counts * (1 - np.eye(len(names), dtype=int)), shares)
    if rest := len(rows.truth) - counts.sum():
        yield message("errors.unanswered", n=rest)


def _confusions(names: list[str], wrong: Array, shares: Array) -> Iterator[Block]:
    most = min(_MOST_CONFUSIONS, np.count_nonzero(wrong))
    cells = np.unravel_index(np.argsort(-wrong.ravel(), kind="stable")[:most], wrong.shape)
    if not most:
        yield message("errors.none")
        return
    bars = [
        Bar(
            f"{names[i]} → {names[j]}", f"{wrong[i, j]:,}", wrong[i, j],
            remark=message("errors.of_class", share=f"{shares[i, j]:.0%}"),
        )
        for i, j in zip(*cells, strict=True)
    ]  # fmt: skip
    yield message("errors.commonest", shown=wrong[cells].sum(), n=wrong.sum())
    yield Bars.of(bars, is_share=False, reach=[3])


def _residuals(rows: HeldOut) -> Chart:
    axes, step = drawing.canvas(), len(rows.truth) // _MOST_DOTS + 1
    predicted, truth = rows.predicted[::step, 0], rows.truth[::step, 0]
    axes.axhline(0, color=drawing.GREY, linestyle=":")
    axes.plot(predicted, truth - predicted, ".", color=drawing.MAIN, markersize=3, alpha=0.5)
    return Chart(drawing.svg(axes), term("predicted"), term("true less predicted"))


def _calibration(rows: HeldOut, task: Task) -> Chart:
    """Draw what came true against what was predicted, in up to ten equal groups of rows."""
    given, true = task.reliability(rows.truth, rows.predicted)
    groups = np.array_split(given.argsort(), int(np.clip(len(given) // 30, 1, 10)))
    x, y = (np.array([values[group].mean() for group in groups]) for values in (given, true))
    are_shares, axes = true.dtype == bool, drawing.canvas()
    ends = [0, 1] if are_shares else [min(*x, *y), max(*x, *y)]
    axes.plot(ends, ends, color=drawing.GREY, linestyle=":")
    axes.plot(x, y, "o-", color=drawing.MAIN, markersize=4)
    across, up = map(term, task.calibration_axes)
    if are_shares and len(task.outputs) == 2:
        across = message("rule.probability", label=quoted(task.outputs[1]))
    return Chart(drawing.svg(axes, shares=(are_shares, are_shares)), across, up)


def _detection(found: Assessment) -> Iterator[Block]:
    lifts = {name: found.metrics[name] for name in (f"lift_{n}" for n in TOP_PERCENTS)}
    bars = [
        Bar(label(name), f"{lift:.1f}×", lift, (found.intervals[name][0], found.intervals[name][1]))
        for name, lift in lifts.items()
    ]
    yield message("finding.lift", confidence=percent(found.bound.confidence))
    yield Bars.of(bars, is_share=False)
    if found.operating_points:
        rows = [
            [probability(p.threshold), *(f"{x:.1%}" for x in (p.flagged, p.precision, p.recall))]
            for p in found.operating_points
        ]
        yield message("finding.thresholds")
        yield Table(list(map(term, ("threshold", "share flagged", "precision", "recall"))), rows)


def _slices(found: Assessment) -> Iterator[Block]:
    for column, metric, slices in decisions.by_column(found.slices):
        bars = []
        for s in slices:
            said = [message("phrase.rows", n=s.rows), span(metric, s.lower, s.upper)]
            text, remark = figure(metric, s.estimate), joined(said, "semicolon")
            bars.append(Bar(s.value, text, s.estimate, (s.lower, s.upper), remark))
        confidence = percent(found.bound.confidence)
        yield message(
            "slices.intro", metric=label(metric), column=quoted(column), confidence=confidence
        )
        yield Bars.of(bars, METRICS[metric].is_rate)


def _periods(found: Assessment) -> Iterator[Block]:
    metric, bars = found.periods[0].metric, []
    for p in found.periods[-_MOST_PERIODS:]:
        remark = joined([message("phrase.rows", n=p.rows), *[term("alarm")] * p.alarm], "semicolon")
        bars.append(
            Bar(p.period, figure(metric, p.estimate), p.estimate, None, remark, not p.alarm)
        )
    yield message("slices.course", metric=label(metric), n=len(bars))
    yield Bars.of(bars, METRICS[metric].is_rate)
