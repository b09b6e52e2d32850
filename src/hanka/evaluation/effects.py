"""How a prediction moves with one column: accumulated local effects (Apley and Zhu, 2020).

A number is moved only as far as a neighbouring value, so no row is put where no rows are.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hanka.arrays import Array, Rows, rows_by_value
from hanka.features.inputs import Inputs
from hanka.features.table_encoder import ColumnSlot
from hanka.schema.columns import CategoryColumn

_POINTS, _LEAST_ROWS, _BINS = 9, 5, 24


@dataclass(frozen=True)
class LocalEffects:
    """For each part of the rows: its mean prediction, its size, and the row nearest its mean."""

    means: Array
    counts: Array
    examples: Rows
    positions: tuple[float, ...] = ()
    """If each part has a range of values, those of its examples."""
    span: tuple[float, ...] = ()
    histogram: tuple[int, ...] = ()
    """The rows in equal bins of the `span`, which all but the outliers are in."""


def local_effects(
    predict: Callable[[Inputs], Array], inputs: Inputs, predicted: Array, slot: ColumnSlot
) -> LocalEffects | None:
    """Give each row the value of a row of another part, and fit the changes by least squares.

    The change is taken to be effect[other part] - effect[own part]. Cost: one more prediction.
    """
    values, is_category = inputs.values[:, slot.features.start], slot.column.role == "category"
    usable = values != CategoryColumn.OTHER if is_category else ~np.isnan(values)
    rows = np.flatnonzero(usable)[np.argsort(values[usable], kind="stable")]
    keys = values[rows]
    if is_binned := not is_category and len(np.unique(keys)) > _POINTS:
        inner = slice(len(rows) // 100, len(rows) - len(rows) // 100)  # Outliers would sway a part.
        rows, keys = rows[inner], keys[inner]
        middles = (keys.searchsorted(keys) + keys.searchsorted(keys, "right")) / 2
        keys = (_POINTS * middles // len(rows)).astype(np.intp)
    parts = [rows[own] for _, own in rows_by_value(keys) if len(own) >= _LEAST_ROWS][:_POINTS]
    if (k := len(parts)) < 2:
        return None

    rng, counts, rows = np.random.default_rng(0), np.array(list(map(len, parts))), np.hstack(parts)
    own = np.arange(k).repeat(counts)
    if is_category:
        other = (own + rng.integers(1, k, len(own))) % k
    else:
        other = k - 1 - abs(k - 1 - abs(own + rng.choice([-1, 1], len(own))))  # Ends turn back.
    donors = rows[(counts.cumsum() - counts)[other] + rng.integers(counts[other])]
    changes = predict(slot.swap(inputs.take(rows), inputs.take(donors))) - predicted[rows]
    effects = np.linalg.lstsq(np.eye(k)[other] - np.eye(k)[own], changes)[0]
    means = effects - np.average(effects, 0, counts) + predicted[rows].mean(axis=0)
    examples = np.array([part[abs(values[part] - values[part].mean()).argmin()] for part in parts])
    if not is_binned:
        return LocalEffects(means, counts, examples)
    span = float(values[rows].min()), float(values[rows].max())
    histogram = tuple(np.histogram(values[rows], _BINS, span)[0].tolist())
    return LocalEffects(means, counts, examples, tuple(values[examples].tolist()), span, histogram)
