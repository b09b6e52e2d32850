"""Split a learner's error into variance, bias and noise, and say what to do next."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from hanka.arrays import Array, Rows
from hanka.data.training import Job, prepare
from hanka.diagnosis.details import is_separable, path_losses, rivals
from hanka.diagnosis.diagnosis import Details, Diagnosis, Limit
from hanka.diagnosis.generator import Generator
from hanka.diagnosis.learning_curve import Curve, Scoring, measure_curve
from hanka.diagnosis.refits import BLEND, Estimator, Families, Learner, checked_families
from hanka.diagnosis.simulation import of_truth
from hanka.errors import OptionError
from hanka.io.source import Source
from hanka.learners.family import Setting
from hanka.runner.threads import Runner
from hanka.schema.roles import typed_frame
from hanka.selection.portfolio import Plan
from hanka.selection.search import Selection, search
from hanka.table.raw import Reading
from hanka.workflows.options import (
    Embed,
    Options,
    as_cluster,
    as_embedding,
    as_families,
    as_roles,
    as_targets,
)
from hanka.workflows.validation import validate


def diagnose(
    data: Source | Generator,
    target: str | Sequence[str] | None = None,
    learner: Any = None,
    *,
    setting: Setting = None,
    rows: int = 1_000,
    task: str | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    ignore: str | Sequence[str] | None = None,
    roles: Mapping[str, str] | None = None,
    embed: Embed = False,
    effort: str = "standard",
    seal: float | bool | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    cluster: Any = None,
    **reading: Unpack[Reading],
) -> Diagnosis:
    """Measure why a learner errs, and what more labels would buy. Sealed rows are left alone.

    Parameters
    ----------
    data : path, table or Generator
    target : str
    learner : str, list of str, or scikit-learn estimator, optional
        By default, hanka's blend. A pipeline gets the table's own columns, and any other
        estimator a matrix of numbers.
    setting : number, optional
        Holds one family at this setting. By default it is chosen for each number of rows.
    rows : int
        The size of the training sets that a `Generator` draws.
    task, group, time, weight, ignore, roles, embed, effort, seal, seed, n_jobs, cluster, **reading
        As for `hanka.fit`.

    Examples
    --------
    >>> sine = Generator(lambda n, rng: rng.random(n), lambda X: np.sin(6.28 * X), noise=0.3)
    >>> found = diagnose(sine, learner="ridge", rows=200)
    >>> round(found.bias2_floor, 1), round(found.noise_ceiling, 2)
    (0.2, 0.09)
    """
    foreign = hasattr(learner, "get_params")
    families = {} if foreign else as_families(learner)
    if setting is not None and len(families) != 1:
        raise OptionError("A setting belongs to one family. Name it as the learner.")
    if isinstance(data, Generator):
        return of_truth(data, learner if foreign else families, setting, rows, effort, seed, n_jobs)
    if foreign and task is None:
        kind = learner.__sklearn_tags__().estimator_type
        task = {"classifier": "classification", "regressor": "regression"}.get(kind)
    options = Options(
        targets=as_targets(target, data),
        roles=as_roles(roles, ignore),
        task=task, group=group, time=time, weight=weight, learners=families,
        embed=as_embedding(embed), effort=effort, seal=seal, seed=seed, n_jobs=n_jobs,
        cluster=as_cluster(cluster),
    )  # fmt: skip
    job = prepare(data, options, reading)[0]
    with options.running() as runner:
        if foreign:
            return of_job(job, Estimator(learner, _matrix(job, learner, data), job.data), runner)
        if len(families) == 1:
            return of_job(job, checked_families(job.data, job.plan, families, setting), runner)
        return of_selection(job, search(job.data, job.folds, job.plan, runner), runner)


def of_selection(job: Job, selection: Selection, runner: Runner) -> Diagnosis:
    """Diagnose what a search found, reusing its folds' predictions."""
    name = " and ".join(job.options.learners) or BLEND
    return of_job(
        job,
        _members(name, job, job.plan, selection),
        runner,
        (selection.tested, selection.predicted),
    )


def of_job(
    job: Job, learner: Learner, runner: Runner, top: tuple[Rows, Array] | None = None
) -> Diagnosis:
    """Measure the curve now, and leave the rest until it is asked for."""
    data, options, scoring = job.data, job.options, Scoring.of(job.data)

    def curve_of(
        who: Learner, runner: Runner, known: tuple[Rows, Array] | None, training: bool = False
    ) -> Curve:
        repeats = 1 if known else int(np.clip(2_000 // len(data), 1, 2))
        structure = job.structure.take(job.rows)
        return measure_curve(
            who,
            scoring,
            job.folds,
            structure,
            runner,
            seed=options.seed,
            repeats=repeats,
            training=training,
            top=known,
        )

    # A blend is diagnosed for a report, which shows training losses too.
    curve = curve_of(learner, runner, top, training=top is not None)

    def limit() -> Limit:
        best = curve
        if learner.name != BLEND:
            with options.running() as runner:
                found = search(data, job.folds, plan := job.plan_for({}), runner)
                best = curve_of(
                    _members(BLEND, job, plan, found), runner, (found.tested, found.predicted)
                )
        point = best.points[-1]
        return Limit(
            point.risk, point.risk - point.variance, point.held_out if scoring.for_classes else None
        )

    def details() -> Details:
        with options.running() as runner:
            points = (curve if top else curve_of(learner, runner, None, training=True)).points
            path = path_losses(learner, scoring, job.folds[-1], runner)
            return Details(
                points, path, rivals(job, scoring, curve, learner.name, runner), is_separable(data)
            )

    return Diagnosis(
        learner=learner.name,
        rows=len(data),
        exact=False,
        origin=job.table.origin,
        schema=job.schema,
        assessment=validate(job, curve.tested, curve.predicted).with_verdict(),
        _curve=curve,
        _constant_risk=scoring.mean(curve.tested, scoring.risks(curve.tested, data.constant)),
        _limit=limit,
        _details=details,
    )


def _members(name: str, job: Job, plan: Plan, selection: Selection) -> Families:
    leading = [member.name for member in selection.blend.members[:5]]
    families = {name: family for name, family in selection.families.items() if name in leading}
    return Families(name, job.data, replace(plan, families=families))


def _matrix(job: Job, estimator: Any, source: Source) -> Any:
    """Give a pipeline the user's columns, and an estimator plain numbers with no blanks."""
    inputs, names = job.data.inputs, job.schema.names
    if hasattr(estimator, "steps"):
        if hasattr(source, "iloc"):
            return source.iloc[
                np.asarray(job.table.positions)[job.rows] - 1,
                list(map(job.table.frame.columns.index, names)),
            ]
        return typed_frame(replace(job.table, frame=job.table.frame[job.rows][names]), {})
    plain = inputs.sparse is None and not inputs.levels.any() and not np.isnan(inputs.values).any()
    return inputs.values if plain else job.data.standard[1]
