"""Fit a polynomial, choosing its degree and penalty if they are not given."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.errors import ColumnError, HankaError, OptionError, check_choice, count, quote
from hanka.learners.polynomial import Basis, most_degree
from hanka.model.bound import Bound, HeldOut, bound
from hanka.model.metrics import METRICS
from hanka.selection.degree import Problem, usual_penalties
from hanka.table.columns import NumberColumn
from hanka.table.raw import Reading
from hanka.table.source import Source, open_table
from hanka.table.splits import Structure
from hanka.workflows.matrices import as_matrix, check_lengths, column_names
from hanka.workflows.polynomial_fit import PolynomialFit

_PARTS = 10  # Each is judged by the degree and penalty that the others chose.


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
    X, Y = as_matrix(x, "x").copy(), as_matrix(y, "y").copy()
    check_lengths(X, Y)
    if (n := len(Y)) < 2:
        raise HankaError("It takes two or more rows to fit a polynomial.")
    if penalty is None and degree is not None and np.ndim(degree) == 0 and select == "loo":
        penalty = 0
    degrees = _choices("degree", degree, np.arange(most_degree(X.shape[1], n) + 1), whole=True)
    penalties = _choices("penalty", penalty, usual_penalties(n), whole=False)
    problem = Problem(Basis.fit(X, int(degrees[-1])), X, Y, standardise)
    if len(degrees) == 1 and not penalties.any():
        _check_settled(problem, int(degrees[0]))

    _, errors = problem.errors(degrees, penalties, parts := min(_PARTS, n))
    errors = np.maximum(errors, 1e-27 * np.square(Y).sum())  # Below this is only rounding.

    def best(costs: Array) -> tuple[int, float]:
        """Take the lowest degree, and then the least penalty, that has the least cost."""
        near = costs == costs.min()
        at = int(near.any(axis=0).argmax())
        return int(degrees[at]), float(penalties[near[:, at].argmax()])

    predicted = np.empty_like(Y)
    for part in range(parts):
        rows = np.arange(part, n, parts)
        predicted[rows] = problem.left_out(rows, *best(np.delete(errors, part, 0).sum(axis=0)))
    chosen = best(errors.sum(axis=0) if select == "loo" else -problem.evidence(degrees, penalties))

    basis, (W, root) = problem.basis.up_to(chosen[0]), problem.solution(*chosen)
    coefficients, W, terms = (basis.in_powers() @ W).astype(float), W.astype(float), basis(X)
    leverage = np.square(terms @ root).sum(axis=1, keepdims=True)
    freedom = max(n - leverage.sum(), 1e-9)
    noise = np.sqrt(np.square(Y - terms @ W).sum(axis=0) / freedom)
    inputs = column_names(x, X.shape[1])
    return PolynomialFit(
        coefficients=coefficients[:, 0] if np.ndim(y) == 1 else coefficients,
        terms=basis.names(inputs),
        degree=chosen[0],
        penalty=chosen[1],
        bound=_bound(Y - predicted, noise / np.sqrt(np.maximum(1 - leverage, 1e-10))),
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
    columns = {}
    for name in (*x, *y):
        parsed = NumberColumn(name).parse(cells := table.column(name), table)
        if cells.name in columns:
            raise ColumnError(f"Column {quote(cells.name)} is named twice.")
        if len(parsed.strays):
            row = int(parsed.strays[0])
            raise ColumnError(
                f"Column {quote(cells.name)} should hold numbers, but {table.where(row)} holds "
                f"{quote(cells[row])}. Correct it, or leave it blank to skip that row."
            )
        columns[cells.name] = parsed.values
    frame = pl.DataFrame(columns).drop_nans()
    if len(frame) < 2:
        raise ColumnError(f"{table.origin} has {count(len(frame), 'row')} with all these numbers.")
    blanks = len(table) - len(frame)
    notes = [*table.notes, *[f"Left out {count(blanks, 'row')} with a blank."] * bool(blanks)]
    return frame[:, : len(x)], frame[:, len(x) :] if len(y) > 1 else frame[:, -1], notes


def _bound(gaps: Array, expected: Array) -> Bound:
    """Bound the RMSE from each row's error when left out, and the size that it would usually be.

    A high degree is chosen just when the outermost rows happen to be predicted well. Those rows
    count at their usual error, which is how new rows beyond them will fare.
    """
    outermost = expected > 1.3 * expected.min(axis=0)
    found, cautious = (
        bound(METRICS["rmse"], HeldOut(g, np.zeros_like(g), Structure(), "cross-validated"), 0.95)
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
    if not (len(values) and np.isfinite(values).all() and values[0] >= 0) or (
        whole and (values % 1).any()
    ):
        raise OptionError(
            f"The {option} should be a {'whole ' * whole}number of 0 or more, not {quote(given)}."
        )
    return values


def _check_settled(problem: Problem, degree: int) -> None:
    """Refuse a fit for which many polynomials are equally good."""
    if abs(problem.solution(degree, 0)[1]).max() * len(problem.y) ** 0.5 > 3e10:
        raise OptionError(
            f"These rows do not settle the {len(problem.basis.powers)} coefficients of degree "
            f"{degree}: too few differ, or inputs move as one. Lower the degree, or give a penalty."
        )
