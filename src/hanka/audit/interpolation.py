"""Rows that were made between two others, as SMOTE makes them."""

import numpy as np

from hanka.arrays import Array, Rows, among, nearest
from hanka.audit.columns import BLANK, Column
from hanka.audit.neighbours import LEAF, leaves

_NEIGHBOURS = 32
_LEAST_SHARE = 0.025
_TRIED = 100  # Rows of each of a few leaves that are tried before the whole table is.
_ROUNDS = 6


def find_interpolated(columns: list[Column], labels: Array) -> Array:
    """Mark the rows that lie between two others of their label, if there are more than a few."""
    n = len(labels)
    made, numbers = np.zeros(n, bool), [c for c in columns if c.role == "number"]
    fractions = [c for c in numbers if c.has_fractions]
    # Whole numbers are rounded again once they are made, which takes them off the line.
    numbers = [c for c in (fractions if len(fractions) >= 3 else numbers) if c.match_chance < 0.95]
    if len(numbers := numbers[:16]) < 3 or n < 50:
        return made
    X = np.column_stack([np.where(c.values == BLANK, c.sample[0], c.values) for c in numbers])
    X = (X - X[:LEAF].mean(axis=0)) / np.maximum(X.std(axis=0), 1e-100)
    rough = X.astype(np.float32)

    def search(leaf: Rows, queries: Rows, k: int = _NEIGHBOURS) -> Array:
        near = leaf[nearest(rough[leaf], queries, k)[0]]
        rows, first, second = _between(X, leaf[queries], near)
        return np.asarray(rows[(labels[rows] == labels[first]) & (labels[rows] == labels[second])])

    parts = leaves(rough, 0, most=4)
    tried = [
        np.arange(0, len(leaf), max(len(leaf) * len(parts) // (4 * _TRIED), 1)) for leaf in parts
    ]
    if len(found := np.hstack(list(map(search, parts, tried)))) < _LEAST_SHARE * sum(
        map(len, tried)
    ):
        return made
    # Made rows hide their parents, so each round searches again without those that it has found.
    suspects = among(labels, labels[found])
    for turn in range(_ROUNDS):
        rest, before = np.flatnonzero(suspects & ~made), made.sum()
        for leaf in leaves(rough[rest], turn, size=4 * LEAF):
            for queries in np.array_split(np.arange(len(leaf)), len(leaf) // 500 + 1):
                made[search(rest[leaf], queries, _NEIGHBOURS * min(1 + turn, 3))] = True
        if made.sum() == before:
            break
    return made if made.mean() >= _LEAST_SHARE else np.zeros(n, bool)


def _between(X: Array, rows: Rows, near: Rows) -> Array:
    """Find rows with two neighbours in opposite directions. Give all three, in shape (3, m)."""
    offsets = X[near] - X[rows, None]  # (rows, neighbours, columns)
    lengths = np.linalg.norm(offsets, axis=2)
    directions = offsets / np.maximum(lengths, 1e-12)[..., None]
    cosines = directions @ directions.swapaxes(1, 2)
    a, b = np.divmod(cosines.reshape(len(rows), -1).argmin(axis=1), near.shape[1])
    at = np.arange(len(rows))
    angles = np.sqrt(2 * np.maximum(1 + cosines[at, a, b], 0))
    # The fewer columns a line runs through, the likelier it is to be met by chance.
    moving = (abs(directions[at, a]) > 0.02).sum(axis=1)
    straight = (moving >= 3) & (angles < np.minimum(3e-7 ** (1 / np.maximum(moving - 1, 1)), 0.03))
    # Rows on a grid, or at even steps in time, part a line in simple ratios.
    share = lengths[at, a] / np.maximum(lengths[at, a] + lengths[at, b], 1e-12)
    multiples = share[:, None] * np.arange(1, 41)
    even = (abs(multiples - multiples.round()) < 1e-6).any(axis=1)
    on_curve = (abs(cosines[at, a]) > 0.99).mean(axis=1) > 0.9
    return np.array([rows, near[at, a], near[at, b]])[:, straight & ~even & ~on_curve]
