"""A model's rule, its coverage, its slices and its columns' importance, as lines of text."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from hanka.errors import TooFewRowsError, quote, some
from hanka.evaluation.assessment import Assessment
from hanka.evaluation.bound import Bound
from hanka.evaluation.conformal import Coverage
from hanka.evaluation.importance import FeatureImportance
from hanka.evaluation.slices import Slice
from hanka.model.model import Model
from hanka.report.formatting import Line, figure, percent
from hanka.tasks.decision_rules import MinCostRule, NeymanPearsonRule, RejectRule, WeightedRule
from hanka.tasks.metrics import METRICS

USUAL_COVERAGE = 0.9
_MOST_COSTS = 6


def rule_data(model: Model) -> dict[str, Any]:
    """Describe the rule for programs."""
    rule, labels = model.rule, model.objective.outputs
    found: dict[str, Any] = {"positive": None if rule.positive is None else labels[rule.positive]}
    if isinstance(rule, MinCostRule):
        return found | {"kind": "cost", "costs": rule.costs.tolist()}
    if isinstance(rule, NeymanPearsonRule | RejectRule):
        kind = "max_fpr" if isinstance(rule, NeymanPearsonRule) else "max_error"
        return found | {"kind": kind, "limit": rule.limit, "threshold": rule.threshold}
    if isinstance(rule, WeightedRule):
        return found | {"kind": "weighted", "weights": rule.weights.tolist()}
    return found | {"kind": "most_probable"}


def rule_sentence(model: Model) -> tuple[str, Sequence[str]] | None:
    """Give a sentence about any rule but the usual one, and the words that go in its gaps."""
    rule, labels = model.rule, [quote(label) for label in model.objective.outputs]
    if isinstance(rule, RejectRule):
        return "Answer if a class's probability is above {}, and else abstain", [_p(rule.threshold)]
    above = "Say {} if its probability is above {}"
    if isinstance(rule, NeymanPearsonRule):
        return above, [labels[rule.positive or 0], _p(rule.threshold)]
    if isinstance(rule, WeightedRule):
        if len(labels) > 2:
            return "Choose the class of greatest probability, with rare ones weighed up", []
        chosen = int(rule.weights.argmax()) if rule.positive is None else rule.positive
        return above, [labels[chosen], _p(rule.weights[1 - chosen] / rule.weights.sum())]
    if not isinstance(rule, MinCostRule):
        return None
    regrets = rule.costs - rule.costs.diagonal()[:, None]
    if len(labels) == 2 and min(regrets[0, 1], regrets[1, 0]) > 0:
        dear = int(regrets.sum(axis=1).argmax()) if rule.positive is None else rule.positive
        return above, [labels[dear], _p(regrets[1 - dear].sum() / regrets.sum())]
    return "Choose the class of least expected cost", []


def usual_coverage(model: Model) -> tuple[Coverage, list[str]] | None:
    """Give the claim of 90% intervals, and each target's typical half width, if there are any."""
    if model.conformal is None or "predict_interval" in model.objective.refusals:
        return None
    try:
        reach = model.conformal.reach(USUAL_COVERAGE, model.bound.confidence)
    except TooFewRowsError:
        return None
    widths = [f"±{figure('rmse', half)}" for half in reach * model.conformal.typical]
    return model.coverage(USUAL_COVERAGE), widths


def of_model(model: Model) -> Iterator[Line]:
    """State the rule, or the intervals."""
    if said := rule_sentence(model):
        yield "Rule", said[0].format(*said[1])
    if isinstance(model.rule, MinCostRule):
        labels, costs = model.objective.outputs, model.rule.costs
        stated = np.argwhere(costs != 1 - np.eye(len(costs)))
        cells = [f"{quote(labels[i])} called {quote(labels[j])} {costs[i, j]:g}" for i, j in stated]
        rest = "..." if cells[_MOST_COSTS:] else "any other mistake 1"
        yield "Rule", f"Costs: {', '.join([*cells[:_MOST_COSTS], rest])}"
    outputs = model.objective.outputs
    if exposure := model.schema.design.exposure:
        yield "Rule", f"Predictions are proportional to {quote(exposure.name)}"
    for name, direction in model.training.monotone.items():
        chosen = quote(outputs[-1 if model.rule.positive is None else model.rule.positive])
        what = (
            "The prediction"
            if outputs == model.schema.target.names
            else f"The probability of {chosen}"
        )
        yield "Rule", f"{what} never {'falls' if direction > 0 else 'rises'} as {quote(name)} rises"
    if usual := usual_coverage(model):
        claim, widths = usual
        typical = f"typically {', '.join(widths[:4])}, from predict --coverage {claim.share:g}"
        yield "Interval", f"{coverage_sentence(claim)}: {typical}"


def coverage_sentence(claim: Coverage) -> str:
    """Say what intervals or sets claim."""
    if claim.backtested:
        return f"About {percent(claim.share)} of forecasts are covered, going by backtests"
    sure = f"with {percent(claim.confidence)} confidence ({claim.kind})"
    said = f"At least {percent(claim.share)} of new rows are covered, {sure}"
    for kind in dict.fromkeys(claim.by_class.values()):
        labels = some(label for label, own in claim.by_class.items() if own == kind)
        said += f"; so are those of each of {labels} ({kind})"
    return said


def of_assessment(assessment: Assessment, brief: bool) -> Iterator[Line]:
    """List how a rare class is found, the slices, and the columns' importance."""
    confidence = percent(assessment.bound.confidence)
    yield from _detection(assessment, brief)
    for (column, metric), found in groupby(in_order(assessment.slices), _heading):
        yield "Slices", f"{METRICS[metric].label} by {quote(column)}, with {confidence} intervals"
        slices = list(found)
        width = min(max(len(s.value) for s in slices), 40)
        for s in slices:
            measured = f"{s.value[:40]:<{width}} {s.rows:>7,} rows  {figure(metric, s.estimate):>7}"
            ends = f"{figure(metric, s.lower)} to {figure(metric, s.upper, up=True)}"
            yield "Slices", f"  {measured}  ({ends})"
    if shown := assessment.importance[: 10 if brief else None]:
        width = min(max(len(i.column) for i in shown), 30)
        yield "Matters", f"Rise in {METRICS[shown[0].metric].label} when a column is shuffled"
        yield from (("Matters", f"  {i.column[:30]:<{width}} {_influence(i)}") for i in shown)


def _detection(found: Assessment, brief: bool) -> Iterator[Line]:
    """Give the figures for one class. If `brief`, only where it is neglected or was asked about."""
    is_neglected = any(notice.kind == "rare" for notice in found.notices)
    if not found.intervals or (brief and not (is_neglected or found.rates)):
        return

    def shown(name: str) -> str:
        estimate, lower, upper = (
            figure(name, x) if METRICS[name].is_rate else f"{x:.3g}"
            for x in (found.metrics[name], *found.intervals[name])
        )
        return f"{METRICS[name].label} {estimate} ({lower} to {upper})"

    about = f"{quote(found.positive)}, with {percent(found.bound.confidence)} intervals"
    names = list(found.intervals)
    yield "Finding", f"{about}: {', '.join(map(shown, names[:4]))}"
    yield "Finding", ", ".join(map(shown, names[4:]))
    if found.operating_points and (is_neglected or not brief):
        yield "Cut-offs", "probability  flagged  precision  recall"
        for p in found.operating_points:
            shares = f"{p.flagged:>8.1%} {p.precision:>10.1%} {p.recall:>7.1%}"
            yield "Cut-offs", f"{_p(p.threshold):>11} {shares}"


def in_order(slices: Sequence[Slice]) -> list[Slice]:
    """Gather the slices of one column and one metric."""
    headings = list(dict.fromkeys(map(_heading, slices)))
    return sorted(slices, key=lambda found: headings.index(_heading(found)))


def _heading(found: Slice) -> tuple[str, str]:
    return found.column, found.metric


def rate_sentence(bound: Bound) -> str:
    """Give the positive class's false alarms, or its recall."""
    if not bound.n:
        return f"No row here measures the {METRICS[bound.metric].label}"
    rows = f"on {bound.n:,} {bound.source} {'positive' if bound.metric == 'misses' else 'negative'}"
    rows += f" {bound.unit}"
    if bound.metric == "misses":
        recall, least = figure("error", 1 - bound.estimate), figure("error", 1 - bound.upper, False)
        return f"Recall {recall} {rows}; at least {least} ({bound.kind})"
    measured, most = figure("error", bound.estimate), figure("error", bound.upper, up=True)
    return f"False alarms {measured} {rows}; at most {most} ({bound.kind})"


def _influence(found: FeatureImportance) -> str:
    text = f"{figure(found.metric, found.rise):>9}" + "  (may be chance)" * (found.lower <= 0)
    if found.effect and found.lower > 0:
        at = sorted({int(np.argmin(found.effect)), int(np.argmax(found.effect))})
        what, unit = found.output[:20], "error" if found.metric == "log_loss" else "rmse"
        ends = (f"{figure(unit, found.effect[i])} at {found.values[i][:20]}" for i in at)
        text += f"  {what} {', '.join(ends)}"
    return text


def _p(threshold: float) -> str:
    """Keep the digits that tell a probability from 1."""
    return f"{threshold:.{3 + int(-np.log10(max(1 - threshold, 1e-12)))}g}"
