"""What each of the user's columns is worth to a model, and how it moves the prediction."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hanka.arrays import Array
from hanka.data.encoded import Predictions
from hanka.evaluation.effects import local_effects
from hanka.evaluation.held_out import HeldOut
from hanka.features.inputs import Inputs
from hanka.features.table_encoder import ColumnSlot, TableEncoder
from hanka.learners.family import Budget
from hanka.schema.columns import CategoryColumn
from hanka.schema.schema import Schema
from hanka.table.raw import as_typed
from hanka.tasks.metrics import CLASSIFICATION, METRICS, MetricName
from hanka.tasks.task import Task
from hanka.theory import bounds

_PREDICTIONS = 40_000  # In all, though each column gets from 200 to 2,000 rows.
_CURVES = 6


@dataclass(frozen=True, kw_only=True)
class FeatureImportance:
    """One column's part in a model, measured on held-out rows.

    Attributes
    ----------
    column, role : str
    metric : {"log_loss", "rmse"}
    rise, lower, upper : float
        How much the metric rises when the column is shuffled, with an approximate 95% interval.
    output : str
        For the leading columns, the class or the target that the effect is on.
    values : tuple of str
        A category's commonest levels, or a typical value from each equal part of a number's rows.
    effect : tuple of float
        The probability or number predicted at each of `values`, with other columns as they are.
    rows : tuple of int
        How many rows each of those rests on.
    positions, span, histogram : tuple
        For a number or date with many values: `values` as numbers or days since 1970, and the
        count of rows in equal bins of a range that holds nearly all.
    """

    column: str
    role: str
    metric: MetricName
    rise: float
    lower: float
    upper: float
    output: str = ""
    values: tuple[str, ...] = ()
    effect: tuple[float, ...] = ()
    rows: tuple[int, ...] = ()
    positions: tuple[float, ...] = ()
    span: tuple[float, ...] = ()
    histogram: tuple[int, ...] = ()

    @property
    def may_be_chance(self) -> bool:
        """Whether the interval of `rise` reaches zero."""
        return self.lower <= 0

    @property
    def is_probability(self) -> bool:
        """Whether `effect` is the probability of a class."""
        return METRICS[self.metric].task == CLASSIFICATION


def measure_importance(
    predict: Callable[[Inputs], Array],
    predictions: Predictions,
    schema: Schema,
    task: Task,
    budget: Budget,
) -> tuple[FeatureImportance, ...]:
    """Shuffle each column among rows that `predict` did not learn from, without the copies."""
    if len(rows := predictions.subsets[-1]) < 2 or not schema.columns:
        return ()
    most = np.clip(_PREDICTIONS // len(schema.columns), 200, 2_000)
    predictions = predictions.take(rows := np.random.default_rng(0).permutation(rows)[:most])
    table, inputs, metric = predictions.rows.table, predictions.rows.inputs, task.smooth_metric
    held_out = replace(HeldOut.of(predictions), predicted=predict(inputs))
    before, weights = held_out.losses(metric)
    mean = float(np.average(before, weights=weights))
    shifts = np.arange(1, min(max(most // len(rows), 1), 4, len(rows) - 1) + 1)

    def shuffled(slot: ColumnSlot) -> FeatureImportance:
        donors = (inputs.take(np.roll(np.arange(len(rows)), shift)) for shift in shifts)
        runs = (replace(held_out, predicted=predict(slot.swap(inputs, d))) for d in donors)
        rises = np.mean([run.losses(metric)[0] for run in runs], axis=0) - before
        ends = (sign * bounds.student(sign * rises, weights, 0.025) for sign in (-1, 1))
        moved = (max(mean + x, 0) for x in (np.average(rises, weights=weights), *ends))
        rise, lower, upper = (metric.finish(x) - metric.finish(mean) for x in moved)
        return FeatureImportance(
            column=slot.column.name, role=slot.column.role, metric=metric.name,
            rise=rise, lower=lower, upper=upper,
        )  # fmt: skip

    def with_curve(pair: tuple[FeatureImportance, ColumnSlot]) -> FeatureImportance:
        found, slot = pair
        hidden = isinstance(slot.column, CategoryColumn) and slot.column.digests
        if slot.cell is not None or hidden:
            return found
        if not (local := local_effects(predict, inputs, held_out.predicted, slot)):
            return found
        at = task.plotted_output(local.means)
        means = local.means[:, at].clip(*(0, 1) if found.is_probability else (None, None))
        return replace(
            found, output=str(task.outputs[at]), effect=tuple(means.tolist()),
            values=tuple(map(as_typed, table.column(found.column).gather(local.examples))),
            rows=tuple(local.counts.tolist()), positions=local.positions, span=local.span,
            histogram=local.histogram,
        )  # fmt: skip

    where = TableEncoder(schema.columns).slots
    ranked = sorted(zip(budget.map(shuffled, where), where, strict=True), key=lambda p: -p[0].rise)
    return (*budget.map(with_curve, ranked[:_CURVES]), *(found for found, _ in ranked[_CURVES:]))
