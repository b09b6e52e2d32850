"""`evaluate`'s verdict on a model in use: at one look, over time, or beside another model."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hanka.arrays import Array
from hanka.data.encoded import Predictions
from hanka.data.structure import require_each
from hanka.errors import ColumnError, HankaError, OptionError, TooFewRowsError, some
from hanka.evaluation import monitoring
from hanka.evaluation.assessment import Assessment
from hanka.evaluation.held_out import HeldOut
from hanka.evaluation.monitoring import Contest, Limit, Period, Verdict
from hanka.messages import Notice, notice, term
from hanka.schema.columns import DateColumn
from hanka.schema.roles import guess
from hanka.schema.schema import Schema
from hanka.table.names import is_named
from hanka.table.raw import RawTable
from hanka.tasks.task import Task


def with_verdict(found: Assessment, trained: Assessment, task: Task, constant: Array) -> Assessment:
    """Set results on new rows beside those of training. Any `periods` replace the one look."""
    if (rows := found.held_out) is None or rows.source not in ("new", "backtest"):
        return found  # Too few rows were new to the model, so training's figures stand in.
    same = trained.bound.metric == found.bound.metric
    claimed = trained.bound.upper if same else math.inf
    if found.periods:
        keeps = not found.periods[-1].alarm
    else:
        keeps = not monitoring.is_above(task.headline, rows, claimed)
    ratio = trained.bound.estimate / trained.baseline if same and trained.baseline else 1
    beats: bool | None = found.beats_baseline
    if not (beats or monitoring.has_lost_lead(task, rows, rows.guessed(constant), ratio)):
        beats = None
    verdict = Verdict(claimed=claimed, keeps_claim=keeps, beats_trivial=beats)
    return replace(found, verdict=verdict, notices=(*_notices(verdict, found), *found.notices))


def _notices(verdict: Verdict, found: Assessment) -> Iterator[Notice]:
    if first := next((period for period in found.periods if period.alarm), None):
        yield notice("degraded.alarm", period=first.period)
    elif not verdict.keeps_claim:
        yield notice("degraded.claim")
    if verdict.beats_trivial is False:
        yield notice("degraded.trivial")


def find_dates(table: RawTable, schema: Schema, named: str | None) -> str:
    """Name the column by which rows are put in periods."""
    tie, time = schema.design.dependence, schema.design.time
    known = time.name if time else tie.column if tie and tie.kind == "time" else None
    if name := named or (known and table.find(known)):
        return table.column(name).name
    if not len(table):
        raise TooFewRowsError("There are no rows in {table}.", table=table.origin)
    others = (cells for cells in table.frame if not is_named(cells.name, "origin"))
    found = [cells.name for cells in others if cells.count() and guess(cells, table).role == "date"]
    if len(found) != 1:
        has = term("several, {found}", found=some(found)) if found else term("none")
        raise ColumnError(
            "--every needs a column of dates, and the table has {has}. Give --time.", has=has
        )
    return found[0]


def periods_of(
    predictions: Predictions, task: Task, limit: Limit, name: str, every: str
) -> tuple[Period, ...]:
    """Follow the rows that are new to the model through time."""
    metric = monitoring.watched_metric(task)
    if limit.metric != metric.name:
        raise HankaError("This model's file has no claim that an alarm can watch. Fit it again.")
    table = (predictions := predictions.take(_fresh(predictions))).rows.table
    if not len(table):
        raise TooFewRowsError("No row is new to the model, so there is no course to show.")
    column = guess(cells := table.column(name), table, "date").column
    assert isinstance(column, DateColumn)
    dates = column.local_times(cells, table)
    require_each(table, name, ~np.isnan(dates), "a date")
    return tuple(monitoring.watch(metric, HeldOut.of(predictions), dates, limit.upper, every))


def contest_of(
    own: Predictions, other: Predictions, tasks: tuple[Task, Task], confidence: float
) -> Contest:
    """Compare two models on the rows that are new to both, by a metric that suits both."""
    if tasks[0].name != tasks[1].name:
        raise OptionError(
            "One model is for {first}, and the other for {second}.",
            first=term(tasks[0].name), second=term(tasks[1].name),
        )  # fmt: skip
    rows = [_fresh(own), _fresh(other)]
    ours, theirs = (p.rows.table.places[at] for p, at in zip((own, other), rows, strict=True))
    shared, first, second = np.intersect1d(ours, theirs, return_indices=True)
    if len(shared) < 2:
        raise TooFewRowsError("These rows trained one model or the other. Give rows new to both.")
    metrics = tasks[0].headline, tasks[1].headline
    same_costs = np.array_equal(
        getattr(tasks[0].rule, "costs", 0), getattr(tasks[1].rule, "costs", 0)
    )
    if metrics[0].name != metrics[1].name or metrics[0].among or not same_costs:
        metrics = tasks[0].smooth_metric, tasks[1].smooth_metric
    sides = HeldOut.of(own.take(rows[0][first])), HeldOut.of(other.take(rows[1][second]))
    return monitoring.contest(metrics, *sides, confidence)


def _fresh(predictions: Predictions) -> Array:
    """Choose the rows that test a model, of new groups or of known ones."""
    rows, tested = predictions.rows, predictions.subsets[-1]
    if rows.structure.familiar is None:
        return tested
    return np.union1d(tested, np.flatnonzero(rows.structure.familiar & rows.testable))
