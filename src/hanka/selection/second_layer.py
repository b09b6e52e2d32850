"""A second layer: boosting that learns, from the members' scores, where their blend goes wrong."""

import numpy as np

from hanka.arrays import Array
from hanka.data.dataset import Dataset
from hanka.learners.boosting import Boosting
from hanka.learners.bounded_newton import fit_weights
from hanka.learners.family import OutOfTimeError
from hanka.losses import Squared
from hanka.runner.threads import Runner
from hanka.selection.blend import Correction
from hanka.selection.preprocessor import Preprocessor
from hanka.selection.stacking import Stack
from hanka.theory import bounds

_LEAST_GAIN = 0.005
_LEVEL = 0.01  # Held-out scores leak a little from fold to fold, so the test is a strict one.


def fit_correction(
    stack: Stack, z: Array, preprocessor: Preprocessor, runner: Runner
) -> tuple[Correction | None, Array]:
    """Learn from the blend's held-out scores `z`. If that helps, return it, and better scores."""
    data = stack.data.take(stack.rows)
    if len(stack.folds) < 2 or not stack.entries or runner.expired:
        return None, z
    leading = (stack.held_out(i) for i in np.argsort(-stack.shares, kind="stable"))
    inputs = Correction.inputs(data.inputs, z * preprocessor.scale + preprocessor.centre, leading)
    errors = Dataset(inputs, -data.loss.gradient(data.y, z), data.weights, Squared(), data.seed)
    tests = (stack.fold == f for f in range(len(stack.folds)))
    folds = [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests]
    try:
        path = runner.path(Boosting(), errors, folds, (), np.inf)
    except OutOfTimeError:
        return None, z
    scores = np.hstack(path.scores)
    best = int(errors.risk(np.arange(len(errors)), scores).argmin())
    [weight] = fit_weights(scores[best][None], data.y, data.weights, data.loss, z)
    corrected = z + weight * scores[best]
    before = data.loss.value(data.y, z)
    changes = data.loss.value(data.y, corrected) - before
    helps = changes @ data.weights < -_LEAST_GAIN * before @ data.weights
    if not (helps and path.fitted and bounds.student(changes, data.weights, _LEVEL, 2) < 0):
        return None, z
    predictors = tuple(path.fitted(path.settings[best]))
    return Correction(predictors, float(weight) * preprocessor.scale), corrected
