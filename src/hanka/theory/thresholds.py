"""Choose a threshold on held-out rows, so that a claim about it holds with probability 1 - δ."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

import scipy

from hanka.theory.bounds import clopper_pearson


def conformal_rank(n: int, coverage: float, delta: float) -> int | None:
    """Find the least k at which the k-th smallest of n scores covers a share of new ones.

    That is the least k with BinomCDF(k - 1; n, coverage) ≥ 1 - δ. Ties only add to the share.

    >>> conformal_rank(100, 0.9, 0.05), conformal_rank(28, 0.9, 0.05)
    (96, None)
    """
    k = 1 + bisect_left(range(n), True, key=lambda i: scipy.special.bdtrc(i, n, coverage) <= delta)
    return k if k <= n else None


def trials_needed(limit: float, delta: float, rate: float = 0.0) -> int:
    """Count the trials on which a measured `rate` shows the true one to be at most `limit`.

    >>> trials_needed(0.005, 0.05), trials_needed(0.05, 0.05, rate=0.03)
    (598, 343)
    """
    return 1 + bisect_left(
        range(1, 10**15), True, key=lambda n: clopper_pearson(rate * n, n, delta) <= limit
    )


def last_shown(shows: Callable[[int, float], bool], stakes: Sequence[float]) -> int | None:
    """Test claims in order, and find the last that is shown (Wiens's fallback procedure).

    `shows(i, δ)` tests claim i at level δ. A claim is tested at its own stake, plus the level of
    the one before if that was shown. With probability 1 - sum(stakes), all that are shown are true.
    """
    last, level = None, 0.0
    for i, stake in enumerate(stakes):
        if (level := level + stake) and shows(i, level):
            last = i
        else:
            level = 0.0
    return last
