"""A model's claims, its rule, its slices and its columns' importance, as lines of text."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from hanka.errors import TooFewRowsError, some
from hanka.evaluation.assessment import Assessment
from hanka.evaluation.bound import Bound
from hanka.evaluation.conformal import Coverage
from hanka.evaluation.importance import FeatureImportance
from hanka.evaluation.slices import Slice
from hanka.messages import joined, message, term
from hanka.model.model import Model
from hanka.report.formatting import Line, aside, figure, label, percent, probability, quoted, span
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


def claim(bound: Bound) -> str:
    """Say what a bound says."""
    if bound.has_long_tail:
        return message("model.long_tail", assumes=term(bound.assumes))
    if math.isinf(bound.upper):
        return message("model.too_few", n=bound.n, unit=term(bound.unit))
    upper, sure = figure(bound.metric, bound.upper, up=True), _sure(bound)
    return message("model.bound", upper=upper, sure=sure, assumes=term(bound.assumes))


def counted(bound: Bound) -> str:
    """Count the rows that a bound was measured on."""
    unit = term(bound.unit)
    if code := {"misses": "phrase.positive", "false_alarms": "phrase.negative"}.get(bound.metric):
        unit = message(code, unit=unit)
    return message(f"source.{bound.source}", n=bound.n, unit=unit)


def rate_sentence(bound: Bound) -> str:
    """Give the positive class's false alarms, or its recall."""
    if not bound.n:
        return message("detail.unmeasured", metric=label(bound.metric))
    code, estimate, limit = (
        "detail.false_alarms",
        bound.estimate,
        figure("error", bound.upper, True),
    )
    if bound.metric == "misses":
        code, estimate, limit = (
            "detail.recall",
            1 - estimate,
            figure("error", 1 - bound.upper, False),
        )
    said = {"estimate": figure("error", estimate), "limit": limit, "kind": term(bound.kind)}
    return message(code, rows=counted(bound), **said)


def usual_coverage(model: Model) -> tuple[Coverage, str] | None:
    """Give the claim of 90% intervals, and each target's typical half width, if there are any."""
    if model.conformal is None or "predict_interval" in model.objective.refusals:
        return None
    try:
        reach = model.conformal.reach(USUAL_COVERAGE, model.bound.confidence)
    except TooFewRowsError:
        return None
    widths = (f"±{figure('rmse', half)}" for half in (reach * model.conformal.typical)[:4])
    return model.coverage(USUAL_COVERAGE), joined(widths)


def coverage_sentence(claim: Coverage) -> str:
    """Say what intervals or sets claim."""
    if claim.backtested:
        return message("coverage.backtested", share=percent(claim.share))
    said = [message("coverage.rows", share=percent(claim.share), sure=_sure(claim))]
    for kind in dict.fromkeys(claim.by_class.values()):
        labels = some(name for name, own in claim.by_class.items() if own == kind)
        said.append(message("coverage.classes", labels=labels, kind=term(kind)))
    return joined(said, "semicolon")


def of_model(model: Model) -> Iterator[Line]:
    """State the rule, or the intervals."""
    outputs = model.objective.outputs
    if said := _rule_sentence(model):
        yield "Rule", said
    if isinstance(model.rule, MinCostRule):
        labels, costs = list(map(quoted, outputs)), model.rule.costs
        stated = np.argwhere(costs != 1 - np.eye(len(costs)))
        cells: list[str] = [
            message("rule.cost", truth=labels[i], said=labels[j], cost=f"{costs[i, j]:g}")
            for i, j in stated[:_MOST_COSTS]
        ]
        cells.append("..." if len(stated) > _MOST_COSTS else term("any other mistake 1"))
        yield "Rule", message("rule.costs", costs=joined(cells))
    if exposure := model.schema.design.exposure:
        yield "Rule", message("rule.exposure", column=quoted(exposure.name))
    for name, direction in model.training.monotone.items():
        chosen = quoted(outputs[-1 if model.rule.positive is None else model.rule.positive])
        is_number = outputs == model.schema.target.names
        what = term("the prediction") if is_number else message("rule.probability", label=chosen)
        code = "rule.never_falls" if direction > 0 else "rule.never_rises"
        yield "Rule", message(code, what=what, column=quoted(name))
    if usual := usual_coverage(model):
        said, share = coverage_sentence(usual[0]), f"{usual[0].share:g}"
        yield "Interval", message("coverage.typical", claim=said, widths=usual[1], share=share)


def of_assessment(assessment: Assessment, brief: bool) -> Iterator[Line]:
    """List how a rare class is found, the slices, and the columns' importance."""
    confidence = percent(assessment.bound.confidence)
    yield from _detection(assessment, brief)
    for column, metric, slices in by_column(assessment.slices):
        about = {"metric": label(metric), "column": quoted(column), "confidence": confidence}
        yield "Slices", message("detail.slices", **about)
        for s in slices:
            rows, interval = message("phrase.rows", n=s.rows), span(metric, s.lower, s.upper)
            name = aside(s.value, joined([rows, interval], "semicolon"))
            yield "Slices", joined([f"{figure(metric, s.estimate):>9}  ", name], "none")
    if shown := assessment.importance[: 10 if brief else None]:
        yield "Matters", message("detail.shuffled", metric=label(shown[0].metric))
        yield from (("Matters", _influence(found)) for found in shown)


def by_column(slices: Sequence[Slice]) -> Iterator[tuple[str, str, list[Slice]]]:
    """Gather the slices of each column and metric."""
    headings = list(dict.fromkeys(map(_heading, slices)))
    ordered = sorted(slices, key=lambda found: headings.index(_heading(found)))
    return ((*heading, list(own)) for heading, own in groupby(ordered, _heading))


def _heading(found: Slice) -> tuple[str, str]:
    return found.column, found.metric


def _sure(claim: Bound | Coverage) -> str:
    return message("phrase.sure", confidence=percent(claim.confidence), kind=term(claim.kind))


def _rule_sentence(model: Model) -> str | None:
    rule, labels = model.rule, list(map(quoted, model.objective.outputs))

    def above(chosen: int, threshold: float) -> str:
        return message("rule.above", label=labels[chosen], threshold=probability(threshold))

    if isinstance(rule, RejectRule):
        return message("rule.abstain", threshold=probability(rule.threshold))
    if isinstance(rule, NeymanPearsonRule):
        return above(rule.positive or 0, rule.threshold)
    if isinstance(rule, WeightedRule):
        if len(labels) > 2:
            return message("rule.weighted")
        chosen = int(rule.weights.argmax()) if rule.positive is None else rule.positive
        return above(chosen, rule.weights[1 - chosen] / rule.weights.sum())
    if not isinstance(rule, MinCostRule):
        return None
    regrets = rule.costs - rule.costs.diagonal()[:, None]
    if len(labels) == 2 and min(regrets[0, 1], regrets[1, 0]) > 0:
        dear = int(regrets.sum(axis=1).argmax()) if rule.positive is None else rule.positive
        return above(dear, regrets[1 - dear].sum() / regrets.sum())
    return message("rule.cheapest")


def _detection(found: Assessment, brief: bool) -> Iterator[Line]:
    """Give the figures for one class. If `brief`, only where it is neglected or was asked about."""
    is_neglected = any(notice.kind == "rare" for notice in found.notices)
    if not found.intervals or (brief and not (is_neglected or found.rates)):
        return

    def shown(name: str) -> str:
        value, low, high = (
            figure(name, x) if METRICS[name].is_rate else f"{x:.3g}"
            for x in (found.metrics[name], *found.intervals[name])
        )
        interval = message("phrase.span", low=low, high=high)
        return aside(message("phrase.named", name=label(name), value=value), interval)

    each = list(map(shown, found.intervals))
    about = {"label": quoted(found.positive), "confidence": percent(found.bound.confidence)}
    yield "Finding", message("detail.finding", figures=joined(each[:4]), **about)
    yield "Finding", joined(each[4:])
    if found.operating_points and (is_neglected or not brief):
        yield "Cut-offs", message("detail.cut_offs")
        for p in found.operating_points:
            shares = f"{p.flagged:>8.1%} {p.precision:>10.1%} {p.recall:>7.1%}"
            yield "Cut-offs", f"{probability(p.threshold):>11} {shares}"


def _influence(found: FeatureImportance) -> str:
    remark: str = term("may be chance") if found.may_be_chance else ""
    if found.effect and not found.may_be_chance:
        at = sorted({int(np.argmin(found.effect)), int(np.argmax(found.effect))})
        unit = "error" if found.is_probability else "rmse"
        ends = ((figure(unit, found.effect[i]), found.values[i][:20]) for i in at)
        said = joined(message("detail.at", effect=effect, value=value) for effect, value in ends)
        remark = message("phrase.named", name=found.output[:20], value=said)
    return aside(f"{figure(found.metric, found.rise):>9}  {found.column[:40]}", remark)
