"""What cross-validation on a job's training rows shows, and what casts doubt on it."""

from dataclasses import replace

import numpy as np

from hanka.arrays import Array, Rows
from hanka.data import leakage
from hanka.data.dataset import LARGE
from hanka.data.examples import hand_picked
from hanka.data.training import Job
from hanka.errors import count, quote
from hanka.evaluation.assessment import MOST_PROBABLE, Assessment, Notice, assess
from hanka.evaluation.bound import HeldOut
from hanka.tasks.decision_rules import Rule


def cross_validated(job: Job, tested: Rows, predicted: Array) -> tuple[Rows, HeldOut]:
    """Find the rows of the job's table that predictions are for, and are a fair test."""
    fair = ~hand_picked(job.table)[job.rows[tested]]
    fair |= fair.sum() < 2
    rows = job.rows[tested[fair]]
    return rows, HeldOut(
        job.truth[rows], predicted[fair], job.structure.take(rows), "cross-validated"
    )


def validate(job: Job, tested: Rows, predicted: Array, rule: Rule = MOST_PROBABLE) -> Assessment:
    """Assess held-out predictions, with copies counted and uncounted, and take the worse."""
    rows, held_out = cross_validated(job, tested, predicted)
    readings = [held_out]
    if np.ptp(job.weights):
        weights = np.bincount(job.rows, job.weights)[rows]
        readings.append(replace(held_out, structure=replace(held_out.structure, weights=weights)))
    found = (
        assess(job.metric, reading, job.data.constant, job.options.confidence, rule)
        for reading in readings
    )
    notices, caveat = _suspicions(job)
    if copies := len(job.table) - len(job.rows):
        message = f"Training has {count(copies, 'row')} that repeat another; no fold parts them."
        notices.append(Notice("repeats", message))
    if (picked := hand_picked(job.table)).any() and not picked[rows].any():
        hard = count(picked.sum(), "row")
        message = f"The {hard} that `suggest` picked as hard teach, but do not test."
        notices.append(Notice("labels", message))
    worse = max(found, key=lambda assessment: assessment.bound.upper)
    return worse.unless(caveat).noting(*job.notices, *notices)


def _suspicions(job: Job) -> tuple[list[Notice], str]:
    """Look for leaks and undeclared groups, and say what the bound then fails to cover."""
    some = np.arange(len(job.rows))
    if len(some) > LARGE:
        some = np.random.default_rng(0).choice(some, LARGE, replace=False)
    inputs, y, names = job.inputs.take(job.rows[some]), job.data.y[some], job.data.names
    groups = leakage.find_groups(inputs, y, names) if job.schema.design.group is None else []
    notices = leakage.find_leaks(inputs, y, names, groups)
    if not (groups := [name for name in groups if name in job.schema.names]):
        return notices, ""
    name = quote(groups[0])
    message = (
        f"Column {name} looks like a group: its rows are alike. "
        f"To predict for a new one, give --group {name}."
    )
    return [*notices, Notice("group", message)], f"but not for a new {name}"
