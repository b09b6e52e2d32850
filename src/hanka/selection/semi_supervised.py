"""Let methods that use unlabelled rows challenge the supervised blend. One wins on evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hanka.arrays import Array
from hanka.learners.family import Family
from hanka.learners.label_spreading import Spreading
from hanka.learners.pseudo_labels import PseudoLabels
from hanka.learners.semi_supervised_mlp import Consistency, Entropy
from hanka.selection.stacking import Entry, SingleLearner, Stack
from hanka.selection.trials import LEAST_SHARE
from hanka.theory import bounds

_LEVEL = 0.2  # Of a t-test on squared errors, which for classes are Brier scores.


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """A method's cross-validated error rate or RMSE, beside that of the labelled rows alone."""

    method: str
    before: float
    after: float
    used: bool


def challengers(methods: Sequence[str], stack: Stack) -> dict[str, Family]:
    """Make the methods. Pseudo-labels go to the family that the supervised blend relies on most."""
    leader = int(stack.shares.argmax())
    student = PseudoLabels(stack.entries[leader].family, stack.settings[leader])
    every = (Spreading(), student, Consistency(), Entropy())
    return {family.name: family for family in every if family.name in methods}


def challenge(
    stack: Stack, entries: list[Entry], insist: bool, scale: float
) -> tuple[Stack, Array, list[Attempt]]:
    """Find the winner, and held-out scores in which no fold had a say in its own winner.

    A challenger that improves the supervised blend joins it, or takes the place of a textbook
    learner. If one beats that blend by itself, the challengers alone are blended, since a few
    labels would give the supervised entries too much weight. With `insist`, the best challenger
    is used whatever the evidence. `scale` gives an RMSE its units.
    """
    stacks, m = [stack, *(stack.joined_by([entry]) for entry in entries)], len(entries)
    if not isinstance(stack, SingleLearner):
        alone = [*([entry] for entry in entries), entries]
        stacks += [replace(stack, entries=some, start=None) for some in alone]
    z, data = np.array([rival.cross_fitted() for rival in stacks]), stack.data
    y, weights = data.y[stack.rows], data.weights[stack.rows]
    squares = np.square(data.loss.predict(z) - data.loss.columns(y)).sum(axis=-1)
    counts = [rival.shares[-1] >= LEAST_SHARE for rival in stacks]
    to_join = _LEVEL if data.loss.for_classes else _LEVEL / m  # Numbers seldom gain.

    def winner(rows: Array) -> int:
        def is_shown(i: int, level: float = _LEVEL / m) -> bool:
            changes = squares[i, rows] - squares[0, rows]
            return bounds.student(changes, weights[rows], level, 2) < 0

        if any(map(is_shown, range(m + 1, len(stacks) - 1))):
            return len(stacks) - 1
        passed = [i for i in range(1, m + 1) if insist or (counts[i] and is_shown(i, to_join))]
        return min(passed, key=lambda i: squares[i, rows] @ weights[rows], default=0)

    scores = z[0].copy()
    for fold in np.unique(stack.fold) if len(stack.folds) > 1 else ():
        scores[stack.fold == fold] = z[winner(stack.fold != fold), stack.fold == fold]
    best, figures = winner(stack.fold >= 0), data.loss.errors(y, z) @ weights / weights.sum()
    figures = data.loss.error_figure(figures, scale).tolist()
    attempts = [
        Attempt(method=entry.name, before=figures[0], after=figures[i], used=best in (i, 2 * m + 1))
        for i, entry in enumerate(entries, 1)
    ]
    return stacks[best], scores, attempts
