"""The figures that a model is judged by. Each is a function of the mean of a loss on rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeAlias

import numpy as np

from hanka.arrays import Array
from hanka.errors import OptionError, check_choice
from hanka.losses import one_hot

LEAST_PROBABILITY = 1e-7
LABELS = {
    "error": "error rate", "log_loss": "log loss", "brier": "Brier score", "1-auc": "1 - AUC",
    "auc": "AUC", "cost": "cost per row", "false_alarms": "false-alarm rate", "misses": "miss rate",
    "answered_error": "error rate when answering", "answered": "share answered",
    "rmse": "RMSE", "mse": "mean squared error", "mae": "mean absolute error", "r2": "R²",
}  # fmt: skip
MetricName: TypeAlias = Annotated[str, frozenset(LABELS)]
RATES = ("error", "false_alarms", "misses", "answered_error", "answered")
"""The figures for which each row scores 0 or 1."""


@dataclass(frozen=True)
class Metric:
    """A loss for each row, from its truth and its prediction. Lower is better."""

    name: str
    task: str
    losses: Callable[[Array, Array, Array], Array]
    """Takes truth, predictions and weights. Truth is class numbers, with -1 for an unseen class."""
    ceiling: float = math.inf
    """No row's loss is above this."""
    finish: Callable[[float], float] = float
    """Turns the mean loss into the figure."""
    among: Callable[[Array, Array], Array] | None = None
    """Takes truth and predictions, and marks the rows that count, if only some do."""

    @property
    def label(self) -> str:
        """Its name for people."""
        return LABELS[self.name]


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
    _, rank = np.unique(p[:, 1], return_inverse=True)
    share = weights[positive].sum() / weights.sum()
    if positive.all() or not positive.any():
        return np.full(len(p), 0.5)

    def below(rows: Array) -> Array:
        mass = np.bincount(rank, weights * rows)
        return np.asarray((np.cumsum(mass) - mass / 2)[rank] / mass.sum())

    wrong = np.where(positive, 1 - below(~positive), below(positive))
    mean = np.average(wrong[positive], weights=weights[positive])
    return np.asarray(mean + (wrong - mean) / np.where(positive, share, 1 - share))


METRICS = {
    metric.name: metric
    for metric in (
        Metric("error", "classification", _errors, ceiling=1),
        Metric("log_loss", "classification", _log_losses),
        Metric("brier", "classification", _brier_scores, ceiling=1),
        Metric("1-auc", "classification", _misranked),
        Metric("rmse", "regression", _squares, finish=math.sqrt),
        Metric("mse", "regression", _squares),
        Metric("mae", "regression", lambda y, z, _: np.abs(z - y).sum(axis=1)),
    )
}
_ALIASES = {"auc": "1-auc", "roc_auc": "1-auc", "accuracy": "error", "logloss": "log_loss"}


def usual_metrics(task: str, outputs: int) -> list[Metric]:
    """List the metrics that apply, with the default first."""
    return [m for m in METRICS.values() if m.task == task and (m.name != "1-auc" or outputs == 2)]


def find_metric(name: str) -> Metric:
    """Look up a metric by any of its names."""
    name = str(name).lower().replace("log-loss", "log_loss")
    check_choice("metric", name, [*METRICS, *_ALIASES])
    return METRICS[_ALIASES.get(name, name)]


def choose_metric(name: str | None, task: str, outputs: int) -> Metric:
    """Take the user's metric if it suits the task, or else the default."""
    usual = usual_metrics(task, outputs)
    if name is not None and find_metric(name) not in usual:
        raise OptionError(
            f"The metric {name!r} does not suit this {task} task. Choose from "
            f"{', '.join(metric.name for metric in usual)}, or give --task."
        )
    return usual[0] if name is None else find_metric(name)
