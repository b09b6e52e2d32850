"""Whether a hyperplane parts two sets of points, with a witness either way (Gordan's theorem).

With a_i = s_i (x_i, 1), where s_i is 1 or -1 by class, exactly one of two things exists: a w with
every a_i·w > 0, or weights that are not negative, sum to 1, and make the a_i cancel. A linear
programme proposes one. It is then proved, with a bound on rounding or in rational arithmetic.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import scipy

from hanka.arrays import Array, Rows
from hanka.deadline import NEVER, Deadline

_EPS, _TOLERANCE = np.finfo(float).eps, 1e-9
_MOST_RATIONAL = 40  # Columns, past which rational arithmetic takes minutes.
_MOST_ROUNDS = 200  # Of that arithmetic. With more columns, a few rows get just one.


@dataclass(frozen=True)
class Witness:
    """Either `plane`, which is w, or `mixture`, which is the weights."""

    plane: Array | None
    mixture: Array | None
    exact: bool = True
    """If not, the weights cancel only to the solver's tolerance."""


def separate(X: Array, signs: Array) -> Witness:
    """Find a witness for rows X, of shape (n, d), with `signs` of 1 and -1."""
    A = signs[:, None] * np.column_stack([X, np.ones(len(X))])
    standard, centre, spread = _standard(X, signs)
    w, mixture = _propose(standard, NEVER)
    w = np.append(w[:-1] / spread, w[-1] - (w[:-1] / spread) @ centre)
    if not len(_misplaced(A, w)):
        return Witness(w, None)
    rows = np.flatnonzero(mixture > 0)
    if _surely_cancel(standard[rows], mixture[rows]):
        return Witness(None, mixture)
    if min(len(rows), A.shape[1]) > _MOST_RATIONAL:
        return Witness(None, mixture, exact=False)

    # Settle a few rows exactly, and add any that the answer gets wrong.
    for _ in range(_MOST_ROUNDS if A.shape[1] <= _MOST_RATIONAL else 1):
        weights, plane = _simplex(_rational(A[rows]))
        if plane is None:
            return Witness(None, np.bincount(rows, weights.astype(float), len(A)))
        plane = plane / max(map(abs, plane))
        if not len(wrong := _misplaced(A, plane)):
            return Witness(plane.astype(float), None)
        rows = np.append(rows[weights > 0], wrong[:1])
    return Witness(None, mixture, exact=False)


def seems_separable(X: Array, signs: Array, deadline: Deadline) -> bool:
    """Take the linear programme's word, with no proof. Raises `TimeoutError` at the deadline."""
    standard = _standard(X, signs)[0]
    return bool((standard @ _propose(standard, deadline)[0]).min() > _TOLERANCE)


def _standard(X: Array, signs: Array) -> tuple[Array, Array, Array]:
    centre, spread = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
    return (
        signs[:, None] * np.column_stack([(X - centre) / spread, np.ones(len(X))]),
        centre,
        spread,
    )


def _propose(A: Array, deadline: Deadline) -> tuple[Array, Array]:
    """Maximise the least a_i·w, for |w_j| <= 1, adding rows only as they turn out to matter."""
    n, p = A.shape
    rows = np.random.default_rng(0).permutation(n)[: 4 * p + 50]
    while True:
        found = scipy.optimize.linprog(
            np.append(np.zeros(p), -1),
            np.column_stack([-A[rows], np.ones(len(rows))]),
            np.zeros(len(rows)),
            bounds=[(-1, 1)] * p + [(None, None)],
            method="highs-ds",
            options={"time_limit": max(deadline.left, 1e-3)},
        )
        if deadline.expired or found.status == 1:
            raise TimeoutError
        w, least = found.x[:-1], found.x[-1]
        margins = A @ w
        margins[rows] = np.inf
        worst = np.argsort(margins)[: p + 50]
        if least < _TOLERANCE or margins[worst[0]] >= least - _TOLERANCE:
            weights = np.maximum(-found.ineqlin.marginals, 0)
            return w, np.bincount(rows, weights / weights.sum(), n)
        rows = np.append(rows, worst[margins[worst] < least])


def _misplaced(A: Array, w: Array) -> Rows:
    """List the rows with a_i·w <= 0, worst first. Close calls are settled exactly."""
    rounded = w.astype(float)
    margins, slack = A @ rounded, 4 * len(w) * _EPS * (abs(A) @ abs(rounded)) + 1e-300
    if not (wrong := margins < -slack).any():
        if not rounded.any():
            return np.arange(len(A))
        close = np.flatnonzero(margins <= slack)
        wrong[close] = _rational(A[close]) @ _rational(w) <= 0
    return np.flatnonzero(wrong)[np.argsort(margins[wrong])]


def _surely_cancel(A: Array, weights: Array) -> bool:
    """Prove that exact weights lie near these, and so are positive too."""
    M = np.vstack([A.T[A.any(axis=0)], np.ones(len(A))])
    if M.shape[0] != M.shape[1]:
        return False
    rounding = 8 * len(M) * _EPS * np.linalg.norm(M)
    residual = np.linalg.norm(M @ weights - np.eye(len(M))[-1]) + rounding
    return bool(residual < weights.min() * (np.linalg.svd(M, compute_uv=False)[-1] - rounding))


def _rational(values: Array) -> Array:
    return np.array([Fraction(v) for v in values.flat], object).reshape(values.shape)


def _simplex(A: Array) -> tuple[Array, Array | None]:
    """Seek weights that cancel, by phase one of the simplex method with Bland's rule.

    Returns the best weights, and if they do not cancel, the plane that the prices give.
    """
    n, m = len(A), A.shape[1] + 1
    identity = _rational(np.eye(m))
    T = np.hstack([np.vstack([A.T, _rational(np.ones(n))]), identity, identity[:, -1:]])
    basis = list(range(n, n + m))
    while True:
        gains = T[[i for i in range(m) if basis[i] >= n]].sum(axis=0)
        if not gains[-1] or (enters := next((j for j in range(n) if gains[j] > 0), None)) is None:
            break
        rising = (i for i in range(m) if T[i, enters] > 0)
        limits = ((T[i, -1] / T[i, enters], basis[i] < n, basis[i], i) for i in rising)
        leaves = min(limits)[-1]
        row = T[leaves] / T[leaves, enters]
        T -= np.outer(T[:, enters], row)
        T[leaves], basis[leaves] = row, enters
    weights = np.array([T[basis.index(j), -1] if j in basis else 0 for j in range(n)], object)
    return weights, -gains[n : n + m - 1] if gains[-1] else None
