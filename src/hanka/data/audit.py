"""What could make a test flatter a model, looked for before any row is sealed."""

import numpy as np
import polars as pl

from hanka.arrays import Rows
from hanka.data.examples import Examples
from hanka.messages import notice


def audit(examples: Examples) -> Examples:
    """Undo any copying of the whole table."""
    rows, copies = original_rows(examples.table.frame)
    if copies == 1:
        return examples
    return examples.take(rows).noting(notice("repeats.table", n=copies))


def original_rows(frame: pl.DataFrame) -> tuple[Rows, int]:
    """Find one copy of a table that may have been copied whole, and count the copies."""
    hashes = frame.hash_rows().to_numpy()
    if any((hashes == one).sum() == 1 for one in hashes[:5]):
        return np.arange(len(frame)), 1
    _, row, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    copies = int(np.gcd.reduce(counts))
    if copies == 1 or len(counts) < 8:
        return np.arange(len(frame)), 1
    order = np.argsort(row, kind="stable")
    return np.sort(order[::copies]), copies
