"""Sections on a diagnosis. It is of the training rows, so its figures are given as shares."""

from collections.abc import Iterator

import numpy as np

from hanka.diagnosis.diagnosis import Diagnosis, PathLosses
from hanka.messages import message, term
from hanka.report import drawing
from hanka.report.blocks import Bar, Bars, Block, Chart, Section, Side, Table, round_ticks
from hanka.report.formatting import label
from hanka.tasks.decision_rules import Rule
from hanka.theory.forecast import TIMES

_LEGEND = (("second", "on rows that it learned from"), ("main", "on rows that it had not seen"))


def of_diagnosis(found: Diagnosis, rows: str) -> Iterator[Section]:
    """Say what more rows would buy, why the error is what it is, and whether less would do."""
    if found.curve[-1].held_out:  # With no error, there is nothing to take shares of.
        yield Section("Would more rows help?", rows, list(_more_rows(found)))
    yield Section("Why the error is what it is", rows, list(_parts(found)))
    if blocks := list(_simpler(found)):
        yield Section("Would a simpler model do?", rows, blocks)


def _more_rows(found: Diagnosis) -> Iterator[Block]:
    axes, points, now = drawing.canvas(), found.details.curve, found.forecast(1).estimate or 1
    sizes = [point.rows / found.rows for point in points]
    axes.plot(sizes, [(p.training or 0) / now for p in points], "o-", color=drawing.SECOND)
    axes.plot(sizes, [p.held_out / now for p in points], "o-", color=drawing.MAIN)
    gains = [found.gain(times) for times in TIMES]
    middle, high, low = 1 - np.array([(0, 0, 0), *gains]).T
    axes.plot(
        [sizes[-1], 1, *TIMES], [points[-1].held_out / now, *middle], "--", color=drawing.MAIN
    )
    axes.fill_between([1, *TIMES], low, high, color=drawing.MAIN, alpha=0.2, linewidth=0)
    axes.set(xscale="log", ylim=(0, 1.08 * axes.get_ylim()[1]))
    ticks = {0.25: "¼×", 0.5: "½×", 1: "1×"} | {times: f"{times}×" for times in TIMES}
    metric = label(found.task.default_metric.name)
    across, legend = term("rows, as a multiple of today's"), [(c, term(s)) for c, s in _LEGEND]
    chart = Chart(drawing.svg(axes, ticks, shares=(False, True)), across, metric, legend)
    rows = [
        [f"{times}×", f"{gain:.0%}", message("phrase.span", low=f"{a:.0%}", high=f"{b:.0%}")]
        for times, (gain, a, b) in zip(TIMES, gains, strict=True)
    ]
    yield message("curve.intro", metric=metric)
    if type(found.task.rule) is not Rule:
        yield message("curve.likeliest")
    yield Side([chart, Table(list(map(term, ("Rows", "Error falls by", "Likely range"))), rows)])


def _parts(found: Diagnosis) -> Iterator[Block]:
    advice = found.advice
    parts = (
        ("Variance", advice.variance, message("curve.variance")),
        ("Bias, at least", advice.bias, message("curve.bias")),
        ("Noise, at most", advice.noise, message("curve.noise")),
    )
    yield message("curve.parts")
    bars = [Bar(term(name), f"{share:.0%}", share, remark=said) for name, share, said in parts]
    yield Bars.of(bars, is_share=True, reach=[1])
    if found.separable is not None:
        yield message("curve.separable" if found.separable else "curve.inseparable")


def _simpler(found: Diagnosis) -> Iterator[Block]:
    details, metric = found.details, label(found.task.default_metric.name)
    if len(details.rivals) > 1 and (own := details.rivals[found.learner]):
        bars = [
            Bar(term(name), f"{loss / own:.0%}", loss / own, is_rival=name != found.learner)
            for name, loss in details.rivals.items()
        ]
        yield message("curve.simpler", metric=metric, simplest=term(details.simplest_good))
        yield Bars.of(bars, is_share=True)
    if details.path and min(details.path.held_out):
        yield message("curve.path", family=details.path.family)
        yield _path(details.path, metric)


def _path(path: PathLosses, metric: str) -> Chart:
    axes, best, ticks = drawing.canvas(), min(path.held_out), None
    axes.plot(path.values, np.divide(path.training, best), ".-", color=drawing.SECOND)
    axes.plot(path.values, np.divide(path.held_out, best), ".-", color=drawing.MAIN)
    axes.set_ylim(0, max(round_ticks(0, min(axes.get_ylim()[1], 4))))
    if 0 < 30 * path.values[0] < path.values[-1]:
        axes.set_xscale("log")
        ticks = {
            x: f"{x:,.0f}" if x >= 100 else f"{x:.2g}"
            for x in path.values[:: len(path.values) // 5 + 1]
        }
    legend = [(colour, term(said)) for colour, said in _LEGEND]
    return Chart(drawing.svg(axes, ticks, shares=(False, True)), term(path.setting), metric, legend)
