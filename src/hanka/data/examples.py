"""Labelled rows. Whatever learns from rows, or tests on them, takes these."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows
from hanka.data.given_folds import read_folds
from hanka.data.labels import open_labelled
from hanka.data.splitters import Splitter, splitter_for
from hanka.data.structure import Structure
from hanka.errors import ColumnError, HankaError, some
from hanka.io.source import Source
from hanka.messages import Notice, notice
from hanka.options import Options
from hanka.schema.candidates import has_several
from hanka.schema.schema import Design
from hanka.schema.target import labelled
from hanka.table.missing import with_marks_blank
from hanka.table.raw import RawTable, Reading

PICKED_ROW = "suggested row"
PICKED, AT_RANDOM = "suggested as", "random"
"""The column in which `suggest` says why it chose each row, and its word for a fair draw."""


@dataclass(frozen=True, kw_only=True)
class Examples:
    """Rows that each have one label, before their cells have been given a meaning."""

    table: RawTable
    testable: Array
    """Marks the rows that may test a model. Those that `suggest` picked as hard only teach."""
    targets: Sequence[str] = ()
    design: Design = field(default_factory=Design)
    structure: Structure = field(default_factory=Structure)
    notices: tuple[Notice, ...] = ()
    unlabelled: RawTable | None = None
    """The table's rows that have no single label, if it has any."""
    labelled_groups: Array | None = None
    """Those of the whole table, whichever of its rows these are."""

    @staticmethod
    def read(
        table: RawTable, targets: Sequence[str], design: Design, words: bool = False
    ) -> "Examples":
        """Keep the rows that have a label and a weight above zero.

        `words` says that labels such as `n/a` are known to be classes.
        """
        notices, unlabelled = [Notice("reading", note) for note in table.notes], None
        has_label = labelled(table, targets, words)
        sets = has_several(table.column(targets[0]), design.candidates)
        if not (single := has_label & ~sets).any() and sets.any():
            raise ColumnError(
                "Every label in {targets} is a set of candidates, which cannot test a model. Give "
                "some rows, drawn at random, their one true class.",
                targets=some(targets),
            )
        if not single.any():
            raise ColumnError(
                "No row of {table} has a label in {targets}. Fill some in.",
                table=table.origin, targets=some(targets),
            )  # fmt: skip
        if not single.all():
            table, unlabelled = (table.take(np.flatnonzero(rows)) for rows in (single, ~single))
            code = "labels.candidates" if sets.any() else "labels.blank"
            notices.append(notice(code, n=len(unlabelled)))

        structure = Structure.read(design, table)
        if structure.weights is not None and not structure.weights.all():
            rows = np.flatnonzero(structure.weights)
            table, structure = table.take(rows), structure.take(rows)
        if structure.exposures is not None and not structure.exposures.all():
            if not len(rows := np.flatnonzero(structure.exposures)):
                raise ColumnError("Every exposure is zero, so there is no rate to learn or test.")
            notices.append(notice("reading.no_exposure", n=len(table) - len(rows)))
            table, structure = table.take(rows), structure.take(rows)
        return Examples(
            table=table, testable=_drawn_at_random(table), targets=targets, design=design,
            structure=structure, notices=tuple(notices), unlabelled=unlabelled,
            labelled_groups=structure.groups,
        )  # fmt: skip

    def __len__(self) -> int:
        return len(self.testable)

    @property
    def splitter(self) -> Splitter:
        """What divides these rows fairly."""
        return splitter_for(len(self), self.structure)

    def take(self, rows: Rows) -> Self:
        """Select rows."""
        table, structure = self.table.take(rows), self.structure.take(rows)
        return replace(self, table=table, structure=structure, testable=self.testable[rows])

    def noting(self, *notices: Notice) -> Self:
        """Add notices."""
        return replace(self, notices=self.notices + notices)

    def for_testing(self, **unfit: Array) -> Self:
        """Keep the rows that are testable, and are not marked `unfit` for some further reason."""
        reasons = {"picked": ~self.testable, **unfit}
        notices = [notice(f"repeats.{why}", n=m.sum()) for why, m in reasons.items() if m.any()]
        if not notices:
            return self
        if not len(rows := np.flatnonzero(~np.any(list(reasons.values()), axis=0))):
            raise HankaError("No row is left to test on. {why}", why=notices[-1].message)
        return self.take(rows).noting(*notices)


ExamplesT = TypeVar("ExamplesT", bound=Examples)


def read_examples(data: Source, target: Any, options: Options, reading: Reading) -> Examples:
    """Open a table, and find its labelled rows. The `target` is names of columns, or the labels."""
    table, targets = open_labelled(data, target, reading)
    design = Design.infer(table, options)
    examples = Examples.read(with_marks_blank(table, targets, design.names), targets, design)
    if options.folds is None or options.fold_count:
        return examples
    folds = read_folds(options.folds, examples.table, targets[0], examples.structure.groups)
    return replace(examples, structure=replace(examples.structure, folds=folds))


def _drawn_at_random(table: RawTable) -> Array:
    if not table.find(PICKED):
        return np.ones(len(table), bool)
    return table.column(PICKED).cast(pl.String).is_in([AT_RANDOM]).fill_null(True).to_numpy()
