"""What a sweep returns: its losses, and its best model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from hanka import charts
from hanka.arrays import Array
from hanka.errors import HankaError
from hanka.features.inputs import Inputs
from hanka.features.legend import Legend
from hanka.learners.bayesian import Posterior
from hanka.learners.family import Predictor, Setting
from hanka.model.explanation import Explanation, explain
from hanka.model.metrics import METRICS
from hanka.selection.blend import Blend
from hanka.workflows.matrices import as_matrix, column_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Fitted:
    """One family's model of a matrix. `predictor` holds its parameters."""

    predictor: Predictor
    classes_: Array | None
    _blend: Blend
    _names: list[str]
    _width: int
    _sparse: bool
    _flat: bool

    def predict(self, X: Any) -> Array:
        """Predict each row's class or numbers."""
        predicted = self._blend.predict(self._inputs(X))
        if self.classes_ is not None:
            return np.asarray(self.classes_[predicted.argmax(axis=1)])
        return predicted[:, 0] if self._flat else predicted

    def predict_proba(self, X: Any) -> Array:
        """Give each row's probability of each of `classes_`."""
        if self.classes_ is None:
            raise HankaError("A regression model gives no probabilities. Call predict.")
        return self._blend.predict(self._inputs(X))

    def band(self, X: Any, coverage: float = 0.95) -> tuple[Array, Array]:
        """Give the predictive band of a `bayesian` regression."""
        if not isinstance(self.predictor, Posterior) or self.classes_ is not None:
            raise HankaError("Only a bayesian regression has a predictive band.")
        reach = scipy.special.ndtri((1 + coverage) / 2) * self.predictor.spread(self._inputs(X))
        middle, reach = self.predict(X), reach[:, 0] if self._flat else reach
        return middle - reach, middle + reach

    def explain(self) -> Explanation | None:
        """Write out the weights or the rules, if the family has such."""
        targets = column_names(None, len(self._blend.offset), "y")
        outputs = targets if self.classes_ is None else self.classes_.tolist()
        return explain(self._blend, Legend(self._names or column_names(None, self._width)), outputs)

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
