"""Labels that name a set of classes, such as `cat|dog`, of which one is right."""

from collections.abc import Callable

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.table import levels


def has_several(cells: pl.Series, separator: str | None) -> Array:
    """Mark the labels that are sets."""
    if separator is None:
        return np.zeros(len(cells), bool)
    return _narrow(cells).str.contains(separator, literal=True).fill_null(False).to_numpy()


def named(cells: pl.Series, separator: str) -> pl.Series:
    """List every class that the sets among some labels name, as often as they do."""
    sets = _narrow(cells).filter(has_several(cells, separator))
    parts = pl.Series(cells.name, [p.strip() for s in sets for p in s.split(separator)], pl.String)
    return parts.filter(parts != "")


def allowed_classes(
    cells: pl.Series, separator: str, position: Callable[[str], int], classes: int
) -> Array:
    """Mark each row's candidates, or if it has none, all the classes."""
    codes, sets = levels.numbered(_narrow(cells))
    marks = np.zeros((len(sets), classes + 1), bool)  # The last is for unknown ones.
    for marked, text in zip(marks, sets, strict=True):
        marked[list(map(position, text.split(separator)))] = separator in text
    allowed = marks[codes, :-1]
    return np.asarray(allowed | ~allowed.any(axis=1, keepdims=True))


def _narrow(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.normalize("NFKC")
