"""Training rows that stay in their Parquet files. Workers read them a piece at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np

from hanka.arrays import Array, among, distinct
from hanka.cluster.connection import Cluster
from hanka.data.dataset import Dataset
from hanka.features.inputs import Inputs
from hanka.features.table_encoder import TableEncoder
from hanka.io.parquet import Parquet, Piece
from hanka.learners.family import Budget
from hanka.schema.schema import Schema
from hanka.selection.preprocessor import Preprocessor
from hanka.table.raw import RawTable, Reading
from hanka.tasks.task import Task

R = TypeVar("R")

SEALED, WITHHELD, TRAINS = 0, 1, 2
"""A row's part. A withheld row is tested, or too like those that are, and trains only a refit."""
_BUNDLES = 256  # The most jobs in a pass. It is fixed, so that sums do not depend on the cluster.


@dataclass(frozen=True)
class Shard:
    """A piece of the table, with each row's part and weight."""

    piece: Piece
    parts: Array
    weights: Array | None


@dataclass(frozen=True, kw_only=True)
class ShardReader:
    """All that a worker needs, to see a shard as the families see the sample."""

    table: Parquet
    reading: Reading
    schema: Schema
    task: Task
    preprocessor: Preprocessor
    tested: Array
    """Hashes of the tested inputs, whose copies would reward memorising."""

    @property
    def encoder(self) -> TableEncoder:
        """What turns a shard's cells into inputs."""
        return TableEncoder(self.schema.columns)

    def rows(self, shard: Shard, least: int) -> tuple[RawTable, Inputs]:
        """Read the rows whose part is at `least` this."""
        reading = self.schema.reading(self.reading)
        table = self.table.read_piece(shard.piece, reading, self.schema.expected)
        table = table.take(np.flatnonzero(shard.parts >= least))
        return table, self.encoder.transform(table)

    def datasets(self, shards: Sequence[Shard], least: int) -> Iterator[Dataset]:
        """Read and preprocess each shard that has such rows."""
        for shard in (shard for shard in shards if (shard.parts >= least).any()):
            table, inputs = self.rows(shard, least)
            weights = np.ones(len(table))
            weights = weights if shard.weights is None else shard.weights[shard.parts >= least]
            y = self.task.encode(self.schema.target.parse(table))
            data = Dataset(replace(inputs, cells=()), y, weights, self.preprocessor.loss)
            if least == TRAINS:
                copies = among(self.encoder.hashes(inputs), self.tested)
                data = data.take(np.flatnonzero(~copies))
            if len(data):
                yield self.preprocessor(data)


Pass: TypeAlias = Callable[[ShardReader, Sequence[Shard]], R]


class Shards:
    """The training rows of a table that no one worker can hold."""

    def __init__(self, cluster: Cluster, reader: ShardReader, shards: list[Shard]) -> None:
        self.cluster, self.reader, self.shards = cluster, reader, shards
        self.hashes: Array | None = None
        """Of every training row's inputs, once a family has gone beyond the sample."""

    def count(self, least: int) -> int:
        """Count the rows whose part is at `least` this."""
        return sum(int((shard.parts >= least).sum()) for shard in self.shards)

    def remember(self, budget: Budget) -> None:
        """Hash the rows before they train, so that their copies are known among new rows."""
        if self.hashes is None:
            self.hashes = distinct(np.concatenate(self.each(_hashes, budget)))

    def each(self, job: Pass[R], budget: Budget) -> list[R]:
        """Run a job on bundles of shards. It is dropped if time runs out."""
        reader, step = self.cluster.send(self.reader), min(len(self.shards), _BUNDLES)
        futures = [self.cluster.submit(job, reader, self.shards[i::step]) for i in range(step)]
        try:
            found: list[Any] = self.cluster.gather(futures, budget.check)
        finally:
            for future in futures:
                future.release()
        return found


def _hashes(reader: ShardReader, shards: Sequence[Shard]) -> Array:
    read = (reader.rows(shard, WITHHELD)[1] for shard in shards)
    return np.concatenate(list(map(reader.encoder.hashes, read)))
