"""Where a table's labels are: in columns that the user names, or given beside it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from hanka.errors import ColumnError, OptionError, as_names
from hanka.io import frames
from hanka.io.finishing import finished
from hanka.io.source import Source, open_table
from hanka.table.raw import RawTable, Reading, distinct_names

_MOST_NAMES = 1_000


def open_labelled(data: Source, target: Any, reading: Reading) -> tuple[RawTable, list[str]]:
    """Open a table that has its labels, and name their columns. A folder of photos has its own."""
    names = target_names(target)
    is_folder = isinstance(data, str | os.PathLike) and os.path.isdir(os.path.expanduser(data))
    table = open_table(data, reading, names or ()) if names != [] or is_folder else None
    if table is None or (names == [] and not (names := as_names(table.target))):
        raise OptionError("Name the column to predict, with --target.")
    if isinstance(target, tuple) and table.find(frames.name_of(target)):
        names = [frames.name_of(target)]
    is_list = names and isinstance(target, list | tuple) and not all(map(table.find, names))
    if names is None or (is_list and len(target) == len(table)):
        _refuse_misaligned(data, target)
        return _beside(table, target, reading)
    return table, [table.column(name).name for name in names]


def target_names(target: Any) -> list[str] | None:
    """Read a target as names of columns, unless it can only be the labels themselves."""
    if target is None or isinstance(target, str | Integral):
        return [] if target is None else [str(target)]
    is_index = type(target).__name__ == "Index"
    if not (isinstance(target, list | tuple) or is_index) or len(target) > _MOST_NAMES:
        return None
    if not all(isinstance(name, str | Integral | tuple) for name in target):
        return None
    names = list(dict.fromkeys(map(frames.name_of, target)))
    return names if len(names) == len(target) or len(target) <= 2 else None


def _beside(table: RawTable, labels: Any, reading: Reading) -> tuple[RawTable, list[str]]:
    if hasattr(labels, "columns"):
        columns = {name: labels[name] for name in getattr(labels, "column_names", labels.columns)}
    elif np.ndim(labels) == 2:
        matrix = np.asanyarray(labels).T
        columns = {f"y{j}" if len(matrix) > 1 else "y": cells for j, cells in enumerate(matrix)}
    elif np.ndim(labels) == 1:
        columns = {getattr(labels, "name", None) or "y": labels}
    else:
        raise OptionError("The target should be a column's name, or one label for each row.")
    given = finished(frames.adopt(columns, reading), list(map(frames.name_of, columns)))
    if len(given) != len(table):
        raise ColumnError(
            "There are {n} rows, but {labels} labels.", n=len(table), labels=len(given)
        )
    # Labels that are also a column of the table must not be learned from.
    copies = [c.name for c in table.frame if any(_are_same(c, own) for own in given.frame)]
    inputs = table.frame.drop(copies)
    names = distinct_names([*inputs.columns, *given.frame.columns])[inputs.width :]
    renamed = dict(zip(given.frame.columns, names, strict=True))
    declared = table.categories | {renamed[name] for name in given.categories}
    frame = inputs.hstack(given.frame.rename(renamed))
    return replace(table, frame=frame, categories=declared), names


def _are_same(cells: Any, labels: Any) -> bool:
    return bool(cells.name == labels.name and cells.cast(labels.dtype, strict=False).equals(labels))


def _refuse_misaligned(data: Any, labels: Any) -> None:
    if not (hasattr(data, "iloc") and hasattr(labels, "iloc")) or data.index.equals(labels.index):
        return
    if set(data.index) == set(labels.index):
        raise ColumnError(
            "The rows and the labels have one index, in two orders. Give y.loc[X.index] to "
            "match them by it, or y.to_numpy() to match them by position."
        )


def open_test(test: Any, targets: Sequence[str], reading: Reading) -> RawTable:
    """Open held-out rows that have these targets, or a pair of such rows and their labels."""
    if not (isinstance(test, tuple) and len(test) == 2):
        table = open_table(test, reading, targets)
    else:
        table, names = open_labelled(*test, reading)
        if len(names) != len(targets):
            raise ColumnError(
                "The test rows have {n} targets, and not {wanted}.",
                n=len(names), wanted=len(targets),
            )  # fmt: skip
        table = replace(table, frame=table.frame.rename(dict(zip(names, targets, strict=True))))
    table.require(targets)
    return table
