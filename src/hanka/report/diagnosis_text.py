"""Diagnoses and comparisons as lines of text and as plain data."""

from dataclasses import asdict
from typing import Any

from hanka.diagnosis.diagnosis import Diagnosis
from hanka.errors import count, quote, some
from hanka.report import json_output, terminal
from hanka.report.formatting import Line, figure
from hanka.tasks.metrics import METRICS
from hanka.theory.forecast import TIMES
from hanka.workflows.compare import Comparison


def of_diagnosis(found: Diagnosis, goal: float | None) -> list[Line]:
    """Say what was measured, and end with what to do."""
    details, advice, metric = found.details, found.advice, found.forecast(2).metric
    loss = found.task.squared_metric.label
    loss = loss[0].upper() + loss[1:]
    lines = [
        ("Read", f"{found.origin}: {count(found.rows, 'training row')}, for {found.learner}"),
        *terminal.of_assessment(found.assessment),
        (
            "Causes",
            f"{loss} {found.risk:.4g} = variance {found.variance:.3g} + bias² at least "
            f"{found.bias2_floor:.3g} + noise at most {found.noise_ceiling:.3g}",
        ),
    ]
    if (ceiling := found.bayes_error_ceiling) is not None:
        lines.append(
            ("Causes", f"No model tried got below an error rate of {figure(metric, ceiling)}")
        )
    if found.separable is not None:
        lines.append(
            ("Causes", f"The classes are {'not ' * (not found.separable)}linearly separable")
        )
    for point in details.curve:
        training, held_out = (figure(metric, x or 0) for x in (point.training, point.held_out))
        lines.append(("Curve", f"{point.rows:,} rows: {training} in training, {held_out} held out"))
    for forecast in map(found.forecast, TIMES):
        middle, low, high = (
            figure(metric, x) for x in (forecast.estimate, forecast.low, forecast.high)
        )
        lines.append(
            ("Forecast", f"{forecast.times}× the labels: about {middle} (90% band {low} to {high})")
        )
    if goal is not None:
        needed = found.labels_needed(goal)
        answer = (
            f"takes about {needed:,} training rows"
            if needed
            else "is out of reach of 100× the labels"
        )
        lines.append(("Forecast", f"{figure(metric, goal)} {answer}"))
    rivals = ", ".join(f"{name} {figure(metric, value)}" for name, value in details.rivals.items())
    return [*lines, ("Models", rivals), ("Advice", advice.action), ("Advice", advice.evidence)]


def diagnosis_data(found: Diagnosis, goal: float | None = None) -> dict[str, Any]:
    """Describe a diagnosis for programs."""
    names = (
        "learner",
        "rows",
        "risk",
        "variance",
        "bias2_floor",
        "noise_ceiling",
        "bayes_error_ceiling",
    )
    advice = found.advice
    return (
        json_output.of_assessment(found.assessment)
        | {name: getattr(found, name) for name in names}
        | asdict(found.details)
        | {
            "forecasts": [asdict(found.forecast(times)) for times in TIMES],
            "labels_needed": None if goal is None else found.labels_needed(goal),
            "advice": {"kind": advice.kind, "action": advice.action, "evidence": advice.evidence},
        }
    )


def of_comparison(found: Comparison) -> list[Line]:
    """Name the best and those that may be as good, and list the leaders."""
    bound, name = found.bound, found.bound.metric
    result = f"{METRICS[name].label} {figure(name, bound.estimate)} on {bound.n:,} {bound.unit}"
    lines = [
        *(("Note", notice.message) for notice in found.notices),
        ("Result", f"{quote(found.best)} is the best of {len(found.losses):,}: {result}"),
        ("Bound", terminal.claim(bound)),
        ("Tied", some(found.tied, 10) or "none"),
    ]
    if gain := found.gain:
        sure = (
            f"at least {figure(name, gain.lower)} ({gain.kind})"
            if gain.lower > 0
            else "which may be chance"
        )
        lines.append(
            (
                "Gain",
                f"{figure(name, gain.estimate)} less {gain.loss} than {quote(gain.over)}, {sure}",
            )
        )
    leaders = list(found.losses.items())[:10]
    return lines + [("Leaders", f"{figure(name, loss):>9}  {column}") for column, loss in leaders]
