"""A text encoder that has been trained on the user's own text."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from hanka import worker
from hanka.arrays import Array, among
from hanka.errors import OptionError
from hanka.features.pretrained import Embedding, Encoder
from hanka.features.table_encoder import TableEncoder
from hanka.hashing import hash_texts
from hanka.imports import require
from hanka.messages import message, term
from hanka.schema.columns import Column, TextColumn
from hanka.table.raw import RawTable

_LEVELS = 20


@dataclass(frozen=True)
class FineTunedEncoder(Encoder):
    """A pretrained `model` with some weights replaced, or with no model, a small one of its own."""

    vocabulary: tuple[str, ...]
    weights: dict[str, Array]
    trained: Array
    """Hashes of the texts that it learned from."""

    @property
    def name(self) -> str:
        return message("unlabelled.masked", base=super().name if self.model else term("scratch"))

    @cached_property
    def identity(self) -> str:
        found = hashlib.sha256(repr((self.model, self.revision, self.vocabulary)).encode())
        for values in self.weights.values():
            found.update(values.tobytes())
        return found.hexdigest()

    def encode(self, cells: Sequence[str]) -> Array:
        return np.asarray(self.call("embed", cells))

    def call(self, job: str, *arguments: object) -> list[Any]:
        """Run one of the jobs of `hanka.neural.masked_lm` with this network."""
        require("embed", "Language models are")
        return list(worker.call(f"hanka.neural.masked_lm:{job}", self, *arguments))

    def trained_on(self, table: RawTable) -> Array:
        # A level that happens to spell a training text must not mark every row that has it.
        least = min(_LEVELS, len(table) // 2)
        varied = (c for c in table.frame if c.dtype == pl.String and c.n_unique() > least)
        texts = (TextColumn("").read(cells, table) for cells in varied)
        seen = [among(hash_of(cells), self.trained) for cells in texts]
        return np.asarray(np.any([np.zeros(len(table), bool), *seen], axis=0))

    def bound_to(self, columns: Sequence[Column]) -> list[Embedding]:
        cells = [slot.cell for slot in TableEncoder(columns).slots if slot.column.role == "text"]
        if not cells:
            raise OptionError("There is no text to embed. Name some with --roles COL=text.")
        return [replace(self, column=cell or 0) for cell in cells]


def hash_of(texts: pl.Series) -> Array:
    """Hash texts, whatever their case."""
    return hash_texts(texts.str.to_lowercase())
