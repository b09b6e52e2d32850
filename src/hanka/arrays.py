"""Names for the array types that the package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
"""Numbers; each function says which shape."""

Rows: TypeAlias = NDArray[np.intp]
"""Positions of rows."""

Split: TypeAlias = tuple[Rows, Rows]
"""Rows to train on, and rows to test on."""
