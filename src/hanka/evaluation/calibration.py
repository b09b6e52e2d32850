"""Open the sealed rows, and set by them any threshold and the reach of intervals and sets."""

from dataclasses import dataclass, replace

import numpy as np

from hanka.data.encoded import Encoded, Predictions
from hanka.data.examples import Examples
from hanka.evaluation.conformal import Conformal
from hanka.evaluation.held_out import HeldOut, held_out_predictions
from hanka.evaluation.thresholds import calibrate_threshold
from hanka.features.table_encoder import TableEncoder
from hanka.learners.family import Budget
from hanka.options import Options
from hanka.selection.residual_scale import ResidualScale, fit_residual_scale
from hanka.selection.search import Selection
from hanka.tasks.decision_rules import ThresholdRule, WeightedRule
from hanka.tasks.task import Task


@dataclass(frozen=True)
class Calibration:
    """What a blend needs beside it, to decide and to cover."""

    task: Task
    """Its rule has its threshold."""
    conformal: Conformal
    holdout: Predictions | None = None
    """For the sealed rows, if there are any."""


def calibrate(
    selection: Selection, sealed: Examples | Predictions, options: Options, budget: Budget | None
) -> Calibration:
    """Calibrate on the sealed rows, or the user's own, or else by cross-validation.

    With a `budget`, the size of each row's error is learned, so that intervals differ in width.
    """
    task, conformal = selection.training.task, _by_cross_validation(selection, budget)
    if weigh := task.metric.class_weights:
        weights = weigh(selection.validation.predicted, positive := task.rule.positive)
        task = replace(task, rule=WeightedRule(positive=positive, weights=weights))
    if isinstance(sealed, Predictions):
        holdout = sealed
    elif len(sealed):
        holdout = _predict_sealed(selection, sealed, options.n_jobs)
    else:
        return Calibration(task, conformal)

    subsets = [HeldOut.of(holdout).take(rows) for rows in holdout.subsets]
    if isinstance(task.rule, ThresholdRule):
        validated = HeldOut.of(selection.validation.independent)
        rule = calibrate_threshold(task.rule, subsets, validated, options.confidence)
        task = replace(task, rule=rule)
    if len(holdout.testable) and (len(subsets) == 1 or holdout.has_enough_distinct):
        scales = conformal.spread(holdout.rows.inputs, holdout.predicted)
        spreads = [scales[rows] for rows in holdout.subsets]
        found = Conformal.of(task, subsets, spreads, conformal.spread, selection.blend.floor)
        conformal = found.completed_by(conformal)
    return Calibration(task, conformal, holdout)


def _by_cross_validation(selection: Selection, budget: Budget | None) -> Conformal:
    task, validation = selection.training.task, selection.validation.independent
    rows, scale = HeldOut.of(validation), ResidualScale()
    tested, scales = np.arange(len(rows.truth)), np.ones(rows.predicted.shape)
    if budget and not task.loss.for_classes:
        trees = any("boosting" in family.name for family in selection.families.values())
        scale, tested, scales = fit_residual_scale(validation, trees, budget)
    return Conformal.of(task, [rows.take(tested)], [scales], scale, selection.blend.floor)


def _predict_sealed(selection: Selection, sealed: Examples, n_jobs: int | None) -> Predictions:
    training = selection.training
    schema, trained = training.schema, training.examples
    if not isinstance(sealed, Encoded):
        encoder = TableEncoder(schema.columns)
        sealed = Encoded.of(sealed, encoder, schema.target, trained.duplicates.natural)
    return held_out_predictions(
        replace(sealed, notices=trained.notices), selection.blend.predict(sealed.inputs, n_jobs),
        "sealed", training.task, training.seen,
    )  # fmt: skip
