"""Texts and photos as vectors, from a pretrained encoder that runs in a process of its own.

Vectors are cached on disk by a hash of the encoder and the content, so a second run does not load
the encoder at all.
"""

import hashlib
import os
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import closing
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np
import polars as pl

from hanka import worker
from hanka.arrays import Array
from hanka.errors import HankaError
from hanka.features.inputs import Inputs
from hanka.imports import require
from hanka.io.photos import digest
from hanka.schema.columns import Column
from hanka.table.raw import RawTable

ENGLISH = "sentence-transformers/all-mpnet-base-v2"
QUICK_ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PHOTOS = "facebook/dinov2-small"
MOST_TOKENS = 256
_AT_ONCE = 1_024  # Cells between writes to the cache.

Pooling: TypeAlias = Literal["cls", "max", "mean", "weightedmean", "lasttoken"]


class Embedding(ABC):
    """Something that was trained beforehand, and gives each row a vector."""

    @property
    @abstractmethod
    def name(self) -> str:
        """What it is, for people."""

    @abstractmethod
    def vectors(self, inputs: Inputs) -> Array:
        """Embed the rows."""

    def trained_on(self, table: RawTable) -> Array:
        """Mark the rows that it is known to have learned from."""
        return np.zeros(len(table), bool)

    @property
    def columns(self) -> Sequence[Column]:
        """The columns that have to be read just as it read them."""
        return ()

    def bound_to(self, columns: Sequence[Column]) -> list["Embedding"]:
        """Find what it should read among a model's columns."""
        return [self]


@dataclass(frozen=True)
class Encoder(Embedding):
    """A model on the Hugging Face hub, or in a folder, for one column."""

    column: int
    """Its position among the inputs' `cells`."""
    role: Literal["text", "photo"]
    model: str
    revision: str
    width: int
    _: KW_ONLY
    pooling: Pooling = "mean"
    tokens: Annotated[int, range(1, MOST_TOKENS + 1)] = MOST_TOKENS
    """The most that are read of a text."""
    prompt: str = ""
    """It goes before each text."""

    @classmethod
    def choose(
        cls, column: int, role: Any, cells: pl.Series, model: str | None, quick: bool = False
    ) -> Self:
        """Take the user's model or the default, at its present revision."""
        if model is None:
            english = QUICK_ENGLISH if quick else ENGLISH
            model = PHOTOS if role == "photo" else MULTILINGUAL if is_foreign(cells) else english
        model = os.path.abspath(model) if os.path.isdir(model) else model
        found: Self = _in_worker("describe", role, model)
        return replace(found, column=column)

    @property
    def name(self) -> str:
        return f"{self.model}@{self.revision[:7]}"

    @property
    def identity(self) -> str:
        """What its vectors are cached under."""
        own = self.pooling, self.tokens, self.prompt
        return f"{self.model}\n{self.revision}" + repr(own) * (own != ("mean", MOST_TOKENS, ""))

    def vectors(self, inputs: Inputs) -> Array:
        return self(inputs.cells[self.column])

    def encode(self, cells: Sequence[str]) -> Array:
        """Run the network."""
        return np.asarray(_in_worker("encode", self, cells))

    def __call__(self, cells: pl.Series) -> Array:
        """Give each cell a vector of length 1, or a blank one zeros."""
        distinct = sorted(set(cells) - {""}, key=lambda cell: (len(cell), cell))  # Less padding.
        if not distinct:
            return np.zeros((len(cells), self.width), np.float32)
        vectors = dict(zip(distinct, self._vectors(distinct), strict=True))
        vectors[""] = bytes(4 * self.width)
        joined = bytearray().join(vectors[cell] for cell in cells)
        return np.frombuffer(joined, "<f4").reshape(len(cells), self.width)

    def _vectors(self, cells: Sequence[str]) -> list[bytes]:
        contents = map(digest, cells) if self.role == "photo" else cells
        keys = [hashlib.sha256(f"{self.identity}\n{c}".encode()).digest() for c in contents]
        with closing(_open_cache()) as cached:
            query = "select vector from vectors where key = ?"
            rows = (cached.execute(query, [key]).fetchone() for key in keys)
            found = {i: row[0] for i, row in enumerate(rows) if row}
            missing = [i for i in range(len(keys)) if i not in found]
            for start in range(0, len(missing), _AT_ONCE):
                some = missing[start : start + _AT_ONCE]
                vectors = self.encode([cells[i] for i in some])
                found |= zip(some, map(bytes, vectors.astype("<f4")), strict=True)
                with cached:
                    new = [(keys[i], found[i]) for i in some]
                    cached.executemany("replace into vectors values (?, ?)", new)
        return [found[i] for i in range(len(keys))]


def is_foreign(texts: pl.Series) -> bool:
    """Say whether over a tenth of the texts have other letters than a to z."""
    return bool(texts.head(2_000).str.contains(r"[\p{L}&&[^a-zA-Z]]").to_numpy().mean() > 0.1)


def _open_cache() -> sqlite3.Connection:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(os.environ.get("HANKA_CACHE") or Path(home, "hanka"))
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        cached = sqlite3.connect(folder / "vectors.sqlite", timeout=60)
        cached.execute("create table if not exists vectors (key blob primary key, vector blob)")
    except (OSError, sqlite3.Error) as error:
        raise HankaError(
            "Cannot keep embeddings in {folder} ({cause}). Delete it, or set HANKA_CACHE to a "
            "folder that can be written.",
            folder=folder, cause=error,
        ) from None  # fmt: skip
    return cached


def _in_worker(job: str, *arguments: Any) -> Any:
    require("embed", "Encoders are")
    return worker.call(f"hanka.neural.encoders:{job}", *arguments)
