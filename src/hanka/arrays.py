"""Names for the array types that the package passes around, and how a saved network is applied."""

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


def forward(layers: Sequence[Array], x: Array) -> Array:
    """Apply affine maps, each with its bias as its last row, with ReLU between them."""
    for i, layer in enumerate(layers):
        x = (np.maximum(x, 0) if i else x) @ layer[:-1] + layer[-1]
    return x
