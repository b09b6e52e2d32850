"""Show a table as hanka understands it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
import polars as pl

from hanka.io.source import Source, open_table
from hanka.messages import joined, message
from hanka.schema.columns import CategoryColumn, Column, LeftOut, NumberColumn
from hanka.schema.inference import infer_columns
from hanka.schema.roles import given_roles
from hanka.schema.target import labelled
from hanka.schema.typed import typed, typed_frame
from hanka.table.missing import with_marks_blank
from hanka.table.raw import RawTable, Reading, as_typed
from hanka.tasks.inference import infer_target, why_task

_EXAMPLES = 3


def read(
    data: Source, *, roles: Mapping[str, str] | None = None, **reading: Unpack[Reading]
) -> pl.DataFrame:
    """Read a file or a frame into the typed Polars table that `fit` would see.

    Parameters
    ----------
    data : path or table
    roles : dict, optional
        The role of any column that should not be guessed.
    **reading
        `encoding`, `sheet`, `header_row`, `decimal`, `dates` and `missing`, as for `hanka.fit`.

    Returns
    -------
    polars.DataFrame
        The table, with numbers and dates in types of their own.

    Examples
    --------
    >>> read({"price": ["¥1,200", "n/a", "¥980"]})["price"].to_list()
    [1200, None, 980]
    """
    return typed_frame(with_marks_blank(open_table(data, reading)), roles or {})


@dataclass(frozen=True, kw_only=True)
class ColumnPreview:
    """What is made of one column."""

    name: str
    role: str
    """One of the roles, or `target` or `left out`."""
    about: str
    """Its units, its task, or why it is left out."""
    blanks: int
    examples: list[tuple[str, str]]
    """Some cells, as they are written and as they are read."""


@dataclass(frozen=True, kw_only=True)
class Preview:
    """What a table is understood to hold."""

    source: str
    rows: int
    columns: list[ColumnPreview]
    notes: list[str]


def preview(
    data: Source,
    target: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
    ignore: str | Sequence[str] | None = None,
    **reading: Unpack[Reading],
) -> Preview:
    """Read a table as `fit` would, and describe that."""
    written = open_table(data, reading, target)
    table = with_marks_blank(written, targets := written.named(target))
    given = given_roles(table, roles, ignore)
    found, notices = infer_columns(table, table.frame.columns, given, supervised=True)
    columns = [_described(column, written, table, given.get(column.name)) for column in found]
    if targets:
        labels = table.take(np.flatnonzero(labelled(table, targets)))
        described, of_labels = infer_target(labels, targets, None)
        task, notices = why_task(described), notices + of_labels
        columns = [
            replace(c, role="target", about=task) if c.name in targets else c for c in columns
        ]
    notes = [*table.notes, *(notice.message for notice in notices)]
    return Preview(source=table.origin, rows=len(table), columns=columns, notes=notes)


def _described(
    column: Column | LeftOut, written: RawTable, table: RawTable, role: str | None
) -> ColumnPreview:
    before = written.column(column.name)
    after = typed(table.column(column.name), table, None if role == "ignore" else role)
    rows = before.head(10_000).is_first_distinct() & before.head(10_000).is_not_null()
    shown = rows.arg_true().head(_EXAMPLES).to_list()
    shown += (after.is_null() & before.is_not_null()).arg_true().head(1).to_list()
    examples = [(as_typed(before[row]), as_typed(after[row])) for row in dict.fromkeys(shown)]
    if isinstance(column, LeftOut):
        role, about = "left out", column.reason
    elif isinstance(column, NumberColumn) and column.unit:
        units = joined([column.unit, *column.other_units], "or")
        code = "preview.units" if column.other_units else "preview.unit"
        role, about = column.role, message(code, units=units)
    elif isinstance(column, CategoryColumn):
        role, about = column.role, message("preview.levels", n=len(column.levels))
    else:
        role, about = column.role, getattr(column, "order", None) or ""
    return ColumnPreview(
        name=column.name, role=role, about=about, blanks=after.null_count(), examples=examples
    )
