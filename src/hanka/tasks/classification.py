"""Truth is a class's position, or -1 if training never saw it. Predictions are probabilities."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows
from hanka.errors import WHOLE, OptionError, some
from hanka.losses import Logistic, Loss, Softmax, encode_classes, one_hot
from hanka.messages import message
from hanka.schema.roles import numbers_in
from hanka.schema.target import ClassTarget, Target
from hanka.table.raw import RawTable
from hanka.tasks.custom_metric import require_loss
from hanka.tasks.decision_rules import ABSTAIN, RejectRule
from hanka.tasks.metrics import CLASSIFICATION, CUSTOM, METRICS, Metric
from hanka.tasks.task import Task

_FEW_ROWS = 200  # Up to this many, Python is done before Polars has planned a query.


class Classification(Task):
    """Choose one of a few classes."""

    name = CLASSIFICATION
    default_metric = METRICS["error"]
    smooth_metric = METRICS["log_loss"]
    squared_metric = METRICS["brier"]
    calibration_axes = "probability given", "share that came true"
    refusals: ClassVar = {
        "predict_interval": "Classes have no intervals. Call predict_set.",
        "band": "Only a bayesian regression has a predictive band.",
    }

    @property
    def loss(self) -> Loss:
        return Logistic() if len(self.outputs) == 2 else Softmax()

    def suited_to(self, truth: Array) -> Self:
        if self.metric.name == CUSTOM:
            require_loss(self.metric, truth, one_hot(truth, len(self.outputs)))
        if not self.metric.of_one_class or self.rule.positive is not None:
            return self
        if self.metric.class_weights and len(self.outputs) > 2:
            return replace(self, metric=METRICS["1-macro_f1"])
        sizes = np.bincount(truth, minlength=len(self.outputs))
        return replace(self, rule=replace(self.rule, positive=_last_of_least(sizes)))

    def orient(self, directions: Array) -> Array:
        if len(self.outputs) > 2:
            raise OptionError("--monotone needs numbers or two classes, and there are more.")
        return -directions if self.rule.positive == 0 else directions

    def encode(self, truth: Array) -> Array:
        return encode_classes(truth, len(self.outputs))

    def strata(self, truth: Array) -> Array:
        return truth

    def unseen(self, truth: Array) -> Array:
        return truth < 0

    def labels_for_estimator(self, targets: Array) -> Array:
        return np.asarray(targets.argmax(axis=1))

    def predicted_by(self, estimator: Any, X: Any) -> Array:
        if not hasattr(estimator, "predict_proba"):
            return one_hot(np.round(estimator.predict(X)), len(self.outputs))
        p = estimator.predict_proba(X)
        return np.asarray(p @ one_hot(estimator.classes_, len(self.outputs)))

    def figures(self, measure: Callable[[Metric], float], constant: Array) -> dict[str, float]:
        found, outcome = super().figures(measure, constant), self.rule.outcome
        if outcome.name != "error":  # Rows that are not answered are no errors.
            del found["error"]
        return found | {outcome.name: measure(outcome)}

    def arguments(self, truth: Array, p: Array) -> tuple[Array, Array]:
        labels = self.classes[np.where(truth < 0, p.argmin(axis=1), truth)]
        return labels, p[:, 1] if p.shape[1] == 2 else p

    def detected(self, constant: Array) -> int | None:
        if self.rule.positive is None and len(self.outputs) == 2:
            return _last_of_least(constant)
        return self.rule.positive

    def rows_by_class(self, truth: Array) -> list[Rows]:
        order = np.argsort(truth, kind="stable")
        return np.split(order, truth[order].searchsorted(range(len(self.outputs))))[1:]

    def squares(self, gaps: Array) -> Array:
        return np.asarray(np.einsum("...k,...k->...", gaps, gaps) / 2)

    def expected_losses(self, means: Array, p: Array, noise: Array | float) -> Array:
        return np.asarray(1 - means[np.arange(len(means)), p.argmax(axis=-1)])

    def nonconformity(self, truth: Array, p: Array, scales: Array) -> Array:
        return np.where(truth < 0, np.inf, _surprise(p[np.arange(len(p)), truth]))[:, None]

    def doubt(self, truth: Array, p: Array, scales: Array) -> Array:
        return 1 - np.where(truth < 0, 0, p[np.arange(len(p)), truth])

    def uncertainty(self, p: Callable[[], Array], disagreement: Callable[[], Array]) -> Array:
        return -np.diff(np.sort(p(), axis=1)[:, -2:])[:, 0]

    def reliability(self, truth: Array, p: Array) -> tuple[Array, Array]:
        if len(self.outputs) == 2:
            return p[:, 1], truth == 1
        return p.max(axis=1), truth == p.argmax(axis=1)

    def confusion(self, truth: Array, p: Array) -> Array:
        k, decided = len(self.outputs), self.rule.decide(p)
        cells = (truth * k + decided)[(truth >= 0) & (decided >= 0)]
        return np.bincount(cells, minlength=k * k).reshape(k, k)

    def read_predictions(self, table: RawTable, name: str, target: Target) -> Array | None:
        assert isinstance(target, ClassTarget)
        cells, k = table.column(name), len(self.outputs)
        codes = replace(target, name=name).parse(table)
        if (codes >= 0).sum() > (len(cells) - cells.null_count()) / 2:
            if (codes < 0).any():  # An answer that is no class goes to a wrong one.
                codes = np.where(codes < 0, (target.parse(table) + 1) % k, codes)
            return one_hot(codes, k)
        if k != 2 or (scores := numbers_in(cells, table)) is None:
            return None
        ranked_only = self.metric.binary
        usable = ranked_only or (scores.min() >= 0 and scores.max() <= 1)
        return np.column_stack([1 - scores, scores]) if usable else None

    @property
    def classes(self) -> Array:
        return np.array(self.outputs, dtype=object if isinstance(self.outputs[0], str) else None)

    def describe(self, names: Sequence[str], most: int) -> str:
        target, classes = some(names, longest=WHOLE), some(self.outputs, most, WHOLE)
        return message("predicts.classes", target=target, classes=classes)

    def answers(self, p: Array) -> Array:
        labels = self.classes[decided := self.rule.decide(p)]
        if isinstance(self.rule, RejectRule):
            return np.where(decided == ABSTAIN, np.array(None), labels)
        return np.asarray(labels)

    def columns(self, p: Array, names: Sequence[str]) -> list[pl.Series]:
        labels = self.outcomes(p)[0].alias(names[0])
        marks = [labels.is_null().alias("abstained")] if isinstance(self.rule, RejectRule) else []
        return [labels, *marks, *map(pl.Series, (f"p({label})" for label in self.outputs), p.T)]

    def outcomes(self, p: Array) -> list[pl.Series]:
        withheld, said = np.flatnonzero(self.rule.decide(p) == ABSTAIN), self.explained_outputs(p)
        if len(p) > _FEW_ROWS or not len(p):
            labels = pl.Series("then", self.outputs).gather(said)
        else:
            labels = pl.Series("then", [self.outputs[i] for i in said.tolist()])
        labels = labels.scatter(withheld, None) if len(withheld) else labels
        return [labels, pl.Series("probability", p[np.arange(len(p)), said])]

    def cover(self, p: Array, reach: Array, scales: Array) -> Array:
        return np.asarray((_surprise(p) <= reach) | (p == p.max(axis=1, keepdims=True)))

    def cover_columns(self, cover: Array) -> list[pl.Series]:
        sets, which = np.unique(cover, axis=0, return_inverse=True)
        labels = np.array(list(map(str, self.outputs)), object)
        written = pl.Series("set", ["|".join(labels[marked]) for marked in sets], pl.String)
        return [written.gather(which), pl.Series("set size", cover.sum(axis=1))]

    def explained_outputs(self, p: Array) -> Array:
        decided = self.rule.decide(p)
        return np.where(decided == ABSTAIN, p.argmax(axis=1), decided)

    def strengths(self, effects: Array) -> Array:
        return effects

    def plotted_output(self, means: Array) -> int:
        if self.rule.positive is not None:
            return self.rule.positive
        return 1 if len(self.outputs) == 2 else super().plotted_output(means)


def _last_of_least(sizes: Array) -> int:
    return len(sizes) - 1 - int(sizes[::-1].argmin())


def _surprise(p: Array) -> Array:
    return np.asarray(-np.log(np.maximum(p, 1e-300)))
