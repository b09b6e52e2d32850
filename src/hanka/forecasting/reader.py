"""A table's rows as a `Panel`: one for each series and step."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows
from hanka.data.structure import require_each
from hanka.errors import ColumnError, TooFewRowsError, quote
from hanka.features.table_encoder import TableEncoder, date_parts
from hanka.forecasting.covariates import Covariates
from hanka.forecasting.frequency import DAY, Frequency
from hanka.forecasting.panel import LAST_STEP, Panel, keys_of
from hanka.forecasting.series import SeriesNames, naming_columns
from hanka.messages import joined, term
from hanka.schema.columns import DateColumn, NumberColumn
from hanka.schema.target import NumericTarget, labelled
from hanka.table.dates import as_moments
from hanka.table.raw import RawTable, as_typed

TimeColumn = NumberColumn | DateColumn


@dataclass(frozen=True)
class PanelRows:
    """A table's rows in its own order."""

    table: RawTable
    series: Array
    steps: Array
    values: Array
    """As in a `Panel`. A blank target is NaN."""
    informed: Array
    """Marks the rows that have every column which is known ahead."""

    @property
    def has_target(self) -> Array:
        """Marks the rows that are history."""
        return ~np.isnan(self.values[:, 0])

    def panel(self, rows: Rows) -> Panel:
        """Put some of them in order. Of any two for one series and step, the first counts."""
        rows = rows[np.unique(keys_of(self.series[rows], self.steps[rows]), return_index=True)[1]]
        return Panel(self.series[rows], self.steps[rows], self.values[rows])


@dataclass(frozen=True, kw_only=True)
class PanelReader:
    """How a model finds the series, the step and the values of each row."""

    target: NumericTarget
    time: TimeColumn
    frequency: Frequency
    names: SeriesNames
    covariates: Covariates
    has_clock: bool
    """Training's dates had a time of day, or a type that has one."""

    def read(self, table: RawTable, encoder: TableEncoder) -> tuple[Self, PanelRows]:
        """Read rows, which need no more than a series and a time. Learn the names of new series."""
        table.require([*(column.name for column in self.names.columns), self.time.name])
        names, series = self.names.read(table)
        rows = self.rows(table, series, times_of(self.time, table), encoder)
        return replace(self, names=names), rows

    def rows(
        self, table: RawTable, series: Array, times: Array, encoder: TableEncoder | None = None
    ) -> PanelRows:
        """Read the rest of rows whose series and times are known."""
        self._check_calendar(table, times)
        y, [name] = np.full(len(table), np.nan), self.target.names
        if table.find(name) and len(rows := np.flatnonzero(labelled(table, [name]))):
            y[rows] = self.target.parse(table if len(rows) == len(y) else table.take(rows))[:, 0]
        features, informed = self.covariates.read(table, encoder)
        values = np.column_stack([y, features])
        return PanelRows(table, series, self.frequency.steps(times), values, informed)

    def history(self, rows: PanelRows) -> tuple[Panel, int]:
        """Take the rows that have a target. Also count those that a change of clocks repeated."""
        panel = rows.panel(kept := np.flatnonzero(rows.has_target))
        if len(panel) == len(kept):
            return panel, 0
        places = panel.find(rows.series[kept], rows.steps[kept])
        order = np.argsort(places, kind="stable")
        twins = np.flatnonzero(np.diff(places[order]) == 0)
        first, second = kept[order[twins]], kept[order[twins + 1]]
        is_fine = self._clocks_went_back(rows, first, second) & ~np.isin(first, second)
        if not is_fine.all():
            raise self._repeated(rows, first[~is_fine], second[~is_fine])
        panel.y[places[order[twins]]] = (rows.values[first, 0] + rows.values[second, 0]) / 2
        return panel, len(twins)

    def dated(self, steps: Array) -> pl.Series:
        """Write steps as the time column has them, but for any time zone."""
        times = self.frequency.times(steps)
        if isinstance(self.time, NumberColumn):
            return pl.Series(self.time.name, times if (times % 1).any() else times.astype(np.int64))
        moments = as_moments(times).alias(self.time.name)
        return moments if self.has_clock else moments.dt.date()

    def after(self, end: int, horizon: int) -> tuple[Array, pl.Series]:
        """List so many steps after one, with their times. A time zone may skip some, or repeat."""
        steps = end + 1 + np.arange(horizon + self.frequency.in_hour)
        times, zone = self.dated(steps), getattr(self.time, "zone", "")
        if not zone:
            return steps[:horizon], times[:horizon]
        either = [
            times.dt.replace_time_zone(zone, ambiguous=which, non_existent="null")
            for which in ("earliest", "latest")
        ]
        found = pl.DataFrame({"step": np.tile(steps, 2), "time": pl.concat(either)})
        found = found.drop_nulls().unique().sort("time").head(horizon)
        return found["step"].to_numpy(), found["time"].alias(self.time.name)

    def _check_calendar(self, table: RawTable, times: Array) -> None:
        frequency = self.frequency
        within = abs(times - frequency.anchor) < LAST_STEP * frequency.size
        require_each(table, self.time.name, within | (frequency.unit == "month"), "a nearby time")
        distances = frequency.distances(times)
        if len(table) and (distances.max() > 0.5 or (distances > 0.3).mean() > 0.2):
            row = int(distances.argmax())
            raise ColumnError(
                "The rows' step in {column} is {step}, but {row} has {cell}, which is not on one. "
                "A forecast takes regular steps: sum or average the rows by day, week or month.",
                column=quote(self.time.name), step=frequency.name, row=table.where(row),
                cell=self._cell(table, row),
            )  # fmt: skip

    def _clocks_went_back(self, rows: PanelRows, first: Rows, second: Rows) -> Array:
        """Mark pairs that are an hour apart by their zones, or early on a Sunday of autumn."""
        if not self.frequency.in_hour:
            return np.zeros(len(first), bool)
        cells = rows.table.column(self.time.name)
        a, b = (self.time.parse(cells.gather(at), rows.table).values for at in (first, second))
        _, month, weekday, _, hour = date_parts(self.frequency.times(rows.steps[first]))
        in_autumn = np.isin(month, (3, 4, 9, 10, 11))  # Of either hemisphere.
        return np.asarray((abs(a - b) == 3_600) | (in_autumn & (weekday == 6) & (hour < 4)))

    def _repeated(self, rows: PanelRows, first: Rows, second: Rows) -> ColumnError:
        table, a, b = rows.table, first[second.argmin()], second.min()
        own = [column.name for column in self.names.columns]
        what = [f"{name} {quote(table.column(name)[int(a)])}" for name in own]
        what.append(
            term("the {step} of {cell}", step=self.frequency.name, cell=self._cell(table, a))
        )
        more = term(", and {n:more row} repeat another", n=len(first) - 1) if len(first) > 1 else ""
        keys = keys_of(rows.series, rows.steps)
        others = naming_columns(table, keys, [*own, self.time.name, *self.target.names])
        advice = term(
            "Sum or remove such rows, or name every column that tells them apart in --series."
        )
        if others and len(first) > len(table) / 4:
            advice = term(
                "If they are of different series, give --series {columns}.",
                columns=quote(",".join(own + others)),
            )
        return ColumnError(
            "Rows {first} and {second} are both for {what}{more}. {advice}",
            first=table.position(a), second=table.position(b), what=joined(what, "and"), more=more,
            advice=advice,
        )  # fmt: skip

    def _cell(self, table: RawTable, row: int) -> str:
        return quote(as_typed(table.column(self.time.name)[int(row)]))


def times_of(column: TimeColumn, table: RawTable) -> Array:
    """Read numbers, or dates as the local clock showed them. None may be blank."""
    cells = table.column(column.name)
    if isinstance(column, DateColumn):
        times = column.local_times(cells, table)
    else:
        times = column.parse(cells, table).values
    require_each(table, column.name, np.isfinite(times), "a time")
    return times


def frequency_of(column: TimeColumn, table: RawTable, series: Array, times: Array) -> Frequency:
    """Find the step. Refuse a last date that lies so far out as to be a slip."""
    order, moments = np.lexsort([times, series]), np.unique(times)
    gaps = np.diff(times[order])[np.diff(series[order]) == 0]
    if not len(gaps := gaps[gaps > 0]):
        raise TooFewRowsError(
            "No series has rows at two times in {column}, so there is no history.",
            column=quote(column.name),
        )
    *_, before_last, last = np.append(moments[0], moments)
    if len(moments) > 10 and last - before_last > max(
        3 * np.diff(moments[:-1]).max(), 50 * gaps.min()
    ):
        row = int(times.argmax())
        raise ColumnError(
            "Column {column} has {cell} in {row}, long after every other row. Correct it, or "
            "remove it.",
            column=quote(column.name), cell=quote(as_typed(table.column(column.name)[row])),
            row=table.where(row),
        )  # fmt: skip
    return Frequency.infer(moments, gaps, isinstance(column, DateColumn))


def has_clock(column: TimeColumn, table: RawTable, times: Array) -> bool:
    """Say whether a column's times are more than dates."""
    return table.column(column.name).dtype == pl.Datetime or bool((times % DAY).any())
