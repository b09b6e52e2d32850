"""Differences, ratios, products and sums of two numbers, which trees cannot form by themselves."""

from dataclasses import dataclass

import numpy as np

from hanka.arrays import Array
from hanka.features.inputs import LARGEST, Inputs
from hanka.features.preprocessing import Encoding

OPERATIONS = (np.subtract, np.divide, np.multiply, np.add)


@dataclass(frozen=True)
class Arithmetic(Encoding):
    """Columns that are each one operation on two others."""

    formulas: Array
    """Shape (columns, 3): the two columns, and a position in `OPERATIONS`."""

    def __call__(self, inputs: Inputs) -> Array:
        left, right, operation = self.formulas.T
        out = np.empty((len(inputs), len(operation)))
        with np.errstate(all="ignore"):
            for i, apply in enumerate(OPERATIONS):
                own = operation == i
                out[:, own] = apply(inputs.values[:, left[own]], inputs.values[:, right[own]])
        return out.clip(-LARGEST, LARGEST)
