"""Rolling backtests, which weigh the candidates and show what their blend would have done.

Nothing after a cut-off reaches the forecasts that are made at it: not a feature, a bin, a weight
or a floor. Every window shares one pass of features, and a few refits serve them all.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hanka.arrays import Array, Rows, distinct
from hanka.features.contrasts import Contrasts
from hanka.features.inputs import Inputs
from hanka.forecasting.candidates import (
    LEARNED,
    SMOOTHING,
    Given,
    learn,
    naive_forecasts,
    scaled,
    weights_of,
)  # fmt: skip
from hanka.forecasting.lags import SCALE, SMOOTHED, Lags, Queries
from hanka.forecasting.panel import Panel, keys_of
from hanka.forecasting.windows import Windows, spread
from hanka.learners.bounded_newton import fit_weights
from hanka.learners.family import Budget, Predictor
from hanka.losses import Loss, Squared
from hanka.runner.threads import Runner
from hanka.selection.blend import Blend, Member

_REFITS, _REWEIGHINGS = 3, 6
_TRUSTED = 0.45  # The weight of each learned forecast, before any window has been seen.
_CAUTION = 60.0  # One over the variance of a weight, by the same.
_MOST_WEIGHED = 10_000


@dataclass(frozen=True)
class Backtest:
    """What each candidate and their blend forecast in some windows, and the blend to keep."""

    candidates: dict[str, Array]
    predicted: Array
    blend: Blend
    final: dict[str, Predictor]
    """The candidates, having learned through the last row."""
    floors: Array
    """The least that each row's forecast may be: 0 until a negative value has been seen."""

    def only(self, name: str) -> "Backtest":
        """Let one candidate take the blend's place."""
        blend = replace(_blend(self.final, {name: 1.0}), floor=self.blend.floor)
        return replace(self, predicted=np.maximum(self.candidates[name], self.floors), blend=blend)


@dataclass(frozen=True, kw_only=True)
class Backtester:
    """The rows that teach and those that test, with their features."""

    panel: Panel
    lags: Lags
    taught: Queries
    taught_inputs: Inputs
    windows: Windows
    inputs: Inputs
    loss: Loss
    seed: int

    def without_known(self) -> "Backtester":
        """Drop the features that need the coming values of any column."""
        width = self.lags.width
        taught, tested = (
            Inputs(inputs.values[:, :width], inputs.levels[:width])
            for inputs in (self.taught_inputs, self.inputs)
        )
        return replace(self, taught_inputs=taught, inputs=tested)

    def run(self, runner: Runner) -> Backtest:
        """Refit at a few cut-offs and at the end. If time runs out, nothing is learned."""
        end, stretches = int(self.panel.moments[-1]), self._stretches(_REFITS)
        jobs = [(end, np.arange(0)), *stretches[::-1]]  # The longest go first.
        refits = runner.in_time(
            lambda job: runner.map(partial(self._refit, runner), [job])[0], jobs
        )

        final = naive_forecasts(self.lags) | {SMOOTHING: Given(SMOOTHED)}
        candidates = {name: given.scores(self.inputs) for name, given in final.items()}
        if len(done := list(filter(None, refits))) == len(jobs):
            final |= done[0][0]
            for name in LEARNED:
                candidates[name] = np.vstack([scores[name] for _, scores in done[::-1]])

        predicted = np.zeros((len(self.inputs), 1))
        for cutoff, rows in self._stretches(_REWEIGHINGS):
            for name, weight in self._weights(candidates, cutoff).items():
                predicted[rows] += weight * candidates[name][rows]
        first_negative = self.panel.steps[self.panel.y < 0].min(initial=end + 1)
        floors = np.where(self.windows.cutoffs < first_negative, 0, -np.inf)[:, None]
        blend = _blend(final, self._weights(candidates, end))
        blend = replace(blend, floor=np.zeros(1) if first_negative > end else None)
        return Backtest(candidates, np.maximum(predicted, floors), blend, final, floors)

    def _stretches(self, most: int) -> list[tuple[int, Rows]]:
        """Divide the windows, and give the first cut-off of each part with its rows."""
        cutoffs = self.windows.cutoffs
        firsts = spread(np.append(distinct(cutoffs), 0), most + 1)[:-1]
        parts = np.split(np.arange(len(cutoffs)), cutoffs.searchsorted(firsts[1:]))
        return list(zip(firsts.tolist(), parts, strict=True))

    def _refit(
        self, budget: Budget, job: tuple[int, Rows]
    ) -> tuple[dict[str, Predictor], dict[str, Array]]:
        """Learn from the targets up to a cut-off, and forecast some rows of the windows."""
        budget.check()
        cutoff, tested = job
        taught = self.taught.take(rows := np.flatnonzero(self.taught.steps <= cutoff))
        targets = len(distinct(keys_of(self.panel.series[taught.origins], taught.steps)))
        inputs, truth = self.taught_inputs.take(rows), taught.coming[:, :1]
        learned = learn(inputs, truth, targets, self.lags, self.loss, self.seed)
        inputs = self.inputs.take(tested)
        return learned, {name: predictor.scores(inputs) for name, predictor in learned.items()}

    def _weights(self, candidates: dict[str, Array], cutoff: int) -> dict[str, float]:
        """Weigh the candidates by the forecasts that had come true by a cut-off. They sum to 1."""
        names = [name for name in candidates if name != SMOOTHING]
        weights = prior = _TRUSTED * np.isin(names, LEARNED)
        if len(rows := np.flatnonzero(self.windows.queries.steps <= cutoff)):
            queries = self.windows.queries.take(rows)
            # Series err together, and so do the steps of one window.
            series, steps = (
                len(distinct(self.panel.series[queries.origins])),
                distinct(queries.steps),
            )
            units = series**0.75 * len(steps) / self.lags.horizon**0.5
            rows = np.random.default_rng(0).permutation(rows)[:_MOST_WEIGHED]
            inputs = Inputs(self.inputs.values[rows, : SMOOTHED + 1], self.inputs.levels)
            y = scaled(self.windows.truth[rows], inputs)
            Z = scaled(np.array([candidates[name][rows] for name in names]), inputs)
            counts = weights_of(inputs.values[:, SCALE]) / np.maximum(abs(y[:, 0]) / 5, 1)
            noise = self.loss.dispersion(y, np.tensordot(prior, Z, 1), counts)
            precision = np.full(len(names), _CAUTION * noise * len(rows) / units)
            weights = fit_weights(
                Z, y, counts, self.loss, np.zeros(1), 0, prior, (prior, precision)
            )
            weights = np.where(weights < 0.01, 0, weights)
            weights /= max(weights.sum(), 1)
        return dict(zip(names, weights.tolist(), strict=True)) | {
            SMOOTHING: float(1 - weights.sum())
        }


def _blend(predictors: dict[str, Predictor], weights: dict[str, float]) -> Blend:
    members = tuple(
        Member(name=name, setting="", share=weight, weight=weight, predictors=(predictors[name],))
        for name, weight in sorted(weights.items(), key=lambda pair: -pair[1])
        if weight > 1e-12
    )
    return Blend(loss=Squared(), contrasts=Contrasts.none(), offset=np.zeros(1), members=members)
