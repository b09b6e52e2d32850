import numpy as np
import pytest
from sklearn.metrics import log_loss

from hanka import losses
from hanka.tasks.classification import Classification

CASES = ["squared", "absolute", "logistic", "softmax"]


def case(name, n=40):
    rng = np.random.default_rng(0)
    if name in ("squared", "absolute"):
        loss, y = getattr(losses, name.title())(), rng.normal(size=(n, 2))
    else:
        classes = 2 if name == "logistic" else 4
        task = Classification.of(range(classes))
        loss, y = task.loss, task.encode(rng.integers(classes, size=n))
    return loss, y, rng.normal(size=y.shape), rng.normal(size=y.shape)


@pytest.mark.parametrize("name", CASES)
def test_gradient_equals_finite_differences(name):
    loss, y, z, v = case(name)
    slope = (loss.value(y, z + 1e-6 * v) - loss.value(y, z - 1e-6 * v)) / 2e-6
    assert (loss.gradient(y, z) * v).sum(axis=1) == pytest.approx(slope, abs=1e-6)


@pytest.mark.parametrize("name", ["squared", "logistic", "softmax"])
def test_bend_equals_finite_differences(name):
    loss, y, z, v = case(name)
    change = (loss.gradient(y, z + 1e-6 * v) - loss.gradient(y, z - 1e-6 * v)) / 2e-6
    assert loss.hessian_product(y, z, v) == pytest.approx(change, abs=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_no_nearby_constant_is_better(name):
    loss, y, _, v = case(name, n=2000)
    best = loss.constant(y, np.ones(len(y)))
    assert all(
        loss.value(y, best).mean() <= loss.value(y, best + 0.2 * d).mean()
        for d in v[:20] / abs(v[:20])
    )


@pytest.mark.parametrize("name", ["logistic", "softmax"])
def test_log_loss_agrees_with_scikit_learn_and_survives_huge_scores(name):
    loss, y, z, _ = case(name)
    codes = y[:, 0] if name == "logistic" else y.argmax(axis=1)
    assert loss.value(y, z).mean() == pytest.approx(log_loss(codes, loss.predict(z)))
    assert np.isfinite(loss.value(y, 1e6 * z)).all()
    assert loss.predict(1e6 * z).sum(axis=1) == pytest.approx(1)


def test_scores_invert_softmax():
    p = losses.softmax(np.random.default_rng(0).normal(size=(5, 3)))
    assert losses.softmax(losses.Softmax().scores(p)) == pytest.approx(p)
