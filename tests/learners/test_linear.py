import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, Ridge

from hanka import losses
from hanka.data.dataset import Dataset
from hanka.features.inputs import Inputs
from hanka.learners.conjugate_gradient import Descent
from hanka.learners.family import Budget
from hanka.learners.least_squares import blocks, ridge
from hanka.tasks.classification import Classification


@pytest.mark.parametrize(("n", "p"), [(60, 5), (12, 30)], ids=["tall", "wide"])
def test_ridge_agrees_with_scikit_learn_far_from_the_origin(n, p):
    rng = np.random.default_rng(0)
    X, y, w = rng.normal(1e6, 1, (n, p)), rng.normal(size=(n, 2)), rng.uniform(0.5, 2, n)
    trains, penalties = (
        [np.arange(n - 3), np.arange(2, n), rng.integers(n, size=n)],
        np.array([0.1, 10]),
    )
    data = Dataset(Inputs.of_numbers(X), y, w, losses.Squared())
    found, _ = ridge(X, data, trains, [], penalties, Budget())
    for rows, by_penalty in zip(trains, found, strict=True):
        for penalty, W in zip(penalties, by_penalty, strict=True):
            peer = Ridge(penalty, solver="svd").fit(X[rows], y[rows], w[rows])
            assert X @ W[:-1] + W[-1] == pytest.approx(peer.predict(X), abs=1e-6)


@given(st.lists(st.lists(st.integers(0, 99), min_size=1), min_size=1, max_size=12))
def test_blocks_add_up_to_each_set(sets):
    parts, times = blocks(100, [np.array(rows) for rows in sets])
    counts = np.array([np.bincount(rows, minlength=100) for rows in parts])
    assert np.array_equal(times @ counts, [np.bincount(rows, minlength=100) for rows in sets])


@pytest.mark.parametrize("classes", [2, 4])
def test_descent_agrees_with_scikit_learn_in_every_fold(classes):
    rng = np.random.default_rng(0)
    X = rng.normal(3, [1, 10, 0.1, 1], (200, 4))
    codes = (X[:, 0] + rng.normal(size=200)).astype(int) % classes
    weights = rng.integers(3, size=(3, 200)).astype(float)
    loss, y = (task := Classification.of(range(classes))).loss, task.encode(codes)
    descent = Descent(X, y, weights, loss, Budget())
    for penalty in (10, 0.1):
        descent.solve(penalty, 1e-13, 500)
        for fold, w in enumerate(weights):
            z = descent.scores(fold, np.arange(200))
            peer = LogisticRegression(C=1 / penalty, solver="newton-cholesky", tol=1e-12).fit(
                X, codes, w
            )
            assert loss.predict(z) == pytest.approx(peer.predict_proba(X), abs=1e-5)
