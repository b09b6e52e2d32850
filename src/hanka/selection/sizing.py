"""What a large table can afford, judged beforehand from its shape and never by the clock."""

import math

import numpy as np

from hanka.arrays import Array, Split, distinct
from hanka.data import splitters
from hanka.data.dataset import LARGE, Dataset
from hanka.data.splitters import Structure
from hanka.learners.family import Family

MEMORY = 2**30  # Bytes that one family may take, beside the table.
_TESTED = 20_000  # Rows that are ample for choosing settings and weights.
_GROUPS = 500  # And groups,
_MINORITY = 500  # and rows that are not of the commonest class.
_TRAINED = 250_000  # Rows that all the folds together need not pass.
_LEAST_ROWS = 10_000


def folds_for(strata: Array, structure: Structure, k: int, seed: int) -> list[Split]:
    """Make k folds. A large table needs fewer, which each hold less of it out."""
    if (n := len(strata)) < LARGE:
        return splitters.folds(strata, structure, k, seed)
    groups = n if structure.groups is None else len(distinct(structure.groups))
    minority = n - np.bincount(strata.astype(np.intp)).max() or n
    tested = max(_TESTED / n, _GROUPS / groups, _MINORITY / minority)
    parts = int(np.clip(1 / tested, k, 50))
    last = min(max(_TRAINED // n, math.ceil(tested * parts)), k)
    return splitters.folds(strata, structure, parts, seed, last)


def affordable(family: Family, data: Dataset, seconds: float) -> float:
    """Count the rows that one fit can take within `MEMORY`, and about so many `seconds`."""
    if len(data) < LARGE or (cost := family.cost(data)) is None:
        return math.inf
    rows = max(int(min(seconds / cost.seconds, MEMORY / cost.bytes)), _LEAST_ROWS)
    return rows if rows < len(data) else math.inf
