"""The model that `fit` gives for a `horizon`."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, Unpack

import numpy as np
import polars as pl

from hanka.arrays import Array, distinct
from hanka.errors import HankaError, HankaWarning, OptionError, TooFewRowsError, quote, some
from hanka.evaluation.assessment import Assessment
from hanka.evaluation.conformal import Conformal, Coverage
from hanka.features.validating_encoder import ValidatingEncoder
from hanka.files import FilePath
from hanka.forecasting.candidates import naive_forecasts
from hanka.forecasting.claims import assess_windows
from hanka.forecasting.lags import Lags, Queries
from hanka.forecasting.panel import Panel
from hanka.forecasting.reader import PanelReader, PanelRows
from hanka.forecasting.windows import Windows, later_cutoffs, windows_after
from hanka.forking import fork_safe
from hanka.io import frames
from hanka.io.source import Source, open_table
from hanka.learners.family import Budget
from hanka.messages import message
from hanka.model.model import Model
from hanka.model.watching import with_verdict
from hanka.runner.threads import running
from hanka.selection.blend import Blend
from hanka.table.raw import Reading, as_typed

_AT_ONCE = 100_000  # Forecasts whose features are held together.


@dataclass(frozen=True)
class Informed:
    """The blend, and its intervals, for rows that have the columns which are known ahead."""

    blend: Blend
    conformal: Conformal


@dataclass(frozen=True)
class Backtests:
    """All the history that trained a model, and what it would have forecast of it."""

    panel: Panel
    windows: Windows
    predicted: Array


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Forecaster(Model):
    """A `Model` of series in time. It has learned through the last row, and backtests judge it.

    In a table that it is given, a row with a target is newer history, and a row with none is to
    be forecast from all the history before it. No row's forecast uses its own target: one that has
    a target is forecast as if the model had been run once every `horizon` steps.
    """

    reader: PanelReader
    lags: Lags
    history: Panel
    """As much of each series as `lags` looks at."""
    plans: Panel
    """Coming rows that have the columns which are known ahead."""
    baseline: str
    """The best naive forecast."""
    informed: Informed | None = None
    backtests: Backtests | None = field(default=None, compare=False)
    """A model file does not keep them."""

    @property
    def horizon(self) -> int:
        """How many steps it forecasts."""
        return self.lags.horizon

    @property
    def end(self) -> int:
        """The last step of its history."""
        return int(self.history.moments[-1])

    def date(self, step: int) -> str:
        """Write a step for people."""
        return as_typed(self.reader.dated(np.array([step]))[0]).removesuffix(" 00:00:00")

    @fork_safe
    def forecast(
        self, data: Source = None, *, coverage: float | None = 0.9, **reading: Unpack[Reading]
    ) -> pl.DataFrame:
        """Forecast every series that has not ended, for each step of the horizon.

        Parameters
        ----------
        data : path or table, optional
            Newer history, from whose end the horizon then runs; and coming rows, with a blank
            target, that have the columns which are known ahead.
        coverage : float, optional
            The share of the truth that the columns `lower` and `upper` hold. None leaves them out.

        Returns
        -------
        polars.DataFrame
            A row for each series and step.
        """
        model = self if data is None else self._with(data, reading)[0]
        live = model.history.live(self.horizon)
        steps, times = model.reader.after(model.end, self.horizon)
        series, which = live.repeat(len(steps)), np.tile(np.arange(len(steps)), len(live))
        found = model.at(series, steps[which], self.usable(coverage))
        keys = [*model.reader.names.cells(series), times.gather(which)]
        return frames.beside(keys, self._columns(found))

    def at(self, series: Array, steps: Array, coverage: float | None) -> Array:
        """Forecast series and steps by their numbers, with the two ends of any `coverage`."""
        return self._forecasts(series, steps, steps - 1, coverage)

    def coverage(self, share: float) -> Coverage:
        return replace(super().coverage(share), backtested=True)

    def usable(self, coverage: float | None) -> float | None:
        """Give a coverage back if the backtests are enough for it, and else warn."""
        try:
            return None if coverage is None else self.coverage(coverage).share
        except TooFewRowsError:
            _warn(message("series.no_intervals"))
            return None

    @fork_safe
    def predict_batches(
        self,
        data: Source,
        *,
        coverage: float | None = None,
        reasons: int = 0,
        keep: str | Sequence[str] | None = None,
        **reading: Unpack[Reading],
    ) -> Iterator[pl.DataFrame]:
        """Give the rows of `predict_table` as one batch, since any may be history for another."""
        if reasons:
            raise OptionError("--reasons does not apply to a forecast.")
        model, rows = self._with(data, reading)
        kept = list(map(rows.table.column, rows.table.named(keep)))
        yield frames.beside(kept, self._columns(model._for_rows(rows, self.end, coverage)))

    @fork_safe
    def evaluate(
        self,
        data: Source,
        *,
        confidence: float | None = None,
        by: str | Sequence[str] | None = None,
        importance: bool = False,
        rows: int | None = None,
        every: str | None = None,
        time: str | None = None,
        against: Model | FilePath | None = None,
        **reading: Unpack[Reading],
    ) -> Assessment:
        """Backtest the model, as it is, on history that is newer than its own.

        It is told no column's coming values. The rows that it has learned from test nothing.
        """
        if by or importance or rows or every or time or against:
            raise OptionError("Of its options, `evaluate` takes only --confidence for a forecast.")
        model, given = self._with(data, reading)
        self.objective.check(given.values[:, :1], given.table)
        panel = model.history
        windows = windows_after(panel, later_cutoffs(panel, self.horizon, self.end), self.horizon)
        if not len(windows.cutoffs):
            raise TooFewRowsError(
                "No row can test the model. Give the {target} of its series after {end}, where "
                "its own history ends.",
                target=quote(self.schema.target.names[0]), end=self.date(self.end),
            )  # fmt: skip
        with running(self.n_jobs) as runner:
            inputs = self.lags(panel, windows.queries, runner)
        baseline = naive_forecasts(self.lags)[self.baseline].scores(inputs)
        confidence = self.bound.confidence if confidence is None else confidence
        predicted = model.blend.predict(inputs, self.n_jobs)
        found = assess_windows(windows, inputs, predicted, baseline, self.objective, confidence)
        return with_verdict(found, self.assessment, self.objective, self.training.constant)

    def explain(self) -> None:
        """Give nothing, since no one formula or tree makes a forecast."""

    def check(self) -> None:
        lags, history, names = self.lags, self.history, self.reader.names
        sizes = self.reader.covariates.sizes
        width = 1 + len(lags.fixed) + lags.lagged + lags.known
        if not (
            all(p.is_in_order() and p.values.shape[1] == width for p in (history, self.plans))
            and all(np.array_equal(size, getattr(lags, name)) for name, size in sizes.items())
            and all(len(column.labels) > history.series.max() for column in names.columns)
            and np.isfinite(history.y).all()
            and lags.is_within_limits()
        ):
            raise ValueError("the history and the lags disagree")
        last = history.lasts[:1]
        queries = Queries(last, history.steps[last] + 1, history.values[last])
        inputs = lags(history, queries, Budget())
        naive_forecasts(lags)[self.baseline].scores(inputs)
        self.reader.after(self.end, 1)
        for part in (self, self.informed or self):
            assert part.conformal
            part.conformal.check(inputs, part.blend.predict(inputs), 1)

    def _predicted(self, data: Source, reading: Reading, coverage: float | None = None) -> Array:
        model, rows = self._with(data, reading)
        found = model._for_rows(rows, self.end, coverage)
        return found[:, :1] if coverage is None else found[:, None, 1:]

    def _with(self, data: Source, reading: Reading) -> tuple[Self, PanelRows]:
        """Read a table, and take its history and its plans beside the model's own."""
        expected = [*self.schema.design.names, *self.schema.expected]
        table = open_table(data, self.schema.reading(reading), expected)
        encoder = ValidatingEncoder(self.reader.covariates.present(table))
        reader, rows = self.reader.read(table, encoder)
        for note in (*table.notes, *(found.message for found in encoder.notices())):
            _warn(note)
        newer, fixed = reader.history(rows)[0], slice(1, 1 + len(self.lags.fixed))
        latest = self.history.latest(newer.series, np.full(len(newer), self.end))
        blank = np.isnan(newer.values[:, fixed]) & (latest >= 0)[:, None]
        newer.values[:, fixed][blank] = self.history.values[latest, fixed][blank]
        model = replace(
            self, reader=reader, history=self.history.updated(newer),
            plans=self.plans.updated(rows.panel(np.flatnonzero(rows.informed))),
        )  # fmt: skip
        if (newer.y < 0).any():
            blend, informed = replace(self.blend, floor=None), self.informed
            informed = informed and replace(informed, blend=replace(informed.blend, floor=None))
            model = replace(model, blend=blend, informed=informed)
        return model, rows

    def _for_rows(self, rows: PanelRows, end: int, coverage: float | None) -> Array:
        """Forecast rows that are already in the history, of which that to `end` was the model's."""
        # Where steps go missing, as on holidays, a horizon's worth of rows reaches further.
        horizon, asked = self.horizon, len(distinct(rows.steps[rows.steps > end]))
        slack = self.lags.frequency.in_hour + (horizon / 2 < asked <= horizon) * (horizon // 4 + 1)
        if len(rows.steps) and (ahead := rows.steps.max() - self.end) > horizon + slack:
            raise HankaError(
                "The history ends at {end}, and {row} is {ahead:step} after that. The model "
                "forecasts {horizon}. Put newer rows, with their target, before these; or fit "
                "again with --horizon {enough}.",
                end=self.date(self.end), row=rows.table.where(rows.steps.argmax()), ahead=ahead,
                horizon=horizon, enough=str(ahead),
            )  # fmt: skip
        runs = end + (rows.steps - end - 1) // horizon * horizon
        runs = np.where((rows.steps > end) & (self.end <= end + horizon + slack), end, runs)
        cutoffs = np.where(rows.has_target, runs, rows.steps - 1)
        return self._forecasts(rows.series, rows.steps, cutoffs, coverage)

    def _forecasts(
        self, series: Array, steps: Array, cutoffs: Array, coverage: float | None
    ) -> Array:
        """Give each forecast, and for a coverage its two ends. Warn of any that are in doubt."""
        origins = self.history.latest(series, cutoffs)
        planned = (self.plans.find(series, steps) >= 0) & bool(self.informed)
        found = np.full((len(steps), 1 if coverage is None else 3), np.nan)
        rows = np.flatnonzero(origins >= 0)
        rows = rows[np.argsort(origins[rows], kind="stable")]
        queries = Queries(origins[rows], steps[rows], self.plans.at(series[rows], steps[rows]))
        found[rows] = self._from_history(queries, planned[rows], coverage)

        horizon = self.horizon + self.lags.frequency.in_hour
        stale = rows[queries.steps - self.history.steps[queries.origins] > horizon]
        has_ended = ~np.isin(series[stale], self.history.live(self.horizon))
        if far := (has_ended | (steps[stale] > self.end + horizon)).sum():
            _warn(message("series.stale", n=far))
        if planned[rows].any() and not planned[rows].all():
            known = some(column.name for column in self.reader.covariates.known)
            _warn(message("series.unplanned", n=(~planned[rows]).sum(), columns=known))
        if (is_new := (origins < 0) & (steps > self.end - self.horizon)).any():
            _warn(message("series.new", n=is_new.sum(), series=self._name(series[is_new][0])))
            found[is_new] = self._for_new_series(steps[is_new], cutoffs[is_new], coverage)
        if blank := np.isnan(found[:, 0]).sum():
            _warn(message("series.too_early", n=blank))
        return found

    def _from_history(self, queries: Queries, planned: Array, coverage: float | None) -> Array:
        found = np.empty((len(queries), 1 if coverage is None else 3))
        for is_planned in np.unique(planned):
            model = replace(self, **vars(self.informed)) if is_planned else self
            chosen = np.flatnonzero(planned == is_planned)
            for rows in np.array_split(chosen, len(chosen) // _AT_ONCE + 1):
                with running(self.n_jobs) as runner:
                    inputs = self.lags(self.history, queries.take(rows), runner)
                found[rows, :1] = predicted = model._predict(inputs)
                if coverage is not None:
                    found[rows, 1:] = model._cover(inputs, predicted, coverage)[:, 0]
        return found

    def _for_new_series(self, steps: Array, cutoffs: Array, coverage: float | None) -> Array:
        """Take the mean of the others' forecasts, in an interval that holds most of theirs."""
        pairs, which = np.unique(np.column_stack([steps, cutoffs]), axis=0, return_inverse=True)
        found, live = [], self.history.live(self.horizon)[:1_000]
        for step, cutoff in pairs:
            origins = self.history.latest(live, np.full(len(live), cutoff))
            origins = origins[origins >= 0]
            unknown = np.full((len(origins), self.history.values.shape[1]), np.nan)
            queries = Queries(origins, np.full(len(origins), step), unknown)
            each = self._from_history(queries, np.zeros(len(origins), bool), coverage)
            each = each if len(each) else np.full((1, each.shape[1]), np.nan)
            tails = [] if coverage is None else [(1 - coverage) / 2, (1 + coverage) / 2]
            found.append([each[:, 0].mean(), *map(np.quantile, each.T[1:], tails)])
        return np.array(found)[which]

    def _columns(self, found: Array) -> list[pl.Series]:
        columns = self.objective.columns(found[:, :1], self.schema.target.names)
        if found.shape[1] > 1:
            columns += self.objective.cover_columns(found[:, None, 1:])
        return [column.fill_nan(None) for column in columns]

    def _name(self, series: int) -> str:
        return self.reader.names.describe(series)


def _warn(note: str) -> None:
    warnings.warn(note, HankaWarning, stacklevel=5)
