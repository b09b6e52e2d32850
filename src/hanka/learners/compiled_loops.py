"""Training loops that no library has. They are apart because importing Numba takes a while."""

import numpy as np

from hanka.arrays import Array
from hanka.compiling import compiled


@compiled()
def perceptron_pass(
    starts: Array, columns: Array, values: Array, labels: Array, weights: Array, order: Array,
    W: Array, early: Array, seen: int,
) -> int:  # fmt: skip
    """Show the rows of a sparse matrix in `order`, and count the mistakes. A tie is a mistake."""
    mistakes, k = 0, W.shape[1]
    z = np.empty(k)
    for t, row in enumerate(order):
        z[:] = W[-1]
        for at in range(starts[row], starts[row + 1]):
            for c in range(k):
                z[c] += values[at] * W[columns[at], c]
        label = labels[row]
        if k == 1:
            if z[0] * (2 * label - 1) > 0:
                continue
            towards, away, sign = 0, -1, 2.0 * label - 1
        else:
            own, z[label] = z[label], -np.inf
            if own > z.max():
                continue
            towards, away, sign = label, int(z.argmax()), 1.0
        mistakes += 1
        for c, step in ((towards, sign * weights[row]), (away, -weights[row])):
            if c < 0:
                continue
            for at in range(starts[row], starts[row + 1]):
                W[columns[at], c] += step * values[at]
                early[columns[at], c] += (seen + t) * step * values[at]
            W[-1, c] += step
            early[-1, c] += (seen + t) * step
    return mistakes


@compiled(inline="always")
def _impurity(sums: Array, less: Array, sign: float, entropy: bool) -> float:
    """Find rows times entropy, or squared error up to a constant, for sums + sign * less.

    The last entry is the rows' weight.
    """
    weight = sums[-1] + sign * less[-1]
    if weight < 1e-9:
        return 0.0
    total = weight * np.log(weight) if entropy else 0.0
    for c in range(len(sums) - 1):
        s = sums[c] + sign * less[c]
        if not entropy:
            total -= s * s / weight
        elif s > 1e-9:
            total -= s * np.log(s)
    return float(total)


@compiled()
def best_splits(
    orders: Array, values: Array, is_category: Array, node_of: Array, sums: Array, totals: Array,
    entropy: bool,
) -> tuple[Array, Array]:  # fmt: skip
    """Find the column, and for a number the threshold, that best splits each node of one level.

    `orders` (d, rows) sorts each column of `values` (d, n), with blanks last. `sums` (n, k + 1) is
    each row's weighted target and its weight; `totals` adds them up by node. The column is -1 if
    no split is possible. Cost: O(rows d k) for the whole level.
    """
    nodes = len(totals)
    least, column, threshold = np.full(nodes, np.inf), np.full(nodes, -1), np.full(nodes, np.nan)
    for j in range(len(values)):
        blanks, running = np.zeros_like(totals), np.zeros_like(totals)
        end = orders.shape[1]
        while end and np.isnan(values[j, orders[j, end - 1]]):
            end -= 1
            blanks[node_of[orders[j, end]]] += sums[orders[j, end]]
        present = totals - blanks
        # The impurity of branches that are complete: the blanks, and a category's earlier levels.
        closed = np.array([_impurity(b, b, 0.0, entropy) for b in blanks])
        last, branches = np.full(nodes, np.nan), (blanks[:, -1] > 0).astype(np.intp)
        for row in orders[j, :end]:
            node, x = node_of[row], values[j, row]
            left = running[node]
            if x > last[node]:
                cost = closed[node] + _impurity(left, left, 0.0, entropy)
                bar = least[node] - 1e-9
                if is_category[j]:
                    closed[node], left[:] = cost, 0
                    branches[node] += 1
                elif (cost := cost + _impurity(present[node], left, -1.0, entropy)) < bar:
                    middle = last[node] / 2 + x / 2
                    least[node], column[node] = cost, j
                    threshold[node] = middle if middle < x else last[node]
            last[node] = x
            for c in range(len(left)):
                left[c] += sums[row, c]
        for node in range(nodes):  # All of a category's levels, or a number against its blanks.
            cost = closed[node] + _impurity(running[node], running[node], 0.0, entropy)
            if branches[node] and running[node, -1] > 0 and cost < least[node] - 1e-9:
                least[node], column[node] = cost, j
                threshold[node] = np.nan if is_category[j] else np.inf
    return column, threshold


@compiled()
def sum_by_class(
    starts: Array, rows: Array, values: Array, labels: Array, weights: Array, k: int
) -> tuple[Array, Array, Array]:  # fmt: skip
    """Add up each column of a CSC matrix by class, as the arrays of a CSR (columns, classes)."""
    room = np.minimum(np.diff(starts), k).sum() + 1
    sums, classes, ends = np.empty(room), np.empty(room, np.int32), np.zeros(len(starts), np.int32)
    running, end = np.zeros(k), 0
    for column in range(len(starts) - 1):
        for at in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
            row = np.uint32(rows[at])
            running[np.uint32(labels[row])] += values[at] * weights[row]
        if starts[column + 1] > starts[column]:
            for c in range(k):
                sums[end], classes[end] = running[c], c
                end += running[c] != 0
                running[c] = 0
        ends[column + 1] = end
    return sums[:end], classes[:end], ends


@compiled(fastmath=True)
def add_word_gains(
    starts: Array, words: Array, counts: Array, word_starts: Array, classes: Array, which: Array,
    gains: Array, z: Array,
) -> None:  # fmt: skip
    """Add to z, of shape (rows, classes, smoothings), each word's gains where it occurred."""
    for row in range(len(z)):
        for at in range(starts[row], starts[row + 1]):
            count, word = counts[at], words[at]
            for cell in range(np.uint64(word_starts[word]), np.uint64(word_starts[word + 1])):
                c, g = np.uint32(classes[cell]), np.uint32(which[cell])
                for a in range(z.shape[2]):
                    z[row, c, a] += count * gains[g, a]


@compiled(fastmath=True)
def hinge_pass(
    starts: Array, columns: Array, values: Array, signs: Array, give: Array, order: Array,
    W: Array, alphas: Array,
) -> float:  # fmt: skip
    """Move each row's dual weights to their best (Hsieh et al., 2008), for all classes at once.

    Returns the root mean square of the slopes that were met, over the weights in play.
    """
    k, total, moved = W.shape[1], 0.0, 1e-9
    z, steps, changed = np.empty(k, W.dtype), np.empty(k, W.dtype), np.empty(k, np.intp)
    for row in order:
        cells, size, count = range(starts[row], starts[row + 1]), 1 + give[row], 0
        z[:] = W[-1]
        if k == 1:  # A sum in a register is several times faster.
            one = z[0]
            for at in cells:
                one += values[at] * W[np.uint32(columns[at]), 0]
            z[0] = one
        else:
            for at in cells:
                value, weights = values[at], W[columns[at]]
                for c in range(k):
                    z[c] += value * weights[c]
        for at in cells:
            size += values[at] ** 2
        for c in range(k):
            slope = signs[row, c] * z[c] - 1 + give[row] * alphas[row, c]
            if slope < 0 or alphas[row, c] > 0:
                step = max(-slope / size, -alphas[row, c])
                alphas[row, c] += step
                changed[count], steps[count], count = c, step * signs[row, c], count + 1
                total, moved = total + slope**2, moved + 1
        for i in range(count):
            c, step = changed[i], steps[i]
            for at in cells:
                W[np.uint32(columns[at]), c] += step * values[at]
            W[-1, c] += step
    return float(np.sqrt(total / moved))
