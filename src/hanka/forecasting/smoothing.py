"""What one stretch of one series says of its next steps: seasons, level and trend.

These are compiled loops. A gap is NaN, and each result depends on that stretch alone. They use no
arithmetic on whole arrays, which would double the time that they take to compile.
"""

import numpy as np

from hanka import compiling
from hanka.arrays import Array

DAMPING = 0.9
_ALPHAS = np.append(
    [0.02, 0.05, 0.1, 0.2, 0.35, 0.55, 0.8, 1], [0.1, 0.2, 0.35, 0.55, 0.55, 0.8, 1, 1]
)
_BETAS = np.append(np.zeros(8), [0.02, 0.04, 0.07, 0.05, 0.2, 0.15, 0.1, 0.4])
_DECAY = 0.85  # A cycle's weight in a seasonal index, as a share of the next one's.
_MOST_SMOOTHED = 300  # Steps.

compiled = compiling.compiled(error_model="numpy")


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
    sums, counts, found = np.zeros(n + 1), np.zeros(n + 1), np.zeros(n)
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
    index, weights, squared_weights = np.zeros(season), np.zeros(season), np.zeros(season)
    squares, recency, decay, phase = 0.0, 1.0, _DECAY ** (1 / season), (len(x) - 1) % season
    for i in range(len(x) - 1, -1, -1):
        if not np.isnan(x[i]) and unit[i] > 0:
            weight, ratio = recency * unit[i], x[i] / unit[i]
            index[phase] += weight * ratio
            weights[phase] += weight
            squared_weights[phase] += weight * weight
            squares += weight * ratio * ratio
        recency, phase = recency * decay, phase - 1 if phase else season - 1
    total = between = spent = 0.0
    for phase in range(season):
        if weights[phase] > 0:
            index[phase] /= weights[phase]
            total, between = total + weights[phase], between + weights[phase] * index[phase] ** 2
            spent += squared_weights[phase] / weights[phase]
    noise = max(squares - between, 0.0) / (total - spent)
    signal = (between - noise * spent) / total
    for phase in range(season):
        if total > 1.1 * spent and signal > 0 and weights[phase] > 0:
            index[phase] *= signal / (signal + noise * squared_weights[phase] / weights[phase] ** 2)
        else:
            index[phase] = 0
    return index


@compiled
def remove_season(x: Array, season: int, relative: bool) -> tuple[Array, Array, Array]:
    """Take a season out of x, in place: as a share of the trend if `relative`, or as an amount.

    In a long season, slow swings and sharp ones get an index each, since one may be all noise and
    the other not. Returns those two, and what is left of x about its trend.
    """
    n, trend = len(x), moving_average(x, season)
    unit, rest = np.zeros(n), np.zeros(n)
    for i in range(n):
        unit[i], rest[i] = trend[i] if relative else 1.0, x[i] - trend[i]
    swings = moving_average(rest, season // 24 | 3) if season >= 20 else np.zeros(n)
    for i in range(n):
        rest[i] -= swings[i]
    slow, sharp = seasonal_index(swings, unit, season), seasonal_index(rest, unit, season)
    phase = 0
    for i in range(n):
        index = slow[phase] + sharp[phase]
        rest[i] += swings[i] - unit[i] * index
        x[i] = trend[i] + (rest[i] / max(1 + index, 0.5) if relative else rest[i])
        phase = phase + 1 if phase + 1 < season else 0
    return slow, sharp, rest


@compiled
def smooth(x: Array) -> tuple[float, float, float, float, float, float]:
    """Run exponential smoothing at many settings, and average them by their likelihood.

    Returns the level with no trend; the level and slope with a damped one; the chance that there
    is such a trend; alpha; and the size of a recent one-step error.
    """
    k, first = len(_ALPHAS), max(len(x) - _MOST_SMOOTHED, 0)
    n, recent, memory = 0, 0.0, 1 - 2 / (len(x) - first + 20)
    while np.isnan(x[first]):
        first += 1
    levels, slopes, squares, sizes = np.zeros(k), np.zeros(k), np.zeros(k), np.zeros(k)
    for j in range(k):
        levels[j] = mean(x, first, first + int(1 / _ALPHAS[j]))
    for i in range(first + 1, len(x)):
        if not np.isnan(x[i]):
            n, recent = n + 1, memory * recent + 1
            for j in range(k):
                error = x[i] - levels[j] - DAMPING * slopes[j]
                levels[j] += DAMPING * slopes[j] + _ALPHAS[j] * error
                slopes[j] = DAMPING * slopes[j] + _BETAS[j] * error
                squares[j] = memory * squares[j] + error * error
                sizes[j] = memory * sizes[j] + abs(error)
    least = squares[0]
    for j in range(k):
        least = min(least, squares[j])
    if least <= 0:
        return x[-1], x[-1], 0.0, 0.0, 1.0, 0.0

    plain = trended = flat_level = level = last_slope = alpha = error = 0.0
    for j in range(k):
        weight = (squares[j] / least) ** (-min(n, 80) / 4) + 1e-100
        if _BETAS[j] == 0:
            plain, flat_level = plain + weight, flat_level + weight * levels[j]
        else:
            weight *= 0.6  # A trend is one more parameter.
            trended, level = trended + weight, level + weight * levels[j]
            last_slope += weight * slopes[j]
        alpha += weight * _ALPHAS[j]
        error += weight * (np.sqrt(squares[j] / recent) + 1.25 * sizes[j] / recent) / 2
    total = plain + trended
    return (
        flat_level / plain, level / trended, last_slope / trended, trended / total, alpha / total,
        error / total,
    )  # fmt: skip


@compiled
def slope(x: Array, length: int) -> float:
    """Fit a line to so many last steps. It is drawn towards flat if there are few points."""
    n = sum_t = sum_x = sum_tt = sum_tx = 0.0
    for t in range(max(len(x) - length, 0), len(x)):
        if not np.isnan(x[t]):
            value = x[t] - x[-1]
            n, sum_t, sum_x = n + 1, sum_t + t, sum_x + value
            sum_tt, sum_tx = sum_tt + t * t, sum_tx + t * value
    return (sum_tx - sum_t * sum_x / n) / (sum_tt - sum_t * sum_t / n + 10)
