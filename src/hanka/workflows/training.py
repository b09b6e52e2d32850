"""From a user's table to rows that learners can take, with the sealed rows set aside first."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hanka.arrays import Array, Rows, Split
from hanka.errors import ColumnError, HankaError, count
from hanka.features.blocks import Blocks, fit_blocks
from hanka.features.inputs import Inputs, cell_roles, feature_names, read_inputs
from hanka.features.repeats import Repeats
from hanka.learners.family import Dataset, Family
from hanka.model.assessment import Notice
from hanka.model.examples import examples, hand_picked
from hanka.model.metrics import Metric
from hanka.model.rule import Rule
from hanka.model.schema import Design, Schema
from hanka.model.slices import cut
from hanka.selection.portfolio import Plan, portfolio
from hanka.table import splits
from hanka.table.raw import RawTable, Reading
from hanka.table.source import Source, open_table
from hanka.table.splits import Structure
from hanka.workflows.options import Options
from hanka.workflows.schema import infer_schema, objective


@dataclass(frozen=True, kw_only=True)
class Job:
    """The training rows, in each form that a search or a diagnosis needs."""

    options: Options
    table: RawTable
    structure: Structure
    schema: Schema
    notices: tuple[Notice, ...] = ()
    metric: Metric
    inputs: Inputs
    truth: Array
    repeats: Repeats
    rows: Rows
    """Those of the above that are in `data`: one for each set of copies."""
    weights: Array
    blocks: Blocks
    data: Dataset
    folds: list[Split]
    rule: Rule
    by: list[str]
    """The columns to give results by, as the table spells them."""

    @cached_property
    def plan(self) -> Plan:
        """The search that the user asked for."""
        return self.plan_for(self.options.learners)

    def plan_for(self, learners: Mapping[str, Family]) -> Plan:
        """Plan a search over `learners`, or over the default portfolio if there are none."""
        tabular = len(self.inputs.cells) < len(self.schema.columns)
        return portfolio(self.data, learners, self.options.effort, tabular)


def prepare(source: Source, options: Options, reading: Reading) -> tuple[Job, RawTable, Structure]:
    """Return the job, and apart from it the sealed rows, which nothing in it has seen."""
    table = open_table(source, reading, options.targets)
    targets = [table.column(name).name for name in options.targets]
    design = Design.infer(table, options.group, options.time, options.weight)
    table, structure, notices = examples(table, targets, design)
    _check_size(table, structure)
    for name in options.by:  # A column that cannot be sliced should not cost a whole search.
        cut(table, name, "category" if options.roles.get(name) == "category" else None)
    labels = table.column(targets[0])
    train, sealed = options.claims.seal(labels, structure, options.seal, options.confidence)
    if (picked := hand_picked(table)).any() and design.group is None and design.time is None:
        train, sealed = np.union1d(train, sealed[picked[sealed]]), sealed[~picked[sealed]]
    learning, task = table.take(train), options.stated_task
    schema, more = infer_schema(learning, targets, design, options.roles, task, bool(options.embed))
    job = job_for(schema, learning, options, structure.take(train))
    return replace(job, notices=(*notices, *more)), table.take(sealed), structure.take(sealed)


def _check_size(table: RawTable, structure: Structure) -> None:
    for values, unit in ((structure.groups, "group"), (structure.times, "moment")):
        if values is not None and (values == values[0]).all():
            raise ColumnError(f"All the labelled rows have one {unit}, so none is left to test on.")
    if len(table) < 3:
        raise HankaError(f"There is too little to learn from: {count(len(table), 'labelled row')}.")


def job_for(
    schema: Schema,
    table: RawTable,
    options: Options,
    structure: Structure,
    blocks: Blocks | None = None,
) -> Job:
    """Read training rows by a schema. Features of texts are learned, unless `blocks` has them."""
    rule = options.claims.rule(schema.target)
    inputs, truth = read_inputs(schema.columns, table)[0], schema.target.parse(table)
    metric, loss, y = objective(schema.target, truth, options.metric)
    repeats = Repeats.find(inputs, truth, roles := cell_roles(schema.columns))
    rows, weights = _without_copies(repeats, structure)

    distinct, names = inputs.take(rows), tuple(feature_names(schema.columns))
    fast, named = options.effort == "fast", bool(options.learners)
    blocks = blocks or fit_blocks(
        distinct, roles, options.embed, y.shape[1], whole=named, quick=fast
    )
    data = Dataset(
        blocks(distinct), y[rows], weights / weights.mean(), loss, options.seed, names=names
    )
    strata = truth[rows] if loss.for_classes else np.zeros(len(rows))
    folds = splits.folds(strata, structure.take(rows), 3 if fast else 5, options.seed)
    return Job(
        options=options, table=table, structure=structure, schema=schema,
        metric=metric, inputs=inputs, truth=truth, repeats=repeats, rows=rows, weights=weights,
        blocks=blocks, data=data, folds=folds, rule=rule,
        by=[table.column(name).name for name in options.by],
    )  # fmt: skip


def _without_copies(repeats: Repeats, structure: Structure) -> tuple[Rows, Array]:
    """Let one heavier row stand for its copies, which would otherwise reward memorising."""
    n = len(repeats.rows)
    weights = np.ones(n) if structure.weights is None else structure.weights
    if repeats.natural or structure.groups is not None or structure.times is not None:
        return np.arange(n), weights
    first, which = repeats.distinct()
    return first, np.bincount(which, weights)
