"""The table that `predict` writes, around the task's own columns."""

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.table.raw import distinct_names


def reasons(names: list[str], effects: Array, strength: Array, most: int) -> list[pl.Series]:
    """Name each row's strongest columns, each with its effect. One with no effect is no reason."""
    columns = []
    for i, best in enumerate(np.argsort(-strength, axis=1, kind="stable").T[:most], 1):
        at = np.arange(len(effects)), best
        none = np.flatnonzero(strength[at] <= 1e-6 * abs(effects).max(axis=1))
        columns += [
            pl.Series(f"reason {i}", names).gather(best).scatter(none, None),
            pl.Series(f"effect {i}", effects[at]).scatter(none, None),
        ]
    return columns


def beside(left: list[pl.Series], right: list[pl.Series]) -> pl.DataFrame:
    """Join columns. Where names clash, those on the right keep theirs."""
    names = distinct_names(cells.name for cells in right + left)
    names = names[len(right) :] + names[: len(right)]
    return pl.DataFrame(dict(zip(names, left + right, strict=True)))
