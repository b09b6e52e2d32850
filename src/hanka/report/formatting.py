"""Numbers and lists as people read them."""

import math
from collections.abc import Sequence
from typing import TypeAlias

from hanka.errors import WHOLE, more, quote
from hanka.messages import joined, message, term
from hanka.tasks.metrics import METRICS

Line: TypeAlias = tuple[str, str]
"""A heading and a sentence."""


def figure(metric: str, value: float, up: bool | None = None) -> str:
    """Write a figure to a sensible number of digits. A bound is rounded `up` or down, to stay true.

    >>> figure("error", 0.1234), figure("error", 0.1234, up=True), figure("rmse", 25123.4)
    ('12.3%', '12.4%', '25,123')
    """
    is_rate = metric in METRICS and METRICS[metric].is_rate
    value, unit, digits = (100 * value, "%", 3) if is_rate else (value, "", 4)
    if math.isnan(value):
        return term("unknown")
    if math.isinf(value):
        return "∞"
    if not value or not 1e-6 < abs(value) < 1e15:
        return f"{value * (1.001 if up else 1):.4g}{unit}"
    places = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    if up is not None:
        value = (math.ceil if up else math.floor)(round(value * 10**places, 6)) / 10**places
    return f"{value:,.{places}f}{unit}"


def percent(share: float) -> str:
    """Write a share that a user chose, with all its digits."""
    return f"{100 * share:g}%"


def quoted(name: object) -> str:
    """Put a name in quotes, whole."""
    return quote(name, WHOLE)


def label(metric: str) -> str:
    """Name a metric."""
    return term(METRICS[metric].label)


def named(metric: str, value: float) -> str:
    """Write a figure after its metric's name."""
    return message("phrase.named", name=label(metric), value=figure(metric, value))


def aside(text: str, remark: str) -> str:
    """Put a remark, if there is one, in brackets."""
    return message("phrase.aside", text=text, aside=remark) if remark else text


def about(topic: str, text: str) -> str:
    """Put a colon between a topic and what is said of it."""
    return message("phrase.about", topic=topic, text=text)


def span(metric: str, low: float, high: float) -> str:
    """Write an interval, which rounding does not narrow."""
    return message(
        "phrase.span", low=figure(metric, low, False), high=figure(metric, high, up=True)
    )


def listed(names: Sequence[str], most: int) -> str:
    """List names, unless they are many or long: then the first few, and count the rest."""
    if len(names) <= 2 * most and sum(map(len, names)) < 24 * most:
        return joined(names)
    return more(joined(name[:WHOLE] for name in names[:most]), len(names) - most)


def probability(threshold: float) -> str:
    """Keep the digits that tell a probability from 1."""
    return f"{threshold:.{3 + int(-math.log10(max(1 - threshold, 1e-12)))}g}"
