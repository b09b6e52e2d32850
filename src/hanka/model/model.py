"""The fitted model: what `fit` returns and a model file holds."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import chain
from numbers import Integral
from typing import Any, Self, Unpack, get_type_hints

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.data.encoded import Predictions
from hanka.data.sampling import fair_sample
from hanka.data.structure import Structure
from hanka.display import HTMLRepr
from hanka.errors import (
    HankaError,
    HankaWarning,
    OptionError,
    as_names,
    check_choice,
    check_count,
    quote,
    some,
)
from hanka.evaluation.assessment import Assessment, assess
from hanka.evaluation.bound import Bound
from hanka.evaluation.conformal import Conformal, Coverage
from hanka.evaluation.importance import measure_importance
from hanka.evaluation.leaderboard import Standing
from hanka.evaluation.monitoring import PERIODS, Limit
from hanka.evaluation.slices import measure_slices
from hanka.features.inputs import Inputs
from hanka.features.table_encoder import TableEncoder
from hanka.files import FilePath
from hanka.forking import fork_safe
from hanka.io import frames
from hanka.io.source import Source, open_batches
from hanka.messages import message, term
from hanka.model.attribution import effects, reason_columns
from hanka.model.drift import OUTSIDE, DriftMonitor, outside_training
from hanka.model.evaluate import new_predictions
from hanka.model.explanation import Explanation, explain, explain_words
from hanka.model.persistence import TRIAL_ROWS, Saved, load
from hanka.model.provenance import Provenance
from hanka.model.training import Training
from hanka.model.watching import contest_of, find_dates, periods_of, with_verdict
from hanka.runner.threads import running
from hanka.schema.schema import Design, Schema
from hanka.selection.blend import Blend
from hanka.table.raw import RawTable, Reading
from hanka.tasks.decision_rules import MOST_PROBABLE, Rule, ThresholdRule
from hanka.tasks.inference import task_of
from hanka.tasks.metrics import CUSTOM, Metric
from hanka.tasks.task import Task
from hanka.thread_pools import blas

_TOO_OLD = "This model's file has nothing to base {what} on. Fit it again with this release."


@dataclass(frozen=True, kw_only=True, eq=False)
class Model(Saved, HTMLRepr):
    """A fitted model, with a bound on its error.

    Attributes
    ----------
    assessment : Assessment
        Its results on the sealed rows, or by cross-validation if none were sealed.
    cross_validation : Assessment
        Its results by cross-validation on the training rows. Compare runs by these.
    schema : Schema
        How it reads each column.
    blend : Blend
        Its learners and their weights.
    rule : Rule
        How it turns probabilities into a class.
    """

    schema: Schema
    blend: Blend
    training: Training
    assessment: Assessment
    cross_validation: Assessment
    rule: Rule = MOST_PROBABLE
    conformal: Conformal | None = None
    diagnosis: Any = field(default=None, compare=False)
    """A `Diagnosis`, if `fit` was asked for one. A model file does not keep it."""
    n_jobs: int | None = field(default=None, compare=False)
    """The most cores to predict with: those that `fit` was given. Nor does a file keep this."""
    function: Any = field(default=None, compare=False)
    """The metric, if it is the user's own. Without it, `evaluate` takes the task's default."""

    @property
    def bound(self) -> Bound:
        """The upper limit on this model's loss on new data."""
        return self.assessment.bound

    @property
    def bounds(self) -> tuple[Bound, ...]:
        """`bound`; and if rows are tied, the one for the other kind of new rows."""
        return self.assessment.bounds

    @property
    def metric(self) -> Metric:
        """The loss that `bound` is on."""
        return self.objective.headline

    @property
    def task(self) -> str:
        """`classification` or `regression`."""
        return self.objective.name

    @cached_property
    def objective(self) -> Task:
        """The task itself, with the metric and the rule."""
        metric = self.function if self.bound.metric == CUSTOM else self.bound.metric
        return task_of(self.schema.target, None if self.rule.headline else metric, self.rule)

    @property
    def leaderboard(self) -> pl.DataFrame:
        """Each candidate by itself, and the blend, the best first.

        The columns are `learner`; its cross-validated `loss` by a `metric`, on so many `rows`;
        whether it is `worse` than the best by more than chance; its `weight`, as a share of the
        blend; the `bytes` that it takes of the model; and the `seconds` of one core that it took,
        which are blank once the model has been saved and loaded.
        """
        rows = list(map(asdict, self.training.leaderboard))
        return pl.DataFrame(rows, list(get_type_hints(Standing).items())).fill_nan(None)

    def made_from(self, provenance: Provenance) -> Self:
        """Record how it was made."""
        return replace(self, training=replace(self.training, provenance=provenance))

    @cached_property
    def encoder(self) -> TableEncoder:
        """What turns a table's cells into the blend's inputs."""
        return TableEncoder(self.schema.columns)

    @property
    def classes_(self) -> Array:
        """The labels, in the order of the columns of `predict_proba`."""
        return self.objective.classes

    @fork_safe
    def predict(self, data: Source, **reading: Unpack[Reading]) -> Array:
        """Predict the class or the number for each row of a file or a table.

        Columns are matched by name. A value that training never saw raises a `HankaWarning`, as do
        rows that are unlike the training rows. Where the model abstains, the class is None.
        """
        return self.objective.answers(self._predicted(data, reading))

    @fork_safe
    def predict_proba(self, data: Source, **reading: Unpack[Reading]) -> Array:
        """Give each row's probability of each of `classes_`."""
        self.objective.require("predict_proba")
        return self._predicted(data, reading)

    @fork_safe
    def predict_interval(
        self, data: Source, coverage: float = 0.9, **reading: Unpack[Reading]
    ) -> Array:
        """Give ends that hold the truth for a share of new rows, in shape (rows, [targets,] 2)."""
        self.objective.require("predict_interval")
        ends = self._predicted(data, reading, coverage)
        return ends[:, 0] if ends.shape[1] == 1 else ends

    @fork_safe
    def predict_set(self, data: Source, coverage: float = 0.9, **reading: Unpack[Reading]) -> Array:
        """Mark, among `classes_`, sets that hold the truth for a share of new rows."""
        self.objective.require("predict_set")
        return self._predicted(data, reading, coverage)

    def coverage(self, share: float) -> Coverage:
        """Say how firmly intervals or sets would cover a `share`, or why they cannot.

        Returns
        -------
        Coverage
            Its `share`, `confidence`, `n` and `kind`, and the kind for each class in `by_class`.
        """
        return self._conformal().claim(share, self.bound.confidence, self.objective.outputs)

    @fork_safe
    def predict_table(
        self,
        data: Source,
        *,
        coverage: float | None = None,
        reasons: int = 0,
        keep: str | Sequence[str] | None = None,
        **reading: Unpack[Reading],
    ) -> pl.DataFrame:
        """Give what `hanka predict` writes: one row for each row of `data`.

        Parameters
        ----------
        coverage : float, optional
            Add intervals, or sets of classes, that hold the truth for this share of new rows.
        reasons : int
            Add this many columns that did most for each prediction, each with the row's value and
            its effect: how far the number, or the probability of the class decided, would fall if
            the column had typical values.
        keep : str or list of str, optional
            Columns to copy, such as an id.
        """
        rows = self.predict_batches(data, coverage=coverage, reasons=reasons, keep=keep, **reading)
        return frames.stacked(list(rows))

    @fork_safe
    def predict_batches(
        self,
        data: Source,
        *,
        coverage: float | None = None,
        reasons: int = 0,
        keep: str | Sequence[str] | None = None,
        **reading: Unpack[Reading],
    ) -> Iterator[pl.DataFrame]:
        """Give the rows of `predict_table` a batch at a time, in constant memory.

        Any warnings come after the last batch.

        Returns
        -------
        iterator of polars.DataFrame
            The batches, in order.
        """
        if not (isinstance(reasons, Integral) and reasons >= 0):
            raise OptionError(
                "The number of reasons should be 0 or more, not {reasons}.", reasons=quote(reasons)
            )
        is_marked = None
        for table, inputs in self.read(data, reading):
            found = self.outputs(table, inputs, coverage, reasons, keep)
            if is_marked is None:  # Every batch has the columns of the first.
                is_marked = bool(found[OUTSIDE].count())
            yield found if is_marked else found.drop(OUTSIDE)

    def outputs(
        self,
        table: RawTable,
        inputs: Inputs,
        coverage: float | None = None,
        reasons: int = 0,
        keep: str | Sequence[str] | None = None,
    ) -> pl.DataFrame:
        """Make one batch, whose last column is `OUTSIDE`."""
        photos = [column.name for column in self.schema.columns if column.role == "photo"]
        kept = {cells.name: cells for cells in map(table.column, table.named(keep) + photos)}
        task, predicted = self.objective, self._predict(inputs)
        columns = task.columns(predicted, self.schema.target.names)
        if coverage is not None:
            columns += task.cover_columns(self._cover(inputs, predicted, coverage))
        if reasons:
            columns += self._reasons(table, inputs, predicted, reasons)
        columns.append(outside_training(self.schema, self.encoder, self.training.profile, inputs))
        return frames.beside(list(kept.values()), columns)

    def forecast(
        self, data: Source = None, *, coverage: float | None = 0.9, **reading: Unpack[Reading]
    ) -> pl.DataFrame:
        """Forecast every series, if the model is a `Forecaster`."""
        raise HankaError("This model does not forecast. Fit one with --time and --horizon.")

    @fork_safe
    def evaluate(
        self,
        data: Source,
        *,
        confidence: float | None = None,
        by: str | Sequence[str] | None = None,
        importance: bool = False,
        rows: int | None = None,
        every: str | None = None,
        time: str | None = None,
        against: "Model | FilePath | None" = None,
        **reading: Unpack[Reading],
    ) -> Assessment:
        """Bound the model's loss afresh on new labelled rows, and say if it has `degraded`.

        Rows that repeat a training row are counted, and cannot make the bound smaller.

        Parameters
        ----------
        by, importance
            As for `hanka.fit`.
        rows : int, optional
            A long file is judged on a fair sample of so many labelled rows, by default 500,000.
        every : {"day", "week", "month", "quarter", "year"}, optional
            Also give `periods`, with an alarm that stays valid however often it is looked at.
        time : str, optional
            The column of dates for that. By default the model's own, or the table's only one.
        against : Model or path, optional
            Also say, in `contest`, whether this model or that is better on the same rows.
        """
        confidence = self.bound.confidence if confidence is None else confidence
        check_count("number of rows", rows, 10**9)
        check_choice("period", every or "month", PERIODS)
        schema, task, training = self.schema, self.objective, self.training
        rival = None if against is None else self._rival(against)
        first = next(batches := self._batches(data, reading))
        dates = find_dates(first, schema, time) if every else None
        also = [*as_names(by), *as_names(dates)]
        also += [*rival.schema.names, *rival.schema.design.names] if rival else []
        table = fair_sample(chain([first], batches), schema, also, rows)

        predictions = self._tested_on(table)
        fallback = self.cross_validation if self.bound.metric == task.headline.name else None
        if isinstance(self.rule, ThresholdRule) and confidence <= self.bound.confidence:
            fallback = self.assessment
        found = assess(predictions, task, training.constant, confidence, fallback=fallback)
        found = replace(
            found, slices=tuple(measure_slices(predictions, schema, task, by, confidence))
        )
        if every and dates:
            limit = training.watched or Limit(self.bound.metric, self.bound.upper)
            found = replace(found, periods=periods_of(predictions, task, limit, dates, every))
        if rival:
            tasks = task, rival.objective
            found = replace(
                found, contest=contest_of(predictions, rival._tested_on(table), tasks, confidence)
            )
        if importance:
            with running(self.n_jobs) as runner:
                ranked = measure_importance(self.blend.predict, predictions, schema, task, runner)
            found = replace(found, importance=ranked)
        return with_verdict(found, self.assessment, task, training.constant)

    def explain(self) -> Explanation | None:
        """Write out a linear model's weights, a tree's rules, or the words that weigh most.

        Returns
        -------
        Explanation or None
            Its `kind` is weights, rules or words, and its `table` lists them.
        """
        if self.blend.blocks.vocabularies or self.blend.blocks.encoders:
            return explain_words(self.blend, self.encoder, self.objective)
        return explain(self.blend, self.encoder.names, self.objective)

    def save(self, path: FilePath) -> None:
        """Write the model to one file. A failure leaves any older file as it was."""
        members = self.blend.members
        if names := [member.name for member in members if member.is_code]:
            raise HankaError(
                "The blend has {names}, which is code, and a model file holds none. Fit again "
                "without it, or keep the model with joblib.dump.",
                names=some(names),
            )
        super().save(path)
        if names := [m.name for m in members if any(p.holds_rows for p in m.predictors)]:
            said = message("learner.holds_rows", learners=some(names))
            warnings.warn(said, HankaWarning, stacklevel=2)

    def check(self) -> None:
        task, conformal, profile = self.objective, self.conformal, self.training.profile
        predicted = self.blend.predict(inputs := self.encoder.blank(TRIAL_ROWS))
        if predicted.shape != (TRIAL_ROWS, len(task.outputs)) or self.blend.offset.ndim != 1:
            raise ValueError("the blend and the target disagree")
        if len(set(map(type, task.outputs))) > 1:
            raise ValueError("the labels differ in type")
        self.rule.decide(predicted)
        self.rule.check(len(task.outputs))
        if self.training.constant.shape != (len(task.outputs),):
            raise ValueError("the constant guess and the target disagree")
        if conformal:
            conformal.check(inputs, predicted, len(self.schema.target.names))
        if not self.blend.blocks.vocabularies:
            self.explain()
        stray_rule = self.rule.headline and task.rule is not self.rule
        if stray_rule or task.smooth_metric.name not in self.cross_validation.metrics:
            raise ValueError("the figures and the target disagree")
        if self.training.fingerprints:
            self.training.fingerprints.recognised(self.encoder.identifying(inputs))
        if profile and not profile.fits(len(inputs.levels)):
            raise ValueError("the profile and the columns disagree")

    def __repr__(self) -> str:
        return f"<hanka.Model of {some(self.schema.target.names)}: {repr(self.bound)[1:]}"

    def read(self, data: Source, reading: Reading) -> Iterator[tuple[RawTable, Inputs]]:
        """Read rows to predict a batch at a time, and then warn of what was odd in them."""
        monitor = DriftMonitor(self.schema, self.training.profile)
        for table, inputs in monitor.read(self._batches(data, reading)):
            Structure.read(Design(exposure=self.schema.design.exposure), table)  # None is blank.
            yield table, inputs

    def _tested_on(self, table: RawTable) -> Predictions:
        task, training = self.objective, self.training
        return new_predictions(table, self.schema, self.blend, task, training, self._predict)

    def _rival(self, given: "Model | FilePath") -> "Model":
        rival = given if isinstance(given, Saved) else load(given)
        if type(rival) is not Model or rival.schema.target.names != self.schema.target.names:
            raise OptionError(
                "--against takes another model of {target}.", target=some(self.schema.target.names)
            )
        return rival

    def _batches(self, data: Source, reading: Reading) -> Iterator[RawTable]:
        return open_batches(data, self.schema.reading(reading), self.schema.expected)

    def _predict(self, inputs: Inputs) -> Array:
        with nullcontext() if self.n_jobs is None else blas().limit(limits=1):
            return self.blend.predict(inputs, self.n_jobs)

    def _predicted(self, data: Source, reading: Reading, coverage: float | None = None) -> Array:
        parts = []
        for _, inputs in self.read(data, reading):
            p = self._predict(inputs)
            parts.append(p if coverage is None else self._cover(inputs, p, coverage))
        return np.concatenate(parts)

    def _conformal(self) -> Conformal:
        if self.conformal is None:
            raise HankaError(_TOO_OLD, what=term("a coverage"))
        return self.conformal

    def _cover(self, inputs: Inputs, predicted: Array, share: float) -> Array:
        conformal = self._conformal()
        reach = conformal.reach(share, self.bound.confidence)
        cover = self.objective.cover(predicted, reach, conformal.spread(inputs, predicted))
        return cover if self.blend.floor is None else np.maximum(cover, self.blend.floor[:, None])

    def _reasons(
        self, table: RawTable, inputs: Inputs, predicted: Array, most: int
    ) -> Iterator[pl.Series]:
        if (profile := self.training.profile) is None:
            raise HankaError(_TOO_OLD, what=term("reasons"))
        outputs = (task := self.objective).explained_outputs(predicted)
        with running(self.n_jobs) as runner:
            found = effects(self.blend.predict, self.encoder, profile, inputs, outputs, runner)
        return reason_columns(table, self.schema.names, found, task.strengths(found), most)
