"""Polynomial regression, at every degree and penalty, without squaring the condition number.

Terms are products of Legendre polynomials, in order of degree, and rows are reduced to a triangle
by QR. The penalty, which is on the coefficients of plain powers, is a few more rows. The leading
part of the triangle is that of a lower degree, so one QR for each penalty serves every degree.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from typing import Self

import numpy as np
from numpy.polynomial import legendre

from hanka.arrays import Array, Rows, Splits
from hanka.data.dataset import Dataset
from hanka.errors import OptionError
from hanka.features.feature_names import FeatureNames
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Encoding
from hanka.learners.family import Budget, Family, OnDemand, Path, Predictor, Setting, Settings
from hanka.learners.least_squares import blocks
from hanka.learners.summary import CONSTANT, ModelSummary
from hanka.messages import message

MOST_DEGREE = 30
MOST_TERMS = 2_000


@dataclass(frozen=True)
class Basis:
    """Products of Legendre polynomials in u = (x - centres) / radii, which is from -1 to 1."""

    centres: Array
    radii: Array
    powers: Array
    """Shape (terms, inputs), in order of their sums."""

    @classmethod
    def fit(cls, X: Array, degree: int) -> Self:
        """List the terms up to `degree`, unless there are too many to hold."""
        d = X.shape[1]
        if degree > MOST_DEGREE:
            raise OptionError(
                "The degree should be at most {most_degree}, not {degree}.",
                most_degree=MOST_DEGREE, degree=degree,
            )  # fmt: skip
        if (terms := math.comb(d + degree, d)) > MOST_TERMS:
            raise OptionError(
                "Degree {degree} in {d} inputs has {terms} terms; hanka's limit is {most_terms}. "
                "Lower the degree, or use fewer inputs.",
                degree=degree, d=d, terms=terms, most_terms=MOST_TERMS,
            )  # fmt: skip
        choices = (c for p in range(degree + 1) for c in combinations_with_replacement(range(d), p))
        powers = np.array([np.bincount(np.array(c, np.intp), minlength=d) for c in choices])
        low, high = X.min(axis=0).astype(float), X.max(axis=0).astype(float)
        return cls((low + high) / 2, np.where(high > low, (high - low) / 2, 1), powers)

    def size(self, degree: int | Array) -> Array:
        """Count the terms up to a degree."""
        return np.asarray(self.powers.sum(axis=1).searchsorted(degree, side="right"))

    def up_to(self, degree: int) -> "Basis":
        """Drop the higher terms."""
        return Basis(self.centres, self.radii, self.powers[: self.size(degree)])

    def __call__(self, X: Array) -> Array:
        """Evaluate each term at each row."""
        out = np.ones((len(self.powers), len(X)), np.result_type(X, float))
        for u, powers in zip(((X - self.centres) / self.radii).T, self.powers.T, strict=True):
            out[powers > 0] *= legendre.legvander(u, powers.max()).T[powers[powers > 0]]
        return out.T

    def in_powers(self, slopes: Array | float = 1.0, origins: Array | float = 0.0) -> Array:
        """Find the matrix that turns weights into coefficients of powers of v.

        The inputs are x = slopes (v - origins). The matrix is upper triangular.
        """
        out = np.ones((len(self.powers),) * 2, np.longdouble)
        radii = self.radii.astype(np.longdouble)
        shifts = (-slopes * origins - self.centres) / radii
        for a, b, powers in zip(slopes / radii, shifts, self.powers.T, strict=True):
            # u = a v + b, and (n + 1) P[n + 1] = (2n + 1) u P[n] - n P[n - 1].
            P = np.eye(powers.max() + 1, dtype=np.longdouble) * (np.arange(powers.max() + 1) == 0)
            for n in range(powers.max()):
                times_u = a * np.roll(P[n], 1) + b * P[n]
                P[n + 1] = ((2 * n + 1) * times_u - n * P[n - 1]) / (n + 1)
            out *= P.T[np.ix_(powers, powers)]
        return out

    def names(self, inputs: Sequence[str]) -> list[str]:
        """Name the plain powers."""
        factors = (((n, p) for n, p in zip(inputs, row, strict=True) if p) for row in self.powers)
        return [" * ".join(n + f"^{p}" * bool(p > 1) for n, p in f) or CONSTANT for f in factors]


def triangle(basis: Basis, X: Array, y: Array, weights: Array) -> Array:
    """Reduce weighted rows of (terms, y) to a square triangle with the same sums of products."""
    width = len(basis.powers) + y.shape[1]
    R, step = np.zeros((width, width)), max(4 * width, 2048)
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        more = np.hstack([basis(X[rows]), y[rows]]) * np.sqrt(weights[rows, None])
        R = np.asarray(np.linalg.qr(np.vstack([R, more]), mode="r"))
    return R


def penalised(R: Array, prior: Array, penalty: float) -> Array:
    """Add to triangles, of shape (..., m + k, m + k), a penalty on `prior` (m - 1, m) times W."""
    m = prior.shape[1]
    rows = np.zeros((*R.shape[:-2], 2 * m - 2, R.shape[-1]))
    if penalty:
        rows[..., : m - 1, :m] = np.clip(math.sqrt(penalty) * prior, -1e150, 1e150)
    # Where the rows do not settle a term, this trace of a penalty makes it zero.
    rows[..., m - 1 :, 1:m] = 1e-11 * abs(R[..., :1, :1]) * np.eye(m - 1)
    return np.asarray(np.linalg.qr(np.concatenate([rows, R], axis=-2), mode="r"))


def solve(R: Array, m: int, sizes: Array) -> Array:
    """Fit the first `sizes` of m terms from triangles, in shape (..., sizes, m, k)."""
    right = R[..., None, :m, m:] * (np.arange(m) < sizes[:, None])[..., None]
    side_by_side = np.moveaxis(right, -3, -2).reshape(*R.shape[:-2], m, -1)
    W = np.linalg.solve(R[..., :m, :m], side_by_side)
    return np.moveaxis(W.reshape(*R.shape[:-2], m, len(sizes), -1), -2, -3)


def most_degree(inputs: int, rows: int) -> int:
    """Choose the highest degree that is worth trying."""
    room = min(rows, 400, int(math.sqrt(2e9 / rows)))
    return max([1, *(p for p in range(13) if math.comb(inputs + p, p) <= room)])


@dataclass(frozen=True)
class Curve(Predictor):
    """A weighted sum of a basis."""

    encoding: Encoding
    basis: Basis
    weights: Array

    def scores(self, inputs: Inputs) -> Array:
        chunks = np.array_split(self.encoding(inputs), len(inputs) // 4096 + 1)
        return np.concatenate([self.basis(rows) @ self.weights for rows in chunks])

    def summary(self, features: FeatureNames) -> ModelSummary | None:
        if (terms := self.encoding.terms(features)) is None:
            return None
        names, slopes, origins = terms
        coefficients = (self.basis.in_powers(slopes, origins) @ self.weights).astype(float)
        sizes = np.append(np.inf, abs(self.weights[1:]).max(axis=1))
        return ModelSummary("weights", self.basis.names(names), coefficients, sizes)


@dataclass(frozen=True)
class Polynomial(Family):
    """The setting is a degree, or a degree and a penalty."""

    name = "polynomial"
    setting = "degree"
    output = "means"
    penalty: float = 0.0
    """For settings that are a degree alone."""

    def declines(self, data: Dataset) -> str | None:
        too_wide = data.standard[1].shape[1] >= MOST_TERMS
        return message("unused.terms", n=MOST_TERMS) if too_wide else None

    def describe(self, setting: Setting) -> str:
        degree, penalty = self._pair(setting)
        return message("explain.polynomial", degree=degree, penalty=f"{penalty:.4g}")

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        encoding, X = data.standard
        degrees = range(1, most_degree(X.shape[1], data.size) + 1)
        usual = product(degrees, [1e3, 30, 1, 0.03, 1e-3, 1e-6])
        settings, tests = tuple(settings or usual), [test for _, test in splits]
        trains = [*(train for train, _ in splits), np.arange(len(data))]
        basis, W, R = self._solve(data, trains, tests, settings, budget)

        k, m = data.y.shape[1], len(basis.powers)
        gaps = R[:, None, :, :m] @ W[:-1] - R[:, None, :, m:]
        squares = np.square(gaps).sum(axis=(2, 3)) / (np.square(R[:, :1, 0]) + 1e-300)

        def scores(i: int, rows: Rows) -> Array:
            side_by_side = Curve(encoding, basis, np.hstack(W[i])).scores(data.inputs.take(rows))
            return side_by_side.reshape(-1, len(settings), k).swapaxes(0, 1)

        def refit(setting: Setting) -> Predictor:
            terms = basis.up_to(self._pair(setting)[0])
            weights = W[-1, settings.index(setting), : len(terms.powers)]
            return Curve(encoding, terms, weights.copy())

        return Path(settings, OnDemand(scores, splits), refit=refit, squares=squares)

    def fit(self, data: Dataset, rows: Rows, setting: Setting, budget: Budget) -> Predictor:
        basis, W, _ = self._solve(data, [rows], [], [setting], budget)
        return Curve(data.standard[0], basis, W[0, 0])

    def _pair(self, setting: Setting) -> tuple[int, float]:
        degree, penalty = setting if isinstance(setting, tuple) else (setting, self.penalty)
        if degree % 1 or not penalty >= 0:
            raise OptionError("A degree is a whole number, and a penalty is 0 or more.")
        return int(degree), penalty

    def _solve(
        self, data: Dataset, trains: list[Rows], tests: list[Rows], pairs: Settings, budget: Budget
    ) -> tuple[Basis, Array, Array]:
        """Find weights, of shape (trains, settings, m, k), and the triangles of the tests."""
        X, (degrees, penalties) = data.standard[1], np.array(list(map(self._pair, pairs))).T
        basis = Basis.fit(X, int(degrees.max()))
        parts, times = blocks(len(data), trains + tests)
        y, weights = data.y, data.weights
        by_part = np.array(budget.map(lambda at: triangle(basis, X[at], y[at], weights[at]), parts))
        stacks = (np.vstack(by_part * np.sqrt(row)[:, None, None]) for row in times)
        R = np.array([np.linalg.qr(stack, mode="r") for stack in stacks])

        m, prior = len(basis.powers), basis.in_powers()[1:]
        W = np.empty((len(trains), len(pairs), m, data.y.shape[1]))
        for penalty in np.unique(penalties):
            budget.check()
            at = penalties == penalty
            triangles = penalised(R[: len(trains)], prior, penalty)
            W[:, at] = solve(triangles, m, basis.size(degrees[at]))
        return basis, W, R[len(trains) :]
