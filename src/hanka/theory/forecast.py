"""The loss with more labels, from the learning curve's last slope on logarithmic axes.

`benchmarks/forecasts.py` fits the constants here, and checks them on other tables.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

TIMES = (2, 4, 10)  # The multiples of the labels that reports give.

_FLOOR = 0.002  # Added to an error rate, so that its logarithm is steady near zero.
_FLATTENING = 0.9  # A curve nears its noise, and keeps about this much of its slope.
_LEEWAY = 1.2  # Or at most so many times what shrinking drops would give.
_CHANCE = 2.0  # Chance can hide so much of that gain, times the root of the rows.
_OF_LEVEL, _OF_GAIN = 1.25, 0.3  # A forecast's spread, from the standard error and from its gain.
_OF_SLOPE = 0.7  # The spread in the gain from four times the rows, times the root of the rows.
_BELOW, _ABOVE = 2.0, 1.6  # The ends of a 90% band, in spreads.


@dataclass(frozen=True)
class Forecast:
    """An estimate of a metric with `times` the labels, and a band that holds it 9 times in 10."""

    metric: str
    times: float
    estimate: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Trend:
    """The end of a learning curve: the error rate or the RMSE, and how fast it is falling."""

    metric: str
    last: float
    error: float
    """The standard error of `last`."""
    slope: float
    """Of the log of the loss, against that of the rows."""
    share: float
    """Of the rows at hand, those that `last` was trained on."""
    units: float
    """How many rows, or groups, tested."""

    @property
    def doubt(self) -> float:
        """About how far chance moves the gain from four times the rows."""
        return _OF_SLOPE / math.sqrt(self.units)

    def forecast(self, times: float) -> Forecast:
        """Follow the slope to `times` the rows at hand.

        >>> trend = Trend(metric="rmse", last=2, error=0.1, slope=-0.5, share=1, units=500)
        >>> round(trend.forecast(4).estimate, 3)
        1.0
        """
        level = self.last + self._floor
        factors = self._factors(times / self.share, _OF_LEVEL * self.error / (level or 1))
        most = 1.0 if self.metric == "error" else math.inf
        losses = (min(max(level * factor - self._floor, 0.0), most) for factor in factors)
        return Forecast(self.metric, times, *losses)

    def gain(self, times: float) -> tuple[float, float, float]:
        """Give the share of the loss that `times` the rows would remove, and its least and most."""
        middle, most, least = (max(1 - factor, 0.0) for factor in self._factors(times, 0))
        return middle, least, most

    def times_needed(self, loss: float) -> float:
        """Invert the forecast. Past 100 times the rows, the answer is infinity."""
        if not self.slope or min(loss, self.last) + self._floor <= 0:
            return self.share if loss >= self.last else math.inf
        log_times = math.log((loss + self._floor) / (self.last + self._floor)) / self.slope
        in_reach = log_times <= math.log(100 / self.share)
        return self.share * math.exp(log_times) if in_reach else math.inf

    def _factors(self, times: float, level_spread: float) -> tuple[float, float, float]:
        """Find what multiplies the loss: the estimate, and the low and high ends of its band."""
        change = self.slope * math.log(times)
        spread = math.hypot(level_spread, _OF_GAIN * change, self.doubt * math.log(times, 4))
        middle, low, high = (math.exp(change + z * spread) for z in (0, -_BELOW, _ABOVE))
        return middle, low, high

    @property
    def _floor(self) -> float:
        return _FLOOR if self.metric == "error" else 0


def coming_slope(
    losses: Sequence[float], variances: Sequence[float], units: float, tail: float
) -> float:
    """Foresee the slope, from a loss and the variance at a quarter, a half and all of the rows.

    It is most of the slope so far. But the drop at each doubling shrinks about as the variance
    does, so a curve that was steep only for its variance is soon flat. And more rows do not cure
    the few huge errors of a long `tail`, but bring more of them.
    """
    quarter, half, whole = losses
    if not min(losses) > 0:
        return 0.0
    shrinkage = min(max(variances[1] / (variances[0] or 1), 0.3), 1)
    left = max(1 - (half / whole - 1) * (shrinkage + shrinkage**2), 0.1)
    most = max(-_LEEWAY * math.log(left), _CHANCE / math.sqrt(units))
    gain = min(_FLATTENING * math.log(quarter / whole), most) - tail
    return -max(gain, 0.0) / math.log(4)


def tail_of(rmse: float, error: float, units: float) -> float:
    """Measure a tail, by how far an RMSE's relative standard error passes that of normal errors.

    >>> tail_of(2, 0.1, 200), round(tail_of(2, 0.5, 200), 3)
    (0.0, 0.2)
    """
    return max(error / (rmse or 1) - (2 * units) ** -0.5, 0.0)
