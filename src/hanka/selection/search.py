"""Run a plan's families over the folds, drop those that add nothing, and blend the rest."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from hanka.arrays import Array, Rows, Splits
from hanka.data.dataset import Dataset
from hanka.data.encoded import Predictions
from hanka.data.training_set import TrainingSet
from hanka.errors import HankaError
from hanka.learners.family import Family, Predictor, Setting
from hanka.messages import Notice, message, notice, term
from hanka.options import Options
from hanka.runner.threads import Runner
from hanka.selection.blend import Blend, Member, floored
from hanka.selection.portfolio import Plan, plan_search
from hanka.selection.preprocessor import Preprocessor
from hanka.selection.random_search import explore
from hanka.selection.repeats import Repeats
from hanka.selection.second_layer import fit_correction
from hanka.selection.semi_supervised import Attempt, challenge, challengers
from hanka.selection.stacking import Entry, SingleLearner, Stack, TunedStack
from hanka.selection.trials import Progress, Trials
from hanka.tasks.metrics import CUSTOM

TRIAL_FROM = 1_500
"""With this many rows in a fold, one fold is enough to choose settings and to drop families."""


@dataclass(frozen=True)
class Candidate:
    """What one family predicts by itself, for rows of the dataset that it did not train on."""

    name: str
    rows: Rows
    predicted: Array
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The outcome of a search."""

    training: TrainingSet
    """With the search's notices, and without any unlabelled rows that it had no use for."""
    blend: Blend
    constant: Array
    """The best prediction that ignores the inputs."""
    validation: Predictions
    """By learners, settings and weights all chosen without the rows that they predict."""
    tested: Rows = field(default_factory=lambda: np.arange(0))
    """The rows of the dataset that `validation` begins with."""
    families: dict[str, Family] = field(default_factory=dict)
    """Those in the blend."""
    unused: dict[str, str] = field(default_factory=dict)
    attempts: tuple[Attempt, ...] = ()
    """What came of each method for unlabelled rows."""
    candidates: Callable[[], list[Candidate]] = list
    stopped_early: bool = False
    folds: Splits = ()
    """Those that `validation` is of."""
    without_fold: Callable[[Runner, int], Blend] | None = None
    """Makes the same blend without the test rows of one of those, counted from the end as -1."""

    @property
    def predicted(self) -> Array:
        """The held-out predictions for `tested`."""
        return self.validation.predicted[: len(self.tested)]


def search(
    training: TrainingSet, options: Options, runner: Runner, progress: Progress | None = None
) -> Selection:
    """Find the best blend that the options allow."""
    return run_plan(training, plan_search(training, options), runner, progress)


def run_plan(
    training: TrainingSet, plan: Plan, runner: Runner, progress: Progress | None = None
) -> Selection:
    """Find the best blend of a plan's families."""
    preprocessor, folds = Preprocessor.fit(training.dataset, plan.contrasts), training.folds
    data, steps = preprocessor(training.dataset), 2 * len(plan.families) + len(plan.semi) + 1
    trials = Trials(data, runner, plan.seconds, progress or (lambda _: None), steps)
    if not plan.textbook and _deserves_trial(data, len(folds[-1][1])):
        stack = trials.after_trial(plan.families, folds)
    else:
        stack = plan.stack(data, folds, trials.entries(trials.willing(plan.families), folds))
    trials.explain_if_empty(stack)

    if explores := bool(plan.rounds and stack.entries and not runner.expired):
        trials.steps += 4 * plan.rounds
        stack = explore(trials, stack, plan)
    stack, scores, attempts = _challenged(trials, stack, plan, preprocessor.scale)
    stack = trials.without_slight(stack)
    members, stack, correction = len(stack.entries), trials.finished(stack, plan.refit), None
    stack = trials.lightened(stack) if plan.lightens else stack
    is_tuned = training.task.metric.name == CUSTOM and stack.entries and not plan.textbook
    if is_tuned:
        stack = TunedStack(
            data, stack.folds, stack.entries, cost=partial(_cost, training, preprocessor)
        )
    if is_tuned or len(stack.entries) < members:
        scores = stack.cross_fitted()
    # In time order a second layer would learn from the future, and it keeps to no direction.
    if explores and plan.corrects and not (plan.refit or is_tuned) and data.monotone is None:
        correction, scores = fit_correction(stack, scores, preprocessor, runner)
    is_bounded = not plan.textbook or training.task.metric.least_truth >= 0
    floor = training.task.floor(training.examples.truth) if is_bounded else None

    def predict(z: Array) -> Array:
        return floored(preprocessor.predict(z), floor)

    def blend_of(predictors: list[list[Predictor]]) -> Blend:
        blend = _blend(stack, preprocessor, predictors)
        return replace(blend, blocks=training.blocks, exposure=training.exposure, floor=floor)

    kept = {entry.name: entry.family for entry in stack.entries}
    chosen = list(zip(stack.entries, stack.settings, strict=True))
    noted = training.examples.noting(*_notices(training, plan, trials))
    training = replace(training, examples=noted)
    if not any(attempt.method in kept for attempt in attempts):
        training = replace(training, unlabelled_hashes=training.unlabelled_hashes[:0])
    validation = training.validation(stack.rows, predict(scores))
    remembers = plan.remembers and not is_tuned
    repeats = Repeats.fit(training.examples, validation, training.task) if remembers else None
    blend = blend_of([entry.predictors for entry in stack.entries])
    return Selection(
        training=training,
        blend=replace(blend, correction=correction, repeats=repeats),
        validation=validation,
        constant=training.dataset.constant,
        tested=stack.rows,
        families=kept,
        unused=trials.unused,
        attempts=tuple(replace(attempt, used=attempt.method in kept) for attempt in attempts),
        candidates=partial(_candidates, trials, stack, plan, predict),
        stopped_early=trials.stopped is not None,
        folds=stack.folds,
        without_fold=lambda runner, i: blend_of(
            [entry.of_fold(data, stack.folds, i, setting, runner) for entry, setting in chosen]
        ),
    )


def _cost(training: TrainingSet, preprocessor: Preprocessor, rows: Rows, z: Array) -> float:
    """Measure scores for rows of the dataset by the task's own metric."""
    examples, weights = training.examples, training.dataset.weights[rows]
    structure = examples.structure.take(at := training.kept[rows])
    predicted = structure.exposed(preprocessor.predict(z))
    losses = training.task.metric.losses(examples.truth[at], predicted, weights)
    return float(np.average(np.broadcast_to(losses, len(at)), weights=structure.weights))


def _candidates(
    trials: Trials, stack: Stack, plan: Plan, predict: Callable[[Array], Array]
) -> list[Candidate]:
    """Take the plan's families, and any variations that the blend has, each calibrated alone."""
    planned = {n: ran for n, ran in trials.tried.items() if n in (*plan.families, *plan.semi)}
    blended, found = {entry.name: (entry, stack.folds) for entry in stack.entries}, []
    for name, (entry, folds) in (planned | blended).items():
        alone = (SingleLearner if entry.family.textbook else Stack)(stack.data, folds, [entry])
        found.append(
            Candidate(name, alone.rows, predict(alone.scores), trials.clocks[name].seconds)
        )
    return found


def _notices(training: TrainingSet, plan: Plan, trials: Trials) -> Iterator[Notice]:
    reads = training.blocks.encoders or any(f.takes_sparse for f in plan.families.values())
    if training.blocks.vocabularies and not reads:
        yield notice("learner.no_words")
    for name, error in trials.failures:
        yield notice("learner.failed", learner=name, error=f"{type(error).__name__}: {error}")
    if trials.stopped:
        yield trials.stopped


def _deserves_trial(data: Dataset, tested: int) -> bool:
    """A wide table is costly enough for a third as many rows to have to do."""
    enough = TRIAL_FROM / (3 if data.inputs.values.shape[1] >= 200 else 1)
    return tested >= enough and not data.loss.is_noisy


def _challenged(
    trials: Trials, stack: Stack, plan: Plan, scale: float
) -> tuple[Stack, Array, list[Attempt]]:
    """Try any methods for unlabelled rows. Give the winner, and its held-out scores."""
    if plan.semi and stack.entries and not trials.runner.expired:
        if rivals := trials.entries(trials.willing(challengers(plan.semi, stack)), stack.folds):
            return challenge(stack, rivals, plan.insist, scale)
        if plan.insist and not trials.runner.expired:
            raise HankaError(
                "{method} cannot be used: {why}.",
                method=plan.semi[0], why=term(trials.unused[plan.semi[0]]),
            )  # fmt: skip
    return stack, stack.cross_fitted(), []


def _setting(entry: Entry, setting: Setting) -> str:
    said = entry.family.describe(setting)
    is_sampled = entry.most_rows < math.inf
    return message("explain.sampled", setting=said, n=entry.most_rows) if is_sampled else said


def _blend(stack: Stack, preprocessor: Preprocessor, predictors: list[list[Predictor]]) -> Blend:
    members = (
        Member(
            name=entry.name,
            setting=_setting(entry, stack.settings[i]),
            share=float(stack.shares[i]),
            weight=float(stack.weights[i]) * preprocessor.scale,
            predictors=tuple(predictors[i]),
            is_code=entry.family.is_code,
            reads_words=entry.family.takes_sparse and entry.family.textbook,
        )
        for i, entry in enumerate(stack.entries)
    )
    return Blend(
        loss=preprocessor.loss,
        contrasts=preprocessor.contrasts,
        offset=stack.offset * preprocessor.scale + preprocessor.centre,
        members=tuple(sorted(members, key=lambda member: -member.share)),
    )
