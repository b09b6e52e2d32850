import numpy as np
import pytest

from hanka import losses
from hanka.data.dataset import Dataset
from hanka.features.inputs import Inputs
from hanka.learners import network, soap
from hanka.learners.boosting import Boosting
from hanka.learners.family import Budget


def test_the_gradients_are_the_finite_differences():
    rng, loss = np.random.default_rng(0), losses.Softmax()
    layers = [rng.normal(size=shape) for shape in ((4, 5), (6, 5), (6, 3))]
    x, y, masks = rng.normal(size=(7, 3)), np.eye(3)[np.arange(7) % 3], 2 * rng.random((2, 7, 5))
    z, tape = network._forward(layers, x, masks)
    for W, G in zip(layers, network._backward(layers, tape, loss.gradient(y, z)), strict=True):
        W += (step := 1e-7 * rng.normal(size=W.shape))
        change = (loss.value(y, network._forward(layers, x, masks)[0]) - loss.value(y, z)).sum()
        W -= step
        assert change == pytest.approx((G * step).sum(), rel=1e-3)


def test_the_eigenbasis_outruns_adam_on_correlated_inputs(monkeypatch):
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(20, 20)))[0]
    X, truth = (
        rng.normal(size=(500, 20)) * np.geomspace(1, 0.01, 20) @ rotation,
        rng.normal(size=(20, 30)),
    )

    def distance():
        optimiser = soap.Soap(np.zeros_like(truth), decay=0)
        for t in range(200):
            optimiser.step(X.T @ X @ (optimiser.W - truth), 0.1 * (1 - t / 200))
        return np.linalg.norm(optimiser.W - truth)

    rotated = distance()
    monkeypatch.setattr(soap, "_WIDEST", 0)
    assert rotated < distance() / 2


def test_it_beats_trees_on_a_slanted_function():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3_000, 8))
    y = np.sin(X @ rng.normal(size=(8, 1)) / 1.5) + rng.normal(0, 0.1, (3_000, 1))
    data = Dataset(Inputs.of_numbers(X), y, np.ones(len(y)), losses.Squared())
    split = [(np.arange(2_400), np.arange(2_400, 3_000))]
    ours, trees = (
        data.pooled_risk(split, family.path(data, split, Budget()).scores).min()
        for family in (network.QuickNetwork(), Boosting())
    )
    assert ours < trees / 2
