"""Results as a screen of plain sentences. Users' text is never read as markup or as a control."""

from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.table import Table
from rich.text import Text

from hanka.errors import more, printable, some
from hanka.evaluation.assessment import Assessment
from hanka.forecasting.forecaster import Forecaster
from hanka.messages import joined, message, term, translate
from hanka.model.model import Model
from hanka.model.provenance import Provenance
from hanka.report import decisions, forecast_text, monitoring_text
from hanka.report.formatting import Line, about, aside, figure, label, listed, named
from hanka.report.summary import summarise
from hanka.schema.columns import describe_left_out
from hanka.schema.schema import Schema
from hanka.tasks.decision_rules import ThresholdRule
from hanka.tasks.inference import why_task

GAP = "", ""
"""An empty line, between the first screen and the details."""

_STYLES = {"Warning": "bold yellow", "Degraded": "bold red", "Expect": "green"}
_STYLES |= dict.fromkeys(("Verdict", "Advice", "Next"), "bold")
_ROLES = ("number", "category", "date", "text", "photo")
_PLURALS = {role: f"{role}s" for role in _ROLES} | {"category": "categories"}


def show(lines: Iterable[Line], console: Console, language: str = "en") -> None:
    """Print sentences beside their headings, each heading once."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    previous = None
    for heading, sentence in lines:
        style = _STYLES.get(heading, "") if heading != previous or heading == "Warning" else ""
        said = Text(printable(translate(sentence, language)), style)
        grid.add_row("" if heading == previous else translate(term(heading), language), said)
        previous = heading
    for line in console.render_lines(grid, pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        console.print(text, soft_wrap=True)


def of_model(model: Model, brief: bool) -> Iterator[Line]:
    """Sum up a model, and then describe it. If `brief`, long lists are cut."""
    training, blend, most = model.training, model.blend, 5 if brief else 20_000
    yield from summarise(model.assessment, model.schema, model, model.diagnosis).lines()
    yield GAP
    yield "Read", of_rows(model)
    yield from of_inputs(model.schema, model, most)
    target = some(model.schema.target.names)
    if isinstance(model, Forecaster):
        task = message("model.forecast", target=target, n=model.horizon)
    else:
        goal = target if brief else model.objective.describe(model.schema.target.names, 1_000)
        task = message("model.task", target=goal, why=why_task(model.schema.target))
    yield "Task", task
    yield from _unlabelled(model)
    yield from _result(model.assessment, decisions.of_model(model))
    if model.bound.source not in ("cross-validated", "backtest"):
        name, value = model.cross_validation.bound.metric, model.cross_validation.bound.estimate
        if isinstance(model.rule, ThresholdRule):  # Its own figure is at the limit in every run.
            name, value = "log_loss", model.cross_validation.metrics["log_loss"]
        yield "Metrics", message("model.compare_by", result=named(name, value))
    yield from decisions.of_assessment(model.assessment, brief)
    yield from forecast_text.of_steps(model.assessment, brief)
    yield "Blend", of_blend(model, brief)
    if not brief:
        yield from _leaderboard(model)
        yield from of_provenance(training.provenance) if training.provenance else ()
    yield from dict.fromkeys(("Encoder", encoder.name) for encoder in blend.blocks.encoders)
    for why in () if brief else dict.fromkeys(training.unused.values()):
        names = [term(name) for name, reason in training.unused.items() if reason == why]
        yield "Unused", about(listed(names, 8), term(why))


def of_assessment(assessment: Assessment) -> list[Line]:
    """Give the details of results on held-out rows."""
    return [
        *_result(assessment, []),
        *decisions.of_assessment(assessment, brief=False),
        *forecast_text.of_steps(assessment, brief=False),
        *monitoring_text.of_periods(assessment),
    ]


def of_inputs(schema: Schema, model: Model | None, most: int) -> Iterator[Line]:
    """Name up to so many columns of each role, and those that are left out."""
    if isinstance(model, Forecaster):
        yield from forecast_text.of_forecaster(model, most)
    else:
        yield from (("Columns", said) for said in of_columns(schema, most))
    yield from (("Columns", said) for said in describe_left_out(schema.left_out, 2 * most))


def of_rows(model: Model) -> str:
    """Say where the rows came from, and how they were split."""
    trained, sealed = model.training.rows, model.training.sealed
    code, origin = "model.sealed" if sealed else "model.unsealed", term(model.training.origin)
    return message(code, origin=origin, n=trained + sealed, trained=trained, sealed=sealed)


def of_columns(schema: Schema, most: int) -> Iterator[str]:
    """Name the columns of each role."""
    for role, plural in _PLURALS.items():
        if names := [column.name for column in schema.columns if column.role == role]:
            noun = term(plural if names[1:] else role)
            yield message("model.columns", n=len(names), role=noun, names=listed(names, most))


def of_blend(model: Model, brief: bool) -> str:
    """List the members, with their shares and, unless `brief`, their settings."""
    members = [
        aside(
            message("phrase.named", name=term(member.name), value=f"{member.share:.0%}"),
            "" if brief else term(member.setting),
        )
        for member in model.blend.members
    ]
    if brief and len(members) > 6:
        members = [more(joined(members[:5]), len(members) - 5)]
    members += [term("and a second layer")] * bool(model.blend.correction)
    return joined(members) or term("the constant guess")


def of_provenance(made: Provenance) -> Iterator[Line]:
    """Say how a model was made."""
    given = " ".join(f"--{name.replace('_', '-')} {text}" for name, text in made.options.items())
    options = given.replace(" True", "") or term("no options")
    yield "Made", message("model.made_by", version=made.version, options=options)
    data = message("model.made_from", data=term(made.data), rows=made.rows, columns=made.columns)
    yield "Made", joined([data, message("model.bytes", n=made.bytes)]) if made.bytes else data
    yield "Made", f"SHA-256 {made.sha256}"


def _leaderboard(model: Model) -> Iterator[Line]:
    if not (ranked := model.training.leaderboard):
        return
    metric = ranked[0].metric
    tested = term("backtest" if model.bound.source == "backtest" else "cross-validated")
    yield "Ranking", message("model.ranking", tested=tested, metric=label(metric), n=ranked[0].rows)
    for row in ranked:
        sizes = f"{figure(metric, row.loss):>11} {row.weight:>5.0%} {row.bytes / 1e6:>7.2f} MB  "
        name = aside(term(row.learner), term("worse than the best") if row.worse else "")
        yield "Ranking", joined([sizes, name], "none")


def _result(assessment: Assessment, rule: Iterable[Line]) -> Iterator[Line]:
    yield from (("Note", n.message) for n in assessment.notices if not n.is_warning)
    yield from rule
    bound, name = assessment.bound, assessment.bound.metric
    said = {"result": named(name, bound.estimate), "rows": decisions.counted(bound)}
    if name == "false_alarms":
        yield "Result", message("model.result", **said)
    else:
        guess = term("naive forecast" if assessment.steps else "constant guess")
        baseline = figure(name, assessment.baseline)
        yield "Result", message("model.beside", guess=guess, baseline=baseline, **said)
    yield from (("Bound", decisions.claim(one)) for one in assessment.bounds)
    yield from (("Rates", decisions.rate_sentence(rate)) for rate in assessment.rates)
    others = (m for m in assessment.metrics if m != name and m not in assessment.intervals)
    yield "Metrics", joined(named(m, assessment.metrics[m]) for m in others)


def _unlabelled(model: Model) -> Iterator[Line]:
    """Say what was tried with the unlabelled rows, and what it gained."""
    attempts, name = model.training.attempts, model.objective.default_metric.name
    if attempts:
        before = named(name, attempts[0].before)
        yield "Unlabelled", message("model.spare", n=model.training.spare, result=before)
        each = (
            aside(f"{a.method} {figure(name, a.after)}", term("used" * a.used)) for a in attempts
        )
        said = [message("model.with_spare", tried=joined(each))]
        said += [term("none showed a gain")] * (not any(a.used for a in attempts))
        yield "Unlabelled", joined(said, "semicolon")
    elif model.training.spare:
        yield "Unlabelled", message("model.spare_untried", n=model.training.spare)
