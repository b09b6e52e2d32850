"""An autoencoder's first half, which `fit` can use as an embedding of a table's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hanka.arrays import Array, among, forward
from hanka.errors import OptionError, some
from hanka.features.inputs import Inputs
from hanka.features.pretrained import Embedding
from hanka.features.row_vectorizer import RowVectorizer
from hanka.features.table_encoder import TableEncoder
from hanka.hashing import hash_rows
from hanka.messages import message
from hanka.schema.columns import Column
from hanka.table.raw import RawTable, fold

REACH = 6.0  # A number is drawn in to this many spreads on its way into the network.


@dataclass(frozen=True, kw_only=True)
class EncoderNetwork(Embedding):
    """A network from a row and its blanks to a code, and to a guess at each cell."""

    codec: RowVectorizer
    layers: tuple[Array, ...]
    size: int
    trained: Array
    """Hashes of the rows that it learned from."""
    features: tuple[int, ...] = ()
    """Where its columns are among a supervised model's inputs."""

    @property
    def name(self) -> str:
        return message("unlabelled.autoencoder", n=self.size)

    @property
    def columns(self) -> list[Column]:
        return [field.column for field in self.codec.fields]

    def run(self, vectors: Array, known: Array) -> list[Array]:
        """Give the codes, and the scores for each cell."""
        seen = np.hstack([np.clip(vectors, -REACH, REACH), ~known], dtype=np.float64)
        return np.hsplit(forward(self.layers, seen), [self.size])

    def vectors(self, inputs: Inputs) -> Array:
        return self.run(*self.codec.encode(inputs.values[:, self.features]))[0].astype(np.float32)

    def trained_on(self, table: RawTable) -> Array:
        return among(hash_rows(TableEncoder(self.columns).transform(table).values), self.trained)

    def bound_to(self, columns: Sequence[Column]) -> list[Embedding]:
        slots = TableEncoder(columns).slots
        starts = {fold(slot.column.name): slot.features.start for slot in slots}
        if absent := [c.name for c in self.columns if fold(c.name) not in starts]:
            raise OptionError(
                "The autoencoder learned from {absent}, which this model may not see. Train it "
                "again with --ignore for the target and any column left out.",
                absent=some(absent),
            )
        return [replace(self, features=tuple(starts[fold(c.name)] for c in self.columns))]
