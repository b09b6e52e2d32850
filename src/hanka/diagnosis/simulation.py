"""Diagnose a learner on a generator, whose truth is known, so that each part is exact."""

from typing import Any

import numpy as np

from hanka import losses
from hanka.data.dataset import Dataset
from hanka.data.splitters import Structure
from hanka.diagnosis.details import path_losses
from hanka.diagnosis.diagnosis import Details, Diagnosis, Limit
from hanka.diagnosis.generator import Generator
from hanka.diagnosis.learning_curve import Curve, Scoring, measure_point
from hanka.diagnosis.refits import Estimator, Learner, checked_families
from hanka.errors import OptionError
from hanka.evaluation.assessment import assess
from hanka.evaluation.bound import HeldOut
from hanka.features.inputs import Inputs
from hanka.learners.family import Setting
from hanka.runner.threads import running
from hanka.selection.portfolio import portfolio
from hanka.tasks.metrics import METRICS
from hanka.theory.forecast import Trend


def of_truth(
    source: Generator,
    learner: Any,
    setting: Setting,
    rows: int,
    effort: str,
    seed: int,
    n_jobs: int | None,
) -> Diagnosis:
    """Train on many fresh tables, and compare the models with the truth on fresh rows."""
    if not 16 <= rows <= 100_000:
        raise OptionError("A generator's training sets should have from 16 to 100,000 rows.")
    tables, tested = int(np.clip(60_000 // rows, 8, 60)), 3_000
    X, means, truth = source.draw(tested + tables * rows, np.random.default_rng(seed))
    for_classes, ones = source.noise is None, np.ones(len(X))
    loss, y = (
        losses.for_classes(truth, means.shape[1]) if for_classes else (losses.Squared(), truth)
    )
    data = Dataset(Inputs.of_numbers(X), y, ones, loss, seed, table_rows=rows)
    noise = (
        (1 - np.square(means).sum(axis=1)) / 2
        if source.noise is None
        else ones * source.noise**2 * y.shape[1]
    )
    scoring, test = Scoring(means, ones, for_classes, noise), np.arange(tested)
    sets = np.split(np.arange(tested, len(X)), tables)
    if isinstance(learner, dict):
        who: Learner = checked_families(data, portfolio(data, learner, effort), learner, setting)
    else:
        who = Estimator(learner, X, data)

    with running(n_jobs, interruptible=False) as runner:
        trials = ([([part[: rows // d] for part in sets], test)] for d in (4, 2, 1))
        quarter, half, whole = (measure_point(who, scoring, t, runner, True) for t in trials)
        [[predicted]], path = (
            who.run([([sets[0]], test)], runner)[0],
            path_losses(who, scoring, (sets[0], test), runner),
        )
    trend = Trend(scoring.metric, quarter.held_out, whole.held_out, 0, 1)
    constant, bayes = data.constant, scoring.mean(test, noise[test])
    held_out = HeldOut(truth[test], predicted, Structure(), "cross-validated")
    compared = {
        "constant": scoring.measure(test, np.tile(constant, (tested, 1))),
        who.name: whole.held_out,
    }
    return Diagnosis(
        learner=who.name,
        rows=rows,
        exact=True,
        origin="a generator",
        schema=None,
        assessment=assess(METRICS[scoring.metric], held_out, constant, 0.95),
        _curve=Curve((quarter, half, whole), trend, test, predicted),
        _constant_risk=scoring.mean(test, scoring.risks(test, constant)),
        _limit=lambda: Limit(
            bayes, bayes, scoring.measure(test, means[test]) if for_classes else None
        ),
        _details=lambda: Details((quarter, half, whole), path, compared, None),
    )
