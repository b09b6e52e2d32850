from dataclasses import replace

import numpy as np
import pytest

from hanka import losses
from hanka.data.dataset import Dataset
from hanka.features.arithmetic import OPERATIONS
from hanka.features.inputs import Inputs
from hanka.features.target_encoding import hash_cells
from hanka.learners import screening_loops
from hanka.learners.boosting import Boosting
from hanka.learners.engineered_boosting import EngineeredBoosting
from hanka.learners.family import Budget

N = 2_400
SPLIT = [(np.arange(N - 600), np.arange(N - 600, N))]


def dataset(values, levels, y):
    inputs = Inputs(values.astype(float), np.full(values.shape[1], levels))
    return Dataset(inputs, y[:, None], np.ones(N), losses.Squared())


def least_risk(family, data):
    return data.pooled_risk(SPLIT, family.path(data, SPLIT, Budget()).scores).min()


def test_a_cross_of_three_categories_is_found():
    rng = np.random.default_rng(0)
    codes = rng.integers(7, size=(N, 8))
    effects = rng.normal(size=(7, 7, 7)) + 0.5 * rng.normal(size=(7, 7, 1))
    data = dataset(codes, 7, effects[codes[:, 1], codes[:, 4], codes[:, 6]] + rng.normal(0, 0.3, N))
    means = EngineeredBoosting().engineer(data, SPLIT[0][0])[0].encodings[1]
    assert {1, 4, 6} in [set(means.columns[cross]) for cross in means.crosses[:3]]
    assert least_risk(EngineeredBoosting(), data) < 0.5 * least_risk(Boosting(), data)


def test_a_ratio_of_two_numbers_is_found():
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(N, 1)) ** 3 * rng.uniform(1, 2, (N, 10))
    data = dataset(X, 0, (X[:, 2] / X[:, 7] > 1.1) + rng.normal(0, 0.1, N))
    [*columns, operation] = (
        EngineeredBoosting().engineer(data, SPLIT[0][0])[0].encodings[0].formulas[0]
    )
    assert (set(columns), OPERATIONS[operation]) == ({2, 7}, np.divide)
    assert least_risk(EngineeredBoosting(), data) < 0.3 * least_risk(Boosting(), data)


def test_no_test_label_reaches_the_scores():
    rng = np.random.default_rng(0)
    codes = rng.integers(40, size=(N, 4))
    data = dataset(codes, 40, np.sin(codes[:, 0] * codes[:, 1]) + rng.normal(size=N))
    other = replace(data, y=np.vstack([data.y[:-600], rng.normal(size=(600, 1))]))
    first, second = (
        EngineeredBoosting().path(d, SPLIT, Budget(), [20]).scores[0] for d in (data, other)
    )
    assert (first == second).all()


def test_the_gain_of_a_cross_is_that_of_a_slow_loop():
    rng = np.random.default_rng(0)
    values, half = rng.integers(3, size=(300, 3)).astype(float), rng.integers(2, size=300)
    r = (values[:, :2] * values[:, 2:] + rng.normal(size=(300, 2))).astype(np.float32)
    same = (values[:, None, [0, 2]] == values[:, [0, 2]]).all(axis=2) & (half[:, None] != half)
    agreement = (r * (same @ r) / (same.sum(axis=1, keepdims=True) + 5)).sum(axis=1)
    cells, cross = hash_cells(values, np.arange(3)), np.array([[True, False, True]])
    [gain] = screening_loops.cross_gains(cells, cross, r, half, 5.0)
    assert gain == pytest.approx(agreement.sum() ** 2 / (agreement @ agreement) / 2, rel=1e-4)


def test_the_gain_of_a_column_is_that_of_its_bins():
    x, r = np.split(np.random.default_rng(0).normal(size=(2, 500)).astype(np.float32), 2)
    bins = np.sort(x[0, :24])[3::6].searchsorted(x[0])
    expected = (np.bincount(bins, r[0]) ** 2 / (np.bincount(bins) + 5)).sum()
    assert screening_loops.binned_gains(x, r.T.copy(), 4) == pytest.approx([expected], rel=1e-4)


def test_a_wide_table_is_screened_on_the_training_rows_alone():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 500))
    y = X[:, 7] - X[:, 480] + rng.normal(size=N)
    y[-600:] = 50 * X[-600:, :300].sum(axis=1)
    X[rng.random(X.shape) < 0.05] = np.nan
    kept = EngineeredBoosting().engineer(dataset(X, 0, y), SPLIT[0][0])[0].kept
    assert len(kept) == 200
    assert {7, 480} <= set(kept)
    assert (kept >= 300).sum() > 60
