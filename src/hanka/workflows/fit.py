"""The main job: a table in; a model and a bound on its error out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from hanka.audit.audit import audit
from hanka.data.examples import read_examples
from hanka.data.labels import open_test
from hanka.data.sealing import split
from hanka.data.training_set import encode
from hanka.diagnosis.decomposition import diagnose_selection
from hanka.errors import HankaError, OptionError
from hanka.evaluation.calibration import calibrate
from hanka.forecasting.offer import offer_forecast
from hanka.forking import fork_safe
from hanka.io.source import Source
from hanka.learners.registry import Learners
from hanka.messages import notice, term
from hanka.model.build import assess_model, predict_test, with_importance
from hanka.model.model import Model
from hanka.model.provenance import Provenance
from hanka.options import Options
from hanka.runner.threads import running
from hanka.schema.schema import Schema
from hanka.selection.distillation import distil
from hanka.selection.joint import search_targets
from hanka.selection.portfolio import finite_class
from hanka.selection.search import Selection
from hanka.selection.trials import Progress
from hanka.table.raw import RawTable, Reading
from hanka.tasks.decision_options import Costs
from hanka.tasks.metrics import require_usual
from hanka.tasks.task import Chosen
from hanka.workflows.forecast import fit_forecaster
from hanka.workflows.resources import Embed, Resources, resolve

if TYPE_CHECKING:
    from hanka.cluster.out_of_core import OutOfCore

REPORTED_COLUMNS = 200  # Past this many, importance takes too long to come unasked.


@fork_safe
def fit(
    data: Source,
    target: Any = None,
    *,
    task: str | None = None,
    group: str | None = None,
    time: str | None = None,
    horizon: int | None = None,
    series: str | Sequence[str] | None = None,
    known: str | Sequence[str] | None = None,
    independent: bool = False,
    weight: str | None = None,
    exposure: str | None = None,
    ignore: str | Sequence[str] | None = None,
    roles: Mapping[str, str] | None = None,
    metric: Chosen = None,
    test: Source = None,
    folds: Any = None,
    positive: Any = None,
    cost: Costs | None = None,
    max_fpr: float | None = None,
    max_error: float | None = None,
    by: str | Sequence[str] | None = None,
    importance: bool = False,
    monotone: Mapping[str, int] | None = None,
    learners: Learners = None,
    embed: Embed = False,
    semi: bool | str | Sequence[str] | None = None,
    unlabelled: Source = None,
    candidates: str | None = None,
    compact: bool = False,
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
        A file such as CSV, xlsx, Parquet or JSON, a folder of parts or of class folders of photos,
        a pandas, Polars or Arrow table, or a 2-D array.
    target : str, list of str, or array
        The column to predict, or several columns of numbers, or the labels themselves. A blank
        marks an unlabelled row. A folder of photos needs none.
    task : str, optional
        `classification` or `regression`. Guessed from the target if not given.
    group : str, optional
        A column such as customer or patient. The bound is then about a new group.
    time : str, optional
        A column of dates or numbers. The model is then tested on later rows than it learned from.
    horizon : int, optional
        Forecast so many steps of `time` past the last row. The model is then a `Forecaster`.
    series : str or list of str, optional
        For a forecast, the columns that name each series, such as a store.
    known : str or list of str, optional
        For a forecast, the columns whose coming values you will know, such as a promotion. Of the
        others, only the past is used. By default they are guessed, and the model says which.
    independent : bool
        Vouch that no row depends on another. By default hanka looks for near copies, repeated
        entities and drift in time, and if it finds any, gives two `bounds`.
    weight : str, optional
        A column that says how much each row counts.
    exposure : str, optional
        A column to which predictions are proportional, such as the years that a policy ran. The
        metric is then "poisson" unless another is named.
    ignore : str or list of str, optional
        Columns to leave out.
    roles : dict, optional
        By column: "number", "date", "category", "text", "photo" or "ignore". Others are guessed.
    metric : str or callable, optional
        What to aim at and to bound. For classes: "error" (the default), "log_loss", "brier", "auc",
        "average_precision", "f1" or "balanced_error". For numbers: "rmse" (the default), "mae",
        "mape", "rmsle", "poisson", "tweedie" or such as "quantile:0.9". Or a function of the truth
        and the predictions (for classes, probabilities) that gives a loss, for each row or for all.
    test : path or table, or a pair (X, y), optional
        Held-out rows that take the place of the sealed ones, so that every other row trains.
    folds : str, int or splitter, optional
        A column that names each row's fold, the number of folds, or a splitter of scikit-learn.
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
    monotone : dict, optional
        By column of numbers, 1 if the prediction may never fall as it rises, and -1 if never rise.
        For two classes, that is the probability of `positive`, or else of the second in order.
    learners : str or list, optional
        What to try in place of the default portfolio, which is "default": families by name,
        `hanka.Rules(...)`, or scikit-learn estimators.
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
    compact : bool
        End with one small model that imitates the blend, with its own bound. It is quick, and can
        be exported. Its file holds every level of a category in clear.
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
        `missing` lists more spellings of a blank, such as `[-999, "n.d."]`, which the model keeps.

    Returns
    -------
    Model
        With a `horizon`, a `Forecaster`.

    Examples
    --------
    >>> table = {"size": [1.5, 2.5, 3.1, 7.2, 8.4, 9.9], "kind": list("sssLLL")}
    >>> model = fit(table, target="kind")
    >>> model.predict({"size": [2, 9]}).tolist(), model.bound.kind
    (['s', 'L'], 'approximate')
    """
    options = resolve(Options.among(locals()))
    if finite_class(options):  # Its bound needs no sealed rows.
        options = replace(options, seal=False)
    resources = Resources.of(options)
    if options.horizon is not None:
        return fit_forecaster(data, target, options, reading, resources)
    if resources.cluster:
        from hanka.cluster.out_of_core import OutOfCore

        if table := OutOfCore.of(data, resources.cluster, reading):
            resources = replace(resources, cluster=None)  # The families that need it have it.
            return _fit_out_of_core(table, target, options, resources, diagnose, progress)

    examples = read_examples(data, target, options, reading)
    provenance = Provenance.of(data, examples.table, options, reading)
    examples = audit(examples, options)
    train, sealed = split(examples, options)
    training = encode(train, options, resources.deadline)
    given = None if test is None else _test_rows(test, training.schema, reading)
    with resources.search_runner(options) as runner:
        selection = search_targets(training, options, runner, progress)
        if options.compact:
            with running(options.n_jobs) as unhurried:
                is_sealed = len(sealed) > 0 or given is not None
                effort = "fast" if options.time_limit else options.effort
                selection = distil(selection, is_sealed, effort, unhurried)
        held_out = sealed if given is None else predict_test(selection, given, options.n_jobs)
        calibration = calibrate(selection, held_out, options, runner)
    model = assess_model(selection, calibration, options).made_from(provenance)
    offers = offer_forecast(examples, model.schema)
    model = replace(model, assessment=model.assessment.noting(*offers))

    model = _with_importance(model, selection, options, resources, diagnose)
    return _with_diagnosis(model, selection, options, resources) if diagnose else model


def _test_rows(test: Any, schema: Schema, reading: Reading) -> RawTable:
    """Open them before the search, so that none is spent on a file that cannot test it."""
    table = open_test(test, schema.target.names, schema.reading(reading))
    table.require(schema.names)
    return table


def _fit_out_of_core(
    table: "OutOfCore",
    target: str | Sequence[str] | None,
    options: Options,
    resources: Resources,
    diagnose: bool,
    progress: Progress | None,
) -> Model:
    """Take the same steps with only the labels here, and a sample of the other columns."""
    require_usual(options.metric, "A table that is too large for one worker")
    for name in ("exposure", "test", "folds", "monotone", "compact"):
        if getattr(options, name) is not getattr(Options, name):
            raise OptionError(
                "--{name} is not for a table that is too large for one worker.", name=name
            )
    train, sealed = split(table.audit(table.read_labels(target, options), options), options)
    training, sealed = table.encode(train, sealed, options)
    with resources.search_runner(options) as runner:
        selection = table.search(train, training, options, runner, progress)
        calibration = calibrate(selection, sealed, options, runner)
    model = assess_model(selection, calibration, options)

    model = _with_importance(model, selection, options, resources, diagnose)
    return _no_diagnosis(model, "The table is too large for one worker.") if diagnose else model


def _with_importance(
    model: Model, selection: Selection, options: Options, resources: Resources, reported: bool
) -> Model:
    hurried, columns = selection.stopped_early or options.time_limit, len(model.schema.columns)
    if not (options.importance or (reported and not hurried and columns <= REPORTED_COLUMNS)):
        return model
    with resources.runner(replace(resources.deadline, grace=0.2)) as runner:
        return with_importance(model, selection, runner)


def _with_diagnosis(
    model: Model, selection: Selection, options: Options, resources: Resources
) -> Model:
    """Add a diagnosis if one can be made. The model is never lost for want of one."""
    if selection.stopped_early or options.time_limit:
        return _no_diagnosis(model, "It would not keep to a time limit, or to Ctrl-C.")
    if options.compact:
        return _no_diagnosis(model, "It would be of the full blend. Leave out --compact for that.")
    training = selection.training
    if training.exposure is not None or (
        training.task.metric.loss and not training.task.metric.is_usual
    ):
        return _no_diagnosis(
            model, "Bias and variance are of squared errors, and this model is not."
        )
    selection = replace(selection, training=replace(training, task=model.objective))
    try:
        return replace(model, diagnosis=diagnose_selection(selection, options, resources.runner))
    except HankaError as error:
        return _no_diagnosis(model, error.message)


def _no_diagnosis(model: Model, why: str) -> Model:
    return replace(
        model, assessment=model.assessment.noting(notice("diagnosis.none", why=term(why)))
    )
