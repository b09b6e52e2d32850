import random
import signal
from dataclasses import dataclass

import numpy as np
import pytest
import scipy
from tables import dataset, messages, shop_for

import hanka
from hanka.learners.bounded_newton import fit_weights
from hanka.learners.linear import Ridge
from hanka.learners.registry import FAMILIES
from hanka.selection import search


@dataclass
class Troubled(Ridge):
    trouble: object

    def path(self, data, splits, budget, settings=()):
        self.trouble(budget)
        return super().path(data, splits, budget, settings)


@pytest.fixture
def troubled(monkeypatch):
    return lambda trouble: monkeypatch.setitem(FAMILIES, "troubled", Troubled(trouble))


@pytest.mark.parametrize("kind", ["numbers", "binary", "classes"])
def test_blend_weights_agree_with_a_general_optimiser(kind):
    data, rng = dataset(kind, n=2000, weighted=True), np.random.default_rng(1)
    Z = np.array(
        [sign * (data.y - data.y.mean()) + rng.normal(size=data.y.shape) for sign in (1, 0.5, -1)]
    )
    base, rows = data.loss.constant(data.y, data.weights), np.arange(2000)
    peer = scipy.optimize.minimize(
        lambda v: data.risk(rows, base + np.tensordot(v, Z, 1)), np.ones(3), bounds=[(0, None)] * 3
    )
    assert fit_weights(Z, data.y, data.weights, data.loss, base) == pytest.approx(peer.x, abs=3e-3)


def test_probabilities_from_a_regressor_are_calibrated():
    model, rows = (
        hanka.fit(shop_for("buys", 1500), "buys", learners="ridge"),
        shop_for("buys", 5000, seed=1),
    )
    p = model.predict_proba(rows)
    assert p.max(axis=1).mean() == pytest.approx(
        np.mean(model.predict(rows) == rows["buys"].to_numpy()), abs=0.03
    )


def test_the_blend_is_about_as_good_as_its_best_family_or_better(regressor):
    rows = shop_for("spend", 2000, seed=1)
    alone = [
        hanka.fit(shop_for("spend", 300), "spend", learners=name)
        for name in ("splines", "kernel", "forest", "boosting")
    ]
    assert regressor.evaluate(rows).bound.estimate < 1.03 * min(
        m.evaluate(rows).bound.estimate for m in alone
    )


def test_a_family_that_cannot_help_is_dropped_after_one_fold(monkeypatch):
    monkeypatch.setattr(search, "TRIAL_FROM", 100)
    x = np.random.default_rng(0).normal(size=(3, 1000))
    model = hanka.fit(
        {"a": x[0], "b": x[1], "y": x[0] * x[1] + 0.1 * x[2]}, "y", learners=["ridge", "boosting"]
    )
    assert model.training.unused == {"ridge": "it added nothing on the first fold"}
    assert (model.bound.n, len(model.blend.members[0].predictors)) == (1000, 5)


def test_a_learner_that_raises_is_named_and_the_rest_go_on(troubled):
    troubled(lambda _: 1 / 0)
    model = hanka.fit(shop_for("spend"), "spend", learners=["troubled", "ridge"])
    assert "ZeroDivisionError" in model.training.unused["troubled"]
    assert "troubled" in messages(model, "learner")
    assert model.assessment.beats_baseline
    with pytest.raises(hanka.HankaError, match="troubled failed: ZeroDivisionError"):
        hanka.fit(shop_for("spend"), "spend", learners="troubled")


def test_ctrl_c_keeps_the_best_model_so_far(troubled):
    troubled(lambda _: signal.raise_signal(signal.SIGINT))
    model = hanka.fit(
        shop_for("spend"), "spend", learners=["ridge", "troubled", "forest"], n_jobs=1
    )
    assert [member.name for member in model.blend.members] == ["ridge"]
    assert (
        messages(model, "time")
        == "Stopped by Ctrl-C, with the best model so far. Skipped troubled, forest."
    )
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_time_limit_that_allows_nothing_still_gives_a_bounded_model():
    rows = shop_for("buys", 2000)
    model = hanka.fit(rows, "buys", time_limit=1e-6)
    assert "time limit" in messages(model, "time")
    assert (model.bound.kind, len(model.predict(rows))) == ("guaranteed", 2000)


def test_the_model_depends_on_the_seed_alone_and_global_state_is_untouched():
    rows, before = shop_for("tier"), (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002
    options = [{"n_jobs": 1}, {"n_jobs": 2}, {"seed": 1}]
    one, two, other = (hanka.fit(rows, "tier", **o).predict_proba(rows) for o in options)
    assert np.array_equal(one, two)
    assert not np.array_equal(one, other)
    assert before == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002


@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e10)])
def test_the_units_of_the_target_do_not_matter(regressor, scale, shift):
    rows = shop_for("spend", 300)
    model = hanka.fit(rows.with_columns(rows["spend"] * scale + shift), "spend")
    assert model.bound.estimate / scale == pytest.approx(regressor.bound.estimate, rel=0.1)
