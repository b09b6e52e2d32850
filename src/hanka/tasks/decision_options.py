"""What a user may ask of the decisions: costs, a limit on false alarms, or a limit on errors."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from hanka.arrays import Array, Split
from hanka.data import splitters
from hanka.data.splitters import Structure
from hanka.errors import OptionError, TooFewRowsError, quote, some, suggestion
from hanka.schema.columns import NumberColumn
from hanka.schema.target import ClassTarget, Target
from hanka.table import levels
from hanka.table.raw import RawTable
from hanka.tasks.decision_rules import MinCostRule, NeymanPearsonRule, RejectRule, Rule
from hanka.theory.thresholds import trials_needed

Costs: TypeAlias = Mapping[Any, Any] | Sequence[Sequence[float]] | Array
"""By class, the cost of missing it; or by true class and then by decision; or that as a matrix."""

_USUAL_MOST, _MOST = 0.3, 0.5  # Shares sealed to sharpen a claim, and to make it at all.


@dataclass(frozen=True, kw_only=True)
class DecisionOptions:
    """The options of `fit` that shape its decision rule."""

    positive: Any = None
    cost: Costs | None = None
    max_fpr: float | None = None
    max_error: float | None = None

    def __post_init__(self) -> None:
        if len(self.asked) > 1:
            raise OptionError(f"A model has one rule. Give one of {' and '.join(self.asked)}.")
        if self.limit is not None and not (isinstance(self.limit, Real) and 1e-6 <= self.limit < 1):
            raise OptionError(
                f"{self.asked[0]} should be a share, such as 0.05 for 5%, not {quote(self.limit)}."
            )
        if self.max_fpr is not None and self.positive is None:
            raise OptionError("Say which class raises the alarm, with --positive.")

    @property
    def asked(self) -> list[str]:
        """The options that ask for a rule."""
        given = {"--cost": self.cost, "--max-fpr": self.max_fpr, "--max-error": self.max_error}
        return [name for name, value in given.items() if value is not None]

    @property
    def need_classes(self) -> bool:
        """Whether any of them was given."""
        return bool(self.asked) or self.positive is not None

    @property
    def limit(self) -> float | None:
        """The rate that sealed rows must show the rule to keep within."""
        return self.max_error if self.max_fpr is None else self.max_fpr

    def rule(self, target: Target) -> Rule:
        """Make the rule. One with a limit has no threshold yet."""
        if not isinstance(target, ClassTarget):
            return Rule()
        positive = None if self.positive is None else _position(target, self.positive)
        if self.cost is not None:
            return MinCostRule(positive=positive, costs=_matrix(target, self.cost))
        if self.limit is None:
            return Rule(positive=positive)
        kind = RejectRule if self.max_fpr is None else NeymanPearsonRule
        return kind(positive=positive, limit=float(self.limit))

    def seal(
        self, labels: pl.Series, structure: Structure, share: float | bool | None, confidence: float
    ) -> Split:
        """Seal enough rows for the limit, or say how many it takes. Only labels are looked at."""
        n = len(labels)
        if self.limit is None:
            return splitters.seal(n, structure, share)
        counted, what = np.ones(n, bool), "rows" if structure.groups is None else "groups"
        if self.max_fpr is not None:
            keep_case = levels.tally(labels).keep_case
            book = levels.codebook({levels.key(self.positive, keep_case): 0})
            counted = levels.encode(labels, book, keep_case) != 0
            what += f" that are not {quote(self.positive)}"
        units = np.arange(n) if structure.groups is None else structure.groups
        total = max(len(np.unique(units[counted])), 1)
        needed = trials_needed(self.limit, 1 - confidence)
        chosen = share is None or share is True
        if chosen:
            # Room for a few false alarms; or for an error rate a quarter under its limit.
            ample = (100 if self.max_fpr is None else 8) / self.limit
            least = min(splitters.SEAL_SHARE, splitters.SEAL_MOST / n)
            share = min(max(least, min(ample / total, _USUAL_MOST), 1.3 * needed / total), _MOST)
        train, sealed = splitters.seal(n, structure, share)
        if (found := len(np.unique(units[sealed][counted[sealed]]))) < needed:
            most = _MOST if chosen else max(share or 0, 0.01)
            enough = math.ceil(1.1 * needed / most * n / total)
            raise TooFewRowsError(
                f"A limit of {100 * self.limit:g}% with {100 * confidence:g}% confidence takes "
                f"{needed:,} sealed {what}, and sealing {most:.0%} gives {found:,}. About "
                f"{enough:,} labelled rows like these would do; there are {n:,}."
            )
        return train, sealed


def read_costs(table: RawTable) -> Costs:
    """Read a matrix whose first column names the true classes, and whose header the decisions."""
    truths, *decisions = table.frame
    costs = {cells.name: NumberColumn(cells.name).parse(cells, table).values for cells in decisions}
    if len(truths) != len(costs) or len(costs) < 2 or np.isnan(list(costs.values())).any():
        raise OptionError(
            f"{table.origin} should have the true classes in its first column, then a column for "
            "each decision, with a number in every cell."
        )
    return {truth: {name: row[i] for name, row in costs.items()} for i, truth in enumerate(truths)}


def _position(target: ClassTarget, label: Any) -> int:
    if (found := target.position(label)) < 0:
        hint = suggestion(label, map(str, target.labels))
        raise OptionError(f"There is no class {quote(label)} in the rows that train. {hint}")
    return found


def _matrix(target: ClassTarget, given: Costs) -> Array:
    """Fill in the costs that were given. Any other mistake costs 1, and a right decision 0."""
    k = len(target.labels)
    costs = 1 - np.eye(k)
    if not isinstance(given, Mapping):
        if np.shape(np.array(given, object)) != (k, k):
            raise OptionError(
                f"The costs should be a dict, or a {k} by {k} matrix in the order "
                f"{some(target.labels)}, with a row for each true class."
            )
        costs[:] = [list(map(_cost, row)) for row in given]
        given = {}
    for key, value in given.items():
        if isinstance(key, str) and target.position(key) < 0 and ":" in key:
            key, decision = key.split(":", 1)
            value = {decision: value}
        truth = _position(target, key)
        if not isinstance(value, Mapping):
            value = dict.fromkeys(target.labels[:truth] + target.labels[truth + 1 :], value)
        for decision, cost in value.items():
            costs[truth, _position(target, decision)] = _cost(cost)
    if not np.ptp(costs, axis=1).any():
        raise OptionError("Every decision costs the same, so there is nothing to choose by.")
    return costs


def _cost(value: Any) -> float:
    try:
        if 0 <= (cost := float(value)) <= 1e100:
            return cost
    except (TypeError, ValueError):
        pass
    raise OptionError(
        f"A cost should be a number of 0 or more, not {quote(value)}. To allow for a gain, add "
        "it to every cost of that true class."
    )
