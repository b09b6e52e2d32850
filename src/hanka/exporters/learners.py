"""Encodings and predictors as expressions. Each mirrors the class's own arithmetic."""

import math
from functools import reduce
from operator import add

import numpy as np

from hanka.arrays import Array
from hanka.exporters.columns import Features, NotExportableError
from hanka.exporters.expressions import Node, affine, apply, as_node, exp, where
from hanka.features.arithmetic import Arithmetic
from hanka.features.contrasts import Contrasts
from hanka.features.fragments import Fragments
from hanka.features.level_scores import LevelScores
from hanka.features.preprocessing import Encoding, Flags, Joined, Scaled, Splines
from hanka.learners import id3, rules
from hanka.learners.boosting import BoostingPredictor
from hanka.learners.engineered_boosting import EngineeredPredictor
from hanka.learners.family import Predictor
from hanka.learners.linear import Linear
from hanka.learners.log_scale import LogPredictor
from hanka.learners.mlp import Network
from hanka.learners.surrogate import MeansPredictor
from hanka.learners.trees import Branch, Trees
from hanka.losses import Loss
from hanka.messages import term
from hanka.selection.joint import Placed
from hanka.selection.student import Sum
from hanka.tasks.amount_losses import Tweedie

_MOST_NODES = 200_000


def scores(predictor: Predictor, x: Features) -> list[Node]:
    """Follow `Predictor.scores`."""
    match predictor:
        case Linear(encoding, weights):
            return affine(encoded(encoding, x), weights)
        case Network(encoding, layers):
            units = encoded(encoding, x)
            for i, layer in enumerate(layers):
                units = affine([unit.clip(0) for unit in units] if i else units, layer)
            return units
        case BoostingPredictor(trees):
            return _leaves(trees, x)
        case id3.Tree():
            return _leaves(Trees.of_one(_branches(predictor, 0), predictor.values.shape[1]), x)
        case rules.Conjunction():
            holds = as_node(1)
            for j, comparison, value in zip(
                predictor.columns, predictor.comparisons, predictor.values, strict=True
            ):
                holds = _meets(x[j], comparison, value, holds)
            return [where(holds > 0, yes, no) for no, yes in predictor.outcomes.T]
        case EngineeredPredictor(engineering, inner):
            made = [node for encoding in engineering.encodings for node in encoded(encoding, x)]
            return scores(inner, Features([*(x.values[j] for j in engineering.kept), *made]))
        case LogPredictor(log, inner):
            logs = ((z * log.scale + log.centre).clip(high=log.ceiling) for z in scores(inner, x))
            return [exp(z) + log.origin for z in logs]
        case MeansPredictor(inner, Tweedie(), floor):
            return [apply("log", mean.clip(floor)) for mean in scores(inner, x)]
        case MeansPredictor(inner, loss) if type(loss).scores is Loss.scores:
            return scores(inner, x)
        case Sum(parts):
            return [reduce(add, own) for own in zip(*(scores(p, x) for p in parts), strict=True)]
        case Placed(inner, factors):
            own = scores(inner, x)
            return [own[j % len(own)] * factor for j, factor in enumerate(factors.tolist())]
    raise NotExportableError


def encoded(encoding: Encoding, x: Features) -> list[Node]:
    """Follow an `Encoding`."""
    match encoding:
        case Joined(parts):
            return [node for part in parts for node in encoded(part, x)]
        case Splines():
            e = encoding
            ramps = zip(e.columns, e.starts, e.widths, e.heights, e.reach, e.blanks, strict=True)
            return [_ramp(x[j], *rest) for j, *rest in ramps] + _flags(e.flags, x)
        case Scaled(columns, knots, heights, flags):
            lines = zip(columns, knots, heights, strict=True)
            found = [apply("interpolate", x[j], detail=line).or_else(0) for j, *line in lines]
            return found + _flags(flags, x)
        case LevelScores(columns, tables):
            pairs = zip(columns, tables, strict=True)
            return [apply("look_up", x[j], detail=own) for j, table in pairs for own in table.T]
        case Arithmetic(formulas):
            return [_formula(x[a], x[b], operation) for a, b, operation in formulas]
        case Fragments(cell, fragments):
            found = [Node("contains", (), (x.texts[cell], fragment)) for fragment in fragments]
            return [where(has, 1, 0) for has in found]
    raise NotExportableError


def contrasted(contrasts: Contrasts, x: Features) -> Features:
    """Follow `Contrasts`."""

    def weighted(j: int, floor: float, weight: float) -> Node:
        return (apply("log", x[j].clip(floor)) if floor > 0 else x[j]) * weight

    made = list[Node | str]()
    for pair in zip(contrasts.columns, contrasts.floors, contrasts.weights, strict=True):
        try:
            made.append(reduce(add, map(weighted, *pair)))
        except NotExportableError as error:  # It matters only if a learner uses it.
            made.append(error.args[0])
    return Features([*x.values, *made], x.texts)


def _ramp(x: Node, start: float, width: float, height: float, reach: float, blank: float) -> Node:
    rise = (x - start) / width
    return (((rise.clip(-reach, 1 + reach) if reach < 1e9 else rise) - blank) * height).or_else(0)


def _flags(flags: Flags, x: Features) -> list[Node]:
    pairs = zip(flags.columns, flags.codes, strict=True)
    tests = (apply("is_blank", x[j]) if math.isnan(c) else x[j].equals(c) for j, c in pairs)
    return [where(test, 1, 0) for test in tests]


def _formula(a: Node, b: Node, operation: int) -> Node:
    if operation != 1:
        return {0: a - b, 2: a * b, 3: a + b}[operation]
    by_zero = where(a > 0, 1e30, where(a < 0, -1e30, math.nan))
    return where(b.equals(0), by_zero, a / where(b.equals(0), 1, b))


def _meets(x: Node, comparison: int, value: float, then: Node) -> Node:
    if comparison == rules.IS_NOT:
        return where(x.equals(value), 0, then)
    return where((x <= value, x > value, x.equals(value))[comparison], then, 0)


def _leaves(trees: Trees, x: Features) -> list[Node]:
    if len(trees.features) > _MOST_NODES:
        raise NotExportableError(term("over {most_nodes} splits", most_nodes=_MOST_NODES))
    used = set(trees.features.tolist())
    operands = tuple(x[j] if j in used else as_node(0) for j in range(max(used, default=0) + 1))
    return [Node("trees", operands, (trees, j)) for j in range(trees.width)]


def _branches(tree: id3.Tree, node: int) -> Branch | Array:
    """Write a node of many branches as several of two. A row with no branch stops at the node."""
    children = tree.children(node)
    if not children:
        return np.asarray(tree.values[node])
    column, cut = int(tree.columns[node]), float(tree.thresholds[node])

    def child(branch: int) -> Branch | Array:
        return _branches(tree, children[branch]) if branch in children else tree.values[node]

    def among(codes: list[int]) -> Branch | Array:
        if len(codes) == 1:
            return child(codes[0])
        left, right = codes[: len(codes) // 2], codes[len(codes) // 2 :]
        return Branch(column, left, False, among(left), among(right))

    if math.isnan(cut):
        return Branch(column, list(children), False, among(list(children)), tree.values[node])
    above = Branch(column, 1e300, False, child(1), child(id3.BLANK))
    return Branch(column, cut, False, child(0), above)
