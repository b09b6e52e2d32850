"""A Parquet table that is too large for one worker.

Only its labels, groups, times and weights are read here, and they are sealed as any table's are.
A sample stands for the other columns: it settles the schema, and holds the fold that is tested.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows, among
from hanka.audit.audit import audit
from hanka.audit.dependence import Tie
from hanka.cluster.boosting import DistributedBoosting
from hanka.cluster.connection import Cluster
from hanka.cluster.ridge import DistributedRidge
from hanka.cluster.shards import SEALED, TRAINS, WITHHELD, Shard, ShardReader, Shards
from hanka.data.examples import PICKED, Examples, read_examples
from hanka.data.inference import infer_schema
from hanka.data.structure import Structure
from hanka.data.training_set import TrainingSet, encode_by, sample_of
from hanka.errors import OptionError, as_names
from hanka.io import frames
from hanka.io.parquet import Parquet, Piece
from hanka.io.source import Source, find_parquet
from hanka.learners.boosting import Boosting
from hanka.learners.family import Family
from hanka.learners.linear import Additive, Ridge
from hanka.messages import notice
from hanka.options import Names, Options
from hanka.runner.threads import Runner
from hanka.selection.portfolio import Plan, plan_search
from hanka.selection.preprocessor import Preprocessor
from hanka.selection.search import Selection, run_plan
from hanka.selection.trials import Progress
from hanka.table import limits
from hanka.table.raw import RawTable, Reading

SAMPLE_ROWS, _SAMPLE_CELLS = 200_000, 10_000_000
_AUDITED, _STRETCHES = 60_000, 20
BYTES_PER_CELL = 40  # That an ordinary fit takes on a worker, with its working copies.


@dataclass(frozen=True)
class OutOfCore:
    """Its own forms of the steps of `fit` that need a table's every cell."""

    table: Parquet
    cluster: Cluster
    reading: Reading

    @classmethod
    def of(cls, source: Source, cluster: Cluster, reading: Reading) -> Self | None:
        """Find a Parquet table that the smallest worker could not hold."""
        if (table := find_parquet(source)) is None:
            return None
        memory = min(worker["memory_limit"] or np.inf for worker in cluster.workers.values())
        too_large = table.cells > min(memory / BYTES_PER_CELL, limits.CELLS)
        return cls(table, cluster, reading) if too_large else None

    def read_labels(self, target: Names, options: Options) -> Examples:
        """Read the columns that sealing needs."""
        if options.embed or options.tries_unlabelled():
            raise OptionError(
                "This table is too large for one worker, so it cannot take --embed or unlabelled "
                "rows. Leave those out, or give the workers more memory."
            )
        heading = RawTable(frame=pl.DataFrame(schema=self.table.names), reading={}, origin="")
        named = [*as_names(target), options.group, options.time, options.weight]
        names = (heading.column(n).name for n in (*named, heading.find(PICKED)) if n is not None)
        labels = self.table.read(self.reading, list(dict.fromkeys(names))) if target else None
        return replace(read_examples(labels, target, options, self.reading), unlabelled=None)

    def audit(self, examples: Examples, options: Options) -> Examples:
        """Audit stretches from all along the table. A tie in a column is then read for all."""
        if options.independent or not examples.structure.is_plain:
            return examples
        n, rows = len(examples), examples.splitter.holdout(options.seal)[0]
        period = max(n // _STRETCHES, 1)
        most = min(_AUDITED, _SAMPLE_CELLS // len(self.table.names))
        [some] = self._fetch(examples.take(rows[rows % period < most // _STRETCHES]))
        some = audit(replace(some, notices=()), replace(options, seal=options.seal or True))
        design = replace(examples.design, resampled=some.design.resampled)
        if (found := some.design.dependence) and found.column:
            column = self.table.read(self.reading, [found.column]).take(examples.table.places)
            if tie := Tie.read(found, column):
                return tie.bind(replace(examples, design=design)).noting(found.notice)
        if not (found or design.resampled):
            return examples
        return replace(examples, design=replace(design, resampled=True)).noting(
            notice("group.too_large")
        )

    def encode(
        self, train: Examples, sealed: Examples, options: Options
    ) -> tuple[TrainingSet, Examples]:
        """Have the workers read a sample of the training rows, and all the sealed ones."""
        most = min(SAMPLE_ROWS, _SAMPLE_CELLS // len(self.table.names))
        sample, sealed = self._fetch(train.take(sample_of(len(train), most)), sealed)
        schema, notices = infer_schema(sample, options, train.table)
        sample = sample.noting(*notices, notice("reading.too_large", n=len(sample)))
        training, groups = encode_by(schema, sample, options), train.structure.groups
        return replace(training, folds=training.folds[-1:], size=len(train), groups=groups), sealed

    def search(
        self,
        train: Examples,
        training: TrainingSet,
        options: Options,
        runner: Runner,
        progress: Progress | None,
    ) -> Selection:
        """Search the sample, with a twin on the cluster for each family that can have one."""
        plan, twins = plan_search(training, options), dict[str, Family]()
        shards = self._shards(train, training, plan)
        for name, family in plan.families.items():
            words = family.takes_sparse and training.dataset.inputs.sparse is not None
            if isinstance(family, Ridge | Additive) and not words:
                twins[name] = DistributedRidge(shards, isinstance(family, Additive))
            elif type(plain := getattr(family, "inner", family)) is Boosting:
                twins["boosting"] = DistributedBoosting(shards, plain)
        twins = {f"{name} on the cluster": twin for name, twin in twins.items()}
        families = twins if plan.textbook and twins else plan.families | twins
        found = run_plan(training, replace(plan, families=families, rounds=0), runner, progress)
        if shards.hashes is None:
            return found
        return replace(found, training=replace(found.training, hashes=shards.hashes))

    def _fetch(self, *wanted: Examples) -> list[Examples]:
        """Give some sets of rows all their columns."""
        every, table = np.sort(np.concatenate([r.table.places for r in wanted])), self.table
        futures = [
            self.cluster.submit(_rows_of, replace(table, files=[]), piece, rows, self.reading)
            for piece in table.pieces()
            if len(rows := every[_within(every, piece)] - piece.before)
        ]
        found = frames.joined(self.cluster.gather(futures))
        return [replace(r, table=found.take(every.searchsorted(r.table.places))) for r in wanted]

    def _shards(self, train: Examples, training: TrainingSet, plan: Plan) -> Shards:
        """Mark what each row may train: nothing that tells of the tested fold trains for it."""
        places, weights, sample = train.table.places, train.structure.weights, training.examples
        tested = training.kept[training.folds[-1][1]]
        at = places.searchsorted(sample.table.places[tested])
        withheld = _tells_of(len(train), train.structure, at)
        parts = np.where(withheld, np.uint8(WITHHELD), np.uint8(TRAINS))
        weights = None if weights is None else weights / weights.mean()

        def spread(values: Array, piece: Piece, other: int) -> Array:
            found, at = np.full(piece.rows, other, values.dtype), _within(places, piece)
            found[places[at] - piece.before] = values[at]
            return found

        shards = [
            Shard(p, spread(parts, p, SEALED), None if weights is None else spread(weights, p, 0))
            for p in self.table.pieces()
        ]
        reader = ShardReader(
            table=replace(self.table, files=[]),
            reading=self.reading,
            schema=training.schema,
            task=training.task,
            preprocessor=Preprocessor.fit(training.dataset, plan.contrasts),
            tested=sample.duplicates.inputs[tested[: 0 if sample.duplicates.natural else None]],
        )
        return Shards(self.cluster, reader, shards)


def _tells_of(n: int, structure: Structure, tested: Rows) -> Array:
    """Mark the tested rows, the rest of their groups, and whatever is as late as they are."""
    marked, groups, times = np.zeros(n, bool), structure.groups, structure.times
    marked[tested] = True
    if groups is not None:
        marked |= among(groups, groups[tested])
    if times is not None:
        units = tested if groups is None else groups[tested]  # Each is at its last moment.
        held = pl.DataFrame({"time": times[tested], "unit": units})
        marked |= times >= held.group_by("unit").max()["time"].min()
    return marked


def _within(places: Rows, piece: Piece) -> slice:
    return slice(*places.searchsorted([piece.before, piece.before + piece.rows]))


def _rows_of(table: Parquet, piece: Piece, rows: Rows, reading: Reading) -> RawTable:
    return table.read_piece(piece, reading).take(rows)
