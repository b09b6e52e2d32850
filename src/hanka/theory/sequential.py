"""A test that stays valid however often it is looked at."""

import numpy as np

from hanka.arrays import Array

_RISES = np.array([1.4, 2.0])  # Multiples of the limit, on each of which half is staked.
_AT_ONCE = 0.15  # The share of the capital that is staked on a loss too high from the start.
_PATIENCE = 3_000  # Rows by which half of the rest has been.


def evidence_above(losses: Array, stakes: Array, limit: float, ceiling: float) -> Array:
    """Give, after each loss in turn, the log of an e-process against a mean of at most `limit`.

    A gambler who starts at row s has the product over i >= s of 1 + λ stake_i (loss_i / limit - 1).
    While the mean keeps within the limit, that is not expected to grow, and nor is a mixture of
    them over λ and s. By Ville's inequality it then ever reaches 1 / δ with probability δ at most.
    Mixing over s keeps a late change from being hidden by the good rows before it.

    Losses are not negative, and `stakes` are up to 1. Cost: O(n).
    """
    n, limit = len(losses), max(limit, 1e-300)
    variance = ceiling / limit - 1 if np.isfinite(ceiling) else 2  # Over the limit's square.
    bets = np.minimum((_RISES - 1) / max(variance, 1e-9), 0.8)[:, None]
    gains = np.log1p(bets * stakes * (np.minimum(losses / limit, 1e100) - 1))
    totals = np.cumsum(gains, axis=1)
    unstarted = (1 - _AT_ONCE) * _PATIENCE / (_PATIENCE + np.arange(n))
    starts = np.log(-np.diff(unstarted, prepend=1))
    capital = totals + np.logaddexp.accumulate(starts - (totals - gains), axis=1)
    return np.asarray(np.logaddexp.reduce(capital, axis=0) - np.log(len(bets)))
