"""Rows that are one thing seen again: by distance, by shared values, or by shared words."""

import math
from collections.abc import Iterator
from itertools import cycle

import numpy as np

from hanka.arrays import Array, Rows, distinct, nearest
from hanka.audit.columns import Column, comparable, coordinates, information, originals, texts
from hanka.audit.neighbours import LEAF, components, is_tangled, leaves, pairs_within
from hanka.hashing import mix

NO_LINKS = np.zeros((2, 0), np.intp)
_NEIGHBOURS = 64
_QUERIES = 300  # Rows of a leaf from which a distance is learned and judged.
_LEAST_SHARE = 0.04  # Of rows that must be linked before the whole table is searched.
_STRAYS = 0.15  # Of rows. If fewer are left unlinked, they are taken for copies that were missed.
_SURPRISE = 8.0  # A gap is one that chance gives with probability exp(-this).
_MARGIN = 2.5  # Nats by which copies are more alike than other rows could be.
_CHAINED, _BOX = 1_500, 5_000
_SIGNATURE, _BAND = 24, 3


def find_clusters(columns: list[Column], rows: Rows) -> Rows | None:
    """Name each row's cluster, if some of the `rows` are near copies that are not exact."""
    exact, compared = np.array([rows, originals(columns, rows)]), comparable(columns)
    first = rows[rows == exact[1]]
    found = [by_words(column, first) for column in texts(columns)]
    if len(first) >= 30 and len(compared) >= 2:
        found += [by_values(compared, first), by_distance(compared, first)]
    for links in [np.hstack([NO_LINKS, *found]), *found]:
        if len(distinct(links.ravel())) >= _LEAST_SHARE * len(first):
            clusters = components(len(columns[0].values), np.hstack([links, exact]))
            if not is_tangled(clusters[rows]):
                return clusters
    return None


def box(columns: list[Column], rows: Rows) -> Rows:
    """Cut many rows down to those in one box of a few columns. A sample would part the copies."""
    rng = np.random.default_rng(0)
    for column in cycle(sorted(comparable(columns) or columns, key=lambda c: c.match_chance)[:4]):
        if len(rows) <= _BOX:
            break
        order = column.values[rows].argpartition(len(rows) // 2)
        rows = rows[np.array_split(order, 2)[rng.integers(2)]]
    return np.sort(rows)


def by_distance(columns: list[Column], rows: Rows) -> Array:
    """Link each row to its neighbours, if they are far nearer than the next ones.

    Among independent rows in m dimensions, k m log(d[k + 1] / d[k]) is exponential with mean 1.
    """
    X, found = coordinates(columns, some := box(columns, rows)), []
    owner = np.repeat(np.arange(len(columns)), [c.coordinates(rows[:1]).size for c in columns])
    fine = np.array([c.is_continuous for c in columns])[owner]
    for used in [np.ones(len(owner), bool), *([fine] if 3 <= fine.sum() < len(fine) else [])]:
        leaf = leaves(X * used, 0, most=1)[0]
        for scales in (used.astype(np.float32), _learn_scales(X[leaf], owner, used)):
            found.append((_share_with_gap(columns, some[leaf], X[leaf] * scales), scales))
    share, scales = max(found, key=lambda pair: pair[0])
    if share < 2 * _LEAST_SHARE:
        return _chains(columns, rows, [X * scales for _, scales in found if len(X) <= _CHAINED])
    links = _search(X * scales)
    if len(some) == len(rows):
        return np.asarray(rows[links])
    # The copies that were found say which columns are theirs, and the others would only part them.
    gaps = np.square(X[links[0]] - X[links[1]]).mean(axis=0) / (2 * X.var(axis=0) + 1e-6)
    kept = np.bincount(owner, gaps) / np.bincount(owner) < max(np.median(gaps), 0.3)
    X = coordinates([column for column, keep in zip(columns, kept, strict=True) if keep], rows)
    scales = np.asarray((gaps[kept[owner]] + 0.01) ** -0.5 / 10, np.float32)
    return np.asarray(rows[_search(X * scales)]) if kept.any() else NO_LINKS


def _search(X: Array) -> Array:
    """Link near rows. A cluster that stayed in pieces would test a model on rows that it knows."""
    links = np.hstack([leaf[_near_links(X[leaf])] for leaf in _leaves(X)])
    if not links.size:
        return links
    squares = np.square(X[links[0, :20_000]] - X[links[1, :20_000]]).sum(axis=1)
    first, cluster, sizes = np.unique(components(len(X), links), False, True, True)
    closest, least = np.arange(len(first)), np.full(len(first), np.quantile(squares, 0.8))
    if (sizes == 1).sum() < _STRAYS * len(X):  # Nearly every row has a copy, so these have too.
        least[sizes == 1] = np.inf
    centres = np.column_stack([np.bincount(cluster, x) / sizes for x in X.T]).astype(X.dtype)
    for leaf in _leaves(centres) if len(first) > 1 else ():
        neighbour, square = (part[:, 0] for part in nearest(centres[leaf], np.arange(len(leaf)), 1))
        nearer = square < least[leaf]
        closest[leaf[nearer]], least[leaf[nearer]] = leaf[neighbour[nearer]], square[nearer]
    joined = np.flatnonzero(closest != np.arange(len(first)))
    return np.hstack([links, first[np.array([joined, closest[joined]])]])


def _leaves(X: Array) -> Iterator[Rows]:
    size, trees = (LEAF, 4 if len(X) > LEAF else 1) if len(X) < 20_000 else (LEAF // 4, 3)
    return (leaf for seed in range(trees) for leaf in leaves(X, seed, size=size))


def _queries(X: Array) -> Rows:
    return np.random.default_rng(0).permutation(len(X))[:_QUERIES]


def _learn_scales(X: Array, owner: Array, used: Array) -> Array:
    """Stretch the `used` coordinates of the columns in which nearest neighbours agree."""
    queries, scales = _queries(X), used.astype(np.float32)
    variance = np.bincount(owner, X.var(axis=0)) + 1e-6
    for _ in range(5):
        gaps = X[queries] - X[nearest(X * scales, queries, 1)[0][:, 0]]
        spread = np.sqrt(np.bincount(owner, np.square(gaps).mean(axis=0)) / variance + 0.01)
        scales = np.asarray(used * (spread.min() / spread)[owner], np.float32)
    return scales


def _gaps(X: Array, queries: Rows) -> tuple[Rows, Array, Rows]:
    """Find neighbours, their squared distances, and how many of each row's come before a gap."""
    neighbours, squares = nearest(X, queries, min(_NEIGHBOURS, len(X) // 4))
    steps, k = np.diff(np.log(squares + 1e-4) / 2, axis=1), np.arange(1, squares.shape[1])
    dimension = math.log(2) / max(float(np.median(k * steps)), 0.02)
    gap = (k * steps * dimension > _SURPRISE) & (steps > math.log(1.4))
    return neighbours, squares, np.where(gap.any(axis=1), gap.argmax(axis=1) + 1, 0)


def _share_with_gap(columns: list[Column], rows: Rows, X: Array) -> float:
    """Measure it, unless the gaps are only the steps between the values of a column or two."""
    neighbours, _, before = _gaps(X, queries := _queries(X))
    if len(at := np.flatnonzero(before)) < 3:
        return 0
    own, inside, beyond = queries[at], neighbours[at, before[at] - 1], neighbours[at, before[at]]
    near, next_near = (information(columns, rows[own], rows[other]) for other in (inside, beyond))
    return len(at) / len(queries) if near > next_near + _MARGIN else 0


def _near_links(X: Array) -> Array:
    neighbours, squares, before = _gaps(X, np.arange(len(X)))
    linked = np.arange(squares.shape[1]) < before[:, None]
    if before.mean() > 0.3:  # Where rows are crowded no gap shows, but copies are as near.
        linked |= squares < np.quantile(squares[linked], 0.8)
    which, rank = np.nonzero(linked)
    return np.array([which, neighbours[which, rank]])


def _chains(columns: list[Column], rows: Rows, spaces: list[Array]) -> Array:
    """Link rows to their nearest few, if that leaves islands, as do the paths of slow series."""
    for X in spaces[::-1]:
        every = np.arange(len(X))
        links = np.array([every.repeat(3), nearest(X, every, 3)[0].ravel()])
        if not is_tangled(islands := components(len(X), links)):
            alike = information(columns, *rows[np.array(pairs_within(islands, 1_000))])
            if alike > math.log(len(np.unique(islands))) + _MARGIN:
                return np.asarray(rows[links])
    return NO_LINKS


def by_values(columns: list[Column], rows: Rows) -> Array:
    """Link rows that share more values than chance allows, as in Fellegi and Sunter's linkage."""
    keys = sorted((c for c in columns if c.match_chance), key=lambda c: c.match_chance)[:6]
    if len(keys) < 2:
        return NO_LINKS
    pairs, agreement = _blocked(keys, some := box(columns, rows)), np.full(len(columns), 0.75)
    enough = 2 * math.log(len(keys[0].values))
    for _ in range(2):
        linked = pairs[:, _log_odds(columns, pairs, agreement) > enough]
        if len(distinct(linked.ravel())) < _LEAST_SHARE * len(some):
            return NO_LINKS
        same = [np.equal(*c.values[linked]).mean() for c in columns]
        agreement = np.clip(same, [max(c.match_chance, 0.01) for c in columns], 0.99)
    pairs = pairs if len(some) == len(rows) else _blocked(keys[:4], rows)
    odds = _log_odds(columns, pairs, agreement)
    for least in enough * np.array([1, 1.5, 2.5, 4]):  # Columns that move together overstate it.
        if not is_tangled(components(rows.max() + 1, links := pairs[:, odds > least])[rows]):
            return links
    return NO_LINKS


def _blocked(keys: list[Column], rows: Rows) -> Array:
    """Pair the rows that come next to one another in a few orders, and agree on the first key."""
    found, values = [], [key.values[rows] for key in keys]
    for turn in range(min(len(keys), 4)):
        order = np.lexsort((values[turn:] + values[:turn])[::-1])
        at = np.flatnonzero(np.diff(values[turn][order]) == 0)
        found.append(rows[order[[at, at + 1]]])
    return np.hstack(found)


def _log_odds(columns: list[Column], pairs: Array, agreement: Array) -> Array:
    odds = np.zeros(pairs.shape[1])
    for column, m in zip(columns, agreement, strict=True):
        same, u = np.equal(*column.values[pairs]), min(column.match_chance, m)
        odds[~same] += math.log((1 - m) / (1 - u))
        odds[same] += np.log(m / column.frequencies(pairs[0, same]))
    return odds


def by_words(column: Column, rows: Rows) -> Array:
    """Link texts that share most of their pairs of words, by MinHash (Broder, 1997)."""
    words = column.words(rows)
    long = words.list.len().to_numpy() >= 5
    if not long.any():
        return NO_LINKS
    words, rows = words.filter(long), rows[long]
    ends, hashes = words.list.len().cum_sum().to_numpy(), words.explode().hash().to_numpy()
    shingles = np.delete(mix(hashes[:-1]) ^ hashes[1:], ends[:-1].astype(np.intp) - 1)
    starts = np.append(0, ends[:-1]).astype(np.intp) - np.arange(len(ends))
    factors = mix(np.arange(_SIGNATURE, dtype=np.uint64)) | np.uint64(1)
    signatures = np.array([np.minimum.reduceat(shingles * f, starts) for f in factors])
    found = []
    for band in signatures.reshape(-1, _BAND, len(rows)).sum(axis=1):
        order = np.argsort(band)
        at = np.flatnonzero(np.diff(band[order]) == 0)
        pairs = order[[at, at + 1]]
        found.append(pairs[:, np.equal(*signatures.T[pairs]).mean(axis=1) >= 0.55])
    return np.asarray(rows[np.hstack(found)])
