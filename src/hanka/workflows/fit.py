"""The main job: a table in; a model and a bound on its error out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from time import monotonic
from typing import Any, Unpack

from hanka.data.training import Job, prepare
from hanka.errors import HankaError, as_names
from hanka.evaluation.assessment import Assessment, Notice
from hanka.io.source import Source
from hanka.model import build
from hanka.model.model import Model
from hanka.selection.search import Selection, search
from hanka.selection.trials import Progress
from hanka.table.raw import Reading
from hanka.tasks.decision_options import Costs, DecisionOptions
from hanka.workflows.diagnose import of_selection
from hanka.workflows.options import (
    Embed,
    Learners,
    Options,
    as_cluster,
    as_embedding,
    as_families,
    as_methods,
    as_roles,
    as_targets,
)

REPORTED_COLUMNS = 200  # Past this many, importance takes too long to come unasked.


def fit(
    data: Source,
    target: str | Sequence[str] | None = None,
    *,
    task: str | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    ignore: str | Sequence[str] | None = None,
    roles: Mapping[str, str] | None = None,
    metric: str | None = None,
    positive: Any = None,
    cost: Costs | None = None,
    max_fpr: float | None = None,
    max_error: float | None = None,
    by: str | Sequence[str] | None = None,
    importance: bool = False,
    learners: Learners = None,
    embed: Embed = False,
    semi: bool | str | Sequence[str] | None = None,
    unlabelled: Source = None,
    candidates: str | None = None,
    effort: str = "standard",
    time_limit: float | None = None,
    seal: float | bool | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    n_jobs: int | None = None,
    cluster: Any = None,
    diagnose: bool = False,
    progress: Progress | None = None,
    **reading: Unpack[Reading],
) -> Model:
    """Learn to predict `target` from the other columns, and bound the error on new rows.

    Parameters
    ----------
    data : path or table
        A CSV, xlsx, Parquet or JSON Lines file, a folder of Parquet files or of class folders of
        photos, or a pandas, Polars or Arrow table.
    target : str or list of str
        The column to predict, or several columns of numbers. A blank marks an unlabelled row. A
        folder of photos needs none.
    task : {"classification", "regression"}, optional
        Guessed from the target if not given.
    group : str, optional
        A column such as customer or patient. The bound is then about a new group.
    time : str, optional
        A column of dates or numbers. The model is then tested on later rows than it learned from.
    weight : str, optional
        A column that says how much each row counts.
    ignore : str or list of str, optional
        Columns to leave out.
    roles : dict, optional
        By column: "number", "date", "category", "text", "photo" or "ignore". Others are guessed.
    metric : str, optional
        What to bound: "error" (the default), "log_loss", "brier" or "auc" for classes; "rmse"
        (the default) or "mae" for numbers.
    positive : label, optional
        The class to be detected. Its false alarms and its recall get bounds.
    cost : dict or matrix, optional
        The cost of missing each class, as `{"bad": 5, "good": 1}`; or by true class and then by
        decision, as nested dicts or a matrix. The model then decides by least expected cost.
    max_fpr : float, optional
        Call a row `positive` only so readily that the false-alarm rate stays within this.
    max_error : float, optional
        Abstain as needed, so that the error rate of the rows answered stays within this.
    by : str or list of str, optional
        Also give results for each value of these columns, in `model.assessment.slices`.
    importance : bool
        Also measure what each column is worth, in `model.assessment.importance`.
    learners : str or list of str, optional
        The families to try in place of the default portfolio, by name or as `hanka.Rules(...)`.
        One classical learner alone is fitted as a textbook has it, with no blending.
    embed : bool or str
        Also read texts and photos with a pretrained encoder: the default, or one by its name on
        the Hugging Face hub or its folder. Or an `Autoencoder` or a `MaskedLM`, or its file.
    semi : str or list of str, optional
        How to use unlabelled rows: "spreading", "pseudo-labels", "consistency", "entropy", or
        "none". By default the first two are tried, and one is used if it shows a gain.
    unlabelled : path or table, optional
        More rows without labels.
    candidates : str, optional
        The mark between classes in a label such as `cat|dog`, which says that one of them is right.
    effort : {"standard", "fast", "best"}
        `best` goes on from the standard search: until `time_limit`, or else for three rounds.
    time_limit : float, optional
        Seconds after which to stop with the best model so far.
    seal : float or bool, optional
        The share of rows to keep for the bound. By default 15% if there are 2,000 or more.
    confidence : float
        The probability with which the bound holds.
    seed : int
        The same seed gives the same model. The sealed rows do not depend on it.
    n_jobs : int, optional
        The most cores to use. The model does not depend on it.
    cluster : str or distributed.Client, optional
        A Dask scheduler's address, or a client. Its workers then do the fitting, and can learn
        from Parquet files that are too large for any one of them.
    diagnose : bool
        Also set `model.diagnosis`, which is not saved, and measure the importance of up to 200
        columns: all that `hanka.write_report` can show.
    progress : callable, optional
        Called with the share of the search that is done.
    **reading
        `encoding`, `sheet`, `header_row`, `decimal` and `dates`, where a file leaves them open.

    Examples
    --------
    >>> table = {"size": [1.5, 2.5, 3.1, 7.2, 8.4, 9.9], "kind": list("sssLLL")}
    >>> model = fit(table, target="kind")
    >>> model.predict({"size": [2, 9]}).tolist(), model.bound.kind
    (['s', 'L'], 'approximate')
    """
    started = monotonic()
    options = Options(
        targets=as_targets(target, data), task=task, group=group, time=time, weight=weight,
        metric=metric, roles=as_roles(roles, ignore),
        learners=as_families(learners), effort=effort, time_limit=time_limit, seal=seal,
        embed=as_embedding(embed), confidence=confidence, seed=seed, n_jobs=n_jobs,
        by=as_names(by),
        semi=as_methods(semi), unlabelled=unlabelled, candidates=candidates, started=started,
        claims=DecisionOptions(positive=positive, cost=cost, max_fpr=max_fpr, max_error=max_error),
    )  # fmt: skip
    if options.finite_class:  # Its bound needs no sealed rows.
        options = replace(options, seal=False)
    options, sharded = replace(options, cluster=as_cluster(cluster)), None
    if options.cluster:
        from hanka.cluster.out_of_core import Sharded, too_large

        if (table := too_large(data, options.cluster)) is not None:
            sharded = Sharded(table, options.cluster, replace(options, cluster=None), reading)
    job, sealed, structure = sharded.prepared if sharded else prepare(data, options, reading)
    with job.options.running(timed=True) as runner:
        plan = sharded.plan if sharded else job.plan
        selection = search(job.data, job.folds, plan, runner, progress, refit=time is not None)
        model = build.freeze(job, selection, runner)
    model = sharded.remembering(model) if sharded else model
    if len(sealed):
        model = build.unseal(model, job, selection, sealed, structure)
    elif by:
        model = build.with_slices(model, job, selection)

    found, hurried = model.assessment.with_verdict(), selection.stopped or time_limit
    if importance or (diagnose and not hurried and len(job.schema.columns) <= REPORTED_COLUMNS):
        found = _with_importance(found, job, selection)
    model = replace(model, assessment=found)
    return _with_diagnosis(model, job, selection, bool(sharded)) if diagnose else model


def _with_importance(found: Assessment, job: Job, selection: Selection) -> Assessment:
    with job.options.running() as runner:
        if limit := job.options.time_limit:
            runner.deadline, runner.grace = job.options.started + limit, 0.2
        [ranked] = runner.in_time(lambda _: build.importance_of(job, selection, runner), [0])
    if ranked is None:
        return found.noting(Notice("time", "The time limit left no room to measure importance."))
    return replace(found, importance=ranked)


def _with_diagnosis(model: Model, job: Job, selection: Selection, sharded: bool) -> Model:
    """Add a diagnosis if one can be made. The model is never lost for want of one."""
    try:
        if selection.stopped or job.options.time_limit:
            raise HankaError("It would not keep to a time limit, or to Ctrl-C.")
        if sharded:
            raise HankaError("The table is too large for one worker.")
        with job.options.running() as runner:
            return replace(model, diagnosis=of_selection(job, selection, runner))
    except HankaError as error:
        notice = Notice("diagnosis", f"There is no diagnosis. {error}")
        return replace(model, assessment=model.assessment.noting(notice))
