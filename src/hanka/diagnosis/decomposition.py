"""Diagnose a learner on a table's training rows."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any, TypeAlias

import numpy as np

from hanka.arrays import Array, Rows
from hanka.audit.leakage import find_leak
from hanka.data.training_set import TrainingSet
from hanka.deadline import NEVER, Deadline
from hanka.diagnosis.details import is_separable, path_losses, rivals
from hanka.diagnosis.diagnosis import BestKnown, Details, Diagnosis
from hanka.diagnosis.learning_curve import Scoring, measure_curve
from hanka.diagnosis.refits import BLEND, SAMPLE, Families, Learner
from hanka.evaluation.assessment import Assessment, assess
from hanka.learners.registry import find_families
from hanka.options import Options
from hanka.runner.threads import Runner
from hanka.selection.portfolio import Plan, plan_search, portfolio
from hanka.selection.search import Selection, run_plan

Lend: TypeAlias = Callable[[Deadline], AbstractContextManager[Runner]]
"""Lends a runner, now or when a part of the diagnosis is first asked for."""

_SPARE_SECONDS = 20  # The extras get so many, and twice what the learning curve took.
_UNTESTED = 1e-12  # The weight of a row that may not test. A whole fold may be of such.


def diagnose_selection(selection: Selection, options: Options, lend: Lend) -> Diagnosis:
    """Diagnose what a search found, reusing its folds' predictions."""
    name = " and ".join(find_families(options.learners)) or BLEND
    learner = _members(name, plan_search(selection.training, options), selection)
    return diagnose_learner(selection.training, learner, options, lend, selection)


def diagnose_learner(
    training: TrainingSet,
    learner: Learner,
    options: Options,
    lend: Lend,
    known: Selection | None = None,
) -> Diagnosis:
    """Measure the curve now, and leave the rest until it is asked for."""
    data, folds = training.dataset, training.folds
    started = monotonic()
    with lend(NEVER) as runner:
        top = (known.tested, known.predicted) if known else learner.cross_validate(folds, runner)
        assessment, scoring = _assessed(training, *top, options.confidence)
        measure = partial(
            measure_curve, scoring=scoring, splits=folds, structure=training.splitter.structure,
            seed=options.seed, repeats=1 if known else int(np.clip(2_000 // len(data), 1, 2)),
        )  # fmt: skip
        # A blend is diagnosed for a report, which shows training losses too.
        trained = _training_loss(known, scoring) if known else None
        curve = measure(learner, runner=runner, top=top, trained=trained)
    allowed = _SPARE_SECONDS + 2 * (monotonic() - started)

    def best_known() -> BestKnown:
        point = curve.points[-1]
        if learner.name != BLEND:
            with lend(NEVER) as runner:
                plan = portfolio(data, None, options.effort, training.is_tabular)
                found = run_plan(training, plan, runner)
                blend, own = _members(BLEND, plan, found), (found.tested, found.predicted)
                point = measure(blend, runner=runner, top=own, repeats=1).points[-1]
        return BestKnown(point.risk, point.risk - point.variance, point.held_out)

    def details() -> Details:
        """Work out the extras side by side, and leave out any that outlasts its budget."""
        with lend(NEVER) as runner:
            whole = curve if known else measure(learner, runner=runner, wholes=folds, top=top)
        with lend(Deadline(allowed, grace=1)) as runner:
            jobs: list[Callable[[], Any]] = [
                partial(path_losses, learner, scoring, folds[-1], runner),
                partial(rivals, training, scoring, curve, learner.name, runner),
                partial(is_separable, data),
            ]
            path, others, separable = runner.in_time(partial(_whole, runner), jobs)
        own = {learner.name: curve.points[-1].held_out}
        return Details(whole.points, path, others or own, separable)

    return Diagnosis(
        learner=learner.name,
        rows=len(data),
        exact=False,
        origin=training.examples.table.origin,
        schema=training.schema,
        task=training.task,
        assessment=assessment,
        _curve=curve,
        _constant_risk=scoring.mean(curve.tested, scoring.risks(curve.tested, data.constant)),
        _limit=best_known,
        _details=details,
    )


def _training_loss(selection: Selection, scoring: Scoring) -> float:
    """Measure the blend on some of its own rows, which spares a refit."""
    training = selection.training
    rows = np.random.default_rng(0).permutation(len(training.kept))[:SAMPLE]
    inputs = training.examples.inputs.take(training.kept[rows])
    return scoring.measure(rows, replace(selection.blend, repeats=None).predict(inputs))


def _whole(runner: Runner, job: Callable[[], Any]) -> Any:
    """Refuse a result that the deadline may have cut short."""
    found = job()
    runner.check()
    return found


def _assessed(
    training: TrainingSet, tested: Rows, predicted: Array, confidence: float
) -> tuple[Assessment, Scoring]:
    """Judge the folds' predictions, and let each row count in the curve as it does in the bound."""
    validation, data = training.validation(tested, predicted), training.dataset
    assessment = assess(validation, training.task, data.constant, confidence)
    assessment = assessment.noting(*find_leak(training, validation))
    counted, weights = np.full(len(validation.rows), _UNTESTED), data.weights.copy()
    held_out = next(rows for rows in assessment.subsets if not rows.is_familiar)
    counted[validation.distinct] = held_out.weights
    weights[tested] = counted[: len(tested)] * weights[tested].sum() / counted.sum()
    noise = np.zeros(len(data))
    return assessment, Scoring(training.task, data.columns, weights, noise, held_out.units)


def _members(name: str, plan: Plan, selection: Selection) -> Families:
    leading = [member.name for member in selection.blend.members[:5]]
    families = {name: family for name, family in selection.families.items() if name in leading}
    if len(selection.training.schema.target.names) > 1 and not plan.textbook:
        families = plan.families  # Each target had a blend of its own.
    return Families(name, selection.training.dataset, replace(plan, families=families))
