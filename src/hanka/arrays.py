"""Names for the array types that the package passes around, and a few steps that many take."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
"""Numbers; each function says which shape."""

Rows: TypeAlias = NDArray[np.intp]
"""Positions of rows."""

Split: TypeAlias = tuple[Rows, Rows]
"""Rows to train on, and rows to test on."""
Splits: TypeAlias = Sequence[Split]


def distinct(values: Array) -> Array:
    """Sort whole numbers and drop repeats. For hashes, `np.unique` takes 30 times as long.

    >>> distinct(np.array([3, 1, 3])).tolist(), among(np.array([3, 2]), np.array([3, 1])).tolist()
    ([1, 3], [True, False])
    """
    values = np.sort(values)
    return np.asarray(values[np.append(True, values[1:] != values[:-1])[: len(values)]])


def among(values: Array, known: Array) -> Array:
    """Mark the values that are `known`, as `np.isin` does more slowly."""
    known = np.sort(known)
    return np.asarray(known.searchsorted(values, "right") > known.searchsorted(values))


def squared_distances(A: Array, B: Array, plus: float = 0.0) -> Array:
    """|a - b|² + `plus` for each pair of rows, by one product, in the precision of A."""
    origin = B.mean(axis=0, dtype=A.dtype) if len(B) else 0
    A, B = A - origin, B - origin
    left = np.column_stack([-2 * A, np.square(A).sum(axis=1) + plus, np.ones(len(A), A.dtype)])
    squares = left @ np.column_stack([B, np.ones(len(B), B.dtype), np.square(B).sum(axis=1)]).T
    return np.asarray(np.abs(squares, out=squares))


def forward(layers: Sequence[Array], x: Array) -> Array:
    """Apply affine maps, each with its bias as its last row, with ReLU between them."""
    for i, layer in enumerate(layers):
        x = (np.maximum(x, 0) if i else x) @ layer[:-1] + layer[-1]
    return x


def nearest(X: Array, queries: Rows, k: int) -> tuple[Rows, Array]:
    """Find the k rows nearest to each of some rows, in order, and their squared distances."""
    squares = squared_distances(X[queries], X)
    squares[np.arange(len(queries)), queries] = np.inf
    # A positive float sorts as its bits do, so the lowest bits can carry the row's number.
    bits = np.uint32(len(X).bit_length())
    keys = squares.view(np.uint32) >> bits << bits | np.arange(len(X), dtype=np.uint32)
    keys.partition(k := min(k, len(X) - 1), axis=1)
    keys = np.sort(keys[:, :k], axis=1)
    return (keys & np.uint32(2**bits - 1)).astype(np.intp), keys.view(np.float32)


def unmasked(values: Any) -> Any:
    """Turn what a NumPy mask hides into NaN, since most functions would look under the mask."""
    if not (isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values)):
        return values
    return np.ma.filled(values.astype(float if values.dtype.kind in "biuf" else object), np.nan)


def look_up(wanted: Array, keys: Array, table: Array) -> Array:
    """Give the row of `table` for each of the sorted `keys` that is wanted, or else zeros."""
    at = keys.searchsorted(wanted) % len(keys)
    return np.asarray(table[at] * (keys[at] == wanted)[:, None])


def places_of(wanted: Array, values: Array) -> Rows:
    """Find where each wanted value is among some distinct ones.

    >>> places_of(np.array([5, 9]), np.array([9, 2, 5])).tolist()
    [2, 0]
    """
    order = np.argsort(values)
    return np.asarray(order[values.searchsorted(wanted, sorter=order)])


def rows_by_value(values: Array) -> list[tuple[int, Rows]]:
    """Find the rows that have each whole number, by one sort.

    >>> [(value, rows.tolist()) for value, rows in rows_by_value(np.array([7, 2, 7]))]
    [(2, [1]), (7, [0, 2])]
    """
    found, counts = np.unique(values, return_counts=True)
    parts = np.split(np.argsort(values, kind="stable"), np.cumsum(counts)[:-1])
    return list(zip(found.tolist(), parts, strict=False))
