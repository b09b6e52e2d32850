"""Go on from a finished search, with a model ready at any time.

Each round deals new folds, and runs new variations of the families that the blend relies on. A
newcomer only adds a choice to the blend, which leaves the standard one only on evidence.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hanka import archive
from hanka.arrays import Splits, places_of
from hanka.data.splitters import SEAL_MOST, SEAL_SHARE
from hanka.features.inputs import Inputs
from hanka.learners.family import Family, OutOfTimeError, Path, Predictor
from hanka.selection.portfolio import Plan
from hanka.selection.search_space import variations
from hanka.selection.stacking import Entry, Stack
from hanka.selection.trials import MOST_MEMBERS, Trials

_RELIED_ON = 0.05  # The part of the blend for which a family gets another round.
_MOST_BYTES = 600_000_000  # Of all the entries' models.
_FINISHING = 0.08  # The share of the time left that is kept for stacking.


def explore(trials: Trials, stack: Stack, plan: Plan) -> Stack:
    """Add entries for the plan's rounds, or until it is time to finish."""
    runner, stopped, deadline = trials.runner, trials.stopped, trials.runner.deadline
    ready, timed = _FinalModels(trials, plan.refit), deadline.seconds < math.inf
    entries = ready(trials.finished(stack, plan.refit).entries, stack.folds)
    stack = replace(stack, entries=entries, start=None)
    end = deadline.earlier(_FINISHING * deadline.left) if timed else deadline
    try:
        for turn in range(plan.rounds):
            folds = plan.deal(turn) if plan.deal else stack.folds
            for wave in _waves(trials, stack, plan.families, turn):
                if timed:
                    trials.runner = runner.until(end.earlier(ready.seconds_to_finish(stack)))
                if trials.runner.expired or ready.bytes > _MOST_BYTES:
                    return stack
                runs = trials.willing({name: family for name, (_, family) in wave.items()})
                found = ready(trials.entries(runs, folds), folds)
                found = [replace(entry, variation_of=wave[entry.name][0]) for entry in found]
                stack = stack.joined_by([_on_folds(e, folds, stack.folds) for e in found])
        return stack
    finally:  # To run out of time is how this search is meant to end.
        trials.runner, trials.stopped = runner, trials.stopped if runner.ctrl_c.pressed else stopped


def _waves(
    trials: Trials, stack: Stack, families: Mapping[str, Family], turn: int
) -> Iterator[dict[str, tuple[str, Family]]]:
    """Name a round's variations, a few at a time and the likeliest first, as time may run out."""
    shares = defaultdict[str, float](float)
    for entry, share in zip(stack.entries, stack.shares, strict=True):
        shares[entry.variation_of or entry.name] += share
    named = [
        (f"{name} #{turn + 2}{'abc'[i] if i else ''}", (name, variation))
        for name, family in sorted(families.items(), key=lambda item: -shares[item[0]])
        if shares[name] >= _RELIED_ON or name == "boosting" or (name == "network" and not turn)
        for i, variation in enumerate(variations(family, stack.data, turn))
    ]
    size = max(trials.runner.lanes // 4, 1)
    return (dict(named[i : i + size]) for i in range(0, len(named), size))


class _FinalModels:
    """Makes each entry's final model at once, and keeps count of what the models cost."""

    def __init__(self, trials: Trials, refit: bool) -> None:
        self._trials, self._refit = trials, refit
        self._seconds: dict[str, float] = {}
        self.bytes = 0

    def __call__(self, entries: list[Entry], folds: Splits) -> list[Entry]:
        data, runner, found = self._trials.data, self._trials.runner, []
        for entry in entries:
            [setting] = Stack(data, folds, [entry]).settings
            try:
                if not entry.predictors and (self._refit or not entry.path.fitted):
                    runner.check()
                predictors = entry.final(data, setting, runner, self._refit)
            except OutOfTimeError:
                continue
            self.bytes += archive.size(tuple(predictors))
            if runner.deadline.seconds < math.inf:
                self._seconds[entry.name] = _seconds_a_row(predictors, data.inputs.take(slice(200)))
            path = Path(entry.path.settings, entry.path.scores)
            found.append(replace(entry, path=path, predictors=predictors))
        return found

    def seconds_to_finish(self, stack: Stack) -> float:
        """Estimate how long it takes to weigh the entries, and then to predict sealed rows."""
        started = time.monotonic()
        leading = [stack.entries[i] for i in np.argsort(-replace(stack).shares)[:MOST_MEMBERS]]
        weighing = (time.monotonic() - started) * (len(stack.folds) + 4)
        sealed = min(SEAL_MOST, SEAL_SHARE * len(stack.data))
        return weighing + sealed * sum(self._seconds[entry.name] for entry in leading)


def _seconds_a_row(predictors: Sequence[Predictor], sample: Inputs) -> float:
    for _ in range(2):  # The first call may load a compiled loop.
        started = time.monotonic()
        predictors[0].scores(sample)
    return (time.monotonic() - started) * len(predictors) / len(sample)


def _on_folds(entry: Entry, own: Splits, folds: Splits) -> Entry:
    """Deal an entry's held-out scores into other folds of the same rows."""
    rows, scores = np.concatenate([test for _, test in own]), np.hstack(entry.path.scores)
    dealt = [scores[:, places_of(test, rows)] for _, test in folds]
    return replace(entry, path=replace(entry.path, scores=dealt))
