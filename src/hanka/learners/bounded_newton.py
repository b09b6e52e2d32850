"""Weights that may not be negative, by Newton's method with bounds."""

import numpy as np
import scipy

from hanka.arrays import Array
from hanka.losses import Loss


def fit_weights(
    Z: Array,
    y: Array,
    weights: Array,
    loss: Loss,
    base: Array,
    free: int = 0,
    start: Array | None = None,
    prior: tuple[Array, Array] | None = None,
) -> Array:
    """Find the v >= 0 for which the scores base + v·Z have the least loss.

    The last `free` weights may be negative. A `prior` is a mean and a precision for each.
    Shapes: Z (m, n, k), y (n, k), base (k,) or (n, k) -> (m,).
    Each Newton step is a bounded least-squares problem in m unknowns, and costs O(m² n k).
    """
    m = len(Z)
    v = np.zeros(m) if start is None else start.copy()
    flat = Z.reshape(m, -1)
    weights = (weights / weights.mean()).astype(Z.dtype)[:, None]
    y, base = y.astype(Z.dtype), base.astype(Z.dtype)
    mean, precision = prior or (np.zeros(m), np.zeros(m))
    # As if a few rows had shown that no member matters.
    slight = np.square(flat).mean(axis=1, dtype=np.float64) * loss.least_penalty
    ridge = slight + 1e-12 + precision

    def objective(v: Array) -> tuple[float, Array]:
        z = base + (v.astype(Z.dtype) @ flat).reshape(y.shape)
        total = (loss.value(y, z) * weights[:, 0]).sum(dtype=np.float64)
        return float(total + ridge @ (v - mean) ** 2 / 2), z

    value, z = objective(v)
    for _ in range(50):
        gradient = flat @ (loss.gradient(y, z) * weights).ravel() + ridge * (v - mean)
        hessian = (loss.hessian_product(y, z, Z) * weights).reshape(m, -1) @ flat.T + np.diag(ridge)
        step = _bounded_minimum(hessian, hessian @ v - gradient, free) - v
        gain = -gradient @ step
        while (found := objective(v + step))[0] > value and abs(step).max() > 1e-6:
            step /= 2
        v, (value, z) = v + step, found
        if gain < 1e-4 * value:
            break
    return v


def _bounded_minimum(H: Array, b: Array, free: int) -> Array:
    """Minimise v'Hv / 2 - b'v, with all but the last `free` of v at least 0."""
    if free > 1:  # They are solved for in terms of the others, which are few.
        c = len(b) - free
        S = np.linalg.solve(H[c:, c:], np.column_stack([H[c:, :c], b[c:]]))
        reduced = H[:c, :c] - H[:c, c:] @ S[:, :-1], b[:c] - H[:c, c:] @ S[:, -1]
        v = _bounded_minimum(*reduced, 0) if c else np.zeros(0)
        return np.append(v, S[:, -1] - S[:, :-1] @ v)
    scale = np.sqrt(H.diagonal())
    values, vectors = np.linalg.eigh(H / np.outer(scale, scale))
    roots = np.sqrt(np.maximum(values, 1e-7))
    lower = np.where(np.arange(len(b)) < len(b) - free, 0, -np.inf)
    A, target = roots[:, None] * vectors.T, vectors.T @ (b / scale) / roots
    found = scipy.optimize.lsq_linear(A, target, (lower, np.inf), "bvls")
    return np.asarray(np.maximum(found.x, lower) / scale)
