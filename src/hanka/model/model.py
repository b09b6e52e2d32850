"""The fitted model: what `fit` returns and a model file holds."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Unpack

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.data.sampling import fair_sample
from hanka.errors import HankaError, HankaWarning, OptionError, as_names, check_count, quote, some
from hanka.evaluation.assessment import MOST_PROBABLE, Assessment
from hanka.evaluation.bound import Bound
from hanka.evaluation.conformal import Conformal, Coverage
from hanka.features.feature_names import FeatureNames
from hanka.features.inputs import Inputs, blank_inputs
from hanka.features.table_encoder import Intake
from hanka.io import frames
from hanka.io.source import Source, open_batches, open_table
from hanka.model import prediction_table
from hanka.model.attribution import effects
from hanka.model.drift import Drift
from hanka.model.evaluate import Exam
from hanka.model.explanation import Explanation, explain, explain_words
from hanka.model.persistence import TRIAL_ROWS, Saved
from hanka.model.training import Training
from hanka.runner.threads import running
from hanka.schema.schema import Schema
from hanka.schema.target import ClassTarget
from hanka.selection.blend import Blend
from hanka.table.raw import RawTable, Reading
from hanka.tasks.decision_rules import ABSTAIN, RejectRule, Rule
from hanka.tasks.metrics import METRICS, Metric

_TOO_OLD = "This model's file has nothing to base {} on. Fit it again with this release."


@dataclass(frozen=True, kw_only=True, eq=False)
class Model(Saved):
    """A fitted model, with a bound on its error.

    Attributes
    ----------
    assessment : Assessment
        Its results on the sealed rows, or by cross-validation if none were sealed.
    cross_validation : Assessment
        Its results by cross-validation on the training rows. Compare runs by these.
    schema : Schema
        How it reads each column.
    blend : Blend
        Its learners and their weights.
    rule : Rule
        How it turns probabilities into a class.
    """

    schema: Schema
    blend: Blend
    training: Training
    assessment: Assessment
    cross_validation: Assessment
    rule: Rule = MOST_PROBABLE
    conformal: Conformal | None = None
    diagnosis: Any = field(default=None, compare=False)
    """A `Diagnosis`, if `fit` was asked for one. A model file does not keep it."""

    @property
    def bound(self) -> Bound:
        """The upper limit on this model's loss on new data."""
        return self.assessment.bound

    @property
    def metric(self) -> Metric:
        """The loss that `bound` is on."""
        return self.rule.headline or METRICS[self.bound.metric]

    @property
    def task(self) -> str:
        """`classification` or `regression`."""
        return self.schema.target.task

    @property
    def classes_(self) -> Array:
        """The labels, in the order of the columns of `predict_proba`."""
        if not isinstance(self.schema.target, ClassTarget):
            raise AttributeError("A regression model has no classes.")
        labels = self.schema.target.labels
        return np.array(labels, dtype=object if isinstance(labels[0], str) else None)

    def predict(self, data: Source, **reading: Unpack[Reading]) -> Array:
        """Predict the class or the number for each row of a file or a table.

        Columns are matched by name. A value that training never saw raises a `HankaWarning`, as do
        rows that are unlike the training rows. Where the model abstains, the class is None.
        """
        predicted = self._predicted(data, reading)
        if self.task == "regression":
            return predicted[:, 0] if predicted.shape[1] == 1 else predicted
        decided = self.rule.decide(predicted)
        if isinstance(self.rule, RejectRule):
            return np.where(decided == ABSTAIN, np.array(None), self.classes_[decided])
        return np.asarray(self.classes_[decided])

    def predict_proba(self, data: Source, **reading: Unpack[Reading]) -> Array:
        """Give each row's probability of each of `classes_`."""
        if self.task != "classification":
            raise HankaError("A regression model gives no probabilities. Call predict.")
        return self._predicted(data, reading)

    def predict_interval(
        self, data: Source, coverage: float = 0.9, **reading: Unpack[Reading]
    ) -> Array:
        """Give ends that hold the truth for a share of new rows, in shape (rows, [targets,] 2)."""
        if self.task != "regression":
            raise HankaError("Classes have no intervals. Call predict_set.")
        ends = self._predicted(data, reading, coverage)
        return ends[:, 0] if ends.shape[1] == 1 else ends

    def predict_set(self, data: Source, coverage: float = 0.9, **reading: Unpack[Reading]) -> Array:
        """Mark, among `classes_`, sets that hold the truth for a share of new rows."""
        if self.task != "classification":
            raise HankaError("Numbers have no sets. Call predict_interval.")
        return self._predicted(data, reading, coverage)

    def coverage(self, share: float) -> Coverage:
        """Say how firmly intervals or sets would cover a `share`, or why they cannot."""
        return self._conformal().claim(share, self.bound.confidence)

    def predict_table(
        self,
        data: Source,
        *,
        coverage: float | None = None,
        reasons: int = 0,
        keep: str | Sequence[str] | None = None,
        **reading: Unpack[Reading],
    ) -> pl.DataFrame:
        """Give what `hanka predict` writes: one row for each row of `data`.

        Parameters
        ----------
        coverage : float, optional
            Add intervals, or sets of classes, that hold the truth for this share of new rows.
        reasons : int
            Add this many columns that did most for each prediction, each with its effect: how far
            the number, or the class's probability, would fall if the column had typical values.
        keep : str or list of str, optional
            Columns to copy, such as an id.
        """
        batches = self.predict_batches(
            data, coverage=coverage, reasons=reasons, keep=keep, **reading
        )
        return frames.stacked(list(batches))

    def predict_batches(
        self,
        data: Source,
        *,
        coverage: float | None = None,
        reasons: int = 0,
        keep: str | Sequence[str] | None = None,
        **reading: Unpack[Reading],
    ) -> Iterator[pl.DataFrame]:
        """Give the rows of `predict_table` a batch at a time, in constant memory.

        Any warnings come after the last batch.
        """
        if not (isinstance(reasons, Integral) and reasons >= 0):
            raise OptionError(f"The number of reasons should be 0 or more, not {quote(reasons)}.")
        photos = [column.name for column in self.schema.columns if column.role == "photo"]
        for table, inputs in self.read(data, reading):
            kept = {cells.name: cells for cells in map(table.column, as_names(keep) + photos)}
            predicted = self.blend.predict(inputs, n_jobs=None)
            columns = prediction_table.predictions(self.schema, self.rule, predicted)
            if coverage is not None:
                columns += prediction_table.covering(
                    self.schema, self._cover(inputs, predicted, coverage)
                )
            if reasons:
                columns += self._reasons(inputs, predicted, reasons)
            yield prediction_table.beside(list(kept.values()), columns)

    def evaluate(
        self,
        data: Source,
        *,
        confidence: float | None = None,
        by: str | Sequence[str] | None = None,
        importance: bool = False,
        rows: int | None = None,
        **reading: Unpack[Reading],
    ) -> Assessment:
        """Bound the model's loss afresh, on new labelled rows.

        Rows that repeat a training row are counted, and cannot make the bound smaller. `by` and
        `importance` are as for `hanka.fit`. A long file is judged on a fair sample of 500,000
        labelled rows, or of so many `rows`.
        """
        confidence = self.bound.confidence if confidence is None else confidence
        check_count("number of rows", rows, 10**9)
        batches = open_batches(data, reading, self.schema.expected)
        table = fair_sample(batches, self.schema, as_names(by), rows)
        names = [table.column(name).name for name in as_names(by)]
        exam = Exam.of_new_rows(self, table)
        found = replace(exam.assess(self, confidence), slices=exam.slices(self, names, confidence))
        if not importance:
            return found
        return replace(found, importance=exam.importance(self))

    def explain(self) -> Explanation | None:
        """Write out a linear model's weights, a tree's rules, or the words that weigh most."""
        if self.blend.blocks.vocabularies or self.blend.blocks.encoders:
            return explain_words(self.blend, self.schema.columns, self.schema.outputs)
        return explain(self.blend, FeatureNames.of(self.schema.columns), self.schema.outputs)

    def check(self) -> None:
        schema, conformal, profile = self.schema, self.conformal, self.training.profile
        inputs = blank_inputs(schema.columns, TRIAL_ROWS)
        predicted = self.blend.predict(inputs)
        if predicted.shape != (TRIAL_ROWS, len(schema.outputs)) or self.blend.offset.ndim != 1:
            raise ValueError("the blend and the target disagree")
        if len(set(map(type, schema.outputs))) > 1:
            raise ValueError("the labels differ in type")
        self.rule.decide(predicted)
        self.rule.check(len(schema.outputs))
        if conformal:
            conformal.check(inputs, predicted, len(schema.target.names))
        if not self.blend.blocks.vocabularies:
            self.explain()
        measured = self.task == "regression" or "log_loss" in self.cross_validation.metrics
        if self.metric.task != self.task or not measured:
            raise ValueError("the figures and the target disagree")
        if profile and not profile.fits(len(inputs.levels)):
            raise ValueError("the profile and the columns disagree")

    def __repr__(self) -> str:
        return f"<hanka.Model of {some(self.schema.target.names)}: {repr(self.bound)[1:]}"

    def _repr_html_(self) -> str:
        from hanka.report.page import embedded

        return embedded(self)

    def open(self, data: Source, reading: Reading) -> RawTable:
        """Open a table that should have the model's columns."""
        return open_table(data, reading, self.schema.expected)

    def read(self, data: Source, reading: Reading) -> Iterator[tuple[RawTable, Inputs]]:
        """Read rows to predict a batch at a time, and then warn of what was odd in them."""
        intake, drift = Intake(self.schema.columns), Drift(self.schema, self.training.profile)
        for table in open_batches(data, reading, self.schema.expected):
            drift.add(table, inputs := intake.read(table))
            yield table, inputs
        for note in (*intake.notes, *drift.notes()):
            warnings.warn(note, HankaWarning, stacklevel=4)

    def _predicted(self, data: Source, reading: Reading, coverage: float | None = None) -> Array:
        parts = []
        for _, inputs in self.read(data, reading):
            predicted = self.blend.predict(inputs, n_jobs=None)
            parts.append(
                predicted if coverage is None else self._cover(inputs, predicted, coverage)
            )
        return np.concatenate(parts)

    def _conformal(self) -> Conformal:
        if self.conformal is None:
            raise HankaError(_TOO_OLD.format("a coverage"))
        return self.conformal

    def _cover(self, inputs: Inputs, predicted: Array, share: float) -> Array:
        conformal = self._conformal()
        reach = conformal.reach(share, self.bound.confidence)
        if self.task == "classification":
            return conformal.sets(predicted, reach)
        return conformal.intervals(inputs, predicted, reach)

    def _reasons(self, inputs: Inputs, predicted: Array, most: int) -> list[pl.Series]:
        if (profile := self.training.profile) is None:
            raise HankaError(_TOO_OLD.format("reasons"))
        outputs = np.zeros(len(inputs), np.intp)
        if for_classes := self.task == "classification":
            decided = self.rule.decide(predicted)
            outputs = np.where(decided == ABSTAIN, predicted.argmax(axis=1), decided)
        with running(None, interruptible=False) as runner:
            found = effects(self.blend.predict, self.schema, profile, inputs, outputs, runner)
        return prediction_table.reasons(self.schema, found, most, in_favour=for_classes)
