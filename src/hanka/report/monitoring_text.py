"""`evaluate`'s verdict, the course of the loss, and a contest, as lines of text."""

import math
from collections.abc import Iterator

from hanka.evaluation.assessment import Assessment
from hanka.messages import joined, message, term
from hanka.report.formatting import Line, figure, label, named


def of_verdict(found: Assessment) -> Iterator[Line]:
    """Say whether the model keeps its claim, and beats the trivial guess."""
    if not (verdict := found.verdict):
        return
    name, estimate = found.bound.metric, found.bound.estimate
    now = named(name, estimate)
    both = message("verdict.both", now=now, claimed=figure(name, verdict.claimed, up=True))
    if not verdict.keeps_claim:
        yield "Degraded", message("verdict.broken", both=both)
    elif math.isinf(verdict.claimed):
        yield "Verdict", message("verdict.unclaimed", now=now)
    else:
        code = "verdict.chance" if estimate > verdict.claimed else "verdict.kept"
        yield "Verdict", message(code, both=both)
    guess = term("the naive forecast" if found.steps else "the constant guess")
    if verdict.beats_trivial is False:
        yield "Degraded", message("verdict.beaten", guess=guess)
    else:
        code = "verdict.beats" if verdict.beats_trivial else "verdict.unsure"
        yield "Verdict", message(code, guess=guess)
    if contest := found.contest:
        own, other = (figure(contest.metric, loss) for loss in (contest.own, contest.other))
        said = {"better": message(f"contest.{contest.better}"), "metric": label(contest.metric)}
        yield "Against", message("contest.losses", own=own, other=other, n=contest.rows, **said)


def of_periods(found: Assessment) -> Iterator[Line]:
    """List the loss in each period."""
    if found.periods:
        yield "Course", message("detail.course", metric=label(found.periods[0].metric))
    for period in found.periods:
        row = (
            f"  {period.period:<10} {period.rows:>9,} {figure(period.metric, period.estimate):>10}"
        )
        yield "Course", joined([f"{row}  ", term("alarm")], "none") if period.alarm else row
