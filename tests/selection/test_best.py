"""The search that goes on from the standard one."""

import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from tables import messages, random_folds, shop_for

import hanka
from hanka import imports
from hanka.learners.family import Path
from hanka.learners.linear import Ridge
from hanka.losses import Squared
from hanka.selection import random_search
from hanka.selection.blend_weights import fit_cautiously, fit_weights
from hanka.selection.stacking import Entry

LEARNERS = ["kernel", "boosting"]


def friedman(n, seed, noise):
    X, y = make_friedman1(n, 7, noise=noise, random_state=seed)
    return {**dict(zip("abcdefg", X.T, strict=True)), "y": y}


def test_it_is_nearer_the_truth_than_the_standard_search_and_survives_a_file(tmp_path):
    rows, new = friedman(200, 0, noise=1), friedman(5_000, 1, noise=0)
    model, standard = (hanka.fit(rows, "y", effort=e, folds=3) for e in ("best", "standard"))
    assert "network #2" in [
        *model.training.unused,
        *(member.name for member in model.blend.members),
    ]
    distance = model.evaluate(new).bound.estimate
    assert distance < standard.evaluate(new).bound.estimate
    assert np.hypot(distance, 1) < model.bound.upper
    model.save(tmp_path / "m.hanka")
    assert np.array_equal(hanka.load(tmp_path / "m.hanka").predict(new), model.predict(new))


def test_without_a_time_limit_it_depends_on_the_seed_alone():
    rows = shop_for("buys", 120)
    options = {"effort": "best", "learners": LEARNERS, "folds": 3}
    one, two = (hanka.fit(rows, "buys", n_jobs=n, **options) for n in (1, 2))
    assert np.array_equal(one.predict_proba(rows), two.predict_proba(rows))


def test_many_candidates_find_nothing_in_noise():
    rng = np.random.default_rng(0)
    rows = {f"x{j}": rng.normal(size=150) for j in range(10)} | {"y": rng.integers(2, size=150)}
    model = hanka.fit(rows, "y", effort="best", learners=LEARNERS)
    assert model.bound.upper > 0.5
    assert not model.assessment.beats_baseline


def test_time_that_runs_out_between_rounds_is_no_warning(monkeypatch):
    monkeypatch.setattr(random_search, "_FINISHING", 1.0)
    rows = shop_for("buys")
    model = hanka.fit(rows, "buys", effort="best", learners=LEARNERS, time_limit=1_000)
    assert {member.name for member in model.blend.members} <= set(LEARNERS)
    assert not messages(model, "time")


@pytest.mark.parametrize("design", [{"group": "age"}, {"time": "joined"}])
def test_groups_and_times_keep_their_rules(design):
    rows = shop_for("spend", 200)
    model = hanka.fit(rows, "spend", effort="best", learners=LEARNERS, importance=True, **design)
    standard = hanka.fit(rows, "spend", learners=LEARNERS, **design)
    assert (model.bound.n, model.bound.assumes) == (standard.bound.n, standard.bound.assumes)
    assert model.assessment.importance[0].rise > 0


def test_scores_of_other_folds_stay_with_their_rows():
    own, usual = (random_folds(50, k, seed=k) for k in (7, 5))
    entry = Entry("a", Ridge(), Path((1,), [test[None, :, None] for _, test in own]))
    dealt = random_search._on_folds(entry, own, usual).path.scores
    assert [z.ravel().tolist() for z in dealt] == [test.tolist() for _, test in usual]


@pytest.mark.parametrize("bent", [True, False])
def test_a_second_layer_is_used_only_where_it_helps(bent, tmp_path):
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 3_000))
    rows = {"a": a, "b": b, "y": a + bent * a * b + 0.2 * noise}
    model = hanka.fit(rows, "y", effort="best", learners="splines")
    assert bool(model.blend.correction) == bent
    assert model.bound.estimate < 0.45
    assert model.cross_validation.bound.estimate == pytest.approx(model.bound.estimate, rel=0.3)
    model.save(tmp_path / "m.hanka")
    assert np.array_equal(hanka.load(tmp_path / "m.hanka").predict(rows), model.predict(rows))


def test_it_needs_no_pytorch(monkeypatch):
    monkeypatch.setitem(imports.EXTRAS, "neural", ("absent_module",))
    monkeypatch.setattr(random_search, "_FINISHING", 1.0)
    model = hanka.fit(shop_for("buys"), "buys", effort="best", time_limit=1_000)
    assert "network" in model.leaderboard["learner"]


def test_lucky_members_move_the_blend_less_than_a_plain_fit_lets_them():
    rng, errors = np.random.default_rng(0), []
    for _ in range(20):
        truth = rng.normal(size=(5_000, 1))
        Z = truth + rng.normal(size=(41, 5_000, 1)) * np.append(0.05, np.ones(40))[:, None, None]
        rows = Z[:, :60], truth[:60] + rng.normal(size=(60, 1)), np.ones(60), Squared(), np.zeros(1)
        found = fit_weights(*rows), fit_cautiously(*rows, 0, np.arange(41) == 0)
        errors.append([np.square(np.tensordot(v, Z, 1) - truth).mean() for v in found])
    plain, cautious = np.mean(errors, axis=0)
    assert cautious < 0.7 * plain
