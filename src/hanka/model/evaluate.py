"""New labelled rows, as a test of a fitted model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hanka.arrays import Array, among
from hanka.audit.audit import audit_losses, one_row_each
from hanka.audit.dependence import Tie
from hanka.data.encoded import Encoded, Predictions, Source
from hanka.data.examples import Examples
from hanka.errors import HankaError
from hanka.evaluation.held_out import held_out_predictions
from hanka.features.inputs import Inputs
from hanka.features.table_encoder import TableEncoder
from hanka.model.drift import DriftMonitor
from hanka.model.training import Training
from hanka.schema.schema import Schema
from hanka.selection.blend import Blend
from hanka.table.raw import RawTable
from hanka.tasks.decision_rules import ThresholdRule
from hanka.tasks.metrics import CUSTOM
from hanka.tasks.task import Task


def new_predictions(
    table: RawTable, schema: Schema, blend: Blend, task: Task, training: Training,
    predict: Callable[[Inputs], Array], source: Source = "new",
) -> Predictions:  # fmt: skip
    """Predict the rows that can test a model, and recognise those that it has seen."""
    new, seen = _new_examples(table, schema, blend, training), training.seen
    if training.fingerprints:
        identifying = TableEncoder(schema.columns).identifying(new.inputs)
        seen = np.append(seen, new.duplicates.inputs[training.fingerprints.recognised(identifying)])
    if source == "new" and isinstance(task.rule, ThresholdRule):
        unknown = not (len(training.threshold_rows) or training.natural_repeats)
        if unknown and among(new.duplicates.inputs, seen).any():
            seen = new.duplicates.inputs  # The file does not say which of them chose it.
    task.check(new.truth, new.table)
    new = _with_ties(new, predicted := predict(new.inputs), task, training)
    if (familiar := new.structure.familiar) is not None and not new.duplicates.natural:
        familiar = familiar & ~among(new.duplicates.inputs, seen)  # Given back, it tests nothing.
        new = replace(new, structure=replace(new.structure, familiar=familiar))
    return held_out_predictions(new, predicted, source, task, seen, training.caveat)


def _new_examples(table: RawTable, schema: Schema, blend: Blend, training: Training) -> Encoded:
    """Read the rows that can test a model, with notices of what is odd in them."""
    design, targets = schema.design, schema.target.names
    table.require(targets)
    design = replace(design, resampled=False)
    if design.time and not table.find(design.time.name):
        design = replace(design, time=None)
    rows = one_row_each(Examples.read(table, targets, design, schema.target.has_words))
    if schema.design.time and not design.time:
        rows = replace(rows, structure=replace(rows.structure, times=np.arange(len(rows))))

    embedded = [encoder.trained_on(rows.table) for encoder in blend.blocks.encoders]
    unfit = {"embedded": np.any([np.zeros(len(rows), bool), *embedded], axis=0)}
    if rows.structure.groups is not None:  # The claim is about new groups.
        unfit["groups"] = among(rows.structure.groups, training.groups)
        if unfit["groups"].all():
            raise HankaError(
                "Every group here was in training. The bound is about new groups: give some."
            )
    monitor = DriftMonitor(schema, training.profile)
    found = Encoded.of(rows.for_testing(**unfit), monitor, schema.target, training.natural_repeats)
    return found.noting(*monitor.notices())


def _with_ties(rows: Encoded, predicted: Array, task: Task, training: Training) -> Encoded:
    """Tie rows as the training rows were, if they have that column, and otherwise audit them."""
    found = rows.design.dependence
    if not (tie := found and Tie.read(found, rows.table)):
        plain = replace(rows, design=replace(rows.design, dependence=None))
        metric = task.default_metric if task.metric.name == CUSTOM else task.metric
        return audit_losses(plain, metric.losses(rows.truth, predicted, np.ones(len(rows))))
    rows = tie.bind(rows)
    familiar = None if (groups := rows.structure.groups) is None else among(groups, training.groups)
    return replace(rows, structure=replace(rows.structure, familiar=familiar))
