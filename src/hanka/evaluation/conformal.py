"""Prediction intervals and class sets that cover a stated share of new rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Real

import numpy as np

from hanka.arrays import Array
from hanka.errors import OptionError, TooFewRowsError, quote
from hanka.evaluation.bound import Kind, kind_of
from hanka.evaluation.held_out import HeldOut
from hanka.features.inputs import Inputs
from hanka.messages import term
from hanka.selection.residual_scale import ResidualScale
from hanka.tasks.metrics import METRICS
from hanka.tasks.task import Task
from hanka.theory.bounds import next_window
from hanka.theory.thresholds import conformal_rank, trials_needed

SLACK = 1 + 1e-4  # Rows that tie stay tied, whatever the rounding of their batch.
_ENOUGH = 29  # Rows of a class that show 90% coverage with 95% confidence.


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """What intervals or sets may claim: to hold the truth for a `share` of new rows or more."""

    share: float
    confidence: float
    n: int
    kind: Kind
    by_class: dict[str, Kind] = field(default_factory=dict)
    """The classes that have the rows for sets to cover that share of each, and how firmly."""
    backtested: bool = False
    """The rows were forecasts, which err together, so the share is only what to expect."""


@dataclass(frozen=True)
class ClassScores:
    """The scores of one class's rows, in order, thinned to as many as are independent."""

    scores: Array
    kind: Kind


@dataclass(frozen=True, kw_only=True)
class Conformal:
    """How far the truth was from the prediction, on held-out rows."""

    scores: tuple[Array, ...]
    """For each subset of the rows, shape (units, targets), of `Task.nonconformity`, in order."""
    spread: ResidualScale
    typical: Array
    """The median spread of each target."""
    kind: Kind
    inflation: int
    """How many of the rows count as one independent row."""
    windows: tuple[Array, ...] = ()
    """If rows have times, the same scores for each stretch of them."""
    classes: tuple[ClassScores, ...] = ()

    @classmethod
    def of(
        cls, task: Task, subsets: Sequence[HeldOut], spreads: Sequence[Array],
        spread: ResidualScale, floor: Array | None = None,
    ) -> "Conformal":  # fmt: skip
        """Score each subset, with one row drawn from each group. No interval passes a `floor`."""

        def scores(rows: HeldOut, spreads: Array) -> Array:
            found = task.nonconformity(rows.truth, rows.predicted, spreads)
            found = found if floor is None else np.where(rows.truth < floor, np.inf, found)
            if (groups := rows.structure.groups) is not None:
                order = np.random.default_rng(0).permutation(len(groups))
                found = found[order[np.unique(groups[order], return_index=True)[1]]]
            return np.sort(found[:: len(found) // 50_000 + 1], axis=0)

        last, kind = subsets[-1], kind_of(METRICS["error"], subsets[-1])
        inflation = round(last.inflation)
        of_classes = (scores(last.take(r), spreads[-1][r]) for r in task.rows_by_class(last.truth))
        return cls(
            classes=tuple(ClassScores(s[::-inflation, 0][::-1], kind) for s in of_classes),
            scores=tuple(map(scores, subsets, spreads)),
            spread=spread,
            typical=np.median(spreads[0], axis=0),
            kind=kind,
            inflation=inflation,
            windows=tuple(scores(subsets[0].take(w), spreads[0][w]) for w in subsets[0].windows()),
        )

    def completed_by(self, other: "Conformal") -> "Conformal":
        """Take another's scores for each class of which these have few, and it has more."""
        pairs = zip(self.classes, other.classes, strict=True)
        chosen = (a if len(a.scores) >= min(_ENOUGH, len(b.scores)) else b for a, b in pairs)
        return replace(self, classes=tuple(chosen))

    def check(self, inputs: Inputs, predicted: Array, targets: int) -> None:
        """Refuse scores, from a file, that do not suit a model."""
        widths = {scores.shape[1:] for scores in self.scores + self.windows}
        fits = self.spread(inputs, predicted).shape == predicted.shape
        fits &= self.typical.shape in {(1,), predicted.shape[1:]}
        fits &= len(self.classes) in (0, predicted.shape[1])
        fits &= all(own.scores.ndim == 1 for own in self.classes)
        if not (fits and self.inflation in (1, 2) and widths == {(targets,)}):
            raise ValueError("the scores do not suit the model")

    def claim(self, share: float, confidence: float, labels: Sequence[object]) -> Coverage:
        """Say what covering a `share` would rest on."""
        self.reach(share, confidence)
        n = min(map(len, self.scores))
        each = zip(labels, self.classes, self._of_classes(share, confidence), strict=False)
        covered = {str(label): own.kind for label, own, reach in each if reach > -np.inf}
        return Coverage(share=share, confidence=confidence, n=n, kind=self.kind, by_class=covered)

    def _of_classes(self, share: float, confidence: float) -> list[float]:
        """Find the score that covers a share of each class, where it has the rows."""
        ranks = (conformal_rank(len(own.scores), share, 1 - confidence) for own in self.classes)
        return [
            c.scores[rank - 1] if rank else -np.inf
            for c, rank in zip(self.classes, ranks, strict=True)
        ]

    def reach(self, share: float, confidence: float) -> Array:
        """Find the score, for each target or class, that a `share` of new rows will not exceed."""
        check_coverage(share)
        found = []
        for scores in self.scores:
            n = len(scores) // self.inflation
            if (rank := conformal_rank(n, share, 1 - confidence)) is None:
                needed = self.inflation * trials_needed(1 - share, 1 - confidence)
                raise TooFewRowsError(
                    "Covering {share}% with {confidence}% confidence takes {needed} held-out rows "
                    "or groups, and this model had {n}. Ask for less, or fit again with more "
                    "rows or a larger --seal.",
                    share=f"{100 * share:g}", confidence=f"{100 * confidence:g}", needed=needed,
                    n=len(scores),
                )  # fmt: skip
            found.append(scores[math.ceil(rank * len(scores) / n) - 1])
        if not np.isfinite(found).all():
            raise TooFewRowsError(
                "No set covers {share}%: too many held-out rows were of classes that training "
                "never saw. Ask for less, or bring more rows of the rare classes.",
                share=f"{100 * share:g}",
            )
        if self.windows:
            seen = np.array([scores[int(share * len(scores))] for scores in self.windows])
            seen = np.minimum(seen, np.max([s[np.isfinite(s)].max() for s in self.scores]))
            found.append([next_window(of_target, 1 - confidence) for of_target in seen.T])
        reach = np.max(found, axis=0)
        return np.asarray(np.maximum(reach, self._of_classes(share, confidence) or reach) * SLACK)


def check_coverage(share: float, name: str = "coverage") -> None:
    """Refuse a coverage that is not a share."""
    if not (isinstance(share, Real) and 0 < share < 1):
        raise OptionError(
            "The {name} should be between 0 and 1, such as 0.9 for 90%, not {share}.",
            name=term(name), share=quote(share),
        )  # fmt: skip
