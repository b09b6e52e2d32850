"""The loops that send rows down trees. They are apart because importing Numba takes a while."""

import numpy as np

from hanka.arrays import Array
from hanka.compiling import compiled

BLANK_GOES_LEFT, IS_CATEGORY = 1, 2
_BLOCK = 128
_LEAST_SWEPT, _MOST_SWEPT = 16, 130  # The rows, and the nodes of a tree, for which a sweep pays.


@compiled()
def add_leaves(
    values: Array, roots: Array, outputs: Array, features: Array, thresholds: Array, kinds: Array,
    children: Array, sets: Array, leaves: Array, out: Array,
) -> None:  # fmt: skip
    """Add each row's leaf of each tree to `out`. `Trees` describes the arrays and checks them.

    A block of rows takes a small tree by a sweep, and a large one by a walk.
    """
    at = np.uintp  # An unsigned index is not checked for counting from the end.
    moving, nodes = np.empty(_BLOCK, np.intp), np.empty(_BLOCK, np.intp)
    ends, end = np.empty(len(roots), np.intp), len(features)
    for tree in range(len(roots) - 1, -1, -1):
        ends[tree], end = end, roots[tree] if roots[tree] >= 0 else end
    may_sweep = len(values) >= _LEAST_SWEPT and len(features) <= _MOST_SWEPT * len(roots)
    columns = np.zeros((values.shape[1] * may_sweep, _BLOCK))
    for start in range(0, len(values), _BLOCK):
        block, sums = values[start : start + _BLOCK], out[start : start + _BLOCK]
        for row in range(len(block)):
            for j in range(len(columns)):
                columns[j, row] = block[row, j]
        for tree in range(len(roots)):
            for row in range(_BLOCK):
                nodes[row] = roots[tree]
            if may_sweep and roots[tree] >= 0:
                _sweep(
                    columns,
                    nodes,
                    roots[tree],
                    ends[tree],
                    features,
                    thresholds,
                    kinds,
                    children,
                    sets,
                )
            count = 0
            for row in range(len(block)):
                moving[at(count)] = row
                count += nodes[row] >= 0
            if count:
                _walk(block, nodes, moving, count, features, thresholds, kinds, children, sets)
            for j in range(leaves.shape[1]):
                for row in range(len(block)):
                    sums[row, at(outputs[tree] + j)] += leaves[at(~nodes[row]), j]


@compiled()
def _sweep(
    columns: Array, nodes: Array, root: int, end: int, features: Array, thresholds: Array,
    kinds: Array, children: Array, sets: Array,
) -> None:  # fmt: skip
    """Move the rows that are at each node in turn. All are tested, but several at a stroke."""
    for node in range(root, end):
        j, threshold, kind = np.uintp(features[node]), thresholds[node], kinds[node]
        left, right = np.intp(children[node, 0]), np.intp(children[node, 1])
        if kind == BLANK_GOES_LEFT:
            for row in range(len(nodes)):
                child = right if columns[j, row] > threshold else left
                nodes[row] += (child - node) * (nodes[row] == node)
        elif not kind & IS_CATEGORY:
            for row in range(len(nodes)):
                child = left if columns[j, row] <= threshold else right
                nodes[row] += (child - node) * (nodes[row] == node)
        elif sets[int(threshold)] == 1:
            word = np.int64(sets[int(threshold) + 1])
            for row in range(len(nodes)):
                x = columns[j, row]
                child = (
                    left if (word >> np.int32(x if (x >= 0) & (x < 32) else 32.0)) & 1 else right
                )
                nodes[row] += (child - node) * (nodes[row] == node)
        else:
            for row in range(len(nodes)):
                if nodes[row] == node:
                    nodes[row] = left if _is_in(columns[j, row], sets, int(threshold)) else right


@compiled(inline="always")
def _walk(
    block: Array, nodes: Array, moving: Array, count: int, features: Array, thresholds: Array,
    kinds: Array, children: Array, sets: Array,
) -> None:  # fmt: skip
    """Move so many rows to their leaves together, a step at a time.

    Steps of different rows do not wait for one another, and which way a row turns is arithmetic,
    not a branch to mispredict.
    """
    at = np.uintp
    while count:
        moved, count = count, 0
        for i in range(moved):
            here = at(moving[i])
            node = at(nodes[here])
            x, kind = block[here, at(features[node])], kinds[node]
            right = (x > thresholds[node]) | (np.isnan(x) & (kind & BLANK_GOES_LEFT == 0))
            if kind & IS_CATEGORY:
                right = not _is_in(x, sets, int(thresholds[node]))
            nodes[here] = child = children[node, at(right)]
            moving[at(count)] = here
            count += child >= 0


@compiled(inline="always")
def _is_in(x: float, sets: Array, first: int) -> bool:
    if not 0 <= x < 32.0 * sets[np.uintp(first)]:
        return False
    return bool((sets[np.uintp(first + 1 + (int(x) >> 5))] >> (int(x) & 31)) & 1)
