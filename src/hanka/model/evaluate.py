"""Labelled rows that a frozen model did not train on, put once through its `predict`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from hanka.arrays import Rows, among
from hanka.data.duplicates import Duplicates
from hanka.data.examples import examples, hand_picked
from hanka.data.splitters import Structure
from hanka.errors import HankaError, count, quote
from hanka.evaluation.assessment import Assessment, Notice, assess, assess_with_twins, free_of_twins
from hanka.evaluation.bound import HeldOut, Source
from hanka.evaluation.importance import FeatureImportance, measure_importance
from hanka.evaluation.slices import Slice, measure_slices
from hanka.features.inputs import Inputs, cell_roles, read_inputs
from hanka.features.table_encoder import Intake
from hanka.model.drift import Drift
from hanka.runner.threads import running
from hanka.table.raw import RawTable

if TYPE_CHECKING:
    from hanka.model.model import Model


@dataclass(frozen=True, kw_only=True)
class Exam:
    """Sealed or new rows, and a model's predictions for them."""

    table: RawTable
    inputs: Inputs
    held_out: HeldOut
    repeats: Duplicates
    free: Rows
    """The rows that repeat no training row."""
    notices: tuple[Notice, ...]

    @classmethod
    def of(
        cls,
        model: "Model",
        table: RawTable,
        structure: Structure,
        source: Source,
        n_jobs: int | None = None,
    ) -> Self:
        """Predict every row of a labelled table."""
        schema, training = model.schema, model.training
        notices = []
        if source == "new":
            intake, drift = Intake(schema.columns), Drift(schema, training.profile)
            drift.add(table, inputs := intake.read(replace(table, notes=())))
            notices += [Notice("reading", note) for note in intake.notes]
            notices += [Notice("drift", note) for note in drift.notes()]
        else:
            inputs = read_inputs(schema.columns, table)
        truth = schema.target.parse(table)
        if model.task == "classification" and (unseen := np.flatnonzero(truth < 0)).size:
            label = quote(table.column(schema.target.names[0])[int(unseen[0])])
            rows = count(len(unseen), f"{source} row")
            message = f"A class that training never saw, such as {label}, is an error in {rows}."
            notices.append(Notice("labels", message))
        repeats = Duplicates.find(inputs, truth, cell_roles(schema.columns))
        repeats = replace(repeats, natural=training.natural_repeats)
        return cls(
            table=table,
            inputs=inputs,
            held_out=HeldOut(truth, model.blend.predict(inputs, n_jobs), structure, source),
            repeats=repeats,
            free=free_of_twins(repeats, training.seen, structure.groups is not None),
            notices=tuple(notices),
        )

    @classmethod
    def of_new_rows(cls, model: "Model", table: RawTable) -> Self:
        """Keep the rows that can test a model, and predict those."""
        schema, targets = model.schema, list(model.schema.target.names)
        table.require(targets)
        design = schema.design
        if design.time and not table.find(design.time.name):
            design = replace(design, time=None)
        table, structure, notices = examples(table, targets, design, schema.labels_are_words)
        if schema.design.time and structure.times is None:
            structure = replace(structure, times=np.arange(len(table)))

        unfit = {"that `suggest` did not draw at random": hand_picked(table)}
        for encoder in model.blend.blocks.encoders:
            unfit["that the embedding trained on"] = encoder.trained_on(table)
        if structure.groups is not None:  # The claim is about new groups.
            unfit["of groups that were in training"] = among(
                structure.groups, model.training.groups
            )
            if unfit["of groups that were in training"].all():
                raise HankaError(
                    "Every group here was in training. The bound is about new groups: give some."
                )
        for why, marked in unfit.items():
            if marked.any():
                notices.append(Notice("repeats", f"Left out {count(marked.sum(), 'row')} {why}."))
        if not len(rows := np.flatnonzero(~np.any(list(unfit.values()), axis=0))):
            raise HankaError(f"No row is left to test on. {notices[-1].message}")
        found = cls.of(model, table.take(rows), structure.take(rows), "new")
        return replace(found, notices=(*notices, *found.notices))

    @cached_property
    def readings(self) -> list[Rows]:
        """All the rows; then, if some are copies that new rows would not be, the others."""
        every = np.arange(len(self.table))
        return (
            [every] if self.repeats.natural or len(self.free) == len(every) else [every, self.free]
        )

    def assess(self, model: "Model", confidence: float) -> Assessment:
        """Bound the loss of a model that makes these predictions."""
        training = model.training
        found = assess_with_twins(
            lambda rows: assess(model.metric, rows, training.constant, confidence, model.rule),
            self.held_out,
            self.repeats,
            training.seen,
            fallback=model.cross_validation,
        )
        return replace(found, notices=self.notices + found.notices).unless(training.caveat)

    def slices(self, model: "Model", by: list[str], confidence: float) -> tuple[Slice, ...]:
        """Measure the model on each value of some columns, without the copies."""
        rows = self.readings[-1]
        return measure_slices(
            self.table.take(rows), model.schema.roles_of(by), self.held_out.take(rows),
            [model.metric, *model.rule.rates], confidence,
        )  # fmt: skip

    def importance(self, model: "Model") -> tuple[FeatureImportance, ...]:
        """Measure what each column is worth, without the copies."""
        rows = self.readings[-1]
        with running(None, interruptible=False) as runner:
            return measure_importance(
                model.blend.predict, model.schema, self.table.take(rows), self.inputs.take(rows),
                self.held_out.take(rows), model.rule.positive, runner,
            )  # fmt: skip
