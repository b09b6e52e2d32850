"""Adam in the eigenbasis of a layer's gradients (Vyas et al., 2024), on the side of its inputs."""

import numpy as np

from hanka.arrays import Array

_WIDEST = 500  # With more inputs a basis costs too much, and the steps are Adam's own.
_LONGEST_STRETCH = 100  # Steps between one basis and the next.


class Soap:
    """Descends one matrix, of shape (inputs, outputs), in place."""

    def __init__(self, W: Array, decay: float) -> None:
        self.W, self._decay, self._steps, self._due = W, decay, 0, 1
        self._mean, self._square = np.zeros_like(W), np.zeros_like(W)
        self._rotates = len(W) <= _WIDEST
        size = len(W) * self._rotates
        self._gram, self._basis = np.zeros((size, size), W.dtype), np.eye(size, dtype=W.dtype)

    def step(self, G: Array, rate: float) -> None:
        """Move against a gradient."""
        t = self._steps = self._steps + 1
        G = self._rotated(G) if self._rotates else G
        self._mean += 0.1 * (G - self._mean)
        self._square += 0.03 * (G * G - self._square)
        move = self._mean / (np.sqrt(self._square) + 1e-8)
        move *= rate * (1 - 0.97**t) ** 0.5 / (1 - 0.9**t)
        self.W *= 1 - rate * self._decay
        self.W -= self._basis @ move if self._rotates else move

    def _rotated(self, G: Array) -> Array:
        if (t := self._steps) % 4 == 1 or t < 10:
            self._gram *= 0.9
            self._gram += G @ G.T
        if t == self._due:
            mean, self._basis = self._basis @ self._mean, np.linalg.eigh(self._gram)[1]
            self._mean, self._due = self._basis.T @ mean, t + min(max(t, 4), _LONGEST_STRETCH)
        return np.asarray(self._basis.T @ G)
