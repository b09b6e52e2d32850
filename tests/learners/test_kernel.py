import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from tables import dataset

from hanka.data.dataset import Dataset
from hanka.features.inputs import Inputs
from hanka.learners import kernel, kernel_centres
from hanka.learners.family import Budget
from hanka.losses import Squared


def wave(n, seed=0):
    X = np.random.default_rng(seed).normal(size=(n, 8))
    return Dataset(Inputs.of_numbers(X), np.sin(2 * X[:, :1]) * X[:, 1:2], np.ones(n), Squared())


def test_distances_equal_scipys():
    A, B = np.random.default_rng(0).normal(100, 1, size=(2, 30, 5)).astype(np.float32)
    assert kernel.distances(A, B) == pytest.approx(cdist(A, B), abs=1e-3)


def test_the_solution_equals_scikit_learns():
    data, weights = wave(80), np.linspace(0.5, 2, 80)
    K = np.exp(-cdist(data.inputs.values, data.inputs.values))
    peer = KernelRidge(alpha=0.1, kernel="precomputed").fit(K, data.y, weights)
    assert kernel.solve(K.astype(np.float32), data.y, weights, [0.1]) == pytest.approx(
        peer.dual_coef_, abs=1e-4
    )


def test_the_learned_distance_stretches_the_columns_that_matter():
    data = wave(400)
    model = kernel.Kernel().fit(data, np.arange(400), 0.01, Budget())
    lengths = np.linalg.norm(model.stretch, axis=1)
    assert lengths[:2].min() > 3 * lengths[2:].max()


def test_neighbourhoods_predict_as_well_as_one_exact_solution(monkeypatch):
    data, new = wave(3000), wave(500, seed=1)

    def risk():
        model = kernel.Kernel().fit(data, np.arange(3000), 0.01, Budget())
        return len(model.experts), np.mean((model.scores(new.inputs) - new.y) ** 2)

    cells, local = risk()
    monkeypatch.setattr(kernel, "_EXACT", 3000)
    assert cells > 1
    one, exact = risk()
    assert one == 1
    assert local < 1.1 * exact


def test_the_stand_in_is_the_last_splits_own_model():
    data, (train, test) = dataset("vectors"), np.split(np.arange(150), [100])
    path = kernel.Kernel().path(data, [(test, train), (train, test)], Budget())
    found = path.stand_in(path.settings[1]).scores(data.inputs.take(test))
    refit = kernel.Kernel().fit(data, train, path.settings[1], Budget())
    assert found == pytest.approx(refit.scores(data.inputs.take(test)), abs=2e-2)


def test_new_centres_get_nearly_the_weights_of_least_squares():
    rng = np.random.default_rng(0)
    X, a = rng.normal(size=(300, 5)).astype("f4") / 9, rng.normal(size=(300, 2)).astype("f4")
    C = kernel_centres.mixtures(X, np.arange(300), rng)
    K_cc, K_xc, K_xx = (kernel.decay(kernel.distances(*p)) for p in ((C, C), (X, C), (X, X)))
    found = kernel_centres.match(K_cc, K_xc, K_xc.T @ a, K_xx @ a)
    exact_at_centres = np.linalg.solve(K_cc, K_xc.T @ a)
    errors = [np.linalg.norm(K_xc @ w - K_xx @ a) for w in (found, exact_at_centres)]
    assert errors[0] < 0.7 * errors[1]


@pytest.mark.parametrize("n", [600, 3_000], ids=["one neighbourhood", "several"])
def test_a_fitted_kernel_holds_no_row_and_predicts_as_well(n):
    data, (train, test) = dataset("numbers", n + 1_000), np.split(np.arange(n + 1_000), [n])
    exact = kernel.Kernel().solve(data, data.scaled, train, [0.3], Budget())
    moved = exact.without_rows(Budget())
    held = np.vstack([moved.points, moved.centres])
    assert cdist(held, exact.points).min() > 1e-4
    risks = [data.risk(test, model.scores(data.inputs.take(test))) for model in (moved, exact)]
    assert risks[0] < 1.05 * risks[1]
