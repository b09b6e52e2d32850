"""The columns that did most to bring about each row's prediction."""

from collections.abc import Callable, Iterator

import numpy as np
from polars import Series, String

from hanka.arrays import Array
from hanka.features.inputs import Inputs
from hanka.features.table_encoder import ColumnSlot, TableEncoder
from hanka.learners.family import Budget
from hanka.model.input_profile import Profile
from hanka.table.raw import RawTable, as_typed

_PREDICTIONS = 200  # For one row, over all the columns, though each gets from 1 to 5.
_LONGEST = 100  # Characters of a value.


def effects(
    predict: Callable[[Inputs], Array],
    encoder: TableEncoder,
    profile: Profile,
    inputs: Inputs,
    outputs: Array,
    budget: Budget,
) -> Array:
    """Find each row's prediction, less its mean when one column is given typical values instead.

    For a sum of one function of each column, these are the Shapley values.
    Shapes: `outputs` (n,), which says which output to explain in each row -> (n, columns).
    """
    n, at = len(inputs), np.arange(len(inputs))
    typical = profile.typical(encoder, np.clip(_PREDICTIONS // max(len(encoder.columns), 1), 1, 5))
    own = predict(inputs)[at, outputs]

    def effect(slot: ColumnSlot) -> Array:
        values = np.nan_to_num(typical.values[:, slot.features], nan=np.inf)
        _, donors, counts = np.unique(values, return_index=True, return_counts=True, axis=0)
        found = np.zeros(n)
        for donor, share in zip(donors, counts / counts.sum(), strict=True):
            same = (inputs.values[:, slot.features] == values[donor]).all(axis=1)
            rows = at if slot.cell is not None else at[~same]
            swapped = slot.swap(inputs.take(rows), typical.take(np.full(len(rows), donor)))
            found[rows] += share * (own[rows] - predict(swapped)[at[: len(rows)], outputs[rows]])
        return found

    return np.reshape(budget.map(effect, encoder.slots), (len(encoder.columns), n)).T


def reason_columns(
    table: RawTable, names: list[str], effects: Array, strength: Array, n: int
) -> Iterator[Series]:
    """Name each row's n strongest columns, with their effects, and then give the row's values.

    A column with no effect is no reason.
    """
    every = []
    for i, best in enumerate(np.argsort(-strength, axis=1, kind="stable").T[:n], 1):
        at = np.arange(len(effects)), best
        none = np.flatnonzero(strength[at] <= 1e-6 * abs(effects).max(axis=1))
        yield Series(f"reason {i}", names).gather(best).scatter(none, None)
        yield Series(f"effect {i}", effects[at]).scatter(none, None)
        values = Series(f"value {i}", [None] * len(best), String)
        for j in np.unique(best):
            cells = table.column(names[j]).gather(rows := np.flatnonzero(best == j))
            values = values.scatter(rows, [as_typed(cell)[:_LONGEST] for cell in cells])
        every.append(values.scatter(none, None))
    yield from every
