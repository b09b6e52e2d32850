"""Training and held-out loss along one family's path."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from hanka import charts
from hanka.arrays import Array, Split
from hanka.classic.path_losses import SPLITS_AT_ONCE, PathScorer
from hanka.classic.validation import as_classes, as_matrix, check_lengths, column_names
from hanka.data.dataset import Dataset
from hanka.errors import HankaError, OptionError, quote, some
from hanka.features.feature_names import FeatureNames
from hanka.features.inputs import Inputs
from hanka.imports import late
from hanka.learners.bayesian import Posterior
from hanka.learners.family import Family, Predictor, Setting
from hanka.learners.registry import find_family
from hanka.messages import term
from hanka.model.explanation import Explanation, explain
from hanka.options import Options
from hanka.runner.threads import running
from hanka.selection.blend import Blend
from hanka.table import limits
from hanka.tasks.classification import Classification
from hanka.tasks.inference import guess_array_task, stated_task
from hanka.tasks.metrics import CLASSIFICATION, METRICS, require_usual
from hanka.tasks.regression import Regression
from hanka.tasks.task import Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Fitted:
    """One family's model of a matrix. `predictor` holds its parameters."""

    predictor: Predictor
    _task: Task
    _blend: Blend
    _names: list[str]
    _width: int
    _sparse: bool
    _shape: tuple[int, ...]
    """Of one row's target."""

    @property
    def classes_(self) -> Array | None:
        """The labels, if there are any."""
        return getattr(self._task, "classes", None)

    def predict(self, X: Any) -> Array:
        """Predict each row's class or numbers."""
        return self._task.answers(self._blend.predict(self._inputs(X))).reshape(-1, *self._shape)

    def predict_proba(self, X: Any) -> Array:
        """Give each row's probability of each of `classes_`."""
        self._task.require("predict_proba")
        return self._blend.predict(self._inputs(X))

    def band(self, X: Any, coverage: float = 0.95) -> tuple[Array, Array]:
        """Give the predictive band of a `bayesian` regression."""
        self._task.require("band")
        if not isinstance(self.predictor, Posterior):
            raise HankaError("Only a bayesian regression has a predictive band.")
        reach = scipy.special.ndtri((1 + coverage) / 2) * self.predictor.spread(self._inputs(X))
        middle, reach = self.predict(X), reach if self._shape else reach[:, 0]
        return middle - reach, middle + reach

    def explain(self) -> Explanation | None:
        """Write out the weights or the rules, if the family has such."""
        names = FeatureNames(self._names or column_names(None, self._width))
        return explain(self._blend, names, self._task)

    def _inputs(self, X: Any) -> Inputs:
        X = as_matrix(X, width=self._width, sparse=self._sparse)
        return Inputs.of_numbers(scipy.sparse.csr_array(X) if self._sparse else X)

    def __repr__(self) -> str:
        return f"<hanka {self._blend.members[0].name}, {self._blend.members[0].setting}>"


@dataclass(frozen=True, kw_only=True, eq=False)
class Sweep:
    """The losses along a path, each a mean over the splits.

    Attributes
    ----------
    values : ndarray
    test_loss : ndarray
        Its least is flattered by having been chosen. `hanka.fit` gives a bound.
    train_loss : ndarray
        Worked out when it is first asked for.
    split_loss : ndarray of shape (splits, values)
    best
        The first value with the least test loss.
    model : Fitted
        Trained on all the rows at `best`.
    """

    setting: str
    metric: str
    values: Array
    test_loss: Array
    split_loss: Array = field(repr=False)
    best: Setting
    model: Fitted
    _train_loss: Callable[[], Array] = field(repr=False)

    @cached_property
    def train_loss(self) -> Array:
        """The loss on the rows that trained."""
        return self._train_loss()

    def plot(self) -> "Figure":
        """Draw both losses against the values; for a polynomial, at the best penalty."""
        figure, [axes] = charts.panels(1)
        values, best, shown = self.values, self.best, np.arange(len(self.values))
        if values.ndim == 2:
            values, best, shown = values[:, 0], best[0], np.flatnonzero(values[:, 1] == best[1])
        shown = shown[values[shown].argsort()]
        charts.path(axes, values[shown], self.train_loss[shown], self.test_loss[shown], best)
        if 0 < 100 * values.min() <= values.max():
            axes.set_xscale("log")
        charts.label(axes, self.setting, METRICS[self.metric].label)
        return figure


def sweep(
    X: Any,
    y: Any,
    learner: str = "ridge",
    values: Iterable[Setting] | None = None,
    cv: Any = 5,
    *,
    task: str | None = None,
    metric: str | None = None,
    groups: Any = None,
    sample_weight: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
    **options: Any,
) -> Sweep:
    """Cross-validate one family at every value of its setting, sharing the work among them.

    Parameters
    ----------
    X : array, sparse matrix or frame of numbers
        It is used as it is: not scaled, and with no blanks.
    y : array
    learner : str
        A family. Here `kernel` is `kernel_ridge`, whose distance is that of `X`.
    values : list, optional
        Of the family's setting. By default the family chooses.
    cv : int, scikit-learn splitter or list of (train, test)
        A number of folds means what it does in scikit-learn: they are not shuffled.
    task : str, optional
        `classification` or `regression`. By default, words and truth values are classes, as are up
        to 20 distinct integers unless the learner is a least-squares one.
    metric : str, optional
        "error" (the default), "log_loss", "brier" or "auc"; "mse" (the default), "rmse" or "mae".
    groups, sample_weight : array, optional
    seed, n_jobs : int, optional
    **options
        The family's own, such as `gamma`, `kind`, `averaged` or `prune`.

    Examples
    --------
    >>> X = np.linspace(-1, 1, 60)
    >>> found = sweep(X, X**3 - X + 0.01 * np.sin(1e3 * X), "polynomial", range(1, 9))
    >>> found.best, found.model.predict([0.5]).round(2)
    (3, array([-0.38]))
    """
    family = _family("kernel_ridge" if learner == "kernel" else learner, options)
    settings = () if values is None else _settings(family, values)
    stated = stated_task(Options(task=task, metric=metric, seed=seed, n_jobs=n_jobs))
    task = stated or guess_array_task(np.asarray(y), family.needs_classes, family.output == "means")
    objective, truth, shape = _task_and_truth(task, y, metric)
    data = _dataset(X, truth, objective, sample_weight, family.takes_sparse, seed)
    scorer = objective.metric
    if reason := family.declines(data):
        raise HankaError(
            "The learner {name} cannot be used: {reason}.", name=family.name, reason=term(reason)
        )

    path_scorer = PathScorer(family, data, truth, scorer)
    splits = _splits(cv, data, objective.strata(truth), groups)
    with running(n_jobs) as runner:
        first = family.path(data, splits[:SPLITS_AT_ONCE], runner, settings)
        split_loss = path_scorer.losses(splits, first.settings, runner, first)
        test_loss = split_loss.mean(axis=0)
        best = first.settings[at := int(np.nan_to_num(test_loss, nan=np.inf).argmin())]
        everything = np.flatnonzero(data.weights)
        predictor = first.refit(best) if first.refit else family.fit(data, everything, best, runner)

    def train_loss() -> Array:
        with running(n_jobs) as runner:
            on_itself = [(train, train) for train, _ in splits]
            return np.asarray(path_scorer.losses(on_itself, first.settings, runner).mean(axis=0))

    weight = float(path_scorer.temperature(first, splits, slice(at, at + 1))[0])
    offset, sparse = np.full(data.y.shape[1], -weight * family.neutral(data)), data.inputs.sparse
    blend = Blend.of_one(family.name, family.describe(best), predictor, weight, data.loss, offset)
    width = (data.inputs.values if sparse is None else sparse).shape[1]
    model = Fitted(predictor, objective, blend, list(data.names), width, sparse is not None, shape)
    return Sweep(
        setting=family.setting,
        metric=scorer.name,
        values=np.array(first.settings),
        test_loss=test_loss,
        split_loss=split_loss,
        best=best,
        model=model,
        _train_loss=train_loss,
    )


def _task_and_truth(name: str, y: Any, metric: str | None) -> tuple[Task, Array, tuple[int, ...]]:
    """Also give the shape of one row's target."""
    require_usual(metric, "sweep")
    if name == CLASSIFICATION:
        classes, truth = as_classes(y)
        limits.check(len(classes), limits.CLASSES, "classes")
        return Classification.of(classes.tolist(), metric), truth, ()
    truth = as_matrix(y, "y")
    names = column_names(None, truth.shape[1], "y")
    return Regression.of(names, metric or "mse"), truth, np.shape(y)[1:]


def _dataset(
    X: Any, truth: Array, task: Task, sample_weight: Any, sparse: bool, seed: int
) -> Dataset:
    matrix, weights = as_matrix(X, sparse=sparse), np.ones(len(truth))
    loss, y = task.of(task.outputs).loss, task.encode(truth)  # The metric only measures.
    if sample_weight is not None:
        weights = as_matrix(sample_weight, "sample_weight", 1)[:, 0]
    check_lengths(matrix, y, weights)
    if weights.min() < 0 or not weights.any():
        raise OptionError("Weights should be 0 or more, and not all 0.")
    names = column_names(X, matrix.shape[1] if isinstance(matrix, np.ndarray) else 0)
    return Dataset(Inputs.of_numbers(matrix), y, weights, loss, seed, True, tuple(names))


def _family(learner: str, options: dict[str, Any]) -> Family:
    _, family = find_family(learner)
    if family.is_code:
        raise OptionError("sweep takes hanka's own families. For an estimator, call diagnose.")
    known = list(vars(family))
    if unknown := set(options) - set(known):
        raise OptionError(
            "{name} has no option {option}. It has {known}.",
            name=family.name, option=quote(min(unknown)), known=some(known) or term("none"),
        )  # fmt: skip
    return replace(family, **options) if options else family  # type: ignore[type-var]


def _settings(family: Family, values: Iterable[Setting]) -> tuple[Setting, ...]:
    try:
        array = np.array(list(values))
        pairs = family.name == "polynomial" and array.shape[1:] == (2,)
        fits = array.size and (array.ndim == 1 or pairs) and np.isfinite(array).all()
    except (TypeError, ValueError):
        fits = False
    if not fits or array.min() < family.least or (family.least and (array % 1).any()):
        kind = (
            term("whole numbers of {least} or more", least=family.least)
            if family.least
            else term("numbers of 0 or more")
        )
        raise OptionError(
            "The values of {name}, its {setting}, should be {kind}.",
            name=family.name, setting=term(family.setting), kind=kind,
        )  # fmt: skip
    if pairs:
        return tuple((int(d) if d % 1 == 0 else d, p) for d, p in array.tolist())
    return tuple(array.tolist())


def _splits(cv: Any, data: Dataset, strata: Array, groups: Any) -> list[Split]:
    """Ask scikit-learn for the splits, and leave out rows that have no weight."""
    selection, n = late("sklearn.model_selection"), len(data)
    most = 10**8 // n + 20
    try:
        if groups is not None and isinstance(cv, int):
            cv = selection.GroupKFold(cv)
        splitter = selection.check_cv(cv, strata, classifier=bool(strata.any()))
        found: Iterator[Split] = splitter.split(np.empty((n, 0)), strata, groups)
        positions = np.arange(n, dtype=np.int32)
        given = [(positions[train], positions[test]) for train, test in islice(found, most + 1)]
    except (ValueError, IndexError) as error:
        raise OptionError("Cannot split the rows: {cause}", cause=error) from None
    if len(given) > most:
        raise OptionError("There are too many splits of {n} rows to hold. Use fewer folds.", n=n)

    def counted(rows: Array) -> Array:
        return rows if data.weights.all() else rows[data.weights[rows] > 0]

    splits = [(counted(train), counted(test)) for train, test in given]
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise OptionError("Each split needs rows to train on and rows to test on.")
    return splits
