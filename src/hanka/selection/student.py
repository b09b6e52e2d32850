"""One small model that imitates a blend: a few trees, alone or after a narrow network."""

from dataclasses import dataclass, replace

import numpy as np

from hanka.arrays import Array, Rows
from hanka.data.dataset import Dataset
from hanka.features.arithmetic import Arithmetic
from hanka.features.fragments import Fragments
from hanka.features.inputs import Inputs
from hanka.features.level_scores import LevelScores
from hanka.learners.boosting import Boosting, BoostingPredictor
from hanka.learners.engineered_boosting import EngineeredPredictor, Engineering, principal
from hanka.learners.family import Budget, Predictor
from hanka.learners.network import QuickNetwork
from hanka.losses import Squared

_NETWORK = QuickNetwork(width=96, depth=2, steps=5_000, epochs=40, pieces=6, dropout=0, decay=0.1)
_TREES = {
    "num_leaves": 24, "max_depth": 7, "learning_rate": 0.15, "min_data_in_leaf": 30,
    "bin_construct_sample_cnt": 10_000,
}  # fmt: skip
_ROUNDS, _FEW_OUTPUTS = 100, 4  # Each output needs its own trees, so more than these get none.
_MOST_COLUMNS, _MOST_WORDS = 120, 100
_JUDGING = 12  # One row in so many chooses between the two kinds of student.
_EDGE = 1.1  # Trees alone are quicker, so they may stray this many times as far from the teacher.
_SCORED_FROM, _MOST_FLAGS = 12, 60  # Levels from which a category is scored, and up to which kept.
_SCREENED_ROWS = 8_000


@dataclass(frozen=True)
class Sum(Predictor):
    """Several predictors, added up."""

    parts: tuple[Predictor, ...]

    def scores(self, inputs: Inputs) -> Array:
        return np.asarray(sum(part.scores(inputs) for part in self.parts))


def imitate(data: Dataset, usable: Rows, formulas: Array) -> Predictor:
    """Fit `data.y`, which holds a teacher's scores, from some columns and arithmetic on them."""
    z, loss = data.y, data.loss
    judging, rows = np.split(np.arange(len(data)), [len(data) // _JUDGING])
    engineering = _engineering(data, usable, formulas)
    monotone = None if data.monotone is None else data.directions[engineering.kept]
    data = replace(data, inputs=engineering(data.inputs), monotone=monotone)
    y = loss.predict(z)[:, -z.shape[1] :]
    network = _NETWORK.fit(replace(data, y=y), rows, 100, Budget())
    if z.shape[1] > _FEW_OUTPUTS:
        return EngineeredPredictor(engineering, network)

    def divergence(student: Predictor) -> float:
        scores = student.scores(data.inputs.take(judging))
        gaps = loss.value(y[judging], scores) - loss.value(y[judging], z[judging])
        return float(gaps @ data.weights[judging])

    weighted = replace(data, weights=_bent_weights(data))
    alone = _trees(weighted, z, rows, 2 * _ROUNDS)
    both = Sum((network, _trees(weighted, z - network.scores(data.inputs), rows, _ROUNDS)))
    chosen = alone if divergence(alone) <= _EDGE * divergence(both) else both
    return EngineeredPredictor(engineering, chosen)


def _bent_weights(data: Dataset) -> Array:
    """Weigh the rows. An error in log odds matters as much as the loss bends there."""
    z, loss, k = data.y, data.loss, data.y.shape[1]
    bends = np.broadcast_to(loss.hessian_product(z, z, np.eye(k)[:, None]), (k, *z.shape))
    bends = np.einsum("knk->n", bends)
    weights = data.weights * (bends + 0.05 * bends.mean())
    return np.asarray(weights / weights.mean())


def _trees(data: Dataset, scores: Array, rows: Rows, rounds: int) -> Predictor:
    """Fit scores by least squares."""
    loss, k = data.loss, data.y.shape[1]
    scores = loss.scores(loss.predict(scores)[:, -k:], 1e-12)  # Drops a shift of all classes.
    squared = replace(data, y=scores, loss=Squared())
    return Boosting(changes=_TREES).fit(squared, rows, rounds // k**0.5, Budget())


def _engineering(data: Dataset, usable: Rows, formulas: Array) -> Engineering:
    """Keep the columns that the teacher heeds most, score the levels, and flag telling words."""
    inputs, z = data.inputs, principal(data.y)
    if len(usable) > _MOST_COLUMNS:
        usable = _most_used(inputs.take(slice(_SCREENED_ROWS)), z[:_SCREENED_ROWS, :2], usable)
    scores = LevelScores.fit(inputs, usable[inputs.levels[usable] > _SCORED_FROM], z)
    texts = len(inputs.cells)
    words = (Fragments.fit(inputs, cell, z, _MOST_WORDS // texts) for cell in range(texts))
    kept = usable[inputs.levels[usable] <= _MOST_FLAGS]
    return Engineering(kept, (Arithmetic(formulas), scores, *words))


def _most_used(inputs: Inputs, z: Array, columns: Rows) -> Rows:
    own = Inputs(inputs.values[:, columns], inputs.levels[columns])
    changes = {"num_leaves": 32, "learning_rate": 0.2, "max_bin": 31}
    quick = Boosting(changes=changes | {"bin_construct_sample_cnt": 2_000})
    found = quick.fit(Dataset(own, z, np.ones(len(z)), Squared()), np.arange(len(z)), 30, Budget())
    assert isinstance(found, BoostingPredictor)
    uses = np.bincount(found.trees.features, minlength=len(columns))
    return np.sort(columns[np.argsort(-uses, kind="stable")[:_MOST_COLUMNS]])
