"""Weights, rules and polynomials as lines of text."""

import polars as pl

from hanka.classic.polyfit import PolynomialFit
from hanka.errors import quote
from hanka.messages import joined, message, term
from hanka.model.explanation import Explanation
from hanka.report.decisions import claim
from hanka.report.formatting import Line, about, figure


def of_explanation(found: Explanation | None, brief: bool) -> list[Line]:
    """List the largest weights or the commonest rules."""
    if found is None:
        return []
    table, most = found.table, 6 if brief else 200
    if found.kind == "words":
        return _words(table, most if brief else 15)[: 4 if brief else None]
    if found.kind == "rules":
        rules = zip(found.lines, table.head(most).rows(), strict=False)
        heading, lines = "Rules", [_rule(line, row, table.columns) for line, row in rules]
    elif table.width == 3:
        heading = "Weights"
        lines = [message("explain.weights", learner=found.learner, output=quote(table.columns[2]))]
        lines += [f"{w:+12.6g}  {name}" for name, _, w in table.head(most).rows()]
    else:
        heading, outputs = "Weights", table.columns[2:][: 4 if brief else None]
        most = 4 if brief else max(8, most // len(outputs))
        lines = [f"{name}: {_largest(table, name, most)}" for name in outputs]
    if (rest := len(table) - most) > 0:
        lines.append(message("explain.show_more" if brief else "explain.json_more", n=rest))
    return [(heading, line) for line in [*lines, found.remark] if line]


def of_polynomial(fit: PolynomialFit) -> list[Line]:
    """Give the formula, its error, and the errors of other degrees."""
    bound, penalty = fit.bound, f"{fit.penalty:.3g}"
    lines = [
        *(("Formula", line) for line in fit.formula.splitlines()),
        ("Chosen", message("explain.polynomial", degree=fit.degree, penalty=penalty)),
        (
            "Result",
            message("explain.left_out_in_turn", rmse=figure("rmse", bound.estimate), n=bound.n),
        ),
        ("Bound", claim(bound)),
        ("Degrees", message("explain.degrees")),
    ]
    for degree, train, held_out in zip(*fit.by_degree, strict=True):
        mark = "  <" * bool(degree == fit.degree)
        lines.append(("Degrees", f"{degree:6d}  {train:13.5g}  {held_out:13.5g}{mark}"))
    return lines


def _words(table: pl.DataFrame, most: int) -> list[Line]:
    groups = table.group_by("output", "column", maintain_order=True).head(most)
    several, lines = table["column"].n_unique() > 1, list[Line]()
    for (output, column), part in groups.partition_by("output", "column", as_dict=True).items():
        topic = message("explain.words_in", output=output, column=column) if several else output
        lines.append(("Words", about(topic, joined(part["word"]))))
    return lines


def _rule(condition: str, row: tuple[object, ...], names: list[str]) -> str:
    _, share, *outcome = row
    if names[2:] == ["then", "probability"]:
        then = term("abstain") if outcome[0] is None else f"{quote(outcome[0])} ({outcome[1]:.0%})"
    else:
        then = ", ".join(f"{name} = {x:.6g}" for name, x in zip(names[2:], outcome, strict=True))
    code = f"explain.{condition}" if condition in ("always", "otherwise") else "explain.rule"
    return message(code, condition=condition, then=then, share=f"{share:.1%}")


def _largest(table: pl.DataFrame, output: str, most: int) -> str:
    """List one output's most telling terms. `size` is that of a term's largest weight."""
    weights = table[:, 2:].to_numpy()
    column, sizes = table[output].to_numpy(), table["size"].to_numpy()
    telling = sizes[1:] * abs(column[1:]) / (abs(weights[1:]).max(axis=1) + 1e-300)
    rows = [0, *(1 + (-telling).argsort(kind="stable")[:most]).tolist()]
    return ", ".join(f"{table['term'][row]} {column[row]:+.4g}" for row in rows)
