"""Put one small model in a blend's place, and judge that as the blend was judged."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hanka.arrays import Array, Rows, places_of
from hanka.data.dataset import Dataset
from hanka.features.arithmetic import Arithmetic
from hanka.features.feature_names import TEXT_PARTS
from hanka.features.inputs import Inputs
from hanka.features.table_encoder import ColumnSlot, TableEncoder
from hanka.features.text_and_photos import Blocks
from hanka.learners.boosting import BoostingPredictor
from hanka.learners.engineered_boosting import EngineeredPredictor
from hanka.runner.threads import Runner
from hanka.selection.blend import Blend, Member, in_parts
from hanka.selection.preprocessor import Preprocessor
from hanka.selection.search import Candidate, Selection
from hanka.selection.student import imitate
from hanka.selection.transfer_set import made_rows

COMPACT, TEACHER = "compact", "full blend"
_MADE = {"fast": (4_000, 4_000), "standard": (16_000, 40_000), "best": (60_000, 60_000)}
"""The fewest and the most rows to make, by the effort. Between those, ten for each real one."""
_MOST_REAL, _FORMULAS = 60_000, 12


def distil(selection: Selection, is_sealed: bool, effort: str, runner: Runner) -> Selection:
    """Teach a student by the blend, and one for each fold by the blend that lacks that fold.

    If sealed rows will give the claim, one fold is enough to calibrate on.
    """
    training, without_fold = selection.training, selection.without_fold
    if not (selection.blend.members and without_fold):
        return replace(selection, blend=replace(selection.blend, blocks=Blocks(), repeats=None))
    inputs, data = training.examples.inputs.take(training.kept), training.dataset
    slots = TableEncoder(training.schema.columns).slots
    folds = selection.folds[-1:] if is_sealed else selection.folds

    def taught(i: int) -> Blend:
        teacher = without_fold(runner, i) if i else selection.blend
        rows = folds[i][0] if i else np.arange(len(data))
        made = np.clip(10 * len(data), *_MADE[effort]) // (1 if not i or is_sealed else 2)
        own = replace(data.take(rows), inputs=inputs.take(rows))
        return student_of(teacher, own, slots, int(made))

    student, *of_folds = runner.map(taught, [0, *range(-len(folds), 0)])
    tested = np.concatenate([test for _, test in folds])
    pairs = zip(of_folds, folds, strict=True)
    predicted = np.vstack([_rates(own, inputs.take(test)) for own, (_, test) in pairs])
    teacher = selection.predicted[places_of(tested, selection.tested)]
    if (exposure := training.exposure) is not None:
        teacher = teacher / inputs.values[tested][:, [exposure]]
    more = [
        Candidate(name, tested, p, np.nan) for name, p in ((COMPACT, predicted), (TEACHER, teacher))
    ]
    return replace(
        selection, blend=student, validation=training.validation(tested, predicted), tested=tested,
        folds=folds, without_fold=lambda _, i: of_folds[i],
        candidates=lambda: more + selection.candidates(),
    )  # fmt: skip


def student_of(teacher: Blend, data: Dataset, slots: Sequence[ColumnSlot], n: int) -> Blend:
    """Learn a teacher's scores, on the rows that taught it and on n that are made from them."""
    rng = np.random.default_rng(data.seed)
    made, bases = made_rows(data.inputs, slots, n, rng)
    real = rng.permutation(np.arange(max(len(data), n // 3)) % len(data))[:_MOST_REAL]
    order = rng.permutation(n + len(real))
    inputs = data.inputs.take(real).followed_by(made).take(order)
    z = np.vstack([_scores(teacher, part) for part in in_parts(inputs)])

    usable = _usable(slots, len(inputs.levels), teacher.exposure)
    shown = inputs.without(np.setdiff1d(np.arange(len(inputs.levels)), usable))
    weights = data.weights[np.append(real, bases)[order]]
    loss = teacher.loss.for_students
    monotone = None if data.monotone is None else data.directions
    taught = Dataset(shown, z, weights / weights.mean(), loss, data.seed, monotone=monotone)
    preprocessor = Preprocessor.fit(taught, add_contrasts=True)
    taught = preprocessor(taught)
    contrasts = np.arange(len(inputs.levels), len(taught.inputs.levels))
    predictor = imitate(taught, np.append(usable, contrasts), _formulas(teacher, usable))
    member = Member(
        name=COMPACT,
        setting="distilled",
        share=1,
        weight=preprocessor.scale,
        predictors=(predictor,),
    )
    return Blend(
        loss=teacher.loss, contrasts=preprocessor.contrasts, offset=preprocessor.centre,
        members=(member,), exposure=teacher.exposure, floor=teacher.floor,
    )  # fmt: skip


def _scores(teacher: Blend, inputs: Inputs) -> Array:
    """Score rows, with what the teacher remembers of those that repeat."""
    z = teacher.scores(inputs)
    if not teacher.repeats:
        return z
    means = teacher.repeats(inputs, teacher.loss.predict(z))
    return teacher.loss.scores(means[:, -z.shape[1] :], floor=1e-4)


def _formulas(teacher: Blend, usable: Rows) -> Array:
    """Take the arithmetic on usable columns that the teacher's trees cut most often."""
    uses = Counter[tuple[int, ...]]()
    for own in (own for member in teacher.members for own in member.predictors):
        if isinstance(own, EngineeredPredictor) and isinstance(own.predictor, BoostingPredictor):
            [first, *_], start = own.engineering.encodings, len(own.engineering.kept)
            cuts = Counter(own.predictor.trees.features.tolist())
            for i, formula in enumerate(first.formulas if isinstance(first, Arithmetic) else ()):
                uses[tuple(formula.tolist())] += cuts[start + i] * bool(
                    np.isin(formula[:2], usable).all()
                )
    return np.array([formula for formula, _ in (+uses).most_common(_FORMULAS)], np.intp).reshape(
        -1, 3
    )


def _usable(slots: Sequence[ColumnSlot], width: int, exposure: int | None) -> Rows:
    """Find the features that a database could work out: all but the counts of texts' characters."""
    usable = np.arange(width) != exposure
    for slot in (slot for slot in slots if slot.cell is not None):
        usable[slot.features.stop - len(TEXT_PARTS) : slot.features.stop] = False
    return np.flatnonzero(usable)


def _rates(blend: Blend, inputs: Inputs) -> Array:
    """Predict for a unit of any exposure."""
    predicted = blend.predict(inputs)
    return predicted if blend.exposure is None else predicted / inputs.values[:, [blend.exposure]]
