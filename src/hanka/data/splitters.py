"""Which rows are sealed, and which share a fold."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from hanka.arrays import Array, Rows, Split
from hanka.data.dataset import LARGE
from hanka.data.structure import TESTS, TRAINS, Structure
from hanka.features.target_encoding import PARTS, Parts
from hanka.hashing import mix

SEAL_FROM = 2_000
SEAL_SHARE = 0.15
SEAL_MOST = 10_000
THRIFTY_FROM = 6_000
_TESTED = 20_000  # Rows that are ample for choosing settings and weights.
_GROUPS = 500  # And groups,
_MINORITY = 500  # and rows that are not of the commonest class.
_TRAINED = 250_000  # Rows that all the folds together need not pass.


@dataclass(frozen=True)
class Splitter(ABC):
    """Divides n rows, and never parts those that their structure ties together."""

    n: int
    structure: Structure

    def holdout(self, share: float | bool | None) -> Split:
        """Set rows aside by position, group or time alone, so that every run seals the same ones.

        A `share` of None seals 15% of a table that can spare them, True does so of any table, and
        False seals nothing.
        """
        share = self.n >= SEAL_FROM and self._can_spare if share is None else share
        if not share:
            return np.arange(self.n), np.arange(0)
        sealed = self._last(min(SEAL_SHARE, SEAL_MOST / self.n) if share is True else share)
        return np.flatnonzero(~sealed), np.flatnonzero(sealed)

    def folds(self, k: int, seed: int, strata: Array | None = None, last: int = 0) -> list[Split]:
        """Make up to `k` folds, or only the `last` so many of them."""
        return self._with_familiar(self._folds(k, seed, strata, last), k, seed)

    def affordable_folds(
        self, k: int, seed: int, strata: Array, thrifty: bool = False
    ) -> list[Split]:
        """Make k folds. A large table needs fewer, which each hold less of it out.

        So does a middling one, if it is `thrifty` since the folds have only to weigh a blend.
        """
        if (n := self.n) < (THRIFTY_FROM if thrifty else LARGE):
            return self.folds(k, seed, strata)
        groups = n if self.structure.groups is None else self._units.max() + 1
        minority = n - np.bincount(strata.astype(np.intp)).max() or n
        tenths = math.ceil(6 * max(_GROUPS / groups, _MINORITY / minority))
        if thrifty and n < 5 * _TESTED and tenths < 5:
            return self.folds(10, seed, strata, max(tenths, 2) * k // 5)
        tested = max(_TESTED / n, _GROUPS / groups, _MINORITY / minority)
        parts = int(np.clip(1 / tested, k, 50))
        last = min(max(_TRAINED // n, math.ceil(tested * parts)), k)
        return self.folds(parts, seed, strata, last)

    def given_folds(self, seed: int) -> tuple[list[Split], bool]:
        """Take any that the user gave, changed as far as the structure demands. Say if it did."""
        if (given := self.structure.folds) is None:
            return [], False
        marks = self._keeping_to_structure(given)
        folds = [
            (np.flatnonzero(fold == TRAINS), np.flatnonzero(fold == TESTS)) for fold in marks.T
        ]
        folds = [(train, test) for train, test in folds if len(train) >= 2 and len(test)]
        return folds and self._with_familiar(folds, len(folds), seed), bool((marks != given).any())

    def _keeping_to_structure(self, marks: Array) -> Array:
        return marks

    def holdout_among(self, allowed: Array, planned: Split) -> Split:
        """Seal only `allowed` rows. The rest of a sealed group or stretch may not train either."""
        return planned[0], planned[1][allowed[planned[1]]]

    def parts(self) -> Parts | None:
        """Divide tied rows, so that target encoding tells each what a new row would know."""
        return None

    @property
    def _can_spare(self) -> bool:
        return True

    def _with_familiar(self, folds: list[Split], k: int, seed: int) -> list[Split]:
        """Test each familiar row in a fold that trains on the rest of its group or its time."""
        if (familiar := self.structure.familiar) is None:
            return folds
        turn = np.where(familiar, np.random.default_rng([seed, 1]).integers(k, size=self.n), -1)
        moved = [
            (train[turn[train] != i], np.union1d(test[turn[test] < 0], train[turn[train] == i]))
            for i, (train, test) in enumerate(folds)
        ]
        return [(train, test) for train, test in moved if len(train) and len(test)]

    @abstractmethod
    def _folds(self, k: int, seed: int, strata: Array | None, last: int) -> list[Split]:
        """Make folds that keep strictly to the structure."""

    @abstractmethod
    def _last(self, share: float) -> Array:
        """Mark a share of the rows."""

    @cached_property
    def _units(self) -> Array:
        """Number what no split may divide: in time order, or else by group hash."""
        groups, times = self.structure.groups, self.structure.times
        keys = np.asarray(times if groups is None else groups)
        if groups is not None and times is not None:  # A group stands at its last moment.
            keys, last = np.unique(groups, return_inverse=True)[1], np.full(len(times), -np.inf)
            np.maximum.at(last, keys, times)
            keys = np.argsort(np.argsort(last, kind="stable"))[keys]
        return np.asarray(np.unique(keys, return_inverse=True)[1])


class RandomSplitter(Splitter):
    """Every row on its own. Each fold holds a like share of each stratum."""

    def _folds(self, k: int, seed: int, strata: Array | None, last: int) -> list[Split]:
        lots, fold = np.random.default_rng(seed).permutation(self.n), np.empty(self.n, np.intp)
        fold[np.lexsort([lots] if strata is None else [lots, strata])] = np.arange(self.n) % k
        return _each_left_out(fold, last)

    def holdout_among(self, allowed: Array, planned: Split) -> Split:
        rows = np.flatnonzero(allowed)
        sealed = np.sort(rows[np.argsort(~lots_of(rows))[: len(planned[1])]])
        return np.setdiff1d(np.arange(self.n), sealed), sealed

    def _last(self, share: float) -> Array:
        lots, first = lots_of(np.arange(self.n)), _first_of_last(share, self.n)
        return np.asarray(lots >= np.partition(lots, first)[first])


class GroupSplitter(Splitter):
    """Groups stay whole."""

    def _folds(self, k: int, seed: int, strata: Array | None, last: int) -> list[Split]:
        of_group = np.random.default_rng(seed).permutation(self._units.max() + 1) % k
        return _each_left_out(of_group[self._units], last)

    def _keeping_to_structure(self, marks: Array) -> Array:
        """A group goes where its first row does."""
        return np.asarray(marks[np.unique(self._units, return_index=True)[1][self._units]])

    def parts(self) -> Parts:
        parts = self._units % PARTS
        if self.structure.familiar is not None:  # Half of the groups stand for known ones.
            known = self._units // PARTS % 2 == 0
            parts[known] = lots_of(np.flatnonzero(known)) % PARTS
        return Parts(parts)

    @property
    def _can_spare(self) -> bool:
        return bool(self._units.max() + 1 >= 20)

    def _last(self, share: float) -> Array:
        return self._units >= _first_of_last(share, int(self._units.max()) + 1)


class ForwardSplitter(Splitter):
    """Each fold tests one stretch of the later rows, and trains on all that came before."""

    def affordable_folds(
        self, k: int, seed: int, strata: Array, thrifty: bool = False
    ) -> list[Split]:
        """Give a large table fewer folds. They still reach far ahead, but test only a sample."""
        if (count := max(_TRAINED // self.n, 1)) >= k:
            return self.folds(k, seed)
        folds = self._with_familiar(self._stretches(count, 0.75 - 0.05 * count), 4 * count, seed)
        return [
            (train, test[:: math.ceil(len(test) * count / (2 * _TESTED))]) for train, test in folds
        ]

    def _folds(self, k: int, seed: int, strata: Array | None, last: int) -> list[Split]:
        return self._stretches(k, 0.4)[-last:]

    def _keeping_to_structure(self, marks: Array) -> Array:
        """No row trains that is as late as one that tests. A fold left with few is dropped."""
        units = self._units[:, None]
        is_late = (marks == TRAINS) & (units >= np.where(marks == TESTS, units, self.n).min(axis=0))
        left = np.where(is_late, 0, marks)
        return np.asarray(left * ((left == TRAINS).sum(axis=0) >= 0.1 * (marks == TRAINS).sum(0)))

    def parts(self) -> Parts:
        cuts = np.quantile(self._units, np.arange(1, 3 * PARTS) / (3 * PARTS))
        return Parts(cuts.searchsorted(self._units), in_order=True)

    def _stretches(self, k: int, first: float) -> list[Split]:
        units = self._units
        starts = np.quantile(units, np.linspace(first, 1, k + 1)[:-1], method="higher")
        edges = np.append(np.unique(np.maximum(starts, 1)), units.max() + 1)
        marks = ((units < start, units < end) for start, end in pairwise(edges))
        return [(np.flatnonzero(past), np.flatnonzero(up_to & ~past)) for past, up_to in marks]

    @property
    def _can_spare(self) -> bool:
        """The latest rows teach most about the next, and no test on them is a guarantee."""
        return False

    def _last(self, share: float) -> Array:
        first = np.sort(self._units)[self.n - max(1, round(share * self.n))]
        return np.asarray(self._units >= min(max(first, 2), self._units.max()))


def splitter_for(n: int, structure: Structure) -> Splitter:
    """Choose the splitter that keeps to a structure."""
    if structure.times is not None:
        return ForwardSplitter(n, structure)
    return (RandomSplitter if structure.groups is None else GroupSplitter)(n, structure)


def lots_of(positions: Rows) -> Array:
    """Draw a lot for each row, by its position alone."""
    return mix(positions.astype(np.uint64))


def _first_of_last(share: float, units: int) -> int:
    return min(max(units - max(1, round(share * units)), 2), units - 1)


def _each_left_out(fold: Array, last: int) -> list[Split]:
    present = np.flatnonzero(np.bincount(fold))[-last:]
    return [(np.flatnonzero(fold != i), np.flatnonzero(fold == i)) for i in present]
