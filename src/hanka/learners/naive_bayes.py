"""Naive Bayes: normal numbers, categories, and counts of words, independent within each class.

Rows are counted once, by block. A fold's counts are a sum of blocks, and serve every smoothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from hanka.archive import stored
from hanka.arrays import Array, Rows, Split
from hanka.errors import check_choice
from hanka.features.inputs import Inputs
from hanka.learners.family import Budget, Dataset, Family, Path, Predictor, two_as_one
from hanka.learners.least_squares import blocks

Kind = Literal["gaussian", "counts", "categories"]


@stored("bayes.evidence")
@dataclass(frozen=True)
class Evidence:
    """Turns rows into terms in which every log likelihood is linear."""

    numbers: Array
    """The columns that are normal, with their `means` and `spreads` over all classes."""
    means: Array
    spreads: Array
    categories: Array
    """The columns that are categories, with the `levels` of each, padded with NaN."""
    levels: Array
    counts: Array
    """The columns that are counts, besides any sparse ones."""

    @classmethod
    def fit(cls, inputs: Inputs, kind: Kind) -> "Evidence":
        """Take numbers as of the given `kind`."""
        values = inputs.values
        varies = np.fmax.reduce(values) > np.fmin.reduce(values)
        numbers = np.flatnonzero((inputs.levels == 0) & varies & (kind == "gaussian"))
        categories = np.flatnonzero((inputs.levels > 0) | (kind == "categories"))
        found = [np.unique(np.nan_to_num(values[:, j], nan=np.inf)) for j in categories]
        levels = np.full((len(found), max(map(len, found), default=0)), np.nan)
        for row, distinct in zip(levels, found, strict=True):
            row[: len(distinct)] = distinct
        means, spreads = np.nanmean(values[:, numbers], 0), np.nanstd(values[:, numbers], 0)
        counts = np.flatnonzero((inputs.levels == 0) & (kind == "counts"))
        return cls(numbers, means, spreads + 1e-150, categories, levels, counts)

    def __call__(self, inputs: Inputs) -> list[Array]:
        """Give three matrices: (1, x, x²) for numbers, flags for levels, and counts."""
        x = np.clip((inputs.values[:, self.numbers] - self.means) / self.spreads, -1e30, 1e30)
        moments = np.nan_to_num(np.hstack([~np.isnan(x), x, x * x]))

        n, (columns, width) = len(inputs), self.levels.shape
        cells = np.nan_to_num(inputs.values[:, self.categories], nan=np.inf).T
        codes = np.array(list(map(np.searchsorted, self.levels, cells)), np.intp).reshape(
            columns, n
        )
        codes = np.minimum(codes, width - 1)
        known = np.take_along_axis(self.levels, codes, axis=1) == cells
        places = (codes.T + width * np.arange(columns)).ravel()
        parts = (known.T.ravel().astype(float), places, columns * np.arange(n + 1))
        flags = scipy.sparse.csr_array(parts, (n, self.levels.size))

        counts = np.maximum(np.nan_to_num(inputs.values[:, self.counts]), 0)
        return [moments, flags, counts if inputs.sparse is None else inputs.sparse]


@stored("predictor.bayes")
@dataclass(frozen=True)
class Likelihoods(Predictor):
    """The log prior plus the log likelihoods."""

    evidence: Evidence
    prior: Array
    weights: tuple[Array, ...]

    def scores(self, inputs: Inputs) -> Array:
        terms = zip(self.evidence(inputs), self.weights, strict=True)
        return _centred(self.prior + sum(X @ W for X, W in terms))


@dataclass(frozen=True)
class NaiveBayes(Family):
    """The setting is the smoothing: made-up rows of each level and word, and of usual spread."""

    name = "naive_bayes"
    setting = "smoothing"
    needs_classes = True
    takes_sparse = True
    kind: Kind = "gaussian"
    """What the columns of numbers are. Sparse columns are always counts."""

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, ["gaussian", "counts", "categories"])

    def declines(self, data: Dataset) -> str | None:
        sparse, values = data.inputs.sparse, data.inputs.values
        counts = (
            sparse.data if sparse is not None else values if self.kind == "counts" else values[:0]
        )
        return "a count is negative" if (counts < 0).any() else super().declines(data)

    def path(
        self, data: Dataset, splits: Sequence[Split], budget: Budget, settings: Sequence[float] = ()
    ) -> Path:
        settings = tuple(settings) or (10, 3, 1, 0.3, 0.1, 0.03, 0.01)
        evidence = Evidence.fit(data.inputs, self.kind)
        terms = evidence(data.inputs)
        totals = _totals(data, terms, [*(train for train, _ in splits), np.arange(len(data))])

        def run(i: int) -> Array:
            budget.check()
            test = splits[i][1]
            z = np.tile(_prior(totals[i][0]), (len(test), len(settings), 1))
            for kind, X, sums in zip(_LIKELIHOODS, terms, totals[i][1:], strict=True):
                if X.shape[1]:
                    X, used = _compact(X[test])
                    W = kind(sums, np.maximum(settings, 1e-10), evidence, used)
                    z += (X @ W.reshape(len(W), z[0].size)).reshape(z.shape)
            return _centred(z).swapaxes(0, 1)

        scores = budget.map(run, range(len(splits)))
        return Path(settings, scores, refit=lambda s: _predictor(evidence, totals[-1], s))

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        evidence = Evidence.fit(data.inputs, self.kind)
        return _predictor(evidence, _totals(data, evidence(data.inputs), [rows])[0], setting)


def _totals(data: Dataset, terms: list[Array], sets: list[Rows]) -> list[list[Array]]:
    """For each set, each class's weight, and each matrix's sums in shape (terms, classes)."""
    parts, times = blocks(len(data), sets)
    classes, rows = data.columns.shape[1], np.concatenate(parts)
    cells = np.repeat(np.arange(len(parts)), list(map(len, parts))) * classes
    where = (cells + data.columns[rows].argmax(axis=1), rows)
    adding = scipy.sparse.csr_array((data.weights[rows], where), (len(parts) * classes, len(data)))
    found = []
    for X in (np.ones((len(data), 1)), *terms):
        sums = sums if isinstance(sums := adding @ X, np.ndarray) else sums.toarray()
        by_set = times @ sums.reshape(len(parts), -1)
        found.append(by_set.reshape(len(sets), classes, -1).swapaxes(1, 2))
    return [list(sums) for sums in zip(*found, strict=True)]


def _compact(X: Array) -> tuple[Array, Rows]:
    """Drop the columns of a sparse matrix that no row uses."""
    if isinstance(X, np.ndarray):
        return X, np.arange(X.shape[1])
    used = np.bincount(X.indices, minlength=X.shape[1]) > 0
    places = (np.cumsum(used, dtype=X.indices.dtype) - 1)[X.indices]
    shape = (X.shape[0], int(used.sum()))
    return scipy.sparse.csr_array((X.data, places, X.indptr), shape), np.flatnonzero(used)


def _predictor(evidence: Evidence, totals: list[Array], smoothing: float) -> Predictor:
    alphas, pairs = np.maximum([smoothing], 1e-10), zip(_LIKELIHOODS, totals[1:], strict=True)
    weights = tuple(
        kind(sums, alphas, evidence, np.arange(len(sums)))[:, 0] for kind, sums in pairs
    )
    return Likelihoods(evidence, _prior(totals[0]), weights)


def _centred(z: Array) -> Array:
    """Take away what the classes' log likelihoods share, which can be vast."""
    return z - z.mean(axis=-1, keepdims=True) if z.shape[-1] > 1 else z


def _prior(weights: Array) -> Array:
    return two_as_one(np.log(weights[0] + 1e-9 * weights.sum()))


# Each takes sums (terms, classes), and gives the `used` terms' weights as (used, smoothings, k).


def _normal(sums: Array, alphas: Array, _: Evidence, used: Rows) -> Array:
    n, first, second = np.split(sums[:, None] + np.zeros((len(alphas), 1)), 3)
    means = first / np.maximum(n, 1e-300)
    variances = (np.maximum(second - first * means, 0) + alphas[:, None]) / (n + alphas[:, None])
    constants = -(np.log(variances) + means**2 / variances) / 2
    return two_as_one(np.concatenate([constants, means / variances, -0.5 / variances])[used])


def _levels(sums: Array, alphas: Array, evidence: Evidence, used: Rows) -> Array:
    sizes = (~np.isnan(evidence.levels)).sum(axis=1)[:, None, None]
    totals = sums.reshape(*evidence.levels.shape, sums.shape[1]).sum(axis=1)[:, None]
    totals = (totals + sizes * alphas[:, None])[used // max(evidence.levels.shape[1], 1)]
    return two_as_one(np.log((sums[used, None] + alphas[:, None]) / totals))


def _counts(sums: Array, alphas: Array, _: Evidence, used: Rows) -> Array:
    totals = np.log(sums.sum(axis=0) + max(len(sums), 1) * alphas[:, None])
    distinct, which = np.unique(sums[used], return_inverse=True)  # Most words share a few counts.
    logs = np.log(distinct[:, None] + alphas)[which.reshape(len(used), sums.shape[1])]
    return two_as_one(logs.swapaxes(1, 2)) - two_as_one(totals)


_LIKELIHOODS = (_normal, _levels, _counts)
