"""Naive Bayes: normal numbers, categories, and counts of words, independent within each class.

A fold's rows are counted once, and its test rows are scored at every smoothing in one pass.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import scipy

from hanka.arrays import Array, Rows, Splits
from hanka.data.dataset import Dataset
from hanka.errors import check_choice
from hanka.features.inputs import Inputs
from hanka.imports import late
from hanka.learners.family import Budget, Family, OnDemand, Path, Predictor, Settings

Kind = Literal["gaussian", "counts", "categories"]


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
        codes = np.array(list(map(np.searchsorted, self.levels, cells)), np.intp)
        codes = np.minimum(codes.reshape(columns, n), width - 1)
        known = np.take_along_axis(self.levels, codes, axis=1) == cells
        slots = (codes.T + width * np.arange(columns)).ravel()
        parts = (known.T.ravel().astype(float), slots, columns * np.arange(n + 1))
        flags = scipy.sparse.csr_array(parts, (n, self.levels.size))

        counts = np.maximum(np.nan_to_num(inputs.values[:, self.counts]), 0)
        return [moments, flags, counts if inputs.sparse is None else inputs.sparse]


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
        dense = values if self.kind == "counts" else values[:0]
        counts = dense if sparse is None else sparse.data
        return "a count is negative" if (counts < 0).any() else super().declines(data)

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        settings = tuple(settings) or (10, 3, 1, 0.3, 0.1, 0.03, 0.01)
        evidence = Evidence.fit(data.inputs, self.kind)
        terms = evidence(data.inputs)
        trains = [*(train for train, _ in splits), np.arange(len(data))]
        totals = _totals(data, terms, trains, budget)

        def of_rows(i: int, rows: Rows) -> Array:
            z = np.tile(_prior(totals[i][0]), (len(rows), len(settings), 1))
            for kind, X, sums in zip(_LIKELIHOODS, terms, totals[i][1:], strict=True):
                if X.shape[1]:
                    z += kind(X[rows], sums, np.maximum(settings, 1e-10), evidence)
            return _centred(z).swapaxes(0, 1)

        def refit(smoothing: float) -> Predictor:
            return _predictor(evidence, totals[-1], smoothing)

        return Path(settings, OnDemand(of_rows, splits), refit=refit)

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        evidence = Evidence.fit(data.inputs, self.kind)
        [totals] = _totals(data, evidence(data.inputs), [rows], budget)
        return _predictor(evidence, totals, setting)


@dataclass(frozen=True)
class _Counts:
    """A sparse matrix of (words, classes), whose cells point to their few `distinct` values."""

    shape: tuple[int, int]
    indptr: Array
    indices: Array
    which: Array
    distinct: Array
    totals: Array

    @classmethod
    def of(cls, counts: Any) -> "_Counts":
        whole = counts.data.astype(np.int32) if counts.data.max(initial=0) < 1e6 else None
        if whole is not None and (whole == counts.data).all():  # Then there is no need to sort.
            occurs = np.bincount(whole) > 0
            distinct, which = np.flatnonzero(occurs), (np.cumsum(occurs, dtype=np.int32) - 1)[whole]
        else:
            distinct, which = np.unique(counts.data, return_inverse=True)
        totals = np.bincount(counts.indices, counts.data, counts.shape[1])
        return cls(counts.shape, counts.indptr, counts.indices, which, distinct, totals)


def _totals(data: Dataset, terms: list[Array], sets: list[Rows], budget: Budget) -> list[list[Any]]:
    """For each set, each class's weight, and each matrix's sums as sparse (terms, classes)."""
    sum_by_class = late("hanka.learners.compiled_loops").sum_by_class
    labels = data.columns.argmax(axis=1)
    matrices = [scipy.sparse.csc_array(X, dtype=float) for X in (np.ones((len(data), 1)), *terms)]

    def total(rows: Rows) -> list[Any]:
        [weights], k = data.weights_in([rows]), data.columns.shape[1]
        sums = (sum_by_class(X.indptr, X.indices, X.data, labels, weights, k) for X in matrices)
        *others, counts = (scipy.sparse.csr_array(s, (len(s[2]) - 1, k)) for s in sums)
        return [*others, _Counts.of(counts)]

    return budget.map(total, sets)


def _predictor(evidence: Evidence, totals: list[Any], smoothing: float) -> Predictor:
    """Read each term's weight off a row that has that term alone."""
    alphas, pairs = np.maximum([smoothing], 1e-10), zip(_LIKELIHOODS, totals[1:], strict=True)
    alone = partial(scipy.sparse.eye_array, format="csr")
    found = (kind(alone(sums.shape[0]), sums, alphas, evidence) for kind, sums in pairs)
    return Likelihoods(evidence, _prior(totals[0]), tuple(z[:, 0] for z in found))


def _centred(z: Array) -> Array:
    """Take away what the classes' log likelihoods share, which can be vast."""
    return z - z.mean(axis=-1, keepdims=True) if z.shape[-1] > 1 else z


def _two_as_one(scores: Array) -> Array:
    """Turn a score for each of two classes into the second's lead."""
    return scores[..., 1:] - scores[..., :1] if scores.shape[-1] == 2 else scores


def _prior(weights: Any) -> Array:
    return _two_as_one(np.log(weights.toarray()[0] + 1e-9 * weights.sum()))


# Each gives the log likelihoods of rows X, in shape (rows, smoothings, k).


def _normal(X: Any, sums: Any, alphas: Array, _: Evidence) -> Array:
    n, first, second = np.split(sums.toarray()[:, None] + np.zeros((len(alphas), 1)), 3)
    means = first / np.maximum(n, 1e-300)
    variances = (np.maximum(second - first * means, 0) + alphas[:, None]) / (n + alphas[:, None])
    constants = -(np.log(variances) + means**2 / variances) / 2
    return _times(X, np.concatenate([constants, means / variances, -0.5 / variances]))


def _levels(X: Any, sums: Any, alphas: Array, evidence: Evidence) -> Array:
    columns, width = evidence.levels.shape
    sums = sums.toarray().reshape(columns, width, 1, sums.shape[1])
    sizes = (~np.isnan(evidence.levels)).sum(axis=1).reshape(columns, 1, 1, 1)
    shares = (sums + alphas[:, None]) / (sums.sum(axis=1, keepdims=True) + sizes * alphas[:, None])
    return _times(X, np.log(shares).reshape(columns * width, *shares.shape[2:]))


def _counts(X: Any, sums: Any, alphas: Array, _: Evidence) -> Array:
    """ln(count + a) is ln(a) for a word that a class lacks, so only the others are visited."""
    X, words = scipy.sparse.csr_array(X), sums.shape[0]
    floors = np.log(alphas[:, None] / (sums.totals + max(words, 1) * alphas[:, None]))
    z = np.ascontiguousarray(X.sum(axis=1)[:, None, None] * floors.T)
    gains = np.log1p(sums.distinct[:, None] / alphas)
    add = late("hanka.learners.compiled_loops").add_word_gains
    add(X.indptr, X.indices, X.data, sums.indptr, sums.indices, sums.which, gains, z)
    return _two_as_one(z.swapaxes(1, 2))


def _times(X: Any, W: Array) -> Array:
    terms, smoothings, k = (W := _two_as_one(W)).shape
    return np.asarray(X @ W.reshape(terms, smoothings * k)).reshape(-1, smoothings, k)


_LIKELIHOODS = (_normal, _levels, _counts)
