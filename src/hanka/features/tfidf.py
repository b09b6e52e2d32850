"""Text as TF-IDF weights of its words, pairs of words and runs of characters.

No dictionary is needed. In Japanese, a change of script ends a word.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
import polars as pl
import scipy

from hanka.arrays import Array, Rows
from hanka.imports import late

_SAMPLE = 20_000_000  # Characters from which a vocabulary is learned.
_LONG = 4_000  # Characters of a text, on average.
_CHUNK = 1_000_000
_NAMED = 2_000  # Of the commonest words, which are kept as text so that they can be shown.
_UNSPACED = [
    (0x3041, 0x309F),
    (0x30A1, 0x30FF),
    (0x3400, 0x9FFF),
    (0x0E00, 0x0EFF),
    (0xAC00, 0xD7A3),
]


@dataclass(frozen=True)
class Vocabulary:
    """The n-grams of one column, commonest first."""

    column: int
    """Its position among the inputs' `cells`."""
    keys: Array
    rarities: Array
    words: tuple[str, ...]
    unknown: float = 0
    """The rarity of any other n-gram. New texts have more of those than the texts that were
    counted. If they took no part of a text's length, its others would weigh more than in a fold."""
    runs: bool = True
    """Whether runs of characters within words count. Long texts have words enough."""

    @classmethod
    def fit(cls, column: int, texts: pl.Series, most: int, counted: Rows | None = None) -> Self:
        """Keep up to `most` n-grams. Among many texts, one that occurs only once is of no use.

        If some texts are near copies of others, only those `counted` say how often one occurs.
        """
        many, texts = len(texts) >= 300, texts if counted is None else texts[counted]
        characters = int(texts.str.len_chars().cast(pl.Int64).sum())
        texts = _tidy(texts.gather_every(characters // _SAMPLE + 1))
        points, starts = _points(texts)
        # Text in an alphabet repeats its n-grams far more, and a small table stays in the cache.
        ideographs = (points[:10_000] > 0x2FFF).mean() > 0.02
        expected = len(points) if ideographs else 12 * len(points) ** 0.72
        table = _table(int(min(expected + 5_000, 4_000_000)))
        runs = len(points) < _LONG * len(texts)
        spans = late("hanka.features.ngrams").discover(points, starts, _kinds(), runs, table)
        slots = np.flatnonzero(table[:, 1] > many)
        slots = slots[np.lexsort((table[slots, 0], -table[slots, 1].astype(np.int64)))[:most]]
        rarities = 1 + np.log((1 + len(texts)) / (1 + table[slots, 1]))
        unknown = float(1 + np.log((1 + len(texts)) / 2))
        common = table[slots, 1] >= least_to_name(len(texts))
        named = spans[slots[common & (spans[slots, 1] > 0)][:_NAMED]]
        words = tuple(points[start:end].tobytes().decode("utf-32-le") for start, end in named)
        return cls(column, table[slots, 0], rarities.astype(np.float32), words, unknown, runs)

    def __call__(self, texts: pl.Series) -> Any:
        """Weigh each text, as a row of a sparse matrix."""
        weigh, width = late("hanka.features.ngrams").weigh, len(self.keys)
        settings = _kinds(), bool(self.runs), self._index, self.rarities, float(self.unknown)
        parts = [scipy.sparse.csr_array((0, width), dtype=np.float32)]
        for chunk in _chunks(_tidy(texts)):
            found = weigh(*_points(chunk), *settings)
            parts.append(scipy.sparse.csr_array(found, (len(chunk), width)))
        return parts[1] if len(parts) == 2 else scipy.sparse.vstack(parts, "csr")

    @cached_property
    def _index(self) -> Array:
        if self.keys.shape != (len(self.rarities),):  # The compiled loop trusts them.
            raise ValueError("the vocabulary's parts differ in length")
        table = _table(2 * len(self.keys) + 2)
        late("hanka.features.ngrams").index(np.require(self.keys, np.uint64, ["C", "W"]), table)
        return table


def least_to_name(texts: int) -> int:
    """Count the texts that a word must be in, to be kept in clear. A rarer one may be a name."""
    return max(min(texts // 10, 10), texts // 2_000, 2)


def _tidy(texts: pl.Series) -> pl.Series:
    """Fold case, and put one space between words and at each end."""
    return (" " + texts.str.to_lowercase() + " ").str.replace_all(r" \s+|[\s&&[^ ]]\s*", " ")


def _points(texts: pl.Series) -> tuple[Array, Array]:
    """Join the texts' code points, and find where each starts."""
    points = np.frombuffer(texts.str.join("").item().encode("utf-32-le"), "<u4")
    return points, np.append(0, texts.str.len_chars().to_numpy().cumsum(dtype=np.int64))


def _chunks(texts: pl.Series) -> Iterator[pl.Series]:
    chunk = texts.str.len_chars().to_numpy().cumsum(dtype=np.int64) // _CHUNK
    _, starts, lengths = np.unique(chunk, return_index=True, return_counts=True)
    for start, length in zip(starts, lengths, strict=True):
        yield texts.slice(start, length)


def _table(slots: int) -> Array:
    return np.zeros((1 << slots.bit_length(), 2), np.uint64)


@cache
def _kinds() -> Array:
    """Class each character as a space, a mark, a letter or digit, or an unspaced script."""
    kinds = 1 + np.strings.isalnum(np.arange(0x10000, dtype=np.uint32).view("U1")).astype(np.uint8)
    kinds[ord(" ")] = 0
    for kind, (first, last) in enumerate(_UNSPACED, 3):
        kinds[first : last + 1] = kind
    return kinds
