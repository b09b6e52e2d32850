"""Results for each value of a column, since a good average can hide a bad part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.evaluation.bound import HeldOut, interval
from hanka.schema import roles
from hanka.table import levels
from hanka.table.raw import RawTable
from hanka.tasks.metrics import Metric, MetricName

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
    table: RawTable,
    by: dict[str, str | None],
    held_out: HeldOut,
    metrics: Sequence[Metric],
    confidence: float,
) -> tuple[Slice, ...]:
    """Measure each slice of the table whose rows were held out. `by` gives any known roles."""
    found = []
    for name, role in by.items() if len(table) else ():
        codes, values = cut(table, name, role)
        for code, value in enumerate(values):
            for metric in metrics:
                rows = held_out.take(np.flatnonzero(codes == code)).counted_by(metric)
                if not len(rows.truth):
                    continue
                lower, upper = interval(metric, rows, confidence)
                found.append(
                    Slice(
                        column=table.column(name).name, value=value, rows=len(rows.truth),
                        metric=metric.name, estimate=rows.estimate(metric),
                        lower=lower, upper=upper,
                    )
                )  # fmt: skip
    return tuple(found)


def cut(table: RawTable, name: str, role: str | None) -> tuple[Array, list[str]]:
    """Number each row's slice, and name the slices. A blank is in the last."""
    cells = table.column(name)
    parsed = roles.guess(cells, table, role).parsed
    codes, names = _by_level(cells) if parsed is None else _by_range(cells, parsed.values)
    return codes, [*names, "(blank)"]


def _by_level(cells: pl.Series) -> tuple[Array, list[str]]:
    tally = levels.tally(cells)
    names = [str(found.most_common(1)[0][0]) for found in tally.spellings.values()]
    if len(names) > _MOST_SLICES:
        names[_MOST_SLICES - 1 :] = [f"({len(names) - _MOST_SLICES + 1:,} others)"]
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
        span = values[first] < values[last]
        names.append(as_typed(cells[first]) + f" to {as_typed(cells[last])}" * bool(span))
    return codes, names


def as_typed(cell: object) -> str:
    """Write a cell for people."""
    return "(blank)" if cell is None else f"{cell:.10g}" if isinstance(cell, float) else str(cell)
