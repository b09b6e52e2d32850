"""A network for tables. PyTorch trains it, in another process, and NumPy predicts with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hanka.arrays import Array, Rows, Splits, forward
from hanka.data.dataset import Dataset
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Encoding, Joined, Splines
from hanka.imports import require
from hanka.learners.family import Budget, Cost, Family, Path, Predictor, Settings, has_levelled_off
from hanka.losses import Loss
from hanka.messages import term

_WIDEST = 300  # Inputs past which numbers are not cut into pieces.
_PIECES = 12


@dataclass(frozen=True)
class Network(Predictor):
    """A perceptron of several layers."""

    encoding: Encoding
    layers: tuple[Array, ...]

    def scores(self, inputs: Inputs) -> Array:
        return forward(self.layers, self.encoding(inputs).astype(np.float64))


@dataclass(frozen=True)
class Checkpoint:
    """Each split's test scores and layers, after some number of steps."""

    scores: list[Array]
    layers: list[tuple[Array, ...]]


@dataclass(frozen=True, kw_only=True)
class TrainingJob:
    """All that the other process needs, to train a network for each split."""

    X: Array
    y: Array
    weights: Array
    loss: Loss
    splits: Splits
    seed: int
    stops: Sequence[int]
    batch: int
    width: int
    dropout: float
    patient: bool = False
    """Go on to the last stop, whatever the held-out loss does."""

    def is_over(self, stops: Sequence[Checkpoint]) -> bool:
        """Say whether the held-out loss has stopped falling."""
        if self.patient:
            return False
        rows = np.concatenate([test for _, test in self.splits])
        losses = (self.loss.value(self.y[rows], np.concatenate(stop.scores)) for stop in stops)
        return has_levelled_off([float(found @ self.weights[rows]) for found in losses], least=3)


@dataclass(frozen=True)
class MultilayerPerceptron(Family):
    """A ReLU network over piecewise-linear embeddings of the numbers; the setting is its steps."""

    name = "mlp"
    setting = "steps"
    least = 1
    textbook = False
    portable = False  # A Dask worker may not start a process.
    breadth: int = field(default=1, kw_only=True)
    """Multiplies the width of the layers."""
    dropout: float = field(default=0.1, kw_only=True)

    def takes_every_core(self, data: Dataset) -> bool:
        return True

    def cost(self, data: Dataset) -> Cost:
        p = len(data.inputs.levels) + min(int(data.inputs.levels.sum()), 256) + _WIDEST
        return Cost(1e-5, 16 * p)  # Its steps are capped, so only memory grows.

    def declines(self, data: Dataset) -> str | None:
        require("neural", term("{name} needs PyTorch, which is", name=self.name))
        return super().declines(data) or (None if data.scaled[1].size else "no column varies")

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        budget.check()
        encoding, job = self._job(data, splits)
        if settings:
            job = replace(job, stops=sorted({int(s) for s in settings}), patient=True)
        stops = dict(zip(job.stops, self._train(job, data, encoding, budget), strict=False))
        done = tuple(int(s) for s in settings if int(s) in stops) or tuple(stops)
        scores = [np.array([stops[steps].scores[i] for steps in done]) for i in range(len(splits))]
        return Path(
            done, scores, lambda s: [Network(encoding, own) for own in stops[int(s)].layers]
        )

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        fitted = self.path(data, [(rows, rows[:1])], budget, [setting]).fitted
        assert fitted
        return fitted(setting)[0]

    def _job(self, data: Dataset, splits: Splits) -> tuple[Encoding, TrainingJob]:
        n, (encoding, X) = data.size, with_ramps(data, _PIECES)
        batch = int(np.clip(n // 16, 32, 256))
        most = np.clip(50 * n / batch, 800, 30_000)
        stops = ever_longer(most)
        return encoding, TrainingJob(
            X=X, y=data.y, weights=data.weights, loss=data.loss, splits=splits, seed=data.seed,
            stops=[steps for steps in stops if steps * batch >= n] or stops[-1:], batch=batch,
            width=self.breadth * (256 if n * data.y.shape[1] >= 100_000 else 128),
            dropout=self.dropout,
        )  # fmt: skip

    def _train(
        self, job: TrainingJob, data: Dataset, encoding: Encoding, budget: Budget
    ) -> list[Checkpoint]:
        return list(budget.in_worker("hanka.neural.supervised:learn", job))


def with_ramps(data: Dataset, most: int) -> tuple[Encoding, Array]:
    """Scale the columns, and add up to so many ramps for each number."""
    numbers = max(int((data.inputs.levels == 0).sum()), 1)
    if (pieces := min(most, _WIDEST // numbers, data.size // 50)) <= 3:
        return data.scaled
    ramps = Splines.fit(data.inputs, pieces, 0).ramps_only()
    return Joined((data.scaled[0], ramps)), np.hstack([data.scaled[1], ramps(data.inputs)])


def ever_longer(most: float) -> list[int]:
    """Place stops up to `most` steps, each stretch a third longer than the last."""
    return [steps for i in range(40) if (steps := 4 * round(6 * 1.35**i)) <= most]
