"""The weights of a blend: held to a trusted few, or as one temperature."""

import numpy as np

from hanka.arrays import Array
from hanka.learners.bounded_newton import fit_weights
from hanka.losses import Loss

CAUTION = 150.0  # One over the variance of a share of the blend, before the rows are seen.
_EVENNESS = 60.0  # The same, of a weight.
_BALANCE = 1_500.0  # And of the intercept, since the members have their totals from more rows.


def fit_cautiously(
    Z: Array, y: Array, weights: Array, loss: Loss, base: Array, free: int, trusted: Array
) -> Array:
    """Like `fit_weights`, but leave the blend of the `trusted` members only as the rows demand.

    Among many members some are lucky, and a plain fit would follow them.
    """
    z = base + np.tensordot(plain := fit_weights(Z, y, weights, loss, base, free), Z, 1)
    mean, trusted = np.zeros(len(Z)), np.append(trusted, np.ones(free, bool))
    if trusted.any():
        mean[trusted] = fit_weights(Z[trusted], y, weights, loss, base, free)
    sizes = np.square(Z).mean(axis=(1, 2), dtype=np.float64) / (np.square(z - base).mean() + 1e-12)
    sizes[len(Z) - free :] = 0
    noise = loss.dispersion(y, z, weights)
    return fit_weights(Z, y, weights, loss, base, free, plain, (mean, CAUTION * noise * sizes))


def fit_evenly(Z: Array, y: Array, weights: Array, loss: Loss, base: Array, free: int) -> Array:
    """Like `fit_weights`, but leave the plain mean of the members only as the rows demand."""
    members = np.arange(len(Z)) < len(Z) - free
    mean = members / members.sum()
    noise = loss.dispersion(y, base + np.tensordot(mean, Z, 1), weights / weights.mean())
    precision = noise * np.where(members, _EVENNESS, _BALANCE)
    return fit_weights(Z, y, weights, loss, base, free, mean, (mean, precision))


def fit_temperature(z: Array, y: Array, weights: Array, loss: Loss) -> float:
    """Find the factor that best turns scores into log odds. It is above 0, so decisions stand."""
    if not loss.for_classes:
        return 1.0
    size = float(np.sqrt(np.square(z).mean())) or 1.0
    [factor] = fit_weights(z[None] / size, y, weights, loss, np.zeros(y.shape[1]))
    return max(float(factor), 1e-3) / size
