"""One-sided upper confidence bounds on a mean loss. Each fails with probability `delta`."""

import math
from collections.abc import Callable

import numpy as np
import scipy

from hanka.arrays import Array

RESAMPLES = 999
_CELLS = 2_000_000  # Resampled values held at once.
_MOST_TO_RESAMPLE = 2_000  # Past this many losses, Hall's formula gives the same answer at once.


def clopper_pearson(errors: float, n: float, delta: float) -> float:
    """Exact bound on a rate, from `errors` in `n` independent trials.

    >>> round(clopper_pearson(0, 100, 0.05), 4)
    0.0295
    """
    if errors >= n:
        return 1.0
    return float(scipy.special.betainccinv(errors + 1, n - errors, delta))


def betting(losses: Array, delta: float) -> float:
    """Exact bound on the mean of independent losses in [0, 1] (Waudby-Smith and Ramdas).

    A gambler who believes that the mean is below m stakes a share of their capital on each loss
    in turn. If m were the mean, the capital would reach 1/delta with probability at most delta.
    The bound is the least m at which it does. Cost: O(n) for each of 40 bisections.
    """
    n = len(losses)
    x = np.random.default_rng(0).permutation(losses)  # Files are often sorted by their labels.
    steps = np.arange(2, n + 2)
    means = (0.5 + np.cumsum(x)) / steps
    variances = (0.25 + np.cumsum((x - means) ** 2)) / steps
    stakes = np.sqrt(-2 * math.log(delta) / (n * np.append(0.25, variances[:-1])))

    low, high = 0.0, 1.0
    for _ in range(40):
        m = (low + high) / 2
        log_capital = np.cumsum(np.log1p(np.minimum(stakes, 0.9 / (1 - m)) * (m - x)))
        low, high = (low, m) if log_capital.max() >= -math.log(delta) else (m, high)
    return high


def effective_size(weights: Array) -> float:
    """Kish's count of equal rows that would give a mean as steady as these weighted ones."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def student(losses: Array, weights: Array, delta: float, inflation: float = 1.0) -> float:
    """Approximate bound on a weighted mean of losses that are not skewed.

    `inflation` multiplies the variance, for losses that are not independent.
    """
    if len(losses) < 2:
        return math.inf
    mean, error = _mean_and_error(losses, weights)
    quantile = scipy.special.stdtrit(max(effective_size(weights) - 1, 1), 1 - delta)
    return float(mean + quantile * error * math.sqrt(inflation))


def bootstrap_t(losses: Array, weights: Array, delta: float, inflation: float = 1.0) -> float:
    """Approximate bound on a weighted mean of losses that have no upper limit.

    mean - q(T*) se, where T* = (mean* - mean) / se* over resamples, and never less than
    Student's bound.
    """
    n = len(losses)
    if n < 2:
        return math.inf
    mean, error = _mean_and_error(losses, weights)
    if error == 0:
        return float(mean)
    if n > _MOST_TO_RESAMPLE:
        quantile = _hall_quantile(weights * (losses - mean), delta)
    else:

        def pivot(rows: Array) -> Array:
            means, errors = _mean_and_error(losses[rows], weights[rows])
            # A resample of one repeated value has no spread, and would make the bound infinite.
            return np.asarray((means - mean) / np.maximum(errors, error / math.sqrt(n)))

        quantile = float(np.quantile(_resample(pivot, n, delta), delta))
    upper = float(mean - quantile * error * math.sqrt(inflation))
    return max(upper, student(losses, weights, delta, inflation))


def tail_index(values: Array, k: int) -> float:
    """Estimate ξ from the k largest values, by Hill's method. From ξ = 1, a tail has no mean."""
    least, *_ = top = np.partition(values, -k - 1)[-k - 1 :]
    return float(np.log(top[1:] / least).mean()) if least > 0 else 0.0


def unseen_tail(losses: Array, k: int, index: float) -> float:
    """Estimate what the mean loss gains from rows up to 20 times rarer than the sample could show.

    Past the k-th largest, losses are taken to follow Pareto's law with this `index`.
    """
    largest = np.partition(losses, -k - 1)[-k - 1] * k**index
    return float(
        largest / len(losses) * math.log(20) * scipy.special.exprel((index - 1) * math.log(20))
    )


def autocorrelation_time(series: Array) -> float:
    """Count the neighbours that tell as much as one independent value, by Geyer's method."""
    if (n := len(series)) < 4 or not np.ptp(series) > 0:
        return 1
    scaled = (series - series.mean()) / np.ptp(series)
    covariances = np.fft.irfft(abs(np.fft.rfft(scaled, 2 * n)) ** 2)[: n // 2 * 2]
    pairs = covariances.reshape(-1, 2).sum(axis=1) / covariances[0]
    return max(2 * float(pairs[np.minimum.accumulate(pairs) > 2 / n**0.5].sum()) - 1, 1)


def next_window(means: Array, delta: float, overlap: float = 1) -> float:
    """Approximate bound on the next of three or more means that follow one another in time.

    On a log scale they may scatter about one level, or wander with a trend, so it is the larger
    of the prediction limits for those two. Rows that err alike within a window widen both.
    Under a random walk the means are skewed even so, for which half of `delta` is set aside.
    Where windows share rows, `overlap` of them count as one, and their scatter is too small.
    """
    if (floor := 0.05 * means.mean()) <= 0:
        return 0
    logs, k = np.log(np.maximum(means, 0) + floor), len(means)
    apart, steps = max(k / overlap, 2), np.diff(logs)
    quantile = scipy.special.stdtrit(min(k - 1, apart + 2), 1 - delta / 2)
    level = logs.mean() + quantile * logs.std() * math.sqrt((apart + 1) / (apart - 1))
    wander = logs[-1] + max(steps.mean(), 0) + quantile * math.sqrt(np.square(steps).mean() / 2)
    return float(np.exp(min(max(level, wander), 600)) - floor)


def _mean_and_error(losses: Array, weights: Array) -> tuple[Array, Array]:
    """Weighted mean along the last axis, and its standard error."""
    n = losses.shape[-1]
    shares = weights / weights.sum(axis=-1, keepdims=True)
    mean = (shares * losses).sum(axis=-1)
    influence = shares * (losses - mean[..., None])
    return mean, np.sqrt((influence**2).sum(axis=-1) * n / (n - 1))


def _resample(statistic: Callable[[Array], Array], n: int, delta: float) -> Array:
    """Apply `statistic` to batches of resampled row numbers, of shape (batch, n)."""
    rng = np.random.default_rng(0)
    resamples = min(max(RESAMPLES, round(20 / delta)), 20 * RESAMPLES)
    batch = min(resamples, max(1, _CELLS // n))
    draws = (rng.integers(n, size=(batch, n)) for _ in range(0, resamples, batch))
    return np.concatenate([statistic(rows) for rows in draws])


def _hall_quantile(influence: Array, delta: float) -> float:
    """Find the `delta` quantile of the studentised mean by Hall's cubic correction for skew."""
    skew = np.mean((influence / influence.std()) ** 3) / math.sqrt(len(influence))
    normal = float(scipy.special.ndtri(delta))
    if abs(skew) < 1e-9:
        return normal
    return float(3 * (np.cbrt(1 + skew * (normal - skew / 6)) - 1) / skew)


def is_positive(gaps: Array, weights: Array, level: float) -> bool:
    """Test that a mean is above 0: by signs if the gaps are rows won and lost, and else by t."""
    if np.isin(gaps, (-1, 0, 1)).all():
        return bool(scipy.special.bdtr((gaps < 0).sum(), (gaps != 0).sum(), 0.5) < level)
    return student(-gaps, weights, level) < 0
