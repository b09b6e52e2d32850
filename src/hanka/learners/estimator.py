"""A user's own scikit-learn estimator, as one more family."""

from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows, Splits
from hanka.data.dataset import Dataset, standard_encoding
from hanka.data.target_scale import TargetScale
from hanka.data.training_set import TrainingSet
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Encoding
from hanka.features.row_vectorizer import Field, own_values
from hanka.features.table_encoder import TableEncoder
from hanka.imports import late
from hanka.learners.family import Budget, Family, Path, Predictor, Setting, Settings
from hanka.schema.columns import CellColumn
from hanka.tasks.task import Task

_FLOOR = 1e-6


@dataclass(frozen=True)
class _Frame(Encoding):
    """The user's columns, by their names and in their types: for pandas, if it is installed."""

    fields: tuple[Field, ...]
    places: tuple[int, ...]

    def __call__(self, inputs: Inputs) -> Any:
        pairs = zip(self.fields, self.places, strict=True)
        columns = [own.write(inputs.values[:, at], within=False) for own, at in pairs]
        if not find_spec("pandas"):
            return pl.DataFrame(columns)
        return late("pandas").DataFrame({cells.name: cells.to_numpy() for cells in columns})


@dataclass(frozen=True)
class _Numbers(Encoding):
    """The user's columns, if all are numbers with no blank; or else another encoding of them."""

    width: int
    encoding: Encoding | None = None

    def __call__(self, inputs: Inputs) -> Array:
        own = Inputs(inputs.values[:, : self.width], inputs.levels[: self.width])
        return self.encoding(own) if self.encoding else np.nan_to_num(own.values)


@dataclass(frozen=True)
class EstimatorPredictor(Predictor):
    """A fitted estimator. It is code."""

    estimator: Any
    encoding: Encoding
    task: Task
    scale: TargetScale
    least: float
    """Of a prediction, where the loss takes its log."""

    def scores(self, inputs: Inputs) -> Array:
        if not len(inputs):
            return np.zeros((0, len(self.scale.centre)))
        predicted = self.task.predicted_by(self.estimator, self.encoding(inputs))
        return self.scale.scores(np.maximum(predicted, self.least), _FLOOR)


@dataclass(frozen=True, eq=False)
class Estimator(Family):
    """It learns the target in the user's units, and has one setting: its own."""

    setting = "setting"
    calibrated = is_code = True
    portable = False
    estimator: Any
    task: Task | None = field(default=None, repr=False)
    encoding: Encoding | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        last = self.estimator.steps[-1][1] if hasattr(self.estimator, "steps") else self.estimator
        object.__setattr__(self, "name", type(last).__name__)

    def bound_to(self, training: TrainingSet) -> Self:
        """Settle what it is shown. One that picks or encodes columns gets them as they are."""
        inputs, rows = training.dataset.inputs, training.examples
        slots = TableEncoder(training.schema.columns).slots
        encoding: Encoding = _Numbers(rows.inputs.values.shape[1])
        if any(map(_reads_columns, self.estimator.get_params().values())):
            slots = [slot for slot in slots if not isinstance(slot.column, CellColumn)]
            values = own_values(training.schema.columns, rows.inputs).T
            by_name = dict(zip(training.schema.names, values, strict=True))
            fields = (Field.fit(s.column, by_name[s.column.name], rows.table) for s in slots)
            encoding = _Frame(tuple(fields), tuple(slot.features.start for slot in slots))
        elif inputs.levels.any() or np.isnan(inputs.values).any():
            encoding = _Numbers(len(inputs.levels), standard_encoding(replace(inputs, sparse=None)))
        return replace(self, task=training.task, encoding=encoding)

    def minimises(self, data: Dataset) -> bool:
        return True

    def describe(self, setting: Setting) -> str:
        return "as given"

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        fitted = budget.map(lambda split: self.fit(data, split[0], 0, budget), splits)
        pairs = zip(fitted, splits, strict=True)
        scores = [own.scores(data.inputs.take(test))[None] for own, (_, test) in pairs]
        return Path((0,), scores, stand_in=lambda _: fitted[-1])

    def fit(self, data: Dataset, rows: Rows, setting: Setting, budget: Budget) -> Predictor:
        task, encoding, scale = self.task, self.encoding, data.target_scale
        assert task is not None and encoding is not None and scale is not None  # noqa: PT018
        budget.check()
        targets, weights = scale.restore(data.y[rows]), data.weights[rows]
        estimator = prepared(self.estimator, task, data.seed, replace_own=False)
        takes_weights = late("sklearn.utils.validation").has_fit_parameter
        weighs = np.ptp(weights) > 0 and takes_weights(estimator, "sample_weight")
        more = {"sample_weight": weights} if weighs else {}
        estimator.fit(encoding(data.inputs.take(rows)), task.labels_for_estimator(targets), **more)
        least = 0.1 * targets[targets > 0].min() if task.metric.least_truth >= 0 else -np.inf
        return EstimatorPredictor(estimator, encoding, task, scale, least)


def prepared(estimator: Any, task: Task, seed: int, replace_own: bool) -> Any:
    """Clone an estimator, with a seed wherever it takes one.

    It learns classes as codes, which every library takes, so its options must name them so too.
    """
    twin, changed = late("sklearn.base").clone(estimator), dict[str, Any]()
    codes = {label: code for code, label in enumerate(task.outputs)}
    for name, own in twin.get_params().items():
        if name.endswith("random_state") and (replace_own or own is None):
            changed[name] = seed
        elif name.endswith("class_weight") and isinstance(own, dict) and own.keys() <= codes.keys():
            changed[name] = {codes[label]: weight for label, weight in own.items()}
    return twin.set_params(**changed)


def _reads_columns(part: Any) -> bool:
    return type(part).__name__.endswith(("ColumnTransformer", "Encoder", "TableVectorizer"))
