"""From the rows that train to what a search takes: a schema, a task, a dataset and its folds."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hanka import worker
from hanka.arrays import Array, Rows, Split, distinct
from hanka.data.dataset import LARGE, Dataset, Unlabelled
from hanka.data.encoded import Encoded, Predictions
from hanka.data.examples import Examples
from hanka.data.inference import infer_schema
from hanka.data.splitters import Splitter, splitter_for
from hanka.data.unlabelled import encode_unlabelled, open_unlabelled, worth_trying
from hanka.deadline import NEVER, Deadline
from hanka.errors import OptionError, quote
from hanka.features.inputs import Inputs
from hanka.features.table_encoder import TableEncoder
from hanka.features.text_and_photos import Blocks, fit_blocks
from hanka.messages import Notice, notice
from hanka.options import Options
from hanka.schema.columns import CellColumn, TextColumn
from hanka.schema.roles import guess
from hanka.schema.schema import Schema
from hanka.table.raw import RawTable
from hanka.tasks.decision_options import decision_rule
from hanka.tasks.inference import task_of
from hanka.tasks.task import Task

_CHARACTERS_A_SECOND, _LEAST_LENGTH = 4_000_000, 1_000
_CELLS_A_SECOND = 400_000  # Of a time limit. Preparing these takes about a tenth of it.


@dataclass(frozen=True, kw_only=True)
class TrainingSet:
    """The training rows, and the view of them that learners have."""

    schema: Schema
    task: Task
    examples: Encoded
    blocks: Blocks
    dataset: Dataset
    """One row for each set of copies among the examples, weighted by their number."""
    kept: Rows
    """The example that each row of the dataset is."""
    merged_into: Rows
    """The row of the dataset that stands for each example."""
    folds: list[Split]
    unlabelled: int
    """How many rows have no single label."""
    unlabelled_hashes: Array
    """Of those of them that are in the dataset."""

    # These are of every row that trains, also where the examples are only a sample.
    size: int
    hashes: Array
    groups: Array | None

    @property
    def exposure(self) -> int | None:
        """The input to which predictions are proportional. The dataset has rates, and hides it."""
        exposed = self.examples.structure.exposures is not None
        return self.examples.inputs.values.shape[1] - 1 if exposed else None

    @property
    def is_tabular(self) -> bool:
        """Whether there is any column but texts and photos."""
        return not all(isinstance(column, CellColumn) for column in self.schema.columns)

    @property
    def seen(self) -> Array:
        """Hashes of all the inputs that a model learns from."""
        return np.append(self.hashes, self.unlabelled_hashes)

    @property
    def splitter(self) -> Splitter:
        """What divides the dataset fairly."""
        return splitter_for(len(self.kept), self.examples.structure.take(self.kept))

    def folds_of(self, k: int, seed: int) -> list[Split]:
        """Make other folds, which between them test every row that can be tested."""
        return self.splitter.folds(k, seed, self.task.strata(self.examples.truth[self.kept]))

    def validation(self, tested: Rows, predicted: Array) -> Predictions:
        """Give held-out predictions for rows of the dataset to those examples, then to copies."""
        position = np.full(len(self.kept), -1)
        position[tested] = np.arange(len(tested))
        of_copy = position[self.merged_into]
        of_copy[self.kept] = -1
        copies = np.flatnonzero(of_copy >= 0)
        rows = self.examples.take(np.append(self.kept[tested], copies))
        predicted = np.vstack([predicted, predicted[of_copy[copies]]])
        return Predictions(rows, rows.structure.exposed(predicted), "cross-validated")


def encode(train: Examples, options: Options, deadline: Deadline = NEVER) -> TrainingSet:
    """Settle what the columns mean, and read the rows by that. A time limit may take a sample."""
    labels, most = None, deadline.seconds * _CELLS_A_SECOND / train.table.frame.width
    if len(sample := sample_of(len(train), max(most, LARGE))) < len(train):
        said = notice("time.sampled", n=len(sample), total=len(train))
        labels, train = train.table, train.take(sample).noting(said)
    schema, notices = infer_schema(train, options, labels)
    if longest := _affordable_length(schema, train, deadline.seconds * _CHARACTERS_A_SECOND):
        cut = (
            replace(c, longest=longest) if isinstance(c, TextColumn) else c for c in schema.columns
        )
        schema = replace(schema, columns=tuple(cut))
        notices.append(notice("time.shortened", n=longest))
    return encode_by(schema, train.noting(*notices), options, deadline)


def encode_by(
    schema: Schema,
    train: Examples,
    options: Options,
    deadline: Deadline = NEVER,
    blocks: Blocks | None = None,
) -> TrainingSet:
    """Read training rows by a schema. Features of texts are learned, unless `blocks` has them."""
    metric = options.metric or (None if train.structure.exposures is None else "poisson")
    task = task_of(schema.target, metric, decision_rule(schema.target, options))
    encoder, structure = TableEncoder(schema.columns), train.structure
    for name in train.table.named(options.by):  # So that no search is spent before an error.
        if (options.roles or {}).get(name) != "category":
            guess(train.table.column(name), train.table)
    rows = train if isinstance(train, Encoded) else Encoded.of(train, encoder, schema.target)
    task.check(rows.truth, rows.table)
    task, (kept, merged_into) = task.suited_to(rows.truth), rows.merged()
    truth, weights = rows.truth[kept], np.bincount(merged_into, structure.weights).astype(float)
    splitter = splitter_for(len(kept), structure.take(kept))
    folds, notices = _folds(splitter, task.strata(truth), options)
    rows = rows.noting(*notices)
    if (exposures := splitter.structure.exposures) is not None:
        truth, weights = truth / exposures[:, None], weights * exposures
    y = task.encode(truth)

    tables = open_unlabelled(train, schema, options.unlabelled)
    unlabelled, pool, hashes = sum(map(len, tables)), None, np.zeros(0, np.uint64)
    if unlabelled and options.tries_unlabelled(worth_trying(unlabelled, len(kept))):
        first = math.inf if structure.times is None else structure.times[kept[folds[0][1]]].min()
        pool, hashes = encode_unlabelled(tables, schema, rows, first)
    if options.methods and not pool:
        raise OptionError(
            "There are no unlabelled rows to learn from. Leave some targets blank, or give "
            "--unlabelled. Copies, rows of labelled groups and late rows do not count."
        )

    inputs = rows.inputs.take(kept).followed_by(pool.inputs) if pool else rows.inputs.take(kept)
    if blocks is None:
        fit = partial(
            fit_blocks, inputs, schema.columns, outputs=y.shape[1], whole=bool(options.learners),
            quick=options.effort == "fast", counted=_without_near_copies(rows, len(inputs)),
        )  # fmt: skip
        blocks, inputs, notices = _blocks_in_time(fit, options, deadline)
        rows = rows.noting(*notices)
    else:
        inputs = blocks(inputs)
    dataset = Dataset(
        inputs.take(slice(len(kept))) if pool else inputs, y, weights / weights.mean(), task.loss,
        options.seed, names=tuple(encoder.names.names), tied_parts=splitter.parts(),
        unlabelled=Unlabelled(inputs.take(slice(len(kept), None)), pool.allowed) if pool else None,
        monotone=_directions(encoder, train.table, options.directions, task),
    )  # fmt: skip
    if exposures is not None:
        dataset = dataset.mapped(lambda inputs: inputs.without([len(encoder.names.names) - 1]))

    if len(kept) < len(rows):
        rows = rows.noting(notice("repeats.training", n=len(rows) - len(kept)))
    if 2 <= rows.testable.sum() < len(rows):
        rows = rows.noting(notice("labels.picked", n=(~rows.testable).sum()))
    return TrainingSet(
        schema=schema, task=task, examples=rows, blocks=blocks, dataset=dataset, kept=kept,
        merged_into=merged_into, folds=folds, unlabelled=unlabelled, unlabelled_hashes=hashes,
        size=len(rows), hashes=distinct(rows.duplicates.inputs), groups=structure.groups,
    )  # fmt: skip


def _folds(splitter: Splitter, strata: Array, options: Options) -> tuple[list[Split], list[Notice]]:
    if options.fold_count:
        return splitter.folds(options.fold_count, options.seed, strata), []
    given, changed = splitter.given_folds(options.seed)
    if given:
        return given, [notice("group.folds_changed")] * changed
    k = 3 if options.effort == "fast" else 5
    thrifty = options.seal is not False and options.effort != "best" and not options.learners
    folds = splitter.affordable_folds(k, options.seed, strata, thrifty)
    return folds, [notice("group.folds_replaced")] * (splitter.structure.folds is not None)


def _directions(
    encoder: TableEncoder, table: RawTable, given: dict[str, int], task: Task
) -> Array | None:
    if not given:
        return None
    slots = {slot.column.name: slot for slot in encoder.slots}
    directions = np.zeros(len(encoder.names.names), np.intp)
    for name, direction in given.items():
        if (slot := slots.get(table.column(name).name)) is None or slot.column.role != "number":
            raise OptionError(
                "--monotone is for columns of numbers that the model learns from, and {name} is "
                "not one.",
                name=quote(name),
            )
        directions[slot.features] = direction
    return task.orient(directions)


def sample_of(n: int, most: float) -> Rows:
    """Draw at most so many of n rows, in order."""
    if n <= most:
        return np.arange(n)
    return np.sort(np.random.default_rng(0).choice(n, int(most), replace=False))


def _affordable_length(schema: Schema, train: Examples, most: float) -> int | None:
    """Find where to cut texts, if they have over `most` characters in all."""
    texts = [train.table.column(c.name) for c in schema.columns if c.role == "text"]
    if not texts or most == math.inf:
        return None
    lengths = np.concatenate([t.cast(str).str.len_chars().fill_null(0) for t in texts]).astype(int)
    longest = _LEAST_LENGTH
    while longest < lengths.max() and np.minimum(lengths, 1.5 * longest).sum() <= most:
        longest += longest // 2
    return longest if longest < lengths.max() else None


def _without_near_copies(rows: Encoded, n: int) -> Rows | None:
    """Keep the first row of each cluster, and the unlabelled ones that make up n."""
    if (found := rows.design.dependence) is None or found.kind != "copies":
        return None
    first = np.unique(np.asarray(rows.structure.groups), return_index=True)[1]
    return np.append(first, np.arange(len(rows), n))


def _blocks_in_time(
    fit: Callable[..., tuple[Blocks, Inputs]], options: Options, deadline: Deadline
) -> tuple[Blocks, Inputs, list[Notice]]:
    """Learn the blocks, without any embeddings that would take over half of the time limit."""
    try:
        with worker.unless(lambda: deadline.share(0.5).expired):
            return *fit(options.embed), []
    except TimeoutError:
        return *fit(False), [notice("time.embedding")]
