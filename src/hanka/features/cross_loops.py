"""The loop that looks up target means. It is apart because importing Numba takes a while."""

import numpy as np

from hanka.arrays import Array
from hanka.compiling import compiled


@compiled()
def look_up_crosses(
    cells: Array, crosses: Array, keys: Array, sizes: Array, tables: Array, out: Array
) -> None:
    """Fill `out`, of shape (features, rows), with what each row's hash in each cross stands for.

    `keys` and `tables` hold every cross's end to end, and `sizes` has the shape of each table.
    Hashes are spread evenly, so interpolation finds one in a few steps.
    """
    first_key = first_cell = first_feature = 0
    wanted = np.zeros(cells.shape[1], np.uint32)
    for cross in range(len(crosses)):
        n, width = sizes[cross, 0], sizes[cross, 1]
        for row in range(len(wanted)):
            wanted[row] = 0
        for column in range(len(cells)):
            for row in range(len(wanted) * crosses[cross, column]):
                wanted[row] += cells[column, row]
        for row in range(len(wanted) * (n > 0)):
            key, at = np.int64(wanted[row]), 0
            for _ in range(3):
                at = min(max(at + ((key - np.int64(keys[first_key + at])) * n >> 32), 0), n - 1)
            while at > 0 and keys[first_key + at] > key:
                at -= 1
            while at < n - 1 and keys[first_key + at] < key:
                at += 1
            for j in range(width * (keys[first_key + at] == key)):
                out[first_feature + j, row] = tables[first_cell + at * width + j]
        first_key, first_cell = first_key + n, first_cell + n * width
        first_feature += width
