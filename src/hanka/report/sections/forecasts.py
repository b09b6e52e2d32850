"""Sections on a forecaster: its series' past, its backtests, and what it expects."""

import warnings
from collections.abc import Iterator

import numpy as np

from hanka.arrays import Array
from hanka.errors import HankaWarning
from hanka.evaluation.assessment import Assessment
from hanka.forecasting.forecaster import Forecaster
from hanka.forecasting.windows import spread
from hanka.messages import message, term
from hanka.report import drawing
from hanka.report.blocks import Chart, Section, Side, Table, round_ticks
from hanka.report.forecast_text import some_steps
from hanka.report.formatting import figure, label

_MOST_SERIES, _MOST_STEPS = 6, 8
_HORIZONS = 8  # Of the past that is drawn, at least.


def of_series(model: Forecaster) -> Section:
    """Draw a few series, from the largest to the smallest."""
    history, live = model.history, model.history.live(model.horizon)
    sizes = np.bincount(history.series, abs(history.y)) / np.maximum(np.bincount(history.series), 1)
    shown = spread(live[np.argsort(-sizes[live], kind="stable")], _MOST_SERIES)
    charts = Side([_series(model, number) for number in shown])
    return Section("Past, backtests and forecast", "", [message("data.backtests"), charts])


def of_steps(found: Assessment, rows: str) -> Section:
    """Give the loss for each step ahead, beside that of the naive forecast."""
    axes, name, steps = drawing.canvas(), found.bound.metric, found.steps
    aheads, style = [step.ahead for step in steps], "o-" if len(steps) < 20 else "-"
    axes.plot(aheads, [step.estimate for step in steps], style, color=drawing.MAIN)
    axes.plot(aheads, [step.baseline for step in steps], style, color=drawing.GREY)
    axes.set_ylim(0, 1.08 * axes.get_ylim()[1])
    ticks = {x: text for x, text in round_ticks(1, max(aheads[-1], 4)).items() if x == int(x)}
    ahead, naive = term("steps ahead"), term("naive forecast")
    legend = [("main", term("This model")), ("grey", naive)]
    lines = [
        [
            f"{s.ahead}",
            figure(name, s.estimate),
            figure(name, s.upper, True),
            figure(name, s.baseline),
        ]
        for s in some_steps(steps, _MOST_STEPS)
    ]
    table = Table([ahead, term("This model"), term("Bound"), naive], lines)
    both = Side([Chart(drawing.svg(axes, ticks), ahead, label(name), legend), table])
    return Section("By steps ahead", rows, [message("data.steps", metric=label(name)), both])


def _series(model: Forecaster, number: int) -> Chart:
    axes, start = drawing.canvas(), model.end - max(_HORIZONS * model.horizon, 60)
    past = model.backtests.panel if model.backtests else model.history
    past = past.take(np.flatnonzero((past.series == number) & (past.steps > start)))
    axes.plot(*_with_gaps(past.steps, past.y), color=drawing.GREY, linewidth=1.2)
    legend = [("grey", term("past")), ("main", term("forecasts"))]
    for steps, predicted in (tested := list(_backtests(model, number, start))):
        axes.plot(steps, predicted, ".-", color=drawing.SECOND, linewidth=1.2, markersize=2)
    legend[1:1] = [("second", term("backtests"))] * bool(tested)

    steps = model.end + 1 + np.arange(model.horizon)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", HankaWarning)
        expected, *ends = model.at(np.full(len(steps), number), steps, model.usable(0.9)).T
    axes.plot(steps, expected, ".-", color=drawing.MAIN, markersize=3)
    if ends:
        axes.fill_between(steps, *ends, color=drawing.MAIN, alpha=0.25, linewidth=0.5)
    picture = drawing.svg(axes, _dates(model, past.steps.min(initial=model.end), steps[-1]))
    across, up = model.reader.time.name, model.schema.target.names[0]
    return Chart(picture, across, up, legend, model.reader.names.describe(number))


def _backtests(model: Forecaster, number: int, start: int) -> Iterator[tuple[Array, Array]]:
    """Give the latest windows that do not overlap."""
    if not (tested := model.backtests):
        return
    windows, free = tested.windows, model.end
    own = tested.panel.series[windows.queries.origins] == number
    for cutoff in np.unique(windows.cutoffs[own & (windows.cutoffs >= start)])[::-1]:
        if cutoff + model.horizon <= free:
            rows, free = own & (windows.cutoffs == cutoff), cutoff
            yield windows.queries.steps[rows], tested.predicted[rows, 0]


def _with_gaps(steps: Array, values: Array) -> tuple[Array, Array]:
    """Break the line wherever a step is missing."""
    after = np.flatnonzero(np.diff(steps) > 1) + 1
    return np.insert(steps, after, steps[after] - 1), np.insert(values, after, np.nan)


def _dates(model: Forecaster, first: int, last: int) -> dict[float, str]:
    ticks = np.unique(np.linspace(first, model.end, 3).round().astype(np.int64))
    is_long = last - first > 4 * 24 * model.lags.frequency.in_hour
    return {step: model.date(step)[: 10 if is_long else 16] for step in ticks.tolist()}
