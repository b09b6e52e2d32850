"""Losses for amounts and counts: relative errors, deviances and quantiles."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hanka.arrays import Array
from hanka.losses import Loss, Squared, magnitudes, quantile

_WIDEST = 30  # Of a standardised log, so that its exponential stays within single precision.


@dataclass(frozen=True)
class SquaredLog(Squared):
    """|z - y|², where y is log(1 + the truth)."""

    suits_logs = predicts_means = False

    @property
    def once_encoded(self) -> Loss:
        return Squared()

    def encode(self, numbers: Array) -> Array:
        return np.asarray(np.log1p(numbers))

    def predict(self, z: Array) -> Array:
        return np.asarray(np.expm1(np.clip(z, 0, 600)))

    def columns(self, y: Array) -> Array:
        return self.predict(y)


@dataclass(frozen=True)
class Relative(Loss):
    """|exp(z - y) - 1|, where y is the log of the truth. Its Hessian is as in `Absolute`."""

    name = ""
    is_basic = is_smooth = predicts_means = False
    needs_intercept = True

    def value(self, y: Array, z: Array) -> Array:
        return np.asarray(abs(_exp(z - y) - 1).sum(axis=-1))

    def gradient(self, y: Array, z: Array) -> Array:
        ratios = _exp(z - y)
        return np.asarray(ratios * (ratios - 1) / magnitudes(ratios - 1))

    def hessian_product(self, y: Array, z: Array, v: Array) -> Array:
        ratios = _exp(z - y)
        return np.asarray(v * (ratios**2 / magnitudes(ratios - 1)))

    def constant(self, y: Array, weights: Array) -> Array:
        return np.array([quantile(own, 0.5, weights * _exp(own.min() - own)) for own in y.T])

    def centre_and_scale(self, y: Array, weights: Array) -> tuple[Array, float]:
        return y.mean(axis=0), 1.0

    def encode(self, numbers: Array) -> Array:
        return np.asarray(np.log(numbers))

    def predict(self, z: Array) -> Array:
        return np.asarray(np.exp(np.minimum(z, 600)))

    def columns(self, y: Array) -> Array:
        return self.predict(y)

    @property
    def of_means(self) -> Loss:
        return Squared()


@dataclass(frozen=True)
class Pinball(Loss):
    """level × (y - z) where the truth is above the score, and else (1 - level) × (z - y)."""

    name = "quantile"
    is_basic = is_smooth = predicts_means = False
    needs_intercept = suits_logs = True
    level: float

    @property
    def objective(self) -> dict[str, Any]:
        return {"objective": self.name, "alpha": self.level}

    def value(self, y: Array, z: Array) -> Array:
        return np.asarray((abs(z - y) / 2 + (0.5 - self.level) * (z - y)).sum(axis=-1))

    def gradient(self, y: Array, z: Array) -> Array:
        return np.asarray(self.hessian_product(y, z, z - y) + (0.5 - self.level))

    def hessian_product(self, y: Array, z: Array, v: Array) -> Array:
        return np.asarray(v / (2 * magnitudes(z - y)))

    def constant(self, y: Array, weights: Array) -> Array:
        return quantile(y, self.level, weights)

    @property
    def of_means(self) -> Loss:
        return Squared()


@dataclass(frozen=True)
class Tweedie(Loss):
    """The deviance of a mean exp(z), if the variance goes as a `power` of it from 1 to below 2.

    At 1 it is Poisson's. Above, it is that of a Poisson number of gamma amounts.
    """

    name = "tweedie"
    is_basic = False
    needs_intercept = is_noisy = True
    power: float

    @property
    def objective(self) -> dict[str, Any]:
        return {"objective": self.name, "tweedie_variance_power": self.power}

    def value(self, y: Array, z: Array) -> Array:
        a, b = 2 - self.power, 1 - self.power
        if b:
            halves = y**a / (a * b) - y * _exp(b * z) / b + _exp(a * z) / a
        else:
            halves = y * (np.log(np.maximum(y, 1e-30)) - z - 1) + _exp(z)
        return np.asarray(2 * halves.sum(axis=-1))

    def gradient(self, y: Array, z: Array) -> Array:
        return np.asarray(2 * (_exp((2 - self.power) * z) - y * _exp((1 - self.power) * z)))

    def hessian_product(self, y: Array, z: Array, v: Array) -> Array:
        a, b = 2 - self.power, 1 - self.power
        return np.asarray(2 * (a * _exp(a * z) - b * y * _exp(b * z)) * v)

    def constant(self, y: Array, weights: Array) -> Array:
        return self.scores(weights @ y / weights.sum(), floor=1e-3 * y.max() / len(y) + 1e-30)

    def centre_and_scale(self, y: Array, weights: Array) -> tuple[Array, float]:
        """Find the unit in which the dispersion is 1, so that penalties suit any target."""
        mean = np.exp(self.constant(y, weights))
        spread = weights**2 @ np.square(y / mean - 1) / weights.sum()
        return np.log(mean) + np.log(np.clip(spread, 1e-2, 1e3)) / max(2 - self.power, 0.5), 1.0

    def standardise(self, y: Array, centre: Array, scale: float) -> Array:
        return np.asarray(y / np.exp(centre))

    def predict(self, z: Array) -> Array:
        return np.asarray(np.exp(np.minimum(z, 600)))

    def scores(self, means: Array, floor: float = 0.0) -> Array:
        return np.asarray(np.log(np.maximum(means, floor)))

    def dispersion(self, y: Array, z: Array, weights: Array) -> float:
        residuals = weights[:, None] * self.gradient(y, z)
        bends = weights[:, None] * self.hessian_product(y, z, np.ones_like(z))
        return float(np.square(residuals).sum() / bends.sum())

    def precisions(self, Z: Array) -> Array:
        return np.ones(Z.shape[1])


def _exp(z: Array) -> Array:
    return np.asarray(np.exp(np.minimum(z, _WIDEST)))
