"""Rows that occur more than once: by nature, or because someone copied them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows, among, distinct
from hanka.hashing import hash_rows, mix


@dataclass(frozen=True)
class Duplicates:
    """How labelled rows repeat one another, and the rows that trained a model."""

    inputs: Array
    """A hash of each row's inputs."""
    rows: Array
    """A hash of each row's inputs and label."""
    seen: Array
    """Marks the rows whose inputs the model has seen."""
    natural: bool
    """New rows will repeat old ones as these do, so remembering them is learning."""

    @classmethod
    def find(cls, values: Array, truth: Array, natural: bool | None = None) -> Self:
        """Hash rows, and judge whether their repeats are `natural` unless that is known."""
        inputs, truth = hash_rows(values), truth.reshape(len(truth), -1).astype(float)
        # With as many inputs as labels, the rows (1, 2) and (2, 1) would have one hash.
        labels = mix(hash_rows(truth)) if truth.shape == values.shape else hash_rows(truth)
        rows = mix(inputs ^ labels)
        natural = _are_natural(values, inputs, rows) if natural is None else natural
        return cls(inputs, rows, np.zeros(len(rows), bool), natural)

    def of_training(self, hashes: Array) -> Self:
        """Mark the rows whose inputs are among those that a model has seen."""
        return replace(self, seen=among(self.inputs, hashes))

    def take(self, rows: Rows) -> Self:
        """Select rows."""
        return type(self)(self.inputs[rows], self.rows[rows], self.seen[rows], self.natural)

    def concat(self, other: Self) -> Self:
        """Add more rows."""
        pairs = (self.inputs, other.inputs), (self.rows, other.rows), (self.seen, other.seen)
        inputs, rows, seen = map(np.concatenate, pairs)
        return type(self)(inputs, rows, seen, self.natural)

    def distinct(self) -> tuple[Rows, Rows]:
        """Find the first row of each set of copies, and which of them stands for each row.

        They come in an order that does not depend on the table's.
        """
        _, first, which = np.unique(self.rows, return_index=True, return_inverse=True)
        return first, which


def has_repeats(hashes: Array) -> bool:
    """Say whether any hash occurs twice, which is far quicker than to find out where."""
    return len(distinct(hashes)) < len(hashes)


def _are_natural(values: Array, inputs: Array, rows: Array) -> bool:
    """Copies agree on their label, and are more alike than their columns would make them."""
    if not has_repeats(inputs):
        return False
    _, first, which, counts = np.unique(inputs, True, True, True)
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


def original_rows(frame: pl.DataFrame) -> tuple[Rows, int]:
    """Find one copy of a table that may have been copied whole, and count the copies."""
    hashes = frame.hash_rows().to_numpy()
    if any((hashes == one).sum() == 1 for one in hashes[:5]):
        return np.arange(len(frame)), 1
    _, row, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    copies = int(np.gcd.reduce(counts))
    if copies == 1 or len(counts) < 8:
        return np.arange(len(frame)), 1
    order = np.argsort(row, kind="stable")
    return np.sort(order[::copies]), copies
