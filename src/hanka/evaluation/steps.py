"""A forecast's results for each step ahead."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hanka.arrays import Array, rows_by_value
from hanka.evaluation.bound import upper_limit
from hanka.evaluation.held_out import HeldOut
from hanka.tasks.metrics import Metric


@dataclass(frozen=True, kw_only=True)
class Step:
    """The bound's metric, on the forecasts that were made so many steps `ahead`.

    Attributes
    ----------
    ahead : int
    estimate, upper : float
        What was measured, and its limit for the next forecast, at the bound's confidence.
    baseline : float
        The same for the best naive forecast.
    """

    ahead: int
    estimate: float
    upper: float
    baseline: float


def measure_steps(
    rows: HeldOut, aheads: Array, metric: Metric, confidence: float
) -> Iterator[Step]:
    """Measure each step that was tested."""
    for ahead, chosen in rows_by_value(aheads):
        own = rows.take(chosen)
        yield Step(
            ahead=ahead,
            estimate=own.estimate(metric),
            upper=upper_limit(metric, own, 1 - confidence),
            baseline=own.guessed(np.zeros(1)).estimate(metric),
        )
