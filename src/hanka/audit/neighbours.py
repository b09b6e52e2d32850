"""Near rows, by exact search within the leaves of random projection trees. Cost: O(n log n)."""

import numpy as np
import scipy

from hanka.arrays import Array, Rows

LEAF = 1_200
_DRAWN = 200_000  # Rows among which pairs are looked for.


def leaves(X: Array, seed: int, most: int | None = None, size: int = LEAF) -> list[Rows]:
    """Halve the rows along random directions, to `size` rows or fewer. Follow `most` branches."""
    rng, parts = np.random.default_rng(seed), [np.arange(len(X))]
    while len(parts[0]) > size:
        halves = []
        for rows in parts:
            along = X[rows] @ rng.standard_normal(X.shape[1], np.float32)
            halves += np.array_split(rows[along.argpartition(len(rows) // 2)], 2)
        parts = halves if most is None or len(halves) <= most else halves[rng.integers(2) :: 2]
    return parts


def components(n: int, links: Array) -> Rows:
    """Name each of n rows by the first row that links, of shape (2, m), join it to."""
    graph = scipy.sparse.coo_array((np.ones(links.shape[1], bool), tuple(links)), (n, n))
    labels = scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
    first = np.empty(labels.max() + 1, np.intp)
    first[labels[::-1]] = np.arange(n)[::-1]
    return np.asarray(first[labels])


def pairs_within(keys: Array, most: int) -> tuple[Rows, Rows]:
    """Draw up to `most` pairs of rows that have the same key."""
    rng = np.random.default_rng(0)
    rows = rng.choice(len(keys), min(len(keys), _DRAWN), replace=False)
    rows = rows[np.argsort(keys[rows])]
    at = rng.permutation(np.flatnonzero(keys[rows[1:]] == keys[rows[:-1]]))[:most]
    return rows[at], rows[at + 1]


def is_tangled(groups: Rows) -> bool:
    """Say whether links have run together, into a group too large to be one thing."""
    return bool(np.bincount(groups).max() > max(0.12 * len(groups), 8))
