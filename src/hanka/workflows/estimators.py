"""`fit` as scikit-learn estimators, for pipelines and model selection."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn import utils
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hanka.arrays import Array, unmasked
from hanka.io.frames import adopt, to_frame
from hanka.learners.registry import Learners
from hanka.model.model import Model
from hanka.table import levels
from hanka.table.numbers import BLANKS
from hanka.table.raw import distinct_names
from hanka.tasks.decision_options import Costs
from hanka.tasks.decision_rules import ABSTAIN
from hanka.tasks.metrics import CLASSIFICATION, REGRESSION
from hanka.tasks.task import Chosen
from hanka.workflows.fit import fit


@dataclass(kw_only=True, repr=False, eq=False)
class _Estimator(BaseEstimator):  # type: ignore[misc]
    _task: ClassVar[str]
    __metadata_request__fit: ClassVar = {"groups": True}  # A claim is false without them.

    learners: Learners = None
    metric: Chosen = None
    monotone: Mapping[Any, int] | Sequence[int] | None = None
    test: Any = None
    folds: Any = None
    time: str | None = None
    roles: dict[str, str] | None = None
    independent: bool = False
    embed: bool | str = False
    effort: str = "standard"
    time_limit: float | None = None
    seal: float | bool | None = None
    confidence: float = 0.95
    seed: int = 0
    n_jobs: int | None = None

    def __sklearn_clone__(self) -> Self:
        """Keep an `embed` that has been fitted, which a clone of it would not be."""
        twin: Self = super().__sklearn_clone__()
        twin.embed = self.embed
        return twin

    def __sklearn_tags__(self) -> utils.Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _frame(self, X: Any, reset: bool) -> pl.DataFrame:
        """Take a frame with its own types, and anything else as a matrix of numbers."""
        if hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            checks = {"ensure_all_finite": "allow-nan", "ensure_min_samples": 3 if reset else 1}
            X = validate_data(self, unmasked(X), reset=reset, **checks).astype(np.float64)
        frame = to_frame(X)
        if reset:
            self._names = frame.columns
        frame.columns = self._names
        return frame

    def _fit(self, X: Any, y: Array, sample_weight: Any, groups: Any) -> Self:
        frame = self._frame(X, reset=True)
        utils.check_consistent_length(frame, y, sample_weight, groups)
        extra = {"y": y} if y.ndim == 1 else {f"y{j}": column for j, column in enumerate(y.T)}
        targets = list(extra)
        if sample_weight is not None:
            extra["weight"] = utils.column_or_1d(sample_weight, dtype=np.float64)
        if groups is not None:
            extra["group"] = np.asarray(groups)
        unused = distinct_names([*frame.columns, *extra])[frame.width :]
        names = dict(zip(extra, unused, strict=True))
        options = self._options()
        if not isinstance(self.monotone, Mapping | None):
            options["monotone"] = dict(zip(frame.columns, self.monotone, strict=True))
        if self.test is not None:
            options["test"] = self._frame(self.test[0], reset=False), self._labels(self.test[1])
        if not hasattr(X, "columns"):
            options["roles"] = dict.fromkeys(frame.columns, "number") | (self.roles or {})
        elif declared := adopt(X[:0], {}).categories & set(frame.columns):
            options["roles"] = dict.fromkeys(declared, "category") | (self.roles or {})
        self.model_ = fit(
            frame.hstack(to_frame({names[key]: values for key, values in extra.items()})),
            [names[target] for target in targets],
            task=self._task,
            weight=names.get("weight"),
            group=names.get("group"),
            missing={names[target]: [] for target in targets},  # Every label is one.
            **options,
        )
        self.bound_ = self.model_.bound
        return self

    def _options(self) -> dict[str, Any]:
        return dict(self.get_params(deep=False))

    def _labels(self, y: Any) -> Array:
        return np.asarray(y)

    @property
    def _model(self) -> Model:
        check_is_fitted(self, "model_")
        model: Model = self.model_
        return model if model.n_jobs == self.n_jobs else replace(model, n_jobs=self.n_jobs)


@dataclass(kw_only=True, repr=False, eq=False)
class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """hanka's blend as a scikit-learn classifier. The parameters are those of `hanka.fit`.

    Attributes
    ----------
    model_ : Model
    bound_ : Bound
    classes_ : ndarray

    Examples
    --------
    >>> X, y = [[0.1], [0.4], [0.5], [2.2], [2.3], [2.9]], ["a", "a", "a", "b", "b", "b"]
    >>> Classifier(learners=["logistic"]).fit(X, y).predict([[0.0], [3.0]]).tolist()
    ['a', 'b']
    """

    _task = CLASSIFICATION
    positive: Any = None
    cost: Costs | None = None
    max_fpr: float | None = None
    max_error: float | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the classes `y`. Rows with the same value in `groups` are never split."""
        y = utils.column_or_1d(_given(y), warn=True)
        utils.assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        # Labels that hanka would merge, or read as blanks, are distinct to scikit-learn.
        keys = {levels.key(label) for label in self.classes_.tolist()}
        self._coded = len(keys - BLANKS) < len(self.classes_)
        return self._fit(X, codes if self._coded else y, sample_weight, groups)

    def predict_proba(self, X: Any) -> Array:
        """Give each row's probability of each of `classes_`."""
        model, rows = self._model, self._frame(X, reset=False)
        probabilities = np.zeros((len(rows), len(self.classes_)))
        probabilities[:, self._places()] = model.predict_proba(rows)
        return probabilities

    def predict(self, X: Any) -> Array:
        """Give each row's class by the decision rule, or None where that abstains."""
        model, rows = self._model, self._frame(X, reset=False)
        labels = self.classes_[self._places()][
            decided := model.rule.decide(model.predict_proba(rows))
        ]
        return np.asarray(
            labels
            if self.max_error is None
            else np.where(decided == ABSTAIN, np.array(None), labels)
        )

    def _places(self) -> list[int]:
        """Find the model's classes among `classes_`."""
        places = {
            levels.key(label): i for i, label in enumerate(self._labels(self.classes_).tolist())
        }
        return [places[levels.key(label)] for label in self.model_.classes_.tolist()]

    def _labels(self, y: Any) -> Array:
        return np.asarray(self.classes_.searchsorted(y) if self._coded else y)

    def _options(self) -> dict[str, Any]:
        def own(given: Any) -> Any:
            if isinstance(given, Mapping):
                return {self._labels(label).item(): own(cost) for label, cost in given.items()}
            return given

        positive = None if self.positive is None else self._labels(self.positive).item()
        return super()._options() | {"positive": positive, "cost": own(self.cost)}


@dataclass(kw_only=True, repr=False, eq=False)
class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """hanka's blend as a scikit-learn regressor. The parameters are those of `hanka.fit`.

    Attributes
    ----------
    model_ : Model
    bound_ : Bound
    """

    _task = REGRESSION
    exposure: str | int | None = None

    def __sklearn_tags__(self) -> utils.Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn one column of numbers `y`, or several. Rows of one of `groups` are never split."""
        y = utils.check_array(_given(y), ensure_2d=False, dtype=np.float64, input_name="y")
        self._shape = (-1, *y.shape[1:])
        return self._fit(X, y, sample_weight, groups)

    def predict(self, X: Any) -> Array:
        """Predict each row's numbers."""
        return self._model.predict(self._frame(X, reset=False)).reshape(self._shape)


def _given(y: Any) -> Any:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    return unmasked(y)
