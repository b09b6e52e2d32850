"""The loop that sends rows down trees. It is apart because importing Numba takes a while."""

import numba
import numpy as np

from hanka.arrays import Array

BLANK_GOES_LEFT, IS_CATEGORY = 1, 2


@numba.njit(cache=True, nogil=True)
def add_leaves(
    values: Array, roots: Array, outputs: Array, features: Array, thresholds: Array, kinds: Array,
    children: Array, sets: Array, leaves: Array, out: Array,
) -> None:  # fmt: skip
    """Add each row's leaf of each tree to `out`. `Trees` describes the arrays and checks them."""
    for start in range(0, len(values), 256):  # A block of rows and one tree fit in the cache.
        for tree in range(len(roots)):
            for row in range(start, min(start + 256, len(values))):
                node = roots[tree]
                while node >= 0:
                    x = values[row, features[node]]
                    if kinds[node] & IS_CATEGORY:
                        at = int(thresholds[node])
                        right = True
                        if 0 <= x < 32.0 * sets[at]:
                            right = not (sets[at + 1 + int(x) // 32] >> (int(x) % 32)) & 1
                    elif np.isnan(x):
                        right = not kinds[node] & BLANK_GOES_LEFT
                    else:
                        right = x > thresholds[node]
                    node = children[node, np.intp(right)]
                for j in range(leaves.shape[1]):
                    out[row, outputs[tree] + j] += leaves[~node, j]
