"""The main job: a table in; a model and a bound on its error out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from time import monotonic
from typing import Unpack

import numpy as np

from hanka import losses
from hanka.arrays import Array, Rows
from hanka.errors import ColumnError, HankaError, count, quote, some
from hanka.features.inputs import feature_names, read_inputs
from hanka.features.repeats import Repeats
from hanka.learners.family import Dataset
from hanka.model import suspicion
from hanka.model.assessment import Assessment, Notice, assess
from hanka.model.bound import HeldOut
from hanka.model.examples import examples
from hanka.model.metrics import Metric, choose_metric, find_metric
from hanka.model.model import Model, Training
from hanka.model.schema import Design, Schema
from hanka.runner.threads import running
from hanka.selection.portfolio import portfolio
from hanka.selection.search import Progress, Selection, search
from hanka.table import splits
from hanka.table.columns import LeftOut
from hanka.table.raw import RawTable, Reading
from hanka.table.roles import given_roles, infer_columns
from hanka.table.source import Source, open_table
from hanka.table.splits import Structure
from hanka.table.target import Classes, infer_target
from hanka.workflows.options import Options, as_names

SEARCH_SHARE = 0.7  # Of a time limit. The rest is for the final fits, the bound and the file.


def fit(
    data: Source,
    target: str | Sequence[str],
    *,
    task: str | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    ignore: str | Sequence[str] | None = None,
    roles: Mapping[str, str] | None = None,
    metric: str | None = None,
    learners: str | Sequence[str] | None = None,
    effort: str = "standard",
    time_limit: float | None = None,
    seal: float | bool | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **reading: Unpack[Reading],
) -> Model:
    """Learn to predict `target` from the other columns, and bound the error on new rows.

    Parameters
    ----------
    data : path or table
        A CSV, xlsx, Parquet or JSON Lines file, or a pandas, Polars or Arrow table.
    target : str or list of str
        The column to predict, or several columns of numbers. A blank leaves its row out.
    task : {"classification", "regression"}, optional
        Guessed from the target if not given.
    group : str, optional
        A column such as customer or patient. The bound is then about a new group.
    time : str, optional
        A column of dates or numbers. The model is then tested on later rows than it learned from.
    weight : str, optional
        A column that says how much each row counts.
    ignore : str or list of str, optional
        Columns to leave out.
    roles : dict, optional
        By column: "number", "date", "category", "text" or "ignore". Others are guessed.
    metric : str, optional
        What to bound: "error" (the default), "log_loss", "brier" or "auc" for classes; "rmse"
        (the default) or "mae" for numbers.
    learners : str or list of str, optional
        The families to try in place of the default portfolio.
    effort : {"standard", "fast"}
    time_limit : float, optional
        Seconds after which to stop with the best model so far.
    seal : float or bool, optional
        The share of rows to keep for the bound. By default 15% if there are 2,000 or more.
    confidence : float
        The probability with which the bound holds.
    seed : int
        The same seed gives the same model. The sealed rows do not depend on it.
    n_jobs : int, optional
        The most cores to use. The model does not depend on it.
    progress : callable, optional
        Called with the share of the search that is done.
    **reading
        `encoding`, `sheet`, `header_row`, `decimal` and `dates`, where a file leaves them open.

    Examples
    --------
    >>> table = {"size": [1.5, 2.5, 3.1, 7.2, 8.4, 9.9], "kind": list("sssLLL")}
    >>> model = fit(table, target="kind")
    >>> model.predict({"size": [2, 9]}).tolist(), model.bound.kind
    (['s', 'L'], 'approximate')
    """
    started = monotonic()
    options = Options(
        targets=as_names(target), task=task, group=group, time=time, weight=weight, metric=metric,
        roles={**(roles or {}), **dict.fromkeys(as_names(ignore), "ignore")},
        learners=as_names(learners), effort=effort, time_limit=time_limit, seal=seal,
        confidence=confidence, seed=seed, n_jobs=n_jobs,
    )  # fmt: skip
    deadline = started + SEARCH_SHARE * (time_limit or math.inf)

    table = open_table(data, reading, options.targets)
    targets = [table.column(name).name for name in options.targets]
    design = Design.infer(table, group, time, weight)
    table, structure, notices = examples(table, targets, design)
    _check_size(table, structure)

    # From here until the model is frozen, nothing sees the sealed rows.
    train, sealed = splits.seal(len(table), structure, seal)
    schema, notes = _infer_schema(table.take(train), targets, design, options)
    model = _learn(table.take(train), structure.take(train), schema, options, deadline, progress)
    model = replace(model, training=replace(model.training, sealed=len(sealed)))

    found = model.assessment
    if len(sealed):
        found = model.judge(table.take(sealed), structure.take(sealed), "sealed", confidence)
        found = replace(found, notices=model.assessment.notices + found.notices)
    if not found.beats_baseline:
        found = found.noting(
            Notice("chance", "Nothing beat the constant guess by more than chance could.")
        )
    return replace(model, assessment=replace(found, notices=(*notices, *notes, *found.notices)))


def _check_size(table: RawTable, structure: Structure) -> None:
    for values, unit in ((structure.groups, "group"), (structure.times, "moment")):
        if values is not None and (values == values[0]).all():
            raise ColumnError(f"All the labelled rows have one {unit}, so none is left to test on.")
    if len(table) < 3:
        raise HankaError(f"There is too little to learn from: {count(len(table), 'labelled row')}.")


def _infer_schema(
    table: RawTable, targets: list[str], design: Design, options: Options
) -> tuple[Schema, list[Notice]]:
    roles = given_roles(table, options.roles)
    if clash := [name for name in targets if name in design.names or name in roles]:
        raise ColumnError(
            f"{some(clash)} is the target, so it can have no other role. --task sets its type."
        )
    task = options.task or (options.metric and find_metric(options.metric).task)
    target, label_notes = infer_target(table, targets, task)

    # A time is also an input. A group or a weight is one only if it is given a role.
    reserved = {design.group: "group", design.weight and design.weight.name: "weight"}
    reserved = {
        name: why for name, why in reserved.items() if name is not None and name not in roles
    }
    names = [name for name in table.frame.columns if name not in targets and name not in reserved]
    found, notes = infer_columns(table, names, roles)
    left_out = [c for c in found if isinstance(c, LeftOut)] + [
        LeftOut(str(n), why) for n, why in reserved.items()
    ]
    columns = tuple(column for column in found if not isinstance(column, LeftOut))
    if not columns and not any(column.reason == "constant" for column in left_out):
        reasons = "; ".join(
            f"{quote(column.name)} is left out ({column.reason})" for column in left_out[:4]
        )
        raise ColumnError(
            f"There is no column to learn from: {reasons or 'the table has only the target'}."
        )
    notices = [Notice("labels", note) for note in label_notes] + [
        Notice("reading", note) for note in notes
    ]
    return Schema(target=target, columns=columns, left_out=tuple(left_out), design=design), notices


def _learn(
    table: RawTable,
    structure: Structure,
    schema: Schema,
    options: Options,
    deadline: float,
    progress: Progress | None,
) -> Model:
    """Fit a model on all of `table`, and assess it by cross-validation."""
    inputs, truth = read_inputs(schema.columns, table)[0], schema.target.parse(table)
    loss: losses.Loss
    if isinstance(schema.target, Classes):
        metric = choose_metric(options.metric, "classification", len(schema.target.labels))
        loss, y = losses.for_classes(truth, len(schema.target.labels))
    else:
        metric = choose_metric(options.metric, "regression", truth.shape[1])
        loss, y = losses.Absolute() if metric.name == "mae" else losses.Squared(), truth

    repeats = Repeats.find(inputs.values, truth.reshape(len(table), -1).astype(float))
    rows, weights = _without_copies(repeats, structure)
    data = Dataset(inputs.take(rows), y[rows], weights / weights.mean(), loss, options.seed)
    plan = portfolio(data, options.learners, options.effort)
    strata = truth[rows] if loss.for_classes else np.zeros(len(rows))
    folds = splits.folds(strata, structure.take(rows), plan.folds, options.seed)
    with running(options.n_jobs, deadline) as runner:
        selection = search(data, folds, plan, runner, progress, refit=structure.times is not None)

    constant = loss.predict(loss.constant(data.y, data.weights))
    validated = _validate(
        metric, selection, truth[rows], structure.take(rows), weights, constant, options.confidence
    )
    notices, caveat = _suspicions(data, schema)
    if copies := len(table) - len(rows):
        notices.append(
            Notice(
                "repeats",
                f"Training has {count(copies, 'row')} that repeat another; no fold parts them.",
            )
        )
    for name in selection.failed:
        notices.append(Notice("learner", f"Went on without {name}, since {selection.unused[name]}"))
    if selection.stopped:
        notices.append(Notice("time", selection.stopped))
    training = Training(
        origin=table.origin,
        rows=len(table),
        sealed=0,
        constant=constant,
        inputs=np.unique(repeats.inputs),
        groups=np.unique(np.zeros(0, np.uint64) if structure.groups is None else structure.groups),
        natural_repeats=repeats.natural,
        unused=selection.unused,
        caveat=caveat,
    )
    validated = validated.unless(caveat)
    return Model(
        schema=schema,
        blend=selection.blend,
        training=training,
        assessment=validated.noting(*notices),
        cross_validation=validated,
    )


def _without_copies(repeats: Repeats, structure: Structure) -> tuple[Rows, Array]:
    """Let one heavier row stand for its copies, which would otherwise reward memorising."""
    n = len(repeats.rows)
    weights = np.ones(n) if structure.weights is None else structure.weights
    if repeats.natural or structure.groups is not None or structure.times is not None:
        return np.arange(n), weights
    first, which = repeats.distinct()
    return first, np.bincount(which, weights)


def _validate(
    metric: Metric,
    selection: Selection,
    truth: Array,
    structure: Structure,
    weights: Array,
    constant: Array,
    confidence: float,
) -> Assessment:
    """Assess the held-out predictions, with copies counted and uncounted, and take the worse."""
    readings = [structure] + ([replace(structure, weights=weights)] if np.ptp(weights) else [])
    rows = selection.tested
    found = (
        assess(
            metric,
            HeldOut(truth[rows], selection.predicted, s.take(rows), "cross-validated"),
            constant,
            confidence,
        )
        for s in readings
    )
    return max(found, key=lambda assessment: assessment.bound.upper)


def _suspicions(data: Dataset, schema: Schema) -> tuple[list[Notice], str]:
    """Look for leaks and undeclared groups, and say what the bound then fails to cover."""
    names = feature_names(schema.columns)
    groups = (
        suspicion.find_groups(data.inputs, data.y, names) if schema.design.group is None else []
    )
    notices = suspicion.find_leaks(data.inputs, data.y, names, groups)
    if not (groups := [name for name in groups if name in schema.names]):
        return notices, ""
    name = quote(groups[0])
    message = (
        f"Column {name} looks like a group: its rows are alike. "
        f"To predict for a new one, give --group {name}."
    )
    return [*notices, Notice("group", message)], f"but not for a new {name}"
