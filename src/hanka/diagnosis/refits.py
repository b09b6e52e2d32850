"""Learners that can be refitted on any rows: hanka's families and blends, and other estimators."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from hanka.arrays import Array, Rows, Split, Splits
from hanka.data.dataset import Dataset
from hanka.errors import HankaError, OptionError, first_line
from hanka.learners.estimator import prepared
from hanka.learners.family import Family, Setting
from hanka.learners.registry import Learners, find_families
from hanka.messages import term
from hanka.runner.threads import Runner
from hanka.selection.portfolio import Plan
from hanka.selection.preprocessor import Preprocessor
from hanka.selection.stacking import Entry, Stack
from hanka.tasks.task import Task

Trial: TypeAlias = tuple[list[Rows], Rows]
"""Training sets of one size, and the rows on which all are tested."""
Outcome: TypeAlias = tuple[list[Array], Callable[[], Array]]

BLEND = "hanka's blend"
_TRACED = 5_000  # Rows on which the path of one member of a blend is traced.
SAMPLE = 2_000  # Training rows on which training loss is measured.


@dataclass(frozen=True)
class Complexity:
    """Predictions along one family's path, in shape (settings, rows, outputs)."""

    family: str
    setting: str
    values: list[Setting]
    trained: Rows
    on_trained: Array
    tested: Rows
    on_tested: Array


class Learner(ABC):
    """Its predictions are numbers, or a probability for each class."""

    name: str

    @abstractmethod
    def run(self, trials: Sequence[Trial], runner: Runner) -> Outcome:
        """Predict each trial's test rows from each of its sets, in shape (sets, rows, outputs).

        The function predicts a `SAMPLE` of the first set from that set itself.
        """

    def cross_validate(self, folds: Splits, runner: Runner) -> tuple[Rows, Array]:
        """Give the rows that some folds test, and their predictions."""
        found, _ = self.run([([train], test) for train, test in folds], runner)
        return np.concatenate([test for _, test in folds]), np.hstack(found)[0]

    def complexity(self, split: Split, runner: Runner) -> Complexity | None:
        """Trace the path from simple models to complex ones, if there is one."""
        return None


class Families(Learner):
    """One family or a blend. Settings and weights are chosen anew for each size of training set."""

    def __init__(self, name: str, data: Dataset, plan: Plan, setting: Setting = None) -> None:
        self.name, self.plan, self.settings = name, plan, () if setting is None else (setting,)
        self.preprocessor = Preprocessor.fit(data, plan.contrasts)
        self.data = self.preprocessor(data)

    def run(self, trials: Sequence[Trial], runner: Runner) -> Outcome:
        splits = [(rows, test) for sets, test in trials for rows in sets]
        ends = np.cumsum([len(sets) for sets, _ in trials])

        def entry(family: Family) -> Entry:
            """Join each trial's scores, so that its own labels do not choose its settings."""
            most = family.affordable_rows(self.data, self.plan.seconds)
            path = runner.path(family, self.data, splits, self.settings, most)
            joined = [np.hstack(path.scores[start:end]) for start, end in pairwise([0, *ends])]
            return Entry(family.name, family, replace(path, scores=joined), most)

        folds = [(sets[0], np.tile(test, len(sets))) for sets, test in trials]
        families = self.plan.families.values()
        entries = runner.together(entry, families, lambda f: f.takes_every_core(self.data))
        stack = self.plan.stack(self.data, folds, entries)
        predicted = self.preprocessor.predict(stack.cross_fitted())
        parts = np.split(predicted, np.cumsum([len(test) for _, test in folds])[:-1])
        by_set = [p.reshape(len(t[0]), len(t[1]), -1) for p, t in zip(parts, trials, strict=True)]
        return by_set, lambda: self._on_itself(stack, splits[0][0], runner)

    def _on_itself(self, stack: Stack, rows: Rows, runner: Runner) -> Array:
        sample = self.data.inputs.take(rows[:SAMPLE])

        def part(i: int) -> Array:
            entry, setting = stack.entries[i], stack.settings[i]
            if entry.path.fitted:
                predictor = entry.path.fitted(setting)[0]
            else:
                predictor = runner.fit(entry.family, self.data, rows, setting, entry.most_rows)
            return np.asarray(stack.weights[i] * predictor.scores(sample))

        parts = runner.together(part, range(len(stack.entries)))
        return self.preprocessor.predict(sum(parts, np.tile(stack.offset, (len(sample), 1))))

    def complexity(self, split: Split, runner: Runner) -> Complexity | None:
        # The kernel's and the forest's few settings show little, so any other member is preferred.
        ranked = sorted(self.plan.families.items(), key=lambda f: f[1].name in ("kernel", "forest"))
        if not ranked:
            return None
        (name, family), (train, test) = ranked[0], split
        train = train[:_TRACED] if ranked[1:] else train
        data, most = self.data, family.affordable_rows(self.data, self.plan.seconds)
        values = runner.path(family, data, [split], (), most).settings
        both = np.concatenate([sample := train[:SAMPLE], test])
        [z] = runner.path(family, data, [(train, both)], values, most).scores
        predicted = self.preprocessor.predict(z - family.neutral(data))
        on_trained, on_tested = np.split(predicted, [len(both) - len(test)], axis=1)
        return Complexity(name, family.setting, list(values), sample, on_trained, test, on_tested)


def checked_families(data: Dataset, plan: Plan, named: Learners, setting: Setting) -> Families:
    """Make a learner of a plan's families, unless one of them cannot learn from `data`."""
    if not data.inputs.values.size:
        raise HankaError("No column varies, so there is no learner to diagnose.")
    for name, family in plan.families.items():
        sample = data.thinned([], family.affordable_rows(data, plan.seconds))[0]
        if reason := family.declines(family.view_of(sample)):
            raise HankaError(
                "The learner {name} cannot be used: {reason}.", name=name, reason=term(reason)
            )
        if isinstance(setting, int | float) and not setting >= family.least:
            raise OptionError(
                "The {setting} should be {least} or more.",
                setting=term(family.setting), least=family.least,
            )  # fmt: skip
    return Families(" and ".join(find_families(named)) or BLEND, data, plan, setting)


class Estimator(Learner):
    """A scikit-learn estimator or pipeline. Each refit has a seed of its own."""

    def __init__(self, estimator: Any, X: Any, data: Dataset, task: Task) -> None:
        self.name, self.estimator, self.X, self.data = type(estimator).__name__, estimator, X, data
        self.task = task

    def run(self, trials: Sequence[Trial], runner: Runner) -> Outcome:
        splits = [(rows, test) for sets, test in trials for rows in sets]
        found = iter(runner.each(Estimator._predict, self, splits))
        first = splits[0][0]
        predicted = [np.array([next(found) for _ in sets]) for sets, _ in trials]
        return predicted, lambda: self._predict((first, first[:SAMPLE]))

    def _predict(self, split: Split) -> Array:
        train, data = split[0], self.data
        X, new = (self.X.iloc[rows] if hasattr(self.X, "iloc") else self.X[rows] for rows in split)
        try:
            seed = (data.seed + int(train.sum())) % 2**32
            model = prepared(self.estimator, self.task, seed, replace_own=True)
            model.fit(X, self.task.labels_for_estimator(data.columns[train]))
            return self.task.predicted_by(model, new)
        except Exception as error:
            cause = first_line(error)
            raise HankaError(
                "{name} failed on {n} rows: {cause}", name=self.name, n=len(train), cause=cause
            ) from error
