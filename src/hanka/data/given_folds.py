"""Folds that a user chose: by a column, or by one of scikit-learn's splitters."""

import warnings
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from hanka.arrays import Array, Split
from hanka.data.structure import TESTS, TRAINS
from hanka.errors import OptionError, first_line, quote
from hanka.options import MOST_FOLDS
from hanka.table import levels
from hanka.table.raw import RawTable


def read_folds(given: Any, table: RawTable, target: str, groups: Array | None) -> Array:
    """Mark what each labelled row does in each fold. A row tests only once, in its first."""
    try:
        splits = list(islice(_splits(given, table, target, groups), MOST_FOLDS + 1))
        marks = np.zeros((len(table), len(splits)), np.int8)
        for fold, (train, test) in zip(marks.T, splits, strict=True):
            fold[train] = TRAINS
            fold[test] = TESTS
    except (ValueError, TypeError, IndexError) as error:
        cause = first_line(error)
        raise OptionError("The folds cannot be made: {cause}", cause=cause) from error
    if len(splits) > MOST_FOLDS:
        raise OptionError(
            "There are over {most_folds} folds. To keep each customer whole, give --group.",
            most_folds=MOST_FOLDS,
        )
    marks[(marks == TESTS) & (np.cumsum(marks == TESTS, axis=1) > 1)] = 0
    if not ((marks == TRAINS).any(axis=0) & (marks == TESTS).any(axis=0)).any():
        raise OptionError(
            "No fold of {value} has rows both to train and to test.", value=quote(given)
        )
    return marks


def _splits(given: Any, table: RawTable, target: str, groups: Array | None) -> Iterable[Split]:
    if isinstance(given, str):
        codes, keys = levels.numbered(table.column(given))
        tests = (codes == i for i, key in enumerate(keys) if key)  # A blank always trains.
        return ((np.flatnonzero(~test), np.flatnonzero(test)) for test in tests)
    if not hasattr(given, "split"):
        return ((train, test) for train, test in given)
    X, y = np.zeros((len(table), 1)), levels.numbered(table.column(target))[0]
    with warnings.catch_warnings(action="ignore"):  # That it has no use for groups.
        return list(islice(given.split(X, y, groups), MOST_FOLDS + 1))
