"""Dates that are written as one number: `20230114`, seconds since 1970, or a sheet's day count."""

from collections.abc import Callable
from functools import partial

import numpy as np

from hanka.arrays import Array
from hanka.table.names import is_named

_DAY, _YEAR = 86_400, 365.25 * 86_400


def _calendar(digits: int, values: Array) -> Array:
    """Read so many of the digits of `yyyymmddHHMMSS`."""
    century = 10 ** (digits - 2)
    fits = (values % 1 == 0) & (values >= 18 * century) & (values < 22 * century)
    full = np.where(fits, values, 0).astype(np.int64) * 10 ** (14 - digits)
    full += {4: 101_000_000, 6: 1_000_000}.get(digits, 0)
    month, day, hour, minute, second = (full // 100**i % 100 for i in range(4, -1, -1))
    months = ((full // 10**10 - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)
    fits &= (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
    fits &= (hour < 24) & (minute < 60) & (second < 61)
    seconds = days.astype(np.int64) * _DAY + 3_600 * hour + 60 * minute + second
    return np.where(fits, seconds, np.nan)


def _epoch(per_second: float, values: Array) -> Array:
    seconds = values / per_second
    return np.where((abs(seconds) >= 1e7) & (abs(seconds) < 1e10), seconds, np.nan)


def _serial(values: Array) -> Array:
    return np.where((values >= 3_000) & (values < 1e5), np.round((values - 25_569) * _DAY), np.nan)


_FORMS: dict[str, Callable[[Array], Array]] = {
    "year": partial(_calendar, 4),
    "month": partial(_calendar, 6),
    **{f"calendar {digits}": partial(_calendar, digits) for digits in (8, 10, 12, 14)},
    **{f"epoch {power}": partial(_epoch, 10.0**power) for power in (0, 3, 6, 9)},
    "serial": _serial,
}


def as_seconds(values: Array) -> Array:
    """Read numbers in the form that fits the most of them. The others are NaN.

    >>> [as_seconds(np.array([number])).item() for number in (19700102, 197002, 25570.5)]
    [86400.0, 2678400.0, 129600.0]
    """
    return _FORMS[_form(values)](values)


def are_dates(name: str, values: Array) -> bool:
    """Say whether numbers are dates, by how unlikely their fit is otherwise, or by their name."""
    some = values[:: max(1, len(values) // 1_000)]
    some = some[~np.isnan(some)]
    if (some >= 20_000).sum() <= len(some) / 2 or is_named(name, "id", "key", "entity", "code"):
        return False
    years = 1970 + _FORMS[form := _form(some)](some) / _YEAR
    dated = is_named(name, "date", "time")
    if not dated and is_named(name, "quantity"):
        return False

    def within(first: int, last: int) -> bool:
        return bool(np.mean((years >= first) & (years < last)) >= 0.95)

    steps = np.diff(np.unique(some))
    if form == "serial":
        return is_named(name, "date") and within(1950, 2050)
    if form.startswith("epoch"):  # Any amount or id might fall here, so the window is narrow.
        scattered = len(steps) >= 20 and np.median(steps) > 1
        return within(1990, 2040) if dated else scattered and within(2005, 2035)
    return within(1900, 2100) and (dated or len(steps) >= (5 if form == "month" else 2))


def _form(values: Array) -> str:
    some = values[:: max(1, len(values) // 1_000)]
    some = some[np.isfinite(some)] if np.isfinite(some).any() else values[np.isfinite(values)]
    return max(_FORMS, key=lambda form: np.isfinite(_FORMS[form](some)).sum())
