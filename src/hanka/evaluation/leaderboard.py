"""How each candidate does by itself, beside the blend."""

import math
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from hanka import archive
from hanka.arrays import places_of
from hanka.evaluation.bound import beats
from hanka.evaluation.held_out import HeldOut
from hanka.selection.blend import Blend
from hanka.selection.search import Selection
from hanka.tasks.metrics import Metric, MetricName
from hanka.tasks.task import Task

BLEND = "blend"
_MOST_ROWS = 20_000


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One row of `Model.leaderboard`, which describes its fields."""

    learner: str
    metric: MetricName
    loss: float
    rows: int
    worse: bool
    weight: float
    bytes: int
    seconds: float = field(default=math.nan, compare=False)
    """A file does not keep it, since the same fit must write the same bytes."""


def rank_candidates(selection: Selection, task: Task, confidence: float) -> tuple[Standing, ...]:
    """Judge every candidate on the cross-validated rows that tested them all, the best first."""
    if not (candidates := selection.candidates()):
        return ()
    common = reduce(np.intersect1d, (candidate.rows for candidate in candidates), selection.tested)
    common = common[:: len(common) // _MOST_ROWS + 1]
    order = np.argsort(at := places_of(common, selection.tested))
    validation, common = selection.validation.take(at[order]), common[order]
    if len(tested := validation.testable) < 2:
        return ()
    blend, found = HeldOut.of(validation), {}
    for candidate in candidates:
        predicted = blend.structure.exposed(candidate.predicted[places_of(common, candidate.rows)])
        found[candidate.name] = replace(blend, predicted=predicted).take(tested)
    metric = task.smooth_metric if task.headline.is_rate else task.headline
    seconds = {candidate.name: candidate.seconds for candidate in candidates}
    return standings(found, blend.take(tested), selection.blend, metric, confidence, seconds)


def standings(
    candidates: dict[str, HeldOut], blended: HeldOut, blend: Blend, metric: Metric,
    confidence: float, seconds: dict[str, float],
) -> tuple[Standing, ...]:  # fmt: skip
    """Rank some candidates' predictions, and those of their blend if it has several members."""
    found = ({BLEND: blended} if blend.members[1:] else {}) | candidates
    losses = {name: rows.estimate(metric) for name, rows in found.items()}
    best, *_ = ranked = sorted(losses, key=losses.__getitem__)
    weights = {member.name: member.share for member in blend.members} | {BLEND: 1.0}
    sizes = {member.name: archive.size(member.predictors) for member in blend.members}
    sizes[BLEND] = sum(sizes.values())
    seconds = seconds | {BLEND: sum(seconds.values()) or math.nan}
    return tuple(
        Standing(
            learner=name, metric=metric.name, loss=losses[name], rows=len(blended.truth),
            worse=name != best and beats(metric, found[best], found[name], confidence),
            weight=weights.get(name, 0.0), bytes=sizes.get(name, 0),
            seconds=seconds.get(name, math.nan),
        )
        for name in ranked
    )  # fmt: skip
