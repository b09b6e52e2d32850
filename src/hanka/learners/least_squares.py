"""Ridge regression for every penalty and every split, from one pass over the rows."""

from collections.abc import Sequence

import numpy as np

from hanka.arrays import Array, Rows
from hanka.learners.family import Budget

_CHUNK = 2048  # Rows gathered at a time, so that the copy stays in the cache.


def blocks(n: int, sets: Sequence[Rows]) -> tuple[list[Rows], Array]:
    """Cut the rows into the fewest blocks of which each of `sets` is a sum.

    Returns the blocks, and how many times each set holds each block, of shape (sets, blocks).
    Sets that overlap at random share nothing, and are their own blocks.
    """
    block = np.zeros(n, np.intp)
    for rows in sets:
        times = np.bincount(rows, minlength=n)
        keys = block * (times.max(initial=0) + 1) + times
        block = (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
        if block.max() > max(2 * len(sets), 64):
            return list(sets), np.eye(len(sets))
    found = [np.flatnonzero(block == i) for i in range(block.max() + 1)]
    sizes = [len(rows) for rows in found]
    return found, np.array(
        [np.bincount(block[rows], minlength=len(found)) for rows in sets]
    ) / sizes


def moments(
    X: Array, y: Array, weights: Array, sets: Sequence[Rows], budget: Budget
) -> tuple[Array, Array]:
    """Sum w a a' over each set of rows, where a = (x, y, 1) - shift. Returns sums and shift.

    Shapes: X (n, p), y (n, k) -> (sets, p + k + 1, p + k + 1). Cost: O(n p²), once for all sets.
    """
    p, k = X.shape[1], y.shape[1]
    step = max(1, len(y) // 1000)
    shift = np.concatenate([X[::step].mean(axis=0), y[::step].mean(axis=0), [0]])
    roots = None if (weights == 1).all() else np.sqrt(weights)[:, None]

    def gram(rows: Rows) -> Array:
        total = np.zeros((p + k + 1, p + k + 1))
        for start in range(0, len(rows), _CHUNK):
            chunk = rows[start : start + _CHUNK]
            a = np.empty((len(chunk), p + k + 1))
            np.subtract(X[chunk], shift[:p], out=a[:, :p])
            a[:, p:-1], a[:, -1] = y[chunk] - shift[p:-1], 1
            if roots is not None:
                a *= roots[chunk]
            total += a.T @ a
        return total

    parts, times = blocks(len(y), sets)
    return np.tensordot(times, np.array(budget.map(gram, parts)), 1), shift


def ridge_from_moments(sums: Array, shift: Array, p: int, penalties: Array) -> Array:
    """Minimise sum w |y - b - W'x|² + penalty |W|² for each penalty. The intercept b is free.

    Returns W above b, of shape (penalties, p + 1, k). Cost: O(p³), then O(p² k) a penalty.
    """
    means = sums[-1, :-1] / sums[-1, -1]
    centred = sums[:-1, :-1] - sums[-1, -1] * np.outer(means, means)
    values, vectors = np.linalg.eigh(centred[:p, :p])
    W = vectors @ (_inverse(values, penalties) * (vectors.T @ centred[:p, p:]))
    return _with_intercept(W, (means + shift[:-1])[:p], (means + shift[:-1])[p:])


def ridge_of_wide(X: Array, y: Array, weights: Array, penalties: Array) -> Array:
    """Solve the same problem through the rows' inner products, in O(n² p)."""
    x_mean, y_mean = weights @ X / weights.sum(), weights @ y / weights.sum()
    roots = np.sqrt(weights)[:, None]
    A = (X - x_mean) * roots
    values, vectors = np.linalg.eigh(A @ A.T)
    dual = vectors @ (_inverse(values, penalties) * (vectors.T @ ((y - y_mean) * roots)))
    return _with_intercept(A.T @ dual, x_mean, y_mean)


def _inverse(values: Array, penalties: Array) -> Array:
    """1 / (value + penalty), of shape (penalties, values, 1), and 0 where only rounding is left."""
    sums = np.maximum(values, 0) + penalties[:, None]
    return np.asarray(1 / np.where(sums > 1e-14 * values.max(initial=0), sums, np.inf))[..., None]


def _with_intercept(W: Array, x_mean: Array, y_mean: Array) -> Array:
    return np.concatenate([W, (y_mean - x_mean @ W)[:, None]], axis=1)
