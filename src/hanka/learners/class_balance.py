"""How classes are shared out among rows that have no label, or only a set of candidates."""

import numpy as np

from hanka.arrays import Array, Rows
from hanka.data.dataset import Dataset, Unlabelled

_FIRMNESS = 0.7  # At 1, shares would match the prior exactly, though it is only an estimate.


def balanced(rows: Unlabelled, odds: Array, prior: Array) -> Array:
    """Turn odds into probabilities of the allowed classes, with shares pulled to the prior.

    This is Sinkhorn's scaling of the columns, damped. Rows with candidates are no fair sample,
    so they have no say in it. Shapes: odds (rows, ..., k), prior (..., k).
    """
    allowed = rows.allowed.reshape(len(rows), *[1] * (odds.ndim - 2), -1)
    odds = (odds + np.float32(1e-20)) * allowed
    free = odds[rows.unrestricted][:: len(rows) // 5_000 + 1]
    factors = np.ones(odds.shape[1:], odds.dtype)
    for _ in range(15 if len(free) else 0):
        totals = np.einsum("n...k,...k->n...", free, factors)
        shares = np.einsum("n...k,n...->...k", free, 1 / totals) * factors / len(free)
        factors = (factors * prior / (shares + 1e-9)) ** _FIRMNESS
        factors = np.clip(factors, 1e-6, 1e6).astype(odds.dtype)
    odds *= factors
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def class_prior(data: Dataset, rows: Rows) -> Array:
    """Estimate the classes' shares, drawn towards even ones as far as chance explains the rest."""
    n, k = len(rows), data.columns.shape[1]
    shares = (data.columns[rows].sum(axis=0) + 0.5) / (n + k / 2)
    pearson = n * k * np.square(shares - 1 / k).sum()
    even = min((k - 1) / (pearson + 1e-9), 1)  # James and Stein's share.
    return np.asarray(even / k + (1 - even) * shares)
