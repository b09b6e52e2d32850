"""What forecasts in some windows allow to be claimed, beside the best naive forecast."""

from dataclasses import replace

import numpy as np

from hanka.arrays import Array
from hanka.data.encoded import Encoded, Predictions
from hanka.data.structure import Structure
from hanka.evaluation.assessment import SURE, Assessment, assess
from hanka.evaluation.bound import beats
from hanka.evaluation.held_out import HeldOut
from hanka.evaluation.leaderboard import Standing, standings
from hanka.evaluation.steps import measure_steps
from hanka.features.inputs import Inputs
from hanka.forecasting.backtest import Backtest
from hanka.forecasting.candidates import scaled
from hanka.forecasting.windows import Windows
from hanka.tasks.metrics import METRICS
from hanka.tasks.task import Task


def assess_windows(
    windows: Windows, inputs: Inputs, predicted: Array, baseline: Array, task: Task,
    confidence: float,
) -> Assessment:  # fmt: skip
    """Judge each window as one test, since its rows err together.

    A few large series can hide a steady gain, so that is also looked for in scaled errors.
    """
    rows = replace(Encoded.of_arrays(None, windows.truth), structure=_structure(windows))
    found = assess(Predictions(rows, predicted, "backtest", baseline), task, None, confidence)
    [held_out] = found.subsets
    if not found.beats_baseline and found.bound.estimate < found.baseline:
        truth, ours, naive = scaled(np.array([windows.truth, predicted, baseline]), inputs)
        rivals = (replace(held_out, truth=truth, predicted=p) for p in (ours, naive))
        if beats(METRICS["mae"], next(rivals), next(rivals), SURE["windows"]):
            found = replace(found, beats_baseline=True, notices=())
    steps = measure_steps(held_out, windows.aheads, task.headline, confidence)
    metrics = {name: value for name, value in found.metrics.items() if name != "r2"}
    return replace(found, steps=tuple(steps), metrics=metrics)


def loss_of(windows: Windows, predicted: Array, task: Task) -> float:
    """Measure forecasts as `assess_windows` would."""
    return _held_out(windows, predicted).estimate(task.headline)


def rank_candidates(
    windows: Windows, backtest: Backtest, task: Task, confidence: float
) -> tuple[Standing, ...]:
    """Judge every candidate and their blend, the best first."""
    found = {name: _held_out(windows, p) for name, p in backtest.candidates.items()}
    blended = _held_out(windows, backtest.predicted)
    return standings(found, blended, backtest.blend, task.headline, confidence, {})


def _held_out(windows: Windows, predicted: Array) -> HeldOut:
    return HeldOut(windows.truth, predicted, _structure(windows), "backtest")


def _structure(windows: Windows) -> Structure:
    return Structure(groups=windows.cutoffs, times=np.asarray(windows.queries.steps, float))
