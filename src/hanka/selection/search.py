"""Run a plan's families over the folds, drop those that add nothing, and blend the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from hanka.arrays import Array, Rows, Split
from hanka.errors import HankaError, OptionError
from hanka.features.contrasts import MOST_CONTRASTS, Contrasts
from hanka.learners.family import Budget, Dataset, Family, OutOfTimeError, Path, Predictor, Setting
from hanka.runner.threads import Runner
from hanka.selection.blend import Blend, Member
from hanka.selection.gate import Attempt, challenge, challengers
from hanka.selection.portfolio import Plan
from hanka.selection.stack import Entry, Stack

Progress: TypeAlias = Callable[[float], None]

TRIAL_FROM = 1_500
"""With this many rows in a fold, one fold is enough to choose settings and to drop families."""
LEAST_GAIN = 0.002
"""The share of the loss that a family must remove in that trial to go on."""
LEAST_SHARE = 0.02
"""The part of the blend for which a family is worth its space in the model."""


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
    without_last_fold: Callable[[Budget], Blend]
    """Makes the same blend of learners that did not train on the last fold."""


@dataclass(frozen=True)
class Conditioned:
    """Rows as families get them: with contrasts, and a target that suits single precision."""

    data: Dataset
    contrasts: Contrasts
    centre: Array
    scale: float

    @classmethod
    def of(cls, data: Dataset, plan: Plan) -> "Conditioned":
        """Condition rows for a plan."""
        centre, scale = np.zeros(data.y.shape[1]), 1.0
        if not data.loss.for_classes:
            centre = data.y.mean(axis=0)
            scale = float((data.y - centre).std()) or 1.0
        contrasts = Contrasts.fit(data.inputs, MOST_CONTRASTS if plan.contrasts else 0)
        data = replace(data.mapped(contrasts), y=(data.y - centre) / scale)
        return cls(data, contrasts, centre, scale)

    def predict(self, z: Array) -> Array:
        """Turn scores into probabilities, or into numbers in the user's units."""
        return self.data.loss.predict(z * self.scale + self.centre)


def search(
    data: Dataset,
    folds: list[Split],
    plan: Plan,
    runner: Runner,
    progress: Progress | None,
    refit: bool,
) -> Selection:
    """Find the best blend. With `refit`, no model of one fold stands in for one of all the rows."""
    conditioned = Conditioned.of(data, plan)
    data, centre, scale = conditioned.data, conditioned.centre, conditioned.scale
    run = _Search(
        data, runner, progress or (lambda _: None), 2 * len(plan.families) + len(plan.semi) + 1
    )
    families = run.willing(plan.families)
    if not plan.textbook and len(folds) > 1 and _deserves_trial(data, len(folds[-1][1])):
        stack = run.after_trial(families, folds)
    else:
        stack = Stack(data, folds, run.entries(families, folds), plan.textbook)
    run.explain_if_empty(stack, plan)

    stack, scores, attempts = run.challenged(stack, plan, scale)
    stack = run.without_slight(stack)
    kept = {entry.name: entry.family for entry in stack.entries}
    entries = range(len(stack.entries))

    def blend(predictors: list[list[Predictor]]) -> Blend:
        members = (_member(stack, i, scale, predictors[i]) for i in entries)
        return Blend(
            loss=data.loss,
            contrasts=conditioned.contrasts,
            offset=stack.offset * scale + centre,
            members=tuple(sorted(members, key=lambda member: -member.share)),
        )

    def of_last_fold(i: int, budget: Budget) -> list[Predictor]:
        entry, setting = stack.entries[i], stack.settings[i]
        if entry.path.fitted:
            return entry.path.fitted(setting)[-1:]
        return [entry.family.fit(data.seen_by(entry.family), folds[-1][0], setting, budget)]

    return Selection(
        blend=blend(runner.together(lambda i: run.final(stack, i, refit), entries)),
        without_last_fold=lambda budget: blend([of_last_fold(i, budget) for i in entries]),
        tested=stack.rows,
        predicted=conditioned.predict(scores),
        families=kept,
        attempts=[replace(attempt, used=attempt.method in kept) for attempt in attempts],
        unused=run.unused,
        stopped=run.stopped,
        failed=[name for name, _ in run.failures],
    )


def _deserves_trial(data: Dataset, tested: int) -> bool:
    """A wide table is costly enough for a third as many rows to have to do."""
    return tested >= TRIAL_FROM / (3 if data.inputs.values.shape[1] >= 200 else 1)


@dataclass
class _Search:
    """The steps of a search, and a record of the families that fell out of it."""

    data: Dataset
    runner: Runner
    progress: Progress
    steps: int
    done: int = 0
    unused: dict[str, str] = field(default_factory=dict)
    failures: list[tuple[str, Exception]] = field(default_factory=list)
    stopped: str = ""

    def willing(self, families: dict[str, Family]) -> dict[str, Family]:
        """Ask each family whether it can learn from this table."""
        for name, family in families.items():
            if (
                reason := family.declines(self.data.seen_by(family))
                if self.data.inputs.values.size
                else "no column varies"
            ):
                self.unused[name] = reason
        return {name: family for name, family in families.items() if name not in self.unused}

    def entries(
        self,
        families: dict[str, Family],
        folds: Sequence[Split],
        settings: dict[str, Setting] | None = None,
    ) -> list[Entry]:
        """Run the families side by side. One that fails or is late does not stop the rest."""

        def attempt(name: str) -> Path | Exception:
            try:
                data = self.data.seen_by(families[name])
                path = families[name].path(
                    data, folds, self.runner, [settings[name]] if settings else ()
                )
                scores = self.runner.map(path.scores.__getitem__, range(len(folds)))
                path = replace(path, scores=scores)
                if not all(np.isfinite(scores).all() for scores in path.scores):
                    raise FloatingPointError("its predictions were not finite")
            except OptionError:
                raise
            except Exception as error:
                return error
            finally:
                self.done += 1
                self.progress(self.done / self.steps)
            return path

        entries, late = [], []
        for name, found in zip(families, self.runner.together(attempt, families), strict=True):
            if isinstance(found, Path):
                entries.append(Entry(name, families[name], found))
            elif isinstance(found, OutOfTimeError):
                late.append(name)
            else:
                self.failures.append((name, found))
                self.unused[name] = f"it failed: {type(found).__name__}: {found}"
        if self.runner.expired:
            cause = "Ctrl-C" if self.runner.interrupted else "the time limit"
            skipped = ["the other folds"] if settings else late
            self.unused |= {} if settings else dict.fromkeys(late, f"stopped by {cause}")
            self.stopped = (
                f"Stopped by {cause}, with the best model so far."
                + f" Skipped {', '.join(skipped)}." * bool(skipped)
            )
        return entries

    def after_trial(self, families: dict[str, Family], folds: list[Split]) -> Stack:
        """Try every family on the last fold, and run only those that help on the others."""
        trial = Stack(self.data, folds[-1:], self.entries(families, folds[-1:]))
        while len(trial.entries) > 1:
            fewer = min((trial.without(i) for i in range(len(trial.entries))), key=lambda s: s.risk)
            if fewer.risk > trial.risk * (1 + LEAST_GAIN):
                break
            [dropped] = {e.name for e in trial.entries} - {e.name for e in fewer.entries}
            self.unused[dropped], trial = "it added nothing on the first fold", fewer
        if self.runner.expired:
            return trial
        self.done += len(families) - len(trial.entries)
        chosen = {
            entry.name: setting
            for entry, setting in zip(trial.entries, trial.settings, strict=True)
        }
        rest = self.entries(
            {entry.name: entry.family for entry in trial.entries}, folds[:-1], chosen
        )
        if self.runner.expired:
            return trial
        first = {entry.name: entry.path for entry in trial.entries}
        return Stack(
            self.data, folds, [replace(e, path=e.path.followed_by(first[e.name])) for e in rest]
        )

    def challenged(
        self, stack: Stack, plan: Plan, scale: float
    ) -> tuple[Stack, Array, list[Attempt]]:
        """Try any methods for unlabelled rows. Give the winner, and its held-out scores."""
        if plan.semi and stack.entries and not self.runner.expired:
            if rivals := self.entries(self.willing(challengers(plan.semi, stack)), stack.folds):
                return challenge(stack, rivals, plan.insist, scale)
            if plan.insist and not self.runner.expired:
                raise HankaError(f"{plan.semi[0]} cannot be used: {self.unused[plan.semi[0]]}.")
        return stack, stack.cross_fitted(), []

    def explain_if_empty(self, stack: Stack, plan: Plan) -> None:
        """Raise the first real cause if no family could run."""
        if stack.entries or self.stopped:
            return
        if self.failures:
            name, error = self.failures[0]
            raise HankaError(
                f"No learner could be fitted. {name} failed: {type(error).__name__}: {error}"
            ) from error
        if reasons := [
            f"{n} cannot be used: {why}"
            for n, why in self.unused.items()
            if why != "no column varies"
        ]:
            raise HankaError(f"The learner {reasons[0]}. Choose others with --learners.")

    def without_slight(self, stack: Stack) -> Stack:
        """Drop the members that the blend hardly uses."""
        while stack.entries and stack.shares.min() < LEAST_SHARE:
            least = int(stack.shares.argmin())
            self.unused[stack.entries[least].name], stack = (
                "it added nothing to the blend",
                stack.without(least),
            )
        return stack

    def final(self, stack: Stack, i: int, refit: bool) -> list[Predictor]:
        """Make the final model of one entry."""
        entry, setting = stack.entries[i], stack.settings[i]
        if entry.path.fitted and not (refit and not self.runner.expired):
            return entry.path.fitted(setting)
        if entry.path.refit:
            return [entry.path.refit(setting)]
        data, rows = self.data.seen_by(entry.family), np.arange(len(self.data))
        return [entry.family.fit(data, rows, setting, self.runner.unhurried())]


def _member(stack: Stack, i: int, scale: float, predictors: list[Predictor]) -> Member:
    entry = stack.entries[i]
    return Member(
        name=entry.name,
        setting=entry.family.describe(stack.settings[i]),
        share=float(stack.shares[i]),
        weight=float(stack.weights[i]) * scale,
        predictors=tuple(predictors),
        reads_words=entry.family.takes_sparse and entry.family.textbook,
    )
