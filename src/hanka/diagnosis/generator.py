"""A source of rows whose truth is known."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hanka.arrays import Array
from hanka.errors import HankaError
from hanka.tasks.classification import Classification
from hanka.tasks.regression import Regression
from hanka.tasks.task import Task


@dataclass(frozen=True)
class Generator:
    """Give it to `hanka.diagnose` for the exact decomposition.

    Parameters
    ----------
    inputs : callable
        Takes a number of rows and a NumPy random generator, and returns a matrix.
    mean : callable
        Takes that matrix and returns each row's expected target. For classes, that is the
        probability of the second of two, or a column for each.
    noise : float, optional
        The standard deviation of normal noise about the mean. Without it, the target is a class.
    """

    inputs: Callable[[int, np.random.Generator], Any]
    mean: Callable[[Array], Any]
    noise: float | None = None

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Return inputs, expected targets of shape (n, outputs), and numbers or class numbers."""
        X = np.asarray(self.inputs(n, rng), float).reshape(n, -1)
        means = np.asarray(self.mean(X), float).reshape(n, -1)
        if self.noise is not None:
            return X, means, means + rng.normal(0, self.noise, means.shape)
        means = np.hstack([1 - means, means]) if means.shape[1] == 1 else means
        if not (means.min() >= 0 and np.allclose(means.sum(axis=1), 1)):
            raise HankaError("A generator without noise should give probabilities as its mean.")
        return X, means, (means.cumsum(axis=1)[:, :-1] < rng.random((n, 1))).sum(axis=1)

    def task_and_noise(self, means: Array) -> tuple[Task, Array]:
        """Give the task, and each row's expected squared loss if its mean is predicted."""
        n, k = means.shape
        if self.noise is None:
            return Classification.of(range(k)), (1 - np.square(means).sum(axis=1)) / 2
        return Regression.of(range(k)), np.full(n, self.noise**2 * k)
