"""The best of the user's own rules, and a bound that holds after choosing it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hanka.arrays import Array
from hanka.errors import HankaError, quote
from hanka.evaluation.bound import Bound, finite_class_bound

Function = Callable[[Any], Any]


@dataclass(frozen=True, eq=False)
class Choice:
    """The rule with the fewest mistakes, by `name` or position, and every rule's `errors`."""

    name: Any
    predict: Function = field(repr=False)
    bound: Bound
    errors: Array = field(repr=False)


def best_rule(
    rules: Mapping[Any, Function] | Sequence[Function], X: Any, y: Any, confidence: float = 0.95
) -> Choice:
    """Choose among functions from `X` to labels, by their error rates on every row.

    The bound is guaranteed if the rows are independent and `rules` holds every rule that you
    might have chosen, written before you saw these rows.

    Examples
    --------
    >>> x = np.arange(200)
    >>> found = best_rule({t: lambda x, t=t: x >= t for t in (50, 100, 150)}, x, x >= 100)
    >>> found.name, round(found.bound.upper, 4)
    (100, 0.0203)
    """
    named = dict(rules) if isinstance(rules, Mapping) else dict(enumerate(rules))
    if not named or (y := np.asarray(y)).ndim != 1 or not len(y):
        raise HankaError("Give at least one rule, and one label for each row.")
    mistakes = []
    for name, rule in named.items():
        if (given := np.asarray(rule(X))).shape != y.shape:
            raise HankaError(
                f"The rule {quote(name)} gave shape {given.shape} for {len(y):,} labels."
            )
        mistakes.append(int((given != y).sum()))
    name = list(named)[int(np.argmin(mistakes))]
    bound = finite_class_bound(min(mistakes), len(y), len(named), confidence)
    return Choice(name, named[name], bound, np.array(mistakes) / len(y))
