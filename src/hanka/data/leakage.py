"""Columns that make a result look better than it will be: leaks, and undeclared groups."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hanka.arrays import Array, Rows
from hanka.data.dataset import LARGE
from hanka.data.encoded import Encoded
from hanka.errors import quote
from hanka.features.inputs import Inputs
from hanka.features.table_encoder import TableEncoder
from hanka.messages import message, notice

_CELLS = 2_000_000  # Of the sample that is searched.


def checked_for_leakage(rows: Encoded, distinct: Rows, y: Array, encoder: TableEncoder) -> Encoded:
    """Note such columns, and narrow what a bound on these rows may claim.

    It takes labels, so it is for training rows only. `y` has those of the `distinct` ones.
    """
    some = np.arange(len(distinct))
    if len(some) > LARGE:
        some = np.random.default_rng(0).choice(some, LARGE, replace=False)
    inputs, y, names = rows.inputs.take(distinct[some]), y[some], encoder.names.names
    groups = find_groups(inputs, y, names) if rows.structure.groups is None else []
    leaks = find_leaks(inputs, y, names, groups)
    rows = rows.noting(*(notice("leak.column", column=quote(name)) for name in leaks[:3]))
    own = {column.name for column in encoder.columns}
    if (group := next((quote(name) for name in groups if name in own), None)) is None:
        return rows
    rows = rows.noting(notice("group.undeclared", column=group))
    return replace(rows, caveat=message("assumes.known_group", column=group))


def find_leaks(inputs: Inputs, y: Array, names: Sequence[str], groups: Sequence[str]) -> list[str]:
    """Name the columns, other than `groups`, that alone all but give the target.

    Such a column is one for which neighbours in its order, or rows of one level, share a target.
    """
    if len(inputs) < 30 or len(names) < 2:
        return []
    rows = _sample(inputs, most=5_000)
    values, y = inputs.values[rows], y[rows]
    found = []
    for j, name in enumerate(names):
        first, second = _neighbours(values[:, j], equal=inputs.levels[j] > 0)
        paired = len(first) >= len(rows) / 2
        if name not in groups and paired and _agreement(y, first, second) > 0.97:
            found.append(name)
    return found


def find_groups(inputs: Inputs, y: Array, names: Sequence[str]) -> list[str]:
    """Name the columns whose many values each gather rows that are near copies of one another."""
    rows = _sample(inputs, most=20_000)
    values, y = inputs.values[rows], y[rows]
    spaced = np.linspace(0, len(names) - 1, min(len(names), 30)).astype(np.intp)
    varied = np.nan_to_num(values[:, spaced].T)
    found = []
    for j, name in enumerate(names):
        column = values[:, j]
        if (column[:200] % 1 > 0).any():
            continue
        first, second = _neighbours(column, equal=True)
        distinct = len(np.unique(column[first]))
        if distinct < max(20, len(rows) / 500) or len(first) < 0.45 * len(rows):
            continue
        others = [_agreement(c[:, None], first, second) for c in varied if (c != column).any()]
        alike, labelled_alike = np.median(others or [0]), _agreement(y, first, second)
        # An ordered quantity makes its rows alike too, but then so are the rows of the next value.
        steps = np.flatnonzero(np.diff(column[order := np.argsort(column, kind="stable")]) > 0)
        smooth = _agreement(y, order[steps], order[steps + 1])
        if labelled_alike - smooth > 0.3 and (alike > 0.7 or labelled_alike > 0.9):
            found.append((labelled_alike, bool(inputs.levels[j]), distinct, name))
    return [entry[-1] for entry in sorted(found, reverse=True)]


def _sample(inputs: Inputs, most: int) -> Array:
    size = np.clip(_CELLS // max(inputs.values.shape[1], 1), 500, most)
    return np.random.default_rng(0).permutation(len(inputs))[:size]


def _neighbours(column: Array, equal: bool) -> tuple[Array, Array]:
    """Pair each row with the next in the column's order; with `equal`, only if they are equal."""
    order = np.argsort(column, kind="stable")
    paired = np.diff(column[order]) == 0 if equal else slice(None)
    return order[:-1][paired], order[1:][paired]


def _agreement(y: Array, first: Array, second: Array) -> float:
    """1 if paired rows are the same, and about 0 if they are no more alike than any two."""
    spread = 2 * y.var(axis=0).sum()
    return float(1 - np.square(y[first] - y[second]).sum(axis=1).mean() / spread) if spread else 0.0
