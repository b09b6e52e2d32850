"""Other forms of the families, for a search that has time to spare. Each round has new ones."""

from dataclasses import replace

import numpy as np

from hanka.data.dataset import Dataset
from hanka.learners.boosting import Boosting
from hanka.learners.engineered_boosting import EngineeredBoosting
from hanka.learners.family import Family, Wrapper
from hanka.learners.forest import Forest
from hanka.learners.kernel import Kernel
from hanka.learners.mlp import MultilayerPerceptron
from hanka.learners.network import QuickNetwork

_KERNELS = [(3.0, 3), (1.5, 2), (6.0, 5), (3.0, 0), (0.8, 3), (2.0, 7), (6.0, 1), (1.0, 1)]
"""Widths, and rounds of learning the distance."""
_NETWORKS = [(1, 0.1), (2, 0.25), (1, 0.0), (2, 0.1), (1, 0.3), (3, 0.15)]
"""Multiples of the usual width, and dropouts."""
_FORESTS = [0.5, 2.0]
"""Multiples of the usual number of columns to choose among. More forests would add only size."""


def variations(family: Family, data: Dataset, turn: int) -> list[Family]:
    """Vary a family, for the round that is number `turn` from 0."""
    if isinstance(family, Wrapper):
        return [replace(family, inner=inner) for inner in variations(family.inner, data, turn)]
    if isinstance(family, EngineeredBoosting):
        varied, rng = _boosting(data, turn + 1), np.random.default_rng([data.seed, turn])
        crosses, formulas = (int(rng.choice(counts)) for counts in ([24, 60, 120], [8, 20, 50]))
        return [replace(family, **vars(varied), crosses=crosses, formulas=formulas)]
    if isinstance(family, Boosting):
        return [_boosting(data, 2 * turn + i) for i in range(2)]
    if isinstance(family, QuickNetwork):
        return [_network(family, np.random.default_rng([data.seed, turn]))]
    if isinstance(family, Kernel) and family.view == "columns":
        pairs = _KERNELS[turn : turn + 1]
        return [replace(family, span=span, rounds=r, thorough=True) for span, r in pairs]
    if isinstance(family, Kernel):
        return [replace(family, width=w * family.width) for w in (0.7, 1.4)[turn : turn + 1]]
    if isinstance(family, Forest):
        return [replace(family, choice=choice) for choice in _FORESTS[turn : turn + 1]]
    if isinstance(family, MultilayerPerceptron):
        breadth, dropout = _NETWORKS[turn % len(_NETWORKS)]
        return [replace(family, breadth=breadth, dropout=dropout)]
    return [] if turn else [family]  # On folds that train on as many rows as its rivals' do.


def _network(usual: QuickNetwork, rng: np.random.Generator) -> QuickNetwork:
    return replace(
        usual,
        width=int(rng.choice([96, 128, 192])),
        depth=int(rng.choice([2, 3])),
        rate=usual.rate * 2 ** rng.uniform(-1, 1),
        decay=usual.decay * 2 ** rng.uniform(-1.5, 1),
        dropout=float(rng.choice([0, 0.05, 0.2])),
        epochs=round(usual.epochs * 2 ** rng.uniform(-1, 1.5)),
        pieces=int(rng.choice([0, 8, 16, 32])),
        steps=round(usual.steps * 2 ** rng.uniform(0, 1.2)),
    )


def _boosting(data: Dataset, number: int) -> Boosting:
    """Take small, large and smooth trees in turn, and draw the rest at random."""
    rng, usual = np.random.default_rng([data.seed, number]), Boosting().parameters(data)
    size, smooth = ((0.3, False), (1.5, False), (1.0, True))[number % 3]
    changes = {
        "num_leaves": max(round(usual["num_leaves"] * size * 2 ** rng.uniform(-0.5, 0.5)), 3),
        "min_data_in_leaf": max(round(usual["min_data_in_leaf"] * 2 ** rng.uniform(-2, 1.5)), 1),
        "lambda_l2": usual["lambda_l2"] * 10 ** rng.uniform(-0.7, 1),
        "feature_fraction": min(usual["feature_fraction"] * rng.uniform(0.6, 1.4), 1),
        "feature_fraction_bynode": rng.uniform(0.4, 1),
        "bagging_fraction": min(rng.uniform(0.6, 1.2), 1),
        "bagging_freq": 1,
        "max_bin": usual["max_bin"] * (4 if size < 1 else 1),
        "max_cat_to_onehot": int(rng.choice([4, 16, 64])),
        "min_data_per_group": int(rng.choice([10, 30, 100])),
        "cat_smooth": 10 ** rng.uniform(0.5, 2),
    }
    return Boosting(random_cuts=smooth, pace=1.0 if smooth else 0.6, changes=changes)
