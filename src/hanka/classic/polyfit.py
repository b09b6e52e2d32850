"""Fit a polynomial, choosing its degree and penalty if they are not given."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl
import scipy

from hanka import charts
from hanka.arrays import Array
from hanka.classic.degree_selection import Problem, usual_penalties
from hanka.classic.validation import as_matrix, check_lengths, column_names
from hanka.data.encoded import Encoded, Predictions
from hanka.errors import ColumnError, HankaError, OptionError, check_choice, quote
from hanka.evaluation.assessment import assess
from hanka.evaluation.bound import Bound
from hanka.io.source import Source, open_table
from hanka.learners.polynomial import Basis, most_degree
from hanka.messages import message, term
from hanka.schema.columns import NumberColumn
from hanka.table.missing import with_marks_blank
from hanka.table.raw import Reading
from hanka.tasks.regression import Regression

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PARTS = 10  # Each is judged by the degree and penalty that the others chose.
_LEAST_SURE = 10  # The most that a rival may magnify a left-out error, beside the chosen curve.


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
        On the RMSE within the range of the inputs, from leaving each row out. Approximate.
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
        """Give the Bayesian predictive band for new targets, given normal noise of one size.

        Returns
        -------
        tuple of numpy.ndarray
            The lower ends, and the upper ones.
        """
        terms = self._terms(x)
        doubt = np.sqrt(1 + np.square(terms @ self._root).sum(axis=1, keepdims=True))
        reach = scipy.special.stdtrit(self._freedom, (1 + coverage) / 2) * doubt * self.noise
        middle = terms @ self._weights
        return self._shaped(middle - reach), self._shaped(middle + reach)

    @cached_property
    def by_degree(self) -> tuple[Array, Array, Array]:
        """Degrees, and their training and leave-one-out RMSE at this penalty."""
        X = self._problem.X
        degrees = np.arange(max(self.degree, most_degree(X.shape[1], len(X))) + 1)
        problem = replace(self._problem, basis=Basis.fit(X, int(degrees[-1])))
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
        penalties, training, held_out = self.by_penalty
        chosen = np.log(self.penalty) if self.penalty else None
        charts.path(penalty, np.log(penalties), training, held_out, chosen)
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


def polyfit(
    x: Any,
    y: Any,
    degree: int | Sequence[int] | None = None,
    penalty: float | Sequence[float] | str | None = None,
    *,
    select: str = "loo",
    standardise: bool = False,
) -> PolynomialFit:
    """Minimise the squared error plus `penalty` times the squared coefficients, bar the constant.

    Parameters
    ----------
    x, y : array of shape (n,), or (n, inputs) and (n, targets)
    degree : int or list of int, optional
        The degree, or those to choose from. By default up to 12, as the rows allow.
    penalty : float, list of float or "auto", optional
        By default it is chosen, unless one degree is given and `select` is "loo": then it is 0.
    select : {"loo", "evidence"}
        Choose by exact leave-one-out error, or by the Bayesian evidence.
    standardise : bool
        Penalise the coefficients of x's standard scores, so that its units do not matter.

    Examples
    --------
    >>> fit = polyfit([0, 1, 2, 3, 4, 5], [1, 2, 7, 16, 29, 46])
    >>> fit.degree, fit.formula
    (2, 'y = 1 - 1 * x + 2 * x^2')
    """
    check_choice("selection", select, ["loo", "evidence"])
    X, Y = as_matrix(x, "x"), as_matrix(y, "y")
    check_lengths(X, Y)
    rows = Encoded.of_arrays(X, Y)
    kept, merged_into = rows.merged()  # A copy that stays in would give a row away when it is out.
    kept, merged_into = np.sort(kept), np.argsort(np.argsort(kept))[merged_into]
    X, Y, copies = rows.inputs.values[kept], rows.truth[kept], len(rows) / len(kept)
    if (n := len(Y)) < 2:
        raise HankaError("It takes two or more rows to fit a polynomial.")
    if penalty is None and degree is not None and np.ndim(degree) == 0 and select == "loo":
        penalty = 0
    degrees = _choices("degree", degree, np.arange(most_degree(X.shape[1], n) + 1), whole=True)
    penalties = _choices("penalty", penalty, usual_penalties(n) * copies, whole=False)
    problem = Problem(Basis.fit(X, int(degrees[-1])), X, Y, standardise, copies)
    if len(degrees) == 1 and not penalties.any():
        _check_settled(problem, int(degrees[0]))

    _, errors = problem.errors(degrees, penalties, parts := min(_PARTS, n))
    errors = np.maximum(errors, 1e-27 * np.square(Y).sum())  # Below this is only rounding.

    def best(costs: Array) -> tuple[int, float]:
        """Take the lowest degree, and then the least penalty, that has the least cost."""
        near = costs == costs.min()
        at = int(near.any(axis=0).argmax())
        return int(degrees[at]), float(penalties[near[:, at].argmax()])

    chosen = best(errors.sum(axis=0) if select == "loo" else -problem.evidence(degrees, penalties))

    # Each part is judged by what the others would choose. Where that is far less sure of a row than
    # the chosen curve is, as a high degree is of the outermost, its error says nothing of this one.
    gaps, sureness = problem.left_out(np.arange(n), *chosen)
    for part in range(parts):
        if (rival := best(np.delete(errors, part, 0).sum(axis=0))) != chosen:
            found, own = problem.left_out(at := np.arange(part, n, parts), *rival)
            gaps[at] = np.where(own * _LEAST_SURE >= sureness[at], found, gaps[at])

    basis, (W, root) = problem.basis.up_to(chosen[0]), problem.solution(*chosen)
    if copies > 1:  # They choose nothing, but the squared error is still that of every row.
        W, _ = Problem(problem.basis, rows.inputs.values, rows.truth, standardise).solution(*chosen)
    coefficients, W, terms = (basis.in_powers() @ W).astype(float), W.astype(float), basis(X)
    leverage = np.square(terms @ root).sum(axis=1, keepdims=True)
    freedom = max(n - leverage.sum(), 1e-9)
    noise = np.sqrt(np.square(Y - terms @ W).sum(axis=0) / freedom)
    expected = noise / np.sqrt(np.maximum(1 - leverage, 1e-10))
    inputs = column_names(x, X.shape[1])
    return PolynomialFit(
        coefficients=coefficients[:, 0] if np.ndim(y) == 1 else coefficients,
        terms=basis.names(inputs),
        degree=chosen[0],
        penalty=chosen[1],
        bound=_bound(rows, gaps[merged_into], expected[merged_into]),
        noise=noise,
        inputs=inputs,
        targets=column_names(y, Y.shape[1], "y"),
        _problem=problem,
        _weights=W,
        _root=root,
        _freedom=freedom,
    )


def read_points(
    data: Source, x: Sequence[str], y: Sequence[str], **reading: Unpack[Reading]
) -> tuple[Any, Any, list[str]]:
    """Read columns of numbers as two frames, with notes on the rows that were left out."""
    table = open_table(data, reading, [*x, *y])
    table = with_marks_blank(table, apart=set(table.frame.columns) - set(table.named([*x, *y])))
    columns = {}
    for name in (*x, *y):
        column = NumberColumn.fit(cells := table.column(name), table)[0]
        parsed = NumberColumn(name, unit=column.unit).parse(cells, table)
        if cells.name in columns:
            raise ColumnError("Column {column} is named twice.", column=quote(cells.name))
        if len(parsed.strays):
            row = int(parsed.strays[0])
            raise ColumnError(
                "Column {column} should hold numbers, but {row} holds {cell}. Correct it, or "
                "leave it blank to skip that row.",
                column=quote(cells.name), row=table.where(row), cell=quote(cells[row]),
            )  # fmt: skip
        columns[cells.name] = parsed.values
    frame = pl.DataFrame(columns).drop_nans()
    if len(frame) < 2:
        raise ColumnError(
            "{table} has {n:row} with all these numbers.", table=table.origin, n=len(frame)
        )
    blanks = len(table) - len(frame)
    notes = [
        *table.notes,
        *[term("Left out {blanks:row} with a blank.", blanks=blanks)] * bool(blanks),
    ]
    return frame[:, : len(x)], frame[:, len(x) :] if len(y) > 1 else frame[:, -1], notes


def _bound(rows: Encoded, gaps: Array, expected: Array) -> Bound:
    """Bound the RMSE from each row's error when left out, and the size that it would usually be.

    A high degree is chosen just when the outermost rows happen to be predicted well. Those rows
    count at their usual error. Beyond them, nothing here shows how far a polynomial strays.
    """
    rows = replace(rows, caveat=message("assumes.in_range"))
    outermost, task = expected > 1.3 * expected.min(axis=0), Regression.of(range(gaps.shape[1]))
    found, cautious = (
        assess(Predictions(rows, rows.truth - g, "cross-validated"), task, None, 0.95).bound
        for g in (gaps, np.where(outermost, np.maximum(abs(gaps), expected), gaps))
    )
    return replace(found, upper=max(found.upper, cautious.upper))


def _choices(option: str, given: Any, usual: Array, whole: bool) -> Array:
    if given is None or (isinstance(given, str) and given == "auto"):
        return np.unique(usual)
    try:
        values = np.unique(np.asarray(given, float))
    except (TypeError, ValueError):
        values = np.zeros(0)
    usable = len(values) and np.isfinite(values).all() and values[0] >= 0
    if not usable or (whole and (values % 1).any()):
        kind = term("a whole number of 0 or more") if whole else term("a number of 0 or more")
        raise OptionError(
            "The {option} should be {should_be}, not {value}.",
            option=term(option),
            should_be=kind,
            value=quote(given),
        )
    return values


def _check_settled(problem: Problem, degree: int) -> None:
    """Refuse a fit for which many polynomials are equally good."""
    if abs(problem.solution(degree, 0)[1]).max() * len(problem.y) ** 0.5 > 3e10:
        raise OptionError(
            "These rows do not settle the {n} coefficients of degree {degree}: too few differ, or "
            "inputs move as one. Lower the degree, or give a penalty.",
            n=len(problem.basis.powers), degree=degree,
        )  # fmt: skip
