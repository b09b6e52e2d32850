"""Whether a text contains each of a few telling words. Unlike n-grams, a database can ask that."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
import scipy

from hanka.arrays import Array
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Encoding

_WORD = r"[a-z]{2,12}|[0-9]{3,4}|[\u3041-\u3096\u30a1-\u30fa\u4e00-\u9fff]{1,2}"
_LEAST_TEXTS, _CANDIDATES, _SAMPLE = 10, 1_500, 10_000


@dataclass(frozen=True)
class Fragments(Encoding):
    """Flags for one column of texts. Fragments have no letter whose case databases disagree on."""

    cell: int
    fragments: tuple[str, ...]

    @classmethod
    def fit(cls, inputs: Inputs, cell: int, z: Array, most: int) -> Self:
        """Choose, one at a time, the common words that explain most of what is left of z."""
        texts, z = inputs.cells[cell][:_SAMPLE], z[:_SAMPLE]
        words = texts.str.slice(0, 2_000).str.to_lowercase().str.extract_all(_WORD).list.unique()
        counts = words.explode().drop_nulls().alias("word").value_counts()
        common = counts.filter(pl.col("count") >= _LEAST_TEXTS).sort(
            "count", "word", descending=True
        )
        candidates = cls(cell, tuple(common["word"][:_CANDIDATES]))
        X = scipy.sparse.csr_array(candidates._flags(texts))
        means = np.asarray(X.mean(axis=0), float)
        gram = (X.T @ X).toarray() - len(z) * np.outer(means, means)
        products, spreads = X.T @ (z - z.mean(axis=0)), gram.diagonal().copy()
        chosen, basis = [], np.zeros((0, len(means)))
        for _ in range(min(most, len(means))):
            gains = np.square(products).sum(axis=1) / np.maximum(spreads, 3)
            if gains[best := int(gains.argmax())] < 2 * z.var(axis=0).sum() or spreads[best] < 1:
                break
            # Forward selection, by a step of Cholesky's factorisation.
            direction = (gram[best] - basis[:, best] @ basis) / np.sqrt(spreads[best])
            products -= np.outer(direction, products[best] / np.sqrt(spreads[best]))
            spreads, basis = spreads - direction**2, np.vstack([basis, direction])
            chosen.append(candidates.fragments[best])
        return cls(cell, tuple(chosen))

    def __call__(self, inputs: Inputs) -> Array:
        return self._flags(inputs.cells[self.cell])

    def _flags(self, texts: pl.Series) -> Array:
        flags = np.zeros((len(texts), len(self.fragments)), np.float32)
        if flags.size:
            options = {"ascii_case_insensitive": True, "overlapping": True}
            found = texts.str.extract_many(list(self.fragments), **options)
            rows = np.arange(len(texts)).repeat(found.list.len().to_numpy())
            words = found.explode().drop_nulls().str.to_lowercase()
            flags[rows, words.cast(pl.Enum(self.fragments)).to_physical().to_numpy()] = 1
        return flags
