"""New labelled rows, as a test of a fitted model."""

from dataclasses import replace

import numpy as np

from hanka.arrays import Array, among
from hanka.audit.audit import audit_losses, one_row_each
from hanka.audit.dependence import Tie
from hanka.data.encoded import Encoded
from hanka.data.examples import Examples
from hanka.errors import HankaError
from hanka.model.drift import DriftMonitor
from hanka.model.training import Training
from hanka.schema.schema import Schema
from hanka.selection.blend import Blend
from hanka.table.raw import RawTable
from hanka.tasks.task import Task


def new_examples(table: RawTable, schema: Schema, blend: Blend, training: Training) -> Encoded:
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


def with_ties(rows: Encoded, predicted: Array, task: Task, training: Training) -> Encoded:
    """Tie rows as the training rows were, if they have that column, and otherwise audit them."""
    found = rows.design.dependence
    if not (tie := found and Tie.read(found, rows.table)):
        plain = replace(rows, design=replace(rows.design, dependence=None))
        return audit_losses(plain, task.metric.losses(rows.truth, predicted, np.ones(len(rows))))
    rows = tie.bind(rows)
    familiar = None if (groups := rows.structure.groups) is None else among(groups, training.groups)
    return replace(rows, structure=replace(rows.structure, familiar=familiar))
