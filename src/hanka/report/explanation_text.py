"""Weights, rules and polynomials as lines of text."""

import polars as pl

from hanka.classic.polyfit import PolynomialFit
from hanka.errors import count, quote
from hanka.model.explanation import Explanation
from hanka.report.formatting import Line, figure
from hanka.report.terminal import claim


def of_explanation(found: Explanation | None, brief: bool) -> list[Line]:
    """List the largest weights or the commonest rules."""
    if found is None:
        return []
    table, most = found.table, 6 if brief else 200
    if found.kind == "words":
        groups = table.group_by("output", "column", maintain_order=True).head(most if brief else 15)
        several = table["column"].n_unique() > 1
        parts = groups.partition_by("output", "column", as_dict=True)
        return [
            ("Words", f"{output}{f', in {column}' * several}: {', '.join(part['word'])}")
            for (output, column), part in parts.items()
        ][: 4 if brief else None]
    if found.kind == "rules":
        heading, lines = "Rules", [_rule(row, table.columns) for row in table.head(most).rows()]
    elif table.width == 3:
        heading = "Weights"
        lines = [f"Of {found.learner}, for {quote(table.columns[2])}, most telling first:"]
        lines += [f"{w:+12.6g}  {term}" for term, _, w in table.head(most).rows()]
    else:
        heading, outputs = "Weights", table.columns[2:][: 4 if brief else None]
        most = 4 if brief else max(8, most // len(outputs))
        lines = [f"{name}: {_largest(table, name, most)}" for name in outputs]
    if (rest := len(table) - most) > 0:
        where = "`hanka show` lists more" if brief else "--json lists up to 5,000"
        lines.append(f"and {rest:,} more; {where}")
    return [(heading, line) for line in [*lines, found.remark] if line]


def of_polynomial(fit: PolynomialFit) -> list[Line]:
    """Give the formula, its error, and the errors of other degrees."""
    bound, rmse = fit.bound, figure("rmse", fit.bound.estimate)
    lines = [("Formula", line) for line in fit.formula.splitlines()]
    lines.append(("Chosen", f"degree {fit.degree}, penalty {fit.penalty:.3g}"))
    lines.append(("Result", f"RMSE {rmse} on {count(bound.n, 'row')}, each left out in turn"))
    lines += [("Bound", claim(bound)), ("Degrees", "degree  training RMSE  held-out RMSE")]
    for degree, train, held_out in zip(*fit.by_degree, strict=True):
        mark = "  <" * bool(degree == fit.degree)
        lines.append(("Degrees", f"{degree:6d}  {train:13.5g}  {held_out:13.5g}{mark}"))
    return lines


def _rule(row: tuple[object, ...], names: list[str]) -> str:
    condition, share, *outcome = row
    if names[2:] == ["then", "probability"]:
        then = "abstain" if outcome[0] is None else f"{quote(outcome[0])} ({outcome[1]:.0%})"
    else:
        then = ", ".join(f"{name} = {x:.6g}" for name, x in zip(names[2:], outcome, strict=True))
    start = condition if condition in ("always", "otherwise") else f"if {condition}"
    return f"{start}: {then}, {share:.1%} of rows"


def _largest(table: pl.DataFrame, output: str, most: int) -> str:
    """List one output's most telling terms. `size` is that of a term's largest weight."""
    weights = table[:, 2:].to_numpy()
    column, sizes = table[output].to_numpy(), table["size"].to_numpy()
    telling = sizes[1:] * abs(column[1:]) / (abs(weights[1:]).max(axis=1) + 1e-300)
    rows = [0, *(1 + (-telling).argsort(kind="stable")[:most]).tolist()]
    return ", ".join(f"{table['term'][row]} {column[row]:+.4g}" for row in rows)
