"""Answer a row that training has, cell for cell, partly by the labels that it had there.

Copies are merged before a search, so that no learner is rewarded for remembering them. Yet where
training rows repeat, so do new ones.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hanka.arrays import Array, look_up
from hanka.data.encoded import Encoded, Predictions
from hanka.features.inputs import Inputs
from hanka.hashing import hash_rows
from hanka.tasks.task import Task
from hanka.theory import bounds

_SMOOTHINGS = 2.0 ** np.arange(-5, 6)
_LEAST_REPEATED, _LEAST_GAIN, _LEVEL = 0.05, 0.01, 0.01
_MOST_ROWS = 200_000


@dataclass(frozen=True)
class Repeats:
    """The sum of the labels, and last the count, for each hash of inputs."""

    keys: Array
    sums: Array
    smoothing: float
    """How many rows the blend's own prediction counts as."""

    @classmethod
    def fit(cls, rows: Encoded, validation: Predictions, task: Task) -> Self | None:
        """Keep the labels, if held-out rows are predicted better with those of their copies."""
        is_apart = rows.design.group is not None or rows.structure.times is not None
        if is_apart or rows.inputs.cells or len(rows) > _MOST_ROWS:
            return None
        keys, which = np.unique(rows.duplicates.inputs, return_inverse=True)
        if len(keys) > (1 - _LEAST_REPEATED) * len(rows):
            return None
        sums = np.column_stack([np.bincount(which, term) for term in _terms(rows, task).T])
        tested, y = validation.rows, task.encode(validation.rows.truth)
        others = sums[keys.searchsorted(tested.duplicates.inputs)] - _terms(tested, task)

        def losses(predicted: Array) -> Array:
            return task.loss.value(y, task.loss.scores(predicted[:, -y.shape[1] :], floor=1e-6))

        before = losses(validation.predicted)
        changes = [losses(_mixed(validation.predicted, others, s)) - before for s in _SMOOTHINGS]
        best = int(np.sum(changes, axis=1).argmin())
        by_key = np.bincount(
            np.unique(tested.duplicates.inputs, return_inverse=True)[1], changes[best]
        )
        if len(by_key) < 20 or by_key.sum() > -_LEAST_GAIN * before.sum():
            return None
        is_sure = bounds.student(by_key, np.ones(len(by_key)), _LEVEL) < 0
        return cls(keys, sums.astype(np.float32), float(_SMOOTHINGS[best])) if is_sure else None

    def __call__(self, inputs: Inputs, predicted: Array) -> Array:
        """Move the predictions for rows that are known."""
        known = look_up(hash_rows(inputs.values), self.keys, self.sums)
        return _mixed(predicted, known, self.smoothing)


def _terms(rows: Encoded, task: Task) -> Array:
    return np.column_stack([task.loss.columns(task.encode(rows.truth)), np.ones(len(rows))])


def _mixed(predicted: Array, sums: Array, smoothing: float) -> Array:
    totals, counts = np.split(sums.astype(float), [-1], axis=1)
    return np.asarray(predicted + (totals - counts * predicted) / (counts + smoothing))
