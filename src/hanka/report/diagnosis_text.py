"""Diagnoses and comparisons as lines of text and as plain data."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

from hanka.diagnosis.diagnosis import Diagnosis
from hanka.errors import quote, some
from hanka.messages import joined, message, term
from hanka.report import decisions, json_output, terminal
from hanka.report.formatting import Line, figure, label, named
from hanka.report.summary import summarise
from hanka.theory.forecast import TIMES
from hanka.workflows.compare import Comparison

_FIGURES = ("risk", "variance", "bias2_floor", "noise_ceiling", "bayes_error_ceiling")


def of_diagnosis(found: Diagnosis, goal: float | None) -> Iterator[Line]:
    """Sum up, say what was measured, and end with the advice and its evidence."""
    details, metric = found.details, found.task.default_metric.name
    shown, learner = partial(figure, metric), term(found.learner)
    yield from summarise(found.assessment, found.schema, diagnosis=found).lines()
    yield terminal.GAP
    yield "Read", message("causes.read", origin=term(found.origin), n=found.rows, learner=learner)
    yield from terminal.of_assessment(found.assessment)
    parts = {"variance": found.variance, "bias": found.bias2_floor, "noise": found.noise_ceiling}
    said = {name: f"{value:.3g}" for name, value in parts.items()}
    loss = label(found.task.squared_metric.name)
    yield "Causes", message("causes.parts", loss=loss, risk=f"{found.risk:.4g}", **said)
    if (ceiling := found.bayes_error_ceiling) is not None and ceiling < found.curve[-1].held_out:
        yield "Causes", message("causes.ceiling", error=shown(ceiling))
    if found.separable is not None:
        yield "Causes", message("causes.separable" if found.separable else "causes.inseparable")
    for point in details.curve:
        training, held_out = (shown(x or 0) for x in (point.training, point.held_out))
        yield "Curve", message("causes.point", n=point.rows, training=training, held_out=held_out)
    for ahead in map(found.forecast, TIMES):
        said = {name: shown(getattr(ahead, name)) for name in ("estimate", "low", "high")}
        yield "Forecast", message("causes.forecast", times=ahead.times, **said)
    if goal is not None:
        code = "causes.needed" if (needed := found.labels_needed(goal)) else "causes.out_of_reach"
        yield "Forecast", message(code, goal=shown(goal), n=needed or 0)
    rivals = details.rivals.items()
    yield "Models", joined(message("phrase.named", name=term(n), value=shown(x)) for n, x in rivals)
    yield "Advice", found.advice.action
    yield "Advice", found.advice.evidence


def diagnosis_data(found: Diagnosis, goal: float | None = None) -> dict[str, Any]:
    """Describe a diagnosis for programs."""
    return {
        **json_output.of_assessment(found.assessment),
        **{name: getattr(found, name) for name in ("learner", "rows", *_FIGURES)},
        **asdict(found.details),
        "forecasts": [asdict(found.forecast(times)) for times in TIMES],
        "labels_needed": None if goal is None else found.labels_needed(goal),
        "advice": {name: getattr(found.advice, name) for name in ("kind", "action", "evidence")},
    }


def of_comparison(found: Comparison) -> Iterator[Line]:
    """Name the best and those that may be as good, and list the leaders."""
    bound, shown = found.bound, partial(figure, found.bound.metric)
    said = {"result": named(bound.metric, bound.estimate), "n": bound.n, "unit": term(bound.unit)}
    yield from (("Note", notice.message) for notice in found.notices)
    yield "Result", message("compare.best", best=quote(found.best), tried=len(found.losses), **said)
    yield "Bound", decisions.claim(bound)
    yield "Tied", some(found.tied, 10) or term("none")
    if gain := found.gain:
        code = "compare.gain" if gain.lower > 0 else "compare.chance"
        said = {"gain": shown(gain.estimate), "lower": shown(gain.lower), "kind": term(gain.kind)}
        yield "Gain", message(code, loss=term(gain.loss), over=quote(gain.over), **said)
    for column, loss in list(found.losses.items())[:10]:
        yield "Leaders", f"{shown(loss):>9}  {column}"
