"""Judge polynomials of every degree and penalty by leave-one-out or evidence, with no refits."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from hanka.arrays import Array
from hanka.learners.polynomial import Basis, penalised, solve, triangle

_CELLS = 100_000  # Of the rows that are worked on at a time.


@dataclass(frozen=True)
class Problem:
    """Rows, and a basis up to the highest degree in question."""

    basis: Basis
    X: Array
    y: Array
    standardise: bool
    """Penalise the coefficients of the inputs' standard scores, not of the inputs themselves."""
    copies: float = 1.0
    """How many rows each of these stands for, on average, against a penalty."""

    def errors(self, degrees: Array, penalties: Array, parts: int = 1) -> tuple[Array, Array]:
        """Sum the squared training errors and the exact leave-one-out errors.

        Returns shapes (penalties, degrees) and (parts, penalties, degrees), where part i is every
        `parts`-th row from the i-th. Cost: O(n m²) a penalty, for all degrees.
        """
        train = np.zeros((len(penalties), len(degrees)))
        held_out = np.zeros((parts, *train.shape))
        inverses = [self._inverse(penalty) for penalty in penalties]
        step = parts * max(1, _CELLS // (parts * self._m * self.y.shape[1]))
        for start in range(0, len(self.y), step):
            terms, y = self.basis(self.X[start : start + step]), self.y[start : start + step]
            part = np.arange(len(y)) % parts == np.arange(parts)[:, None]
            for i, inverse in enumerate(inverses):
                gaps, freedom = _residuals(terms, y, *inverse, self.basis.size(degrees))
                squares = np.einsum("kdn,kdn->dn", gaps, gaps)
                train[i] += squares.sum(axis=1)
                # A row that the fit is bound to pass through cannot be predicted without it.
                left_out = squares / np.maximum(freedom, 1e-10) ** 2
                left_out = np.where(freedom > 1e-10, left_out, 1e300 / len(self.y))
                held_out[:, i] += part @ left_out.T
        return train, np.where(held_out < 1e280, held_out, np.inf)

    def left_out(self, rows: Array, degree: int, penalty: float) -> tuple[Array, Array]:
        """Predict each of `rows` from all the others. Give the errors, and 1 less the leverages."""
        terms, sizes = self.basis(self.X[rows]), self.basis.size(np.array([degree]))
        gaps, freedom = _residuals(terms, self.y[rows], *self._inverse(penalty), sizes)
        return (gaps[:, 0] / np.maximum(freedom, 1e-10)).T, freedom.T

    def evidence(self, degrees: Array, penalties: Array) -> Array:
        """Find the log evidence, up to a constant, in shape (penalties, degrees).

        The penalty is the ratio of the prior's precision to the noise's, which is at its best.
        """
        (n, k), m, sizes = self.y.shape, self._m, self.basis.size(degrees)
        volume = np.append(0, np.cumsum(np.log(abs(self._prior[:, 1:].diagonal())))).astype(float)
        floor = 1e-28 * np.square(self.y).sum() + 1e-300
        found = np.empty((len(penalties), len(degrees)))
        for i, penalty in enumerate(penalties):
            R = self._triangle(penalty)
            left = np.cumsum(np.square(R[::-1, m:]).sum(axis=1))[::-1][sizes]
            occam = volume - np.cumsum(np.log(abs(R.diagonal()[:m])))
            occam += np.arange(m) * math.log(max(penalty / self.copies, 1e-300)) / 2
            found[i] = k * (occam[sizes - 1] - (n - 1) / 2 * np.log(left + floor))
        return found

    def solution(self, degree: int, penalty: float) -> tuple[Array, Array]:
        """Find the weights, and the inverse of the triangle, whose square is their covariance.

        One step of refinement in extended precision recovers the digits that rounding cost.
        """
        basis, size = self.basis.up_to(degree), self.basis.size(np.array([degree]))
        m, root = int(size[0]), self._inverse(penalty)[0]
        W = solve(self._triangle(penalty), self._m, size)[0, :m].astype(np.longdouble)
        root, prior = root[:m, :m], self._prior[: m - 1, :m]
        if len(self.y) * m <= 1e6 and abs(root).max() < 1e6:
            terms = basis(self.X.astype(np.longdouble))
            slope = terms.T @ (self.y - terms @ W) - penalty / self.copies * prior.T @ (prior @ W)
            W += root @ (root.T @ slope)
        return W, root

    @property
    def _m(self) -> int:
        return len(self.basis.powers)

    @cached_property
    def _prior(self) -> Array:
        if not self.standardise:
            return self.basis.in_powers()[1:]
        spreads = np.where(np.ptp(self.X, axis=0) > 0, self.X.std(axis=0), 1)
        return self.basis.in_powers(spreads, -self.X.mean(axis=0) / spreads)[1:]

    @cached_property
    def _rows(self) -> Array:
        return triangle(self.basis, self.X, self.y, np.ones(len(self.y)))

    def _triangle(self, penalty: float) -> Array:
        return penalised(self._rows, self._prior, penalty / self.copies)

    def _inverse(self, penalty: float) -> tuple[Array, Array]:
        R, m = self._triangle(penalty), self._m
        return scipy.linalg.solve_triangular(R[:m, :m], np.eye(m)), R[:m, m:]


def _residuals(
    terms: Array, y: Array, inverse: Array, q: Array, sizes: Array
) -> tuple[Array, Array]:
    """Find y less its fit, as (k, sizes, n), and 1 less each row's leverage, as (sizes, n)."""
    Z = inverse.T @ terms.T
    first = (np.arange(len(Z)) < sizes[:, None]).astype(float)
    return y.T[:, None] - (first * q.T[:, None]) @ Z, 1 - first @ np.square(Z)


def usual_penalties(n: int) -> Array:
    """List the penalties to choose from for n rows, down to none."""
    return np.append(np.exp(np.arange(12, -31, -1 if n <= 5_000 else -3)), 0)
