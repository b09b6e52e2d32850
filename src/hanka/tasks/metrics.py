"""The figures that a model is judged by. A new one is a function and an entry in `METRICS`."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, TypeAlias

import numpy as np

from hanka.arrays import Array
from hanka.errors import OptionError, check_choice, quote
from hanka.losses import Absolute, Loss, one_hot
from hanka.messages import message, term
from hanka.tasks import class_scores
from hanka.tasks.amount_losses import Pinball, Relative, SquaredLog, Tweedie

CLASSIFICATION, REGRESSION = "classification", "regression"
LEAST_PROBABILITY = 1e-7
CUSTOM = "custom"
TOP_PERCENTS = (1, 5, 10)
_USUAL_POWER = 1.5

Losses: TypeAlias = Callable[[Array, Array, Array], Array]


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


def _relative(truth: Array, predicted: Array, _: Array) -> Array:
    return np.asarray(abs(predicted / truth - 1).sum(axis=1))


def _squared_logs(truth: Array, predicted: Array, weights: Array) -> Array:
    return _squares(np.log1p(truth), np.log1p(np.maximum(predicted, 0)), weights)


def _pinball(loss: Pinball, truth: Array, predicted: Array, _: Array) -> Array:
    return loss.value(truth, predicted)


def _deviances(loss: Tweedie, truth: Array, predicted: Array, _: Array) -> Array:
    unit = predicted.mean(dtype=float) or 1.0  # The loss suits numbers of about 1.
    found = loss.value(truth / unit, loss.scores(predicted / unit, LEAST_PROBABILITY))
    return np.asarray(found * unit ** (2 - loss.power))


def _complement(mean: float) -> float:
    return 1 - mean


def _f1_shortfall(share_wrong: float) -> float:
    """Find 1 - F1 from the share of mistakes among the rows that are positive or are called so."""
    return share_wrong / (2 - share_wrong)


def _rarest(truth: Array) -> tuple[float, float]:
    sizes = np.unique(truth, return_counts=True)[1]
    return sizes.min() / len(truth), 1 / len(sizes)


def _any_row(truth: Array) -> tuple[float, float]:
    return 1, 1


def _rare_pair(truth: Array) -> tuple[float, float]:
    return min((truth == 1).mean(), (truth != 1).mean()), 0.5


@dataclass(frozen=True)
class Metric:
    """A function of the mean of a loss on rows. Of those that get a bound, lower is better."""

    name: str
    label: str
    task: str = ""
    """The task for which a user may ask for it. With none, it belongs to a rule or a report."""
    losses: Losses = _errors
    """Takes truth, predictions and weights. Truth is class numbers, with -1 for an unseen class.
    A user's function may give one loss for all the rows."""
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
    is_usual: bool = True
    """Every model of its task is measured by it, asked or not."""
    least_truth: float = -math.inf
    of_one_class: bool = False
    """It is about a positive class, which is the rarest unless the user names another."""
    class_weights: Callable[[Array, int | None], Array] | None = None
    """Takes probabilities and any positive class. Gives the weights by which it is best served."""


def _rate(name: str, label: str) -> Metric:
    return Metric(name, label, ceiling=1, is_rate=True)


def _tweedie(name: str, power: float, label: str) -> Metric:
    loss = Tweedie(power)
    return Metric(
        name, label, REGRESSION, partial(_deviances, loss),
        power=1, loss=loss, is_usual=False, least_truth=0,
    )  # fmt: skip


def _quantile(name: str, level: float) -> Metric:
    return Metric(
        name, message("phrase.pinball", level=f"{level:g}"), REGRESSION,
        partial(_pinball, Pinball(level)), power=1, loss=Pinball(level), is_usual=False,
    )  # fmt: skip


class _Metrics(dict[str, Metric]):
    """By name. One that has a parameter, such as `quantile:0.9`, is made when it is asked for."""

    __hash__ = object.__hash__  # type: ignore[assignment]

    def __missing__(self, name: str) -> Metric:
        kind, _, parameter = name.partition(":")
        number = float(parameter) if re.fullmatch(r"\d?\.\d{1,8}", parameter) else math.nan
        if kind == "quantile" and 0 < number < 1:
            return _quantile(name, number)
        if kind == "tweedie" and 1 < number < 2:
            return _tweedie(name, number, message("phrase.tweedie", power=f"{number:g}"))
        raise KeyError(name)

    def __contains__(self, name: object) -> bool:
        with suppress(KeyError):
            return isinstance(name, str) and bool(self[name])
        return False


METRICS = _Metrics(
    (metric.name, metric)
    for metric in (
        Metric("error", "error rate", CLASSIFICATION, _errors,
               ceiling=1, is_rate=True, aliases=("accuracy",)),
        Metric("log_loss", "log loss", CLASSIFICATION, _log_losses,
               rare_mistake=_any_row, aliases=("logloss", "log-loss")),
        Metric("brier", "Brier score", CLASSIFICATION, _brier_scores,
               ceiling=1, rare_mistake=_any_row),
        Metric("1-auc", "1 - AUC", CLASSIFICATION, _misranked, largest=1,
               rare_mistake=_rare_pair, binary=True, shown_as="auc", aliases=("auc", "roc_auc")),
        Metric("auc", "AUC", losses=_misranked, finish=_complement),
        Metric("rmse", "RMSE", REGRESSION, _squares, math.sqrt, power=2),
        Metric("mse", "mean squared error", REGRESSION, _squares,
               power=2, shown_as="rmse"),
        Metric("mae", "mean absolute error", REGRESSION, _absolute,
               power=1, loss=Absolute()),
        Metric("mape", "mean relative error (MAPE)", REGRESSION, _relative,
               power=1, loss=Relative(), is_usual=False, least_truth=math.ulp(0)),
        Metric("rmsle", "RMSLE", REGRESSION, _squared_logs, math.sqrt,
               loss=SquaredLog(), is_usual=False, least_truth=0),
        _tweedie("poisson", 1, "Poisson deviance"),
        _tweedie("tweedie", _USUAL_POWER, f"Tweedie({_USUAL_POWER}) deviance"),
        # A rule gives these their losses, since it has the decisions and the positive class.
        Metric("1-average_precision", "1 - average precision", CLASSIFICATION,
               largest=1, rare_mistake=_rarest, aliases=("average_precision",), is_usual=False,
               of_one_class=True),
        Metric("1-f1", "1 - F1", CLASSIFICATION, finish=_f1_shortfall, ceiling=1,
               is_rate=True, aliases=("f1",), is_usual=False, of_one_class=True,
               class_weights=class_scores.f1_weights),
        Metric("1-macro_f1", "1 - macro F1", CLASSIFICATION, largest=1,
               rare_mistake=_rarest, aliases=("macro_f1",), is_usual=False,
               class_weights=class_scores.f1_weights),
        Metric("balanced_error", "balanced error", CLASSIFICATION, largest=1,
               rare_mistake=_rarest, aliases=("balanced_accuracy",), is_usual=False,
               class_weights=class_scores.balancing_weights),
        Metric("average_precision", "average precision"),
        Metric("f1", "F1"),
        _rate("precision", "precision"),
        _rate("recall", "recall"),
        *(Metric(f"lift_{n}", f"lift in the top {n}%")
          for n in TOP_PERCENTS),
        Metric(CUSTOM, "your metric", is_usual=False),
        Metric("r2", "R²"),
        Metric("cost", "cost per row"),
        _rate("false_alarms", "false-alarm rate"),
        _rate("misses", "miss rate"),
        _rate("answered_error", "error rate when answering"),
        _rate("answered", "share answered"),
    )
)  # fmt: skip
MetricName: TypeAlias = Annotated[str, METRICS]


def find_metric(name: str) -> Metric:
    """Look up a metric that a user may ask for, by any of its names."""
    known = {alias: m for m in METRICS.values() if m.task for alias in (m.name, *m.aliases)}
    if (name := str(name).lower().replace(" ", "")).startswith(("quantile", "tweedie:")):
        if name not in METRICS:
            raise OptionError(
                "The metric should be such as quantile:0.9, with a level between 0 and 1, or "
                "tweedie:1.3, with a power between 1 and 2; not {name}.",
                name=quote(name),
            )
        return METRICS[name]
    check_choice("metric", name, known)
    return known[name]


def require_usual(name: str | None, job: str) -> None:
    """Refuse a metric that only `fit` and its models take."""
    if name is not None and (callable(name) or not find_metric(name).is_usual):
        usual = ", ".join(m.name for m in METRICS.values() if m.task and m.is_usual)
        raise OptionError("{job} takes the metrics {usual}.", job=term(job), usual=usual)
