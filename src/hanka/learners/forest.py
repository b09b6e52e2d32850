"""Extremely randomised trees, grown by scikit-learn."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hanka.arrays import Array, Rows, Split, Splits
from hanka.data.dataset import Dataset
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Scaled
from hanka.imports import late
from hanka.learners.family import Budget, Cost, Family, Path, Predictor, Settings
from hanka.learners.trees import Trees
from hanka.losses import Loss

_FEWEST_TREES = 15
_FEW_LEVELS = 5  # A category with more is cut by its code: as good as its flags, and quicker.


@dataclass(frozen=True)
class ForestPredictor(Predictor):
    """The mean of deep trees."""

    encoding: Scaled
    trees: Trees
    loss: Loss

    def scores(self, inputs: Inputs) -> Array:
        return self.loss.scores_of_means(self.trees(self.encoding(inputs)))

    def thinned(self) -> Self | None:
        """Keep three trees in four. A tree has one more leaf than it has other nodes."""
        trees = self.trees
        kept = 3 * len(trees.roots) // 4
        if kept < _FEWEST_TREES:
            return None
        later = trees.roots[kept:]
        nodes = later[later >= 0].min(initial=len(trees.features))
        parts = {
            name: getattr(trees, name)[:nodes]
            for name in ("features", "thresholds", "kinds", "children")
        }
        leaves = trees.leaves[: nodes + kept] * len(trees.roots) / kept
        fewer = replace(
            trees, roots=trees.roots[:kept], outputs=trees.outputs[:kept], leaves=leaves, **parts
        )
        return replace(self, trees=fewer)


@dataclass(frozen=True)
class Forest(Family):
    """A forest; the setting is the fewest rows that a node needs in order to be split.

    Trees are grown once, to the smallest setting, and cut back for the others.
    """

    name = "forest"
    setting = "rows to split"
    least = 1
    textbook = False
    trees: int = 40
    choice: float = 1.0
    """Multiplies the number of columns that each split chooses among."""

    def declines(self, data: Dataset) -> str | None:
        return None if data.scaled[1].size else "no column varies"

    def cost(self, data: Dataset) -> Cost:
        levels, k = data.inputs.levels, data.y.shape[1]
        p = len(levels) + int(levels[levels <= _FEW_LEVELS].sum())
        return Cost(self.trees * (4e-7 + 4e-9 * min(p / 2, 50) * (9 + k)), 12 * p + 16 * k)

    def keeps_splits_apart(self, settings: Settings) -> bool:
        return True

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        encoding, X = _encoded(data)
        least = _finest(data)
        settings = tuple(settings) or (16 * least, 4 * least, least)

        def run(split: Split) -> tuple[list[Trees], Array]:
            forests = self._grow(X, data, split[0], settings, budget)
            means = (trees(X[split[1]]) for trees in forests)
            return forests, np.array([data.loss.scores_of_means(found) for found in means])

        runs = budget.map(run, splits)

        def fitted(setting: float) -> list[Predictor]:
            at = settings.index(setting)
            return [ForestPredictor(encoding, forests[at], data.loss) for forests, _ in runs]

        return Path(settings, [scores for _, scores in runs], fitted)

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        encoding, X = _encoded(data)
        [trees] = self._grow(X, data, rows, [setting], Budget())
        return ForestPredictor(encoding, trees, data.loss)

    def _grow(
        self, X: Array, data: Dataset, rows: Rows, settings: Settings, budget: Budget
    ) -> list[Trees]:
        X, y = np.asfortranarray(X[rows]), data.y[rows]
        state = np.random.RandomState([data.seed, int(rows.sum()) % 2**32])
        share = min(0.3 if data.loss.for_classes else 0.5, 50 / X.shape[1])
        options = {
            "min_samples_split": max(int(min(*settings, _finest(data))), 2),
            "max_features": min(max(X.shape[1] ** -0.5, share) * self.choice, 1.0),
            "random_state": state,
        }
        grown = []
        with late("sklearn").config_context(skip_parameter_validation=True):
            for _ in range(self.trees):
                budget.check()
                tree = late("sklearn.tree").ExtraTreeRegressor(**options)
                grown.append(tree.fit(X, y, data.weights[rows], check_input=False).tree_)
        return [_flatten(grown, least) for least in settings]


def _finest(data: Dataset) -> int:
    """Let leaves grow with the table, so that the model stays a few tens of megabytes."""
    return max(2, data.size * (4 + int(data.y.shape[1])) // 20_000)


def _encoded(data: Dataset) -> tuple[Scaled, Array]:
    values, levels = data.inputs.values, data.inputs.levels
    encoding = Scaled.fit(Inputs(values, np.where(levels > _FEW_LEVELS, 0, levels)))
    return encoding, encoding(data.inputs)


def _flatten(grown: list[Any], least: float) -> Trees:
    """Export the mean of scikit-learn's trees, with no node of fewer than `least` rows split."""

    def joined(name: str) -> Array:
        return np.concatenate([getattr(tree, name) for tree in grown])

    sizes = np.array([tree.node_count for tree in grown])
    roots = np.cumsum(sizes) - sizes
    children = np.column_stack([joined("children_left"), joined("children_right")])
    inner = (children[:, 0] >= 0) & (joined("n_node_samples") >= least)
    children = (children + np.repeat(roots, sizes)[:, None])[inner]
    leaf = np.zeros(len(inner), bool)
    leaf[np.append(roots, children)] = True
    leaf &= ~inner
    references = np.where(inner, np.cumsum(inner) - 1, -np.cumsum(leaf))
    by_tree = zip(grown, np.split(leaf, roots[1:]), strict=True)
    leaves = np.concatenate([tree.value[kept, :, 0] for tree, kept in by_tree])
    return Trees(
        width=leaves.shape[1],
        roots=references[roots],
        outputs=np.zeros(len(grown)),
        features=joined("feature")[inner],
        thresholds=joined("threshold")[inner],
        kinds=np.zeros(inner.sum()),
        children=references[children],
        sets=np.zeros(0),
        leaves=leaves / len(grown),
    )
