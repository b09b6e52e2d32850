"""Risk and variance at three numbers of rows, from models that share no training row.

Each fold's training rows are cut in halves and in quarters. Models of disjoint parts differ as
models of fresh tables would, which those of overlapping samples or of a bootstrap do not.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hanka.arrays import Array, Rows, Split
from hanka.data.dataset import Dataset
from hanka.data.splitters import Structure, folds
from hanka.diagnosis.refits import SAMPLE, Learner, Trial
from hanka.errors import HankaError
from hanka.runner.threads import Runner
from hanka.theory.forecast import Trend


@dataclass(frozen=True)
class Scoring:
    """The squared loss, which is the Brier score for classes, and the figure that users read."""

    targets: Array
    """Numbers or one-hot rows; if the truth is known, their expected values."""
    weights: Array
    for_classes: bool
    noise: Array | float = 0.0
    """If the truth is known, each row's expected squared loss at the truth."""

    @classmethod
    def of(cls, data: Dataset) -> "Scoring":
        """Score by the labels."""
        return cls(data.columns, data.weights, data.loss.for_classes)

    @property
    def metric(self) -> str:
        """The name of `figure`."""
        return "error" if self.for_classes else "rmse"

    def squares(self, gaps: Array) -> Array:
        """Sum over outputs. For classes it is halved, so that two give the usual Brier score."""
        return np.asarray(np.einsum("...k,...k->...", gaps, gaps) / (1 + self.for_classes))

    def risks(self, rows: Rows, predicted: Array) -> Array:
        """Find each row's squared loss."""
        noise = self.noise[rows] if isinstance(self.noise, np.ndarray) else self.noise
        return np.asarray(self.squares(predicted - self.targets[rows]) + noise)

    def losses(self, rows: Rows, predicted: Array) -> Array:
        """Find each row's part in `figure`."""
        if self.for_classes:
            return np.asarray(1 - self.targets[rows, predicted.argmax(axis=-1)])
        return self.risks(rows, predicted)

    def mean(self, rows: Rows, values: Array) -> float:
        """Average over rows, and over any models."""
        return float(np.mean(values @ self.weights[rows]) / self.weights[rows].sum())

    def figure(self, mean_loss: float) -> float:
        """Turn a mean of `losses` into the error rate or the RMSE."""
        return mean_loss if self.for_classes else math.sqrt(mean_loss)

    def measure(self, rows: Rows, predicted: Array) -> float:
        """Find the error rate or the RMSE."""
        return self.figure(self.mean(rows, self.losses(rows, predicted)))


@dataclass(frozen=True, kw_only=True)
class Point:
    """A learner at one number of rows. `risk` and `variance` are in squared loss."""

    rows: int
    held_out: float
    risk: float
    variance: float
    training: float | None = None


@dataclass(frozen=True)
class Curve:
    """Points at a quarter, a half and all of the rows that a fold trains on."""

    points: tuple[Point, Point, Point]
    trend: Trend
    tested: Rows
    predicted: Array


def measure_curve(
    learner: Learner,
    scoring: Scoring,
    splits: list[Split],
    structure: Structure,
    runner: Runner,
    *,
    seed: int,
    repeats: int,
    training: bool,
    top: tuple[Rows, Array] | None = None,
) -> Curve:
    """Refit on parts of the folds' training rows. `top` is the folds' own predictions, if known."""
    n = len(scoring.weights)
    some = splits[-max(2, math.ceil(5_000 * len(splits) / max(n, 1) / 2.5)) :]
    cuts = [
        (_quarters(train, structure, seed + i), test)
        for i in range(repeats)
        for train, test in some
    ]
    halves = [([np.append(*q[:2]), np.append(*q[2:])], test) for q, test in cuts]
    # With the folds' predictions at hand, one more fit gives the training loss.
    wholes = [([train], test) for train, test in (splits if top is None else splits[-1:])]

    found, on_itself = learner.run(wholes, runner) if top is None or training else ([], None)
    tested, predicted = top or (np.concatenate([t for _, t in splits]), np.hstack(found)[0])
    risks, losses = np.full((2, n), np.nan)
    risks[tested], losses[tested] = (
        scoring.risks(tested, predicted),
        scoring.losses(tested, predicted),
    )
    risk, loss = scoring.mean(tested, risks[tested]), scoring.mean(tested, losses[tested])

    # Smaller sizes may be tested on fewer folds, so they are put on the scale of all of them.
    shared = np.concatenate([test for _, test in some])
    scales = [
        (a + 1e-12) / (scoring.mean(shared, b[shared]) + 1e-12)
        for a, b in ((risk, risks), (loss, losses))
    ]
    scales = [float(np.clip(scale, 0.5, 2)) for scale in scales]
    quarter, half = (
        measure_point(learner, scoring, t, runner, training, *scales) for t in (cuts, halves)
    )
    fall = np.clip(half.variance / (quarter.variance or 1), 0.5, 1)
    whole = Point(
        rows=2 * half.rows,
        held_out=scoring.figure(loss),
        risk=risk,
        variance=min(float(half.variance * fall), risk),
        training=_training_loss(scoring, wholes, on_itself) if training and on_itself else None,
    )
    units = len(tested) if structure.groups is None else len(np.unique(structure.groups[tested]))
    if scoring.for_classes:
        error = math.sqrt((loss * (1 - loss) + 0.002) / units)
    else:
        error = float(losses[tested].std() / math.sqrt(units) / (2 * whole.held_out or 1))
    trend = Trend(scoring.metric, quarter.held_out, whole.held_out, error, min(whole.rows / n, 1))
    return Curve((quarter, half, whole), trend, tested, predicted)


def measure_point(
    learner: Learner,
    scoring: Scoring,
    trials: Sequence[Trial],
    runner: Runner,
    training: bool,
    risk_scale: float = 1,
    loss_scale: float = 1,
) -> Point:
    """Measure the models of disjoint training sets, and how much they differ."""
    found, on_itself = learner.run(trials, runner)
    means = []
    for (_, test), p in zip(trials, found, strict=True):
        spread = scoring.squares(p - p.mean(axis=0)).sum(axis=0) / (len(p) - 1)
        means.append(
            [
                scoring.mean(test, v)
                for v in (scoring.losses(test, p), scoring.risks(test, p), spread)
            ]
        )
    loss, risk, variance = np.average(means, 0, [scoring.weights[test].sum() for _, test in trials])
    return Point(
        rows=round(float(np.mean([len(rows) for sets, _ in trials for rows in sets]))),
        held_out=scoring.figure(float(loss * loss_scale)),
        risk=float(risk * risk_scale),
        variance=float(variance),
        training=_training_loss(scoring, trials, on_itself) if training else None,
    )


def _training_loss(
    scoring: Scoring, trials: Sequence[Trial], predict: Callable[[], Array]
) -> float:
    return scoring.measure(trials[0][0][0][:SAMPLE], predict())


def _quarters(rows: Rows, structure: Structure, seed: int) -> list[Rows]:
    """Cut at random, keeping groups whole. Balancing the classes would hide some variance."""
    groups = Structure(groups=structure.take(rows).groups)
    parts = [rows[part] for _, part in folds(np.zeros(len(rows)), groups, 4, seed)]
    if len(parts) < 4 or len(rows) < 16:
        raise HankaError("A diagnosis takes 20 or more labelled rows, and 6 or more of any groups.")
    return [np.random.default_rng(seed).permutation(part) for part in parts]
