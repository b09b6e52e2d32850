"""Extremely randomised trees, grown by scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hanka.archive import stored
from hanka.arrays import Array, Rows, Split
from hanka.features.dense import Scaled
from hanka.features.inputs import Inputs
from hanka.learners.family import Budget, Dataset, Family, Path, Predictor
from hanka.learners.trees import Trees
from hanka.losses import ClassLoss, Loss

TUNE: dict[str, Any] = {}


@stored("predictor.forest")
@dataclass(frozen=True)
class Averaged(Predictor):
    """The mean of deep trees."""

    encoding: Scaled
    trees: Trees
    loss: Loss

    def scores(self, inputs: Inputs) -> Array:
        return _scores(self.loss, self.trees(self.encoding(inputs)))


@dataclass(frozen=True)
class Forest(Family):
    """A forest; the setting is the fewest rows in a leaf."""

    name = "forest"
    setting = "rows in a leaf"
    trees: int = 40
    """In each fold. A refit has as many as three folds."""

    def declines(self, data: Dataset) -> str | None:
        return None if data.scaled[1].size else "no column varies"

    def path(
        self, data: Dataset, splits: Sequence[Split], budget: Budget, settings: Sequence[float] = ()
    ) -> Path:
        encoding, X = data.scaled
        # Leaves grow with the table, so that the model stays a few tens of megabytes.
        settings = tuple(settings) or (
            max(TUNE.get("leaf", 1), len(data) * (4 + data.y.shape[1]) // 30_000),
        )

        def run(split: Split) -> tuple[list[Trees], Array]:
            forests = [self._grow(data, split[0], leaf, budget) for leaf in settings]
            return forests, np.array([_scores(data.loss, trees(X[split[1]])) for trees in forests])

        runs = budget.map(run, splits)

        def fitted(setting: float) -> list[Predictor]:
            at = settings.index(setting)
            return [Averaged(encoding, forests[at], data.loss) for forests, _ in runs]

        return Path(settings, [scores for _, scores in runs], fitted)

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        return Averaged(data.scaled[0], self._grow(data, rows, setting, Budget()), data.loss)

    def _grow(self, data: Dataset, rows: Rows, leaf: float, budget: Budget) -> Trees:
        from sklearn import config_context
        from sklearn.tree import ExtraTreeRegressor

        X, y = np.asfortranarray(data.scaled[1][rows]), data.y[rows]
        share = TUNE.get("share", lambda d, c: max(d**-0.5, 0.3 if c else 0.5))(
            X.shape[1], data.loss.for_classes
        )
        state = np.random.RandomState([data.seed, int(rows.sum()) % 2**32])
        grown = []
        with config_context(skip_parameter_validation=True):
            for _ in range(self.trees):
                budget.check()
                tree = ExtraTreeRegressor(
                    min_samples_leaf=int(leaf), max_features=share, random_state=state
                )
                grown.append(tree.fit(X, y, data.weights[rows], check_input=False).tree_)
        return _flatten(grown)


def _scores(loss: Loss, means: Array) -> Array:
    return (
        loss.scores(means, floor=TUNE.get("floor", 0.01)) if isinstance(loss, ClassLoss) else means
    )


def _flatten(grown: list[Any]) -> Trees:
    """Number scikit-learn's nodes and leaves apart, and divide the leaves to give a mean."""

    def joined(name: str) -> Array:
        return np.concatenate([getattr(tree, name) for tree in grown])

    sizes = np.array([tree.node_count for tree in grown])
    roots = np.cumsum(sizes) - sizes
    children = np.column_stack([joined("children_left"), joined("children_right")])
    inner = children[:, 0] >= 0
    references = np.where(inner, np.cumsum(inner) - 1, -np.cumsum(~inner))
    leaves = np.concatenate([tree.value[tree.children_left < 0, :, 0] for tree in grown])
    return Trees(
        width=leaves.shape[1],
        roots=references[roots],
        outputs=np.zeros(len(grown)),
        features=joined("feature")[inner],
        thresholds=joined("threshold")[inner],
        kinds=np.zeros(inner.sum()),
        children=references[(children + np.repeat(roots, sizes)[:, None])[inner]],
        sets=np.zeros(0),
        leaves=leaves / len(grown),
    )
