"""What learners minimise. Solvers, selection and the blend all ask the same `Loss`.

Targets `y` have shape (n, k): numbers, one column of 0 and 1 for two classes, or one-hot rows.
Scores `z` have shape (..., n, k), so one call serves many settings or folds.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hanka.arrays import Array


class Loss(ABC):
    """The cost of a row's scores, given its target."""

    name: ClassVar[str]
    for_classes: ClassVar[bool] = False

    @abstractmethod
    def value(self, y: Array, z: Array) -> Array:
        """Each row's loss, of shape (..., n)."""

    @abstractmethod
    def gradient(self, y: Array, z: Array) -> Array:
        """The derivative of each row's loss by its scores."""

    @abstractmethod
    def hessian_product(self, y: Array, z: Array, v: Array) -> Array:
        """Each row's Hessian times its direction in `v`."""

    @abstractmethod
    def constant(self, y: Array, weights: Array) -> Array:
        """The best scores that ignore the inputs, of shape (k,)."""

    def value_and_gradient(self, y: Array, z: Array) -> tuple[Array, Array]:
        """Find both, which may share work."""
        return self.value(y, z), self.gradient(y, z)

    def predict(self, z: Array) -> Array:
        """Turn scores into numbers, or into one probability for each class."""
        return z


@dataclass(frozen=True)
class Squared(Loss):
    """|z - y|²."""

    name = "squared error"

    def value(self, y: Array, z: Array) -> Array:
        return _sum(np.square(z - y))

    def gradient(self, y: Array, z: Array) -> Array:
        return np.asarray(2 * (z - y))

    def hessian_product(self, y: Array, z: Array, v: Array) -> Array:
        return 2 * v

    def constant(self, y: Array, weights: Array) -> Array:
        return np.asarray(weights @ y / weights.sum())


@dataclass(frozen=True)
class Absolute(Loss):
    """The sum of |z - y|. Its Hessian is that of the parabola that touches it from above."""

    name = "absolute error"

    def value(self, y: Array, z: Array) -> Array:
        return _sum(np.abs(z - y))

    def gradient(self, y: Array, z: Array) -> Array:
        return self.hessian_product(y, z, z - y)

    def hessian_product(self, y: Array, z: Array, v: Array) -> Array:
        gaps = np.abs(z - y)
        return np.asarray(v / np.maximum(gaps, 1e-3 * gaps.mean() + 1e-30))

    def constant(self, y: Array, weights: Array) -> Array:
        return np.asarray(np.quantile(y, 0.5, axis=0, weights=weights, method="inverted_cdf"))


@dataclass(frozen=True)
class Logistic(Loss):
    """log(1 + exp(z)) - y z, where z is the log odds of the second of two classes."""

    name = "log loss"
    for_classes = True

    def value(self, y: Array, z: Array) -> Array:
        return _sum(np.log1p(np.exp(-np.abs(z))) + np.maximum(z, 0) - y * z)

    def gradient(self, y: Array, z: Array) -> Array:
        return np.asarray(0.5 * np.tanh(0.5 * z) + (0.5 - y))

    def hessian_product(self, y: Array, z: Array, v: Array) -> Array:
        odds = np.exp(-np.abs(z))
        return np.asarray(odds / np.square(1 + odds) * v)

    def constant(self, y: Array, weights: Array) -> Array:
        return self.scores(_prior(y, weights))

    def predict(self, z: Array) -> Array:
        return softmax(np.concatenate([np.zeros_like(z), z], axis=-1))

    def scores(self, means: Array, floor: float = 0.0) -> Array:
        """Find the scores at which `means` is the expected target; `floor` keeps them finite."""
        return np.asarray(np.log(means + floor) - np.log(np.maximum(1 - means, 0) + floor))


@dataclass(frozen=True)
class Softmax(Loss):
    """log(sum(exp(z))) - y·z, with one score for each class."""

    name = "log loss"
    for_classes = True

    def value(self, y: Array, z: Array) -> Array:
        z = z - z.max(axis=-1, keepdims=True)
        return np.asarray(np.log(_sum(np.exp(z))) - _sum(y * z))

    def gradient(self, y: Array, z: Array) -> Array:
        return self.value_and_gradient(y, z)[1]

    def value_and_gradient(self, y: Array, z: Array) -> tuple[Array, Array]:
        z = z - z.max(axis=-1, keepdims=True)
        total = _sum(odds := np.exp(z))
        odds /= total[..., None]
        odds -= y
        return np.log(total) - _sum(y * z), odds

    def hessian_product(self, y: Array, z: Array, v: Array) -> Array:
        p = softmax(z)
        pv = p * v
        return np.asarray(pv - p * _sum(pv)[..., None])

    def constant(self, y: Array, weights: Array) -> Array:
        return self.scores(_prior(y, weights))

    def predict(self, z: Array) -> Array:
        return softmax(z)

    def scores(self, means: Array, floor: float = 0.0) -> Array:
        """Invert softmax, with scores that sum to zero; `floor` keeps them finite."""
        logs = np.log(means + floor)
        return np.asarray(logs - logs.mean(axis=-1, keepdims=True))


@dataclass(frozen=True)
class SquaredHinge(Loss):
    """The sum over classes of max(0, 1 - s z)², where s is 1 for the row's class and else -1."""

    name = "squared hinge"

    def value(self, y: Array, z: Array) -> Array:
        return _sum(np.square(np.maximum(1 - (2 * y - 1) * z, 0)))

    def gradient(self, y: Array, z: Array) -> Array:
        return self.hessian_product(y, z, z - (2 * y - 1))

    def hessian_product(self, y: Array, z: Array, v: Array) -> Array:
        return np.asarray(((2 * y - 1) * z < 1) * (2 * v))

    def constant(self, y: Array, weights: Array) -> Array:
        return np.asarray(2 * (weights @ y) / weights.sum() - 1)


ClassLoss = Logistic | Softmax


def for_classes(codes: Array, classes: int) -> tuple[ClassLoss, Array]:
    """Choose the loss for class numbers, and write them as its target."""
    if classes == 2:
        return Logistic(), codes[:, None].astype(np.float64)
    return Softmax(), one_hot(codes, classes)


def one_hot(codes: Array, classes: int) -> Array:
    """Write class numbers as rows with a single 1. A negative number gives a row of zeros."""
    return np.asarray(codes[:, None] == np.arange(classes), dtype=np.float64)


def softmax(z: Array) -> Array:
    """Turn scores into probabilities along the last axis."""
    odds: Array = np.exp(z - z.max(axis=-1, keepdims=True))
    odds /= _sum(odds)[..., None]
    return odds


def inverse_softmax(probabilities: Array) -> Array:
    """Find the scores that sum to zero and have this softmax. No other constant can be recovered.

    >>> inverse_softmax(softmax(np.array([3.0, 1.0, 2.0]))).round(9) + 2
    array([3., 1., 2.])
    """
    return Softmax().scores(np.asarray(probabilities, float), floor=np.finfo(float).tiny)


def decide(z: Array) -> Array:
    """Give the number of the class that scores favour. A tie goes to the first."""
    return np.asarray(z.argmax(axis=-1) if z.shape[-1] > 1 else z[..., 0] > 0)


def _sum(x: Array) -> Array:
    return np.asarray(np.einsum("...k->...", x))  # Several times faster than `sum` on a short axis.


def _prior(y: Array, weights: Array) -> Array:
    """Class shares, with half a row more of each, so that an absent class stays possible."""
    half = weights.mean() / 2
    return np.asarray((weights @ y + half) / (weights.sum() + half * max(y.shape[1], 2)))
