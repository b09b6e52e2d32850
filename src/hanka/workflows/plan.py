"""How many labels a bound of a given width takes."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from hanka.errors import OptionError
from hanka.model.bound import check_confidence
from hanka.theory.bounds import clopper_pearson


@dataclass(frozen=True)
class Labels:
    """The `rows` that it takes, and what they then allow to be said."""

    rows: int
    claim: str


def plan(
    margin: float,
    *,
    error: float | None = None,
    tried: int = 1,
    realizable: bool = False,
    confidence: float = 0.95,
) -> Labels:
    """Count the held-out labels for an error-rate bound within `margin` of the rate measured.

    Parameters
    ----------
    error : float, optional
        The rate that you expect. By default, the worst case.
    tried : int
        The number of models or rules among which those labels will choose.
    realizable : bool
        One of them is known to be perfect. The answer is then ln(tried / δ) / margin.

    Examples
    --------
    >>> plan(0.01, error=0).rows, plan(0.01, tried=100, realizable=True).rows
    (299, 761)
    """
    check_confidence(confidence)
    if not (1e-6 <= margin < 1 and 0 <= (error or 0) < 1 and 1 <= tried <= 1e300):
        raise OptionError(
            "The margin and the error are shares, such as 0.02, and tried is 1 or more."
        )
    delta, sure = (1 - confidence) / tried, f"with {100 * confidence:g}% confidence"
    if realizable:
        claim = (
            f"any of the {tried:,} rules that makes no mistake on them has an error rate of at most"
        )
        return Labels(math.ceil(-math.log(delta) / margin), f"{claim} {100 * margin:g}%, {sure}")

    def enough(n: int) -> bool:
        rates = np.linspace(0, 0.5, 51) if error is None else [error]
        return all(clopper_pearson(rate * n, n, delta) - rate <= margin for rate in rates)

    rate = (
        "the measured error rate" if error is None else f"a measured error rate of {100 * error:g}%"
    )
    rows = 1 + bisect_left(range(1, 10**15), True, key=enough)
    return Labels(rows, f"the bound is at most {100 * margin:g} points above {rate}, {sure}")
