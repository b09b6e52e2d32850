"""A network for tables that NumPy trains, in about a thousand preconditioned steps.

As in RealMLP and TabM, numbers are embedded one by one: here as ramps between their quantiles
(Gorishniy et al., 2022).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hanka.arrays import Array, Rows, Splits, forward
from hanka.data.dataset import Dataset
from hanka.features.preprocessing import Encoding
from hanka.learners.family import Budget, Cost, Family, Path, Predictor, Settings
from hanka.learners.mlp import Network, with_ramps
from hanka.learners.soap import Soap

_PERCENTS = (6, 12, 25, 50, 100)
_WARM_UP = 20  # Steps.


@dataclass(frozen=True, kw_only=True)
class QuickNetwork(Family):
    """A ReLU network whose steps shrink to nothing; the setting is how far along that it stops."""

    name = "network"
    setting = "percent of steps"
    least = 1
    textbook = False
    width: int = 96
    depth: int = 3
    rate: float = 0.01
    decay: float = 0.6
    dropout: float = 0.05
    batch: int = 256
    steps: int = 1_400
    epochs: int = 30
    """A small table gets fewer steps."""
    pieces: int = 16

    def declines(self, data: Dataset) -> str | None:
        return None if data.scaled[1].size else "no column varies"

    def cost(self, data: Dataset) -> Cost:
        return Cost(1e-7, 12 * (len(data.inputs.levels) + 600))  # Only its memory grows.

    def minimises(self, data: Dataset) -> bool:
        return True

    def keeps_directions(self, data: Dataset) -> bool:
        return True

    def keeps_splits_apart(self, settings: Settings) -> bool:
        return True

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        encoding, X = with_ramps(data, self.pieces)
        stops = tuple(settings) or _PERCENTS
        runs = budget.map(
            lambda split: dict(self._train(encoding, X, data, split[0], stops, budget)), splits
        )
        scores = [
            np.array([forward(run[stop], X[test]) for stop in stops])
            for run, (_, test) in zip(runs, splits, strict=True)
        ]
        return Path(stops, scores, lambda stop: [Network(encoding, run[stop]) for run in runs])

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        encoding, X = with_ramps(data, self.pieces)
        [(_, layers)] = self._train(encoding, X, data, rows, [setting], budget)
        return Network(encoding, layers)

    def _train(
        self, encoding: Encoding, X: Array, data: Dataset, rows: Rows, stops: Settings,
        budget: Budget,
    ) -> Iterator[tuple[float, tuple[Array, ...]]]:  # fmt: skip
        """Yield each stop, with a running average of the layers up to it."""
        rng = np.random.default_rng([data.seed, int(rows.sum())])
        batch = min(self.batch, max(len(rows) // 4, 16))
        steps = min(self.steps, max(self.epochs * len(rows) // batch, _WARM_UP))
        epochs = (rng.permutation(rows) for _ in range(steps * batch // len(rows) + 1))
        batches = np.concatenate(list(epochs))[: steps * batch].reshape(steps, batch)
        y, weights = data.y.astype(np.float32), (data.weights[:, None] / batch).astype(np.float32)

        sizes = pairwise([X.shape[1], *[self.width] * self.depth, y.shape[1]])
        layers = [rng.standard_normal((m + 1, n), np.float32) / m**0.5 for m, n in sizes]
        layers[-1] *= 0.1
        layers[-1][-1] = data.loss.constant(data.y[rows], data.weights[rows])
        limits = [] if data.monotone is None else _limits(layers, encoding.signs(data.directions))
        _project(layers, limits)
        optimisers, average = [Soap(W, self.decay) for W in layers], [W.copy() for W in layers]
        # Drawing is slow, so each step's dropout is a stretch of one draw.
        drawn = rng.random((2 * batch, self.width)) >= self.dropout
        kept = drawn / np.float32(1 - self.dropout)

        at = {stop: int(np.clip(stop * steps / 100, 2, steps)) for stop in stops}
        for t, own in enumerate(batches[: max(at.values())], 1):
            budget.check()
            masks = [kept[start : start + batch] for start in rng.integers(batch, size=self.depth)]
            z, tape = _forward(layers, X[own], masks)
            gradients = _backward(layers, tape, data.loss.gradient(y[own], z) * weights[own])
            rate = self.rate * min(t / _WARM_UP, 1) * (1.02 - t / steps)
            for optimiser, G in zip(optimisers, gradients, strict=True):
                optimiser.step(G, rate)
            _project(layers, limits)
            for mean, W in zip(average, layers, strict=True) if t % 2 == 0 else ():
                mean += min(16 / (t + 8), 1) * (W - mean)
            yield from ((stop, tuple(map(np.copy, average))) for stop in at if at[stop] == t)


def _limits(layers: list[Array], directions: Array) -> list[Array]:
    """Bound each layer's weights, so that scores keep to the inputs' directions.

    Those inputs reach only the first half of the units, which feed only the next such half, and
    with no negative weight. Other inputs and units may feed any.
    """
    limits = []
    for W in layers:
        rises = np.arange(W.shape[1]) < (W.shape[1] if W is layers[-1] else W.shape[1] // 2)
        signs = np.append(directions, 0)[:, None]  # The bias is free.
        free = (signs == 0, signs * rises < 0), (signs == 0, signs * rises > 0)
        low, high = (np.where(either | own, np.inf, 0) for either, own in free)
        limits.append(np.array([-low, high], W.dtype))
        directions = 1 * rises
    return limits


def _project(layers: list[Array], limits: list[Array]) -> None:
    for W, (low, high) in zip(layers, limits, strict=False):
        np.clip(W, low, high, out=W)


def _forward(layers: list[Array], x: Array, masks: list[Array]) -> tuple[Array, list[Array]]:
    """Score a batch. The tape has each layer's input, and between those, their slopes."""
    tape = [x]
    for W, mask in zip(layers, masks, strict=False):
        h = tape[-1] @ W[:-1]
        h += W[-1]
        tape += [slopes := (h > 0) * mask, np.multiply(h, slopes, out=h)]
    return forward(layers[-1:], tape[-1]), tape


def _backward(layers: list[Array], tape: list[Array], g: Array) -> list[Array]:
    """Turn the gradient by the scores into one for each layer."""
    gradients, ones = [], np.ones(len(g), g.dtype)
    for W in reversed(layers):
        gradients.append(np.vstack([tape.pop().T @ g, ones @ g]))
        if tape:
            g = np.dot(g, W[:-1].T)
            g *= tape.pop()
    return gradients[::-1]
