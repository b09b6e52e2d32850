"""The decision rule that a user asks for: by costs, or by a limit on false alarms or on errors."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from hanka.arrays import Array
from hanka.errors import OptionError, quote, some, suggestion
from hanka.options import Options
from hanka.schema.columns import NumberColumn
from hanka.schema.target import ClassTarget, Target
from hanka.table.raw import RawTable
from hanka.tasks.decision_rules import MinCostRule, NeymanPearsonRule, RejectRule, Rule

Costs: TypeAlias = Mapping[Any, Any] | Sequence[Sequence[float]] | Array
"""By class, the cost of missing it; or by true class and then by decision; or that as a matrix."""


def decision_rule(target: Target, options: Options) -> Rule:
    """Make the rule. One with a limit has no threshold yet."""
    if not isinstance(target, ClassTarget):
        return Rule()
    positive = None if options.positive is None else _position(target, options.positive)
    if options.cost is not None:
        return MinCostRule(positive=positive, costs=_matrix(target, options.cost))
    if options.limit is None:
        return Rule(positive=positive)
    kind = RejectRule if options.max_fpr is None else NeymanPearsonRule
    return kind(positive=positive, limit=float(options.limit))


def read_costs(table: RawTable) -> Costs:
    """Read a matrix whose first column names the true classes, and whose header the decisions."""
    truths, *decisions = table.frame
    costs = {cells.name: NumberColumn(cells.name).parse(cells, table).values for cells in decisions}
    if len(truths) != len(costs) or len(costs) < 2 or np.isnan(list(costs.values())).any():
        raise OptionError(
            "{table} should have the true classes in its first column, then a column for each "
            "decision, with a number in every cell.",
            table=table.origin,
        )
    return {truth: {name: row[i] for name, row in costs.items()} for i, truth in enumerate(truths)}


def _position(target: ClassTarget, label: Any) -> int:
    if (found := target.position(label)) < 0:
        hint = suggestion(label, map(str, target.labels))
        raise OptionError(
            "There is no class {label} in the rows that train. {hint}",
            label=quote(label), hint=hint,
        )  # fmt: skip
    return found


def _matrix(target: ClassTarget, given: Costs) -> Array:
    """Fill in the costs that were given. Any other mistake costs 1, and a right decision 0."""
    k = len(target.labels)
    costs = 1 - np.eye(k)
    if not isinstance(given, Mapping):
        if np.shape(np.array(given, object)) != (k, k):
            raise OptionError(
                "The costs should be a dict, or a {k} by {k} matrix in the order {labels}, with a "
                "row for each true class.",
                k=k, labels=some(target.labels),
            )  # fmt: skip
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
        "A cost should be a number of 0 or more, not {value}. To allow for a gain, add it to "
        "every cost of that true class.",
        value=quote(value),
    )
