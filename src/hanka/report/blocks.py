"""What a page is made of. These hold text and numbers, and the template gives them their form."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

from markupsafe import Markup

_CHARACTERS = 28  # That the narrowest scale has room for.
_WIDEST = 3  # An interval is drawn to so many times the longest bar.


@dataclass(frozen=True)
class Bar:
    """A `value` as a bar and as `text`, perhaps with an interval."""

    name: str
    text: str
    value: float
    interval: tuple[float, float] | None = None
    remark: str = ""
    is_rival: bool = False


@dataclass(frozen=True)
class Bars:
    """Bars from an `origin`, on a scale that runs from the first of its `ticks` to the last."""

    bars: Sequence[Bar]
    ticks: dict[float, str]
    title: str = ""
    origin: float = 0

    @classmethod
    def of(cls, bars: Sequence[Bar], is_share: bool, reach: Sequence[float] = ()) -> Self:
        """Choose a scale that has room for the bars and their intervals, and for `reach`."""
        values = [0, *reach, *(bar.value for bar in bars if math.isfinite(bar.value))]
        most = _WIDEST * max(map(abs, values)) or 1
        ends = (end for bar in bars for end in bar.interval or () if math.isfinite(end))
        values += [min(max(end, -most), most) for end in ends]
        high = max(values) if min(values) < max(values) else 1
        return cls(bars, round_ticks(min(values), high, is_share))

    @property
    def labels(self) -> dict[float, str]:
        """The ticks that have room for their names. The first and the last are always there."""
        ticks, steps = list(self.ticks.items()), len(self.ticks) - 1
        room = _CHARACTERS / (1.5 * max(map(len, self.ticks.values())))  # An end's name turns in.
        fitting = (k for k in range(1, steps) if not steps % k and steps / k <= room)
        return dict(ticks[:: next(fitting, steps)])

    def place(self, value: float) -> float:
        """Find a value on the scale, in percent."""
        low, high = min(self.ticks), max(self.ticks)
        share = ((self.origin if math.isnan(value) else value) - low) / (high - low)
        return round(100 * min(max(share, 0), 1), 1)


@dataclass(frozen=True)
class Table:
    """Rows that each start with a name. `shades` darken the other cells, from 0 to 1."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    shades: Sequence[Sequence[float]] = ()


@dataclass(frozen=True)
class Pairs:
    """Headings, each beside a sentence, as the terminal has them."""

    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Chart:
    """A drawing with no words in it, so that the browser can wrap those and show them as text."""

    svg: Markup
    across: str
    up: str
    legend: Sequence[tuple[str, str]] = ()
    """The name of a colour, and what it stands for."""
    title: str = ""


@dataclass(frozen=True)
class Code:
    """A command."""

    text: str


@dataclass(frozen=True)
class Side:
    """Blocks that stand side by side, where the page is wide enough."""

    blocks: Sequence["Block"]


Block: TypeAlias = str | Bars | Table | Pairs | Chart | Code | Side
"""A string is a paragraph."""


@dataclass(frozen=True)
class Section:
    """A title, which rows its figures are about, and its blocks."""

    title: str
    rows: str
    blocks: Sequence[Block]


def round_ticks(low: float, high: float, is_share: bool = False, most: int = 4) -> dict[float, str]:
    """Cover a range with up to `most` round steps, and name their ends.

    >>> list(round_ticks(0, 0.23, True).values()), list(round_ticks(0, 26_000).values())
    (['0%', '10%', '20%', '30%'], ['0', '10k', '20k', '30k'])
    """
    from matplotlib.ticker import MaxNLocator

    values = list(map(float, MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high)))
    top = max(map(abs, values))
    power = min(int(math.log10(top) // 3), 4) if top >= 1e4 else 0
    unit, suffix = (0.01, "%") if is_share else (1000**power, " kMGT"[power].strip())
    values = [0.0 if abs(value) < 1e-9 * top else value for value in values]
    return {x: f"{x / unit:.10g}{suffix}" if x or is_share else "0" for x in values}
