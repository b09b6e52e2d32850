"""Several targets, each learned by a search of its own, so that none crowds out another."""

from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from hanka.arrays import Array, places_of
from hanka.data.training_set import TrainingSet
from hanka.errors import quote
from hanka.features.inputs import Inputs
from hanka.learners.family import Predictor
from hanka.options import Options
from hanka.runner.threads import Runner
from hanka.selection.blend import Blend
from hanka.selection.portfolio import plan_search
from hanka.selection.search import Candidate, Selection, run_plan, search
from hanka.selection.trials import Progress

_APART = 8  # More targets than this share one search, each in units of its own spread.


@dataclass(frozen=True)
class Placed(Predictor):
    """A predictor of some targets, among all of them."""

    predictor: Predictor
    factors: Array
    """For each target, what its scores are multiplied by."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "holds_rows", self.predictor.holds_rows)

    def scores(self, inputs: Inputs) -> Array:
        return np.asarray(self.predictor.scores(inputs) * self.factors)


@dataclass(frozen=True)
class _Part:
    """Some of the targets, divided by `factors`, which are 0 for the others."""

    factors: Array
    suffix: str = ""

    def of(self, training: TrainingSet) -> TrainingSet:
        own = self.factors > 0
        outputs = tuple(name for name, kept in zip(training.task.outputs, own, strict=True) if kept)
        truth, y = (
            a[:, own] / self.factors[own] for a in (training.examples.truth, training.dataset.y)
        )
        task, data = replace(training.task, outputs=outputs), training.dataset.relabelled(y)
        examples = replace(training.examples, truth=truth)
        return replace(training, task=task, examples=examples, dataset=data)


def search_targets(
    training: TrainingSet, options: Options, runner: Runner, progress: Progress | None = None
) -> Selection:
    """Find the best blend for one target, or for several. A textbook learner takes them as one."""
    names, y = training.schema.target.names, training.dataset.y
    if len(names) == 1 or plan_search(training, options).textbook:
        return search(training, options, runner, progress)
    if len(names) <= _APART:
        parts = [
            _Part(own, f" → {quote(n)}") for own, n in zip(np.eye(len(names)), names, strict=True)
        ]
    else:
        spreads = y.std(axis=0) if training.task.loss.suits_logs else np.ones(len(names))
        parts = [_Part(np.where(spreads > 0, spreads, 1))]

    found, report = [], progress or (lambda _: None)
    for i, part in enumerate(parts):
        own, deadline = part.of(training), runner.deadline
        if deadline.left < np.inf:
            deadline = deadline.earlier(max(deadline.left, 0) * (1 - 1 / (len(parts) - i)))
        plan = replace(plan_search(own, options), remembers=False, corrects=False)
        done = partial(lambda i, share: report((i + share) / len(parts)), i)
        found.append(run_plan(own, plan, runner.until(deadline), done))
    return _joined(training, parts, found)


def _joined(training: TrainingSet, parts: list[_Part], found: list[Selection]) -> Selection:
    pairs = list(zip(parts, found, strict=True))
    tested = reduce(np.intersect1d, (selection.tested for selection in found))
    predicted = np.sum([s.predicted[places_of(tested, s.tested)] * p.factors for p, s in pairs], 0)
    if (exposures := training.examples.structure.exposures) is not None:
        predicted /= exposures[training.kept[tested], None]  # `validation` takes rates.
    notices = tuple(dict.fromkeys(n for s in found for n in s.training.examples.notices))
    hashes = max((selection.training.unlabelled_hashes for selection in found), key=len)
    examples = replace(training.examples, notices=notices)
    training = replace(training, examples=examples, unlabelled_hashes=hashes)

    def blend_of(blends: list[Blend]) -> Blend:
        members = tuple(
            replace(
                member, name=member.name + part.suffix, share=member.share / len(parts),
                predictors=tuple(Placed(own, part.factors) for own in member.predictors),
                reads_words=False,
            )
            for part, blend in zip(parts, blends, strict=True)
            for member in blend.members
        )  # fmt: skip
        offset = sum(b.offset * p.factors for p, b in zip(parts, blends, strict=True))
        floor = training.task.floor(training.examples.truth)
        return replace(blends[0], offset=np.asarray(offset), members=members, floor=floor)

    def candidate(part: _Part, own: Candidate) -> Candidate:
        """Let it predict its own targets, and the blend the others."""
        rows = np.intersect1d(tested, own.rows)
        mine = own.predicted[places_of(rows, own.rows)] * part.factors
        every = np.where(part.factors > 0, mine, predicted[places_of(rows, tested)])
        return Candidate(own.name + part.suffix, rows, every, own.seconds)

    return Selection(
        training=training,
        blend=blend_of([selection.blend for selection in found]),
        constant=training.dataset.constant,
        validation=training.validation(tested, predicted),
        tested=tested,
        families={name + p.suffix: f for p, s in pairs for name, f in s.families.items()},
        unused={name + p.suffix: why for p, s in pairs for name, why in s.unused.items()},
        attempts=found[0].attempts,
        candidates=lambda: [candidate(p, own) for p, s in pairs for own in s.candidates()],
        stopped_early=any(selection.stopped_early for selection in found),
        folds=min((selection.folds for selection in found), key=len),
        without_fold=lambda runner, i: blend_of(
            [s.without_fold(runner, i) for s in found if s.without_fold]
        ),
    )
