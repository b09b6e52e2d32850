"""The best rule of a finite class: if a few conditions all hold, one class, and if not, another.

The class is fixed before the labels are seen, so its size bounds the error with no sealed rows.
Thresholds come from the user's grid, or else are all the numbers of two significant digits.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from hanka.arrays import Array, Rows, Split, Splits
from hanka.data.dataset import Dataset
from hanka.errors import OptionError, check_choice
from hanka.features.feature_names import FeatureNames
from hanka.features.inputs import Inputs
from hanka.learners.family import Budget, Family, Path, Predictor, Settings
from hanka.learners.summary import ModelSummary
from hanka.messages import joined
from hanka.schema.columns import CategoryColumn

_POSITIVE = [float(f"{digits}e{power}") for power in range(-7, 11) for digits in range(10, 100)]
ROUND_NUMBERS = np.array([*(-x for x in reversed(_POSITIVE)), 0, *_POSITIVE])
AT_MOST, ABOVE, IS, IS_NOT = range(4)
_MOST_RULES = 2e8  # That differ on the rows, times the classes. The search tries each.


@dataclass(frozen=True)
class Conjunction(Predictor):
    """Conditions, each a column, a comparison and a value; a blank number meets none."""

    columns: Array
    comparisons: Array
    values: Array
    outcomes: Array
    """The scores where the rule does not hold and where it does, in shape (2, k)."""
    share: float
    """Of the training rows, those where it holds."""

    def scores(self, inputs: Inputs) -> Array:
        holds = _meets(inputs.values[:, self.columns], self.comparisons, self.values).all(axis=1)
        return np.asarray(self.outcomes[holds.astype(np.intp)])

    def summary(self, features: FeatureNames) -> ModelSummary:
        def written(j: int, comparison: int, value: float) -> str:
            if comparison in (IS, IS_NOT):
                return features.equals(j, value, negated=bool(comparison == IS_NOT))
            low, high = (-np.inf, value) if comparison == AT_MOST else (value, np.inf)
            return features.between(j, low, high)

        each = map(written, self.columns, self.comparisons, self.values)
        conditions = joined(dict.fromkeys(each), "both")
        lines = [conditions or "always", "otherwise"]
        shown, shares = slice(2 if conditions else 1), np.array([self.share, 1 - self.share])
        return ModelSummary("rules", lines[shown], self.outcomes[::-1][shown], shares[shown])


@dataclass(frozen=True)
class Rules(Family):
    """Empirical risk minimisation over short conjunctions. Give it in `learners`.

    Parameters
    ----------
    grid : dict, optional
        The thresholds of each column of numbers that rules may use. By default, rules may use
        every column.
    length : int
        The most conditions in a rule.
    """

    name = "rules"
    setting = "conditions"
    least = 1
    needs_classes = True
    grid: Mapping[str, Sequence[float]] | None = None
    length: int = 2

    def __post_init__(self) -> None:
        check_choice("length of a rule", str(self.length), "1234")

    def size(self, data: Dataset, columns: int) -> tuple[int, int]:
        """Count the class, for a table that had `columns` before any was left out.

        Levels are not known beforehand, so a condition names its level by a row that has it. The
        second number is how many rows may be spent that way, and so cannot test the rule.
        """
        if self.grid is not None:
            conditions, spent = sum(2 * len(cuts) for cuts in self.grid.values()), 0
        else:
            categories = int((data.inputs.levels > 0).sum())
            conditions = 2 * (len(ROUND_NUMBERS) * (columns - categories) + len(data) * categories)
            spent = self.length * bool(categories)
        classes = data.columns.shape[1]
        rules = sum(math.comb(conditions, length) for length in range(1, self.length + 1))
        return classes + classes * (classes - 1) * rules, spent

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        bins = self._bins(data)
        short = (n for n in range(2, self.length + 1) if _work(data, bins, n) <= _MOST_RULES)
        lengths = tuple(settings) or (1, *short)

        def run(split: Split) -> Array:
            rules = (_best(data, bins, split[0], int(length), budget) for length in lengths)
            return np.array([rule.scores(data.inputs.take(split[1])) for rule in rules])

        return Path(lengths, budget.map(run, splits))

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        return _best(data, self._bins(data), rows, int(setting), budget)

    def _bins(self, data: Dataset) -> list["_Bins"]:
        values, levels = data.inputs.values, data.inputs.levels
        if self.grid is None:
            grids = (None if size else ROUND_NUMBERS for size in levels)
            found = list(map(_Bins.of, range(len(levels)), values.T, grids))
        else:
            numbers = {name: j for j, name in enumerate(data.names) if not levels[j]}
            found = []
            for name, cuts in self.grid.items():
                check_choice("column of numbers", str(name), numbers)
                j = numbers[str(name)]
                found.append(_Bins.of(j, values[:, j], np.unique(np.array(cuts, float))))
        return [bins for bins in found if len(bins.values)]


@dataclass(frozen=True)
class _Bins:
    """A column's rows, gathered so that no condition tells apart two of one bin."""

    column: int
    of_row: Array
    comparisons: Array
    values: Array
    meets: Array
    """Shape (bins, conditions)."""

    @classmethod
    def of(cls, column: int, x: Array, cuts: Array | None) -> "_Bins":
        keys = x if cuts is None else np.where(np.isnan(x), -1, cuts.searchsorted(x))
        distinct, first, of_row = np.unique(keys, return_index=True, return_inverse=True)
        if cuts is None:
            values, kinds = distinct[distinct != CategoryColumn.OTHER], [IS, IS_NOT]
        else:
            within = distinct[(distinct >= 0) & (distinct < len(cuts))]
            values, kinds = cuts[within], [AT_MOST, ABOVE]
        comparisons, values = np.repeat(kinds, len(values)), np.tile(values, 2)
        meets = _meets(x[first, None], comparisons, values).astype(float)
        return cls(column, of_row, comparisons, values, meets)


def _meets(x: Array, comparisons: Array, values: Array) -> Array:
    return np.asarray(np.choose(comparisons, [x <= values, x > values, x == values, x != values]))


def _work(data: Dataset, bins: list[_Bins], length: int) -> float:
    rules = sum(len(b.values) for b in bins) ** length / math.factorial(length)
    return float(rules * data.columns.shape[1] + math.comb(len(bins), length) * (len(data) + 5_000))


def _best(data: Dataset, bins: list[_Bins], rows: Rows, length: int, budget: Budget) -> Conjunction:
    """Count each class under every conjunction, from one histogram for each choice of columns."""
    if length > 1 and _work(data, bins, length) > _MOST_RULES:
        raise OptionError(
            "There are too many rules of {length} conditions to try. Give a grid.", length=length
        )
    labels, weights = data.columns[rows].argmax(axis=1), data.weights[rows]
    totals = np.bincount(labels, weights, data.columns.shape[1])
    most, inside, conditions = totals.max(), totals, []
    for chosen in combinations_with_replacement(bins, length):
        budget.check()
        shape = (*(len(b.meets) for b in chosen), len(totals))
        cells = np.ravel_multi_index((*(b.of_row[rows] for b in chosen), labels), shape)
        counts = np.bincount(cells, weights, math.prod(shape)).reshape(shape)
        for b in chosen:
            counts = np.tensordot(counts, b.meets, (0, 0))
        flat = counts.reshape(len(totals), -1)
        right = flat.max(axis=0) + (totals[:, None] - flat).max(axis=0)
        if right[at := right.argmax()] > most * (1 + 1e-12):
            picks = zip(chosen, np.unravel_index(at, counts.shape[1:]), strict=True)
            conditions = [(b.column, b.comparisons[i], b.values[i]) for b, i in picks]
            most, inside = right[at], flat[:, at]

    sides = np.maximum([totals - inside, inside], 0) + weights.mean() / 2
    means = (sides / sides.sum(axis=1, keepdims=True))[:, -data.y.shape[1] :]
    columns, comparisons, values = np.array(conditions).reshape(-1, 3).T
    share = float(inside.sum() / totals.sum())
    columns, comparisons = columns.astype(np.intp), comparisons.astype(np.intp)
    return Conjunction(columns, comparisons, values, data.loss.scores(means), share)
