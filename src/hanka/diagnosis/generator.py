"""A source of rows whose truth is known, on which each part of a diagnosis is exact."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hanka.arrays import Array
from hanka.data.dataset import Dataset
from hanka.data.encoded import Encoded, Predictions
from hanka.diagnosis.details import path_losses
from hanka.diagnosis.diagnosis import BestKnown, Details, Diagnosis
from hanka.diagnosis.learning_curve import Curve, Scoring, measure_point
from hanka.diagnosis.refits import Estimator, Learner, checked_families
from hanka.errors import HankaError, OptionError
from hanka.evaluation.assessment import assess
from hanka.features.inputs import Inputs
from hanka.learners.family import Setting
from hanka.options import Options
from hanka.runner.threads import running
from hanka.selection.portfolio import portfolio
from hanka.tasks.classification import Classification
from hanka.tasks.regression import Regression
from hanka.tasks.task import Task


@dataclass(frozen=True)
class Generator:
    """Give it to `hanka.diagnose` for the exact decomposition.

    Parameters
    ----------
    inputs : callable
        Takes a number of rows and a NumPy random generator, and returns a matrix.
    mean : callable
        Takes that matrix and returns each row's expected target. For classes, that is the
        probability of the second of two, or a column for each.
    noise : float, optional
        The standard deviation of normal noise about the mean. Without it, the target is a class.
    """

    inputs: Callable[[int, np.random.Generator], Any]
    mean: Callable[[Array], Any]
    noise: float | None = None

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Return inputs, expected targets of shape (n, outputs), and numbers or class numbers."""
        X = np.asarray(self.inputs(n, rng), float).reshape(n, -1)
        means = np.asarray(self.mean(X), float).reshape(n, -1)
        if self.noise is not None:
            return X, means, means + rng.normal(0, self.noise, means.shape)
        means = np.hstack([1 - means, means]) if means.shape[1] == 1 else means
        if not (means.min() >= 0 and np.allclose(means.sum(axis=1), 1)):
            raise HankaError("A generator without noise should give probabilities as its mean.")
        return X, means, (means.cumsum(axis=1)[:, :-1] < rng.random((n, 1))).sum(axis=1)

    def task_and_noise(self, means: Array) -> tuple[Task, Array]:
        """Give the task, and each row's expected squared loss if its mean is predicted."""
        n, k = means.shape
        if self.noise is None:
            return Classification.of(range(k)), (1 - np.square(means).sum(axis=1)) / 2
        return Regression.of(range(k)), np.full(n, self.noise**2 * k)


def diagnose_generator(
    source: Generator, estimator: Any, setting: Setting, rows: int, options: Options
) -> Diagnosis:
    """Train on many fresh tables, and compare the models with the truth on fresh rows."""
    if not 16 <= rows <= 100_000:
        raise OptionError("A generator's training sets should have from 16 to 100,000 rows.")
    tables, tested = int(np.clip(60_000 // rows, 8, 60)), 3_000
    X, means, truth = source.draw(tested + tables * rows, np.random.default_rng(options.seed))
    task, noise = source.task_and_noise(means)
    y, ones = task.encode(truth), np.ones(len(X))
    data = Dataset(Inputs.of_numbers(X), y, ones, task.loss, options.seed, table_rows=rows)
    scoring, test = Scoring(task, means, ones, noise, tested), np.arange(tested)
    sets = np.split(np.arange(tested, len(X)), tables)
    if estimator is None:
        plan = portfolio(data, options.learners, options.effort)
        who: Learner = checked_families(data, plan, options.learners, setting)
    else:
        who = Estimator(estimator, X, data, task)

    with running(options.n_jobs) as runner:
        trials = ([([part[: rows // d] for part in sets], test)] for d in (4, 2, 1))
        quarter, half, whole = (measure_point(who, scoring, t, runner, True) for t in trials)
        _, predicted = who.cross_validate([(sets[0], test)], runner)
        path = path_losses(who, scoring, (sets[0], test), runner)
    constant, bayes = data.constant, scoring.mean(test, noise[test])
    held_out = Predictions(Encoded.of_arrays(None, truth[test]), predicted, "cross-validated")
    guess = scoring.measure(test, np.tile(constant, (tested, 1)))
    compared = {"constant": guess, who.name: whole.held_out}
    return Diagnosis(
        learner=who.name,
        rows=rows,
        exact=True,
        origin="a generator",
        schema=None,
        task=task,
        assessment=assess(held_out, task, constant, options.confidence),
        _curve=Curve(
            (quarter, half, whole), task.default_metric.name, 0, 1, tested, test, predicted
        ),
        _constant_risk=scoring.mean(test, scoring.risks(test, constant)),
        _limit=lambda: BestKnown(bayes, bayes, scoring.measure(test, means[test])),
        _details=lambda: Details((quarter, half, whole), path, compared, None),
    )
