"""Prediction intervals from backtests. They never narrow as the steps go on."""

from dataclasses import dataclass, field

import numpy as np
import scipy

from hanka.arrays import Array, rows_by_value
from hanka.evaluation.conformal import Conformal
from hanka.features.inputs import Inputs
from hanka.forecasting.lags import AHEAD, SCALE
from hanka.selection.residual_scale import ResidualScale

_MOST_SCORES = 2_000
_PRIOR_ROWS = 20  # A step's own errors count against the curve through all as theirs to these.


@dataclass(frozen=True)
class StepScale(ResidualScale):
    """A series' scale, times a width for each step ahead. Past the last it grows as a walk's."""

    widths: Array = field(default_factory=lambda: np.ones(1))

    def __call__(self, inputs: Inputs, predicted: Array) -> Array:
        aheads = inputs.values[:, [AHEAD]]
        within = np.minimum(aheads, len(self.widths))
        widths = self.widths[within.astype(np.intp) - 1] * np.sqrt(aheads / within)
        return np.asarray(inputs.values[:, [SCALE]] * widths)


def fit_intervals(inputs: Inputs, truth: Array, predicted: Array, horizon: int) -> Conformal:
    """Find how errors grow with the steps ahead, and then pool those of every step."""
    errors, aheads = abs(truth - predicted), inputs.values[:, AHEAD].astype(np.intp)
    scaled = errors[:, 0] / inputs.values[:, SCALE]
    by_step = rows_by_value(np.minimum(aheads, horizon))
    steps, counts = np.array([(step, len(rows)) for step, rows in by_step]).T
    sizes = np.array([np.quantile(scaled[rows], 0.9) for _, rows in by_step])
    logs = np.log(sizes + 0.01 * sizes.mean() + 1e-12)
    powers = np.column_stack([np.ones(len(steps)), np.log(steps)])
    curve = powers @ np.linalg.lstsq(powers, logs)[0]
    logs = (counts * logs + _PRIOR_ROWS * curve) / (counts + _PRIOR_ROWS)
    logs = scipy.optimize.isotonic_regression(logs, weights=counts).x
    spread = StepScale(widths=np.exp(np.interp(np.arange(1, horizon + 1), steps, logs)))

    spreads = spread(inputs, predicted)
    scores = np.sort(errors / spreads, axis=0)
    kept = np.linspace(0, len(scores) - 1, min(len(scores), _MOST_SCORES)).round().astype(np.intp)
    return Conformal(
        scores=(scores[kept],), spread=spread, typical=np.median(spreads, axis=0),
        kind="approximate", inflation=1,
    )  # fmt: skip
