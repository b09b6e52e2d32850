"""Risk and variance at three numbers of rows, from models that share no training row.

Each fold's training rows are cut in halves and in quarters. Models of disjoint parts differ as
models of fresh tables would, which those of overlapping samples or of a bootstrap do not.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hanka.arrays import Array, Rows, Split
from hanka.data.splitters import splitter_for
from hanka.data.structure import Structure
from hanka.diagnosis.refits import SAMPLE, Learner, Trial
from hanka.errors import HankaError
from hanka.runner.threads import Runner
from hanka.tasks.task import Task
from hanka.theory.forecast import Trend, coming_slope, tail_of

_TESTED = 2_000  # About how many rows test the smaller sizes.


@dataclass(frozen=True)
class Scoring:
    """A task's squared loss and its default metric, against labels or their expected values."""

    task: Task
    targets: Array
    """Numbers or one-hot rows; if the truth is known, their expected values."""
    weights: Array
    noise: Array
    """If the truth is known, each row's expected squared loss at the truth; or else zeros."""
    units: int
    """How many rows, or groups, test."""

    def risks(self, rows: Rows, predicted: Array) -> Array:
        """Find each row's squared loss."""
        return np.asarray(self.task.squares(predicted - self.targets[rows]) + self.noise[rows])

    def losses(self, rows: Rows, predicted: Array) -> Array:
        """Find each row's part in `figure`."""
        return self.task.expected_losses(self.targets[rows], predicted, self.noise[rows])

    def by_row(self, rows: Rows, predicted: Array) -> tuple[Array, Array, Array]:
        """Find each row's part in a `Point`'s `held_out`, `risk` and `absolute`."""
        risks = self.risks(rows, predicted)
        return self.losses(rows, predicted), risks, np.sqrt(risks)

    def mean(self, rows: Rows, values: Array) -> float:
        """Average over rows, and over any models."""
        return float(np.mean(values @ self.weights[rows]) / self.weights[rows].sum())

    def figure(self, mean_loss: float) -> float:
        """Turn a mean of `losses` into the error rate or the RMSE."""
        return self.task.default_metric.finish(mean_loss)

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
    absolute: float
    """The mean root of each row's squared loss, which a few huge errors do not sway."""
    training: float | None = None


@dataclass(frozen=True)
class Curve:
    """Points at a quarter, a half and all of the rows that a fold trains on."""

    points: tuple[Point, Point, Point]
    metric: str
    error: float
    """The standard error of the last point's `held_out`."""
    share: float
    """Of the rows at hand, those that the last point was trained on."""
    units: int
    """How many rows, or groups, tested."""
    tested: Rows
    predicted: Array

    @property
    def trend(self) -> Trend:
        """Where it is heading."""
        losses, variances = zip(*((p.absolute, p.variance) for p in self.points), strict=True)
        last = self.points[-1].held_out
        tail = tail_of(last, self.error, self.units) if self.metric == "rmse" else 0
        return Trend(
            metric=self.metric, last=last, error=self.error, share=self.share, units=self.units,
            slope=coming_slope(losses, variances, self.units, tail),
        )  # fmt: skip


def measure_curve(
    learner: Learner,
    scoring: Scoring,
    splits: list[Split],
    structure: Structure,
    runner: Runner,
    *,
    seed: int,
    repeats: int,
    top: tuple[Rows, Array],
    wholes: Sequence[Split] = (),
    trained: float | None = None,
) -> Curve:
    """Refit on parts of the folds' training rows. `top` is the folds' own predictions.

    Training losses are measured too, if some folds are given to be refitted as `wholes`, or if
    `trained` is that of the whole.
    """
    n = len(scoring.weights)
    least = 1 if len(splits[-1][1]) >= _TESTED / 2 else 2
    some = splits[-max(least, math.ceil(_TESTED * len(splits) / max(n, 1))) :]
    seeds = range(seed, seed + repeats)
    cuts = [(_quarters(train, structure, s), test) for s in seeds for train, test in some]
    halves = [([np.append(*q[:2]), np.append(*q[2:])], test) for q, test in cuts]
    tested, predicted = top
    if again := [([train], test) for train, test in wholes]:
        trained = _training_loss(scoring, again, learner.run(again, runner)[1])
    training = trained is not None

    by_row = np.full((3, n), np.nan)
    by_row[:, tested] = scoring.by_row(tested, predicted)
    loss, risk, absolute = means = [scoring.mean(tested, values[tested]) for values in by_row]

    # Smaller sizes may be tested on fewer folds, so they are put on the scale of all of them.
    shared = np.concatenate([test for _, test in some])
    on_shared = np.array([scoring.mean(shared, values[shared]) for values in by_row])
    scales = np.clip((np.array(means) + 1e-12) / (on_shared + 1e-12), 0.5, 2)
    quarter = measure_point(learner, scoring, cuts, runner, training, scales)
    half = measure_point(learner, scoring, halves, runner, training, scales)
    fall = np.clip(half.variance / (quarter.variance or 1), 0.5, 1)
    whole = Point(
        rows=2 * half.rows,
        held_out=scoring.figure(loss),
        risk=risk,
        variance=min(float(half.variance * fall), risk),
        absolute=absolute,
        training=trained,
    )
    metric = scoring.task.default_metric
    if metric.is_rate:
        error = math.sqrt((loss * (1 - loss) + 0.002) / scoring.units)
    else:
        error = float(
            by_row[0, tested].std() / math.sqrt(scoring.units) / (2 * whole.held_out or 1)
        )
    share = min(whole.rows / n, 1)
    return Curve(
        (quarter, half, whole), metric.name, error, share, scoring.units, tested, predicted
    )


def measure_point(
    learner: Learner,
    scoring: Scoring,
    trials: Sequence[Trial],
    runner: Runner,
    training: bool,
    scales: Array | float = 1,
) -> Point:
    """Measure the models of disjoint training sets, and how much they differ."""
    found, on_itself = learner.run(trials, runner)
    means = []
    for (_, test), p in zip(trials, found, strict=True):
        spread = scoring.task.squares(p - p.mean(axis=0)).sum(axis=0) / (len(p) - 1)
        means.append([scoring.mean(test, values) for values in (*scoring.by_row(test, p), spread)])
    pooled = np.average(means, 0, [scoring.weights[test].sum() for _, test in trials])
    loss, risk, absolute = (pooled[:3] * scales).tolist()
    return Point(
        rows=round(float(np.mean([len(rows) for sets, _ in trials for rows in sets]))),
        held_out=scoring.figure(loss),
        risk=risk,
        variance=float(pooled[3]),
        absolute=absolute,
        training=_training_loss(scoring, trials, on_itself) if training else None,
    )


def _training_loss(scoring: Scoring, trials: Sequence[Trial], p: Callable[[], Array]) -> float:
    return scoring.measure(trials[0][0][0][:SAMPLE], p())


def _quarters(rows: Rows, structure: Structure, seed: int) -> list[Rows]:
    """Cut at random, keeping groups whole. Balancing the classes would hide some variance."""
    groups = Structure(groups=structure.take(rows).groups)
    parts = [rows[part] for _, part in splitter_for(len(rows), groups).folds(4, seed)]
    if len(parts) < 4 or len(rows) < 16:
        raise HankaError("A diagnosis takes 20 or more labelled rows, and 6 or more of any groups.")
    return [np.random.default_rng(seed).permutation(part) for part in parts]
