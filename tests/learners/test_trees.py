from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from tables import dataset

from hanka.learners import boosting, forest
from hanka.learners.family import Budget


def mixed(n, rng):
    X = np.column_stack(
        [rng.normal(size=(n, 3)), rng.integers(90, size=n), rng.integers(3, size=n)]
    )
    X[rng.random(n) < 0.2, 0] = np.nan
    return X


@pytest.fixture(scope="module", params=[1, 3], ids=["numbers", "classes"])
def boosted(request):
    rng, k = np.random.default_rng(0), request.param
    X = mixed(3000, rng)
    y = (np.isnan(X[:, 0]) + (X[:, 1] > 0) + X[:, 3] % 7 + X[:, 4]) % 3
    parameters = {
        "objective": "l2" if k == 1 else "multiclass",
        "num_class": k,
        "verbosity": -1,
        "num_threads": 1,
    }
    booster = lightgbm.train(parameters, lightgbm.Dataset(X, y, categorical_feature=[3, 4]), 15)
    return booster, boosting._parse([booster.model_to_string()], k)


def test_exported_boosting_equals_lightgbm_on_blanks_and_unseen_levels(boosted):
    booster, trees = boosted
    X = mixed(500, np.random.default_rng(1))
    X[:50, 1], X[50:100, 3], X[100:150, 4] = np.nan, 500, 7
    assert trees(X) == pytest.approx(booster.predict(X, raw_score=True).reshape(500, -1), abs=1e-6)


def test_an_exported_forest_equals_scikit_learn():
    X, new = np.random.default_rng(0).normal(size=(2, 200, 4)).astype(np.float32)
    peer = ExtraTreesRegressor(7, random_state=0).fit(X, X[:, :2] ** 2)
    trees = forest._flatten([tree.tree_ for tree in peer.estimators_], 2)
    assert trees(new) == pytest.approx(peer.predict(new), abs=1e-6)


@pytest.mark.parametrize(
    ("field", "value"),
    [("children", 0), ("children", 10**6), ("children", -(10**6)), ("roots", 10**6), ("outputs", 3),
     ("features", -1), ("sets", 10**6), ("thresholds", np.nan)],
)  # fmt: skip
def test_trees_that_point_outside_themselves_are_refused(boosted, field, value):
    _, trees = boosted
    with pytest.raises(ValueError, match="parts that they lack"):
        replace(trees, **{field: np.full_like(getattr(trees, field), value)})


def test_rows_that_lack_a_column_are_refused(boosted):
    with pytest.raises(ValueError, match="column that the rows lack"):
        boosted[1](np.zeros((1, 2)))


def test_a_thinned_forest_is_the_forest_of_its_first_trees():
    data, rows = dataset("numbers"), np.arange(150)
    whole, fewer = (forest.Forest(trees=n).fit(data, rows, 2, Budget()) for n in (40, 30))
    assert whole.thinned().scores(data.inputs) == pytest.approx(fewer.scores(data.inputs), abs=1e-5)
