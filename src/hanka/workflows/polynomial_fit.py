"""What `polyfit` returns: the curve, its formula, its band and its picture."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from hanka import charts
from hanka.arrays import Array
from hanka.learners.polynomial import Basis, most_degree
from hanka.model.bound import Bound
from hanka.selection.degree import Problem, usual_penalties
from hanka.workflows.matrices import as_matrix

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True, eq=False)
class PolynomialFit:
    """A fitted polynomial.

    Attributes
    ----------
    coefficients : ndarray
        Of plain powers, with the constant first. For several targets, a column for each.
    terms : list of str
        What each coefficient multiplies.
    degree : int
    penalty : float
    bound : Bound
        On the RMSE for new rows, from leaving each row out. Approximate.
    noise : ndarray
        The standard deviation of each target about the curve.
    """

    coefficients: Array
    terms: list[str]
    degree: int
    penalty: float
    bound: Bound
    noise: Array
    inputs: list[str]
    targets: list[str]
    _problem: Problem = field(repr=False)
    _weights: Array = field(repr=False)
    _root: Array = field(repr=False)
    _freedom: float = field(repr=False)

    @property
    def formula(self) -> str:
        """One line for each target, with as many digits as it takes to reproduce the curve."""
        problem, columns = self._problem, self.coefficients.reshape(len(self.terms), -1)
        reach = np.prod(abs(problem.X).max(axis=0) ** self._basis.powers, axis=1)
        cancelled = reach @ abs(columns) / (problem.y.std(axis=0) + 1e-300)
        lines = []
        for name, column, lost in zip(self.targets, columns.T, cancelled, strict=True):
            digits = int(np.clip(4 + np.log10(lost + 1), 6, 17))
            pairs = zip(column[1:], self.terms[1:], strict=True)
            rest = "".join(f" {'-' if c < 0 else '+'} {abs(c):.{digits}g} * {t}" for c, t in pairs)
            lines.append(f"{name} = {column[0]:.{digits}g}{rest}")
        return "\n".join(lines)

    def predict(self, x: Any) -> Array:
        """Evaluate the polynomial."""
        return self._shaped(self._terms(x) @ self._weights)

    def band(self, x: Any, coverage: float = 0.95) -> tuple[Array, Array]:
        """Give the Bayesian predictive band for new targets, given normal noise of one size."""
        terms = self._terms(x)
        doubt = np.sqrt(1 + np.square(terms @ self._root).sum(axis=1, keepdims=True))
        reach = scipy.special.stdtrit(self._freedom, (1 + coverage) / 2) * doubt * self.noise
        return self._shaped(terms @ self._weights - reach), self._shaped(
            terms @ self._weights + reach
        )

    @cached_property
    def by_degree(self) -> tuple[Array, Array, Array]:
        """Degrees, and their training and leave-one-out RMSE at this penalty."""
        X, y = self._problem.X, self._problem.y
        degrees = np.arange(max(self.degree, most_degree(X.shape[1], len(X))) + 1)
        problem = Problem(Basis.fit(X, int(degrees[-1])), X, y, self._problem.standardise)
        return degrees, *self._rmse(problem.errors(degrees, np.array([self.penalty])))

    @cached_property
    def by_penalty(self) -> tuple[Array, Array, Array]:
        """Penalties, and their training and leave-one-out RMSE at this degree."""
        penalties = usual_penalties(len(self._problem.y))[:-1]
        return penalties, *self._rmse(self._problem.errors(np.array([self.degree]), penalties))

    def plot(self) -> "Figure":
        """Draw the fit, and the training and held-out error against degree and ln(penalty)."""
        figure, (fit, degree, penalty) = charts.panels(3)
        X, y = self._problem.X, self._problem.y
        if X.shape[1] == 1:
            x = np.linspace(X.min(), X.max(), 400)
            charts.curve(fit, X[:, 0], y, x, self.predict(x), self.band(x))
            charts.label(fit, self.inputs[0], ", ".join(self.targets))
        else:
            charts.curve(fit, self.predict(X), y, ends := np.array([y.min(), y.max()]), ends)
            charts.label(fit, "fitted", ", ".join(self.targets))
        charts.path(degree, *self.by_degree, self.degree)
        charts.label(degree, "degree", "RMSE")
        penalties, *errors = self.by_penalty
        charts.path(
            penalty,
            np.log(penalties),
            errors[0],
            errors[1],
            np.log(self.penalty) if self.penalty else None,
        )
        charts.label(penalty, "ln λ", "RMSE")
        return figure

    def __repr__(self) -> str:
        return f"<polynomial of degree {self.degree}, penalty {self.penalty:.3g}: {self.formula}>"

    @property
    def _basis(self) -> Basis:
        return self._problem.basis.up_to(self.degree)

    def _terms(self, x: Any) -> Array:
        return self._basis(as_matrix(x, "x", len(self.inputs)))

    def _shaped(self, values: Array) -> Array:
        return values[:, 0] if self.coefficients.ndim == 1 else values

    def _rmse(self, sums: tuple[Array, Array]) -> tuple[Array, Array]:
        train, held_out = (np.sqrt(s.ravel() / len(self._problem.y)) for s in sums)
        return train, held_out
