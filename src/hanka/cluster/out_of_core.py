"""Prepare a Parquet table that is too large for one worker.

Only its labels, groups, times and weights are read here, and they are sealed as any table's are.
A sample stands for the other columns: it settles the schema, and holds the fold that is tested.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows, among, distinct
from hanka.cluster.boosting import DistributedBoosting
from hanka.cluster.connection import Cluster
from hanka.cluster.ridge import DistributedRidge
from hanka.cluster.shards import SEALED, TRAINS, WITHHELD, Shard, ShardReader, Shards
from hanka.data.examples import PICKED, usable
from hanka.data.inference import infer_schema, objective
from hanka.data.sealing import seal
from hanka.data.splitters import Structure
from hanka.data.training import check_examples, job_for, sample_of
from hanka.errors import OptionError
from hanka.evaluation.assessment import Notice
from hanka.io import frames
from hanka.io.parquet import Parquet, Piece
from hanka.io.source import Source, find_parquet
from hanka.learners.boosting import Boosting
from hanka.learners.family import Family
from hanka.learners.linear import Additive, Ridge
from hanka.model.model import Model
from hanka.schema.schema import Design, Schema
from hanka.selection.portfolio import Plan
from hanka.selection.preprocessor import Preprocessor
from hanka.table import limits
from hanka.table.raw import RawTable, Reading
from hanka.workflows.options import Options

SAMPLE_ROWS, _SAMPLE_CELLS = 200_000, 10_000_000
BYTES_PER_CELL = 40  # That an ordinary fit takes on a worker, with its working copies.


def too_large(source: Source, cluster: Cluster) -> Parquet | None:
    """Find a Parquet table that the smallest worker could not hold."""
    if (table := find_parquet(source)) is None:
        return None
    memory = min(worker["memory_limit"] or np.inf for worker in cluster.workers.values())
    return table if table.cells > min(memory / BYTES_PER_CELL, limits.CELLS) else None


class Sharded:
    """The sample's job and the sealed rows, with a plan whose families go beyond the sample."""

    def __init__(
        self, table: Parquet, cluster: Cluster, options: Options, reading: Reading
    ) -> None:
        if options.embed or options.tries(False):
            raise OptionError(
                "This table is too large for one worker, so it cannot take --embed or unlabelled "
                "rows. Leave those out, or give the workers more memory."
            )
        self._table, self._cluster, self._reading = table, cluster, reading
        heading = RawTable(frame=pl.DataFrame(schema=table.names), reading=reading, origin="")
        targets = [heading.column(name).name for name in options.targets]
        named = [*targets, options.group, options.time, options.weight, heading.find(PICKED)]
        names = [heading.column(name).name for name in dict.fromkeys(named) if name is not None]
        labels = table.read(reading, list(dict.fromkeys(names)))
        design = Design.infer(labels, options.group, options.time, options.weight)
        labels, structure, notices = usable(labels, targets, design)
        (train, sealed), unsealed = seal(labels, targets[0], structure, options)

        positions = labels.take(np.arange(len(labels))).positions
        self._places = np.asarray(positions)[train] - 1
        self._structure = structure.take(train)
        sample = sample_of(len(train), min(SAMPLE_ROWS, _SAMPLE_CELLS // len(table.names)))
        learning, kept = self._fetch(self._places[sample], np.asarray(positions)[sealed] - 1)

        check_examples(learning, self._structure.take(sample), options)
        schema, more = infer_schema(
            learning, targets, design, options.roles, options.stated_task, labels=labels.take(train)
        )
        said = (
            f"The table is too large for one worker. Learners that are not 'on the cluster' see "
            f"{len(sample):,} of its rows."
        )
        job = job_for(schema, learning, options, self._structure.take(sample))
        notices = [*notices, *unsealed, *more, Notice("reading", said)]
        self._job = replace(job, folds=job.folds[-1:], notices=tuple(notices))
        self.prepared = self._job, kept, structure.take(sealed)
        """As `prepare` gives them."""
        self._shards = self._cut(sample)

    @property
    def plan(self) -> Plan:
        """The job's plan, with a twin on the cluster for each family that can have one."""
        plan, twins = self._job.plan, dict[str, Family]()
        for name, family in plan.families.items():
            words = family.takes_sparse and self._job.data.inputs.sparse is not None
            if isinstance(family, Ridge | Additive) and not words:
                twins[f"{name} on the cluster"] = DistributedRidge(
                    self._shards, isinstance(family, Additive)
                )
            elif isinstance(family, Boosting) and name == family.name:
                twins[f"{name} on the cluster"] = DistributedBoosting(self._shards, family)
        families = twins if plan.textbook and twins else plan.families | twins
        return replace(plan, families=families, rounds=0)

    def remembering(self, model: Model) -> Model:
        """Tell a model of all the rows that it may have learned from."""
        training, groups, hashes = model.training, self._structure.groups, self._shards.hashes
        training = replace(
            training,
            rows=len(self._places),
            inputs=training.inputs if hashes is None else hashes,
            groups=training.groups if groups is None else distinct(groups),
        )
        return replace(model, training=training)

    def _fetch(self, *wanted: Rows) -> list[RawTable]:
        """Have the workers read some sets of rows, each given by its places in order."""
        every, table = np.sort(np.concatenate(wanted)), self._table
        futures = [
            self._cluster.submit(_rows_of, replace(table, files=[]), piece, rows, self._reading)
            for piece in table.pieces()
            if len(rows := every[_within(every, piece)] - piece.before)
        ]
        found = frames.joined(self._cluster.gather(futures))
        return [found.take(every.searchsorted(places)) for places in wanted]

    def _cut(self, sample: Rows) -> Shards:
        """Mark what each row may train: nothing that tells of the tested fold trains for it."""
        job, structure = self._job, self._structure
        tested = job.rows[job.folds[-1][1]]
        withheld = _tells_of(len(self._places), structure, sample[tested])
        parts = np.where(withheld, np.uint8(WITHHELD), np.uint8(TRAINS))
        weights = structure.weights
        weights = None if weights is None else weights / weights.mean()

        def spread(values: Array, piece: Piece, other: int) -> Array:
            found, at = np.full(piece.rows, other, values.dtype), _within(self._places, piece)
            found[self._places[at] - piece.before] = values[at]
            return found

        shards = [
            Shard(p, spread(parts, p, SEALED), None if weights is None else spread(weights, p, 0))
            for p in self._table.pieces()
        ]
        reader = ShardReader(
            table=replace(self._table, files=[]),
            reading=self._reading,
            schema=job.schema,
            targets=partial(_targets, job.schema, job.options.metric),
            preprocessor=Preprocessor.fit(job.data, job.plan),
            tested=job.repeats.inputs[tested[: 0 if job.repeats.natural else None]],
        )
        return Shards(self._cluster, reader, shards)


def _tells_of(n: int, structure: Structure, tested: Rows) -> Array:
    """Mark the tested rows, the rest of their groups, and whatever is as late as they are."""
    marked, groups, times = np.zeros(n, bool), structure.groups, structure.times
    marked[tested] = True
    if groups is not None:
        marked |= among(groups, groups[tested])
    if times is not None:
        held = pl.DataFrame(
            {"time": times[tested], "unit": tested if groups is None else groups[tested]}
        )
        marked |= (
            times >= held.group_by("unit").max()["time"].min()
        )  # A group is at its last moment.
    return marked


def _within(places: Rows, piece: Piece) -> slice:
    return slice(*places.searchsorted([piece.before, piece.before + piece.rows]))


def _rows_of(table: Parquet, piece: Piece, rows: Rows, reading: Reading) -> RawTable:
    return table.read_piece(piece, reading).take(rows)


def _targets(schema: Schema, metric: str | None, truth: Array) -> Array:
    return objective(schema.target, truth, metric)[2]
