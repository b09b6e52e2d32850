"""Ridge regression for every penalty and every split, from one pass over the rows."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from hanka.arrays import Array, Rows
from hanka.data.dataset import Dataset
from hanka.learners.family import Budget
from hanka.learners.multishift_cg import solve_shifted

_CHUNK = 512  # Rows gathered at a time, so that the copy stays in the cache.
_STEPS_FOR_WORDS = 200  # To stop early shrinks the weights much as a small penalty does.
_WIDEST = 4_000  # Columns past which their Gram matrices are too large to keep for every fold.


def ridge(
    X: Array, data: Dataset, trains: list[Rows], tests: list[Rows], penalties: Array, budget: Budget
) -> tuple[Array, Array | None]:
    """Minimise sum w |y - b - W'x|² + penalty |W|², for each training set and each penalty.

    Returns W above b, of shape (sets, penalties, p + 1, k), and if they come cheaply, the mean
    squared errors on the `tests` of the first sets, of shape (tests, penalties).
    """
    p, y, n = X.shape[1], data.y, max(map(len, trains))
    if not isinstance(X, np.ndarray) or min(p, n) > _WIDEST:
        steps = None if data.inputs.sparse is None or data.as_given else _STEPS_FOR_WORDS
        solve = partial(_iterative, X, y, penalties=penalties, budget=budget, steps=steps)
        return np.array(budget.map(solve, data.weights_in(trains))), None
    if p > n:
        solved = budget.map(lambda at: _wide(X[at], y[at], data.weights[at], penalties), trains)
        return np.array(solved), None
    sums, shift = moments(X, y, data.weights, [*trains, *tests], budget)
    W = np.array(budget.map(lambda s: from_moments(s, p, penalties), sums[: len(trains)]))
    squares = np.array([_squares(s, w) for s, w in zip(sums[len(trains) :], W, strict=False)])
    return unshifted(W, shift), squares


def blocks(n: int, sets: Sequence[Rows]) -> tuple[list[Rows], Array]:
    """Cut the rows into the fewest blocks of which each of `sets` is a sum.

    Returns the blocks, and how many times each set holds each block, of shape (sets, blocks).
    Sets that overlap at random share nothing, and are their own blocks.
    """
    counts = [_small(np.bincount(rows, minlength=n)) for rows in sets]
    keys, size = np.zeros(n, np.intp), 1
    for i, times in enumerate(counts):
        keys, size = keys * (base := int(times.max(initial=0)) + 1) + times, size * base
        if size > 4096 or i == len(sets) - 1:  # Number the combinations that occur.
            numbers = np.cumsum(np.bincount(keys) > 0) - 1
            keys, size = numbers[keys], int(numbers[-1]) + 1
            if size > max(2 * len(sets), 64):
                return list(sets), np.eye(len(sets))
    found = [np.flatnonzero(keys == i) for i in range(size)]
    return found, np.array([times[[rows[0] for rows in found]] for times in counts], float)


def _small(counts: Array) -> Array:
    return counts.astype(np.uint8) if counts.max(initial=0) < 256 else counts


def moments(
    X: Array, y: Array, weights: Array, sets: Sequence[Rows], budget: Budget
) -> tuple[Array, Array]:
    """Sum w a a' over each set of rows, where a = (x, y, 1) - shift. Returns sums and shift.

    Shapes: X (n, p), y (n, k) -> (sets, p + k + 1, p + k + 1). Cost: O(n p²), once for all sets.
    """
    shift, (parts, times) = rough_means(X, y), blocks(len(y), sets)
    halves = [half for rows in parts for half in np.array_split(rows, 2)]  # To keep cores level.
    grams = budget.map(lambda rows: gram(X, y, weights, shift, rows), halves)
    return np.tensordot(times.repeat(2, axis=1), np.array(grams), 1), shift


def rough_means(X: Array, y: Array) -> Array:
    """Find a shift for (x, y, 1) that keeps sums of products from losing digits."""
    step = max(1, len(y) // 1000)
    return np.concatenate([X[::step].mean(axis=0), y[::step].mean(axis=0), [0]])


def gram(X: Array, y: Array, weights: Array, shift: Array, rows: Rows) -> Array:
    """Sum w a a' over some rows, as `moments` defines it."""
    p, size, weighted = X.shape[1], len(shift), (weights[rows] != 1).any()
    total, room = np.zeros((size, size)), np.empty((_CHUNK, size))
    for start in range(0, len(rows), _CHUNK):
        chunk = rows[start : start + _CHUNK]
        a = room[: len(chunk)]
        np.subtract(X[chunk], shift[:p], out=a[:, :p])
        a[:, p:-1], a[:, -1] = y[chunk] - shift[p:-1], 1
        if weighted:
            a *= np.sqrt(weights[chunk])[:, None]
        total += a.T @ a
    return total


def centred(sums: Array) -> tuple[Array, Array]:
    """Find the means of (x, y), and the sums of products of their departures from them."""
    means = sums[-1, :-1] / sums[-1, -1]
    return means, sums[:-1, :-1] - sums[-1, -1] * np.outer(means, means)


def with_intercept(W: Array, x_mean: Array, y_mean: Array) -> Array:
    """Put under W, of shape (..., p, k), the intercept that takes it through the means."""
    return np.concatenate([W, (y_mean - x_mean @ W)[..., None, :]], axis=-2)


def unshifted(W: Array, shift: Array) -> Array:
    """Turn a model of rows less `shift` into one of the rows themselves."""
    p = W.shape[-2] - 1
    return with_intercept(W[..., :p, :], shift[:p], W[..., p, :] + shift[p:-1])


def from_moments(sums: Array, p: int, penalties: Array) -> Array:
    """Solve for each penalty. Cost: O(p³), then O(p² k) a penalty."""
    means, products = centred(sums)
    gram, right = products[:p, :p], products[:p, p:]
    varies = gram.diagonal() > 1e-6 * sums.diagonal()[:p]  # Or else it is only rounding.
    sizes = np.where(varies, gram.diagonal(), gram.max(initial=0) or 1)
    if p and sizes.max() > 1e6 * (sizes.min() + penalties.min()):
        # Rounding in large columns would drown small ones, so each penalty is scaled apart.
        scales = 1 / np.sqrt(sizes + penalties[:, None])[..., None]
        A = scales * (gram + penalties[:, None, None] * np.eye(p)) * scales.swapaxes(1, 2)
        W = scales * (np.linalg.pinv(A, 1e-14, hermitian=True) @ (scales * right))
    else:
        W = _solve(gram, right, penalties)
    return with_intercept(W, means[:p], means[p:])


def _squares(sums: Array, W: Array) -> Array:
    """Find each penalty's mean of |b + W'x - y|² from the moments of the rows."""
    minus_y = np.broadcast_to(-np.eye(k := W.shape[2]), (len(W), k, k))
    V = np.hstack([*np.concatenate([W[:, :-1], minus_y, W[:, -1:]], axis=1)])
    totals = (V * (sums @ V)).sum(axis=0).reshape(-1, k).sum(axis=1)
    return np.asarray(np.maximum(totals, 0) / (sums[-1, -1] or 1))


def _wide(X: Array, y: Array, weights: Array, penalties: Array) -> Array:
    """Solve through the rows' inner products, in O(n² p)."""
    x_mean, y_mean = weights @ X / weights.sum(), weights @ y / weights.sum()
    roots = np.sqrt(weights)[:, None]
    A = (X - x_mean) * roots
    return with_intercept(A.T @ _solve(A @ A.T, (y - y_mean) * roots, penalties), x_mean, y_mean)


def _iterative(
    X: Array, y: Array, weights: Array, penalties: Array, budget: Budget, steps: int | None
) -> Array:
    """Solve through the rows' inner products without forming them, for one set's `weights`."""
    x_mean, y_mean = weights @ X / weights.sum(), weights @ y / weights.sum()
    roots = np.sqrt(weights)

    def to_weights(V: Array) -> Array:
        return np.asarray(X.T @ (V * roots).T - np.outer(x_mean, V @ roots))

    def product(V: Array) -> Array:
        W = to_weights(V)
        return np.asarray((X @ W - x_mean @ W).T * roots)

    shifts = np.maximum(penalties, 1e-10)
    duals = solve_shifted(product, (y - y_mean).T * roots, shifts, 1e-6, budget, steps)
    return with_intercept(np.array([to_weights(V) for V in duals]), x_mean, y_mean)


def _solve(gram: Array, right: Array, penalties: Array) -> Array:
    """Solve (gram + penalty) W = right, leaving out directions in which only rounding is left."""
    values, vectors = np.linalg.eigh(gram)
    sums = np.maximum(values, 0) + penalties[:, None]
    inverse = 1 / np.where(sums > 1e-14 * values.max(initial=0), sums, np.inf)
    return np.asarray(vectors @ (inverse[..., None] * (vectors.T @ right)))
