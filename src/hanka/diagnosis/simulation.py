"""Diagnose a learner on a generator, whose truth is known, so that each part is exact."""

from typing import Any

import numpy as np

from hanka.data.dataset import Dataset
from hanka.data.encoded import Encoded, Predictions
from hanka.diagnosis.details import path_losses
from hanka.diagnosis.diagnosis import BestKnown, Details, Diagnosis
from hanka.diagnosis.generator import Generator
from hanka.diagnosis.learning_curve import Curve, Scoring, measure_point
from hanka.diagnosis.refits import Estimator, Learner, checked_families
from hanka.errors import OptionError
from hanka.evaluation.assessment import assess
from hanka.features.inputs import Inputs
from hanka.learners.family import Setting
from hanka.options import Options
from hanka.runner.threads import running
from hanka.selection.portfolio import portfolio
from hanka.theory.forecast import Trend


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
    trend = Trend(task.default_metric.name, quarter.held_out, whole.held_out, 0, 1)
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
        _curve=Curve((quarter, half, whole), trend, test, predicted, tested),
        _constant_risk=scoring.mean(test, scoring.risks(test, constant)),
        _limit=lambda: BestKnown(bayes, bayes, scoring.measure(test, means[test])),
        _details=lambda: Details((quarter, half, whole), path, compared, None),
    )
