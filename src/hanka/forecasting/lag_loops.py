"""The loops that fill in lagged features. They are apart because importing Numba takes a while.

Each takes a `Panel`'s arrays, and for each forecast its origin (the last row that it may see), the
first row of that series, and how many steps ahead it is. Work on an origin is done once for all
its forecasts that come together.
"""

import numpy as np

from hanka.arrays import Array
from hanka.forecasting.smoothing import DAMPING, compiled, mean, remove_season, slope, smooth

_WIDTHS = (1, 2, 4, 8, 16, 40, 120, 100_000)  # Of rolling means.
_STEADY = 60.0  # The evidence for a drift at which a straight line takes half the weight.
_RECENT = 100  # Steps over which another column's usual level is taken.


@compiled
def fill_target(
    steps: Array, y: Array, firsts: Array, origins: Array, aheads: Array, seasons: Array,
    length: int, horizon: int, least_scale: float, out: Array,
) -> None:  # fmt: skip
    """Fill the columns that `lags.py` lists, from so many steps of each series' own past."""
    origin = -1
    for row, ahead in enumerate(aheads):
        if origins[row] != origin:
            origin = origins[row]
            raw = _window(steps, y, firsts[row], origin, length)
            adjusted = _window(steps, y, firsts[row], origin, length)
            n, (seen, zeros, since, relative) = len(raw), _counts(raw)
            parts = [remove_season(adjusted, season, relative) for season in seasons]
            flat, trended, last_slope, has_trend, alpha, error = smooth(adjusted)
            drift, late_drift = slope(adjusted, min(n, 300)), slope(adjusted, max(2 * horizon, 12))
            means = [mean(adjusted, n - width, n) for width in _WIDTHS]
            scale = np.sqrt(error**2 + (0.1 * flat / seen) ** 2) or least_scale
            evidence = (drift / (alpha * scale)) ** 2 * min(seen, 300)  # The square of a t value.
            steady = evidence / (evidence + _STEADY)
            scale *= np.sqrt(1 + alpha**2 * (horizon - 1) / 2)

        at, reach, factor, shift = n - 1 + ahead, min(ahead, 2 * horizon), 1.0, 0.0
        for j, season in enumerate(seasons):
            index = parts[j][0][at % season] + parts[j][1][at % season]
            factor, shift = (factor * max(1 + index, 0), 0.0) if relative else (1.0, shift + index)
        # The theta method, which takes half the drift, and a damped trend as far as that is likely.
        damped = trended + last_slope * DAMPING * (1 - DAMPING**reach) / (1 - DAMPING)
        rise = drift * (reach - 1 + min(1 / alpha, 5))
        level = (1 - has_trend / 2) * (flat + rise / 2) + has_trend / 2 * damped
        level += steady * (trended + drift * reach - level)  # A drift beyond doubt goes on in full.
        base, unit, f = level * factor + shift, factor / scale, out[row]

        f[0], f[1], f[2], f[3], f[4] = scale, base, raw[-1], raw[-1], raw[-1]
        f[5], f[6], f[7], f[8] = ahead, alpha, has_trend, abs(flat) / scale
        f[9], f[10], f[11] = seen, zeros / seen, since
        f[12], f[13], f[14] = (raw[-1] - base) / scale, rise * unit, late_drift * reach * unit
        f[15], f[16] = (flat - level) * unit, (damped - level) * unit
        for j, value in enumerate(means):
            f[17 + j] = (value - level) * unit
        for j, season in enumerate(seasons):
            slow, sharp, rest = parts[j]
            back, own = -(-ahead // season) * season, f[25 + 11 * j : 36 + 11 * j]
            f[3 + j] = _last_in_phase(raw, at - back, season, f[2 + j])
            size = (level if relative else 1.0) / scale
            own[0], own[1] = slow[at % season] * size, sharp[at % season] * size
            own[2] = (f[3 + j] - base) / scale
            _fill_season(raw, rest, at, back, season, base, own[3:])
            for k in range(3, 11):
                own[k] /= scale


@compiled
def _fill_season(
    raw: Array, rest: Array, at: int, back: int, season: int, base: float, out: Array
) -> None:
    """Say what happened in this phase of earlier cycles, the last of which is so far `back`."""
    n, then, around = len(raw), at - back, 3 * max(season // 24, 1)
    a, b, c = _at(raw, then), _at(raw, then - season), _at(raw, then - 2 * season)
    out[0] = a + b + c - max(a, b, c) - min(a, b, c) - base  # Their median.
    out[1] = _mean_in_phase(rest, then, season, 3)
    out[2], out[3], out[4] = _at(rest, then - 1), _at(rest, then), _at(rest, then + 1)
    out[5] = mean(rest, then - around, then + around + 1)
    out[6] = a + raw[-1] - _at(raw, n - 1 - back) - base  # Seasonal differences.
    out[7] = a + mean(raw, n - 4, n) - mean(raw, n - back - 4, n - back) - base


@compiled
def fill_lagged(
    steps: Array, x: Array, firsts: Array, origins: Array, aheads: Array, length: int,
    horizon: int, out: Array,
) -> None:  # fmt: skip
    """Give a column's last two values, and that a horizon before the forecast, as z-scores."""
    origin = -1
    for row, ahead in enumerate(aheads):
        if origins[row] != origin:
            origin = origins[row]
            past = _window(steps, x, firsts[row], origin, min(length, _RECENT + horizon))
            n = len(past)
            usual, squares = mean(past, n - length, n), np.zeros(n)
            for i in range(n):
                squares[i] = (past[i] - usual) ** 2
            spread = np.sqrt(mean(squares, n - length, n)) + 1e-9 * abs(usual) + 1e-300
        for j, back in enumerate((0, 1, horizon - ahead)):
            out[row, j] = (_at(past, n - 1 - back) - usual) / spread


@compiled
def fill_known(
    steps: Array, x: Array, firsts: Array, origins: Array, aheads: Array, seasons: Array,
    length: int, coming: Array, out: Array,
) -> None:  # fmt: skip
    """Give how far a column is from its usual level: at the forecast, lately, and in each season.

    Its past values have moved the target's lags, which the others let a learner undo.
    """
    origin = -1
    for row, ahead in enumerate(aheads):
        if origins[row] != origin:
            origin = origins[row]
            past = _window(steps, x, firsts[row], origin, length)
            n = len(past)
            usual, lately = mean(past, n - _RECENT, n), mean(past, n - 6, n)
        out[row, 0], out[row, 1], out[row, 2] = coming[row], past[-1], lately
        for j, season in enumerate(seasons):
            then = n - 1 + ahead + -ahead // season * season
            out[row, 3 + j] = _mean_in_phase(past, then, season, 8)
        for j in range(3 + len(seasons)):
            out[row, j] -= usual


@compiled
def _window(steps: Array, values: Array, first: int, origin: int, length: int) -> Array:
    """Lay out so many steps of a series up to a row, from the first of them at which it is seen."""
    start = origin
    while start > first and steps[start - 1] > steps[origin] - length:
        start -= 1
    found = np.zeros(steps[origin] - steps[start] + 1)
    for i in range(len(found)):
        found[i] = np.nan
    for row in range(start, origin + 1):
        found[steps[row] - steps[start]] = values[row]
    return found


@compiled
def _counts(x: Array) -> tuple[int, int, int, bool]:
    """Count the values, the zeros, and the steps since any other. Say if none is negative."""
    seen, zeros, since, is_amount = 0, 0, len(x), True
    for i, value in enumerate(x):
        seen, zeros = seen + (not np.isnan(value)), zeros + (value == 0)
        since = len(x) - 1 - i if abs(value) > 0 else since
        is_amount &= not value < 0
    return seen, zeros, since, is_amount


@compiled
def _at(x: Array, i: int) -> float:
    return x[i] if 0 <= i < len(x) else np.nan


@compiled
def _last_in_phase(x: Array, i: int, season: int, otherwise: float) -> float:
    while i >= 0 and np.isnan(x[i]):
        i -= season
    return x[i] if i >= 0 else otherwise


@compiled
def _mean_in_phase(x: Array, i: int, season: int, cycles: int) -> float:
    total, n = 0.0, 0
    for cycle in range(cycles):
        value = _at(x, i - cycle * season)
        if not np.isnan(value):
            total, n = total + value, n + 1
    return total / n if n else np.nan
