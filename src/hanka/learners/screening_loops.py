"""How much of some residuals each of many candidate columns would explain.

With residuals of variance 1, a gain is about a chi-squared statistic. The loops are apart because
importing Numba takes a while.
"""

import numpy as np

from hanka.arrays import Array
from hanka.compiling import compiled

_PER_BIN = 6  # Rows from which the cuts are placed.


@compiled()
def cross_gains(cells: Array, crosses: Array, r: Array, half: Array, smoothing: float) -> Array:
    """Predict each half of the rows by the other half's mean residual for the same combination.

    Shapes: cells (d, n) of hashes, crosses (m, d), r (n, k), half (n,) of 0 and 1 -> (m,).
    """
    n, k = r.shape
    mask = (4 << int(np.log2(n))) - 1
    sums, gains = np.zeros((2 * mask + 2, k + 1), np.float32), np.zeros(len(crosses))
    at = np.empty(n, np.uint32)
    for c in range(len(crosses)):
        at[:] = 0
        for j in np.flatnonzero(crosses[c]):
            for i in range(n):
                at[i] += cells[j, i]
        for i in range(n):
            at[i] = 2 * (at[i] & mask) + half[i]
            sums[at[i], k] += 1
            for o in range(k):
                sums[at[i], o] += r[i, o]
        total, squares = 0.0, 1e-9
        for i in range(n):
            agreement = 0.0
            for o in range(k):
                agreement += r[i, o] * sums[at[i] ^ 1, o] / (sums[at[i] ^ 1, k] + smoothing)
            total, squares = total + agreement, squares + agreement**2
        for i in range(n):
            for o in range(k + 1):
                sums[at[i], o] = 0
        gains[c] = max(total, 0.0) ** 2 / squares / 2  # Each pair of rows was counted twice.
    return gains


@compiled()
def binned_gains(columns: Array, r: Array, count: int) -> Array:
    """Predict the residuals by their mean in each of `count` quantile bins of a column.

    Shapes: columns (m, n), r (n, k) -> (m,). The rows should be in random order.
    """
    n, k = r.shape
    gains, bins = np.zeros(len(columns)), np.empty(n, np.uint32)
    for c in range(len(columns)):
        x, bins[:] = columns[c], 0
        for cut in np.sort(x[: count * _PER_BIN])[_PER_BIN // 2 :: _PER_BIN]:
            for i in range(n):
                bins[i] += x[i] > cut
        sums = np.zeros((count + 1, k + 1))
        for i in range(n):
            sums[bins[i], k] += 1
            for o in range(k):
                sums[bins[i], o] += r[i, o]
        for b in range(count + 1):
            for o in range(k):
                gains[c] += sums[b, o] ** 2 / (sums[b, k] + 5)
    return gains
