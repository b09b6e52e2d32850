"""The main job: a table in; a model and a bound on its error out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from time import monotonic
from typing import Unpack

import numpy as np

from hanka.arrays import Array, Rows
from hanka.errors import ColumnError, HankaError, count, quote
from hanka.features.blocks import fit_blocks
from hanka.features.inputs import cell_roles, feature_names, read_inputs
from hanka.features.repeats import Repeats
from hanka.learners.family import Dataset
from hanka.model import suspicion
from hanka.model.assessment import Assessment, Notice, assess
from hanka.model.bound import HeldOut, finite_class_bound
from hanka.model.examples import examples
from hanka.model.metrics import Metric, find_metric
from hanka.model.model import Model, Training
from hanka.model.schema import Design, Schema
from hanka.runner.threads import running
from hanka.selection.portfolio import portfolio
from hanka.selection.search import Progress, Selection, search
from hanka.table import photos, splits
from hanka.table.raw import RawTable, Reading
from hanka.table.source import Source, is_folder, open_table
from hanka.table.splits import Structure
from hanka.workflows.options import Learners, Options, as_families, as_names
from hanka.workflows.schema import infer_schema, objective

SEARCH_SHARE = 0.7  # Of a time limit. The rest is for the final fits, the bound and the file.


def fit(
    data: Source,
    target: str | Sequence[str] | None = None,
    *,
    task: str | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    ignore: str | Sequence[str] | None = None,
    roles: Mapping[str, str] | None = None,
    metric: str | None = None,
    learners: Learners = None,
    embed: bool | str = False,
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
        A CSV, xlsx, Parquet or JSON Lines file, a folder of class folders of photos, or a pandas,
        Polars or Arrow table.
    target : str or list of str
        The column to predict, or several columns of numbers. A blank leaves its row out. A folder
        of photos needs none.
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
        By column: "number", "date", "category", "text", "photo" or "ignore". Others are guessed.
    metric : str, optional
        What to bound: "error" (the default), "log_loss", "brier" or "auc" for classes; "rmse"
        (the default) or "mae" for numbers.
    learners : str or list of str, optional
        The families to try in place of the default portfolio, by name or as `hanka.Rules(...)`.
        One classical learner alone is fitted as a textbook has it, with no blending.
    embed : bool or str
        Also read texts and photos with a pretrained encoder: the default, or one by its name on
        the Hugging Face hub or its folder.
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
    target = photos.LABEL if target is None and is_folder(data) else target
    options = Options(
        targets=as_names(target), task=task, group=group, time=time, weight=weight, metric=metric,
        roles={**(roles or {}), **dict.fromkeys(as_names(ignore), "ignore")},
        learners=as_families(learners), effort=effort, time_limit=time_limit, seal=seal,
        embed=embed, confidence=confidence, seed=seed, n_jobs=n_jobs,
    )  # fmt: skip
    deadline = started + SEARCH_SHARE * (time_limit or math.inf)

    table = open_table(data, reading, options.targets)
    targets = [table.column(name).name for name in options.targets]
    design = Design.infer(table, group, time, weight)
    table, structure, notices = examples(table, targets, design)
    _check_size(table, structure)

    # From here until the model is frozen, nothing sees the sealed rows.
    train, sealed = splits.seal(len(table), structure, False if options.finite_class else seal)
    task = task or (metric and find_metric(metric).task)
    schema, notes = infer_schema(
        table.take(train), targets, design, options.roles, task, bool(embed)
    )
    model = _learn(table.take(train), structure.take(train), schema, options, deadline, progress)
    model = replace(model, training=replace(model.training, sealed=len(sealed)))

    found = model.assessment
    if len(sealed):
        found = model.judge(table.take(sealed), structure.take(sealed), "sealed", confidence)
        found = replace(found, notices=model.assessment.notices + found.notices)
    found = replace(found, notices=(*notices, *notes, *found.notices))
    return replace(model, assessment=found.with_verdict())


def _check_size(table: RawTable, structure: Structure) -> None:
    for values, unit in ((structure.groups, "group"), (structure.times, "moment")):
        if values is not None and (values == values[0]).all():
            raise ColumnError(f"All the labelled rows have one {unit}, so none is left to test on.")
    if len(table) < 3:
        raise HankaError(f"There is too little to learn from: {count(len(table), 'labelled row')}.")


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
    metric, loss, y = objective(schema.target, truth, options.metric)
    repeats = Repeats.find(inputs, truth, roles := cell_roles(schema.columns))
    rows, weights = _without_copies(repeats, structure)
    names = tuple(feature_names(schema.columns))
    data = Dataset(
        inputs.take(rows), y[rows], weights / weights.mean(), loss, options.seed, names=names
    )
    blocks = fit_blocks(
        data.inputs,
        roles,
        options.embed,
        y.shape[1],
        whole=bool(options.learners),
        quick=options.effort == "fast",
    )
    full = replace(data, inputs=blocks(data.inputs))
    plan = portfolio(full, options.learners, options.effort, len(roles) < len(schema.columns))
    strata = truth[rows] if loss.for_classes else np.zeros(len(rows))
    folds = splits.folds(strata, structure.take(rows), plan.folds, options.seed)
    with running(options.n_jobs, deadline) as runner:
        selection = search(full, folds, plan, runner, progress, refit=structure.times is not None)

    blend = replace(selection.blend, blocks=blocks)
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
    if (
        "text" in roles
        and not options.embed
        and not any(f.takes_sparse for f in plan.families.values())
    ):
        notices.append(Notice("learner", "These learners see a text's length, but not its words."))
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
    found = validated
    if rules := options.finite_class:
        wrong = blend.predict(inputs).argmax(axis=1) != truth
        size, spent = rules.size(data, len(names) + len(schema.left_out))
        # Copies are not fresh tests, so the distinct rows are bounded too.
        bounds = (
            finite_class_bound(int(w.sum()), len(w), size, options.confidence, spent)
            for w in (wrong, wrong[rows])
        )
        found = replace(validated, bound=max(bounds, key=lambda bound: bound.upper))
    return Model(
        schema=schema,
        blend=blend,
        training=training,
        assessment=found.unless(caveat).noting(*notices),
        cross_validation=validated.unless(caveat),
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
    names = data.names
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
