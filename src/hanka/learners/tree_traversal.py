"""The loop that sends rows down trees. It is apart because importing Numba takes a while."""

import numba
import numpy as np

from hanka.arrays import Array

BLANK_GOES_LEFT, IS_CATEGORY = 1, 2
_BLOCK = 128


@numba.njit(cache=True, nogil=True)
def add_leaves(
    values: Array, roots: Array, outputs: Array, features: Array, thresholds: Array, kinds: Array,
    children: Array, sets: Array, leaves: Array, out: Array,
) -> None:  # fmt: skip
    """Add each row's leaf of each tree to `out`. `Trees` describes the arrays and checks them.

    A block of rows goes down a tree together, a step at a time. Steps of different rows do not
    wait for one another, and which way a row turns is arithmetic, not a branch to mispredict.
    """
    at = np.uintp  # An unsigned index is not checked for counting from the end.
    moving, nodes = np.empty(_BLOCK, np.intp), np.empty(_BLOCK, np.intp)
    for start in range(0, len(values), _BLOCK):
        block, sums = values[start : start + _BLOCK], out[start : start + _BLOCK]
        for tree in range(len(roots)):
            for row in range(len(block)):
                moving[row], nodes[row] = row, roots[tree]
            left = len(block) * (roots[tree] >= 0)
            while left:
                count, left = left, 0
                for i in range(count):
                    here = at(moving[i])
                    node = at(nodes[here])
                    x, kind = block[here, at(features[node])], kinds[node]
                    right = (x > thresholds[node]) | (np.isnan(x) & (kind & BLANK_GOES_LEFT == 0))
                    if kind & IS_CATEGORY:
                        first, right = int(thresholds[node]), True
                        if 0 <= x < 32.0 * sets[at(first)]:
                            right = (sets[at(first + 1 + (int(x) >> 5))] >> (int(x) & 31)) & 1 == 0
                    nodes[here] = child = children[node, at(right)]
                    moving[at(left)] = here
                    left += child >= 0
            for j in range(leaves.shape[1]):
                for row in range(len(block)):
                    sums[row, at(outputs[tree] + j)] += leaves[at(~nodes[row]), j]
