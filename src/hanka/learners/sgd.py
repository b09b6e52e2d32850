"""A linear model by scikit-learn's averaged stochastic gradient descent, a few rows at a time."""

from typing import Any

import numpy as np

from hanka.arrays import Array
from hanka.data.dataset import Dataset
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Encoding
from hanka.imports import late
from hanka.learners.linear import Linear

LOSSES = {
    "logistic": "log_loss",
    "svm": "squared_hinge",
    "perceptron": "perceptron",
    "ridge": "squared_error",
}
STEP = 256  # Rows that are predicted together before they train.


class SGD:
    """One of `LOSSES`. A `first` sample settles the size of the steps."""

    def __init__(self, name: str, penalty: float, encoding: Encoding, first: Dataset) -> None:
        X, library = encoding(first.inputs), late("sklearn.linear_model")
        self.encoding = encoding
        self.centre, _ = first.loss.centre_and_scale(first.y, first.weights)
        self.W = np.zeros((X.shape[1] + 1, first.y.shape[1]))
        kind, rate, self._classes = library.SGDRegressor, 0.05, dict[str, Any]()
        if first.loss.for_classes:
            kind, rate = library.SGDClassifier, 0.2
            self._classes["classes"] = np.arange(first.columns.shape[1])
        self._solver = kind(
            LOSSES[name], alpha=penalty, average=True, shuffle=False, learning_rate="constant",
            eta0=rate / (1 + float((X * X).sum()) / len(first)),
        )  # fmt: skip

    @property
    def predictor(self) -> Linear:
        """The model so far."""
        return Linear(self.encoding, self.W)

    def step(self, inputs: Inputs, truth: Array) -> Array:
        """Learn from some rows, and give the scores that they had before."""
        X, solver = self.encoding(inputs).astype(np.float64), self._solver
        before = X @ self.W[:-1] + self.W[-1]
        solver.partial_fit(X, truth.ravel() - self.centre[0], **self._classes)
        self._classes.clear()  # They are checked whenever they are given, and needed only once.
        self.W = np.vstack([np.atleast_2d(solver.coef_).T, solver.intercept_ + self.centre])
        return np.asarray(before)
