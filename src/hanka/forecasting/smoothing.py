"""What one stretch of one series says of its next steps: seasons, level and trend.

These are compiled loops. A gap is NaN, and each result depends on that stretch alone.
"""

import numba
import numpy as np

from hanka.arrays import Array

DAMPING = 0.9
_ALPHAS = np.append(
    [0.02, 0.05, 0.1, 0.2, 0.35, 0.55, 0.8, 1], [0.1, 0.2, 0.35, 0.55, 0.55, 0.8, 1, 1]
)
_BETAS = np.append(np.zeros(8), [0.02, 0.04, 0.07, 0.05, 0.2, 0.15, 0.1, 0.4])
_DECAY = 0.85  # A cycle's weight in a seasonal index, as a share of the next one's.
_MOST_SMOOTHED = 300  # Steps.

compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


@compiled
def mean(x: Array, start: int, stop: int) -> float:
    """Average the part of x[start:stop] that there is."""
    total, n = 0.0, 0
    for i in range(max(start, 0), min(stop, len(x))):
        if not np.isnan(x[i]):
            total, n = total + x[i], n + 1
    return total / n if n else np.nan


@compiled
def moving_average(x: Array, width: int) -> Array:
    """Average a window about each step. At the ends it stays inside."""
    n, width = len(x), min(width, len(x))
    sums, counts, found = np.zeros(n + 1), np.zeros(n + 1), np.empty(n)
    for i in range(n):
        seen = not np.isnan(x[i])
        sums[i + 1], counts[i + 1] = sums[i] + (x[i] if seen else 0.0), counts[i] + seen
    for i in range(n):
        start = min(max(i - width // 2, 0), n - width)
        found[i] = (sums[start + width] - sums[start]) / (counts[start + width] - counts[start])
    return found


@compiled
def seasonal_index(x: Array, unit: Array, season: int) -> Array:
    """Fit x = unit × index[phase], where each cycle counts for less than the next.

    The index is shrunk by James and Stein's rule, so noise gives none. Phase 0 is at x[0].
    """
    sums, weights, squared_weights = np.zeros(season), np.zeros(season), np.zeros(season)
    squares, cycle_weight, phase = 0.0, 1.0, (len(x) - 1) % season
    step_decay = _DECAY ** (1 / season)
    for i in range(len(x) - 1, -1, -1):
        if not np.isnan(x[i]) and unit[i] > 0:
            weight, ratio = cycle_weight * unit[i], x[i] / unit[i]
            sums[phase] += weight * ratio
            weights[phase] += weight
            squared_weights[phase] += weight * weight
            squares += weight * ratio * ratio
        cycle_weight *= step_decay
        phase = phase - 1 if phase else season - 1
    between, freedom, index = 0.0, 0.0, np.zeros(season)
    for phase in range(season):
        if weights[phase] > 0:
            index[phase] = sums[phase] / weights[phase]
            between += sums[phase] * index[phase]
            freedom += squared_weights[phase] / weights[phase]
    if between <= 0 or weights.sum() < 1.1 * freedom:
        return np.zeros(season)
    noise = max(squares - between, 0) / (weights.sum() - freedom)
    signal = max(between - noise * freedom, 0) / weights.sum()
    for phase in range(season):
        if weights[phase] > 0:
            variance = noise * squared_weights[phase] / weights[phase] ** 2
            index[phase] *= signal / (signal + variance + 1e-300)
    return index


@compiled
def remove_season(x: Array, season: int, relative: bool) -> tuple[Array, Array, Array]:
    """Take a season out of x, in place: as a share of the trend if `relative`, or as an amount.

    Slow swings and sharp ones get an index each, since one may be all noise and the other not.
    Returns those two, and what is left of x about its trend.
    """
    trend = moving_average(x, season)
    unit = trend if relative else np.ones(len(x))
    rest, slow = x - trend, np.zeros(season)
    if season >= 20:
        swings = moving_average(rest, season // 24 | 3)
        slow = seasonal_index(swings, unit, season)
        sharp = seasonal_index(rest - swings, unit, season)
    else:
        sharp = seasonal_index(rest, unit, season)
    phase = 0
    for i in range(len(x)):
        index = slow[phase] + sharp[phase]
        rest[i] -= unit[i] * index
        x[i] = trend[i] + (rest[i] / max(1 + index, 0.5) if relative else rest[i])
        phase = phase + 1 if phase + 1 < season else 0
    return slow, sharp, rest


@compiled
def smooth(x: Array) -> tuple[float, float, float, float, float, float]:
    """Run exponential smoothing at many settings, and average them by their likelihood.

    Returns the level with no trend; the level and slope with a damped one; the chance that there
    is such a trend; alpha; and the size of a recent one-step error.
    """
    x = x[-_MOST_SMOOTHED:]
    k, n, first = len(_ALPHAS), 0, 0
    while np.isnan(x[first]):
        first += 1
    levels, slopes, squares, sizes = np.empty(k), np.zeros(k), np.zeros(k), np.zeros(k)
    for j in range(k):
        levels[j] = mean(x, first, first + int(1 / _ALPHAS[j]))
    memory, recent = 1 - 2 / (len(x) + 20), 0.0
    for value in x[first + 1 :]:
        if np.isnan(value):
            continue
        n, recent = n + 1, memory * recent + 1
        for j in range(k):
            error = value - levels[j] - DAMPING * slopes[j]
            levels[j] += DAMPING * slopes[j] + _ALPHAS[j] * error
            slopes[j] = DAMPING * slopes[j] + _BETAS[j] * error
            squares[j] = memory * squares[j] + error * error
            sizes[j] = memory * sizes[j] + abs(error)
    if squares.min() <= 0:
        return x[-1], x[-1], 0.0, 0.0, 1.0, 0.0
    weights = (squares / squares.min()) ** (-min(n, 80) / 4)
    weights[k // 2 :] *= 0.6  # A trend is one more parameter.
    weights = weights / weights.sum() + 1e-200
    plain, trended = weights[: k // 2], weights[k // 2 :]
    return (
        (plain * levels[: k // 2]).sum() / plain.sum(),
        (trended * levels[k // 2 :]).sum() / trended.sum(),
        (trended * slopes[k // 2 :]).sum() / trended.sum(),
        trended.sum(),
        (weights * _ALPHAS).sum(),
        (weights * (np.sqrt(squares / recent) + 1.25 * sizes / recent)).sum() / 2,
    )


@compiled
def slope(x: Array) -> float:
    """Fit a line. It is drawn towards flat if there are few points."""
    n = sum_t = sum_x = sum_tt = sum_tx = 0.0
    for t in range(len(x)):
        if not np.isnan(x[t]):
            value = x[t] - x[-1]
            n, sum_t, sum_x = n + 1, sum_t + t, sum_x + value
            sum_tt, sum_tx = sum_tt + t * t, sum_tx + t * value
    return (sum_tx - sum_t * sum_x / n) / (sum_tt - sum_t * sum_t / n + 10)
