"""Results as a screen of plain sentences. Users' text is never read as markup or as a control."""

import math
from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from hanka.errors import count, printable, quote, some
from hanka.evaluation.assessment import Assessment
from hanka.evaluation.bound import Bound
from hanka.forecasting.forecaster import Forecaster
from hanka.model.model import Model
from hanka.model.provenance import Provenance
from hanka.report import decisions, forecast_text, monitoring_text
from hanka.report.formatting import Line, figure, percent
from hanka.tasks.decision_rules import ThresholdRule
from hanka.tasks.metrics import METRICS

_STYLES = {"Warning": "bold yellow", "Result": "bold", "Advice": "bold", "Bound": "bold green"}
_STYLES |= {"Verdict": "bold", "Degraded": "bold red"}
_ROLES = ("number", "category", "date", "text", "photo")
_PLURALS = {role: f"{role}s" for role in _ROLES} | {"category": "categories"}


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


def of_model(model: Model, brief: bool) -> Iterator[Line]:
    """Describe a model. If `brief`, long lists are cut, so that it fits one screen."""
    training, target, blend = model.training, model.schema.target, model.blend
    split = f"{training.rows:,} to learn from and {training.sealed:,} sealed for the bound"
    rows = count(training.rows + training.sealed, "labelled row")
    yield "Read", f"{training.origin}: {rows}, {split if training.sealed else 'none sealed'}"
    goal, most = (
        some(target.names) + model.objective.describe(6 if brief else 1000),
        5 if brief else 20_000,
    )
    if isinstance(model, Forecaster):
        yield from forecast_text.of_forecaster(model, most)
        task = f"Forecast {goal} up to {count(model.horizon, 'step')} ahead"
    else:
        yield from _columns(model, most)
        task = f"Predict {goal}: {model.task}, since {target.reason}".replace("since as", "as")
    if left_out := [f"{quote(c.name)[1:-1]} ({c.reason})" for c in model.schema.left_out]:
        yield "Columns", f"{len(left_out):,} left out: {_listed(left_out, most)}"
    yield "Task", task
    yield from _unlabelled(model)
    yield from _result(model.assessment, decisions.of_model(model))
    if model.bound.source not in ("cross-validated", "backtest"):
        name, value = model.cross_validation.bound.metric, model.cross_validation.bound.estimate
        if isinstance(model.rule, ThresholdRule):  # Its own figure is at the limit in every run.
            name, value = "log_loss", model.cross_validation.metrics["log_loss"]
        yield "Metrics", f"cross-validated {_named(name, value)}, to compare runs by"
    yield from decisions.of_assessment(model.assessment, brief)
    yield from forecast_text.of_steps(model.assessment, brief)
    members = [
        f"{m.name} {m.share:.0%}" + f" ({m.setting})" * bool(m.setting and not brief)
        for m in blend.members
    ]
    if brief and len(members) > 6:
        members[5:] = [f"and {len(members) - 5} more"]
    members += ["and a second layer"] * bool(blend.correction)
    yield "Blend", ", ".join(members) or "the constant guess"
    if not brief:
        yield from _leaderboard(model)
        yield from _provenance(training.provenance) if training.provenance else ()
    yield from dict.fromkeys(("Encoder", encoder.name) for encoder in blend.blocks.encoders)
    for why in () if brief else dict.fromkeys(training.unused.values()):
        names = [name for name, reason in training.unused.items() if reason == why]
        yield "Unused", f"{_listed(names, 8)}: {why}"


def _leaderboard(model: Model) -> Iterator[Line]:
    if not (ranked := model.training.leaderboard):
        return
    metric, width = ranked[0].metric, max(len(row.learner) for row in ranked)
    tested = "Backtest" if model.bound.source == "backtest" else "Cross-validated"
    yield "Ranking", f"{tested} {METRICS[metric].label} of each, on {ranked[0].rows:,} rows"
    for row in ranked:
        sizes = f"{figure(metric, row.loss):>9} {row.weight:>5.0%} {row.bytes / 1e6:>7.2f} MB"
        yield "Ranking", f"  {row.learner:<{width}} {sizes}" + "  worse than the best" * row.worse


def of_assessment(assessment: Assessment) -> list[Line]:
    """Describe results on held-out rows, with any verdict and what casts doubt on them first."""
    return [
        *monitoring_text.of_verdict(assessment),
        *_result(assessment, []),
        *decisions.of_assessment(assessment, brief=False),
        *forecast_text.of_steps(assessment, brief=False),
        *monitoring_text.of_periods(assessment),
    ]


def _provenance(made: Provenance) -> Iterator[Line]:
    given = " ".join(f"--{name.replace('_', '-')} {text}" for name, text in made.options.items())
    given = given.replace(" True", "")
    yield "Made", f"By hanka {made.version}, with {given or 'no options'}"
    size = f", {count(made.bytes, 'byte')}" * bool(made.bytes)
    yield (
        "Made",
        f"From {made.data}: {count(made.rows, 'row')}, {count(made.columns, 'column')}{size}",
    )
    yield "Made", f"SHA-256 {made.sha256}"


def _result(assessment: Assessment, rule: Iterable[Line]) -> Iterator[Line]:
    yield from (("Note", n.message) for n in assessment.notices if not n.is_warning)
    yield from (("Warning", n.message) for n in assessment.notices if n.is_warning)
    yield from rule
    bound, name = assessment.bound, assessment.bound.metric
    guess = "naive forecast" if assessment.steps else "constant guess"
    rows = f"{bound.unit}; the best {guess} gets {figure(name, assessment.baseline)}"
    rows = f"negative {bound.unit}" if name == "false_alarms" else rows
    said = f"{_named(name, bound.estimate)} on {bound.n:,} {bound.source} {rows}"
    yield "Result", said[0].upper() + said[1:]
    yield from (("Bound", claim(one)) for one in assessment.bounds)
    yield from (("Rates", decisions.rate_sentence(rate)) for rate in assessment.rates)
    others = (m for m in assessment.metrics if m != name and m not in assessment.intervals)
    yield "Metrics", ", ".join(_named(m, assessment.metrics[m]) for m in others)


def _named(metric: str, value: float) -> str:
    return f"{METRICS[metric].label} {figure(metric, value)}"


def claim(bound: Bound) -> str:
    """Say what a bound says."""
    if bound.has_long_tail:
        return f"None, for {bound.assumes}: the errors have too long a tail"
    if math.isinf(bound.upper):
        return f"None: it takes more than {count(bound.n, bound.unit[:-1])} to bound this metric"
    sure = f"with {percent(bound.confidence)} confidence ({bound.kind})"
    return f"At most {figure(bound.metric, bound.upper, up=True)}, {sure}, for {bound.assumes}"


def _unlabelled(model: Model) -> Iterator[Line]:
    """Say what was tried with the unlabelled rows, and what it gained."""
    attempts, name = model.training.attempts, model.objective.default_metric.name
    rows = count(model.training.spare, "row")
    if attempts:
        before = _named(name, attempts[0].before)
        yield "Unlabelled", f"{rows}. Cross-validated {before} without them"
        tried = (f"{a.method} {figure(name, a.after)}{' (used)' * a.used}" for a in attempts)
        verdict = "" if any(a.used for a in attempts) else "; none showed a gain"
        yield "Unlabelled", f"With them: {', '.join(tried)}{verdict}"
    elif model.training.spare:
        yield "Unlabelled", f"{rows}, not tried"


def _columns(model: Model, most: int) -> Iterator[Line]:
    for role, plural in _PLURALS.items():
        if names := [column.name for column in model.schema.columns if column.role == role]:
            noun = plural if names[1:] else role
            yield "Columns", f"{len(names):,} {noun}: {_listed(names, most)}"


def _listed(names: Sequence[str], most: int) -> str:
    if len(names) <= 2 * most and sum(map(len, names)) < 24 * most:
        return ", ".join(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(name[:80] for name in names[:most]) + rest
