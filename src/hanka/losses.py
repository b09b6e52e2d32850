"""What learners minimise. Solvers, selection and the blend all ask the same `Loss`.

Targets `y` have shape (n, k): numbers, one column of 0 and 1 for two classes, or one-hot rows.
Scores `z` have shape (..., n, k), so one call serves many settings or folds.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from hanka.arrays import Array


class Loss(ABC):
    """The cost of a row's scores, given its target."""

    name: ClassVar[str]
    """LightGBM's name for it, if it has one."""
    for_classes: ClassVar[bool] = False
    midpoint: ClassVar[float] = 0.0
    """The mean of `y` that favours no class."""
    pseudo_count: ClassVar[float] = 0.0
    """The rows of each class that are added to a mean, so that an absent one stays possible."""
    is_basic: ClassVar[bool] = True
    """Every family can take it, if only by fitting `y` itself."""
    is_smooth: ClassVar[bool] = True
    predicts_means: ClassVar[bool] = True
    needs_intercept: ClassVar[bool] = False
    """A blend may shift all its scores, since its members' are off by some amount."""
    is_noisy: ClassVar[bool] = False
    """It is mostly chance, so held-out rows can hardly tell one good learner from another."""
    suits_logs: ClassVar[bool] = False
    """Its scores are on the target's scale, so a fit to the target's log can stand in for them."""
    least_penalty: ClassVar[float] = 1e-6
    """On a blend's weights. It keeps them finite where classes are separable."""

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

    @property
    def objective(self) -> dict[str, Any]:
        """LightGBM's parameters for it."""
        return {"objective": self.name}

    @property
    def once_encoded(self) -> "Loss":
        """The same loss, for those who see only `y` and scores."""
        return self

    def encode(self, numbers: Array) -> Array:
        """Write numbers in the user's units as `y`."""
        return numbers

    def predict(self, z: Array) -> Array:
        """Turn scores into numbers, or into one probability for each class."""
        return z

    def scores(self, means: Array, floor: float = 0.0) -> Array:
        """Find the scores at which `means` is the expected target; `floor` keeps them finite."""
        return means

    def scores_of_means(self, means: Array) -> Array:
        """Score averages of targets. A class that no row in an average has is unlikely, no more."""
        return self.scores(means, floor=0.02 / max(means.shape[-1], 2) ** 0.6)

    def columns(self, y: Array) -> Array:
        """Write `y` as a prediction: in the user's units, or with a column for each class."""
        return y

    def centre_and_scale(self, y: Array, weights: Array) -> tuple[Array, float]:
        """Find what to take from scores, and then divide them by, to suit single precision."""
        centre = y.mean(axis=0)
        return centre, float((y - centre).std()) or 1.0

    def standardise(self, y: Array, centre: Array, scale: float) -> Array:
        """Give the `y` that suits scores which were so changed."""
        return np.asarray((y - centre) / scale)

    def dispersion(self, y: Array, z: Array, weights: Array) -> float:
        """Estimate what to divide the loss by, for a negative log likelihood."""
        return float(2 * np.average(self.value(y, z), weights=weights))

    def precisions(self, Z: Array) -> Array:
        """Weigh down the rows on which several models differ most, as weighted least squares would.

        Those are the noisiest, and with a heavy tail a few of them would settle a blend. No label
        is looked at, so the blend still aims at the mean. Shapes: Z (models, n, k) -> (n,).
        """
        spread = np.sqrt(Z.var(axis=0).sum(axis=1), dtype=np.float64) + 1e-12
        return np.asarray(np.minimum(np.median(spread) / spread, 1))

    def intercept(self, constant: Array) -> Array:
        """Give the direction in which a blend may shift all its scores."""
        return np.ones_like(constant)

    def errors(self, y: Array, z: Array) -> Array:
        """Give each row's squared error, or for classes, 1 for a mistake."""
        return np.asarray(np.square(z - y).sum(-1))

    def error_figure(self, mean: Array, scale: float) -> Array:
        """Turn a mean of `errors` into an RMSE in the user's units, or an error rate."""
        return np.asarray(scale * np.sqrt(mean))

    @property
    def for_students(self) -> "Loss":
        """The loss by which one model learns to give another's scores."""
        return Squared()

    @property
    def of_means(self) -> "Loss":
        """The loss by which to judge a fit to `y` itself."""
        return self


@dataclass(frozen=True)
class Squared(Loss):
    """|z - y|²."""

    name = "l2"
    suits_logs = True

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

    name = "l1"
    is_smooth = False
    suits_logs = True

    def value(self, y: Array, z: Array) -> Array:
        return _sum(np.abs(z - y))

    def gradient(self, y: Array, z: Array) -> Array:
        return self.hessian_product(y, z, z - y)

    def hessian_product(self, y: Array, z: Array, v: Array) -> Array:
        return np.asarray(v / magnitudes(z - y))

    def constant(self, y: Array, weights: Array) -> Array:
        return quantile(y, 0.5, weights)


class ClassLoss(Loss):
    """Log loss, whose scores are log odds."""

    for_classes = needs_intercept = True
    midpoint = pseudo_count = 0.5
    least_penalty = 0.01

    def constant(self, y: Array, weights: Array) -> Array:
        half = self.pseudo_count * weights.mean()
        return self.scores((weights @ y + half) / (weights.sum() + half * max(y.shape[1], 2)))

    def centre_and_scale(self, y: Array, weights: Array) -> tuple[Array, float]:
        return np.zeros(y.shape[1]), 1.0

    def dispersion(self, y: Array, z: Array, weights: Array) -> float:
        return 1.0

    def precisions(self, Z: Array) -> Array:
        return np.ones(Z.shape[1])

    def intercept(self, constant: Array) -> Array:
        return constant

    def errors(self, y: Array, z: Array) -> Array:
        return np.asarray(1.0 * (decide(z) != decide(y)))

    def error_figure(self, mean: Array, scale: float) -> Array:
        return mean

    @property
    def for_students(self) -> Loss:
        return self

    @property
    def of_means(self) -> Loss:
        return Squared()


@dataclass(frozen=True)
class Logistic(ClassLoss):
    """log(1 + exp(z)) - y z, where z is the log odds of the second of two classes."""

    name = "binary"

    def value(self, y: Array, z: Array) -> Array:
        return _sum(np.log1p(np.exp(-np.abs(z))) + np.maximum(z, 0) - y * z)

    def gradient(self, y: Array, z: Array) -> Array:
        return np.asarray(0.5 * np.tanh(0.5 * z) + (0.5 - y))

    def hessian_product(self, y: Array, z: Array, v: Array) -> Array:
        odds = np.exp(-np.abs(z))
        return np.asarray(odds / np.square(1 + odds) * v)

    def predict(self, z: Array) -> Array:
        return softmax(np.concatenate([np.zeros_like(z), z], axis=-1))

    def scores(self, means: Array, floor: float = 0.0) -> Array:
        return np.asarray(np.log(means + floor) - np.log(np.maximum(1 - means, 0) + floor))

    def columns(self, y: Array) -> Array:
        return np.hstack([1 - y, y])


@dataclass(frozen=True)
class Softmax(ClassLoss):
    """log(sum(exp(z))) - y·z, with one score for each class."""

    name = "multiclass"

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

    def predict(self, z: Array) -> Array:
        return softmax(z)

    def scores(self, means: Array, floor: float = 0.0) -> Array:
        """Invert softmax, with scores that sum to zero; `floor` keeps them finite."""
        logs = np.log(means + floor)
        return np.asarray(logs - logs.mean(axis=-1, keepdims=True))


@dataclass(frozen=True)
class SquaredHinge(Loss):
    """The sum over classes of max(0, 1 - s z)², where s is 1 for the row's class and else -1."""

    def value(self, y: Array, z: Array) -> Array:
        return _sum(np.square(np.maximum(1 - (2 * y - 1) * z, 0)))

    def gradient(self, y: Array, z: Array) -> Array:
        return self.hessian_product(y, z, z - (2 * y - 1))

    def hessian_product(self, y: Array, z: Array, v: Array) -> Array:
        return np.asarray(((2 * y - 1) * z < 1) * (2 * v))

    def constant(self, y: Array, weights: Array) -> Array:
        return np.asarray(2 * (weights @ y) / weights.sum() - 1)


def magnitudes(gaps: Array) -> Array:
    """Take absolute values, none of which is so small that dividing by it would blow up."""
    gaps = np.abs(gaps)
    return np.asarray(np.maximum(gaps, 1e-3 * gaps.mean() + 1e-30))


def quantile(y: Array, level: float, weights: Array) -> Array:
    """Find each column's weighted quantile."""
    return np.asarray(np.quantile(y, level, axis=0, weights=weights, method="inverted_cdf"))


def encode_classes(codes: Array, classes: int) -> Array:
    """Write class numbers as `y`."""
    return codes[:, None].astype(np.float64) if classes == 2 else one_hot(codes, classes)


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
