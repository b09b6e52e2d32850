"""Which rows are sealed, and which share a fold."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hanka.arrays import Array, Rows, Split

SEAL_FROM = 2_000
SEAL_SHARE = 0.15
SEAL_MOST = 10_000
SEAL_FROM_GROUPS = 20


@dataclass(frozen=True, kw_only=True)
class Structure:
    """What ties rows to one another, and how much each counts. Each array has a value a row."""

    groups: Array | None = None
    """A hash of each row's group."""
    times: Array | None = None
    weights: Array | None = None

    def take(self, rows: Rows) -> "Structure":
        """Select rows."""
        return Structure(**{k: None if v is None else v[rows] for k, v in vars(self).items()})


def mix(numbers: Array) -> Array:
    """Hash unsigned 64-bit numbers by SplitMix64, which no library version can change."""
    x = numbers + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(x ^ (x >> np.uint64(31)))


def hash_texts(texts: Iterable[str]) -> Array:
    """Hash texts to unsigned 64-bit numbers."""
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")


def seal(n: int, structure: Structure, share: float | bool | None) -> Split:
    """Set rows aside by position, group or time alone, so that every run seals the same ones.

    A `share` of None seals 15% of a table that can spare them, True does so of any table, and
    False seals nothing.
    """
    plain = structure.groups is None and structure.times is None
    units = mix(np.arange(n, dtype=np.uint64)) if plain else _units(structure)
    total = n if plain else int(units.max()) + 1
    if share is None:
        share = n >= SEAL_FROM and (
            total >= SEAL_FROM_GROUPS or (structure.times is not None and total > 2)
        )
    if not share:
        return np.arange(n), np.arange(0)
    share = min(SEAL_SHARE, SEAL_MOST / n) if share is True else share
    if structure.times is None:
        first = total - max(1, round(share * total))
    else:
        first = np.sort(units)[n - max(1, round(share * n))]
    first = min(max(first, 2), total - 1)
    sealed = units >= (np.partition(units, first)[first] if plain else first)
    return np.flatnonzero(~sealed), np.flatnonzero(sealed)


def folds(strata: Array, structure: Structure, k: int, seed: int, last: int = 0) -> list[Split]:
    """Make up to `k` folds that keep groups whole, or else hold a like share of each stratum.

    With times, each fold tests one stretch of the later rows, and trains on all that came before.
    `last` asks for only so many of them.
    """
    n, rng = len(strata), np.random.default_rng(seed)
    if structure.times is not None:
        units = _units(structure)
        starts = np.quantile(units, np.linspace(0.4, 1, k + 1)[:-1], method="higher")
        edges = np.append(np.unique(np.maximum(starts, 1)), units.max() + 1)
        return [
            (np.flatnonzero(units < start), np.flatnonzero((start <= units) & (units < end)))
            for start, end in list(pairwise(edges))[-last:]
        ]
    if structure.groups is None:
        fold = np.empty(n, np.intp)
        fold[np.lexsort((rng.permutation(n), strata))] = np.arange(n) % k
    else:
        units = _units(structure)
        fold = (rng.permutation(units.max() + 1) % k)[units]
    present = np.flatnonzero(np.bincount(fold))[-last:]
    return [(np.flatnonzero(fold != i), np.flatnonzero(fold == i)) for i in present]


def _units(structure: Structure) -> Array:
    """Number what no split may divide: in time order, or else by group hash."""
    groups, times = structure.groups, structure.times
    keys = np.asarray(times if groups is None else groups)
    if groups is not None and times is not None:  # A group stands at its last moment.
        keys, last = np.unique(groups, return_inverse=True)[1], np.full(len(times), -np.inf)
        np.maximum.at(last, keys, times)
        keys = np.argsort(np.argsort(last, kind="stable"))[keys]
    return np.asarray(np.unique(keys, return_inverse=True)[1])
