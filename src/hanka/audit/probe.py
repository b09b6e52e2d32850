"""Cheap tests of whether a tie makes held-out rows easier than new ones."""

import math
from dataclasses import dataclass

import numpy as np

from hanka.arrays import Array, Rows
from hanka.audit.columns import Column, coordinates
from hanka.audit.forest import MOST_ROWS, residuals
from hanka.data.examples import Examples
from hanka.data.structure import Structure
from hanka.data.training_set import sample_of
from hanka.errors import HankaError
from hanka.options import Options
from hanka.schema.schema import Dependence
from hanka.tasks.inference import infer_target, stated_task, task_of

_SURE, _SURER = 3.0, 3.5  # Standard errors. The second is for means of skewed values.
_NEGLIGIBLE = 0.005  # Squared error, where the labels have a variance of 1.
_LEAST_ROWS = 20
_OUTPUTS = 6
_STRETCHES = 20


@dataclass(frozen=True)
class Effect:
    """What a tie does to the squared error."""

    gain: float = 0
    """The share of the error on new rows that tied rows are spared."""
    error: float = 0
    """The error on new rows."""
    correlation: float = 0
    """Of the errors of tied rows."""


@dataclass(frozen=True)
class LabelProbe:
    """Learns some rows' labels from their `columns`."""

    examples: Examples
    columns: list[Column]
    options: Options

    def effect(self, dependence: Dependence, structure: Structure, rows: Rows) -> Effect:
        """Measure a tie, by the labels of these `rows` alone."""
        if len(rows) < _LEAST_ROWS:
            return Effect()
        if structure.times is not None:
            y = self._labels(rows := rows[sample_of(len(rows), MOST_ROWS)])
            return time_effect(coordinates(self.columns, rows), y, structure.times[rows])
        keys = np.asarray(structure.groups)
        if dependence.kind == "runs" and self._is_sorted_by_label(keys, rows[: 10 * MOST_ROWS]):
            return Effect()
        _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        drawn = np.random.default_rng(0).random(len(rows)) * sizes[groups[rows]]
        rows = rows[drawn < max(MOST_ROWS // len(sizes), 12)]  # A few from each large group.
        groups = groups[rows := rows[np.argsort(groups[rows], kind="stable")[:MOST_ROWS]]]
        # A quantity may stay, since rows that share its value should be alike by that much.
        columns = [c for c in self.columns if c.name != dependence.column or c.is_ordered]
        numbered = np.unique(groups, return_inverse=True)[1]
        return group_effect(coordinates(columns, rows), self._labels(rows), numbered, sizes[groups])

    def _is_sorted_by_label(self, groups: Array, rows: Rows) -> bool:
        """Say whether each run's labels are like the next one's. Those of two entities are not."""
        ends, y = np.flatnonzero(np.diff(groups[rows])), self._labels(rows)
        across = np.square(y[ends] - y[ends + 1]).sum()
        return bool(across <= 0.8 * len(ends) * y.var(axis=0).sum())

    def _labels(self, rows: Rows) -> Array:
        """Write them as a few columns of numbers, with no long tails."""
        table, names = self.examples.table.take(rows), self.examples.targets
        try:
            target, _ = infer_target(table, names, stated_task(self.options, len(names)))
            task = task_of(target)
            y = task.loss.columns(task.encode(target.parse(table))).astype(float)
        except HankaError:  # They are too few to tell. The search will speak of any real fault.
            return np.zeros((len(rows), 1))
        y = y.clip(*np.quantile(y, [0.002, 0.998], axis=0))
        y = (y - y.mean(axis=0)) / (np.ptp(y, axis=0).max() or 1)
        if y.shape[1] > _OUTPUTS:
            y = y @ np.random.default_rng(0).normal(size=(y.shape[1], _OUTPUTS))
        return np.asarray(y / (y.std() or 1))


def group_effect(X: Array, y: Array, groups: Rows, sizes: Array) -> Effect:
    """Predict each half of the groups from the other, and see how far a group's errors agree.

    If they correlate by r, then m other rows of a group tell r² m / (1 + (m - 1) r) of an error.
    `groups` are numbered from 0 at random. `sizes` has each row's group's size in the whole table.
    """
    errors, fold = np.empty_like(y), groups % 2
    if not fold.any():
        return Effect()
    for held in (fold == 0, fold == 1):
        errors[held] = residuals(X, y, ~held)
        errors[held] -= errors[held].mean(axis=0)
    if _squares(errors).mean() < _NEGLIGIBLE:
        return Effect()
    r, others = intraclass_correlation(errors, groups), sizes - 1
    saved, squares = r**2 * others / (1 + np.maximum(others - 1, 0) * r), _squares(errors)
    return Effect(saved @ squares / (squares.sum() or 1), squares.mean(), r)


def time_effect(X: Array, y: Array, times: Array) -> Effect:
    """Predict the later half from the earlier, and a random half from the other, and compare."""
    order = np.argsort(times, kind="stable")
    X, y, times, n = X[order], y[order], times[order], len(y)
    start = int(times.searchsorted(times[n // 2]) or times.searchsorted(times[0], "right"))
    if start >= n - 5:
        return Effect()
    mixed, known = np.random.default_rng(0).permutation(n) < n // 2, np.empty(n)
    for held in (mixed, ~mixed):
        known[held] = _squares(residuals(X, y, ~held))
    later = _squares(errors := residuals(X, y, np.arange(n) < start))
    # Neighbours may err alike, over a few rows or over a long stretch.
    gains = [intraclass_correlation(errors, np.arange(len(errors)) // k) for k in (4, 4 + n // 40)]
    gaps = later - known[start:]
    if gaps.mean() > _SURER * gaps.std() / math.sqrt(len(gaps)):
        gains.append(gaps.mean() / later.mean())
    last, before = np.sqrt(later[len(later) // 2 :]), np.sqrt(known[:start])
    error = math.sqrt(last.var() / len(last) + before.var() / len(before))
    if last.mean() - before.mean() > _SURER * error:  # Later rows may be harder for any model.
        gains.append(1 - (before.mean() / last.mean()) ** 2)
    return Effect(max(gains), later[: len(later) // 2].mean())


def shared_variance(losses: Array, structure: Structure) -> Effect:
    """Estimate the share of a mean's variance that is due to groups, or to stretches of time."""
    if (groups := structure.groups) is None:
        ranks = np.argsort(np.argsort(np.asarray(structure.times), kind="stable"))
        groups = ranks * _STRETCHES // len(losses)
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    losses = np.minimum(losses, np.quantile(losses, 0.99) or np.inf)
    correlation = intraclass_correlation((losses - losses.mean())[:, None], groups)
    excess = correlation * (sizes[groups].mean() - 1)
    return Effect(excess / (1 + excess), excess, correlation)


def intraclass_correlation(errors: Array, groups: Rows) -> float:
    """Correlate the errors of rows of one group, or give 0 if chance could explain it."""
    sizes, own = np.bincount(groups), _squares(errors)
    several, squares = sizes > 1, np.bincount(groups, own)
    totals = sum(np.bincount(groups, column) ** 2 for column in errors.T)
    products = ((totals - squares)[several] / (sizes[several] - 1)).sum()
    # If errors were independent, their signs could be flipped, which gives this variance.
    pairs = (squares**2 - np.bincount(groups, own**2))[several] / (sizes[several] - 1) ** 2
    if not products > _SURE * math.sqrt(max(2 * pairs.sum(), 0)) + 1e-9 * own.sum():
        return 0
    return float(min(products / squares[several].sum(), 1))


def _squares(errors: Array) -> Array:
    return np.asarray(np.square(errors).sum(axis=1))
