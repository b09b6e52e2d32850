"""Penalised linear models in which some weights have a given sign."""

import numpy as np

from hanka.arrays import Array, Rows
from hanka.data.dataset import Dataset
from hanka.learners.bounded_newton import fit_weights
from hanka.learners.family import Budget, Settings
from hanka.losses import Loss


def signed_weights(
    X: Array, signs: Array, data: Dataset, rows: Rows, loss: Loss, penalties: Settings,
    budget: Budget,
) -> Array:  # fmt: skip
    """Minimise the loss + penalty |W|² / 2, with signs × W ≥ 0. Each starts from the one before.

    Shapes: X (n, p), signs (p,) -> (penalties, p + 1, 1); the last row is the intercept.
    Cost: O(n p²) for each Newton step.
    """
    order = np.append(np.argsort(signs == 0, kind="stable"), len(signs))
    flips = np.append(np.where(signs < 0, -1.0, 1.0), 1)[order]
    Z = np.column_stack([X[rows], np.ones(len(rows))]).T[order, :, None] * flips[:, None, None]
    y, weights, free = data.y[rows], data.weights[rows], int((signs == 0).sum()) + 1
    base, v, found = loss.constant(y, weights), None, np.zeros((len(penalties), len(order), 1))
    for W, penalty in zip(found, penalties, strict=True):
        budget.check()
        prior = np.zeros(len(order)), penalty * (order < len(signs))
        v = fit_weights(Z, y, weights, loss, base, free, v, prior)
        W[order, 0] = v * flips
        W[-1] += base
    return found
