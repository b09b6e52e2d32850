"""The first screen, of the terminal and of a page: what a result means, in plain words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from hanka.evaluation.assessment import Assessment
from hanka.forecasting.forecaster import Forecaster
from hanka.messages import catalogue, joined, message, term
from hanka.model.model import Model
from hanka.report import decisions, monitoring_text
from hanka.report.formatting import Line, figure, label, quoted
from hanka.schema.schema import Schema

if TYPE_CHECKING:
    from hanka.diagnosis.diagnosis import Diagnosis

Tone = Literal["good", "doubtful", "bad"]

_LEAST_GAIN = 0.02
_MOST_CLASSES = 4
_GUESSES = {
    "error": "wrong",
    "answered_error": "wrong",
    "cost": "cost",
    "rmse": "off",
    "mae": "off",
}


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Sentences that answer a reader's first questions. The first `verdict` leads."""

    tone: Tone
    verdict: list[Line]
    predicts: str
    expect: list[str]
    guessing: str
    warnings: list[str]
    caution: str
    next: str

    def lines(self) -> list[Line]:
        """Put each sentence that there is beside its heading."""
        found = [
            *self.verdict, ("Predicts", self.predicts), *(("Expect", s) for s in self.expect),
            ("Guessing", self.guessing), *(("Warning", s) for s in self.warnings),
            ("Caution", self.caution), ("Next", self.next),
        ]  # fmt: skip
        return [line for line in found if line[1]]


def summarise(
    found: Assessment,
    schema: Schema | None = None,
    model: Model | None = None,
    diagnosis: "Diagnosis | None" = None,
) -> Summary:
    """Sum up an assessment. All its figures are that one's, but for a diagnosis's relative gain."""
    tone, verdict, advice = _judged(found)
    if found.degraded:
        tone, advice = "bad", message("next.refit")
    elif found.verdict and found.verdict.beats_trivial:
        tone, advice = "good", message("next.keep")
    elif found.verdict:
        tone, advice = "doubtful", message("next.more")
    elif diagnosis and not advice:
        advice = advised(diagnosis)
    checked = sorted(monitoring_text.of_verdict(found), key=lambda line: line[0] != "Degraded")
    said = ("degraded.trivial", "chance.constant", "chance.naive") if checked else ()
    return Summary(
        tone=tone,
        verdict=checked or [("Verdict", verdict)],
        predicts=_predicts(found, schema, model),
        expect=list(_expected(found, model)),
        guessing=_guessing(found, model),
        warnings=[term(n.message) for n in found.notices if n.is_warning and n.code not in said],
        caution=message(f"caution.{found.bound.kind}", tested=tested(found)),
        next=advice or _usual_step(found, model),
    )


def tested(found: Assessment) -> str:
    """Say which rows an assessment is of."""
    bound, rows = found.bound, found.held_out
    n = rows.units if rows and bound.source != "training" else bound.n
    return message(f"tested.{bound.source}", n=n, unit=term(bound.unit))


def advised(diagnosis: "Diagnosis") -> str:
    """Give the advice, with what more rows would buy if that is its reason."""
    advice = diagnosis.advice
    if advice.kind not in ("more_labels", "better_columns", "cannot_tell"):
        return advice.action
    gain, low, high = (f"{share:.0%}" for share in diagnosis.gain(4))
    return joined([advice.action, message("next.gain", gain=gain, low=low, high=high)], "space")


def _judged(found: Assessment) -> tuple[Tone, str, str]:
    """Give a verdict, and any next step that follows from it alone."""
    bound = found.bound
    if any(notice.kind == "leak" for notice in found.notices):
        return "doubtful", message("verdict.leak"), message("next.leak")
    if not found.beats_baseline:
        code = "verdict.naive" if found.steps else "verdict.useless"
        return "bad", message(code), message("next.useless")
    if bound.metric == "false_alarms" and found.rates:
        recall = figure("error", 1 - found.rates[0].estimate)
        return "good", message("verdict.detects", recall=recall, label=quoted(found.positive)), ""
    gain = 1 - bound.estimate / found.baseline if found.baseline else 0
    if not gain >= _LEAST_GAIN and "log_loss" in found.metrics:
        return "doubtful", message("verdict.ranks"), ""
    said = f"{min(max(gain, 0), 0.99 if bound.estimate else 1):.0%}"
    if found.steps:
        return "good", message("verdict.forecasts", gain=said), ""
    is_clear = bound.upper < found.baseline or gain > 0.25
    code = "verdict.good" if is_clear else "verdict.modest"
    return "good" if is_clear else "doubtful", message(code, gain=said), ""


def _predicts(found: Assessment, schema: Schema | None, model: Model | None) -> str:
    if not (schema and (task := model.objective if model else found.task)):
        return ""
    if isinstance(model, Forecaster):
        target, step = quoted(schema.target.names[0]), model.reader.frequency.name
        return message("predicts.ahead", target=target, n=model.horizon, step=step)
    return task.describe(schema.target.names, _MOST_CLASSES)


def _expected(found: Assessment, model: Model | None) -> Iterator[str]:
    bound, *others = found.bounds
    name, plain = bound.metric, catalogue()["expect"]
    if "answered" in found.metrics:
        yield message("outlook.answered", share=figure("error", found.metrics["answered"]))
    code = f"expect.{name}" if name in plain else "outlook.other"
    expected = message(code, metric=label(name), estimate=figure(name, bound.estimate))
    code = "outlook.unbounded" if math.isinf(bound.upper) else "outlook.bounded"
    upper = figure(name, bound.upper, up=True)
    yield message(code, expected=expected, upper=upper, assumes=term(bound.assumes))
    for other in (other for other in others if not math.isinf(other.upper)):
        estimate, upper = figure(name, other.estimate), figure(name, other.upper, up=True)
        yield message("outlook.also", assumes=term(other.assumes), estimate=estimate, upper=upper)
    for rate in (rate for rate in found.rates if rate.metric == "misses" and rate.n):
        recall, least = figure("error", 1 - rate.estimate), figure("error", 1 - rate.upper, False)
        yield message("outlook.finds", recall=recall, least=least, label=quoted(found.positive))
    if model and (usual := decisions.usual_coverage(model)):
        yield message("outlook.within", widths=usual[1])


def _guessing(found: Assessment, model: Model | None) -> str:
    name = found.bound.metric
    if name == "false_alarms":
        return message("guess.random", rate=figure(name, found.bound.estimate))
    baseline = figure(name, found.baseline)
    guess: str = term("giving every row the same answer")
    if found.steps:
        guess = term("repeating the last value, or the last season's,")
    elif model and name in ("error", "cost"):
        [answer] = model.objective.answers(model.training.constant[None])
        guess = message("guess.label", label=quoted(answer))
    return message(f"guess.{_GUESSES.get(name, 'other')}", guess=guess, baseline=baseline)


def _usual_step(found: Assessment, model: Model | None) -> str:
    if isinstance(model, Forecaster):
        return message("next.forecast")
    was_asked = any(notice.kind == "diagnosis" for notice in found.notices)
    return message("next.use" if model and not was_asked else "next.watch")
