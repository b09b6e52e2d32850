"""The fitted model: what `fit` returns and a model file holds."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np
import polars as pl

from hanka import archive
from hanka.arrays import Array
from hanka.errors import HankaError, HankaWarning, count, quote, some
from hanka.features.inputs import blank_inputs, cell_roles, check_readable, read_inputs
from hanka.features.legend import Legend
from hanka.features.repeats import Repeats
from hanka.files import FilePath
from hanka.model.assessment import Assessment, Notice, assess_with_twins
from hanka.model.bound import Bound, HeldOut, Source
from hanka.model.examples import examples
from hanka.model.explanation import Explanation, explain, explain_words
from hanka.model.metrics import METRICS
from hanka.model.schema import Schema
from hanka.selection.blend import Blend
from hanka.table.raw import RawTable, Reading, distinct_names
from hanka.table.source import Source as Data
from hanka.table.source import open_table
from hanka.table.splits import Structure
from hanka.table.target import Classes


@archive.stored("model.training")
@dataclass(frozen=True, kw_only=True)
class Training:
    """What a model remembers of the rows that it learned from."""

    origin: str
    rows: int
    sealed: int
    constant: Array
    """The best prediction that ignores the inputs."""
    inputs: Array
    """Hashes of the rows' inputs."""
    groups: Array
    """Hashes of the rows' groups."""
    natural_repeats: bool
    unused: dict[str, str]
    """Why each family that is not in the blend was left out."""
    caveat: str = ""
    """What no bound on rows like these covers."""


@archive.stored("model")
@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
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
    """

    schema: Schema
    blend: Blend
    training: Training
    assessment: Assessment
    cross_validation: Assessment
    diagnosis: Any = field(default=None, compare=False)
    """A `Diagnosis`, if `fit` was asked for one. A model file does not keep it."""

    @property
    def bound(self) -> Bound:
        """The upper limit on this model's loss on new data."""
        return self.assessment.bound

    @property
    def task(self) -> str:
        """`classification` or `regression`."""
        return self.schema.target.task

    @property
    def classes_(self) -> Array:
        """The labels, in the order of the columns of `predict_proba`."""
        if not isinstance(self.schema.target, Classes):
            raise AttributeError("A regression model has no classes.")
        labels = self.schema.target.labels
        return np.array(labels, dtype=object if isinstance(labels[0], str) else None)

    def predict(self, data: Data, **reading: Unpack[Reading]) -> Array:
        """Predict the class or the number for each row of a file or a table.

        Columns are matched by name. A value that training never saw raises a `HankaWarning`.
        """
        predicted = self._predict(data, reading)
        if self.task == "classification":
            return np.asarray(self.classes_[predicted.argmax(axis=1)])
        return predicted[:, 0] if predicted.shape[1] == 1 else predicted

    def predict_proba(self, data: Data, **reading: Unpack[Reading]) -> Array:
        """Give each row's probability of each of `classes_`."""
        if self.task != "classification":
            raise HankaError("A regression model gives no probabilities. Call predict.")
        return self._predict(data, reading)

    def predict_table(self, data: Data, **reading: Unpack[Reading]) -> pl.DataFrame:
        """Give what `hanka predict` writes: any photo, the prediction, probabilities."""
        table, target = self._open(data, reading), self.schema.target
        predicted = self._predict(table, reading)
        names, columns = list(target.names), [pl.Series(column) for column in predicted.T]
        if isinstance(target, Classes):
            names += [f"p({label})" for label in target.labels]
            columns.insert(0, pl.Series(target.labels).gather(predicted.argmax(axis=1)))
        photos = [column.name for column in self.schema.columns if column.role == "photo"]
        names, columns = photos + names, [*map(table.column, photos), *columns]
        return pl.DataFrame(dict(zip(distinct_names(names), columns, strict=True)))

    def evaluate(
        self, data: Data, *, confidence: float | None = None, **reading: Unpack[Reading]
    ) -> Assessment:
        """Bound the model's loss afresh, on new labelled rows.

        Rows that repeat a training row are counted, and cannot make the bound smaller.
        """
        targets, design = list(self.schema.target.names), self.schema.design
        table = self._open(data, reading)
        table.require(targets)
        if design.time and not table.find(design.time.name):
            design = replace(design, time=None)
        table, structure, notices = examples(table, targets, design, self.schema.labels_are_words)
        if self.schema.design.time and structure.times is None:
            structure = replace(structure, times=np.arange(len(table)))
        if structure.groups is not None:
            table, structure = self._new_groups(table, structure, notices)
        found = self.judge(
            table, structure, "new", self.bound.confidence if confidence is None else confidence
        )
        return replace(found, notices=(*notices, *found.notices))

    def judge(
        self, table: RawTable, structure: Structure, source: Source, confidence: float
    ) -> Assessment:
        """Assess the model on every row of a labelled table, by the path of `predict`."""
        inputs, notes = read_inputs(self.schema.columns, table)
        if source == "new":
            check_readable(self.schema.columns, table, inputs)
        truth = self.schema.target.parse(table)
        repeats = Repeats.find(inputs, truth, cell_roles(self.schema.columns))
        found = assess_with_twins(
            METRICS[self.bound.metric],
            HeldOut(truth, self.blend.predict(inputs), structure, source),
            self.training.constant,
            confidence,
            replace(repeats, natural=self.training.natural_repeats),
            self.training.inputs,
            fallback=self.cross_validation,
        )
        if source == "new":
            found = found.noting(*(Notice("reading", note) for note in notes))
        if self.task == "classification" and (unseen := np.flatnonzero(truth < 0)).size:
            label = quote(table.column(self.schema.target.names[0])[int(unseen[0])])
            rows = count(len(unseen), f"{source} row")
            message = f"A class that training never saw, such as {label}, is an error in {rows}."
            found = found.noting(Notice("labels", message))
        return found.unless(self.training.caveat)

    def explain(self) -> Explanation | None:
        """Write out a linear model's weights, a tree's rules, or the words that weigh most."""
        target = self.schema.target
        outputs = target.labels if isinstance(target, Classes) else target.names
        if self.blend.blocks.vocabularies or self.blend.blocks.encoders:
            return explain_words(self.blend, self.schema.columns, outputs)
        return explain(self.blend, Legend.of(self.schema.columns), outputs)

    def save(self, path: FilePath) -> None:
        """Write the model to one file. A failure leaves any older file as it was."""
        archive.write(path, self)

    def __repr__(self) -> str:
        return f"<hanka.Model of {some(self.schema.target.names)}: {repr(self.bound)[1:]}"

    def _repr_html_(self) -> str:
        from hanka.report.page import embedded

        return embedded(self)

    def _open(self, data: Data, reading: Reading) -> RawTable:
        return open_table(data, reading, [*self.schema.names, *self.schema.target.names])

    def _predict(self, data: Data, reading: Reading) -> Array:
        table = self._open(data, reading)
        inputs, notes = read_inputs(self.schema.columns, table)
        check_readable(self.schema.columns, table, inputs)
        for note in (*table.notes, *notes):
            warnings.warn(note, HankaWarning, stacklevel=3)
        return self.blend.predict(inputs)

    def _new_groups(
        self, table: RawTable, structure: Structure, notices: list[Notice]
    ) -> tuple[RawTable, Structure]:
        """Leave out the groups that trained, since the claim is about new ones."""
        new = np.flatnonzero(~np.isin(np.asarray(structure.groups), self.training.groups))
        if not len(new):
            raise HankaError(
                "Every group here was in training. The bound is about new groups: give some."
            )
        if old := len(table) - len(new):
            notices.append(
                Notice("repeats", f"Left out {count(old, 'row')} of groups that were in training.")
            )
        return table.take(new), structure.take(new)


def load(path: FilePath) -> Model:
    """Open a model file. Nothing in it is run as code.

    Raises
    ------
    HankaError
        If the file is missing, damaged, or from a newer release.
    """
    return archive.read(path, Model, _check)


def _check(model: Model) -> None:
    """Predict one row, so that parts that do not fit together fail now, as a damaged file."""
    inputs = blank_inputs(model.schema.columns, 1)
    outputs = (
        len(model.classes_) if model.task == "classification" else len(model.schema.target.names)
    )
    if (
        model.blend.predict(inputs).shape != (1, outputs)
        or METRICS[model.bound.metric].task != model.task
    ):
        raise ValueError("the model's parts disagree")
