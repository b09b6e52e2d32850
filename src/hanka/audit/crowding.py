"""Near copies that crowd together, so that no gap parts one entity's rows from a stranger's.

No row can then be told for a copy, but rows on the whole have a neighbour that is too near. Such
rows are held out in small neighbourhoods, each of which has nearly all the rows of its entities.
"""

import math
from collections.abc import Iterator

import numpy as np
import scipy

from hanka.arrays import Rows, nearest
from hanka.audit.columns import Column, comparable, coordinates, originals
from hanka.audit.near_copies import box
from hanka.audit.neighbours import components

_LEAST_COLUMNS, _MOST_COLUMNS = 3, 12  # In more dimensions there is room for gaps.
_LEAST_ROWS, _QUERIES = 500, 800
_FAR, _FARTHER = 16, 64  # Neighbours that lie beyond a row's own entity.
_RARE, _CROWDED = 0.1, 0.2  # The share of rows with so near a neighbour: by chance, and if crowded.
_LINKED = 8  # Neighbours through which a group may be joined to another.
_MANY_GROUPS = 1_500  # So many leave enough to test on after another round.


def measurements(columns: list[Column]) -> list[Column]:
    """Choose the columns in which rows could crowd, unless there are too few or too many."""
    found = [column for column in comparable(columns) if column.is_continuous]
    return found if _LEAST_COLUMNS <= len(found) <= _MOST_COLUMNS else []


def is_crowded(columns: list[Column], rows: Rows) -> bool:
    """Say whether nearest neighbours are nearer than the density around them explains.

    Among independent rows in m dimensions, k (d[1] / d[k])^m is about exponential with mean 1.
    """
    some = box(columns, rows)
    if len(some := some[originals(columns, some) == some]) < _LEAST_ROWS:
        return False
    X = coordinates(columns, some)
    queries = np.random.default_rng(0).permutation(len(X))[:_QUERIES]
    logs = np.log(nearest(X, queries, _FARTHER)[1][:, [0, _FAR - 1, -1]] + 1e-9) / 2
    first, far, farther = logs.T
    dimension = math.log(_FARTHER / _FAR) / max(float(np.median(farther - far)), 0.02)
    return bool(np.mean(_FAR * np.exp(dimension * (first - far)) < _RARE) >= _CROWDED)


def neighbourhoods(columns: list[Column], rows: Rows, clusters: Rows) -> tuple[Rows, Rows]:
    """Join some rows' clusters: each to its nearest, and then until entities are whole."""
    n = len(clusters)
    known = np.array([rows, clusters[rows]])
    rounds = (components(n, links) for links in _boruvka(columns, known))
    cores, wide = next(rounds), next(rounds)
    return cores, next(rounds) if len(np.unique(wide[rows])) >= _MANY_GROUPS else wide


def _boruvka(columns: list[Column], links: Rows) -> Iterator[Rows]:
    """Join each group to the nearest other, again and again. Yield all the links so far.

    A round makes groups about four times as large. Unlike a radius, it never runs them together.
    """
    rows, n = links[0], links.max() + 1
    X, every = coordinates(columns, rows), np.arange(len(rows))
    distances, neighbours = scipy.spatial.KDTree(X).query(X, _LINKED + 1, eps=0.5)
    while True:
        groups = components(n, links)[rows]
        outside = np.where(groups[neighbours] != groups[:, None], distances, np.inf)
        rank = outside.argmin(axis=1)
        order = np.argsort(outside[every, rank], kind="stable")
        closest = order[np.unique(groups[order], return_index=True)[1]]
        yield (links := np.hstack([links, rows[[closest, neighbours[closest, rank[closest]]]]]))
