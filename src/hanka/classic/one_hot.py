"""Any regressor as a classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from hanka import losses
from hanka.arrays import Array
from hanka.classic.validation import as_classes
from hanka.selection.blend_weights import fit_temperature


class OneHotClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Regress on one-hot labels, then take softmax(outputs / temperature).

    Outputs near 0 and 1 make a timid softmax, so the temperature is fitted on `cv` folds.

    Attributes
    ----------
    regressor_ : estimator
    temperature_ : float
    classes_ : ndarray

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> X = [[0.0], [1], [2], [3], [4], [5]]
    >>> model = OneHotClassifier(LinearRegression()).fit(X, list("aaabbb"))
    >>> model.predict([[0.5]]).item(), model.outputs_of(model.predict_proba([[2.5]])).round(6)
    ('a', array([[0.5, 0.5]]))
    """

    def __init__(self, regressor: Any, cv: int = 5) -> None:
        self.regressor = regressor
        self.cv = cv

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the regressor, and the temperature on rows that it has not seen."""
        self.classes_, codes = as_classes(y)
        targets, regressor = losses.one_hot(codes, len(self.classes_)), clone(self.regressor)
        if not get_tags(regressor).target_tags.multi_output:
            regressor = MultiOutputRegressor(regressor)
        folds = KFold(min(self.cv, len(codes)), shuffle=True, random_state=0)
        outputs = cross_val_predict(regressor, X, targets, cv=folds)
        weights = np.ones(len(codes))
        self.temperature_ = 1 / fit_temperature(outputs, targets, weights, losses.Softmax())
        self.regressor_ = regressor.fit(X, targets)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Give each row's probability of each of `classes_`."""
        check_is_fitted(self)
        return losses.softmax(self.regressor_.predict(X) / self.temperature_)

    def predict(self, X: Any) -> Array:
        """Give each row's most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def outputs_of(self, probabilities: Any) -> Array:
        """Go back from probabilities to the regressor's outputs, taken to sum to 1 in each row."""
        scores = losses.inverse_softmax(probabilities)
        return np.asarray(self.temperature_ * scores + 1 / len(self.classes_))
