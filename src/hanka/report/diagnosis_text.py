"""Diagnoses and comparisons as lines of text and as plain data."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

from hanka.diagnosis.diagnosis import Diagnosis
from hanka.errors import count, quote, some
from hanka.report import json_output, terminal
from hanka.report.formatting import Line, figure
from hanka.tasks.metrics import METRICS
from hanka.theory.forecast import TIMES
from hanka.workflows.compare import Comparison

_FIGURES = ("risk", "variance", "bias2_floor", "noise_ceiling", "bayes_error_ceiling")


def of_diagnosis(found: Diagnosis, goal: float | None) -> Iterator[Line]:
    """Say what was measured, and end with what to do."""
    details, metric = found.details, found.task.default_metric.name
    shown, loss = partial(figure, metric), found.task.squared_metric.label
    yield "Read", f"{found.origin}: {count(found.rows, 'training row')}, for {found.learner}"
    yield from terminal.of_assessment(found.assessment)
    whole = f"{loss[0].upper()}{loss[1:]} {found.risk:.4g} = variance {found.variance:.3g}"
    rest = f"bias² at least {found.bias2_floor:.3g} + noise at most {found.noise_ceiling:.3g}"
    yield "Causes", f"{whole} + {rest}"
    if (ceiling := found.bayes_error_ceiling) is not None:
        yield "Causes", f"No model tried got below an error rate of {shown(ceiling)}"
    if found.separable is not None:
        yield "Causes", f"The classes are {'not ' * (not found.separable)}linearly separable"
    for point in details.curve:
        training, held_out = (shown(x or 0) for x in (point.training, point.held_out))
        yield "Curve", f"{point.rows:,} rows: {training} in training, {held_out} held out"
    for ahead in map(found.forecast, TIMES):
        middle, low, high = map(shown, (ahead.estimate, ahead.low, ahead.high))
        yield "Forecast", f"{ahead.times}× the labels: about {middle} (90% band {low} to {high})"
    if goal is not None and (needed := found.labels_needed(goal)):
        yield "Forecast", f"{shown(goal)} takes about {needed:,} training rows"
    elif goal is not None:
        yield "Forecast", f"{shown(goal)} is out of reach of 100× the labels"
    yield "Models", ", ".join(f"{name} {shown(value)}" for name, value in details.rivals.items())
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
    result = f"{METRICS[bound.metric].label} {shown(bound.estimate)} on {bound.n:,} {bound.unit}"
    yield from (("Note", notice.message) for notice in found.notices)
    yield "Result", f"{quote(found.best)} is the best of {len(found.losses):,}: {result}"
    yield "Bound", terminal.claim(bound)
    yield "Tied", some(found.tied, 10) or "none"
    if gain := found.gain:
        least = f"at least {shown(gain.lower)} ({gain.kind})"
        sure = least if gain.lower > 0 else "which may be chance"
        yield "Gain", f"{shown(gain.estimate)} less {gain.loss} than {quote(gain.over)}, {sure}"
    for column, loss in list(found.losses.items())[:10]:
        yield "Leaders", f"{shown(loss):>9}  {column}"
