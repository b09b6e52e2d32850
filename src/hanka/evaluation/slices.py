"""Results for each value of a column, since a good average can hide a bad part."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.data.encoded import Predictions
from hanka.evaluation.bound import interval
from hanka.evaluation.held_out import HeldOut
from hanka.messages import message, term
from hanka.options import Names
from hanka.schema import roles
from hanka.schema.schema import Schema
from hanka.table import levels
from hanka.table.raw import RawTable, as_typed
from hanka.tasks.metrics import MetricName
from hanka.tasks.task import Task

_MOST_SLICES = 30
_MOST_VALUES = 12  # Numbers or dates with more are cut into fifths.


@dataclass(frozen=True, kw_only=True)
class Slice:
    """One metric on the held-out rows that have one value in one column.

    Attributes
    ----------
    column, value : str
    rows : int
        Those that the metric counts.
    metric : str
    estimate, lower, upper : float
        What was measured, and an interval at the bound's confidence. Each holds on its own, so
        among twenty slices one may well miss.
    """

    column: str
    value: str
    rows: int
    metric: MetricName
    estimate: float
    lower: float
    upper: float


def measure_slices(
    predictions: Predictions, schema: Schema, task: Task, by: Names, confidence: float
) -> Iterator[Slice]:
    """Measure the headline and the rates on each value of some columns, without the copies."""
    if not (names := predictions.rows.table.named(by)):
        return
    predictions = predictions.independent
    table, held_out = predictions.rows.table, HeldOut.of(predictions)
    known = {column.name: column.role for column in schema.columns}
    for name in names if len(table) else ():
        codes, values = cut(table, name, known.get(name))
        for code, value in enumerate(values):
            for metric in (task.headline, *task.rule.rates):
                rows = held_out.take(np.flatnonzero(codes == code)).counted_by(metric)
                if not len(rows.truth):
                    continue
                lower, upper = interval(metric, rows, confidence)
                yield Slice(
                    column=name, value=value, rows=len(rows.truth), metric=metric.name,
                    estimate=rows.estimate(metric), lower=lower, upper=upper,
                )  # fmt: skip


def cut(table: RawTable, name: str, role: str | None) -> tuple[Array, list[str]]:
    """Number each row's slice, and name the slices. A blank is in the last."""
    cells = table.column(name)
    parsed = roles.guess(cells, table, role).parsed
    codes, names = _by_level(cells) if parsed is None else _by_range(cells, parsed.values)
    return codes, [*names, term("(blank)")]


def _by_level(cells: pl.Series) -> tuple[Array, list[str]]:
    tally = levels.tally(cells)
    names = [str(found.most_common(1)[0][0]) for found in tally.spellings.values()]
    if len(names) > _MOST_SLICES:
        names[_MOST_SLICES - 1 :] = [message("phrase.others", n=len(names) - _MOST_SLICES + 1)]
    book = {key: min(i, len(names) - 1) for i, key in enumerate(tally.spellings)}
    return levels.encode(cells, book | {"": len(names)}, tally.keep_case), names


def _by_range(cells: pl.Series, values: Array) -> tuple[Array, list[str]]:
    order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    ends = np.unique(values[order])
    if len(ends) > _MOST_VALUES:
        ends = np.unique(np.quantile(values[order], np.arange(1, 6) / 5, method="lower"))
    codes, names = ends.searchsorted(values), []
    for code in range(len(ends)):
        first, last = order[codes[order] == code][[0, -1]].tolist()
        low, high = as_typed(cells[first]), as_typed(cells[last])
        is_span = values[first] < values[last]
        names.append(message("phrase.span", low=low, high=high) if is_span else low)
    return codes, names
