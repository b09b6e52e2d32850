"""Label spreading: labels flow along a graph of neighbours, and a student learns what they reach.

One graph serves every split, whose labels spread side by side as columns. The student is kernel
ridge on the unlabelled rows alone, so one factorisation serves every split and setting too, and it
scores held-out rows just as it will new ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from hanka.arrays import Array, Rows, Splits
from hanka.data.dataset import Dataset
from hanka.features.projections import space
from hanka.imports import late
from hanka.learners.class_balance import balanced, class_prior
from hanka.learners.family import Budget, Family, Path, Predictor, Settings
from hanka.learners.kernel import Kernel
from hanka.losses import Squared

_NEIGHBOURS = 15
_ONE_WAY = 0.1  # The weight of an edge that only one of its ends chose.
_PENALTY = 0.2
_MOST_CELLS = 30_000_000  # Of the labels that spread at once.


@dataclass(frozen=True)
class Spreading(Family):
    """The setting is the number of rounds; each after the first spreads the last one's guesses."""

    name = "spreading"
    setting = "rounds"
    least = 1
    output = "means"
    textbook = False
    takes_sparse = True

    def declines(self, data: Dataset) -> str | None:
        cells = 3 * 6 * data.columns.shape[1] * (len(data) + len(data.pool))
        return "there are too many classes and rows" if cells > 3 * _MOST_CELLS else None

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        usual, guess = ((1, 3, 8), _classes) if data.loss.for_classes else ((1,), _means)
        rounds = tuple(map(int, settings)) or usual
        pool, n, k = data.pool, len(data), data.y.shape[1]
        encoding = space(everything := data.inputs_and_pool, len(data.names))
        X = encoding(everything)
        graph, near = neighbour_graph(X)
        width = np.clip(2 * near / (np.sqrt(2 * X.var(axis=0).sum()) + 1e-12), 0.02, 0.8)

        def spread(train: Rows) -> Array:
            found = dict(enumerate(guess(graph, data, train, max(rounds), budget), 1))
            return np.hstack([found[count][:, -k:] for count in rounds])

        guesses = np.hstack(budget.map(spread, [*(train for train, _ in splits), np.arange(n)]))
        taught = Dataset(pool.inputs, guesses, np.ones(len(pool)), Squared(), data.seed)
        kernel, every = Kernel(view="components", width=float(width)), np.arange(len(pool))
        student = kernel.solve(taught, (encoding, X[n:]), every, [_PENALTY], budget)
        scores = student.at(X[:n] @ student.stretch).reshape(n, -1, len(rounds), k)

        def refit(setting: float) -> Predictor:
            start = (len(splits) * len(rounds) + rounds.index(int(setting))) * k
            return student.outputs(start, k).without_rows(Budget())

        tested = [scores[test, i].swapaxes(0, 1) for i, (_, test) in enumerate(splits)]
        return Path(rounds, tested, refit=refit)

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        refit = self.path(data.take(rows), [], budget, [setting]).refit
        assert refit
        return refit(setting)


def neighbour_graph(X: Array) -> tuple[Any, float]:
    """Join rows to their nearest, most strongly where each chose the other, as D^-1/2 W D^-1/2.

    Also give the usual distance to the furthest of a row's neighbours.
    """
    n, k = len(X), min(_NEIGHBOURS, len(X) - 1)
    search = late("sklearn.neighbors").NearestNeighbors(n_neighbors=k, algorithm="brute")
    distances, nearest = search.fit(X).kneighbors()
    weights = np.exp(-4 * np.square(distances / (distances[:, -1:] + 1e-12)))
    W = scipy.sparse.csr_array((weights.ravel(), nearest.ravel(), np.arange(n + 1) * k), (n, n))
    W = _ONE_WAY * (W + W.T) / 2 + (1 - _ONE_WAY) * W.minimum(W.T)
    scale = W.sum(axis=1) ** -0.5
    graph = scipy.sparse.csr_array(W * scale[:, None] * scale, dtype=np.float32)
    return graph, float(distances[:, -1].mean())


def diffuse(graph: Any, seeds: Array, reach: float, steps: int) -> Array:
    """Approach (I - reach × graph)^-1 seeds, as Zhou et al. do."""
    found = seeds = seeds.astype(np.float32)
    for _ in range(steps):
        found = graph @ found
        found *= np.float32(reach)
        found += seeds
    return found


def _means(graph: Any, data: Dataset, train: Rows, count: int, budget: Budget) -> Iterator[Array]:
    """Guess each unlabelled row's numbers, as the mean of the labels that reach it."""
    seeds = np.zeros((graph.shape[0], data.y.shape[1] + 1))
    seeds[train] = np.column_stack([data.y[train], np.ones(len(train))])
    found = diffuse(graph, seeds, 0.9, 30)[len(data) :]
    yield from [found[:, :-1] / (found[:, -1:] + 1e-20)] * count


def _classes(graph: Any, data: Dataset, train: Rows, count: int, budget: Budget) -> Iterator[Array]:
    """Guess the unlabelled rows' classes from the labels of `train`, again and again."""
    pool, n, known = data.pool, len(data), data.columns[train]
    seeds, prior = np.zeros((graph.shape[0], known.shape[1])), class_prior(data, train)
    seeds[train] = known
    seeds[n:] = pool.allowed * (~pool.unrestricted / pool.allowed.sum(axis=1) ** 2)[:, None]
    found = diffuse(graph, seeds * prior / np.maximum(seeds.sum(axis=0), 1), 0.97, 40)
    for _ in range(count):
        budget.check()
        odds = found[n:] / (found[n:].max(axis=1, keepdims=True) + 1e-30)
        seeds[n:] = balanced(pool, odds**2, prior)
        roots = np.cbrt(seeds[n:], dtype=np.float32)  # So that the student learns runners-up too.
        yield roots - roots.mean(axis=1, keepdims=True) + 1 / len(prior)
        found = diffuse(graph, seeds, 0.9, 8)
