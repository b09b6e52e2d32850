"""Run families over folds, with a record of those that fall out of the search."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from hanka import archive
from hanka.arrays import Split, Splits
from hanka.data.dataset import Dataset
from hanka.errors import ClusterError, HankaError, OptionError
from hanka.learners.family import Family, OutOfTimeError, Path, Predictor, Setting, Settings
from hanka.messages import Notice, joined, message, notice, term
from hanka.runner.threads import Clock, Runner
from hanka.selection.stacking import Entry, Stack

Progress: TypeAlias = Callable[[float], None]

LEAST_GAIN = 0.002
"""The share of the loss that a family must remove on the first fold to go on."""
LEAST_SHARE = 0.02
"""The part of the blend for which a family is worth its space in the model."""
MOST_MEMBERS = 16
_LARGE, _MOST_BYTES = 1_500_000, 7_500_000  # Of a member, and of them all.
_GAIN_A_BYTE = 6e-10  # The share of the loss that a large member must remove.
_AUDITION = 0.7  # Seconds for which a costly family is first tried, on a sample of a large table.
_PROMISING = 0.25  # The part of the blend that then earns it more rows.
NO_COLUMN = "no column varies"


@dataclass(frozen=True)
class Run:
    """A family, and how it is to be run."""

    family: Family
    most_rows: float = math.inf
    settings: Settings = ()


@dataclass
class Trials:
    """The steps of a search."""

    data: Dataset
    runner: Runner
    seconds: float
    """About how long one fit to a large table may take."""
    progress: Progress
    steps: int
    done: int = 0
    unused: dict[str, str] = field(default_factory=dict)
    failures: list[tuple[str, Exception]] = field(default_factory=list)
    stopped: Notice | None = None
    """Why the search ended early and what it skipped, if it did."""
    clocks: defaultdict[str, Clock] = field(default_factory=lambda: defaultdict(Clock))
    tried: dict[str, tuple[Entry, Splits]] = field(default_factory=dict)
    """Each family's scores along its path, without its models, and the folds that they are for."""

    def willing(self, families: Mapping[str, Family], seconds: float = 0) -> dict[str, Run]:
        """Size each family's job, and ask it whether it can learn from this table."""
        runs = {}
        for name, family in families.items():
            most = family.affordable_rows(self.data, seconds or self.seconds)
            sample = family.view_of(self.data.thinned([], most)[0])
            if self.data.monotone is not None and not family.keeps_directions(sample):
                self.unused[name] = "it cannot keep to --monotone"
            elif reason := family.declines(sample) if sample.inputs.values.size else NO_COLUMN:
                self.unused[name] = reason
            else:
                runs[name] = Run(family, most)
        return runs

    def entries(self, runs: Mapping[str, Run], folds: Splits) -> list[Entry]:
        """Run the families side by side. One that fails or is late does not stop the rest."""

        def attempt(name: str) -> Path | Exception:
            run, runner = runs[name], self.runner.timed_by(self.clocks[name])
            try:
                with runner.clock.running():
                    path = runner.path(run.family, self.data, folds, run.settings, run.most_rows)
                if not all(np.isfinite(scores).all() for scores in path.scores):
                    raise FloatingPointError("its predictions were not finite")
            except (OptionError, ClusterError, OutOfTimeError):
                raise
            except Exception as error:
                return error
            finally:
                self.done += 1
                self.progress(min(self.done / self.steps, 1))
            return path

        alone = {name: run.family.takes_every_core(self.data) for name, run in runs.items()}
        found = self.runner.in_time(attempt, runs, alone.__getitem__)
        entries, late = [], []
        for (name, run), outcome in zip(runs.items(), found, strict=True):
            if isinstance(outcome, Path):
                entries.append(Entry(name, run.family, outcome, run.most_rows))
                if not run.settings:
                    scores = Path(outcome.settings, outcome.scores)
                    self.tried[name] = Entry(name, run.family, scores), folds
            elif outcome is None:
                late.append(name)
            else:
                self.failures.append((name, outcome))
                self.unused[name] = message(
                    "unused.failed", error=f"{type(outcome).__name__}: {outcome}"
                )
        if self.runner.expired:
            self._stop(late)
        return entries

    def after_trial(self, families: Mapping[str, Family], folds: list[Split]) -> Stack:
        """Try every family on the last fold, and run only those that help on the others."""
        alone = len(families) == 1
        runs = self.willing(families, self.seconds if alone else _AUDITION)
        trial = self._only_helpful(Stack(self.data, folds[-1:], self.entries(runs, folds[-1:])))
        self.done += len(runs) - len(trial.entries)
        trial = self._promoted(trial)
        if self.runner.expired or len(folds) == 1:
            return trial
        chosen = zip(trial.entries, trial.settings, strict=True)
        runs = {e.name: Run(e.family, e.most_rows, [setting]) for e, setting in chosen}
        rest = self.entries(runs, folds[:-1])
        if self.runner.expired:
            return self._instead(trial, "the other folds")
        first = {entry.name: entry.path for entry in trial.entries}
        joined = [replace(e, path=Path.joined([e.path, first[e.name]])) for e in rest]
        return Stack(self.data, folds, joined)

    def without_slight(self, stack: Stack) -> Stack:
        """Drop the members that the blend hardly uses, and any past `MOST_MEMBERS`."""
        while len(stack.entries) > MOST_MEMBERS or (stack.shares < LEAST_SHARE).any():
            order = np.argsort(stack.shares, kind="stable")
            idle = int((stack.shares < LEAST_SHARE / 4).sum())
            dropped = order[: max(idle, (len(order) - MOST_MEMBERS) // 2, 1)]
            names = [stack.entries[i].name for i in dropped]
            self.unused |= dict.fromkeys(names, "it added nothing to the blend")
            stack = stack.without(*dropped)
        return stack

    def finished(self, stack: Stack, refit: bool) -> Stack:
        """Make each entry's final model, and do without any that would overrun the time limit."""
        hurried, runner = self.runner.expired, self.runner.extended()

        def final(pair: tuple[Entry, Setting]) -> list[Predictor]:
            entry, setting = pair
            if hurried and entry.path.stand_in:
                return [entry.path.stand_in(setting)]
            timed = runner.timed_by(self.clocks[entry.name])
            with timed.clock.running():
                return entry.final(self.data, setting, timed, refit and not hurried)

        made = runner.in_time(final, zip(stack.entries, stack.settings, strict=True))
        for entry, predictors in zip(stack.entries, made, strict=True):
            entry.predictors[:] = predictors or []
        if late := [i for i, predictors in enumerate(made) if not predictors]:
            self._stop([stack.entries[i].name for i in late])
        return stack.without(*late)

    def lightened(self, stack: Stack) -> Stack:
        """Drop large members that add little. Then, to fit a file, keep fewer models or trees."""
        sizes = {e.name: archive.size(tuple(e.predictors)) for e in stack.entries}
        for name in sorted(sizes, key=lambda name: -sizes[name]):
            if sizes[name] > _LARGE and len(stack.entries) > 1:
                at = [entry.name for entry in stack.entries].index(name)
                fewer, models = stack.without(at), len(stack.entries[at].predictors)
                cannot_fit = sizes[name] / models > 2 * _MOST_BYTES
                if cannot_fit or fewer.risk < stack.risk * (1 + _GAIN_A_BYTE * sizes[name]):
                    self.unused[name], stack = "it added too little for its size", fewer
                    del sizes[name]
        while sum(sizes.values()) > _MOST_BYTES:
            if not (several := [e for e in stack.entries if len(e.predictors) > 1]):
                break
            largest = max(several, key=lambda entry: sizes[entry.name])
            del largest.predictors[0]
            sizes[largest.name] = archive.size(tuple(largest.predictors))
        for entry in (entry for entry in stack.entries if sizes[entry.name] > _LARGE):
            while sum(sizes.values()) > _MOST_BYTES and (thinned := entry.predictors[0].thinned()):
                entry.predictors[0], sizes[entry.name] = thinned, archive.size((thinned,))
        return stack

    def explain_if_empty(self, stack: Stack) -> None:
        """Raise the first real cause if no family could run."""
        if stack.entries or self.stopped:
            return
        for name, error in self.failures:
            raise HankaError(
                "No learner could be fitted. {name} failed: {kind}: {cause}",
                name=name, kind=type(error).__name__, cause=error,
            ) from error  # fmt: skip
        for name, why in self.unused.items():
            if why != NO_COLUMN:
                raise HankaError(
                    "The learner {name} cannot be used: {why}. Choose others with --learners.",
                    name=name, why=term(why),
                )  # fmt: skip

    def _only_helpful(self, trial: Stack) -> Stack:
        while len(trial.entries) > 1:
            fewer = min((trial.without(i) for i in range(len(trial.entries))), key=lambda s: s.risk)
            if fewer.risk > trial.risk * (1 + LEAST_GAIN):
                break
            [dropped] = {e.name for e in trial.entries} - {e.name for e in fewer.entries}
            self.unused[dropped], trial = "it added nothing on the first fold", fewer
        return trial

    def _promoted(self, trial: Stack) -> Stack:
        """Give as many rows as they can afford to the families that did well on a sample."""
        runs = {
            entry.name: Run(entry.family, most)
            for entry, share in zip(trial.entries, trial.shares, strict=True)
            if (most := entry.family.affordable_rows(self.data, self.seconds)) > entry.most_rows
            and share >= _PROMISING
        }
        if not runs or self.runner.expired:
            return trial
        better = {entry.name: entry for entry in self.entries(runs, trial.folds)}
        if self.runner.expired:
            return self._instead(trial, "more rows")
        entries = [better.get(entry.name, entry) for entry in trial.entries]
        return self._only_helpful(Stack(self.data, trial.folds, entries))

    def _instead(self, earlier: Stack, skipped: str) -> Stack:
        """Fall back on an earlier stage, whose entries are whole."""
        self._stop([skipped])
        for name in (skipped, *(entry.name for entry in earlier.entries)):
            self.unused.pop(name, None)
        return earlier

    def _stop(self, late: list[str]) -> None:
        cause = "Ctrl-C" if (interrupted := self.runner.ctrl_c.pressed) else "the time limit"
        self.unused |= dict.fromkeys(late, message("unused.stopped", cause=term(cause)))
        self.stopped = notice("time.interrupted" if interrupted else "time.limit")
        if late:
            steps = joined(map(term, late))
            self.stopped = notice("time.skipped", stopped=self.stopped.message, steps=steps)
