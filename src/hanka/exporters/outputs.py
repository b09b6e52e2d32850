"""A whole model as the columns that `predict` gives: its blend, its calibration and its rule."""

import math

import numpy as np

from hanka.errors import HankaError
from hanka.exporters.columns import NotExportableError, features_of
from hanka.exporters.expressions import Node, affine, apply, as_node, exp, where
from hanka.exporters.learners import contrasted, scores
from hanka.losses import Logistic, Loss, Softmax
from hanka.messages import term
from hanka.model.model import Model
from hanka.table.raw import distinct_names
from hanka.tasks.amount_losses import Relative, SquaredLog, Tweedie
from hanka.tasks.decision_rules import (
    MinCostRule,
    NeymanPearsonRule,
    RejectRule,
    Rule,
    WeightedRule,
)


def outputs_of(model: object) -> dict[str, Node]:
    """Give the prediction, and then for classes the probabilities, by their columns' names."""
    if type(model) is not Model:
        raise HankaError(
            "A {kind} cannot be exported, and has no --compact form.", kind=type(model).__name__
        )
    try:
        predicted = _predicted(model)
    except NotExportableError as error:
        raise HankaError(
            "This model cannot be exported, since it has {part}. Fit it again with --compact.",
            part=error.args[0],
        ) from None
    if not (target := model.schema.target).labels:
        return dict(zip(target.names, predicted, strict=True))
    labels, decided = target.labels, _decided(model.rule, predicted)
    columns = [(target.names[0], apply("label", decided, detail=labels))]
    if isinstance(model.rule, RejectRule):
        columns = [
            (target.names[0], apply("label", decided, detail=(*labels, None))),
            ("abstained", decided.equals(len(labels))),
        ]
    columns += [(f"p({label})", p) for label, p in zip(labels, predicted, strict=True)]
    names, nodes = zip(*columns, strict=True)
    return dict(zip(distinct_names(names), nodes, strict=True))


def _predicted(model: Model) -> list[Node]:
    """Follow `Blend.predict`."""
    blend, given = model.blend, features_of(model.schema)
    if blend.blocks.vocabularies or blend.blocks.encoders:
        raise NotExportableError(term("n-grams or embeddings"))
    if blend.members[1:] and any(getattr(c, "spellings", ()) is None for c in model.schema.columns):
        raise NotExportableError(term("a blend of several learners"))
    if blend.correction or blend.repeats:
        raise NotExportableError(term("a second layer" if blend.correction else "hashes of rows"))
    x = contrasted(
        blend.contrasts, given.without([] if blend.exposure is None else [blend.exposure])
    )
    z = list(map(as_node, blend.offset))
    for member in blend.members:
        for predictor in member.predictors:
            try:
                own = scores(predictor, x)
            except NotExportableError as error:
                raise NotExportableError(
                    *error.args or [term("the learner {name}", name=member.name)]
                ) from None
            weight = member.weight / len(member.predictors)
            z = [total + part * weight for total, part in zip(z, own, strict=True)]
    predicted = _linked(blend.loss, z)
    if blend.exposure is not None:
        predicted = [rate * given[blend.exposure] for rate in predicted]
    floors = np.full(len(predicted), -math.inf) if blend.floor is None else blend.floor
    return [one.clip(floor) for one, floor in zip(predicted, floors.tolist(), strict=True)]


def _linked(loss: Loss, z: list[Node]) -> list[Node]:
    """Follow `Loss.predict`."""
    if isinstance(loss, Logistic | Softmax):
        z = [as_node(0), *z] if isinstance(loss, Logistic) else z
        top = _best(z)[1]
        powers = [exp(score - top) for score in z]
        [total] = affine(powers, np.append(np.ones(len(z)), 0)[:, None])
        return [power / total for power in powers]
    if isinstance(loss, SquaredLog):
        return [exp(score.clip(0)) - 1 for score in z]
    return list(map(exp, z)) if isinstance(loss, Relative | Tweedie) else z


def _decided(rule: Rule, p: list[Node]) -> Node:
    """Follow `Rule.decide`. To abstain is to choose the position after the last class."""
    match rule:
        case WeightedRule():
            return _best([one * w for one, w in zip(p, rule.weights.tolist(), strict=True)])[0]
        case MinCostRule():
            return _best(affine(p, np.vstack([-rule.costs, np.zeros(len(p))])))[0]
        case NeymanPearsonRule():
            positive, threshold = rule.positive or 0, min(rule.threshold, 2)
            p = [*p[:positive], where(p[positive] > threshold, 2, -1), *p[positive + 1 :]]
        case RejectRule():
            position, top = _best(p)
            return where(top > min(rule.threshold, 2), position, len(p))
    return _best(p)[0]


def _best(values: list[Node], first: int = 0) -> tuple[Node, Node]:
    """Find the position of the first greatest value, and that value, by a tournament."""
    if len(values) == 1:
        return as_node(first), values[0]
    half = len(values) // 2
    (i, a), (j, b) = _best(values[:half], first), _best(values[half:], first + half)
    return where(b > a, j, i), where(b > a, b, a)
