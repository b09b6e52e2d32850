"""Sections on how a result was made: the methods, the data and the command."""

from collections.abc import Iterator
from importlib.metadata import version

from hanka.evaluation.assessment import Assessment
from hanka.evaluation.leaderboard import Standing
from hanka.messages import message, term
from hanka.model.model import Model
from hanka.report import terminal
from hanka.report.blocks import Bar, Bars, Block, Code, Pairs, Section
from hanka.report.formatting import Line, aside, label
from hanka.report.sections.results import explained
from hanka.schema.schema import Schema

_LIBRARIES = ("hanka", "numpy", "scikit-learn", "lightgbm")
_MOST_NAMES, _MOST_NOTES, _MOST_METHODS = 40, 100, 20


def of_methods(model: Model, rows: str) -> Iterator[Section]:
    """Compare the candidates, and any ways to use unlabelled rows."""
    training = model.training
    if len(ranked := training.leaderboard[:_MOST_METHODS]) > 1 and (best := ranked[0].loss) > 0:
        bars = [_method(row, row.loss / best) for row in ranked]
        metric = aside(label(ranked[0].metric), explained(ranked[0].metric))
        blocks: list[Block] = [
            message("methods.intro", metric=metric),
            Bars.of(bars, is_share=True),
        ]
        yield Section("The methods that were tried", rows, blocks)
    if training.attempts and (alone := training.attempts[0].before):
        bars = [Bar(term("labels alone"), "100%", 1, is_rival=True)]
        for a in training.attempts:
            share = a.after / alone
            bars.append(
                Bar(a.method, f"{share:.0%}", share, None, term("used" * a.used), not a.used)
            )
        metric = label(model.objective.default_metric.name)
        intro = message("methods.spare", n=training.spare, metric=metric)
        yield Section("Unlabelled rows", rows, [intro, Bars.of(bars, is_share=True)])


def of_data(found: Assessment, schema: Schema | None, model: Model | None) -> Section:
    """Account for the rows and the columns."""
    lines = [*_rows(found, model)] if model else []
    lines += terminal.of_inputs(schema, model, _MOST_NAMES) if schema else ()
    notes = [term(n.message) for n in found.notices if not n.is_warning][:_MOST_NOTES]
    lines += [
        ("Note", note) for note in notes or [term("Nothing was skipped, merged or repeated.")]
    ]
    return Section("The data", "", [Pairs(lines)])


def to_reproduce(command: str, model: Model | None) -> Section:
    """Give the command, the data's hash, the blend and the libraries."""
    lines = [("Blend", terminal.of_blend(model, brief=False))] if model else []
    if model and (made := model.training.provenance):
        lines += terminal.of_provenance(made)
    lines.append(("Made", ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)))
    return Section("To reproduce", "", [*[Code(command)] * bool(command), Pairs(lines)])


def _method(row: Standing, share: float) -> Bar:
    remark = message("methods.weight", share=f"{row.weight:.0%}") if 0 < row.weight < 1 else ""
    return Bar(term(row.learner), f"{share:.1%}", share, None, remark, is_rival=not row.weight)


def _rows(found: Assessment, model: Model) -> Iterator[Line]:
    training = model.training
    yield "Read", terminal.of_rows(model)
    total = training.sealed if found.bound.source == "sealed" else training.rows
    if (rows := found.held_out) and not found.steps and len(rows.truth) < total:
        yield "Read", message("data.fewer", n=len(rows.truth), total=total)
