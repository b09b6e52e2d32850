"""Let methods that use unlabelled rows challenge the supervised blend. One wins on evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hanka.arrays import Array
from hanka.learners.family import Family
from hanka.learners.label_spreading import Spreading
from hanka.learners.pseudo_labels import PseudoLabels
from hanka.learners.semi_supervised_mlp import Consistency, Entropy
from hanka.selection.stacking import Entry, Stack
from hanka.theory import bounds

_LEVEL = 0.2  # The chance of some useless challenger passing.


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

    Each challenger joins the supervised entries, or takes the place of a textbook one. With
    `insist`, the best of them wins whatever the evidence. `scale` gives an RMSE its units.
    """
    stacks = [stack, *(stack.joined_by([entry]) for entry in entries)]
    z, data = np.array([rival.cross_fitted() for rival in stacks]), stack.data
    y, weights = data.y[stack.rows], data.weights[stack.rows]
    losses = data.loss.value(y, z)
    errors = data.loss.errors(y, z)

    def winner(rows: Array) -> int:
        risks, level = losses[:, rows] @ weights[rows], _LEVEL / max(len(entries), 1)

        def is_shown(i: int) -> bool:
            return bounds.is_positive(errors[0, rows] - errors[i, rows], weights[rows], level, 2)

        rivals = range(1, len(stacks))
        passed = [i for i in rivals if insist or (risks[i] < risks[0] and is_shown(i))]
        return min(passed, key=risks.__getitem__, default=0)

    scores = z[0].copy()
    for fold in np.unique(stack.fold) if len(stack.folds) > 1 else ():
        scores[stack.fold == fold] = z[winner(stack.fold != fold), stack.fold == fold]
    best, figures = winner(stack.fold >= 0), errors @ weights / weights.sum()
    figures = data.loss.error_figure(figures, scale).tolist()
    attempts = [
        Attempt(method=entry.name, before=figures[0], after=figures[i], used=i == best)
        for i, entry in enumerate(entries, 1)
    ]
    return stacks[best], scores, attempts
