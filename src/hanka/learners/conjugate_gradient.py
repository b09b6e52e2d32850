"""Penalised linear models under any smooth loss, for all folds at once.

The folds are columns of one matrix product, so a step reads X twice however many there are.
Steps are conjugate gradients, preconditioned by one Hessian that the folds and classes share,
and each penalty starts from the solution of the one before. Stripes of rows go to the cores.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import scipy

from hanka.arrays import Array, Rows
from hanka.learners.family import Budget
from hanka.losses import Loss

_WIDEST_HESSIAN = 1_000  # Past this many columns, only its diagonal is used.
_STRIPE = 100_000  # Scores in a stripe, so that its arrays stay in the cache.


@dataclass
class _Stripe:
    """Some rows, with their scores and the direction in which those move, as (folds, n, k)."""

    X: Array
    y: Array
    weights: Array
    loss: Loss
    z: Array
    dz: Array

    def aim(self, flat: Array) -> Array:
        """Take a direction, and return each fold's curvature along it."""
        self.dz = _scores(self.X, flat, len(self.weights))
        product = self.loss.hessian_product(self.y, self.z, self.dz)
        return self._total(np.einsum("fnk,fnk->fn", self.dz, product))

    def move(self, length: Array) -> tuple[Array, Array]:
        """Move along the direction, and return each fold's loss and its gradient."""
        self.z += _times(length, self.dz)
        folds, n, k = self.z.shape
        values, by_row = self.loss.value_and_gradient(self.y, self.z)
        by_row *= self.weights[..., None]
        flat = by_row.transpose(0, 2, 1).reshape(folds * k, n)
        return self._total(values), np.column_stack([flat @ self.X, flat.sum(axis=1)])

    def curvatures(self) -> Array:
        """Find a typical second derivative for each row, over folds and classes."""
        probe = np.where(np.arange(self.y.shape[1]) % 2, -1, 1).astype(self.z.dtype)
        bends = self.loss.hessian_product(self.y, self.z[0], probe) * probe
        bends = np.broadcast_to(bends, self.y.shape)
        return np.asarray((bends.mean(axis=1) + 1e-6) * self.weights.mean(axis=0))

    def _total(self, by_row: Array) -> Array:
        return np.asarray((self.weights * by_row).sum(axis=1, dtype=np.float64))


class Descent:
    """Minimises sum_i weights[f, i] loss(y_i, b + W'x_i) + penalty |W|² / 2 for each fold f."""

    def __init__(
        self,
        X: Array,
        y: Array,
        weights: Array,
        loss: Loss,
        budget: Budget,
        start: Array | None = None,
    ) -> None:
        (n, p), folds, k = X.shape, len(weights), y.shape[1]
        self.W = np.zeros((folds, p + 1, k))
        """Shape (folds, p + 1, k); the last row is the intercept."""
        self.W[:, -1] = [loss.constant(y, fold) for fold in weights]
        if start is not None:
            self.W[:] = start
        self._budget, self._dense = budget, isinstance(X, np.ndarray)
        # Each stripe returns a whole gradient, so a wide matrix has few.
        count = int(np.clip(n * folds * k // _STRIPE, X.size > 1e6, max(1, X.size // (20 * p + 1))))
        self._stripes = []
        for low, high in pairwise(_edges(n, count)):
            z = _scores(rows := _rows(X, low, high), _flat(self.W, X.dtype), folds)
            targets = np.asfortranarray(y[low:high], X.dtype)
            own = weights[:, low:high].astype(X.dtype)
            self._stripes.append(_Stripe(rows, targets, own, loss, z, z))
        self._loss, self._slope = self._move(np.zeros(folds))
        self._precondition, self._steps_since_hessian = self._hessian(), 0

    def scores(self, fold: int, rows: Rows) -> Array:
        """Give one fold's present scores for `rows`."""
        return np.asarray(np.concatenate([stripe.z[fold] for stripe in self._stripes])[rows])

    def solve(self, penalty: float, tolerance: float, most_steps: int) -> None:
        """Step until no fold stands to gain more than `tolerance`, as a share of its objective."""
        direction = last_gradient = np.zeros_like(self.W)
        last_size, gain = np.full((2, len(self.W)), np.inf)
        _, p, k = self.W.shape
        for _ in range(most_steps):
            # A new Hessian costs about as much as p / 25 steps.
            if self._steps_since_hessian > 6 + min(p, _WIDEST_HESSIAN) * self._dense / (25 * k):
                self._precondition, self._steps_since_hessian = self._hessian(), 0
                last_size[:] = np.inf
            gradient = self._slope.copy()
            gradient[:, :-1] += penalty * self.W[:, :-1]
            newton = self._precondition(gradient, penalty)
            size, objective = _dot(newton, gradient), self._objective(self.W, self._loss, penalty)
            # The last step shows how much of the gain that the Hessian promises is to be had.
            expected = size * np.maximum(np.nan_to_num(gain, posinf=0) / last_size, 0.5)
            if (np.minimum(expected, gain) <= tolerance * objective).all() or self._budget.expired:
                return
            momentum = np.maximum((size - _dot(newton, last_gradient)) / last_size, 0)
            direction = _times(momentum, direction) - newton
            last_gradient, last_size = gradient, size + 1e-300
            gain = self._step(direction, gradient, penalty, objective)
            self._steps_since_hessian += 1

    def _step(self, direction: Array, gradient: Array, penalty: float, objective: Array) -> Array:
        """Move by Newton's rule along `direction`, and back where that overshoots."""
        flat = _flat(direction, self._stripes[0].z.dtype)
        curvature = sum(self._budget.map(lambda stripe: stripe.aim(flat), self._stripes))
        curvature += penalty * _dot(direction[:, :-1], direction[:, :-1])
        slope = _dot(gradient, direction)
        move = length = -slope / (curvature + 1e-12 * abs(slope) + 1e-300)
        for _ in range(40):
            self._loss, self._slope = self._move(move)
            W = self.W + _times(length, direction)
            worse = ~(self._objective(W, self._loss, penalty) <= objective * (1 + 1e-6))
            if not worse.any():
                break
            move = np.where(worse, -0.75 * length, 0)
            length = length + move
        self.W = W
        return np.asarray(-slope * length / 2)

    def _move(self, length: Array) -> tuple[Array, Array]:
        found = self._budget.map(lambda stripe: stripe.move(length), self._stripes)
        losses, slopes = (np.array(a, np.float64).sum(axis=0) for a in zip(*found, strict=True))
        return losses, slopes.reshape(len(self.W), self.W.shape[2], -1).transpose(0, 2, 1)

    def _objective(self, W: Array, losses: Array, penalty: float) -> Array:
        return losses + penalty / 2 * _dot(W[:, :-1], W[:, :-1])

    def _hessian(self) -> Callable[[Array, float], Array]:
        """Factor X'DX, with X centred, so that its inverse is at hand for every penalty."""
        parts = [(stripe.X, stripe.curvatures()) for stripe in self._stripes]
        n, p = sum(len(D) for _, D in parts), self.W.shape[1] - 1
        total = sum(D.sum(dtype=np.float64) for _, D in parts)
        mean = np.asarray(sum(D @ X for X, D in parts) / total)
        vectors = None
        if self._dense and p <= min(_WIDEST_HESSIAN, 2 * n):
            grams = self._budget.map(lambda part: _gram(*part, mean), parts)
            values, vectors = np.linalg.eigh(np.sum(grams, axis=0))
        else:
            values = sum(D @ (X * X) for X, D in parts) - total * mean**2
        rounding = np.finfo(parts[0][1].dtype).eps
        values = np.maximum(values, rounding * values.max(initial=0) + 1e-30)[:, None]

        def precondition(gradient: Array, penalty: float) -> Array:
            centred = gradient[:, :-1] - mean[:, None] * gradient[:, -1:]
            if vectors is None:
                W = centred / (values + penalty)
            else:
                W = vectors @ (vectors.T @ centred / (values + penalty))
            return np.concatenate([W, gradient[:, -1:] / total - (mean @ W)[:, None]], axis=1)

        return precondition


def _edges(n: int, cuts: int) -> list[int]:
    """Cut the rows into one stripe, or an even number of them."""
    return np.linspace(0, n, cuts + cuts % 2 + 1 if cuts else 2).astype(int).tolist()  # type: ignore[no-any-return]


def _rows(X: Any, low: int, high: int) -> Any:
    """Slice without copying, which a sparse matrix would not."""
    if isinstance(X, np.ndarray):
        return X[low:high]
    rows = scipy.sparse.csr_array((high - low, X.shape[1]), dtype=X.dtype)
    cells = slice(X.indptr[low], X.indptr[high])
    rows.data, rows.indices = X.data[cells], X.indices[cells]
    rows.indptr = X.indptr[low : high + 1] - X.indptr[low]
    return rows


def _gram(X: Array, D: Array, mean: Array) -> Array:
    gram = np.zeros((X.shape[1], X.shape[1]))
    for start in range(0, len(X), 1024):
        rows = X[start : start + 1024] - mean.astype(X.dtype)
        rows *= np.sqrt(D[start : start + 1024, None])
        gram += rows.T @ rows
    return gram


def _flat(W: Array, dtype: np.dtype) -> Array:
    return W.transpose(0, 2, 1).reshape(len(W) * W.shape[2], -1).astype(dtype)


def _scores(X: Array, flat: Array, folds: int) -> Array:
    z = np.ascontiguousarray(flat[:, :-1] @ X.T)
    z += flat[:, -1:]
    return z.reshape(folds, -1, X.shape[0]).transpose(0, 2, 1)  # Rows vary fastest, for SIMD.


def _dot(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("fpk,fpk->f", a, b))


def _times(by_fold: Array, a: Array) -> Array:
    return np.asarray(by_fold.astype(a.dtype)[:, None, None] * a)
