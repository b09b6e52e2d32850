"""A linear model by stochastic gradient descent, for rows that arrive in batches."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np

from hanka.arrays import Array, distinct
from hanka.data import splitters
from hanka.data.dataset import standard_encoding
from hanka.data.duplicates import Duplicates, hash_rows
from hanka.data.inference import infer_schema, objective
from hanka.errors import ColumnError, HankaError, OptionError, check_choice, quote
from hanka.evaluation.assessment import Notice, assess, assess_with_twins, free_of_twins
from hanka.evaluation.bound import HeldOut, check_confidence
from hanka.evaluation.conformal import Conformal
from hanka.features.contrasts import Contrasts
from hanka.features.inputs import Inputs, cell_roles, read_inputs
from hanka.features.table_encoder import Intake
from hanka.imports import late
from hanka.io.source import Source, open_table
from hanka.learners.linear import Linear
from hanka.model.input_profile import Profile
from hanka.model.model import Model
from hanka.model.training import Training
from hanka.schema.schema import Design, Schema
from hanka.schema.target import ClassTarget, labelled
from hanka.selection.blend import Blend, Member
from hanka.selection.blend_weights import fit_temperature
from hanka.selection.residual_scale import ResidualScale
from hanka.table.raw import RawTable, Reading

_LOSSES = {
    "logistic": "log_loss",
    "svm": "squared_hinge",
    "perceptron": "perceptron",
    "ridge": "squared_error",
}
_STEP = 256  # Rows that are predicted together before they train.


def fit_batches(
    batches: Iterable[Source],
    target: str,
    learner: str = "logistic",
    *,
    penalty: float = 1e-5,
    roles: Mapping[str, str] | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Model:
    """Learn from files or tables in one pass, holding one at a time, and bound the error.

    The first batch settles the columns, their scales and the classes, so it should be a fair
    sample. 15% of the rows, and at most 10,000, are sealed from all along the stream.

    Parameters
    ----------
    batches : iterable
        Each is a path or a table.
    target : str
    learner : {"logistic", "svm", "perceptron", "ridge"}
        `ridge` predicts numbers, and the others classes.
    penalty : float
        On the squared weights, beside the mean loss.
    roles, confidence, seed, **reading
        As for `hanka.fit`.
    """
    check_choice("learner", learner, _LOSSES)
    check_confidence(confidence)
    if not 0 <= penalty <= 1:
        raise OptionError(f"The penalty should be from 0 to 1, not {quote(penalty)}.")
    stream, seen = None, 0
    notices: list[Notice] = []
    for batch in batches:
        table = open_table(batch, reading, [target])
        words = stream is not None and stream.schema.labels_are_words
        table = table.take(np.flatnonzero(labelled(table, [target], words)))
        # A row's lot depends on its position alone. Those with the lowest are sealed.
        lots = splitters.mix(np.arange(seen, seen := seen + len(table), dtype=np.uint64)) / 2.0**64
        if stream is None and len(first := np.flatnonzero(lots >= splitters.SEAL_SHARE)):
            task = "regression" if learner == "ridge" else "classification"
            names = [table.column(target).name]
            schema, notices = infer_schema(table.take(first), names, Design(), roles or {}, task)
            if texts := [c.name for c in schema.columns if cell_roles([c])]:
                raise ColumnError(
                    f"Batches cannot hold text or photos. Give {quote(texts[0])} the role 'ignore'."
                )
            stream = _Stream(schema, table.take(first), learner, penalty, seed)
        if stream is not None:
            stream.add(table, lots)
    if stream is None or not len(stream.lots):
        raise HankaError("There are too few labelled rows in these batches to learn and to test.")
    return stream.finish(confidence, notices)


class _Stream:
    """The solver, the sealed rows, and predictions of the latest rows from before they trained."""

    def __init__(
        self, schema: Schema, first: RawTable, learner: str, penalty: float, seed: int
    ) -> None:
        inputs, truth = read_inputs(schema.columns, first), schema.target.parse(first)
        self.schema, self.learner, self.rng = schema, learner, np.random.default_rng(seed)
        self.metric, self.loss, y = objective(schema.target, truth, None)
        self.encoding = standard_encoding(inputs)
        X, library = self.encoding(inputs), late("sklearn.linear_model")
        self.centre = 0 if self.loss.for_classes else y.mean()
        self.solver = (library.SGDClassifier if self.loss.for_classes else library.SGDRegressor)(
            _LOSSES[learner], alpha=penalty, average=True, shuffle=False, learning_rate="constant",
            eta0=(0.2 if self.loss.for_classes else 0.05) / (1 + float((X * X).sum()) / len(y)),
        )  # fmt: skip
        self.W, self.total = np.zeros((X.shape[1] + 1, y.shape[1])), np.zeros(y.shape[1])
        self.sealed, self.truth, self.lots = inputs.take(slice(0)), truth[:0], np.zeros(0)
        self.hashes: list[Array] = []
        self.latest: deque[tuple[Array, Array]] = deque(maxlen=20)
        self.natural = Duplicates.find(inputs, truth).natural

    def add(self, table: RawTable, lots: Array) -> None:
        """Seal the rows with the lowest lots so far, and train on the others."""
        inputs, truth = Intake(self.schema.columns).read(table), self.schema.target.parse(table)
        if self.loss.for_classes and (truth < 0).any():
            label = table.column(self.schema.target.names[0])[int(truth.argmin())]
            raise ColumnError(
                f"The class {quote(label)} did not train in the first batch. Put some there."
            )
        inputs = self.sealed.followed_by(inputs)
        truth, lots = np.concatenate([self.truth, truth]), np.append(self.lots, lots)
        count = min(int((lots < splitters.SEAL_SHARE).sum()), splitters.SEAL_MOST)
        sealed, free = np.split(lots.argsort(), [count])
        self.sealed, self.truth, self.lots = inputs.take(sealed), truth[sealed], lots[sealed]
        free = self.rng.permutation(free)
        for start in range(0, len(free), _STEP):
            self._train(inputs.take(rows := free[start : start + _STEP]), truth[rows])

    def finish(self, confidence: float, notices: list[Notice]) -> Model:
        """Freeze the model, and judge it."""
        truth, z = map(np.concatenate, zip(*self.latest, strict=True))
        y, hashes = objective(self.schema.target, truth, None)[2], np.concatenate(self.hashes)
        weight = fit_temperature(z, y, np.ones(len(y)), self.loss) if self.loss.for_classes else 1.0
        predictor = Linear(self.encoding, self.W)
        member = Member(
            name=self.learner, setting="one pass", share=1, weight=weight, predictors=(predictor,)
        )
        nothing = Contrasts.fit(self.sealed, 0)
        blend = Blend(
            loss=self.loss, contrasts=nothing, offset=np.zeros(y.shape[1]), members=(member,)
        )
        constant = self.total / len(hashes)
        if self.loss.for_classes and len(constant) == 1:
            constant = np.append(1 - constant, constant)

        ahead = HeldOut(
            truth, self.loss.predict(weight * z), splitters.Structure(), "cross-validated"
        )
        validated = assess(self.metric, ahead, constant, confidence)
        sealed = HeldOut(self.truth, blend.predict(self.sealed), splitters.Structure(), "sealed")
        repeats = replace(Duplicates.find(self.sealed, self.truth), natural=self.natural)
        judge = partial(assess, self.metric, constant=constant, confidence=confidence)
        found = assess_with_twins(judge, sealed, repeats, hashes, validated)
        readings = [sealed, sealed.take(free_of_twins(repeats, hashes, grouped=False))]
        readings = readings[: 1 + (not self.natural)]
        evenly = [np.ones((len(rows.truth), 1)) for rows in readings]
        training = Training(
            origin="the batches", rows=len(hashes), sealed=len(self.lots), constant=constant,
            inputs=distinct(hashes), groups=np.zeros(0, np.uint64), natural_repeats=self.natural,
            unused={}, profile=Profile.of(self.sealed),
        )  # fmt: skip
        found = found.noting(*notices).with_verdict()
        return Model(
            schema=self.schema,
            blend=blend,
            training=training,
            assessment=found,
            cross_validation=validated,
            conformal=Conformal.of(readings, evenly, ResidualScale()),
        )

    def _train(self, inputs: Inputs, truth: Array) -> None:
        X, target = self.encoding(inputs).astype(np.float64), self.schema.target
        self.latest.append((truth, X @ self.W[:-1] + self.W[-1]))
        self.hashes.append(hash_rows(inputs.values))
        self.total += objective(target, truth, None)[2].sum(axis=0)
        if isinstance(target, ClassTarget):
            self.solver.partial_fit(X, truth, np.arange(len(target.labels)))
        else:
            self.solver.partial_fit(X, truth[:, 0] - self.centre)
        self.W = np.vstack(
            [np.atleast_2d(self.solver.coef_).T, self.solver.intercept_ + self.centre]
        )
