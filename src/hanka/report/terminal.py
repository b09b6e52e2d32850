"""Results as a screen of plain sentences. Users' text is never read as markup or as a control."""

import math
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from hanka.errors import count, printable, quote, some
from hanka.evaluation.assessment import Assessment
from hanka.evaluation.bound import Bound
from hanka.model.model import Model
from hanka.report import decisions
from hanka.report.formatting import Line, figure, percent
from hanka.tasks.decision_rules import ThresholdRule
from hanka.tasks.metrics import METRICS

_STYLES = {"Warning": "bold yellow", "Result": "bold", "Advice": "bold", "Bound": "bold green"}
_PLURALS = {
    "number": "numbers",
    "category": "categories",
    "date": "dates",
    "text": "texts",
    "photo": "photos",
}


def show(lines: Iterable[Line], console: Console) -> None:
    """Print sentences beside their headings, each heading once."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    previous = None
    for heading, sentence in lines:
        style = _STYLES.get(heading, "") if heading != previous or heading == "Warning" else ""
        grid.add_row("" if heading == previous else heading, Text(printable(sentence), style))
        previous = heading
    for line in console.render_lines(grid, pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        console.print(text, soft_wrap=True)


def of_model(model: Model, brief: bool) -> list[Line]:
    """Describe a model. If `brief`, long lists are cut, so that it fits one screen."""
    training, target = model.training, model.schema.target
    split = f"{training.rows:,} to learn from and {training.sealed:,} sealed for the bound"
    rows = count(training.rows + training.sealed, "labelled row")
    goal = some(target.names) + model.objective.describe(6 if brief else 1000)
    lines = [
        ("Read", f"{training.origin}: {rows}, {split if training.sealed else 'none sealed'}"),
        *_columns(model, most=5 if brief else 20_000),
        ("Task", f"Predict {goal}: {model.task}, since {target.reason}".replace("since as", "as")),
        *_unlabelled(model),
        *_result(model.assessment, decisions.of_model(model)),
    ]
    if model.bound.source != "cross-validated":
        name, value = model.cross_validation.bound.metric, model.cross_validation.bound.estimate
        if isinstance(
            model.rule, ThresholdRule
        ):  # Its own figure is held to the limit in every run.
            name, value = "log_loss", model.cross_validation.metrics["log_loss"]
        compared = (
            f"cross-validated {METRICS[name].label} {figure(name, value)}, to compare runs by"
        )
        lines.append(("Metrics", compared))
    lines += decisions.of_assessment(model.assessment, brief)
    members = [
        f"{m.name} {m.share:.0%}" + ("" if brief else f" ({m.setting})")
        for m in model.blend.members
    ]
    if brief and len(members) > 6:
        members[5:] = [f"and {len(members) - 5} more"]
    stacked = ["and a second layer"] * bool(model.blend.correction)
    lines.append(("Blend", ", ".join(members + stacked) or "the constant guess"))
    encoders = dict.fromkeys(e.name for e in model.blend.blocks.encoders)
    lines += [("Encoder", encoder) for encoder in encoders]
    if not brief:
        for why in dict.fromkeys(training.unused.values()):
            names = [name for name, reason in training.unused.items() if reason == why]
            lines.append(("Unused", f"{_listed(names, 8)}: {why}"))
    return lines


def of_assessment(assessment: Assessment) -> list[Line]:
    """Describe results on held-out rows, with what casts doubt on them first."""
    return _result(assessment, []) + decisions.of_assessment(assessment, brief=False)


def _result(assessment: Assessment, rule: list[Line]) -> list[Line]:
    bound, name = assessment.bound, assessment.bound.metric
    label = METRICS[name].label[0].upper() + METRICS[name].label[1:]
    others = (
        f"{METRICS[m].label} {figure(m, value)}"
        for m, value in assessment.metrics.items()
        if m != name
    )
    rows = f"{bound.unit}; the best constant guess gets {figure(name, assessment.baseline)}"
    if name == "false_alarms":
        rows = f"negative {bound.unit}"
    return [
        *(("Note", n.message) for n in assessment.notices if not n.is_warning),
        *(("Warning", n.message) for n in assessment.notices if n.is_warning),
        *rule,
        ("Result", f"{label} {figure(name, bound.estimate)} on {bound.n:,} {bound.source} {rows}"),
        ("Bound", claim(bound)),
        *decisions.of_rates(assessment),
        ("Metrics", ", ".join(others)),
    ]


def claim(bound: Bound) -> str:
    """Say what a bound says."""
    if math.isinf(bound.upper):
        return f"None: it takes more than {count(bound.n, bound.unit[:-1])} to bound this metric"
    return (
        f"At most {figure(bound.metric, bound.upper, up=True)}, with {percent(bound.confidence)} "
        f"confidence ({bound.kind}), for {bound.assumes}"
    )


def _unlabelled(model: Model) -> list[Line]:
    """Say what was tried with the unlabelled rows, and what it gained."""
    training, name = model.training, model.objective.default_metric.name
    if not training.attempts:
        return [("Unlabelled", f"{count(training.spare, 'row')}, not tried")] * bool(training.spare)
    label, before = METRICS[name].label, figure(name, training.attempts[0].before)
    tried = (f"{a.method} {figure(name, a.after)}{' (used)' * a.used}" for a in training.attempts)
    verdict = "" if any(a.used for a in training.attempts) else "; none showed a gain"
    return [
        (
            "Unlabelled",
            f"{count(training.spare, 'row')}. Cross-validated {label} {before} without them",
        ),
        ("Unlabelled", f"With them: {', '.join(tried)}{verdict}"),
    ]


def _columns(model: Model, most: int) -> list[Line]:
    lines = []
    for role, plural in _PLURALS.items():
        if names := [column.name for column in model.schema.columns if column.role == role]:
            lines.append(
                (
                    "Columns",
                    f"{len(names):,} {plural if len(names) > 1 else role}: {_listed(names, most)}",
                )
            )
    if left_out := [f"{quote(c.name)[1:-1]} ({c.reason})" for c in model.schema.left_out]:
        lines.append(("Columns", f"{len(left_out):,} left out: {_listed(left_out, most)}"))
    return lines


def _listed(names: Sequence[str], most: int) -> str:
    if len(names) <= 2 * most and sum(map(len, names)) < 24 * most:
        return ", ".join(names)
    return ", ".join(name[:80] for name in names[:most]) + (
        f" and {len(names) - most:,} more" if len(names) > most else ""
    )
