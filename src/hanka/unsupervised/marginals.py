"""Each column's own distribution, taken off before a GAN learns and put back when it samples.

A number becomes the normal score of its rank, so skew, spikes and limits cost the network nothing.
"""

from dataclasses import dataclass
from itertools import permutations
from typing import Self

import numpy as np
import scipy

from hanka.arrays import Array
from hanka.features.row_vectorizer import MOST_CODES, Field, flags_of
from hanka.schema.columns import CategoryColumn

_FEW_VALUES = 20  # A number with no more than these is learned as a category.
_QUANTILES = 2_000
_MOST_ORDERED = 200


@dataclass(frozen=True, kw_only=True)
class Marginal:
    """One column, as a normal score, or a block of flags, or both if it is a number with blanks."""

    field: Field
    values: Array
    """In order: a number's quantiles or its few values, or a category's rare codes."""
    has_score: bool
    flags: int

    @classmethod
    def fit(cls, field: Field, values: Array) -> Self:
        """Measure a column."""
        if field.codes:
            rare = np.sort(values[values >= field.codes])
            return cls(field=field, values=_thinned(rare), has_score=False, flags=field.codes)
        if len(distinct := np.unique(values)) <= _FEW_VALUES:
            return cls(field=field, values=distinct, has_score=False, flags=len(distinct))
        known = np.sort(values[~np.isnan(values)])
        flags = 2 * (len(known) < len(values))
        return cls(field=field, values=_thinned(known), has_score=True, flags=flags)

    def check(self) -> None:
        """Try every value that could be drawn, so that a damaged file fails now."""
        if self.values.ndim != 1 or not 0 <= self.flags <= MOST_CODES:
            raise ValueError("the column has no such values")
        codes, rng = np.arange(self.flags or 1), np.random.default_rng(0)
        for rank in (0, 1):
            self.field.write(self.restore(np.full(len(codes), rank), codes, rng))
        self.field.write(self.values)

    def scores(self, values: Array, rng: np.random.Generator) -> Array:
        """Give normal scores. Ties are spread at random, and a blank may fall anywhere."""
        low, high = (self.values.searchsorted(values, side) for side in ("left", "right"))
        low, high = np.where(np.isnan(values), [[0], [len(self.values)]], [low, high])
        ranks = (0.5 + low + rng.random(len(values)) * (high - low)) / (len(self.values) + 1)
        return np.asarray(scipy.special.ndtri(ranks))

    def block(self, values: Array) -> Array:
        """Give the flags."""
        if not self.field.codes:
            values = np.isnan(values) if self.has_score else self.values.searchsorted(values)
        return flags_of(values, self.flags)

    def restore(self, ranks: Array, codes: Array, rng: np.random.Generator) -> Array:
        """Turn ranks from 0 to 1, and the flags that were drawn, into values."""
        if self.has_score:
            found = np.interp(ranks * len(self.values) - 0.5, range(len(self.values)), self.values)
            return np.where(codes, np.nan, found)
        if not self.field.codes:
            return np.asarray(self.values[codes])
        rare = rng.choice(self.values, len(codes)) if len(self.values) else 2
        return np.where(codes == CategoryColumn.OTHER, rare, codes)


def find_orders(marginals: list[Marginal], values: Array) -> Array:
    """Find pairs of dates, or of numbers, whose ranges overlap though one is never below the other.

    Shapes: values (columns, n) -> (pairs, 3): the two and their least gap, lower pairs first.
    """
    columns = [j for j, marginal in enumerate(marginals) if marginal.has_score][:_MOST_ORDERED]
    found = []
    for i, j in permutations(sorted(columns, key=lambda j: np.nanmean(values[j])), 2):
        first, second = marginals[i].field, marginals[j].field
        comparable = first.column.role == second.column.role and first.high > second.low
        if comparable and not (values[i, :100] > values[j, :100]).any():
            gaps = (gaps := values[j] - values[i])[~np.isnan(gaps)]
            found += [(i, j, gaps.min())] if len(gaps) >= _FEW_VALUES and gaps.min() >= 0 else []
    return np.reshape(found, (-1, 3)).astype(float)


def _thinned(values: Array) -> Array:
    at = np.linspace(0, len(values) - 1, min(len(values), _QUANTILES))
    return values[at.round().astype(np.intp)]
