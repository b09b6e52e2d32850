"""The rows of a table that can teach or test a model."""

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.data.duplicates import original_rows
from hanka.data.splitters import Structure
from hanka.errors import ColumnError, count, some
from hanka.evaluation.assessment import Notice
from hanka.schema.candidates import has_several
from hanka.schema.schema import Design
from hanka.schema.target import labelled
from hanka.table.raw import RawTable

PICKED_ROW = "suggested row"
PICKED, AT_RANDOM = "suggested as", "random"
"""The column in which `suggest` says why it chose each row, and its word for a fair draw."""


def hand_picked(table: RawTable) -> Array:
    """Mark the rows that `suggest` chose for being hard. They can teach, but not test."""
    if not table.find(PICKED):
        return np.zeros(len(table), bool)
    return ~table.column(PICKED).cast(pl.String).is_in([AT_RANDOM]).fill_null(True).to_numpy()


def examples(
    table: RawTable, targets: list[str], design: Design, words: bool = False
) -> tuple[RawTable, Structure, list[Notice]]:
    """Keep the `usable` rows, and undo any copying of the whole table."""
    table, structure, notices = usable(table, targets, design, words)
    rows, copies = original_rows(table.frame)
    if copies > 1:
        table, structure = table.take(rows), structure.take(rows)
        said = f"Every row occurs {copies} times over; the copies were left out."
        notices.append(Notice("repeats", said))
    return table, structure, notices


def usable(
    table: RawTable, targets: list[str], design: Design, words: bool = False
) -> tuple[RawTable, Structure, list[Notice]]:
    """Keep the rows that have a label and a weight above zero.

    `words` says that labels such as `n/a` are known to be classes.
    """
    notices = [Notice("reading", note) for note in table.notes]
    has_label = labelled(table, targets, words)
    sets = has_several(table.column(targets[0]), design.candidates)
    if sets.any() and not (has_label & ~sets).any():
        raise ColumnError(
            f"Every label in {some(targets)} is a set of candidates, which cannot test a model. "
            "Give some rows, drawn at random, their one true class."
        )
    if not len(rows := np.flatnonzero(has_label & ~sets)):
        raise ColumnError(f"No row of {table.origin} has a label in {some(targets)}. Fill some in.")
    if blanks := len(table) - len(rows):
        table = table.take(rows)
        message = (
            f"{count(blanks, 'row')} with no {'single ' * bool(sets.any())}label cannot test the "
            "model. The bound covers rows like the labelled ones."
        )
        notices.append(Notice("labels", message))

    structure = design.read(table)
    if structure.weights is not None and not structure.weights.all():
        rows = np.flatnonzero(structure.weights)
        table, structure = table.take(rows), structure.take(rows)
    return table, structure, notices
