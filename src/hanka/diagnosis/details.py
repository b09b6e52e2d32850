"""What a diagnosis shows beside its main figures."""

from contextlib import suppress
from itertools import combinations

import numpy as np

from hanka import losses
from hanka.arrays import Split, rows_by_value
from hanka.data.dataset import Dataset
from hanka.data.training_set import TrainingSet
from hanka.deadline import Deadline
from hanka.diagnosis.diagnosis import PathLosses
from hanka.diagnosis.learning_curve import Curve, Scoring
from hanka.diagnosis.refits import Families, Learner
from hanka.learners.registry import FAMILIES
from hanka.runner.threads import Runner
from hanka.selection.portfolio import portfolio
from hanka.theory.separation import seems_separable

_SEPARATING_SECONDS = 2


def path_losses(
    learner: Learner, scoring: Scoring, split: Split, runner: Runner
) -> PathLosses | None:
    """Trace the training and held-out loss along a learner's path, on one fold."""
    found = learner.complexity((np.random.default_rng(0).permutation(split[0]), split[1]), runner)
    if found is None or len(found.values) < 2:
        return None
    training = np.array([scoring.measure(found.trained, p) for p in found.on_trained])
    held_out = np.array([scoring.measure(found.tested, p) for p in found.on_tested])
    values = np.array(found.values, float).reshape(len(held_out), -1)
    penalties = values[:, 1:]  # Of a polynomial, whose degrees are shown at the best one.
    shown = np.flatnonzero((penalties == penalties[held_out.argmin()]).all(axis=1))
    shown = shown[values[shown, 0].argsort()]
    curves = (a[shown].tolist() for a in (values[:, 0], training, held_out))
    return PathLosses(found.family, found.setting, *curves)


def rivals(
    training: TrainingSet, scoring: Scoring, curve: Curve, name: str, runner: Runner
) -> dict[str, float]:
    """Judge a constant, a linear model, a tree and the learner on the same rows."""
    data = training.dataset
    folds = training.folds[-2:] if len(data) > 10_000 else training.folds
    rows, order = np.concatenate([test for _, test in folds]), np.argsort(curve.tested)
    found = {"constant": scoring.measure(rows, np.tile(data.constant, (len(rows), 1)))}
    linear = ["logistic", "ridge"] if data.y.shape[1] <= 5 else ["ridge"]
    for choices in [linear, ["id3"]] if data.inputs.sparse is None else [["svm", "ridge"]]:
        simple = next((name for name in choices if not FAMILIES[name].declines(data)), None)
        if simple and data.inputs.values.size:
            learner = Families(simple, data, portfolio(data, simple, "standard"))
            found[simple] = scoring.measure(*learner.cross_validate(folds, runner))
    own = curve.predicted[order[curve.tested.searchsorted(rows, sorter=order)]]
    return found | {name: scoring.measure(rows, own)}


def is_separable(data: Dataset) -> bool | None:
    """Say whether the classes are separable, where that means something and is quick to tell."""
    dense_classes = data.loss.for_classes and data.inputs.sparse is None
    if not (dense_classes and 0 < (X := data.standard[1]).shape[1] <= 200):
        return None
    classes = (rows for _, rows in rows_by_value(losses.decide(data.y)))
    deadline = Deadline(_SEPARATING_SECONDS)
    with suppress(TimeoutError):
        return all(
            seems_separable(
                X[np.append(a, b)].astype(float), np.repeat([1, -1], [len(a), len(b)]), deadline
            )
            for a, b in combinations(classes, 2)
        )
    return None
