"""Split a learner's error into variance, bias and noise, and say what to do next."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from hanka.audit.audit import audit
from hanka.data.examples import read_examples
from hanka.data.sealing import split
from hanka.data.training_set import TrainingSet, encode
from hanka.diagnosis.decomposition import diagnose_learner, diagnose_selection
from hanka.diagnosis.diagnosis import Diagnosis
from hanka.diagnosis.generator import Generator, diagnose_generator
from hanka.diagnosis.refits import Estimator, Learner, checked_families
from hanka.errors import OptionError
from hanka.io.source import Source
from hanka.learners.family import Setting
from hanka.learners.registry import find_families
from hanka.options import Options
from hanka.schema.typed import typed_frame
from hanka.selection.portfolio import plan_search
from hanka.selection.search import search
from hanka.table.raw import Reading
from hanka.tasks.inference import estimator_task
from hanka.workflows.resources import Embed, Resources, resolve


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
    independent: bool = False,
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
    task, group, time, independent, weight, ignore, roles, embed, effort, seal, seed, n_jobs
        As for `hanka.fit`.
    cluster, **reading
        As for `hanka.fit`.

    Examples
    --------
    >>> sine = Generator(lambda n, rng: rng.random(n), lambda X: np.sin(6.28 * X), noise=0.3)
    >>> found = diagnose(sine, learner="ridge", rows=200)
    >>> round(found.bias2_floor, 1), round(found.noise_ceiling, 2)
    (0.2, 0.09)
    """
    estimator = learner if hasattr(learner, "get_params") else None
    if estimator is None:
        options = replace(Options.among(locals()), learners=learner)
    else:
        options = replace(Options.among(locals()), task=task or estimator_task(estimator))
    alone = len(find_families(options.learners)) == 1
    if setting is not None and not alone:
        raise OptionError("A setting belongs to one family. Name it as the learner.")
    if isinstance(data, Generator):
        return diagnose_generator(data, estimator, setting, rows, options)

    options = resolve(options)
    resources = Resources.of(options)
    train, _ = split(audit(read_examples(data, target, options, reading), options), options)
    training = encode(train, options)
    if estimator is not None:
        X = _matrix(training, estimator, data)
        refitted: Learner = Estimator(estimator, X, training.dataset, training.task)
    elif alone:
        plan = plan_search(training, options)
        refitted = checked_families(training.dataset, plan, learner, setting)
    else:
        with resources.runner() as runner:
            selection = search(training, options, runner)
        return diagnose_selection(selection, options, resources.runner)
    return diagnose_learner(training, refitted, options, resources.runner)


def _matrix(training: TrainingSet, estimator: Any, source: Source) -> Any:
    """Give a pipeline the user's columns, and an estimator plain numbers with no blanks."""
    inputs, names = training.dataset.inputs, training.schema.names
    if hasattr(estimator, "steps"):
        table = training.examples.table.take(training.kept)
        if hasattr(source, "iloc"):
            columns = list(map(table.frame.columns.index, names))
            return source.iloc[table.places, columns]
        return typed_frame(replace(table, frame=table.frame[names]), {})
    plain = inputs.sparse is None and not inputs.levels.any() and not np.isnan(inputs.values).any()
    return inputs.values if plain else training.dataset.standard[1]
