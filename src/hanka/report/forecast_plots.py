"""Charts of a forecaster: its series' past, its backtests, and what it expects."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from markupsafe import Markup

from hanka import charts
from hanka.arrays import Array
from hanka.errors import HankaWarning
from hanka.evaluation.assessment import Assessment
from hanka.forecasting.forecaster import Forecaster
from hanka.forecasting.windows import spread
from hanka.report.plots import Words, losses_svg, svg

_MOST_SERIES = 6
_HORIZONS = 8  # Of the past that is drawn, at least.


def by_step(assessment: Assessment, say: Words) -> Markup:
    """Draw the loss for each step ahead, beside that of the naive forecast."""
    figure, [axes] = charts.panels(1)
    aheads, style = (
        [step.ahead for step in assessment.steps],
        "o-" if len(assessment.steps) < 20 else "-",
    )
    axes.plot(aheads, [step.estimate for step in assessment.steps], style, label=say("model"))
    naive = [step.baseline for step in assessment.steps]
    axes.plot(aheads, naive, style, color="0.55", label=say("naive forecast"))
    axes.locator_params(axis="x", integer=True)
    return losses_svg(figure, axes, say("steps ahead"), assessment.bound.metric, say)


def series(model: Forecaster, say: Words) -> Iterator[tuple[str, Markup]]:
    """Name and draw a few series, from the largest to the smallest."""
    history, live = model.history, model.history.live(model.horizon)
    sizes = np.bincount(history.series, abs(history.y)) / np.maximum(np.bincount(history.series), 1)
    for number in spread(live[np.argsort(-sizes[live], kind="stable")], _MOST_SERIES):
        yield model.reader.names.describe(number), _one(model, number, say)


def _one(model: Forecaster, number: int, say: Words) -> Markup:
    figure, [axes] = charts.panels(1)
    start = model.end - max(_HORIZONS * model.horizon, 60)
    past = model.backtests.panel if model.backtests else model.history
    past = past.take(np.flatnonzero((past.series == number) & (past.steps > start)))
    axes.plot(*_with_gaps(past.steps, past.y), color="0.35", linewidth=1, label=say("past"))
    for i, (steps, predicted) in enumerate(_backtests(model, number, start)):
        label = None if i else say("backtests")
        axes.plot(steps, predicted, ".-", color="C1", linewidth=1.2, markersize=2, label=label)

    steps = model.end + 1 + np.arange(model.horizon)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", HankaWarning)
        expected, *ends = model.at(np.full(len(steps), number), steps, model.usable(0.9)).T
    axes.plot(steps, expected, ".-", color="C0", markersize=3, label=say("forecast"))
    if ends:
        axes.fill_between(steps, *ends, color="C0", alpha=0.2, linewidth=0.5)
    _date_axis(axes, model, past.steps.min(initial=model.end), steps[-1])
    axes.legend(
        frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.45, 0.98), handlelength=1
    )
    return svg(figure, axes, "", "", top=0.88, label=say("past, backtests and forecast"))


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


def _date_axis(axes: Any, model: Forecaster, first: int, last: int) -> None:
    ticks = np.unique(np.linspace(first, model.end, 3).round().astype(np.int64))
    is_long = last - first > 4 * 24 * model.lags.frequency.in_hour
    axes.set_xticks(ticks, [model.date(step)[: 10 if is_long else 16] for step in ticks])
