"""Rows that occur more than once: by nature, or because someone copied them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows
from hanka.data.splitters import hash_texts, mix
from hanka.features.inputs import Inputs, cell_roles
from hanka.io.photos import digest
from hanka.schema.columns import Column

_AT_ONCE = 4_096  # Rows whose columns stay in the cache.


def hash_rows(values: Array) -> Array:
    """Hash each row of a matrix, alike in every release, and to about 12 significant digits."""
    hashes = np.zeros(len(values), np.uint64)
    for start in range(0, len(values), _AT_ONCE):
        block, own = values[start : start + _AT_ONCE], hashes[start : start + _AT_ONCE]
        bits = np.add(block.T, 0.0, order="C")  # -0 becomes 0.
        bits[np.isnan(bits)] = np.inf
        for column in bits.view(np.uint64):
            own[:] = mix(own ^ ((column + np.uint64(2**11)) >> np.uint64(12)))
    return hashes


def identifying(inputs: Inputs, roles: Sequence[str] = ()) -> Array:
    """Gather all that a model sees of each row, with a hash for each text and each photo."""
    contents = (
        [path and digest(path) for path in cells] if role == "photo" else cells.str.to_lowercase()
        for role, cells in zip(roles, inputs.cells, strict=True)
    )
    hashes = [(hash_texts(texts) >> np.uint64(24)).astype(float) for texts in contents]
    return np.column_stack([inputs.values, *hashes]) if hashes else inputs.values


def hash_inputs(inputs: Inputs, columns: Sequence[Column]) -> Array:
    """Hash all that a model of these columns sees of each row, as `Duplicates.inputs` does."""
    return hash_rows(identifying(inputs, cell_roles(columns)))


def original_rows(frame: pl.DataFrame) -> tuple[Rows, int]:
    """Undo a copying of the whole table: find the rows to keep, and the number of copies."""
    hashes = frame.hash_rows().to_numpy()
    if any((hashes == one).sum() == 1 for one in hashes[:5]):
        return np.arange(len(frame)), 1
    _, row, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    copies = int(np.gcd.reduce(counts))
    if copies == 1 or len(counts) < 8:
        return np.arange(len(frame)), 1
    order = np.argsort(row, kind="stable")
    return np.sort(order[::copies]), copies


@dataclass(frozen=True)
class Duplicates:
    """How the rows of a labelled table repeat."""

    inputs: Array
    """A hash of each row's inputs."""
    rows: Array
    """A hash of each row's inputs and label."""
    natural: bool
    """New rows will repeat old ones as these do, so remembering them is learning."""

    @classmethod
    def find(cls, inputs: Inputs, truth: Array, roles: Sequence[str] = ()) -> Self:
        """Judge the repeats among labelled rows."""
        hashes = hash_rows(values := identifying(inputs, roles))
        rows = mix(hashes ^ hash_rows(truth.reshape(len(truth), -1).astype(float)))
        return cls(hashes, rows, _are_natural(values, hashes, rows))

    def distinct(self) -> tuple[Rows, Array]:
        """Find one row for each set of copies, and which of them stands for each row.

        They come in an order that does not depend on the table's.
        """
        _, first, which = np.unique(self.rows, return_index=True, return_inverse=True)
        return first, which


def _are_natural(values: Array, inputs: Array, rows: Array) -> bool:
    """Copies agree on their label, and are more alike than their columns would make them."""
    _, first, which, counts = np.unique(inputs, True, True, True)
    if counts.max() == 1:
        return False
    disagreeing = np.unique(which[rows != rows[first][which]])
    if len(disagreeing) >= 0.25 * (counts > 1).sum():
        return True
    if len(counts) < 30 and counts.mean() >= 10:
        return True
    by_chance = np.prod([_chance_of_a_match(np.unique(c, return_counts=True)[1]) for c in values.T])
    return bool(values.shape[1] > 1 and _chance_of_a_match(counts) <= 2 * by_chance)


def _chance_of_a_match(counts: Array) -> float:
    n = counts.sum()
    return float((counts * (counts - 1.0)).sum() / (n * (n - 1.0)))
