"""The loss with more labels, from the learning curve's last slope on logarithmic axes."""

import math
from dataclasses import dataclass

import numpy as np

_FLOOR = 0.002  # Added to an error rate, so that its logarithm is steady near zero.
_FLATTENING = 0.75  # An RMSE nears its noise, and keeps about this much of its slope.
TIMES = (2, 4, 10)  # The multiples of the labels at which bands are known.
# A 90% band is the forecast plus these multiples of (half the gain + a standard error), at each of
# TIMES. Those for error rates were fitted to the curves of LCDB 1.1 (Yan, Mohr and Viering, 2025;
# CC BY 4.0), and those for RMSE by benchmarks/forecasts.py.
_BANDS = {
    "error": ([-1.6, -1.8, -2.3], [1.5, 1.4, 1.3]),
    "rmse": ([-1.25, -1.4, -1.8], [1.4, 1.3, 1.2]),
}


@dataclass(frozen=True)
class Forecast:
    """An estimate of a metric with `times` the labels, and a band that holds it 9 times in 10."""

    metric: str
    times: float
    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Trend:
    """The end of a learning curve: the error rate or the RMSE at two numbers of rows."""

    metric: str
    quarter: float
    """The loss with a quarter of the rows behind `last`."""
    last: float
    error: float
    """The standard error of `last`."""
    share: float
    """Of the rows at hand, those that `last` was trained on."""

    def forecast(self, times: float) -> Forecast:
        """Follow the slope to `times` the rows at hand.

        >>> round(Trend("rmse", quarter=4, last=2, error=0.1, share=1).forecast(4).estimate, 3)
        1.189
        """
        factor = (times / self.share) ** self._slope
        estimate = max((self.last + self._floor) * factor - self._floor, 0)
        reach = abs(self.last - estimate) / 2 + self.error
        ends = (np.interp(math.log(times), np.log(TIMES), band) for band in _BANDS[self.metric])
        low, high = (float(estimate + end * reach) for end in ends)
        most = 1 if self.metric == "error" else math.inf
        return Forecast(self.metric, times, float(estimate), max(low, 0.0), min(high, float(most)))

    def times_needed(self, loss: float) -> float:
        """Invert the forecast. Past 100 times the rows, the answer is infinity."""
        if not self._slope or loss + self._floor <= 0:
            return self.share if loss >= self.last else math.inf
        log_times = math.log((loss + self._floor) / (self.last + self._floor)) / self._slope
        in_reach = log_times <= math.log(100 / self.share)
        return self.share * math.exp(log_times) if in_reach else math.inf

    @property
    def _floor(self) -> float:
        return _FLOOR if self.metric == "error" else 0

    @property
    def _slope(self) -> float:
        ends = self.last + self._floor, self.quarter + self._floor
        slope = min(0, math.log2(ends[0] / ends[1]) / 2) if min(ends) > 0 else 0
        return slope if self.metric == "error" else _FLATTENING * slope
