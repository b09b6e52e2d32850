"""The autoencoder, the GAN and clusters."""

import inspect
import json
import re
import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import messages, reviews

import hanka
from hanka import worker
from hanka.features.row_vectorizer import Field
from hanka.io.source import open_table
from hanka.schema.columns import NumberColumn
from hanka.unsupervised.clusters import Partition
from hanka.unsupervised.marginals import Marginal

pytestmark = [
    pytest.mark.xdist_group("unsupervised"),
    pytest.mark.filterwarnings("ignore::hanka.HankaWarning"),
]


def animals(n, seed=0):
    """One hidden size sets every column. Weights are skewed, and some lengths are blank."""
    rng = np.random.default_rng(seed)
    size = rng.normal(size=n)
    kind = np.where(
        rng.random(n) < 0.02,
        "=竜",
        np.array(["mouse", "cat", "cow"])[np.digitize(size, [-0.5, 0.5])],
    )
    return pl.DataFrame(
        {
            "length": np.where(
                rng.random(n) < 0.1, np.nan, (50 + 10 * size + rng.normal(size=n)).round(1)
            ),
            "weight": np.exp(3 + size + rng.normal(0, 0.1, n)).astype(int),
            "born": np.datetime64("2020-01-01") - (300 * size + rng.normal(0, 30, n)).astype(int),
            "planet": "Earth",
            "tame": size + rng.normal(0, 0.3, n) < 0,
            "kind": kind,
        }
    ).fill_nan(None)


@pytest.fixture(scope="module")
def autoencoder():
    return hanka.Autoencoder(size=2, n_jobs=1).fit(animals(1500))


@pytest.fixture(scope="module")
def gan():
    return hanka.GAN(steps=600, n_jobs=1).fit(animals(1500))


def test_rows_are_rebuilt_from_codes_in_their_own_types(autoencoder):
    new = animals(300, 1)
    rebuilt = autoencoder.reconstruct(new)
    assert autoencoder.transform(new).shape == (300, 2)
    assert rebuilt.schema == new.schema
    assert (rebuilt["kind"] == new["kind"]).mean() > 0.9
    assert autoencoder.bound.upper < 0.25 * autoencoder.bound.baseline
    assert autoencoder.transform(new[:1]) == pytest.approx(autoencoder.transform(new)[:1])


def test_blanks_are_filled_well_and_nothing_else_changes(autoencoder):
    new = animals(400, 1).drop_nulls()
    holed = new.with_columns(
        pl.when(pl.int_range(len(new)) % 3 == i).then(None).otherwise(name).alias(name)
        for i, name in enumerate(["length", "kind"])
    )
    filled = autoencoder.fill(holed)
    assert_frame_equal(filled[2::3], new[2::3])
    assert (filled["length"] - new["length"])[::3].abs().mean() < 2
    assert (filled["kind"] == new["kind"])[1::3].mean() > 0.85


def test_false_alarms_keep_to_their_rate_and_broken_relations_are_caught(autoencoder):
    new = animals(4000, 1)
    assert 0.005 < autoencoder.predict(new).mean() <= 0.05
    assert autoencoder.predict(new.with_columns(planet=pl.lit("Mars"))).mean() > 0.9
    odd = new.with_columns(length=100 - pl.col("length")).filter((pl.col("length") - 50).abs() > 8)
    assert autoencoder.predict(odd).mean() > 0.8


def test_the_networks_loss_is_the_one_that_is_reported(autoencoder):
    codec, rng = autoencoder.coder.codec, np.random.default_rng(0)
    vectors, known = codec.encode(
        np.c_[codec.centres + rng.normal(size=(9, 3)), [2] * 9, rng.integers(2, 4, (9, 2))]
    )
    scores = rng.normal(size=vectors.shape)
    theirs = worker.call("torch_checks:row_losses", codec, vectors, scores)
    assert theirs == pytest.approx(codec.losses(vectors, known, scores).sum(axis=1))


def test_codes_feed_a_supervised_model_and_their_rows_are_never_sealed(autoencoder, tmp_path):
    autoencoder.save(tmp_path / "a.hanka")
    rows = animals(1500).with_columns(y=pl.col("weight") > 30)
    options = {"embed": tmp_path / "a.hanka", "learners": "logistic"}
    hanka.fit(rows, "y", seal=0.5, **options).save(tmp_path / "m")
    model = hanka.load(tmp_path / "m")
    assert model.training.sealed == autoencoder.layout.held_out
    assert "did not train on" in messages(model, "repeats")
    assert model.bound.upper < 0.1
    with pytest.raises(hanka.HankaError, match="the embedding trained on"):
        model.evaluate(rows.filter(autoencoder.coder.trained_on(open_table(rows, {}))))
    with pytest.raises(hanka.HankaError, match="learned from 'kind'"):
        hanka.fit(rows, "kind", **options)


def test_made_rows_have_the_types_ranges_blanks_and_rare_levels_of_real_ones(gan):
    real, made = animals(1500), gan.sample(5000)
    assert made.schema == real.schema
    for name in ("length", "weight", "born"):
        assert real[name].min() <= made[name].min() < made[name].max() <= real[name].max()
    assert made["length"].null_count() / 5000 == pytest.approx(0.1, abs=0.03)
    assert (made["kind"] == "=竜").mean() == pytest.approx(0.02, abs=0.012)
    assert made.select(pl.corr("length", pl.col("weight").log1p())).item() > 0.93
    assert gan.sample(5).equals(gan.sample(5))
    assert not gan.sample(5).equals(gan.sample(5, seed=1))


def test_a_gan_is_judged_three_ways(gan):
    detection, usefulness, closeness = gan.figures
    assert detection.upper < 0.85 < detection.baseline
    assert usefulness.estimate < usefulness.baseline + 0.1
    assert closeness.estimate < 0.2


@given(
    st.lists(st.sampled_from([0.0, 1.5, np.nan]) | st.floats(-1e6, 1e6), min_size=30, max_size=200)
)
def test_a_numbers_score_and_flags_give_it_back(values):
    values, rng = np.array([0.0, *values]), np.random.default_rng(0)
    marginal = Marginal.fit(Field(column=NumberColumn("x")), values)
    codes = marginal.block(values).argmax(axis=1) if marginal.flags else np.zeros(len(values), int)
    known = np.sort(values[~np.isnan(values)])
    ranks = (known.searchsorted(values) + 0.5) / len(known)
    assert marginal.restore(ranks, codes, rng) == pytest.approx(values, nan_ok=True, abs=1e-6)


def blobs(n, k):
    rng = np.random.default_rng(0)
    which = rng.integers(k, size=n)
    points = 9 * np.array([[0, 0], [1, 0], [0, 1], [1, 1]])[which] + rng.normal(size=(n, 2))
    return pl.DataFrame(
        {"a": points[:, 0], "b": points[:, 1], "c": np.array(list("wxyz"))[which]}
    ), which


@pytest.mark.parametrize("method", ["kmeans", "mixture"])
@pytest.mark.parametrize("k", [3, 4])
def test_the_number_of_clusters_is_found_and_each_is_described(method, k):
    rows, which = blobs(600, k)
    model = hanka.Clusters(method=method).fit(rows)
    assert adjusted_rand_score(which, model.predict(rows)) > 0.99
    assert "c is x (100%" in model.descriptions[model.predict(rows.filter(c="x"))[0]]
    assert model.bound.beats_baseline


def test_noise_has_no_clusters():
    noise = np.random.default_rng(0).normal(size=(500, 5))
    assert "weak" in hanka.Clusters().fit(noise).notes[-1]
    assert not hanka.Clusters(method="mixture").fit(noise).bound.beats_baseline


def test_a_mixtures_loss_is_scikit_learns():
    X = blobs(300, 3)[0].drop("c").to_numpy()
    peer = GaussianMixture(3, reg_covar=0.01 * X.var(axis=0).mean() + 1e-9, random_state=0).fit(X)
    assert Partition.fit(X, "mixture", 3, 0).losses(X) == pytest.approx(-peer.score_samples(X))


def test_clusters_of_text_are_told_by_their_words():
    rows = pl.concat([reviews(80), reviews(60, "ja")]).drop("mood")
    english, japanese = hanka.Clusters(count=2).fit(rows).descriptions
    assert english.isascii()
    assert "text mentions" in english
    assert japanese.startswith("4")


@pytest.mark.parametrize("kind", ["autoencoder", "gan", "clusters"])
def test_every_command_takes_every_kind(kind, request, command, tmp_path):
    animals(300, 1).with_row_index("id").write_csv("t.csv")
    if kind == "clusters":
        assert command("unsupervised", kind, "t.csv", "--count", 3, "--out", "m")[0] == 0
    else:
        request.getfixturevalue(kind).save("m")
    shown = json.loads(command("show", "m", "--json")[1])
    assert shown["bound"]["lower"] <= shown["bound"]["estimate"] <= shown["bound"]["upper"]
    assert json.loads(command("evaluate", "m", "t.csv", "--json")[1])["bound"]["n"] >= 60
    use = (
        ("sample", "m", "--rows", 300)
        if kind == "gan"
        else ("predict", "m", "t.csv", "--keep", "id")
    )
    printed = command(*use)[1].splitlines()
    assert len(printed) == 301
    assert not any(",=竜" in line for line in printed)
    assert command(*(("predict", "m", "t.csv") if kind == "gan" else ("sample", "m")))[0] == 2
    assert command("suggest", "m", "t.csv")[0] == 2
    hanka.load("m").save("again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "m").read_bytes()
    assert zipfile.ZipFile("m").namelist() == ["manifest.json", "arrays.safetensors"]


def test_a_file_is_filled_by_the_command(autoencoder, command):
    autoencoder.save("m")
    animals(60, 1).write_csv("t.csv")
    assert command("predict", "m", "t.csv", "--output", "filled", "--out", "f.csv")[0] == 0
    assert hanka.read("f.csv").null_count().sum_horizontal().item() == 0


def test_what_cannot_be_done_is_refused(command):
    animals(10).write_csv("t.csv")
    assert "It takes 20 rows" in command("unsupervised", "gan", "t.csv")[2]
    assert "--size is no option of gan" in command("unsupervised", "gan", "t.csv", "--size", 3)[2]
    assert "Did you mean 'clusters'" in command("unsupervised", "cluster", "t.csv")[2]
    with pytest.raises(hanka.HankaError, match="Call fit"):
        hanka.Autoencoder().transform(animals(3))


def test_made_rows_keep_an_order_that_always_held():
    rng = np.random.default_rng(0)
    start = np.datetime64("2022-01-01") + rng.integers(700, size=200)
    stays = {"end": start + rng.integers(1, 15, 200), "start": start, "fee": rng.random(200)}
    made = hanka.GAN(steps=20).fit(pl.DataFrame(stays)).sample(1_000)
    assert (made["end"] > made["start"]).all()


@pytest.mark.parametrize("name", ["Autoencoder", "Clusters", "DQN", "GAN", "MaskedLM"])
def test_a_clone_has_every_documented_option(name):
    kind = getattr(hanka, name)
    listed = inspect.getdoc(kind).split("----------\n")[1].split("\n\n")[0]
    documented = ", ".join(re.findall(r"^\w+(?:, \w+)*", listed, re.MULTILINE)).split(", ")
    given = {option: i for i, option in enumerate(documented)}
    assert clone(kind(**given)).get_params() == given


def test_clusters_end_a_pipeline():
    X = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([[0], [9]], [40, 20], axis=0)
    pipeline = make_pipeline(StandardScaler(), hanka.Clusters()).set_params(clusters__count=2)
    assert pipeline.fit_predict(X).tolist() == pipeline.predict(X).tolist() == [0] * 40 + [1] * 20
    assert clone(pipeline)[-1].partition is None
    with pytest.raises(hanka.HankaError, match="Did you mean 'count'"):
        pipeline.set_params(clusters__cuont=3)
