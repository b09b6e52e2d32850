"""What cross-validation on a job's training rows shows, and what casts doubt on it."""

from dataclasses import replace

import numpy as np

from hanka.arrays import Array, Rows
from hanka.errors import count, quote
from hanka.model import suspicion
from hanka.model.assessment import Assessment, Notice, assess
from hanka.model.bound import HeldOut
from hanka.workflows.training import Job


def validate(job: Job, tested: Rows, predicted: Array) -> Assessment:
    """Assess held-out predictions, with copies counted and uncounted, and take the worse."""
    structure, truth = job.structure.take(job.rows), job.truth[job.rows][tested]

    readings = [structure, replace(structure, weights=job.weights)][: 1 + bool(np.ptp(job.weights))]
    held_out = (HeldOut(truth, predicted, s.take(tested), "cross-validated") for s in readings)
    found = (
        assess(job.metric, rows, job.data.constant, job.options.confidence) for rows in held_out
    )
    notices, caveat = _suspicions(job)
    if copies := len(job.table) - len(job.rows):
        message = f"Training has {count(copies, 'row')} that repeat another; no fold parts them."
        notices.append(Notice("repeats", message))
    worse = max(found, key=lambda assessment: assessment.bound.upper)
    return worse.unless(caveat).noting(*job.notices, *notices)


def _suspicions(job: Job) -> tuple[list[Notice], str]:
    """Look for leaks and undeclared groups, and say what the bound then fails to cover."""
    inputs, y, names = job.inputs.take(job.rows), job.data.y, job.data.names
    groups = suspicion.find_groups(inputs, y, names) if job.schema.design.group is None else []
    notices = suspicion.find_leaks(inputs, y, names, groups)
    if not (groups := [name for name in groups if name in job.schema.names]):
        return notices, ""
    name = quote(groups[0])
    message = (
        f"Column {name} looks like a group: its rows are alike. "
        f"To predict for a new one, give --group {name}."
    )
    return [*notices, Notice("group", message)], f"but not for a new {name}"
