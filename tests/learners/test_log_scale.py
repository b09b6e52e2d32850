import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from tables import dataset, random_folds

import hanka
from hanka.learners.boosting import Boosting
from hanka.learners.family import Budget
from hanka.learners.linear import Additive
from hanka.learners.log_scale import LogScale, LogTransform, is_skewed
from hanka.losses import Squared
from hanka.selection import portfolio


def prices(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 6))
    mean = 100 * np.exp(0.3 * X.sum(axis=1))
    return pl.DataFrame(X).with_columns(price=mean * rng.lognormal(-0.02, 0.2, n)), mean


@given(arrays(float, (20, 1), elements=st.floats(-1e3, 1e3).map(lambda x: round(x, 2))))
def test_the_transform_is_undone_and_no_score_overflows(y):
    log = LogTransform.fit(y)
    assert log.inverse(log(y)) == pytest.approx(y, abs=1e-6)
    assert np.isfinite(log.inverse(np.array([-1e30, 1e30]))).all()


def test_a_long_tail_is_skewed_and_an_outlier_is_not():
    normal = np.random.default_rng(0).normal(size=(500, 1))
    assert is_skewed(np.exp(normal))
    assert not any(map(is_skewed, (normal, np.vstack([normal, [1e4]]), normal * 0)))


@pytest.mark.parametrize("inner", [Additive(), Boosting()], ids=["splines", "boosting"])
def test_the_path_equals_refitting(inner):
    data = dataset("numbers")
    data, family = data.relabelled(np.exp(data.y / data.y.std())), LogScale(inner)
    [(train, test)] = splits = random_folds(len(data), 3, seed=0)[:1]
    path = family.path(data, splits, Budget())
    refit = family.fit(data, train, path.settings[2], Budget())
    assert refit.scores(data.inputs.take(test)) == pytest.approx(path.scores[0][2], abs=0.01)


def test_effects_that_multiply_are_learned_better_and_the_mean_is_kept(monkeypatch, tmp_path):
    (rows, _), (new, mean) = prices(350, 0), prices(4_000, 1)
    hanka.fit(rows, "price").save(tmp_path / "m")
    ours = hanka.load(tmp_path / "m").predict(new)
    monkeypatch.setattr(portfolio, "is_skewed", lambda y: False)
    plain = hanka.fit(rows, "price").predict(new)
    assert np.std(ours - mean) < 0.7 * np.std(plain - mean)
    assert ours.mean() == pytest.approx(mean.mean(), rel=0.04)


def test_rows_on_which_members_differ_count_less():
    Z = np.array([[1.0, 1, 1, 5, 2], [2, 2, 2, 15, 2]])[..., None]
    assert Squared().precisions(Z) == pytest.approx([1, 1, 1, 0.1, 1])
