"""Pictures of arrays. Matplotlib is imported on first use, and no global state is touched."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hanka.arrays import Array
from hanka.errors import check_choice, printable
from hanka.files import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMATS = (".png", ".svg", ".pdf")
_MOST_POINTS = 5_000
_FONTS = ("Hiragino Sans", "Yu Gothic", "Meiryo", "Noto Sans CJK JP", "IPAexGothic", "IPAGothic")


def panels(count: int) -> tuple["Figure", list["Axes"]]:
    """Make a row of empty charts."""
    from matplotlib.figure import Figure

    figure = Figure((4.4 * count, 3.6), layout="constrained")
    found = list(figure.subplots(1, count, squeeze=False)[0])
    for axes in found:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, found


def label(axes: "Axes", x: str, y: str) -> None:
    """Name the axes. A user's `$` stays a dollar, and Japanese takes a font that has it."""
    from matplotlib.font_manager import fontManager

    fonts = ["sans-serif", *(name for name in _FONTS if name in fontManager.get_font_names())]
    axes.set_xlabel(printable(x), parse_math=False, fontfamily=fonts)
    axes.set_ylabel(printable(y), parse_math=False, fontfamily=fonts)


def curve(axes: "Axes", x: Array, y: Array, along: Array, fitted: Array, band: Any = None) -> None:
    """Draw points, a line through them for each target, and perhaps its band."""
    step = len(x) // _MOST_POINTS + 1
    axes.plot(x[::step], y[::step], "o", markersize=4 if len(x) < 500 else 1, color="0.35")
    lines = axes.plot(along, fitted)
    if band is not None:
        reach = np.ptp(y) / 2 or 1
        by_line = (edge.reshape(len(along), -1).T for edge in band)
        low, high = (np.clip(edge, y.min() - reach, y.max() + reach) for edge in by_line)
        for line, *edges in zip(lines, low, high, strict=True):
            axes.fill_between(along, *edges, color=line.get_color(), alpha=0.15, linewidth=0)


def path(axes: "Axes", values: Array, train: Array, held_out: Array, best: float | None) -> None:
    """Draw training and held-out loss along a setting, and mark the one that was chosen."""
    axes.plot(values, train, ".-", label="training")
    axes.plot(values, held_out, ".-", label="held out")
    if best is not None:
        axes.axvline(best, color="0.5", linestyle=":")
    finite = held_out[np.isfinite(held_out)]
    if len(finite) and (top := 2 * max(train.max(), finite.min())) and finite.max() > top:
        axes.set_ylim(0, top)  # An overfitted model's loss would flatten the rest.
    axes.legend(frameon=False)


def check_format(file: Path) -> None:
    """Refuse a kind of picture that cannot be written."""
    check_choice("kind of picture", file.suffix.lower(), FORMATS)


def save(figure: "Figure", file: Path) -> None:
    """Write a picture atomically."""
    with replacing(file) as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(stream, format=file.suffix[1:].lower(), dpi=130)
