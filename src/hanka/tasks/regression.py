"""Truth and predictions are numbers, with a column for each target."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.losses import Loss, Squared
from hanka.schema.roles import numbers_in
from hanka.schema.target import Target
from hanka.table.raw import RawTable
from hanka.tasks.metrics import METRICS, REGRESSION, Metric
from hanka.tasks.task import Task


class Regression(Task):
    """Predict one number, or several."""

    name = REGRESSION
    default_metric = smooth_metric = METRICS["rmse"]
    squared_metric = METRICS["mse"]
    calibration_axes = "predicted", "mean of the truth"
    refusals: ClassVar = {
        "predict_proba": "A regression model gives no probabilities. Call predict.",
        "predict_set": "Numbers have no sets. Call predict_interval.",
    }

    @property
    def loss(self) -> Loss:
        return self.metric.loss or Squared()

    def encode(self, truth: Array) -> Array:
        return truth

    def strata(self, truth: Array) -> Array:
        return np.zeros(len(truth))

    def unseen(self, truth: Array) -> Array:
        return np.zeros(len(truth), bool)

    def fit_predict(self, estimator: Any, X: Any, y: Array, new: Any) -> Array:
        estimator.fit(X, y.squeeze())
        return np.reshape(estimator.predict(new), (-1, len(self.outputs)))

    def figures(self, measure: Callable[[Metric], float], constant: Array) -> dict[str, float]:
        def about_the_mean(truth: Array, _: Array, weights: Array) -> Array:
            is_mean = isinstance(self.loss, Squared)  # Or else these rows' own mean has to do.
            return self.squares(truth - (constant if is_mean else np.average(truth, 0, weights)))

        found = super().figures(measure, constant)
        spread = measure(replace(self.default_metric, losses=about_the_mean))
        return found | {"r2": 1 - (found["rmse"] / spread) ** 2 if spread else 0.0}

    def squares(self, gaps: Array) -> Array:
        return np.asarray(np.einsum("...k,...k->...", gaps, gaps))

    def expected_losses(self, means: Array, p: Array, noise: Array | float) -> Array:
        return self.squares(p - means) + noise

    def nonconformity(self, truth: Array, p: Array, scales: Array) -> Array:
        return np.asarray(abs(truth - p) / scales)

    def doubt(self, truth: Array, p: Array, scales: Array) -> Array:
        errors = self.nonconformity(truth, p, scales)
        return np.asarray((errors / (errors.mean(axis=0) + 1e-300)).max(axis=1))

    def uncertainty(self, p: Callable[[], Array], disagreement: Callable[[], Array]) -> Array:
        return disagreement()

    def reliability(self, truth: Array, p: Array) -> tuple[Array, Array]:
        return p[:, 0], truth[:, 0]

    def read_predictions(self, table: RawTable, name: str, target: Target) -> Array | None:
        values = numbers_in(table.column(name), table)
        return None if values is None else values[:, None]

    def answers(self, p: Array) -> Array:
        return p[:, 0] if p.shape[1] == 1 else p

    def columns(self, p: Array, names: Sequence[str]) -> list[pl.Series]:
        return self.outcomes(p)

    def outcomes(self, p: Array) -> list[pl.Series]:
        return list(map(pl.Series, map(str, self.outputs), p.T))

    def cover(self, p: Array, reach: Array, scales: Array) -> Array:
        return np.stack([p - reach * scales, p + reach * scales], axis=-1)

    def cover_columns(self, cover: Array) -> list[pl.Series]:
        return [
            pl.Series(f"{name} {end}" if self.outputs[1:] else end, cover[:, i, j])
            for i, name in enumerate(self.outputs)
            for j, end in enumerate(("lower", "upper"))
        ]

    def explained_outputs(self, p: Array) -> Array:
        return np.zeros(len(p), np.intp)

    def strengths(self, effects: Array) -> Array:
        return abs(effects)
