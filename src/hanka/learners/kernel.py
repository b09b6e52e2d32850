"""Ridge regression with the Laplace kernel, in a distance that is learned from the labels.

The distance stretches the directions in which a first fit changes most, as in recursive feature
machines (Radhakrishnan et al., 2024). Each split learns its own, so test rows stay unseen. A large
table is cut into overlapping neighbourhoods, each solved exactly, so time grows with the rows.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import scipy

from hanka.arrays import Array, Rows, Split, Splits, squared_distances
from hanka.data.dataset import Dataset
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Embedded, Encoding
from hanka.features.projections import Components
from hanka.learners.family import Budget, Cost, Family, Path, Predictor, Settings
from hanka.learners.kernel_centres import match, mixtures

_COMPONENTS = 50
_REACH = {"columns": 1, "components": 2, "embedded": 6}  # More directions need more neighbours.
_PENALTIES = (0.3, 0.01)
_WIDTH = 3.0  # Of the kernel, in typical distances between rows.
_SAMPLE = 1_000  # Rows from which the distance is learned.
_EXACT = 2_000  # Up to this many rows are one neighbourhood.
_CELL, _NEIGHBOURHOOD = 500, 1_200  # Rows that a centre answers for, and that it learns from.
_DISTANCES = 20_000_000  # The most to hold at once.
_SOFTENING = 1e-4  # Added to squared distances, so that rounding near zero does not matter.


@dataclass(frozen=True)
class Expert:
    """The solution in one neighbourhood."""

    members: Array
    """Its points, by position."""
    weights: Array
    """Shape (members, k)."""


@dataclass(frozen=True)
class KernelPredictor(Predictor):
    """A weighted sum of exp(-distance) to some points, by the expert of the nearest centre."""

    encoding: Encoding
    stretch: Array
    """Shape (p, r): takes encoded rows to the space of `points` and `centres`."""
    points: Array
    centres: Array
    experts: tuple[Expert, ...]
    offset: Array
    power: int = 1
    """Of the distance: 2 gives the Gaussian kernel."""

    def scores(self, inputs: Inputs) -> Array:
        return self.at(self.encoding(inputs).astype(np.float64) @ self.stretch)

    def outputs(self, first: int, count: int) -> "KernelPredictor":
        """Keep some of the outputs."""
        kept = slice(first, first + count)
        experts = tuple(Expert(e.members, e.weights[:, kept].copy()) for e in self.experts)
        return replace(self, experts=experts, offset=self.offset[kept])

    def without_rows(self, budget: Budget) -> "KernelPredictor":
        """Give nearly the same scores from mixtures of the training points, which hide them."""
        moved, rng = np.zeros_like(self.points), np.random.default_rng(0)
        parts = np.array_split(self.points, len(moved) * len(self.centres) // _DISTANCES + 1)
        owner = np.concatenate([distances(part, self.centres).argmin(axis=1) for part in parts])
        done = np.zeros(len(moved), bool)
        for only_own in (True, False):  # A point's own cell has its nearest neighbours.
            for cell, members in enumerate(expert.members for expert in self.experts):
                rows = np.flatnonzero(~done[members] & ((owner[members] == cell) | (not only_own)))
                if len(rows):
                    moved[members[rows]] = mixtures(self.points[members], rows, rng)
                    done[members[rows]] = True

        def refitted(expert: Expert) -> Expert:
            X, C = self.points[expert.members], moved[expert.members]
            K_cc, K_xc, K_xx = (decay(distances(*p), self.power) for p in ((C, C), (X, C), (X, X)))
            scores = K_xc.T @ expert.weights, K_xx @ expert.weights
            return Expert(expert.members, match(K_cc, K_xc, *scores))

        return replace(self, points=moved, experts=tuple(budget.map(refitted, self.experts)))

    def at(self, Z: Array) -> Array:
        """Score points, in the precision that they have."""
        out = np.empty((len(Z), len(self.offset)))
        nearest = distances(Z, self.centres).argmin(axis=1)
        for cell in np.unique(nearest):
            expert, rows = self.experts[cell], np.flatnonzero(nearest == cell)
            points = self.points[expert.members]
            for chunk in np.array_split(rows, len(rows) // 256 + 1):
                out[chunk] = decay(distances(Z[chunk], points), self.power) @ expert.weights
        return np.asarray(out + self.offset)


@dataclass(frozen=True)
class Kernel(Family):
    """Kernel ridge; the setting is the penalty. Classes are fitted as numbers, one for each."""

    name = "kernel"
    setting = "penalty"
    output = "means"
    textbook = False
    view: Literal["columns", "components", "embedded"] = "columns"
    """Components and embeddings have a good distance already, and get the Gaussian kernel in it."""
    width: float = 0.8
    """Of that kernel, in typical distances between rows."""
    span: float = _WIDTH
    """Of the Laplace kernel, likewise."""
    rounds: int = 3
    """Fits from which the distance is learned."""
    thorough: bool = False
    """Take larger neighbourhoods and samples, and try more penalties."""

    def declines(self, data: Dataset) -> str | None:
        return None if self.view != "columns" or data.scaled[1].size else "no column varies"

    def cost(self, data: Dataset) -> Cost:
        inputs, reach = data.inputs, self._reach(data)
        p = len(inputs.levels) + min(int(inputs.levels.sum()), 256)
        return Cost(5e-5 * reach * (reach + p / 400), 16 * p + 20 * data.y.shape[1] + 2_000)

    def keeps_splits_apart(self, settings: Settings) -> bool:
        return True

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        _, X = encoded = self._encoded(data)
        usual = (0.1, 0.01) if self.view == "embedded" else _PENALTIES
        penalties = tuple(settings) or ((1.0, 0.1, 0.005) if self.thorough else usual)

        def run(split: Split) -> tuple[KernelPredictor, Array]:
            model = self.solve(data, encoded, split[0], penalties, budget)
            side_by_side = model.at(X[split[1]] @ model.stretch)
            return model, side_by_side.reshape(-1, len(penalties), k).swapaxes(0, 1)

        k = data.y.shape[1]
        (*_, last), scores = zip(*budget.map(run, splits), strict=True)

        def stand_in(penalty: float) -> Predictor:
            model: KernelPredictor = last.outputs(k * penalties.index(penalty), k)
            return model.without_rows(Budget())

        return Path(penalties, scores, stand_in=stand_in)

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        return self.solve(data, self._encoded(data), rows, [setting], budget).without_rows(budget)

    def _ample(self, data: Dataset) -> int:
        """Many classes have few rows each in any one place."""
        return 2 if self.thorough or data.y.shape[1] >= 8 else 1

    def _reach(self, data: Dataset) -> int:
        return max(_REACH[self.view], self._ample(data))

    def _encoded(self, data: Dataset) -> tuple[Encoding, Array]:
        if self.view == "columns":
            return data.scaled
        if self.view == "embedded":
            return Embedded(), Embedded()(data.inputs)
        return data.encoded("components", lambda inputs: Components.fit(inputs, _COMPONENTS))

    def solve(
        self,
        data: Dataset,
        encoded: tuple[Encoding, Array],
        rows: Rows,
        penalties: Settings,
        budget: Budget,
    ) -> KernelPredictor:
        """Fit one model whose outputs are those of each penalty in turn."""
        encoding, X = encoded
        rows = np.random.default_rng(data.seed).permutation(rows)
        X, weights = X[rows], data.weights[rows]
        mean = weights @ data.y[rows] / weights.sum()
        y = (data.y[rows] - mean).astype(np.float32)
        sample = slice(_SAMPLE * self._ample(data))
        if self.view == "columns":
            stretch = learn_stretch(X[sample], y[sample], weights[sample], budget, self.rounds)
            stretch, power = stretch * np.float32(_WIDTH / self.span), 1
        else:
            stretch = _to_width(np.eye(X.shape[1], dtype=np.float32), X)
            stretch, power = stretch * _WIDTH / self.width, 2
        Z = X @ stretch
        centres, neighbourhoods = _neighbourhoods(Z, self._reach(data))

        def expert(members: Rows) -> Expert:
            budget.check()
            K = decay(distances(Z[members], Z[members]), power)
            solution = solve(K, y[members], weights[members], penalties)
            return Expert(members.astype(np.int32), solution)

        experts = tuple(budget.map(expert, neighbourhoods))
        offset = np.tile(mean, len(penalties))
        return KernelPredictor(encoding, stretch, Z, centres, experts, offset, power)


def distances(A: Array, B: Array) -> Array:
    """Measure from each row of A to each row of B, in the precision of A."""
    squares = squared_distances(A, B, _SOFTENING)
    return np.asarray(np.sqrt(squares, out=squares))


def decay(D: Array, power: int = 1) -> Array:
    """Turn distances into exp(-distance ** power), in place."""
    if power == 2:
        np.square(D, out=D)
    return np.exp(np.negative(D, out=D), out=D)


def solve(K: Array, y: Array, weights: Array, penalties: Settings) -> Array:
    """Solve (K + penalty / weights) a = y for each penalty, and put the answers side by side."""
    answers, cholesky = [], scipy.linalg.lapack.spotrf
    for penalty in penalties:
        for jitter in (0, 1e-3, 1e-1):  # In single precision, K may be a little indefinite.
            A = K.copy()
            A.flat[:: len(A) + 1] += penalty / weights + jitter
            factor, failed = cholesky(A.T, lower=True, overwrite_a=True, clean=False)
            if not failed:
                break
        answers.append(scipy.linalg.cho_solve((factor, True), y, check_finite=False))
    return np.hstack(answers)


def learn_stretch(X: Array, y: Array, weights: Array, budget: Budget, rounds: int = 3) -> Array:
    """Find A such that distances between rows of X A follow the gradients of a kernel fit."""
    p = X.shape[1]
    stretch = _to_width(np.eye(p, dtype=np.float32), X)
    for _ in range(rounds):
        budget.check()
        Z = X @ stretch
        D = distances(Z, Z)
        K = decay(D.copy())
        a = solve(K, y, weights, [0.03])
        if a.shape[1] > 8:
            a = a @ np.random.default_rng(0).normal(size=(a.shape[1], 8)).astype(np.float32)
        K /= D
        np.fill_diagonal(K, 0)
        M = np.zeros((p, p))
        for column in a.T:
            G = (K @ (column[:, None] * Z) - (K @ column)[:, None] * Z) @ stretch.T
            M += G.T @ G
        if not M.trace() > 0:
            break
        M /= M.trace() / p
        M = (M + np.diag(M.diagonal())) / 2  # Whole columns are surer than mixtures of them.
        values, vectors = np.linalg.eigh(M)
        root = vectors * np.sqrt(np.maximum(values, 0) + 0.01)
        stretch = _to_width(root.astype(np.float32), X)
    return stretch


def _to_width(stretch: Array, X: Array) -> Array:
    spread = np.sqrt(2 * (X @ stretch).var(axis=0).sum())
    return np.asarray(stretch / (_WIDTH * (spread or 1)), np.float32)


def _neighbourhoods(Z: Array, reach: int) -> tuple[Array, list[Rows]]:
    """Find centres by k-means, and for each the rows in its cell and just beyond it."""
    if len(Z) <= reach * _EXACT:
        return np.zeros_like(Z[:1]), [np.arange(len(Z))]
    centres = Z[: -(-len(Z) // (reach * _CELL))].copy()
    parts = np.array_split(Z, len(Z) * len(centres) // _DISTANCES + 1)
    for _ in range(5):
        nearest = np.concatenate([distances(part, centres).argmin(axis=1) for part in parts])
        for cell in np.unique(nearest):
            own = Z[nearest == cell]
            centres[cell] = own.sum(axis=0) / (len(own) + 1)  # So that none is a lone row.
    least = np.concatenate([distances(centres, part).min(axis=0) for part in parts])
    size = reach * _NEIGHBOURHOOD
    return centres, [
        members.copy()
        for some in np.array_split(centres, len(parts))
        for members in np.argpartition(distances(some, Z) - 0.9 * least, size, axis=1)[:, :size]
    ]
