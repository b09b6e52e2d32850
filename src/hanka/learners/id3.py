"""One decision tree: a branch for each level of a category, and a threshold for a number.

Splits maximise information gain, or for numbers the fall in squared error. One tree is grown for
each fold, and every depth is read off it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from hanka.arrays import Array, Rows, Splits
from hanka.data.dataset import Dataset
from hanka.features.feature_names import FeatureNames
from hanka.features.inputs import Inputs
from hanka.imports import late
from hanka.learners.family import Budget, Family, OnDemand, Path, Predictor, Settings
from hanka.learners.summary import ModelSummary
from hanka.messages import joined

_FAN = 2**12  # More than the branches of any node.
BLANK = 2  # The branch of a blank number; 0 is up to the threshold, and 1 is above it.


@dataclass(frozen=True)
class Tree(Predictor):
    """Nodes, level by level. A row stops at the last node that has a branch for it."""

    keys: Array
    """parent * _FAN + branch, which is in order. The root's is -1."""
    columns: Array
    thresholds: Array
    """NaN for a category."""
    values: Array
    """Shape (nodes, k)."""
    shares: Array
    """Of the training rows, those that reach each node."""

    def scores(self, inputs: Inputs) -> Array:
        *_, stops = self.descend(inputs.values)
        return np.asarray(self.values[stops])

    def descend(self, values: Array) -> Iterator[Array]:
        """Yield each row's node at depth 0, 1, 2 and on, until none moves."""
        nodes, rows = np.zeros(len(values), np.intp), np.arange(len(values))
        while len(rows):
            yield nodes.copy()
            at = nodes[rows]
            keys = at * _FAN + _branches(values[rows, self.columns[at]], self.thresholds[at])
            children = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
            moves = (self.keys[children] == keys) & (children > at)
            rows = rows[moves]
            nodes[rows] = children[moves]

    def children(self, node: int) -> dict[int, int]:
        """Give a node's children by their branches: a level, or 0, 1 or `BLANK` for a number."""
        first, last = self.keys.searchsorted([node * _FAN, (node + 1) * _FAN])
        return {int(self.keys[child] % _FAN): child for child in range(first, last)}

    def only(self, kept: Array) -> "Tree":
        """Keep some nodes, each with its parent."""
        parents, branches = np.divmod(self.keys[kept], _FAN)
        keys = np.where(parents < 0, -1, (np.cumsum(kept) - 1)[parents] * _FAN + branches)
        rest = self.columns, self.thresholds, self.values, self.shares
        return Tree(keys, *(part[kept] for part in rest))

    def summary(self, features: FeatureNames) -> ModelSummary:
        parents, branches = np.divmod(self.keys, _FAN)
        paths: list[dict[int, tuple[float, float] | float]] = [{}]  # A range or a level, by column.
        for parent, branch in zip(parents[1:], branches[1:], strict=True):
            j, cut = self.columns[parent], self.thresholds[parent]
            known = paths[parent].get(j)
            low, high = known if isinstance(known, tuple) else (-np.inf, np.inf)
            test = branch if np.isnan(cut) else [(low, min(cut, high)), (cut, high), np.nan][branch]
            paths.append(paths[parent] | {j: test})

        def written(j: int, test: tuple[float, float] | float) -> str:
            if isinstance(test, tuple):
                return features.between(j, *test)
            return features.equals(j, test)

        leaves = np.setdiff1d(np.arange(len(paths)), parents)
        each = [joined((written(*item) for item in paths[i].items()), "both") for i in leaves]
        remark = "A row that meets no rule gets the mean of the rules that it follows furthest."
        lines = [line or "always" for line in each]
        return ModelSummary("rules", lines, self.values[leaves], self.shares[leaves], remark)


@dataclass(frozen=True)
class ID3(Family):
    """The setting is the greatest depth."""

    name = "id3"
    setting = "depth"
    least = 1
    prune: bool | None = None
    """Grow on three quarters of the rows, and cut each branch that does not help on the rest.

    By default this is done on a table, and not in a sweep.
    """

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        depths, orders = tuple(settings) or tuple(range(1, 13)), _sorted(data, budget)
        trains = (train for train, _ in splits)
        grown = budget.map(lambda rows: self._trees(data, orders, rows, depths, budget), trains)

        def of_rows(i: int, rows: Rows) -> Array:
            tree, kept = grown[i]
            nodes = np.array(list(tree.descend(data.inputs.values[rows])))
            return np.array([tree.values[np.where(k[nodes], nodes, 0).max(axis=0)] for k in kept])

        def refit(depth: float) -> Predictor:
            tree, [kept] = self._trees(data, orders, np.arange(len(data)), [depth], Budget())
            return tree.only(kept)

        return Path(depths, OnDemand(of_rows, splits), refit=refit)

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        tree, [kept] = self._trees(data, _sorted(data, budget), rows, [setting], budget)
        return tree.only(kept)

    def _trees(
        self, data: Dataset, orders: Array, rows: Rows, depths: Settings, budget: Budget
    ) -> tuple[Tree, list[Array]]:
        """Grow a tree, and mark the nodes that stay at each depth."""
        prune = (not data.as_given if self.prune is None else self.prune) and len(rows) >= 40
        shuffled = np.random.default_rng(data.seed).permutation(rows)
        checking, growing = np.split(shuffled, [len(rows) // 4 if prune else 0])
        tree, levels = _grow(data, orders, data.weights_in([growing])[0], int(max(depths)), budget)
        depth_of = np.repeat(np.arange(len(levels)), levels)
        if not prune:
            return tree, [depth_of <= depth for depth in depths]

        savings = _savings(tree, data, checking)
        kept = [_worth_keeping(tree.keys // _FAN, depth_of, savings, int(d)) for d in depths]
        return _refilled(tree, data, rows), kept


def _sorted(data: Dataset, budget: Budget) -> Array:
    columns = data.inputs.values.T
    return np.array(budget.map(lambda column: column.argsort().astype(np.int32), columns))


def _branches(x: Array, thresholds: Array) -> Array:
    found = np.where(np.isnan(thresholds), x, x > thresholds)
    return np.where(np.isnan(x), BLANK, np.clip(found, 0, _FAN - 1)).astype(np.intp)


def _sums(nodes: Array, by_row: Array, length: int = 0) -> Array:
    return np.column_stack([np.bincount(nodes, column, length) for column in by_row.T])


def _grow(
    data: Dataset, orders: Array, weights: Array, depth: int, budget: Budget
) -> tuple[Tree, list[int]]:
    """Grow one level at a time, and count each level's nodes."""
    best_splits = late("hanka.learners.compiled_loops").best_splits
    values = data.inputs.values.T
    sums = np.column_stack([data.columns * weights[:, None], weights])
    node_of, keys, first = np.where(weights > 0, 0, -1), np.array([-1]), 0
    levels: list[tuple[Array, ...]] = []
    while len(rows := np.flatnonzero(node_of >= 0)):
        budget.check()
        at, totals = node_of[rows], _sums(node_of[rows], sums[rows])
        example = np.empty(len(keys), np.intp)
        example[at] = rows
        mixed = np.bincount(at, (data.y[rows] != data.y[example[at]]).any(axis=1)) > 0
        node_of[rows[~mixed[at] | (len(levels) == depth)]] = -1
        orders = orders[(node_of >= 0)[orders]].reshape(len(orders), -1)
        columns, thresholds = best_splits(
            orders, values, data.inputs.levels > 0, node_of, sums, totals, data.loss.for_classes
        )
        levels.append((keys, np.maximum(columns, 0), thresholds, totals))

        rows, at = rows[splits := columns[at] >= 0], at[splits]
        branches = _branches(values[columns[at], rows], thresholds[at])
        node_of[:] = -1
        keys, node_of[rows] = np.unique((first + at) * _FAN + branches, return_inverse=True)
        first += len(totals)
    keys, columns, thresholds, totals = map(np.concatenate, zip(*levels, strict=True))
    tree = Tree(keys, columns, thresholds, *_values(data, totals))
    return tree, [len(level[0]) for level in levels]


def _values(data: Dataset, totals: Array) -> tuple[Array, Array]:
    """Turn nodes' sums into their scores and shares. A small node is less sure of its class."""
    weights, k = totals[:, -1:], data.y.shape[1]
    half = data.loss.pseudo_count * data.weights.mean()
    means = (totals[:, -k - 1 : -1] + half) / (weights + half * max(k, 2))
    return data.loss.scores(means), weights[:, 0] / weights[0, 0]


def _refilled(tree: Tree, data: Dataset, rows: Rows) -> Tree:
    """Take each node's value from all of `rows`."""
    sums = np.column_stack([data.y[rows], np.ones(len(rows))]) * data.weights[rows, None]
    totals, above = np.zeros((len(tree.keys), sums.shape[1])), np.full(len(rows), -1)
    for nodes in tree.descend(data.inputs.values[rows]):
        totals += _sums(nodes[nodes > above], sums[nodes > above], len(totals))
        above = nodes
    values, shares = _values(data, totals)
    return replace(tree, values=values, shares=shares)


def _savings(tree: Tree, data: Dataset, rows: Rows) -> Array:
    """Find the squared error that each node's split saves, beyond what one lucky row could."""
    y, predicted = data.columns[rows], data.loss.predict(tree.values)
    nodes = list(tree.descend(data.inputs.values[rows]))
    losses = [np.square(predicted[at] - y).sum(axis=1) * data.weights[rows] for at in nodes]
    savings, luckiest = np.zeros((2, len(predicted)))
    for at, (before, after) in zip(nodes, pairwise(losses), strict=False):
        np.add.at(savings, at, before - after)
        np.maximum.at(luckiest, at, before - after)
    return np.asarray(savings - luckiest - 0.1 * losses[0].mean())


def _worth_keeping(parents: Array, depth_of: Array, savings: Array, depth: int) -> Array:
    """Prune from the leaves up: a node keeps its children if they save anything between them."""
    below = savings.copy()
    for level in range(depth - 1, 0, -1):
        at = depth_of == level
        below += np.bincount(parents[at], np.maximum(below[at], 0), len(below))
    kept = depth_of == 0
    for level in range(1, depth + 1):
        kept |= (depth_of == level) & kept[parents] & (below[parents] > 0)
    return np.asarray(kept)
