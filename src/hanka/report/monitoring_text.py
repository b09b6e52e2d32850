"""`evaluate`'s verdict, the course of the loss, and a contest, as lines of text."""

import math
from collections.abc import Iterator

from hanka.errors import count
from hanka.evaluation.assessment import Assessment
from hanka.report.formatting import Line, figure
from hanka.tasks.metrics import METRICS

_BETTER = {
    "own": "This model is better than the other",
    "other": "The other model is better than this one",
    "neither": "Neither model is better by more than chance could explain",
}


def of_verdict(found: Assessment) -> Iterator[Line]:
    """Say whether the model keeps its claim, and beats the trivial guess."""
    if not (verdict := found.verdict):
        return
    name, estimate = found.bound.metric, found.bound.estimate
    now = f"{METRICS[name].label} {figure(name, estimate)}"
    both = f"{now}, where it claimed at most {figure(name, verdict.claimed, up=True)}"
    if not verdict.keeps_claim:
        yield "Degraded", f"It no longer keeps its claim: {both}"
    elif math.isinf(verdict.claimed):
        yield "Verdict", f"It made no claim for {now} to be held to"
    elif estimate > verdict.claimed:
        yield "Verdict", f"It may still keep its claim: {both}, which could be chance"
    else:
        yield "Verdict", f"It keeps its claim: {both}"
    guess = "the naive forecast" if found.steps else "the constant guess"
    if verdict.beats_trivial is None:
        yield "Verdict", f"These rows cannot show whether it beats {guess}"
    elif verdict.beats_trivial:
        yield "Verdict", f"It beats {guess}"
    else:
        yield "Degraded", f"It does not beat {guess}"
    if contest := found.contest:
        own, other = (figure(contest.metric, loss) for loss in (contest.own, contest.other))
        losses = f"{METRICS[contest.metric].label} {own} here and {other} there"
        yield "Against", f"{_BETTER[contest.better]}: {losses}, on {count(contest.rows, 'row')}"


def of_periods(found: Assessment) -> Iterator[Line]:
    """List the loss in each period."""
    for i, period in enumerate(found.periods):
        if not i:
            yield "Course", f"Rows, and {METRICS[period.metric].label}"
        loss = figure(period.metric, period.estimate)
        yield (
            "Course",
            f"  {period.period:<10} {period.rows:>9,} {loss:>10}" + "  alarm" * period.alarm,
        )
