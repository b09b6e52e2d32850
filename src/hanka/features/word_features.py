"""A few dense columns from the n-grams of texts, for learners that cannot take them all."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hanka.arrays import Array, Rows
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Encoding
from hanka.features.target_encoding import SMOOTHING, Parts


@dataclass(frozen=True)
class WordFeatures(Encoding):
    """Flags for some n-grams; then the sum of every n-gram's mean target, by its weight."""

    flagged: Array
    means: Array
    """Shape (n-grams, k)."""

    @classmethod
    def fit(cls, inputs: Inputs, y: Array, parts: Parts, flagged: Rows) -> tuple[Self, Array]:
        """Learn the means. Also encode these rows, each without its own part's targets."""
        members = [np.flatnonzero(parts.of_rows == i) for i in range(parts.of_rows.max() + 1)]
        terms, texts = np.column_stack([y, np.ones(len(y))]), [inputs.sparse[r] for r in members]
        sums = np.array([present(X).T @ terms[r] for X, r in zip(texts, members, strict=True)])
        scores = np.empty_like(y)
        for X, rows, others in zip(texts, members, parts.others(sums), strict=True):
            scores[rows] = X @ _means(others)
        encoding = cls(flagged, _means(sums.sum(axis=0)))
        return encoding, np.hstack([encoding._flags(inputs), scores])

    def __call__(self, inputs: Inputs) -> Array:
        return np.hstack([self._flags(inputs), inputs.sparse @ self.means])

    def _flags(self, inputs: Inputs) -> Array:
        return np.asarray(inputs.sparse[:, self.flagged].toarray() > 0)


def present(X: Any) -> Any:
    """Put 1 for each weight of a sparse matrix."""
    return type(X)((np.ones_like(X.data), X.indices, X.indptr), X.shape)


def _means(sums: Array) -> Array:
    return np.asarray(sums[:, :-1] / (sums[:, -1:] + SMOOTHING), np.float32)
