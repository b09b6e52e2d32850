"""Go on from a finished search, with a model ready at any time.

Each round deals new folds, and runs new variations of the families that the blend relies on. A
newcomer only adds a choice to the blend, which leaves the standard one only on evidence.
"""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hanka import archive
from hanka.arrays import Split
from hanka.data.splitters import SEAL_MOST, SEAL_SHARE
from hanka.learners.family import Family, OutOfTimeError, Path
from hanka.selection.search_space import variations
from hanka.selection.stacking import Entry, Stack
from hanka.selection.trials import MOST_MEMBERS, Trials

_RELIED_ON = 0.05  # The part of the blend for which a family gets another round.
_MOST_BYTES = 600_000_000  # Of all the entries' models.
_FINISHING = 0.08  # The share of the time left that is kept for stacking.


def explore(
    trials: Trials,
    stack: Stack,
    families: Mapping[str, Family],
    deal: Callable[[int], list[Split]],
    rounds: int,
    refit: bool,
) -> Stack:
    """Add entries for some `rounds`, or until it is time to finish. `deal` makes the folds."""
    runner, deadline, stopped = trials.runner, trials.runner.deadline, trials.stopped
    ready = _Ready(trials, refit)
    entries = ready(trials.finished(stack, refit).entries, stack.folds)
    stack = replace(stack, entries=entries, start=None)
    end = deadline - _FINISHING * (deadline - time.monotonic()) if deadline < math.inf else deadline
    try:
        for turn in range(rounds):
            folds = deal(turn)
            for wave in _waves(trials, stack, families, turn):
                runner.deadline = end - ready.seconds_to_finish(stack)
                if runner.expired or ready.bytes > _MOST_BYTES:
                    return stack
                found = ready(trials.entries(trials.willing(wave), folds), folds)
                stack = stack.joined_by([_on_folds(e, folds, stack.folds) for e in found])
        return stack
    finally:  # To run out of time is how this search is meant to end.
        runner.deadline, trials.stopped = (
            deadline,
            trials.stopped if runner.interrupted else stopped,
        )


def _waves(
    trials: Trials, stack: Stack, families: Mapping[str, Family], turn: int
) -> Iterator[dict[str, Family]]:
    """Name a round's variations, a few at a time, so that little is lost when time runs out."""
    shares = dict.fromkeys(families, 0.0)
    for entry, share in zip(stack.entries, stack.shares, strict=True):
        name = entry.name.partition(" #")[0]
        shares[name] = shares.get(name, 0) + share
    named = [
        (f"{name} #{turn + 2}{'abc'[i] if i else ''}", variation)
        for name, family in families.items()
        if shares[name] >= _RELIED_ON or name == "boosting" or (name == "mlp" and not turn)
        for i, variation in enumerate(variations(family, stack.data, turn))
    ]
    size = max(trials.runner.lanes // 4, 1)
    return (dict(named[i : i + size]) for i in range(0, len(named), size))


class _Ready:
    """Makes each entry's final model at once, and keeps count of what the models cost."""

    def __init__(self, trials: Trials, refit: bool) -> None:
        self._data, self._runner, self._refit = trials.data, trials.runner, refit
        self._seconds: dict[str, float] = {}
        self.bytes = 0

    def __call__(self, entries: list[Entry], folds: Sequence[Split]) -> list[Entry]:
        data, runner, found = self._data, self._runner, []
        sample = data.inputs.take(slice(200))
        for entry in entries:
            [setting] = Stack(data, folds, [entry]).settings
            try:
                if not entry.predictors and (self._refit or not entry.path.fitted):
                    runner.check()
                predictors = entry.final(data, setting, runner, self._refit)
            except OutOfTimeError:
                continue
            self.bytes += archive.size(tuple(predictors))
            for _ in range(2):  # The first call may load a compiled loop.
                started = time.monotonic()
                predictors[0].scores(sample)
            self._seconds[entry.name] = (time.monotonic() - started) * len(predictors) / len(sample)
            path = Path(entry.path.settings, entry.path.scores)
            found.append(replace(entry, path=path, predictors=predictors))
        return found

    def seconds_to_finish(self, stack: Stack) -> float:
        """Estimate how long it takes to weigh the entries, and then to predict sealed rows."""
        started = time.monotonic()
        leading = [stack.entries[i] for i in np.argsort(-replace(stack).shares)[:MOST_MEMBERS]]
        weighing = (time.monotonic() - started) * (len(stack.folds) + 4)
        sealed = min(SEAL_MOST, SEAL_SHARE * len(self._data))
        return weighing + sealed * sum(self._seconds[entry.name] for entry in leading)


def _on_folds(entry: Entry, own: Sequence[Split], folds: Sequence[Split]) -> Entry:
    """Deal an entry's held-out scores into other folds of the same rows."""
    rows, scores = np.concatenate([test for _, test in own]), np.hstack(entry.path.scores)
    order = np.argsort(rows)
    dealt = [scores[:, order[rows.searchsorted(test, sorter=order)]] for _, test in folds]
    return replace(entry, path=replace(entry.path, scores=dealt), explored=True)
