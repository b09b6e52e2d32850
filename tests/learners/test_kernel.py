import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from tables import dataset

from hanka.data.dataset import Dataset
from hanka.features.inputs import Inputs
from hanka.learners import kernel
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
    assert found == pytest.approx(path.scores[1][1], abs=1e-3)
