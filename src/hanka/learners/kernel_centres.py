"""Move a kernel model off its training rows, so that a model file does not give them back."""

import numpy as np
import scipy

from hanka.arrays import Array, Rows, nearest

_OWN_SHARE, _PARTNERS, _NEIGHBOURS = 0.45, 4, 32
_STEPS = 6


def mixtures(points: Array, rows: Rows, rng: np.random.Generator) -> Array:
    """Mix each of some rows with a few neighbours, at random. Its near copies do not count."""
    if len(points) < 2:
        return np.zeros_like(points[rows])
    neighbours, squares = nearest(points, rows, _NEIGHBOURS)
    first = (squares < squares[:, -1:] / 16).sum(axis=1, keepdims=True)
    ranks = np.minimum(first + np.arange(_PARTNERS), neighbours.shape[1] - 1)
    shares = (1 - _OWN_SHARE) * rng.dirichlet([2] * _PARTNERS, len(rows)).astype(np.float32)
    others = np.einsum("rp,rpd->rd", shares, points[np.take_along_axis(neighbours, ranks, 1)])
    return np.asarray(_OWN_SHARE * points[rows] + others)


def match(K_cc: Array, K_xc: Array, at_centres: Array, at_rows: Array) -> Array:
    """Find weights for new centres that give the training rows nearly the scores that they had.

    It starts from the weights that are exact at the centres, and takes a few steps of conjugate
    gradients on |K_xc a - at_rows|², with K_cc as a preconditioner on the right.
    Shapes: K_cc, K_xc (n, n), scores (n, k) -> (n, k). Cost: one Cholesky factor.
    """
    for jitter in (3e-3, 3e-2, 1):
        A = K_cc.copy()
        A.flat[:: len(A) + 1] += jitter
        factor, failed = scipy.linalg.lapack.spotrf(A.T, lower=True, overwrite_a=True, clean=False)
        if not failed:
            break

    def inverse(b: Array) -> Array:
        return np.asarray(scipy.linalg.cho_solve((factor, True), b, check_finite=False))

    def size(b: Array) -> Array:
        return np.asarray(np.square(b).sum(axis=0) + 1e-30)

    weights = inverse(at_centres)
    residual = at_rows - K_xc @ weights
    direction = gradient = inverse(K_xc.T @ residual)
    for _ in range(_STEPS):
        change = K_xc @ (step := inverse(direction))
        length = (before := size(gradient)) / size(change)
        weights, residual = weights + length * step, residual - length * change
        gradient = inverse(K_xc.T @ residual)
        direction = gradient + size(gradient) / before * direction
    return weights
