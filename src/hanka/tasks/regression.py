"""Truth and predictions are numbers, with a column for each target."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.errors import ColumnError
from hanka.losses import Loss, Squared
from hanka.messages import joined, term
from hanka.schema.roles import numbers_in
from hanka.schema.target import Target
from hanka.table.raw import RawTable
from hanka.tasks.amount_losses import Pinball
from hanka.tasks.custom_metric import require_loss
from hanka.tasks.metrics import CUSTOM, METRICS, REGRESSION, Metric
from hanka.tasks.task import Task

_LEVELS = (np.arange(1, 50) / 50).tolist()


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

    def suited_to(self, truth: Array) -> Self:
        """Have learners aim at a quantile, if a user's function is best served by one."""
        if self.metric.name != CUSTOM:
            return self
        truth = truth[:: len(truth) // 5_000 + 1]
        require_loss(self.metric, truth, truth)

        def risk(constant: Array) -> float:
            guess = np.tile(constant, (len(truth), 1))
            return float(self.metric.losses(truth, guess, np.ones(len(truth))).mean())

        level = min(_LEVELS, key=lambda level: risk(np.quantile(truth, level, axis=0)))
        if risk(truth.mean(axis=0)) <= 1.005 * risk(np.quantile(truth, level, axis=0)):
            return self
        return replace(self, metric=replace(self.metric, loss=Pinball(level)))

    def check(self, truth: Array, table: RawTable) -> None:
        if len(rows := np.flatnonzero((truth < self.metric.least_truth).any(axis=1))):
            allowed = term("above 0") if self.metric.least_truth else term("of 0 or more")
            others = joined(["rmsle", "mae"], "or") if truth.min() == 0 else "mae"
            raise ColumnError(
                "The metric {metric} needs targets {allowed}, but {row} has {value}. Correct it, "
                "or give --metric {others}.",
                metric=self.metric.name, allowed=allowed, row=table.where(rows[0]),
                value=f"{truth[rows[0]].min():g}", others=others,
            )  # fmt: skip

    def floor(self, truth: Array) -> Array | None:
        never_negative = truth.min(axis=0) >= 0
        return np.where(never_negative, 0, -np.inf) if never_negative.any() else None

    def orient(self, directions: Array) -> Array:
        return directions

    def encode(self, truth: Array) -> Array:
        return self.loss.encode(truth)

    def strata(self, truth: Array) -> Array:
        return np.zeros(len(truth))

    def unseen(self, truth: Array) -> Array:
        return np.zeros(len(truth), bool)

    def labels_for_estimator(self, targets: Array) -> Array:
        return self.answers(targets)

    def predicted_by(self, estimator: Any, X: Any) -> Array:
        return np.reshape(estimator.predict(X), (-1, len(self.outputs)))

    def figures(self, measure: Callable[[Metric], float], constant: Array) -> dict[str, float]:
        def about_the_mean(truth: Array, _: Array, weights: Array) -> Array:
            is_mean = self.loss == Squared()  # Or else these rows' own mean has to do.
            return self.squares(truth - (constant if is_mean else np.average(truth, 0, weights)))

        found = super().figures(measure, constant)
        spread = measure(replace(self.default_metric, losses=about_the_mean))
        return found | {"r2": 1 - (found["rmse"] / spread) ** 2 if spread else 0.0}

    def arguments(self, truth: Array, p: Array) -> tuple[Array, Array]:
        return self.answers(truth), self.answers(p)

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
