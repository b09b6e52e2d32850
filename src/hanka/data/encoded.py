"""Labelled rows as arrays, and predictions for them."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows, among
from hanka.data.duplicates import Duplicates, has_repeats, original_rows
from hanka.data.examples import Examples
from hanka.data.structure import Structure
from hanka.features.inputs import Inputs
from hanka.features.table_encoder import TableEncoder
from hanka.io.frames import joined
from hanka.schema.target import Target
from hanka.table.raw import RawTable

Source = Literal["sealed", "new", "cross-validated", "training", "backtest"]


@dataclass(frozen=True, kw_only=True)
class Encoded(Examples):
    """Examples that have been read by a schema. That comes second, since sealing comes first."""

    inputs: Inputs
    truth: Array
    duplicates: Duplicates
    caveat: str = ""
    """What no bound on rows like these covers."""

    @classmethod
    def of(
        cls, rows: Examples, encoder: TableEncoder, target: Target, natural: bool | None = None
    ) -> Self:
        """Read the inputs and the labels. `natural` is as in `Duplicates`, if it is known."""
        inputs, truth = encoder.transform(rows.table), target.parse(rows.table)
        duplicates = Duplicates.find(encoder.identifying(inputs), truth, natural)
        own = {field.name: getattr(rows, field.name) for field in fields(Examples)}
        return cls(**own, inputs=inputs, truth=truth, duplicates=duplicates)

    @classmethod
    def of_arrays(cls, X: Array | None, truth: Array) -> Self:
        """Take a matrix, and undo any copying of the whole of it. Without one, all rows differ."""
        table, numbers = RawTable.of_height(n := len(truth)), np.arange(n, dtype=np.uint64)
        if X is None:
            X, duplicates = np.zeros((n, 0)), Duplicates(numbers, numbers, np.zeros(n, bool), True)
        else:
            duplicates = Duplicates.find(X, truth)
            rows, copies = original_rows(pl.DataFrame({"row": duplicates.rows}))
            if copies > 1:
                return replace(cls.of_arrays(X[rows], truth[rows]), table=table.take(rows))
        return cls(
            table=table, testable=np.ones(n, bool), inputs=Inputs.of_numbers(X), truth=truth,
            duplicates=duplicates,
        )  # fmt: skip

    def take(self, rows: Rows) -> Self:
        own = self.inputs.take(rows), self.truth[rows], self.duplicates.take(rows)
        return replace(super().take(rows), inputs=own[0], truth=own[1], duplicates=own[2])

    def concat(self, other: Self) -> Self:
        """Add more rows."""
        return replace(
            self,
            table=joined([self.table, other.table]),
            testable=np.append(self.testable, other.testable),
            structure=self.structure.concat(other.structure),
            inputs=self.inputs.followed_by(other.inputs),
            truth=np.concatenate([self.truth, other.truth]),
            duplicates=self.duplicates.concat(other.duplicates),
        )

    def merged(self) -> tuple[Rows, Rows]:
        """Let one row stand for its copies, which in training would reward memorising.

        Returns those rows, and which of them stands for each. Groups and times need no merging,
        since no split parts their copies.
        """
        if self.duplicates.natural or not self.structure.is_plain:
            return (every := np.arange(len(self))), every
        return self.duplicates.distinct()


@dataclass(frozen=True)
class Predictions:
    """What a model predicts for some rows, and which of those are a fair test of it."""

    rows: Encoded
    predicted: Array
    source: Source
    baseline: Array | None = None
    """The trivial guess for each row, where that is not a constant."""

    def take(self, rows: Rows) -> "Predictions":
        """Select rows."""
        if len(rows) == len(self.rows) and (np.diff(rows) > 0).all():
            return self
        baseline = None if self.baseline is None else self.baseline[rows]
        return Predictions(self.rows.take(rows), self.predicted[rows], self.source, baseline)

    @property
    def is_in_sample(self) -> bool:
        """Whether these are the training rows."""
        return self.source in ("cross-validated", "training")

    @cached_property
    def testable(self) -> Rows:
        """The rows that may test. Where there are next to none, folds make do with the others."""
        marked = self.rows.testable
        marked = marked | (self.source == "cross-validated" and marked.sum() < 2)
        return np.flatnonzero(marked & ~self._is_familiar)

    @cached_property
    def _is_familiar(self) -> Array:
        marked = self.rows.structure.familiar
        return np.zeros(len(self.rows), bool) if marked is None else marked

    @property
    def familiar(self) -> "Predictions | None":
        """Those that test as more of what was seen, if any do. Nothing ties them together."""
        if not ((marked := self._is_familiar) & self.rows.testable).any():
            return None
        rows = (found := self.take(np.flatnonzero(marked))).rows
        duplicates = replace(rows.duplicates, seen=np.zeros(len(rows), bool), natural=True)
        structure = Structure(weights=rows.structure.weights, exposures=rows.structure.exposures)
        return replace(found, rows=replace(rows, structure=structure, duplicates=duplicates))

    @cached_property
    def distinct(self) -> Rows:
        """Of those, the ones that neither repeat a row that the model saw, nor are mere copies."""
        rows, testable = self.rows, self.testable
        duplicates, structure = rows.duplicates.take(testable), rows.structure
        unseen = np.flatnonzero(~duplicates.seen)
        in_order = self.is_in_sample and structure.times is not None
        apart = duplicates.natural or structure.groups is not None or in_order
        if apart or not has_repeats(duplicates.rows):
            return testable[unseen]
        return testable[unseen[among(unseen, duplicates.distinct()[0])]]

    @property
    def has_enough_distinct(self) -> bool:
        """Whether those are enough to stand on their own."""
        ample = 30 if self.source == "new" else 100
        return len(self.distinct) >= min(ample, len(self.testable) / 2)

    @property
    def subsets(self) -> list[Rows]:
        """The testable rows; then, if some are copies that new rows would not be, the others."""
        every = self.testable
        if self.rows.duplicates.natural or len(self.distinct) == len(every):
            return [every]
        return [every, self.distinct]

    @property
    def independent(self) -> "Predictions":
        """The last of `subsets`."""
        return self.take(self.subsets[-1])
