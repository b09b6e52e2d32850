"""What each of the user's columns is worth to a model, and how it moves the prediction."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hanka.arrays import Array, Rows
from hanka.data.encoded import Predictions
from hanka.evaluation.held_out import HeldOut
from hanka.features.inputs import Inputs
from hanka.features.table_encoder import ColumnSlot, TableEncoder
from hanka.learners.family import Budget
from hanka.schema.columns import CategoryColumn
from hanka.schema.schema import Schema
from hanka.table.raw import as_typed
from hanka.tasks.metrics import MetricName
from hanka.tasks.task import Task
from hanka.theory import bounds

_PREDICTIONS = 40_000  # In all, though each column gets from 200 to 2,000 rows.
_CURVES, _POINTS, _CURVE_ROWS = 6, 9, 200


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
    effect : tuple of float
        The mean probability or number predicted, if every row had each of `values`.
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
        if slot.cell is not None or hidden or not len(grid := _grid(inputs, slot)):
            return found
        sample = np.arange(min(len(rows), _CURVE_ROWS))
        copies, donors = np.tile(sample, len(grid)), grid.repeat(len(sample))
        swapped = slot.swap(inputs.take(copies), inputs.take(donors))
        means = predict(swapped).reshape(len(grid), len(sample), -1).mean(axis=1)
        at = task.plotted_output(means)
        values = tuple(map(as_typed, table.column(found.column).gather(grid)))
        effect = tuple(means[:, at].tolist())
        return replace(found, output=str(task.outputs[at]), values=values, effect=effect)

    where = TableEncoder(schema.columns).slots
    ranked = sorted(zip(budget.map(shuffled, where), where, strict=True), key=lambda p: -p[0].rise)
    return (*budget.map(with_curve, ranked[:_CURVES]), *(found for found, _ in ranked[_CURVES:]))


def _grid(inputs: Inputs, slot: ColumnSlot) -> Rows:
    """Find rows that have a category's commonest levels, or a number's quantiles."""
    values = inputs.values[:, slot.features.start]
    rows = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    if slot.column.role != "category" and len(np.unique(values[rows])) > _POINTS:
        rows = rows[(np.linspace(0.02, 0.98, _POINTS) * len(rows)).astype(np.intp)]
    if slot.column.role == "category":
        rows = rows[values[rows] != 1]  # The code that all rare levels share.
    return rows[np.unique(values[rows], return_index=True)[1]][:_POINTS]
