"""From a user's table to rows that learners can take, with the sealed rows set aside first."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from hanka import worker
from hanka.arrays import Array, Rows, Split
from hanka.data import splitters
from hanka.data.dataset import LARGE, Dataset
from hanka.data.duplicates import Duplicates
from hanka.data.examples import examples
from hanka.data.inference import infer_schema, objective
from hanka.data.sealing import seal
from hanka.data.splitters import Structure
from hanka.data.unlabelled import Spare
from hanka.errors import ColumnError, HankaError, OptionError, count
from hanka.evaluation.assessment import Notice
from hanka.evaluation.slices import cut
from hanka.features.inputs import Inputs, cell_roles, feature_names, read_inputs
from hanka.features.text_and_photos import Blocks, fit_blocks
from hanka.io.source import Source, open_table
from hanka.learners.family import Family
from hanka.schema.candidates import named
from hanka.schema.schema import Design, Schema
from hanka.selection.portfolio import Plan, extended, portfolio
from hanka.selection.semi_supervised import WITHOUT_PYTORCH
from hanka.selection.sizing import folds_for
from hanka.table.raw import RawTable, Reading
from hanka.tasks.decision_rules import Rule
from hanka.tasks.metrics import Metric
from hanka.workflows.options import Options

_CELLS_A_SECOND = 400_000  # Of a time limit. Preparing these takes about a tenth of it.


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
    repeats: Duplicates
    rows: Rows
    """Those of the above that are in `data`: one for each set of copies."""
    weights: Array
    blocks: Blocks
    data: Dataset
    folds: list[Split]
    rule: Rule
    by: list[str]
    """The columns to give results by, as the table spells them."""

    spare: int = 0
    """How many rows have no single label."""
    spare_hashes: Array = field(default_factory=lambda: np.zeros(0, np.uint64))
    """Those of them that are in `data`."""

    @cached_property
    def plan(self) -> Plan:
        """The search that the user asked for."""
        plan, options = self.plan_for(self.options.learners), self.options
        if options.effort == "best":
            plan = extended(plan, bool(options.learners), options.time_limit is not None)
            if sum(len(test) for _, test in self.folds) == len(self.rows):
                plan = replace(plan, deal=self._deal)
        if self.data.unlabelled is None:
            return plan
        return replace(
            plan,
            semi=options.semi or WITHOUT_PYTORCH,
            insist=options.insists or not self.data.unlabelled.unrestricted.all(),
        )

    def plan_for(self, learners: Mapping[str, Family]) -> Plan:
        """Plan a search over `learners`, or over the default portfolio if there are none."""
        tabular = len(self.inputs.cells) < len(self.schema.columns)
        return portfolio(self.data, learners, self.options.effort, tabular)

    def _deal(self, turn: int) -> list[Split]:
        """Make other folds, and more of them, so that each model learns from more rows."""
        strata = self.truth[self.rows] if self.data.loss.for_classes else np.zeros(len(self.rows))
        k, seed = 10 if len(self.rows) < 10_000 else 6, self.options.seed + 1 + turn
        return splitters.folds(strata, self.structure.take(self.rows), k, seed)


def prepare(source: Source, options: Options, reading: Reading) -> tuple[Job, RawTable, Structure]:
    """Return the job, and apart from it the sealed rows, which nothing in it has seen."""
    whole = open_table(source, reading, options.targets)
    targets = [whole.column(name).name for name in options.targets]
    design = Design.infer(whole, options.group, options.time, options.weight)
    design = replace(design, candidates=options.candidates)
    table, structure, notices = examples(whole, targets, design)
    check_examples(table, structure, options)
    (train, sealed), unsealed = seal(table, targets[0], structure, options)

    labels, most = None, (options.time_limit or math.inf) * _CELLS_A_SECOND / table.frame.width
    if len(sample := sample_of(len(train), max(most, LARGE))) < len(train):
        said = f"The time limit allows for learning from {len(sample):,} of {len(train):,} rows."
        labels = replace(table, frame=table.frame[targets]).take(train)
        train, unsealed = train[sample], [*unsealed, Notice("time", said)]
    learning, task = table.take(train), options.stated_task
    also = None if design.candidates is None else named(whole.column(targets[0]), design.candidates)
    schema, more = infer_schema(
        learning, targets, design, options.roles, task, options.embed, also, labels
    )
    spare = Spare.of(whole, schema, options.unlabelled, structure)
    job = job_for(schema, learning, options, structure.take(train), spare=spare)
    job = replace(job, notices=(*notices, *unsealed, *more, *job.notices))
    return job, table.take(sealed), structure.take(sealed)


def sample_of(n: int, most: float) -> Rows:
    """Draw at most so many of n rows, in order."""
    if n <= most:
        return np.arange(n)
    return np.sort(np.random.default_rng(0).choice(n, int(most), replace=False))


def check_examples(table: RawTable, structure: Structure, options: Options) -> None:
    """Refuse, before a search is spent on them, rows that cannot give what is asked."""
    for values, unit in ((structure.groups, "group"), (structure.times, "moment")):
        if values is not None and (values == values[0]).all():
            raise ColumnError(f"All the labelled rows have one {unit}, so none is left to test on.")
    if len(table) < 3:
        raise HankaError(f"There is too little to learn from: {count(len(table), 'labelled row')}.")
    for name in options.by:
        cut(table, name, "category" if options.roles.get(name) == "category" else None)


def job_for(
    schema: Schema,
    table: RawTable,
    options: Options,
    structure: Structure,
    blocks: Blocks | None = None,
    spare: Spare | None = None,
) -> Job:
    """Read training rows by a schema. Features of texts are learned, unless `blocks` has them."""
    rule = options.claims.rule(schema.target)
    inputs, truth = read_inputs(schema.columns, table), schema.target.parse(table)
    metric, loss, y = objective(schema.target, truth, options.metric)
    repeats = Duplicates.find(inputs, truth, cell_roles(schema.columns))
    rows, weights = _without_copies(repeats, structure)

    strata = truth[rows] if loss.for_classes else np.zeros(len(rows))
    folds = folds_for(
        strata, structure.take(rows), 3 if options.effort == "fast" else 5, options.seed
    )

    distinct, pool, hashes = inputs.take(rows), None, np.zeros(0, np.uint64)
    if spare and options.tries(spare.worth_trying(len(rows))):
        first_test = (
            math.inf if structure.times is None else structure.times[rows[folds[0][1]]].min()
        )
        pool, hashes = spare.read(schema, repeats.inputs, first_test)
    if options.insists and not pool:
        raise OptionError(
            "There are no unlabelled rows to learn from. Leave some targets blank, or give "
            "--unlabelled. Copies, rows of labelled groups and late rows do not count."
        )
    seen = distinct.followed_by(pool.inputs) if pool else distinct
    notices: tuple[Notice, ...] = ()
    if blocks is None:
        blocks, notices = _blocks_in_time(seen, schema, options, y.shape[1])
    names = tuple(feature_names(schema.columns))
    data = Dataset(
        distinct, y[rows], weights / weights.mean(), loss, options.seed, names=names,
        unlabelled=pool or None,
    ).mapped(blocks)  # fmt: skip
    return Job(
        options=options, table=table, structure=structure, schema=schema, metric=metric,
        inputs=inputs, truth=truth, repeats=repeats, rows=rows, weights=weights, blocks=blocks,
        data=data, folds=folds, rule=rule, by=[table.column(name).name for name in options.by],
        spare=len(spare or ()), spare_hashes=hashes, notices=notices,
    )  # fmt: skip


def _blocks_in_time(
    inputs: Inputs, schema: Schema, options: Options, outputs: int
) -> tuple[Blocks, tuple[Notice, ...]]:
    """Learn the blocks, without any embeddings that would take over half of the time limit."""
    fit = partial(
        fit_blocks, inputs, schema.columns, outputs=outputs, whole=bool(options.learners),
        quick=options.effort == "fast",
    )  # fmt: skip
    try:
        with worker.unless(lambda: options.has_spent(0.5)):
            return fit(options.embed), ()
    except TimeoutError:
        said = (
            "Embedding took too long for the time limit, and was left out. What is done is cached."
        )
        return fit(False), (Notice("time", said),)


def _without_copies(repeats: Duplicates, structure: Structure) -> tuple[Rows, Array]:
    """Let one heavier row stand for its copies, which would otherwise reward memorising."""
    n = len(repeats.rows)
    weights = np.ones(n) if structure.weights is None else structure.weights
    if repeats.natural or structure.groups is not None or structure.times is not None:
        return np.arange(n), weights
    first, which = repeats.distinct()
    return first, np.bincount(which, weights)
