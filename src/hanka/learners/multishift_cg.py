"""Linear systems for every penalty, from one Krylov space.

Adding a penalty to a matrix's diagonal leaves its Krylov space as it is, so the products that
solve the least penalty solve them all (Jegerlehner, 1996).
"""

from collections.abc import Callable

import numpy as np
import scipy

from hanka.arrays import Array
from hanka.learners.family import Budget


def solve_shifted(
    product: Callable[[Array], Array],
    B: Array,
    shifts: Array,
    tolerance: float,
    budget: Budget,
    most_steps: int | None = None,
) -> Array:
    """Solve (A + shift) x = b for each shift and each row b of B. `product` applies A to rows.

    Shapes: B (c, n), shifts (s,) -> (s, c, n). Cost: one product a step, and O(s c n).
    """
    order = np.argsort(shifts)
    least, extra = shifts[order[0]], (shifts[order] - shifts[order[0]])[:, None, None]
    x, p = np.zeros((len(shifts), *B.shape)), np.tile(B, (len(shifts), 1, 1))
    r, size = B.copy(), _dots(B, B)
    goal = tolerance**2 * size
    # Each shift's residual is `scale` times that of the least; `ratio` is its latest change.
    scale, ratio = np.ones((2, len(shifts), len(B), 1))
    step, momentum = np.ones_like(size), np.zeros_like(size)
    for _ in range(most_steps or 10 * B.shape[1] + 50):
        # Larger shifts converge first, and then drop out.
        if not (live := int((scale**2 * size > goal).any(axis=(1, 2)).sum())):
            break
        budget.check()
        Ap = product(p[0]) + least * p[0]
        moving = size > goal
        last_step, step = step, np.where(moving, size / (_dots(p[0], Ap) + 1e-300), 1)
        ratio = 1 / (1 + step * extra + step * momentum / last_step * (1 - ratio))
        x[:live] += (moving * step * ratio)[:live] * p[:live]
        r -= moving * step * Ap
        last_size, size, scale = size, _dots(r, r), scale * ratio
        momentum = moving * size / (last_size + 1e-300)
        p[:live] *= (momentum * ratio**2)[:live]
        p[:live] += scale[:live] * r
    return np.asarray(x[np.argsort(order)])


def solve_scaled(product: Callable[[Array], Array], b: Array, factors: Array) -> Array:
    """Solve (I + factor A) x = b for factors of either sign, by Lanczos. Gives shape (factors, n).

    It keeps a vector for each step, so it suits systems that are well conditioned.
    """
    if not (size := np.linalg.norm(b)):
        return np.zeros((len(factors), len(b)))
    basis, diagonal = (b / size)[None], []
    beside: list[float] = []
    while True:
        v = product(basis[-1])
        diagonal.append(v @ basis[-1])
        for _ in range(2):
            v -= basis @ v @ basis
        values, vectors = scipy.linalg.eigh_tridiagonal(diagonal, beside)
        x = vectors[0] / (1 + factors[:, None] * values) @ vectors.T
        beside.append(float(np.linalg.norm(v)))
        if abs(factors * x[:, -1]).max() * beside[-1] < 1e-6 or len(basis) == len(b):
            return np.asarray(size * x @ basis)
        basis = np.vstack([basis, v / beside[-1]])


def _dots(A: Array, B: Array) -> Array:
    return np.asarray(np.einsum("cn,cn->c", A, B)[:, None])
