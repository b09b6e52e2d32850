import json

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_moons
from tables import messages, reviews, shop_for

import hanka
from hanka.data.dataset import Unlabelled
from hanka.data.examples import read_examples
from hanka.data.sealing import split
from hanka.data.training_set import encode
from hanka.features.inputs import Inputs
from hanka.learners import label_spreading
from hanka.learners.class_balance import balanced
from hanka.learners.pseudo_labels import PseudoLabels
from hanka.learners.registry import FAMILIES
from hanka.options import Options
from hanka.report import page
from hanka.runner.threads import running

pytestmark = pytest.mark.filterwarnings("ignore::hanka.HankaWarning")


def blanked(rows, target, labels):
    return rows.with_columns(pl.when(pl.int_range(pl.len()) < labels).then(target))


def rings(n, seed=0):
    """Four rings, one inside another, of alternate classes. Few labels cannot trace them."""
    rng = np.random.default_rng(seed)
    ring, angle = rng.integers(4, size=n), rng.uniform(0, 2 * np.pi, n)
    radius = 2 + ring + rng.normal(0, 0.06, n)
    return pl.DataFrame({"a": radius * np.cos(angle), "b": radius * np.sin(angle), "y": ring % 2})


def blobs(n, seed=0):
    """Three clusters in many noisy directions."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n)
    X = rng.normal(size=(n, 30)) + 0.9 * (np.arange(30) % 3 == y[:, None])
    return pl.DataFrame(X).with_columns(y=np.array(["ant", "bee", "cat"])[y])


def error(model, rows):
    return np.mean(model.predict(rows) != rows["y"].to_numpy())


def dataset_of(rows, **given):
    options = Options(effort="fast", **given)
    return encode(split(read_examples(rows, "y", options, {}), options)[0], options).dataset


def test_unlabelled_rows_are_used_by_default_where_they_help(command):
    blanked(rings(1500), "y", 60).write_csv("t.csv")
    printed = command("fit", "t.csv", "--target", "y", "--report", "r.html")[1]
    assert "spreading" in printed.partition("With them")[2]
    model, alone = hanka.load("t.hanka"), hanka.fit("t.csv", "y", semi="none")
    assert error(model, new := rings(2000, 1)) < min(model.bound.upper, error(alone, new) / 3)
    assert "Unlabelled rows" in page.render(model)
    assert not alone.training.attempts


def test_with_random_labels_the_gate_seldom_opens_and_the_bound_stays_near_chance():
    used, uppers = [], []
    for seed in range(12):
        rows = rings(400, seed).with_columns(y=np.random.default_rng(seed).random(400) < 0.5)
        model = hanka.fit(blanked(rows, "y", 60), "y", effort="fast")
        used.append(any(attempt.used for attempt in model.training.attempts))
        uppers.append(model.bound.upper)
    assert sum(used) <= 3
    assert np.sort(uppers)[1] >= 0.5


def test_a_method_that_loses_changes_nothing():
    rows = blanked(shop_for("spend", 600), "spend", 150)
    tried, alone = (hanka.fit(rows, "spend", effort="fast", semi=s) for s in (None, False))
    assert [attempt.used for attempt in tried.training.attempts] == [False, False]
    assert np.array_equal(tried.predict(rows), alone.predict(rows))


@pytest.mark.xdist_group("torch")
@pytest.mark.parametrize("method", ["spreading", "pseudo-labels", "consistency", "entropy"])
def test_each_method_beats_the_labels_alone_and_survives_a_file(method, tmp_path):
    rows, new = blanked(blobs(1200), "y", 24), blobs(2000, 1)
    options = {"learners": "logistic", "effort": "fast", "n_jobs": 1}
    hanka.fit(rows, "y", semi=method, **options).save(tmp_path / "m")
    model = hanka.load(tmp_path / "m")
    assert [member.name for member in model.blend.members] == [method]
    assert error(model, new) < 0.8 * error(hanka.fit(rows, "y", **options), new)


@pytest.mark.parametrize("learner", ["svm", "ridge", "knn", "naive_bayes", "id3", "boosting"])
def test_pseudo_labels_take_any_family(learner):
    X, y = make_moons(400, noise=0.1, random_state=0)
    rows = pl.DataFrame(X).with_columns(y=y)
    model = hanka.fit(blanked(rows, "y", 40), "y", learners=learner, semi="pseudo")
    assert model.training.attempts[0].method == "pseudo-labels"
    assert error(model, rows) < 0.25


@pytest.mark.xdist_group("torch")
@pytest.mark.parametrize("method", ["spreading", "pseudo-labels", "consistency"])
def test_texts_and_numbers_can_be_learned_too(method):
    options = {"semi": method, "effort": "fast", "n_jobs": 1}
    texts = hanka.fit(blanked(reviews(300), "mood", 30), "mood", **options)
    assert np.mean(texts.predict(new := reviews(200, seed=1)) != new["mood"].to_numpy()) < 0.1
    rows = blanked(shop_for("spend", 400), "spend", 80)
    numbers = hanka.fit(rows, "spend", learners="ridge", **options)
    assert numbers.bound.estimate < 0.8 * numbers.assessment.baseline


@pytest.mark.parametrize("method", ["spreading", "pseudo-labels"])
def test_held_out_labels_are_never_seen_and_the_path_equals_refitting(method):

    data = dataset_of(blanked(blobs(300), "y", 60))
    family = (
        label_spreading.Spreading()
        if method == "spreading"
        else PseudoLabels(FAMILIES["ridge"], 1.0)
    )
    train, test = np.arange(40), np.arange(40, 60)
    y = np.vstack([data.y[:40], np.roll(data.y[40:], 1, axis=1)])
    with running(1) as runner:
        first, second = (
            family.path(d, [(train, test)], runner, [2]) for d in (data, data.relabelled(y))
        )
        refit = family.fit(data, train, 2, runner).scores(data.inputs.take(test))
    assert first.scores[0] == pytest.approx(second.scores[0], abs=1e-5)
    assert np.corrcoef(refit.ravel(), first.scores[0].ravel())[0, 1] > 0.98


def test_diffusion_approaches_the_closed_form():
    rng = np.random.default_rng(0)
    graph, seeds = label_spreading.neighbour_graph(rng.normal(size=(60, 3)))[0], rng.random((60, 2))
    exact = np.linalg.solve(np.eye(60) - 0.9 * graph.toarray(), seeds)
    assert label_spreading.diffuse(graph, seeds, 0.9, 200) == pytest.approx(exact, rel=1e-4)


def test_balancing_pulls_shares_to_the_prior_and_keeps_to_the_candidates():
    odds = np.random.default_rng(0).random((500, 3)) * [20, 1, 1]
    allowed = np.ones((500, 3), bool)
    allowed[:50, 0] = False
    p = balanced(Unlabelled(Inputs.of_numbers(odds), allowed), odds, np.full(3, 1 / 3))
    assert p[50:, 0].mean() < 0.6
    assert not p[:50, 0].any()


def test_a_second_file_gives_the_same_as_blank_targets(command):
    rows = rings(1500)
    rows[:60].write_csv("few.csv")
    rows[60:].drop("y").select("b", "a").write_parquet("more.parquet")
    job = "fit", "few.csv", "--target", "y", "--unlabelled", "more.parquet", "--effort", "fast"
    found = json.loads(command(*job, "--json")[1])["unlabelled"]
    together = hanka.fit(blanked(rows, "y", 60), "y", effort="fast").training
    assert found["rows"] == together.spare == 1440
    assert [a["after"] for a in found["attempts"]] == [a.after for a in together.attempts]
    assert command(*job, "--out", "more.parquet")[0] == 2


def test_sealed_rows_that_are_also_given_as_unlabelled_give_no_guarantee():
    rows = rings(400)
    model = hanka.fit(rows, "y", unlabelled=rows, semi="spreading", seal=0.3, learners="knn")
    assert "120 have the same inputs" in messages(model, "repeats")
    assert model.bound.upper >= model.cross_validation.bound.upper


def test_rows_of_labelled_groups_and_late_rows_do_not_teach(monkeypatch):
    rows = blanked(rings(600).with_columns(g=pl.int_range(600) % 200), "y", 100)
    assert len(dataset_of(rows, group="g").unlabelled) == 300
    times = np.append(np.arange(100), np.linspace(0.5, 99.5, 500))
    data = dataset_of(rows.drop("g").with_columns(t=times), time="t")
    assert len(data.unlabelled) == (times[100:] < 40).sum()


def test_candidates_teach_and_only_single_labels_test(command):
    rows, rng = blobs(900), np.random.default_rng(0)
    decoy = rng.choice(["ant", "bee", "cat"], 900)
    sets = [
        y if i < 15 else f"{d} | {y}" if d != y else f"{y}|{y}"
        for i, (y, d) in enumerate(zip(rows["y"], decoy, strict=True))
    ]
    rows.with_columns(y=pl.Series(sets)).write_csv("t.csv")
    assert command("fit", "t.csv", "--target", "y", "--candidates", "|", "--effort", "fast")[0] == 0
    model, new = hanka.load("t.hanka"), blobs(2000, 1)
    assert (model.classes_.tolist(), model.bound.n) == (["ant", "bee", "cat"], 15)
    assert error(model, new) < 0.5 * error(hanka.fit(rows[:15], "y", effort="fast"), new)
    later = new.with_columns(
        pl.when(pl.int_range(2000) < 500).then("y").otherwise(pl.lit("ant|cat"))
    )
    assert model.evaluate(later).bound.n == 500


def test_a_class_that_only_sets_name_is_a_class():
    rows = pl.DataFrame({"x": np.arange(60) / 7, "y": ["1", "2", "2|3"] * 20})
    assert hanka.fit(rows, "y", candidates="|", roles={"x": "number"}).classes_.tolist() == [
        "1",
        "2",
        "3",
    ]


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["a|b", "b|c"], {"candidates": "|"}, "one true class"),
        (["a", "b"], {"semi": "spreading"}, "no unlabelled rows"),
        (["a", "b"], {"semi": "spreding"}, "Did you mean 'spreading'"),
        (["a", "b"], {"candidates": ""}, "such as '|'"),
        (["a", "b"], {"unlabelled": {"z": [1]}}, "needs 'x'"),
        ([1.5, None, 2.5, 3.5], {"semi": "entropy"}, "needs classes"),
    ],
)
def test_what_cannot_be_done_is_refused(labels, options, message):
    rows = {"x": np.random.default_rng(0).random(40), "y": labels * (40 // len(labels))}
    with pytest.raises(hanka.HankaError, match=message):
        hanka.fit(rows, "y", effort="fast", **options)
