"""A report's charts, as SVG whose text the browser draws. They hold none of the user's words."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from markupsafe import Markup

from hanka import charts
from hanka.diagnosis.diagnosis import Diagnosis, PathLosses
from hanka.evaluation.held_out import HeldOut
from hanka.evaluation.importance import FeatureImportance
from hanka.tasks.metrics import METRICS
from hanka.tasks.task import Task
from hanka.theory.forecast import TIMES

Words = Callable[[str], str]
_METADATA = ("Date", "Creator", "Format", "Type")


def residuals(rows: HeldOut, say: Words) -> Markup:
    """Draw errors against predictions, for a sample of the rows."""
    figure, [axes] = charts.panels(1)
    step = len(rows.truth) // 1_500 + 1
    predicted, truth = rows.predicted[::step, 0], rows.truth[::step, 0]
    axes.axhline(0, color="0.5", linestyle=":")
    axes.plot(predicted, truth - predicted, ".", markersize=3, alpha=0.4)
    return svg(figure, axes, say("predicted"), say("true less predicted"))


def calibration(rows: HeldOut, task: Task, say: Words) -> Markup:
    """Draw what came true against what was predicted, in up to ten equal groups of rows."""
    given, true = task.reliability(rows.truth, rows.predicted)
    groups = np.array_split(given.argsort(), int(np.clip(len(given) // 30, 1, 10)))
    x, y = (np.array([values[group].mean() for group in groups]) for values in (given, true))
    figure, [axes] = charts.panels(1)
    axes.axline((x[0], x[0]), slope=1, color="0.5", linestyle=":")
    axes.plot(x, y, "o-")
    across, up = map(say, task.calibration_axes)
    return svg(figure, axes, across, up)


def learning_curve(found: Diagnosis, say: Words) -> Markup:
    """Draw the loss against the rows, and carry it on with its band."""
    figure, [axes] = charts.panels(1)
    points, forecasts = found.details.curve, [found.forecast(times) for times in TIMES]
    rows, last = [point.rows for point in points], points[-1].held_out
    axes.plot(rows, [point.training or 0 for point in points], "o-", label=say("training"))
    axes.plot(rows, [point.held_out for point in points], "o-", label=say("held out"))
    ahead = [rows[-1], *(f.times * found.rows for f in forecasts)]
    bands = [(last, last, last), *((f.estimate, f.low, f.high) for f in forecasts)]
    middle, low, high = zip(*bands, strict=True)
    axes.plot(ahead, middle, "--", color="C1", label=say("forecast"))
    axes.fill_between(ahead, low, high, color="C1", alpha=0.15, linewidth=0)
    _log_axis(axes, [rows[0], rows[-1], ahead[2], ahead[3]], "{:,.0f}")
    return losses_svg(figure, axes, say("training rows"), forecasts[0].metric, say)


def complexity(path: PathLosses, metric: str, say: Words) -> Markup:
    """Draw the loss against one family's setting."""
    figure, [axes] = charts.panels(1)
    axes.plot(path.values, path.training, ".-", label=say("training"))
    axes.plot(path.values, path.held_out, ".-", label=say("held out"))
    if 0 < 30 * path.values[0] < path.values[-1]:
        _log_axis(axes, path.values[:: len(path.values) // 5 + 1], "{:.3g}")
    return losses_svg(figure, axes, f"{path.family}: {say(path.setting)}", metric, say)


def effect(found: FeatureImportance, say: Words) -> Markup:
    """Draw the mean prediction against a number's or a date's quantiles, evenly spaced."""
    figure, [axes] = charts.panels(1)
    axes.plot(found.effect, "o-")
    step = 1 + len(found.values) * max(map(len, found.values)) // 30
    ticks = [re.sub(r"[^\w.,:/+%-]", " ", value)[:12] for value in found.values]
    axes.set_xticks(range(len(ticks))[::step], ticks[::step], parse_math=False)
    return svg(figure, axes, say("quantiles"), say("mean prediction"))


def _log_axis(axes: Any, ticks: list[Any], style: str) -> None:
    axes.set_xscale("log")
    axes.set_xticks(ticks, map(style.format, ticks))
    axes.minorticks_off()


def losses_svg(figure: Any, axes: Any, x: str, metric: str, say: Words) -> Markup:
    """Finish a chart of a metric."""
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False)
    if METRICS[metric].is_rate:
        axes.yaxis.set_major_formatter(lambda value, _: f"{100 * value:.3g}%")
    return svg(figure, axes, x, say(METRICS[metric].label))


def svg(figure: Any, axes: Any, x: str, y: str, top: float = 0.96, label: str = "") -> Markup:
    """Write a chart, whose `label` for screen readers is by default that of its axes."""
    import matplotlib
    from matplotlib.ticker import EngFormatter, ScalarFormatter

    for axis in (axes.xaxis, axes.yaxis):  # Long numbers would run into each other.
        plain = isinstance(axis.get_major_formatter(), ScalarFormatter)
        if plain and abs(axis.get_view_interval()).max() >= 1e4:
            axis.set_major_formatter(EngFormatter(sep=""))
    axes.set(xlabel=x, ylabel=y)
    # Fixed margins spare a layout pass, whose measure of text the browser would not share.
    figure.set_layout_engine(None)
    figure.set_size_inches(4.4, 3.1)
    figure.subplots_adjust(0.19, 0.16, 0.95, top)
    stream = io.StringIO()
    style = {"svg.fonttype": "none", "svg.hashsalt": x + y}
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(stream, format="svg", metadata=dict.fromkeys(_METADATA))
    drawing = stream.getvalue()
    drawing = re.sub(r"<style.*?</style>", "", drawing[drawing.index("<svg") :], flags=re.DOTALL)
    label = Markup.escape(label or f"{y} / {x}")
    return Markup(drawing.replace("<svg ", f'<svg role="img" aria-label="{label}" ', 1))
