"""Numbers as people read them."""

import math
from typing import TypeAlias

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
        return "unknown"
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
