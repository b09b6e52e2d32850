"""A linear model by stochastic gradient descent, for rows that arrive in batches."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial, reduce
from typing import Unpack

import numpy as np

from hanka.arrays import Array, Rows, distinct
from hanka.audit.audit import audit, one_row_each, without_made_rows
from hanka.data.dataset import Dataset, standard_encoding
from hanka.data.encoded import Encoded, Predictions
from hanka.data.examples import Examples
from hanka.data.inference import infer_schema
from hanka.data.sealing import split
from hanka.data.splitters import SEAL_MOST, SEAL_SHARE, lots_of
from hanka.data.training_set import TrainingSet, encode_by
from hanka.errors import ColumnError, HankaError, OptionError, check_choice, quote
from hanka.evaluation.calibration import calibrate
from hanka.features.table_encoder import TableEncoder
from hanka.features.validating_encoder import ValidatingEncoder
from hanka.io.source import Source, open_table
from hanka.learners.sgd import LOSSES, SGD, STEP
from hanka.messages import Notice, notice
from hanka.model.build import assess_model
from hanka.model.input_profile import Profile
from hanka.model.model import Model
from hanka.options import Options
from hanka.schema.schema import Design
from hanka.schema.target import labelled
from hanka.selection.blend import Blend
from hanka.selection.blend_weights import fit_temperature
from hanka.selection.search import Selection
from hanka.table.missing import with_marks_blank
from hanka.table.raw import Reading
from hanka.tasks.inference import task_of
from hanka.tasks.metrics import CLASSIFICATION, REGRESSION

_SAMPLE, _SAMPLE_CELLS = 20_000, 2_000_000  # Of the training rows, which are kept to be checked.
_MOST_PASSES = 20
_MOST_NOTICES = 20


def fit_batches(
    batches: Iterable[Source],
    target: str,
    learner: str = "logistic",
    *,
    penalty: float = 1e-5,
    roles: Mapping[str, str] | None = None,
    independent: bool = False,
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
    roles, independent, confidence, seed, **reading
        As for `hanka.fit`.
    """
    check_choice("learner", learner, LOSSES)
    if not 0 <= penalty <= 1:
        raise OptionError(
            "The penalty should be from 0 to 1, not {penalty}.", penalty=quote(penalty)
        )
    task = REGRESSION if learner == "ridge" else CLASSIFICATION
    options = Options.among(locals())
    stream, seen, blanks, notices = None, 0, 0, dict[Notice, None]()
    design = Design(vouched=independent)
    for batch in batches:
        if stream is None:
            table = with_marks_blank(open_table(batch, reading, [target]), [target])
        else:
            table = open_table(batch, stream.schema.reading(reading), stream.schema.expected)
        words = stream is not None and stream.schema.target.has_words
        rows = np.flatnonzero(labelled(table, [target], words))
        blanks += len(table) - len(rows)
        if not len(rows):
            continue
        named = [table.column(target).name]
        examples = one_row_each(Examples.read(table.take(rows), named, design, words))
        if not independent and (stream is None or design.resampled):
            design = (examples := without_made_rows(examples, options)).design
        notices |= dict.fromkeys(examples.notices)
        positions = np.arange(seen, seen := seen + len(examples))
        lots = lots_of(positions) / 2.0**64 + ~examples.testable  # The lowest are sealed.
        if stream is None and len(first := np.flatnonzero(lots >= SEAL_SHARE)):
            stream = _Stream(examples.take(first), learner, penalty, options)
        if stream is not None:
            stream.add(examples, lots, positions)
    if stream is None or (not len(stream.sealed) and stream.sample().testable.all()):
        raise HankaError("There are too few labelled rows in these batches to learn and to test.")

    blank = [notice("labels.blank", n=blanks)] if blanks else []
    selection = stream.finish([*list(notices)[:_MOST_NOTICES], *blank])
    model = assess_model(selection, calibrate(selection, stream.sealed, options, None), options)
    profile = Profile.of(stream.sealed.inputs) if len(stream.sealed) else model.training.profile
    return replace(model, training=replace(model.training, profile=profile))


class _Stream:
    """The solver, the sealed rows, a sample of the others, and the latest ones' first scores."""

    def __init__(self, first: Examples, learner: str, penalty: float, options: Options) -> None:
        self.schema, self.notices = infer_schema(first, options, words=False)
        if texts := (encoder := TableEncoder(self.schema.columns)).cell_columns:
            raise ColumnError(
                "Batches cannot hold text or photos. Give {column} the role 'ignore'.",
                column=quote(texts[0].name),
            )
        rows = Encoded.of(first, encoder, self.schema.target)
        self.task = task = task_of(self.schema.target)
        data = Dataset(rows.inputs, task.encode(rows.truth), np.ones(len(rows)), task.loss)
        self.new_solver = partial(SGD, learner, penalty, standard_encoding(rows.inputs), data)
        self.learner, self.options, self.solver = learner, options, self.new_solver()
        self.rng, self.total = np.random.default_rng(options.seed), np.zeros(data.y.shape[1])
        none = replace(rows.take(np.arange(0)), notices=())
        self.sealed, self.lots, self.samples = none, np.zeros(0), [none]
        self.most = int(np.clip(_SAMPLE_CELLS // max(len(rows.inputs.levels), 1), 2_000, _SAMPLE))
        self.highest_sampled = np.uint64(2**64 - 1)
        self.hashes: list[Array] = []
        self.latest: deque[tuple[Encoded, Array]] = deque(maxlen=20)

    def add(self, examples: Examples, lots: Array, positions: Rows) -> None:
        """Seal the rows with the lowest lots so far, and train on the others."""
        encoder, natural = ValidatingEncoder(self.schema.columns), self.sealed.duplicates.natural
        rows = Encoded.of(examples, encoder, self.schema.target, natural)
        if (unseen := self.task.unseen(rows.truth)).any():
            label = quote(rows.table.column(rows.targets[0])[int(unseen.argmax())])
            raise ColumnError(
                "The class {label} did not train in the first batch. Put some there.", label=label
            )
        if natural:  # No row is then a copy, and each has its own chance to be sampled.
            rows = replace(rows, duplicates=replace(rows.duplicates, rows=lots_of(~positions)))
        rows = self.sealed.concat(
            replace(rows, table=replace(rows.table, positions=positions + 1, notes=()))
        )
        lots = np.append(self.lots, lots)
        sealed, free = np.split(lots.argsort(), [min((lots < SEAL_SHARE).sum(), SEAL_MOST)])
        self.sealed, self.lots = rows.take(sealed), lots[sealed]

        steps = _steps(free := self.rng.permutation(free))
        for i, step in enumerate(steps):
            scores = self.solver.step(rows.inputs.take(step), rows.truth[step])
            self.total += self.task.encode(rows.truth[step]).sum(axis=0)
            if i >= len(steps) - 20:
                self.latest.append((rows.take(step), scores))
        self.hashes.append(rows.duplicates.inputs[free])
        self.samples.append(rows.take(free[rows.duplicates.rows[free] <= self.highest_sampled]))
        if len(self.samples) > 20 or sum(map(len, self.samples)) > 2 * self.most:
            self.samples = [sample := self.sample()]
            if len(sample) == self.most:
                self.highest_sampled = sample.duplicates.rows[-1]

    def sample(self) -> Encoded:
        """Give the distinct training rows that have the lowest hashes."""
        rows = reduce(Encoded.concat, self.samples)
        return rows.take(rows.duplicates.distinct()[0][: self.most])

    def finish(self, notices: list[Notice]) -> Selection:
        """Freeze the model, and test it on rows that had not trained it."""
        task, hashes = self.task, np.concatenate(self.hashes)
        sample = replace(self.sample(), notices=(*notices, *self.notices))
        sample = replace(sample, table=replace(sample.table, origin="the batches"))
        in_order = sample.take(sample.table.places.argsort())
        if tie := (
            audited := audit(in_order, unsealed := replace(self.options, seal=False))
        ).design.dependence:
            # Rows were sealed one by one, so only the sample's folds can keep to what ties them.
            sample, self.sealed = split(audited, unsealed)
        training = encode_by(replace(self.schema, design=sample.design), sample, self.options)
        training = replace(training, size=len(hashes), hashes=distinct(hashes))
        rows = reduce(Encoded.concat, (rows for rows, _ in self.latest))
        z = np.concatenate([z for _, z in self.latest])
        weight = fit_temperature(z, task.encode(rows.truth), np.ones(len(z)), task.loss)
        if not tie and (sample.duplicates.natural or len(training.hashes) == len(hashes)):
            rows = replace(rows, notices=training.examples.notices)
            validation = Predictions(rows, task.loss.predict(weight * z), "cross-validated")
        else:  # The latest rows may be tied to those that trained before.
            tested, z = self._cross_validate(training)
            validation = training.validation(tested, task.loss.predict(weight * z))
        predictor, offset = self.solver.predictor, np.zeros(z.shape[1])
        blend = Blend.of_one(self.learner, "one pass", predictor, weight, task.loss, offset)
        constant = task.loss.columns(self.total[None] / len(hashes))[0]
        return Selection(training=training, blend=blend, constant=constant, validation=validation)

    def _cross_validate(self, training: TrainingSet) -> tuple[Rows, Array]:
        """Learn each fold of the sample again, with as many passes as a row has had copies."""
        inputs, truth, scores = training.dataset.inputs, training.examples.truth[training.kept], []
        for train, test in training.folds:
            solver = self.new_solver()
            for _ in range(min(round(training.size / len(training.hashes)), _MOST_PASSES)):
                for step in _steps(self.rng.permutation(train)):
                    solver.step(inputs.take(step), truth[step])
            scores.append(solver.predictor.scores(inputs.take(test)))
        return np.concatenate([test for _, test in training.folds]), np.concatenate(scores)


def _steps(rows: Rows) -> list[Rows]:
    return [rows[start : start + STEP] for start in range(0, len(rows), STEP)]
