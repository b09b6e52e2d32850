"""Results as a screen of plain sentences. Users' text is never read as markup or as a control."""

import math
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from rich.console import Console
from rich.table import Table
from rich.text import Text

from hanka.errors import count, printable, quote, some
from hanka.model.assessment import Assessment
from hanka.model.bound import Bound
from hanka.model.metrics import METRICS
from hanka.model.model import Model
from hanka.table.target import Classes

Line: TypeAlias = tuple[str, str]
"""A heading and a sentence."""

_STYLES = {"Warning": "bold yellow", "Result": "bold", "Advice": "bold", "Bound": "bold green"}
WARNINGS = ("leak", "group", "chance", "time", "learner")
_PLURALS = {
    "number": "numbers",
    "category": "categories",
    "date": "dates",
    "text": "texts",
    "photo": "photos",
}
LABELS = {"auc": "AUC", "r2": "R²"} | {name: metric.label for name, metric in METRICS.items()}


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
    goal = some(target.names)
    if isinstance(target, Classes):
        goal += f" as one of {some(target.labels, 6 if brief else 1000)}"
    lines = [
        ("Read", f"{training.origin}: {rows}, {split if training.sealed else 'none sealed'}"),
        *_columns(model, most=5 if brief else 20_000),
        ("Task", f"Predict {goal}: {target.task}, since {target.reason}".replace("since as", "as")),
        *of_assessment(model.assessment),
    ]
    if model.bound.source != "cross-validated":
        validated = model.cross_validation.bound
        value = figure(validated.metric, validated.estimate)
        lines.append(
            ("Metrics", f"cross-validated {LABELS[validated.metric]} {value}, to compare runs by")
        )
    members = [
        f"{m.name} {m.share:.0%}" + ("" if brief else f" ({m.setting})")
        for m in model.blend.members
    ]
    lines.append(("Blend", ", ".join(members) or "the constant guess"))
    encoders = dict.fromkeys(f"{e.model}@{e.revision[:7]}" for e in model.blend.blocks.encoders)
    lines += [("Encoder", encoder) for encoder in encoders]
    if not brief:
        lines += [("Unused", f"{name}: {why}") for name, why in training.unused.items()]
    return lines


def of_assessment(assessment: Assessment) -> list[Line]:
    """Describe results on held-out rows, with what casts doubt on them first."""
    bound, name = assessment.bound, assessment.bound.metric
    label = LABELS[name][0].upper() + LABELS[name][1:]
    others = (
        f"{LABELS[m]} {figure(m, value)}" for m, value in assessment.metrics.items() if m != name
    )
    return [
        *(("Note", n.message) for n in assessment.notices if n.kind not in WARNINGS),
        *(("Warning", n.message) for n in assessment.notices if n.kind in WARNINGS),
        (
            "Result",
            f"{label} {figure(name, bound.estimate)} on {bound.n:,} {bound.source} {bound.unit}; "
            f"the best constant guess gets {figure(name, assessment.baseline)}",
        ),
        ("Bound", claim(bound)),
        ("Metrics", ", ".join(others)),
    ]


def figure(metric: str, value: float, up: bool = False) -> str:
    """Write a figure to a sensible number of digits. A bound is rounded `up`, to stay true.

    >>> figure("error", 0.1234), figure("error", 0.1234, up=True), figure("rmse", 25123.4)
    ('12.3%', '12.4%', '25,123')
    """
    value, unit, digits = (100 * value, "%", 3) if metric == "error" else (value, "", 4)
    if not value or not 1e-6 < abs(value) < 1e15:
        return f"{value * (1.001 if up else 1):.4g}{unit}"
    places = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    if up:
        value = math.ceil(round(value * 10**places, 6)) / 10**places
    return f"{value:,.{places}f}{unit}"


def claim(bound: Bound) -> str:
    """Say what a bound says."""
    if math.isinf(bound.upper):
        return f"None: it takes more than {count(bound.n, bound.unit[:-1])} to bound this metric"
    return (
        f"At most {figure(bound.metric, bound.upper, up=True)}, with {100 * bound.confidence:g}% "
        f"confidence ({bound.kind}), for {bound.assumes}"
    )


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
