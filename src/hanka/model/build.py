"""From the blend that a search found to a model, with all that can be claimed of it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hanka.arrays import Array, among, distinct
from hanka.data.splitters import Structure
from hanka.data.training import Job
from hanka.errors import count
from hanka.evaluation.assessment import ENOUGH_TWIN_FREE, Assessment, Notice, assess
from hanka.evaluation.bound import Bound, finite_class_bound
from hanka.evaluation.conformal import Conformal
from hanka.evaluation.importance import FeatureImportance, measure_importance
from hanka.evaluation.slices import measure_slices
from hanka.evaluation.thresholds import calibrate_threshold
from hanka.learners.family import Budget
from hanka.learners.rules import Rules
from hanka.model.evaluate import Exam
from hanka.model.input_profile import Profile
from hanka.model.model import Model
from hanka.model.training import Training
from hanka.runner.threads import Runner
from hanka.selection.blend import Blend
from hanka.selection.residual_scale import ResidualScale, fit_residual_scale
from hanka.selection.search import Selection
from hanka.table.raw import RawTable
from hanka.tasks.decision_rules import ThresholdRule
from hanka.workflows.validation import cross_validated, validate


def freeze(job: Job, selection: Selection, budget: Budget) -> Model:
    """Make the model, with what cross-validation shows of it."""
    groups, options = job.structure.groups, job.options
    blend = replace(selection.blend, blocks=job.blocks)
    validated = validate(job, selection.tested, selection.predicted, job.rule)
    found = validated.noting(*_search_notices(job, selection))
    if rules := options.finite_class:
        found = replace(found, bound=_bound_of_rule(job, rules, blend)).unless(validated.caveat)
    training = Training(
        origin=job.table.origin,
        rows=len(job.table),
        sealed=0,
        constant=job.data.constant,
        inputs=distinct(job.repeats.inputs),
        groups=distinct(np.zeros(0, np.uint64) if groups is None else groups),
        natural_repeats=job.repeats.natural,
        unused=selection.unused,
        caveat=validated.caveat,
        profile=Profile.of(job.inputs),
        spare=job.spare,
        attempts=tuple(selection.attempts),
        unlabelled=job.spare_hashes[: None if any(a.used for a in selection.attempts) else 0],
    )
    return Model(
        schema=job.schema,
        blend=blend,
        training=training,
        assessment=found,
        cross_validation=replace(validated, notices=()),
        rule=job.rule,
        conformal=_conformal(job, selection, budget),
    )


def with_slices(model: Model, job: Job, selection: Selection) -> Model:
    """Measure each slice by cross-validation."""
    rows, held_out = cross_validated(job, selection.tested, selection.predicted)
    slices = measure_slices(
        job.table.take(rows), job.schema.roles_of(job.by), held_out,
        [model.metric, *model.rule.rates], job.options.confidence,
    )  # fmt: skip
    return replace(model, assessment=replace(model.assessment, slices=slices))


def unseal(
    model: Model, job: Job, selection: Selection, sealed: RawTable, structure: Structure
) -> Model:
    """Open the sealed rows. They set any threshold and the intervals' reach, and give the bound."""
    exam, confidence = (
        Exam.of(model, sealed, structure, "sealed", job.options.n_jobs),
        job.options.confidence,
    )
    readings = [exam.held_out.take(rows) for rows in exam.readings]
    if isinstance(rule := model.rule, ThresholdRule):
        seen = cross_validated(job, selection.tested, selection.predicted)[1]
        sure, wrong = seen.predicted.max(axis=1), seen.predicted.argmax(axis=1) != seen.truth
        rule = calibrate_threshold(rule, readings, np.column_stack([sure, wrong]), confidence)
        validated = validate(job, selection.tested, selection.predicted, rule)
        model = replace(model, rule=rule, cross_validation=replace(validated, notices=()))
        found = _within_limit(model, rule, exam, confidence)
    else:
        found = exam.assess(model, confidence)

    conformal = model.conformal
    if conformal and len(readings[-1].truth) >= min(ENOUGH_TWIN_FREE, len(sealed) / 2):
        spreads = conformal.spread(exam.inputs, exam.held_out.predicted)
        conformal = Conformal.of(readings, [spreads[r] for r in exam.readings], conformal.spread)

    found = replace(
        found,
        notices=model.assessment.notices + found.notices,
        slices=exam.slices(model, job.by, confidence),
    )
    training = replace(model.training, sealed=len(sealed))
    return replace(model, training=training, assessment=found, conformal=conformal)


def importance_of(job: Job, selection: Selection, runner: Runner) -> tuple[FeatureImportance, ...]:
    """Measure the columns on one fold, by a model of the others. Sealed rows are left alone."""
    test = selection.tested[among(selection.tested, job.folds[-1][1])]
    rows, held_out = cross_validated(job, test, np.zeros((len(test), 0)))
    blend = replace(selection.without_last_fold(runner), blocks=job.blocks)
    return measure_importance(
        blend.predict, job.schema, job.table.take(rows), job.inputs.take(rows), held_out,
        job.rule.positive, runner,
    )  # fmt: skip


def _conformal(job: Job, selection: Selection, budget: Budget) -> Conformal:
    rows, held_out = cross_validated(job, selection.tested, selection.predicted)
    if job.data.loss.for_classes:
        return Conformal.of([held_out], [np.ones((1, 1))], ResidualScale())
    trees = any(member.name.startswith("boosting") for member in selection.blend.members)
    spread, tested, spreads = fit_residual_scale(
        job.inputs.take(rows), held_out.truth, held_out.predicted, held_out.structure.groups,
        trees, budget,
    )  # fmt: skip
    return Conformal.of([held_out.take(tested)], [spreads], spread)


def _within_limit(model: Model, rule: ThresholdRule, exam: Exam, confidence: float) -> Assessment:
    """Claim the limit itself. A bound at the threshold that the same rows chose would flatter."""
    *others, found = (
        assess(model.metric, exam.held_out.take(rows), model.training.constant, confidence, rule)
        for rows in exam.readings
    )
    found = replace(found, bound=replace(found.bound, upper=rule.limit), notices=exam.notices)
    for with_copies in others:
        copies = count(len(exam.table) - len(exam.readings[-1]), "sealed row")
        said = f"The limit holds with and without {copies} that repeat another."
        found = found.with_worse_rates(with_copies).noting(Notice("repeats", said))
    return found.unless(model.training.caveat)


def _search_notices(job: Job, selection: Selection) -> Iterator[Notice]:
    reads = job.options.embed or any(f.takes_sparse for f in job.plan.families.values())
    if job.blocks.vocabularies and not reads:
        yield Notice("learner", "These learners see a text's length, but not its words.")
    for name in selection.failed:
        yield Notice("learner", f"Went on without {name}, since {selection.unused[name]}")
    if selection.stopped:
        yield Notice("time", selection.stopped)


def _bound_of_rule(job: Job, rules: Rules, blend: Blend) -> Bound:
    """Bound by the size of the class. Copies are not fresh tests, so distinct rows count too."""
    wrong: Array = blend.predict(job.inputs).argmax(axis=1) != job.truth
    size, spent = rules.size(job.data, len(job.data.names) + len(job.schema.left_out))
    counts = ((int(w.sum()), len(w)) for w in (wrong, wrong[job.rows]))
    bounds = (finite_class_bound(*pair, size, job.options.confidence, spent) for pair in counts)
    return max(bounds, key=lambda found: found.upper)
