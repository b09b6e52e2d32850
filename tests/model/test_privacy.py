"""People pass model files around, so a default one gives back no row, name or rare word."""

import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import safetensors.numpy
from tables import reviews, shop_for

import hanka
from hanka.learners.kernel import KernelPredictor

CREDIT = Path(__file__).parents[2] / "examples" / "data" / "credit_data.csv"


def reopened(model, tmp_path):
    model.save(path := tmp_path / "m.hanka")
    return hanka.load(path), path.read_bytes()


def with_people(n=1_200):
    rng = np.random.default_rng(0)
    who = rng.integers(300, size=n)
    rows = shop_for("spend", n).with_columns(
        email=pl.Series([f"person{i}@example.com" for i in who])
    )
    return rows.with_columns(pl.col("spend") + rng.normal(size=300)[who])


def test_the_kernels_points_do_not_decode_to_training_rows(tmp_path):
    rows = hanka.read(CREDIT)[:1_900]
    model, _ = reopened(hanka.fit(rows, "Status", learners="kernel"), tmp_path)
    [[kernel]] = (member.predictors for member in model.blend.members)
    assert isinstance(kernel, KernelPredictor)
    scaled, names = kernel.encoding, model.schema.names
    X = np.linalg.solve(kernel.stretch.T.astype(float), kernel.points.T).T
    decoded = {
        names[column]: np.interp(X[:, j], scaled.heights[j], scaled.knots[j]).round()
        for j, column in enumerate(scaled.columns)
        if column < len(names)
    }
    assert np.median(decoded["Age"]) == pytest.approx(
        rows["Age"].median(), abs=2
    )  # It does decode.
    assert not {*pl.DataFrame(decoded).rows()} & {*rows.select(*decoded).rows()}


def test_no_array_of_a_default_file_is_the_table(tmp_path):
    X = np.random.default_rng(0).normal(size=(400, 5))
    reopened(hanka.fit(pl.DataFrame(X).with_columns(y=np.sin(X[:, 0] * X[:, 1])), "y"), tmp_path)
    arrays = safetensors.numpy.load(
        zipfile.ZipFile(tmp_path / "m.hanka").read("arrays.safetensors")
    )
    kept = np.concatenate([a.ravel().astype("f4") for a in arrays.values() if a.dtype.kind == "f"])
    assert not np.isin(X.astype("f4"), kept).all(axis=1).any()


def test_addresses_are_learned_from_but_not_kept(tmp_path):
    rows = with_people()
    fitted = hanka.fit(rows, "spend", effort="fast", importance=True)
    model, content = reopened(fitted, tmp_path)
    assert b"example.com" not in content
    assert b"osaka" in content.lower()
    shouted = rows.with_columns(pl.col("email").str.to_uppercase())
    assert np.array_equal(model.predict(shouted), fitted.predict(rows))
    moved = model.predict(rows.with_columns(pl.col("email").reverse()))
    assert np.std(moved - rows["spend"].to_numpy()) > 1.2 * np.std(
        model.predict(rows) - rows["spend"].to_numpy()
    )


@pytest.mark.parametrize("kind", [hanka.Clusters, hanka.Autoencoder, hanka.GAN])
def test_models_without_labels_leave_addresses_out(kind, tmp_path):
    model, content = reopened(kind(time_limit=3).fit(with_people(600)), tmp_path)
    assert b"example.com" not in content
    assert [column.name for column in model.layout.left_out] == ["email"]


def test_a_rare_word_is_not_kept_in_clear(tmp_path):
    rows = reviews(400)
    text = rows.columns[0]
    rows = rows.with_columns(
        pl.col(text) + pl.when(pl.int_range(400) < 6).then(pl.lit(" zyxwv")).otherwise(pl.lit(""))
    )
    _, content = reopened(hanka.fit(rows, "mood"), tmp_path)
    assert (b"superb" in content, b"zyxwv" in content) == (True, False)


@pytest.mark.parametrize("learner", ["knn", "kernel_svm", "kernel_ridge"])
def test_a_family_that_keeps_rows_says_so_when_saved(learner, command):
    shop_for("buys").write_csv("t.csv")
    _, _, err = command("fit", "t.csv", "--target", "buys", "--learners", learner)
    assert f"holds training rows, which '{learner}' must keep" in err
