"""Prediction intervals from backtests."""

from dataclasses import dataclass, field

import numpy as np
import scipy

from hanka.arrays import Array, rows_by_value
from hanka.evaluation.conformal import Conformal
from hanka.features.inputs import Inputs
from hanka.forecasting.lags import AHEAD, LEVEL, SCALE
from hanka.forecasting.windows import spread
from hanka.selection.residual_scale import ResidualScale

_MOST_SCORES = 2_000
_PRIOR_ROWS = 20  # A step's own errors count against the curve through all as theirs to these.
_GROWTH = 0.02  # The least power of the steps by which widths grow, since any level may move.
_UNEVEN = 0.35  # The spread of forecasts' logs about their level, from which it is heeded.


@dataclass(frozen=True)
class StepScale(ResidualScale):
    """A series' scale, times a width for each step ahead. Past the last it grows as a walk's."""

    widths: Array = field(default_factory=lambda: np.ones(1))
    """They rise."""
    power: float = 0
    """Of the forecast's ratio to the series' level, where quiet steps err less than busy ones."""

    def __call__(self, inputs: Inputs, predicted: Array) -> Array:
        aheads = inputs.values[:, [AHEAD]]
        within = np.minimum(aheads, len(self.widths))
        widths = self.widths[within.astype(np.intp) - 1] * np.sqrt(aheads / within)
        ratios = _ratios(inputs, predicted) ** self.power
        return np.asarray(inputs.values[:, [SCALE]] * widths * ratios)


def fit_intervals(inputs: Inputs, truth: Array, predicted: Array, horizon: int) -> Conformal:
    """Find how errors grow with the forecast and the steps ahead, and then pool them all."""
    errors, ratios = abs(truth - predicted), _ratios(inputs, predicted)[:, 0]
    scaled = errors[:, 0] / inputs.values[:, SCALE]
    power = _power(scaled, np.log(ratios))
    aheads = np.minimum(inputs.values[:, AHEAD], horizon).astype(np.intp)
    scale = StepScale(widths=_widths(scaled / ratios**power, aheads, horizon), power=power)
    spreads = scale(inputs, predicted)
    return Conformal(
        scores=(spread(np.sort(errors / spreads, axis=0), _MOST_SCORES),), spread=scale,
        typical=np.median(spreads, axis=0), kind="approximate", inflation=1,
    )  # fmt: skip


def _ratios(inputs: Inputs, predicted: Array) -> Array:
    levels = inputs.values[:, [LEVEL]] + 1
    return np.asarray(np.minimum(abs(predicted) / inputs.values[:, [SCALE]] / levels + 0.05, 5))


def _power(errors: Array, logs: Array) -> float:
    """Compare the errors of the highest third of the ratios with those of the lowest."""
    if logs.std() < _UNEVEN or len(logs) < 90:
        return 0.0
    low, _, high = np.array_split(np.argsort(logs, kind="stable"), 3)
    sizes = np.log([np.quantile(errors[rows], 0.9) + 1e-12 for rows in (low, high)])
    return float(np.clip(np.diff(sizes)[0] / (logs[high].mean() - logs[low].mean()), 0, 1))


def _widths(errors: Array, aheads: Array, horizon: int) -> Array:
    """Draw each step's large errors towards a power law, and then make them rise."""
    by_step = rows_by_value(aheads)
    steps, counts = np.array([(step, len(rows)) for step, rows in by_step]).T
    sizes = np.array([np.quantile(errors[rows], 0.9) for _, rows in by_step])
    logs = np.log(sizes + 0.01 * sizes.mean() + 1e-12)
    powers = np.column_stack([np.ones(len(steps)), np.log(steps)])
    curve = powers @ np.linalg.lstsq(powers, logs)[0]
    logs = (counts * logs + _PRIOR_ROWS * curve) / (counts + _PRIOR_ROWS)
    logs = scipy.optimize.isotonic_regression(logs - _GROWTH * np.log(steps), weights=counts).x
    every = np.arange(1, horizon + 1)
    return np.asarray(np.exp(np.interp(every, steps, logs)) * every**_GROWTH)
