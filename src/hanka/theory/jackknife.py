"""Stand-ins for rows' losses, where a function gives only one figure for them all."""

from collections.abc import Callable

import numpy as np

from hanka.arrays import Array, Rows
from hanka.hashing import mix

_BLOCKS = _HALVES = 60


def pseudo_values(
    figure: Callable[[Rows], float], units: Rows, windows: list[Rows], weights: Array
) -> Array:
    """Give each row a value. Their mean is the figure, and their spread gives its standard error.

    Blocks of rows are left out in turn. No block parts a unit, or spans two windows of time. That
    can miss the spread of a median or the like, so it is raised to what random halves show.
    """
    n, window = len(units), np.zeros(len(units), np.intp)
    for i, rows in enumerate(windows):
        window[rows] = i
    each, whole = _BLOCKS // (len(windows) or 1), figure(np.arange(n))
    lots = (mix(units.astype(np.uint64)) % np.uint64(each)).astype(np.intp)
    blocks = np.unique(window * each + lots, return_inverse=True)[1]
    if (count := len(sizes := np.bincount(blocks))) < 2:
        return np.full(n, whole)
    without = np.array([figure(np.flatnonzero(blocks != block)) for block in range(count)])
    values = ((whole - without) * (n / sizes - 1))[blocks]
    means = (np.bincount(window, values) / np.bincount(window))[window]
    gaps = (values - means) * np.sqrt(sizes * (units.max() + 1) / n)[blocks]

    rng = np.random.default_rng(0)
    halves = (rng.permutation(count)[blocks] < count // 2 for _ in range(_HALVES))
    spread = np.std([figure(np.flatnonzero(half)) for half in halves]) * np.sqrt(units.max() + 1)
    values = means + gaps * max(spread / (gaps.std() or np.inf), 1)
    return np.asarray(whole + values - np.average(values, weights=weights))
