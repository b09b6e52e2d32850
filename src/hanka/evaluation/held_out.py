"""Predictions beside the truth, and the losses that they make."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from hanka.arrays import Array, Rows
from hanka.data.encoded import Encoded, Predictions, Source
from hanka.data.structure import Structure
from hanka.errors import quote
from hanka.messages import message, notice
from hanka.tasks.metrics import Metric
from hanka.tasks.task import Task
from hanka.theory.bounds import autocorrelation_time
from hanka.theory.jackknife import pseudo_values

Unit = Literal["rows", "groups", "windows"]

_WINDOWS, _LEAST_IN_WINDOW = 5, 8


def held_out_predictions(
    rows: Encoded, predicted: Array, source: Source, task: Task, seen: Array, caveat: str = ""
) -> Predictions:
    """Set rows that did not train against those that did, whose hashes are `seen`."""
    task.check(rows.truth, rows.table)
    if len(unseen := np.flatnonzero(task.unseen(rows.truth))):
        label = quote(rows.table.column(rows.targets[0])[int(unseen[0])])
        where = message(f"rows.{source}", n=len(unseen))
        rows = rows.noting(notice("labels.unseen", label=label, rows=where))
    rows = replace(rows, duplicates=rows.duplicates.of_training(seen), caveat=caveat)
    return Predictions(rows, predicted, source)


@dataclass(frozen=True)
class HeldOut:
    """The part of `Predictions` that a metric needs. It holds nothing of the rows' inputs."""

    truth: Array
    predicted: Array
    structure: Structure
    source: Source
    is_familiar: bool = False
    """The rows are tied to training rows, and stand for more of what was seen."""
    is_resampled: bool = False
    """Some may have been made from training rows."""
    has_seen: bool = False
    """Some are copies of training rows, and others are judged apart from those."""
    overlap: float = 1
    """How many neighbours in time count as one row, since they err alike."""
    baseline: Array | None = None

    @classmethod
    def of(cls, predictions: Predictions) -> "HeldOut":
        """Take all the rows of some predictions."""
        rows, predicted = predictions.rows, predictions.predicted
        found = cls(rows.truth, predicted, rows.structure, predictions.source)
        found = replace(found, baseline=predictions.baseline)
        timed = rows.structure.times is not None and rows.structure.groups is None
        overlap = _overlap(found.take(predictions.testable)) if timed else 1
        return replace(found, is_resampled=rows.design.resampled, overlap=overlap)

    @property
    def weights(self) -> Array:
        """How much each row counts. A group counts once, however many rows it has."""
        groups, weights = self.structure.groups, self.structure.weights
        weights = np.ones(len(self.truth)) if weights is None else weights
        return weights if groups is None else weights / np.bincount(self._group)[self._group]

    @property
    def units(self) -> int:
        """How many rows, or groups, there are."""
        return len(self.truth if self.structure.groups is None else np.bincount(self._group))

    @property
    def unit(self) -> Unit:
        """What counts once. Each group of a backtest is one window's forecasts."""
        if self.structure.groups is None:
            return "rows"
        return "windows" if self.source == "backtest" else "groups"

    @property
    def inflation(self) -> float:
        """How many units count as one. Folds share their training rows, and windows their steps."""
        if self.unit == "windows":
            cutoffs, steps = np.asarray(self.structure.groups), np.asarray(self.structure.times)
            return max(self.units / (1 + np.ptp(cutoffs) / (steps - cutoffs).max()), 1)
        return 2 if self.source == "cross-validated" else 1

    def take(self, rows: Rows) -> "HeldOut":
        """Select rows."""
        return replace(
            self, truth=self.truth[rows], predicted=self.predicted[rows],
            structure=self.structure.take(rows),
            baseline=None if self.baseline is None else self.baseline[rows],
        )  # fmt: skip

    def guessed(self, constant: Array) -> "HeldOut":
        """Put the trivial guess in place of the predictions: the `baseline`, or else a constant."""
        everywhere = self.structure.exposed(np.broadcast_to(constant, self.predicted.shape))
        return replace(self, predicted=everywhere if self.baseline is None else self.baseline)

    def windows(self) -> list[Rows]:
        """Cut rows that have times, and are enough, into a few stretches in their order."""
        times, count = self.structure.times, min(len(self.truth) // _LEAST_IN_WINDOW, _WINDOWS)
        if times is None or self.structure.groups is not None or count < 3:
            return []
        return np.array_split(np.argsort(times, kind="stable"), count)

    def counted_by(self, metric: Metric) -> "HeldOut":
        """Select the rows that a metric is about."""
        if metric.among is None:
            return self
        return self.take(np.flatnonzero(metric.among(self.truth, self.predicted)))

    def losses(self, metric: Metric) -> tuple[Array, Array]:
        """Find the loss and the weight of each independent unit: a row, or a group."""
        losses = metric.losses(self.truth, self.predicted, weights := self.weights)
        if not losses.ndim:
            units = np.arange(len(weights)) if self.structure.groups is None else self._group
            losses = pseudo_values(partial(self._figure, metric), units, self.windows(), weights)
        if self.structure.groups is None:
            return losses, weights
        totals = np.bincount(self._group, weights)
        return np.bincount(self._group, weights * losses) / totals, totals

    def _figure(self, metric: Metric, rows: Rows) -> float:
        return float(metric.losses(self.truth[rows], self.predicted[rows], np.ones(len(rows))))

    @cached_property
    def _group(self) -> Array:
        return np.unique(np.asarray(self.structure.groups), return_inverse=True)[1]

    def estimate(self, metric: Metric) -> float:
        """Measure the metric. It is NaN if no row counts."""
        if not len(weights := (rows := self.counted_by(metric)).weights):
            return math.nan
        losses = np.broadcast_to(metric.losses(rows.truth, rows.predicted, weights), len(weights))
        return metric.finish(max(float(np.average(losses, weights=weights)), 0))


def _overlap(rows: HeldOut) -> float:
    truth = rows.truth[:, 0] if rows.truth.ndim > 1 else rows.truth == 0
    order = np.argsort(np.asarray(rows.structure.times), kind="stable")
    errors = (rows.predicted[:, 0] - truth)[order]
    return min(autocorrelation_time(errors), max(len(errors) / _WINDOWS, 1))
