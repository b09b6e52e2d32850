"""Run a plan's families over the folds, drop those that add nothing, and blend the rest."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from hanka.arrays import Array, Rows, Split
from hanka.data.dataset import Dataset
from hanka.errors import HankaError
from hanka.learners.family import Family, Predictor
from hanka.runner.threads import Runner
from hanka.selection.blend import Blend, Member
from hanka.selection.portfolio import Plan
from hanka.selection.preprocessor import Preprocessor
from hanka.selection.random_search import explore
from hanka.selection.second_layer import fit_correction
from hanka.selection.semi_supervised import Attempt, challenge, challengers
from hanka.selection.stacking import Stack
from hanka.selection.trials import Progress, Trials

TRIAL_FROM = 1_500
"""With this many rows in a fold, one fold is enough to choose settings and to drop families."""


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The outcome of a search."""

    blend: Blend
    tested: Rows
    predicted: Array
    """For the `tested` rows, by learners, settings and weights all chosen without them."""
    unused: dict[str, str]
    failed: list[str]
    stopped: str
    """Why the search ended early and what it skipped, if it did."""
    families: dict[str, Family]
    """Those in the blend."""
    attempts: list[Attempt]
    """What came of each method for unlabelled rows."""
    without_last_fold: Callable[[Runner], Blend]
    """Makes the same blend of learners that did not train on the last fold."""


def search(
    data: Dataset,
    folds: list[Split],
    plan: Plan,
    runner: Runner,
    progress: Progress | None = None,
    refit: bool = False,
) -> Selection:
    """Find the best blend. With `refit`, no model of one fold stands in for one of all the rows."""
    preprocessor = Preprocessor.fit(data, plan)
    data, steps = preprocessor(data), 2 * len(plan.families) + len(plan.semi) + 1
    trials = Trials(data, runner, plan.seconds, progress or (lambda _: None), steps)
    if not plan.textbook and _deserves_trial(data, len(folds[-1][1])):
        stack = trials.after_trial(plan.families, folds)
    else:
        entries = trials.entries(trials.willing(plan.families), folds)
        stack = Stack(data, folds, entries, plan.textbook)
    trials.explain_if_empty(stack)

    if explores := bool(plan.rounds and stack.entries and not runner.expired):
        trials.steps += 4 * plan.rounds
        deal = plan.deal or (lambda _: folds)
        stack = explore(trials, stack, plan.varied, deal, plan.rounds, refit)
    stack, scores, attempts = _challenged(trials, stack, plan, preprocessor.scale)
    stack = trials.without_slight(stack)
    members, stack, correction = len(stack.entries), trials.finished(stack, refit), None
    if len(stack.entries) < members:
        scores = stack.cross_fitted()
    if explores and not refit:  # In time order, a second layer would learn from the future.
        correction, scores = fit_correction(stack, scores, preprocessor, runner)

    kept = {entry.name: entry.family for entry in stack.entries}
    chosen = list(zip(stack.entries, stack.settings, strict=True))
    blend = _blend(stack, preprocessor, [entry.predictors for entry in stack.entries])
    return Selection(
        blend=replace(blend, correction=correction),
        without_last_fold=lambda runner: _blend(
            stack, preprocessor, [e.of_last_fold(data, folds, s, runner) for e, s in chosen]
        ),
        tested=stack.rows,
        predicted=preprocessor.predict(scores),
        families=kept,
        attempts=[replace(attempt, used=attempt.method in kept) for attempt in attempts],
        unused=trials.unused,
        stopped=trials.stopped,
        failed=[name for name, _ in trials.failures],
    )


def _deserves_trial(data: Dataset, tested: int) -> bool:
    """A wide table is costly enough for a third as many rows to have to do."""
    return tested >= TRIAL_FROM / (3 if data.inputs.values.shape[1] >= 200 else 1)


def _challenged(
    trials: Trials, stack: Stack, plan: Plan, scale: float
) -> tuple[Stack, Array, list[Attempt]]:
    """Try any methods for unlabelled rows. Give the winner, and its held-out scores."""
    if plan.semi and stack.entries and not trials.runner.expired:
        if rivals := trials.entries(trials.willing(challengers(plan.semi, stack)), stack.folds):
            return challenge(stack, rivals, plan.insist, scale)
        if plan.insist and not trials.runner.expired:
            raise HankaError(f"{plan.semi[0]} cannot be used: {trials.unused[plan.semi[0]]}.")
    return stack, stack.cross_fitted(), []


def _blend(stack: Stack, preprocessor: Preprocessor, predictors: list[list[Predictor]]) -> Blend:
    members = (
        Member(
            name=entry.name,
            setting=entry.family.describe(stack.settings[i])
            + f", on {entry.most_rows:,} of the rows" * (entry.most_rows < math.inf),
            share=float(stack.shares[i]),
            weight=float(stack.weights[i]) * preprocessor.scale,
            predictors=tuple(predictors[i]),
            reads_words=entry.family.takes_sparse and entry.family.textbook,
        )
        for i, entry in enumerate(stack.entries)
    )
    return Blend(
        loss=stack.data.loss,
        contrasts=preprocessor.contrasts,
        offset=stack.offset * preprocessor.scale + preprocessor.centre,
        members=tuple(sorted(members, key=lambda member: -member.share)),
    )
