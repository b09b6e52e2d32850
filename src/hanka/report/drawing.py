"""Charts as SVG, whose colours are the page's and whose only text is their ticks."""

import io
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from markupsafe import Markup

from hanka import charts
from hanka.report.blocks import round_ticks

MAIN, SECOND, GREY = "#000001", "#000002", "#000003"
"""They stand for colours that the page sets, as it is light or dark."""
_COLOURS = {MAIN: "main", SECOND: "second", GREY: "grey", "#000000": "quiet"}
_METADATA = ("Date", "Creator", "Format", "Type")
_WIDTH, _HEIGHT, _CHARACTER = 330, 200, 7.8  # In points. A browser's digits are no wider.

Ticks = Mapping[float, str]


def canvas() -> Any:
    """Make empty axes."""
    return charts.panels(1)[1][0]


def svg(
    axes: Any,
    across: Ticks | None = None,
    up: Ticks | None = None,
    shares: tuple[bool, bool] = (False, False),
) -> Markup:
    """Write axes out. Ticks that are not given are round numbers, or on some axes `shares`."""
    import matplotlib

    limits = axes.get_xlim(), axes.get_ylim()
    across, up = map(_ticks, (across, up), limits, shares)
    # The browser draws the text, so room is made by counting characters, and not by a layout pass.
    overhang = _CHARACTER * max(map(len, across.values()), default=0) / 2 + 2
    left = max(_CHARACTER * max(map(len, up.values()), default=0) + 10, overhang)
    across = _spaced(across, axes, _WIDTH - left - overhang, 2 * overhang + 4)
    axes.set_xticks(list(across), list(across.values()))
    axes.set_yticks(list(up), list(up.values()))
    axes.minorticks_off()
    axes.tick_params(labelsize=11.5)
    axes.set(xlim=limits[0], ylim=limits[1])
    figure, stream = axes.figure, io.StringIO()
    figure.set_layout_engine(None)
    figure.set_size_inches(_WIDTH / 72, _HEIGHT / 72)
    figure.subplots_adjust(left / _WIDTH, 26 / _HEIGHT, 1 - overhang / _WIDTH, 1 - 10 / _HEIGHT)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "hanka"}):
        figure.savefig(stream, format="svg", metadata=dict.fromkeys(_METADATA), transparent=True)
    drawing = stream.getvalue()
    drawing = re.sub(r"<style.*?</style>", "", drawing[drawing.index("<svg") :], flags=re.DOTALL)
    return Markup(re.sub("#00000[0-3]\\b", lambda found: f"var(--{_COLOURS[found[0]]})", drawing))


def _ticks(given: Ticks | None, ends: tuple[float, float], is_share: bool) -> Ticks:
    (low, high), slack = ends, 1e-9 * (ends[1] - ends[0])
    ticks = given or round_ticks(low, high, is_share, 5)
    return {x: name for x, name in ticks.items() if low - slack <= x <= high + slack}


def _spaced(ticks: Ticks, axes: Any, width: float, gap: float) -> Ticks:
    """Keep every tick, or every second or third, so that they are a `gap` apart."""
    points = np.array([[x, 0] for x in ticks]).reshape(-1, 2)
    places = width * (axes.transScale + axes.transLimits).transform(points)[:, 0]
    step = next(k for k in range(1, len(ticks) + 2) if (np.diff(places[::k]) >= gap).all())
    return dict(list(ticks.items())[::step])
