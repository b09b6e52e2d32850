"""Penalised linear models under any smooth loss, for all folds at once.

The folds are columns of one matrix product, so a step reads X twice however many there are.
Steps are conjugate gradients, preconditioned by one Hessian that the folds and classes share,
and each penalty starts from the solution of the one before.
"""

from collections.abc import Callable

import numpy as np

from hanka.arrays import Array
from hanka.learners.family import Budget
from hanka.losses import Loss

_WIDEST_HESSIAN = 1_000  # Past this many columns, only its diagonal is used.


class Descent:
    """Minimises sum_i weights[f, i] loss(y_i, b + W'x_i) + penalty |W|² / 2 for each fold f."""

    def __init__(self, X: Array, y: Array, weights: Array, loss: Loss) -> None:
        self.X, self.loss = X, loss
        self.y, self.weights = np.asfortranarray(y, X.dtype), weights.astype(X.dtype)
        self.W = np.zeros((len(weights), X.shape[1] + 1, y.shape[1]))
        """Shape (folds, p + 1, k); the last row is the intercept."""
        self.W[:, -1] = [loss.constant(y, fold) for fold in weights]
        self.z = self._scores(self.W)
        """Every row's scores in every fold, of shape (folds, n, k)."""
        self._precondition = self._hessian()
        self._steps_since_hessian = 0

    def solve(self, penalty: float, tolerance: float, most_steps: int, budget: Budget) -> None:
        """Step until no fold gains more than `tolerance`, as a share of its objective."""
        objective = self._objective(self.W, self.z, penalty)
        direction = last_gradient = np.zeros_like(self.W)
        last_size = np.full(len(self.W), np.inf)
        for _ in range(most_steps):
            # A new Hessian costs about as much as p / 25 steps.
            if self._steps_since_hessian > 6 + self.X.shape[1] / (25 * self.y.shape[1]):
                self._precondition, self._steps_since_hessian = self._hessian(), 0
                last_size[:] = np.inf
            gradient = self._gradient(penalty)
            newton = self._precondition(gradient, penalty)
            momentum = np.maximum(_dot(newton, gradient - last_gradient) / last_size, 0)
            direction = _times(momentum, direction) - newton
            last_gradient, last_size = gradient, _dot(newton, gradient) + 1e-300
            before, objective = objective, self._step(direction, gradient, penalty, objective)
            self._steps_since_hessian += 1
            if (before - objective <= tolerance * objective).all() or budget.expired:
                return

    def _step(self, direction: Array, gradient: Array, penalty: float, objective: Array) -> Array:
        """Move by Newton's rule along `direction`, and less far where that overshoots."""
        dz = self._scores(direction)
        bends = np.einsum("fnk,fnk->fn", dz, self.loss.bend(self.y, self.z, dz))
        curvature = self._total(bends) + penalty * _dot(direction[:, :-1], direction[:, :-1])
        length = -_dot(gradient, direction) / (curvature + 1e-300)
        for _ in range(30):
            W, z = self.W + _times(length, direction), self.z + _times(length, dz)
            reached = self._objective(W, z, penalty)
            if not (worse := ~(reached <= objective * (1 + 1e-6))).any():
                self.W, self.z = W, z
                return reached
            length = np.where(worse, length / 4, length)
        return objective

    def _scores(self, W: Array) -> Array:
        folds, _, k = W.shape
        flat = W.transpose(0, 2, 1).reshape(folds * k, -1).astype(self.X.dtype)
        z = np.ascontiguousarray(flat[:, :-1] @ self.X.T)
        z += flat[:, -1:]
        return z.reshape(folds, k, -1).transpose(0, 2, 1)  # Rows vary fastest, for vector loops.

    def _total(self, by_row: Array) -> Array:
        return np.asarray((self.weights * by_row).sum(axis=1, dtype=np.float64))

    def _objective(self, W: Array, z: Array, penalty: float) -> Array:
        return self._total(self.loss.value(self.y, z)) + penalty / 2 * _dot(W[:, :-1], W[:, :-1])

    def _gradient(self, penalty: float) -> Array:
        folds, n, k = self.z.shape
        by_row = self.loss.gradient(self.y, self.z) * self.weights[..., None]
        flat = by_row.transpose(0, 2, 1).reshape(folds * k, n)
        gradient = np.column_stack([flat @ self.X, flat.sum(axis=1, dtype=np.float64)])
        gradient = gradient.reshape(folds, k, -1).transpose(0, 2, 1)
        gradient[:, :-1] += penalty * self.W[:, :-1]
        return gradient

    def _hessian(self) -> Callable[[Array, float], Array]:
        """Factor X'DX, with X centred, so that its inverse is at hand for every penalty."""
        X, (n, k) = self.X, self.y.shape
        probe = np.where(np.arange(k) % 2, -1, 1).astype(X.dtype)
        bends = np.broadcast_to(self.loss.bend(self.y, self.z[0], probe) * probe, (n, k))
        D = (bends.mean(axis=1) + 1e-6) * self.weights.mean(axis=0)
        total = D.sum(dtype=np.float64)
        mean = D @ X / total
        vectors = None
        if isinstance(X, np.ndarray) and X.shape[1] <= min(_WIDEST_HESSIAN, 2 * n):
            gram = np.zeros((X.shape[1], X.shape[1]))
            for start in range(0, n, 2048):
                rows = (X[start : start + 2048] - mean.astype(X.dtype)) * np.sqrt(
                    D[start : start + 2048, None]
                )
                gram += rows.T @ rows
            values, vectors = np.linalg.eigh(gram)
        else:
            values = D @ (X * X) - total * mean**2
        values = np.maximum(values, 1e-7 * values.max(initial=0) + 1e-30)[:, None]

        def precondition(gradient: Array, penalty: float) -> Array:
            centred = gradient[:, :-1] - mean[:, None] * gradient[:, -1:]
            if vectors is None:
                W = centred / (values + penalty)
            else:
                W = vectors @ (vectors.T @ centred / (values + penalty))
            return np.concatenate([W, gradient[:, -1:] / total - (mean @ W)[:, None]], axis=1)

        return precondition


def _dot(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("fpk,fpk->f", a, b))


def _times(by_fold: Array, a: Array) -> Array:
    return np.asarray(by_fold.astype(a.dtype)[:, None, None] * a)
