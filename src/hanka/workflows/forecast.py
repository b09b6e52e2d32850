"""`fit` with a horizon: a history in; a forecaster and the claim of its backtests out."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from hanka.data.labels import open_labelled
from hanka.errors import ColumnError, OptionError, quote, some
from hanka.evaluation.assessment import Assessment
from hanka.evaluation.conformal import Conformal
from hanka.forecasting.backtest import Backtest, Backtester
from hanka.forecasting.candidates import LEARNED, SMOOTHING, naive_forecasts
from hanka.forecasting.claims import assess_windows, loss_of, rank_candidates
from hanka.forecasting.covariates import Covariates
from hanka.forecasting.forecaster import Backtests, Forecaster, Informed
from hanka.forecasting.intervals import fit_intervals
from hanka.forecasting.lags import Lags
from hanka.forecasting.panel import Panel
from hanka.forecasting.reader import PanelReader, PanelRows, frequency_of, has_clock, times_of
from hanka.forecasting.series import SeriesNames
from hanka.forecasting.windows import backtest_cutoffs, training_queries, windows_after
from hanka.io.source import Source
from hanka.losses import Absolute, Squared
from hanka.messages import Notice, message, notice
from hanka.model.provenance import Provenance
from hanka.model.training import Training
from hanka.options import Options
from hanka.runner.threads import Runner
from hanka.schema.columns import DateColumn, LeftOut
from hanka.schema.inference import infer_columns
from hanka.schema.roles import given_roles
from hanka.schema.schema import Design, Schema
from hanka.schema.target import infer_numbers, labelled
from hanka.table.missing import spellings, with_marks_blank
from hanka.table.raw import RawTable, Reading
from hanka.tasks.inference import stated_task, task_of
from hanka.tasks.metrics import REGRESSION
from hanka.tasks.task import Task
from hanka.workflows.resources import Resources

_OPTIONS = (
    "time series horizon known task ignore roles metric independent confidence effort time_limit "
    "seed n_jobs"
).split()
_EFFORTS = {"fast": 0.5, "standard": 1, "best": 4}  # Times the rows that teach.


def fit_forecaster(
    data: Source, target: Any, options: Options, reading: Reading, resources: Resources
) -> Forecaster:
    """Learn to forecast each series over the horizon."""
    _refuse_others(options)
    schema, reader, rows, notices = _read(*open_labelled(data, target, reading), options)
    task, horizon = task_of(schema.target, options.metric), int(options.horizon or 0)
    task.check(rows.values[:, :1], rows.table)
    panel, repeated = reader.history(rows)

    span = int(np.ptp(panel.moments))
    season = max((n for n in reader.frequency.seasons if n < span), default=1)
    cutoffs = backtest_cutoffs(panel, horizon, season)
    early = panel.take(np.flatnonzero(panel.steps <= cutoffs[0]))
    lags = Lags.fit(early, span, reader.frequency, horizon=horizon, **reader.covariates.sizes)
    taught = training_queries(panel, horizon, _EFFORTS[options.effort], options.seed)
    windows = windows_after(panel, cutoffs, horizon)
    with resources.search_runner(options) as runner:
        with resources.runner() as unhurried:
            taught_inputs, inputs = (lags(panel, q, unhurried) for q in (taught, windows.queries))
        backtester = Backtester(
            panel=panel, lags=lags, taught=taught, taught_inputs=taught_inputs, windows=windows,
            inputs=inputs, loss=Absolute() if task.loss == Absolute() else Squared(),
            seed=options.seed,
        )  # fmt: skip
        plain = _judged(backtester.without_known(), task, options, runner)
        informed = _judged(backtester, task, options, runner) if lags.known else plain

    notices += _remarks(panel, reader, horizon, repeated)
    if any(LEARNED[0] not in one.backtest.candidates for one in (plain, informed)):
        notices.append(notice("time.limit" if options.time_limit else "time.interrupted"))
    informed = informed if informed.assessment.beats_baseline else plain
    found = _claims(plain.assessment, informed.assessment, reader.covariates)
    coming = np.flatnonzero(rows.informed & (rows.steps > panel.moments[-1]))
    none = np.zeros(0, np.uint64)
    return Forecaster(
        schema=schema, reader=reader, lags=lags, history=panel.tail(lags.length),
        plans=rows.panel(coming), baseline=plain.baseline, blend=plain.backtest.blend,
        conformal=plain.conformal,
        informed=None if informed is plain else informed.for_known,
        assessment=replace(found, notices=(*notices, *found.notices)),
        cross_validation=replace(found, notices=(), steps=()),
        training=Training(
            origin=rows.table.origin, rows=len(panel), sealed=0, constant=np.zeros(1), inputs=none,
            groups=none, natural_repeats=True, unused={},
            provenance=Provenance.of(data, rows.table, options, reading),
            leaderboard=rank_candidates(windows, plain.backtest, task, options.confidence),
        ),
        backtests=Backtests(panel, windows, plain.backtest.predicted), n_jobs=options.n_jobs,
    )  # fmt: skip


@dataclass(frozen=True)
class _Judged:
    backtest: Backtest
    baseline: str
    assessment: Assessment
    conformal: Conformal

    @property
    def for_known(self) -> Informed:
        return Informed(self.backtest.blend, self.conformal)


def _judged(backtester: Backtester, task: Task, options: Options, runner: Runner) -> _Judged:
    """Keep the blend if it beats the best naive forecast; or else smoothing; or else that one."""
    windows, inputs, lags = backtester.windows, backtester.inputs, backtester.lags
    blended = backtester.run(runner)
    naive = {name: blended.candidates[name] for name in naive_forecasts(lags)}
    baseline = min(naive, key=lambda name: loss_of(windows, naive[name], task))

    for backtest in (blended, blended.only(SMOOTHING), blended.only(baseline)):
        found = assess_windows(
            windows, inputs, backtest.predicted, naive[baseline], task, options.confidence
        )
        if found.beats_baseline:
            break
    else:
        found = replace(found, notices=(notice("chance.naive_given"),))
    conformal = fit_intervals(inputs, windows.truth, backtest.predicted, lags.horizon)
    return _Judged(backtest, baseline, found, conformal)


def _claims(plain: Assessment, informed: Assessment, covariates: Covariates) -> Assessment:
    """Claim both with the coming values of known columns and without. The larger bound leads."""
    if informed is plain:
        return plain
    columns, notices = some(column.name for column in covariates.known), plain.notices
    given = message("assumes.known", claim=informed.bound.assumes, columns=columns)
    informed = replace(informed, bound=replace(informed.bound, assumes=given))
    if not plain.beats_baseline:
        notices = (notice("chance.naive_unless", columns=columns),)
    larger, smaller = sorted((plain, informed), key=lambda found: -found.bound.upper)
    return replace(larger, other_bounds=(smaller.bound,), notices=notices)


def _refuse_others(options: Options) -> None:
    for option in fields(options):
        value = getattr(options, option.name)
        if not (option.name in _OPTIONS or value is option.default or value in ({}, [])):
            raise OptionError(
                "--{option} does not apply to a forecast.", option=option.name.replace("_", "-")
            )
    if stated_task(options) not in (None, REGRESSION):
        raise OptionError("A forecast is of numbers. For classes, give --time without --horizon.")
    if callable(options.metric) or str(options.metric).startswith("quantile"):
        raise OptionError(
            "A forecast takes a named metric, such as rmse or mae. For a quantile, take an end of "
            "its interval: that of --coverage 0.8 is about the 0.9 quantile."
        )


def _read(
    table: RawTable, targets: list[str], options: Options
) -> tuple[Schema, PanelReader, PanelRows, list[Notice]]:
    """Settle the series, the step and what each column means, and read the rows by that."""
    design, roles = Design.infer(table, options), given_roles(table, options.roles, options.ignore)
    if targets[1:]:
        raise OptionError("A forecast has one target. Stack them in one column, with --series.")
    if len({*targets, *design.names}) <= len(design.names):
        raise ColumnError("The target, the time and the series should be different columns.")
    table = with_marks_blank(table, targets, design.names)
    if not (has_target := labelled(table, targets)).any():
        raise ColumnError(
            "No row of {table} has a value in {targets}. Fill some in.",
            table=table.origin, targets=some(targets),
        )  # fmt: skip
    past = table if has_target.all() else table.take(np.flatnonzero(has_target))
    target = infer_numbers(past, targets, "there is a horizon")

    assert design.time
    times, (names, series) = (
        times_of(design.time, table),
        SeriesNames.of(table, design.series).read(table),
    )
    frequency = frequency_of(design.time, past, series[has_target], times[has_target])
    known = None if options.known is None else table.named(options.known)
    if clash := [name for name in known or () if name in targets]:
        raise OptionError("The target {clash} cannot be known ahead.", clash=quote(clash[0]))
    others = [name for name in table.frame.columns if name not in (*targets, *design.names)]
    found, notices = infer_columns(past, others, roles)
    covariates, left_out = Covariates.infer(
        [column for column in found if not isinstance(column, LeftOut)], past,
        table.take(np.flatnonzero(times > times[has_target].max())), series[has_target],
        times[has_target] if isinstance(design.time, DateColumn) else None, known,
    )  # fmt: skip
    left_out += [column for column in found if isinstance(column, LeftOut)]
    schema = Schema(
        target=target, columns=covariates.columns, left_out=tuple(left_out), design=design,
        missing=spellings(table.reading),
    )  # fmt: skip
    reader = PanelReader(
        target=target, time=design.time, frequency=frequency, names=names, covariates=covariates,
        has_clock=has_clock(design.time, table, times),
    )  # fmt: skip
    notices = [*(Notice("reading", note) for note in table.notes), *notices]
    return schema, reader, reader.rows(table, series, times), notices


def _remarks(panel: Panel, reader: PanelReader, horizon: int, repeated: int) -> Iterator[Notice]:
    if repeated:
        yield notice("series.clocks", n=repeated)
    spans = panel.steps[panel.lasts] - panel.steps[panel.starts[panel.lasts]] + 1
    if gaps := int(spans.sum()) - len(panel):
        are_counts = panel.y.min() == 1 and not (panel.y % 1).any()
        yield notice("series.gaps_in_counts" if are_counts else "series.gaps", n=gaps)
    if len(ended := np.setdiff1d(panel.series[panel.lasts], panel.live(horizon))):
        yield notice("series.ended", n=len(ended), series=reader.names.describe(ended[0]))
