"""The figures that a model is judged by. A new one is a function and an entry in `METRICS`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeAlias

import numpy as np

from hanka.arrays import Array
from hanka.errors import check_choice
from hanka.losses import Absolute, Loss, one_hot

CLASSIFICATION, REGRESSION = "classification", "regression"
LEAST_PROBABILITY = 1e-7


def _errors(truth: Array, p: Array, _: Array) -> Array:
    return np.asarray(p.argmax(axis=1) != truth, np.float64)


def _log_losses(truth: Array, p: Array, _: Array) -> Array:
    given = np.where(truth < 0, 0, p[np.arange(len(p)), truth])
    return np.asarray(-np.log(np.maximum(given, LEAST_PROBABILITY)))


def _brier_scores(truth: Array, p: Array, _: Array) -> Array:
    """Half the squared distance, which for two classes is the usual (p - y)²."""
    return np.asarray((np.square(p - one_hot(truth, p.shape[1])).sum(axis=1) + (truth < 0)) / 2)


def _squares(truth: Array, predicted: Array, _: Array) -> Array:
    return np.asarray(np.square(predicted - truth).sum(axis=1))


def _misranked(truth: Array, p: Array, weights: Array) -> Array:
    """Find values whose mean is 1 - AUC, and whose spread gives DeLong's standard error."""
    positive = truth == 1
    scores = np.where(truth < 0, np.inf, p[:, 1])  # An unseen class is out of order with all.
    _, rank = np.unique(scores, return_inverse=True)
    share = weights[positive].sum() / weights.sum()
    if positive.all() or not positive.any():
        return np.full(len(p), 0.5)

    def below(rows: Array) -> Array:
        mass = np.bincount(rank, weights * rows)
        return np.asarray((np.cumsum(mass) - mass / 2)[rank] / mass.sum())

    wrong = np.where(positive, 1 - below(~positive), below(positive))
    mean = np.average(wrong[positive], weights=weights[positive])
    return np.asarray(mean + (wrong - mean) / np.where(positive, share, 1 - share))


def _absolute(truth: Array, predicted: Array, _: Array) -> Array:
    return np.asarray(np.abs(predicted - truth).sum(axis=1))


def _complement(mean: float) -> float:
    return 1 - mean


def _any_row(truth: Array) -> tuple[float, float]:
    return 1, 1


def _rare_pair(truth: Array) -> tuple[float, float]:
    return min((truth == 1).mean(), (truth != 1).mean()), 0.5


@dataclass(frozen=True)
class Metric:
    """A function of the mean of a loss on rows. Of those that get a bound, lower is better."""

    name: str
    label: str
    japanese: str
    task: str = ""
    """The task for which a user may ask for it. With none, it belongs to a rule or a report."""
    losses: Callable[[Array, Array, Array], Array] = _errors
    """Takes truth, predictions and weights. Truth is class numbers, with -1 for an unseen class."""
    finish: Callable[[float], float] = float
    """Turns the mean loss into the figure."""
    ceiling: float = math.inf
    """No row's loss is above this."""
    largest: float = math.inf
    """Nor is their mean."""
    is_rate: bool = False
    """Each row's loss is 0 or 1."""
    among: Callable[[Array, Array], Array] | None = None
    """Takes truth and predictions, and marks the rows that count, if only some do."""
    rare_mistake: Callable[[Array], tuple[float, float]] | None = None
    """Takes truth. Gives the share of rows that could show a rare mistake, and what it costs."""
    power: int = 0
    """Each row's loss is this power of its error, if it is any."""
    binary: bool = False
    """It needs just two classes."""
    shown_as: str | None = None
    """The metric that stands for it in `Assessment.metrics`, if another does."""
    loss: Loss | None = None
    """What learners should minimise for it, if not the task's usual loss."""
    aliases: tuple[str, ...] = ()


def _rate(name: str, label: str, japanese: str) -> Metric:
    return Metric(name, label, japanese, ceiling=1, is_rate=True)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("error", "error rate", "誤り率", CLASSIFICATION, _errors,
               ceiling=1, is_rate=True, aliases=("accuracy",)),
        Metric("log_loss", "log loss", "対数損失", CLASSIFICATION, _log_losses,
               rare_mistake=_any_row, aliases=("logloss", "log-loss")),
        Metric("brier", "Brier score", "Brier スコア", CLASSIFICATION, _brier_scores,
               ceiling=1, rare_mistake=_any_row),
        Metric("1-auc", "1 - AUC", "1 - AUC", CLASSIFICATION, _misranked, largest=1,
               rare_mistake=_rare_pair, binary=True, shown_as="auc", aliases=("auc", "roc_auc")),
        Metric("auc", "AUC", "AUC", losses=_misranked, finish=_complement),
        Metric("rmse", "RMSE", "RMSE", REGRESSION, _squares, math.sqrt, power=2),
        Metric("mse", "mean squared error", "平均二乗誤差", REGRESSION, _squares,
               power=2, shown_as="rmse"),
        Metric("mae", "mean absolute error", "平均絶対誤差", REGRESSION, _absolute,
               power=1, loss=Absolute()),
        Metric("r2", "R²", "R²"),
        Metric("cost", "cost per row", "1 行あたりのコスト"),
        _rate("false_alarms", "false-alarm rate", "誤警報率"),
        _rate("misses", "miss rate", "見逃し率"),
        _rate("answered_error", "error rate when answering", "回答した行の誤り率"),
        _rate("answered", "share answered", "回答率"),
    )
}  # fmt: skip
MetricName: TypeAlias = Annotated[str, frozenset(METRICS)]


def find_metric(name: str) -> Metric:
    """Look up a metric that a user may ask for, by any of its names."""
    known = {alias: m for m in METRICS.values() if m.task for alias in (m.name, *m.aliases)}
    check_choice("metric", name := str(name).lower(), known)
    return known[name]
