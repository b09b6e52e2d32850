"""From a calibrated blend to a model, with all that can be claimed of it."""

from dataclasses import replace
from functools import partial

import numpy as np

from hanka.arrays import among, distinct
from hanka.audit.leakage import find_leak
from hanka.data.encoded import Predictions
from hanka.evaluation.assessment import assess
from hanka.evaluation.calibration import Calibration
from hanka.evaluation.importance import measure_importance
from hanka.evaluation.leaderboard import rank_candidates
from hanka.evaluation.monitoring import watched_limit
from hanka.evaluation.slices import measure_slices
from hanka.features.table_encoder import TableEncoder
from hanka.messages import notice
from hanka.model.evaluate import new_predictions
from hanka.model.fingerprints import Fingerprints
from hanka.model.input_profile import Profile
from hanka.model.model import Model
from hanka.model.training import Training
from hanka.options import Options
from hanka.runner.threads import Runner
from hanka.selection.portfolio import finite_class
from hanka.selection.search import Selection
from hanka.table.raw import RawTable
from hanka.tasks.decision_rules import ThresholdRule


def assess_model(selection: Selection, calibration: Calibration, options: Options) -> Model:
    """Judge a blend on its sealed rows, or else by cross-validation, and make the model."""
    training, task, holdout = selection.training, calibration.task, calibration.holdout
    schema, rows = training.schema, training.examples
    judge = partial(assess, task=task, constant=selection.constant, confidence=options.confidence)
    found = validated = judge(selection.validation)
    if holdout:
        found = judge(holdout, fallback=validated)
    elif (rules := finite_class(options)) and rows.testable.sum() >= 2 and rows.structure.is_plain:
        columns = len(training.dataset.names) + len(schema.left_out)
        size, spent = rules.size(training.dataset, columns)
        fitted = Predictions(rows, selection.blend.predict(rows.inputs), "training")
        found = replace(found, bound=judge(fitted, tried=size, spent=spent).bound)
    found = found.noting(*find_leak(training, tested := holdout or selection.validation))
    slices = measure_slices(tested, schema, task, options.by, options.confidence)
    record = _completed(_record(selection), selection, calibration, options)
    return Model(
        schema=schema,
        blend=selection.blend,
        training=replace(record, watched=watched_limit(task, found.held_out, options.confidence)),
        assessment=replace(found, slices=tuple(slices)),
        cross_validation=replace(validated, notices=()),
        rule=task.rule,
        conformal=calibration.conformal,
        n_jobs=options.n_jobs,
        function=options.metric if callable(options.metric) else None,
    )


def with_importance(model: Model, selection: Selection, runner: Runner) -> Model:
    """Measure the columns on one fold, by a model of the others. Sealed rows are left alone."""
    training, tested = selection.training, selection.tested
    last_fold = selection.validation.take(np.flatnonzero(among(tested, training.folds[-1][1])))

    def measure(_: object) -> Model:
        assert selection.without_fold
        predict = selection.without_fold(runner, -1).predict
        ranked = measure_importance(predict, last_fold, model.schema, model.objective, runner)
        return replace(model, assessment=replace(model.assessment, importance=ranked))

    [measured] = runner.in_time(measure, [0])
    return measured or replace(model, assessment=model.assessment.noting(notice("time.importance")))


def predict_test(selection: Selection, test: RawTable, n_jobs: int | None) -> Predictions:
    """Predict the user's own held-out rows, to stand for sealed ones."""
    training, blend = selection.training, selection.blend
    found = new_predictions(
        test, training.schema, blend, training.task, _record(selection),
        partial(blend.predict, n_jobs=n_jobs), "sealed",
    )  # fmt: skip
    notices = dict.fromkeys((*training.examples.notices, *found.rows.notices))
    return replace(found, rows=replace(found.rows, notices=tuple(notices)))


def _completed(
    known: Training, selection: Selection, calibration: Calibration, options: Options
) -> Training:
    none, holdout, task = known.threshold_rows, calibration.holdout, calibration.task
    sealed = holdout.rows.duplicates.inputs if holdout else none
    table = selection.training.examples.table
    return replace(
        known,
        sealed=len(sealed),
        threshold_rows=distinct(sealed if isinstance(task.rule, ThresholdRule) else none),
        leaderboard=rank_candidates(selection, task, options.confidence),
        monotone={table.column(name).name: way for name, way in options.directions.items()},
    )


def _record(selection: Selection) -> Training:
    """Note what a model learned from, before any row has tested it."""
    training, rows, none = selection.training, selection.training.examples, np.zeros(0, np.uint64)
    return Training(
        origin=rows.table.origin,
        rows=training.size,
        sealed=0,
        constant=selection.constant,
        inputs=training.hashes,
        groups=distinct(none if training.groups is None else training.groups),
        natural_repeats=rows.duplicates.natural,
        unused=selection.unused,
        profile=Profile.of(rows.inputs),
        spare=training.unlabelled,
        attempts=selection.attempts,
        unlabelled=training.unlabelled_hashes,
        fingerprints=Fingerprints.of(rows, TableEncoder(training.schema.columns)),
    )
