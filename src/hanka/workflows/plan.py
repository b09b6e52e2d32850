"""How many labels a bound of a given width takes."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from hanka.errors import OptionError
from hanka.messages import message
from hanka.options import check_confidence
from hanka.theory.bounds import clopper_pearson
from hanka.theory.thresholds import trials_needed


@dataclass(frozen=True)
class Labels:
    """The `rows` that it takes, and what they then allow to be said.

    Attributes
    ----------
    rows : int
    claim : str
    """

    rows: int
    claim: str


def plan(
    margin: float | None = None,
    *,
    max_fpr: float | None = None,
    max_error: float | None = None,
    coverage: float | None = None,
    error: float | None = None,
    tried: int = 1,
    realizable: bool = False,
    confidence: float = 0.95,
) -> Labels:
    """Count the held-out labels that a claim takes.

    Parameters
    ----------
    margin : float, optional
        The claim is an error-rate bound within this of the rate measured.
    max_fpr, max_error, coverage : float, optional
        Or it is one of these, as in `fit` and `predict`.
    error : float, optional
        The rate that you expect. By default, the worst case for a margin, and 0 for the others.
    tried : int
        The number of models or rules among which those labels will choose.
    realizable : bool
        One of them is known to be perfect. The answer is then ln(tried / δ) / margin.

    Examples
    --------
    >>> plan(0.01, error=0).rows, plan(0.01, tried=100, realizable=True).rows
    (299, 761)
    >>> plan(max_fpr=0.005).rows, plan(coverage=0.9).rows
    (598, 29)
    """
    check_confidence(confidence)
    claims = [margin, max_fpr, max_error, None if coverage is None else 1 - coverage]
    if len(given := [rate for rate in claims if rate is not None]) != 1:
        raise OptionError("Give one of --margin, --max-fpr, --max-error and --coverage.")
    if not (1e-6 <= given[0] < 1 and 0 <= (error or 0) < 1 and 1 <= tried <= 1e300):
        raise OptionError(
            "The margin, the limits and the error are shares, such as 0.02, and tried is 1 or more."
        )
    delta = (1 - confidence) / tried
    shares = {"confidence": confidence, "error": error or 0, "limit": given[0]}
    said = {name: f"{100 * share:g}%" for name, share in shares.items()}
    if margin is None:
        if (error or 0) > given[0] - 1e-6 * bool(error):
            raise OptionError(
                "No number of rows shows a limit that the expected error is not under."
            )
        kind = "max_fpr" if max_fpr else "max_error" if max_error else "coverage"
        return Labels(trials_needed(given[0], delta, error or 0), message(f"plan.{kind}", **said))
    if realizable:
        rows = math.ceil(-math.log(delta) / margin)
        return Labels(rows, message("plan.realizable", tried=f"{tried:,}", **said))

    def enough(n: int) -> bool:
        rates = np.linspace(0, 0.5, 51) if error is None else [error]
        return all(clopper_pearson(rate * n, n, delta) - rate <= margin for rate in rates)

    ample = math.ceil((4 - math.log(delta)) / margin**2)  # Twice what Hoeffding asks, and more.
    rows = 1 + bisect_left(range(1, ample), True, key=enough)
    code = "plan.margin" if error is None else "plan.expected"
    return Labels(rows, message(code, points=f"{100 * margin:g}", **said))
