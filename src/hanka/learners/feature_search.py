"""Choose, of thousands of columns that could be made, the few that explain what trees miss."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import numpy as np

from hanka.arrays import Array, Rows, distinct
from hanka.data.dataset import Dataset
from hanka.features.arithmetic import OPERATIONS
from hanka.features.inputs import Inputs
from hanka.features.target_encoding import SMOOTHING, hash_cells
from hanka.features.word_features import present
from hanka.imports import late

_CROSSED, _PAIRED = 30, 40  # Columns, the most useful first.
_BEAM, _DEPTH = 6, 6
_LEAST_GAIN = 4.0  # Chance often passes it, but a stricter test costs the blend more than it saves.
_SHARE_OF_BEST = 0.15
_MANY_LEVELS = 8
_PAIR_ROWS, _BINS = 6_000, 16
_ALIKE = 0.7  # The correlation from which an n-gram only repeats another.


def screened(inputs: Inputs, y: Array, most: int) -> Rows:
    """Of a wide table, keep the categories, and the numbers that correlate most with a centred y.

    This is sure independence screening (Fan and Lv, 2008). Other families still see every column.
    """
    if len(numbers := np.flatnonzero(inputs.levels == 0)) <= 2 * most:
        return np.arange(len(inputs.levels))
    gains = []
    for some in np.array_split(numbers, len(numbers) // most):
        X = np.ma.masked_invalid(inputs.values[:, some]).anom(axis=0).filled(0)
        X = np.tanh(X / (3 * X.std(axis=0) + 1e-100))  # So that no outlier decides.
        gains.append(np.square(X.T @ y).sum(axis=1) / (X.var(axis=0) + 1e-12))
    best = numbers[np.argsort(-np.concatenate(gains), kind="stable")[:most]]
    return np.union1d(best, np.flatnonzero(inputs.levels))


@dataclass(frozen=True)
class Residuals:
    """What a first, small model leaves of some rows' targets. The rows are in random order."""

    data: Dataset
    r: Array
    """Shape (n, k), with a variance of 1."""
    ranking: Rows
    """The columns, from the most useful."""

    @cached_property
    def _counts(self) -> Array:
        """Each column's number of distinct values, in a sample."""
        values = np.sort(self.data.inputs.values[:4_000], axis=0)
        blank = np.isnan(values).any(axis=0)
        return np.asarray(1 + (np.diff(values, axis=0) > 0).sum(axis=0) + blank)

    def crosses(self, most: int) -> tuple[Rows, Array]:
        """Grow crosses a column at a time, by beam search. Give the columns, and mark each's."""
        levels, counts = self.data.inputs.levels, self._counts[self.ranking]
        repeating = (counts > 1) & (counts < 0.6 * min(len(self.r), 4_000))
        columns = self.ranking[repeating | (levels[self.ranking] > 0)][:_CROSSED]
        if not len(columns):
            return columns, np.zeros((0, 0), bool)
        cells, half = hash_cells(self.data.inputs.values, columns), self.data.parts.of_rows % 2
        singles = np.eye(len(columns), dtype=bool)
        gains_of = late("hanka.learners.screening_loops").cross_gains
        chosen = list(singles[levels[columns] > _MANY_LEVELS])
        whole = np.ones((1, len(columns)), bool)
        found = [(gains_of(cells, whole, self.r, half, SMOOTHING)[0], whole[0])]
        beam = singles
        for size in range(2, _DEPTH + 1):
            grown = np.unique((beam[:, None] | singles).reshape(-1, len(columns)), axis=0)
            grown = grown[grown.sum(axis=1) == size]
            gains = gains_of(cells, grown, self.r, half, SMOOTHING)
            best = [i for i in np.argsort(-gains, kind="stable") if gains[i] > _LEAST_GAIN]
            found += [(gains[i], grown[i]) for i in best[: 2 * most]]
            if not len(beam := grown[best[:_BEAM]]):
                break
        by_size, seen = Counter[int](), set[int]()
        least = max(_SHARE_OF_BEST * max(gain for gain, _ in found), _LEAST_GAIN)
        for gain, cross in sorted(found, key=lambda pair: -pair[0]):
            if gain > least and by_size.total() < most and by_size[cross.sum()] < most / 3:
                # A column that follows from the others makes no new combinations.
                if (count := len(distinct(cells[cross].sum(axis=0)))) not in seen:
                    chosen.append(cross)
                    by_size[cross.sum()] += 1
                seen.add(count)
        return columns, np.array(chosen, bool).reshape(-1, len(columns))

    def formulas(self, most: int) -> Array:
        """Try every operation on every pair of numbers, and keep the best for varied columns."""
        inputs = self.data.inputs
        columns = self.ranking[((inputs.levels == 0) & (self._counts > 6))[self.ranking]][:_PAIRED]
        X = np.ascontiguousarray(inputs.values[:_PAIR_ROWS, columns].T, np.float32)
        pairs = np.array(list(combinations(range(len(columns)), 2)), np.intp).reshape(-1, 2)
        gains_of, r = late("hanka.learners.screening_loops").binned_gains, self.r[:_PAIR_ROWS]
        gains = np.empty((len(pairs), len(OPERATIONS)))
        with np.errstate(all="ignore"):
            for (i, x), (j, operation) in product(enumerate(X[:-1]), enumerate(OPERATIONS)):
                gains[pairs[:, 0] == i, j] = gains_of(operation(x, X[i + 1 :]), r, _BINS)
        chosen, uses = list[list[int]](), np.zeros(len(columns), int)
        for i in np.argsort(-gains.max(axis=1), kind="stable"):
            if len(chosen) < most and uses[pairs[i]].max() < most / 4:
                chosen.append([*columns[pairs[i]], gains[i].argmax()])
                uses[pairs[i]] += 1
        return np.array(chosen, np.intp).reshape(-1, 3)

    def ngrams(self, most: int, y: Array) -> Rows:
        """Choose unlike n-grams: half by what they tell of `y`, and half of the residuals."""
        X, chosen = present(self.data.inputs.sparse), list[int]()
        counts = X.sum(axis=0)
        for aim in (y, self.r):
            gains = np.square(X.T @ aim).sum(axis=1) / (counts + 10) / (1.01 - counts / len(aim))
            best = np.argsort(-gains * (counts >= 10), kind="stable")[: 8 * most]
            flags = X[:3_000][:, best].toarray()
            flags = (flags - flags.mean(axis=0)) / (flags.std(axis=0) + 1e-6)
            alike, free = abs(flags.T @ flags) > _ALIKE * len(flags), counts[best] >= 10
            for _ in range(most // 2):
                if free.any():
                    chosen.append(best[first := free.argmax()])
                    free &= ~alike[first]
                    free[first] = False
        return np.unique(np.array(chosen, np.intp))
