"""Sections on what each column is worth, and what it does."""

from collections.abc import Iterator, Sequence

import numpy as np
from markupsafe import Markup

from hanka.arrays import Array
from hanka.evaluation.importance import FeatureImportance
from hanka.messages import message, term
from hanka.report import drawing
from hanka.report.blocks import Bar, Bars, Block, Chart, Section, Side, round_ticks
from hanka.report.formatting import about, aside, figure, label, quoted
from hanka.report.sections.results import explained

_MOST_COLUMNS = 15
_GAP = 3  # Empty bins in a row, across which no line is drawn.
_ROWS_HEIGHT = 0.18  # Of a chart.


def of_importance(ranked: Sequence[FeatureImportance], rows: str) -> Iterator[Section]:
    """Rank the columns, and show the effects of those that surely matter."""
    if not ranked:
        return
    metric = ranked[0].metric
    bars = [
        Bar(c.column, figure(metric, c.rise), c.rise, (c.lower, c.upper), _doubt(c))
        for c in ranked[:_MOST_COLUMNS]
    ]
    intro = message("columns.worth", metric=aside(label(metric), explained(metric)))
    yield Section("What each column is worth", rows, [intro, Bars.of(bars, is_share=False)])
    if shown := [c for c in ranked if c.rows and not c.may_be_chance]:
        effects = [
            _effect(c, [x for d in shown if d.output == c.output for x in d.effect]) for c in shown
        ]
        yield Section("What each column does", rows, [message("columns.effects"), Side(effects)])


def _doubt(found: FeatureImportance) -> str:
    return term("may be chance") if found.may_be_chance else ""


def _effect(found: FeatureImportance, reach: list[float]) -> Block:
    """Draw on a scale that has room for `reach`, so that a small effect looks small."""
    is_share = found.is_probability
    ticks = round_ticks(min(reach), max(reach), is_share, 3)
    if is_share:
        what = message("rule.probability", label=quoted(found.output))
    else:
        what = message("columns.prediction", target=quoted(found.output))
    if found.histogram:
        return Chart(_curve(found, ticks), found.column, what, title=found.column)
    bars = [
        Bar(value, figure("error" if is_share else "", x), x, remark=message("phrase.rows", n=n))
        for value, x, n in zip(found.values, found.effect, found.rows, strict=True)
    ]
    mean = float(np.average(found.effect, weights=found.rows))
    return Bars(bars, ticks, about(found.column, what), mean)


def _curve(found: FeatureImportance, up: dict[float, str]) -> Markup:
    axes, counts = drawing.canvas(), np.array(found.histogram)
    (start, end), x = found.span, np.array(found.positions)
    edges = np.linspace(start, end, len(counts) + 1)
    heights = _ROWS_HEIGHT * np.maximum(counts / counts.max(), 0.06 * (counts > 0))
    axes.stairs(heights, edges, fill=True, color=drawing.GREY, transform=axes.get_xaxis_transform())
    is_gap = np.convolve(counts, np.ones(_GAP), "same") == 0
    breaks = np.unique(x.searchsorted(edges[:-1][is_gap]))
    line = (np.insert(np.array(values), breaks, np.nan) for values in (x, found.effect))
    axes.plot(*line, "o-", color=drawing.MAIN, markersize=4, clip_on=False)
    low, high = min(up), max(up)
    axes.set(xlim=found.span, ylim=(low - 1.6 * _ROWS_HEIGHT * (high - low), high))
    return drawing.svg(axes, _dates(edges) if found.role == "date" else None, up)


def _dates(days: Array) -> dict[float, str]:
    ticks = np.linspace(days[0], days[-1], 3)
    moments = (ticks * 1440).astype("M8[m]")
    names = np.datetime_as_string(moments, "D" if np.ptp(ticks) > 4 else "m")
    return {float(x): str(name).replace("T", " ") for x, name in zip(ticks, names, strict=True)}
