"""What else could make a claim false: leaks, long tails, rounded rows, and remote rows."""

import numpy as np
import polars as pl
import pytest
from tables import messages

import hanka


def table(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    return pl.DataFrame(X, list("abcd")).with_columns(y=X[:, 0] + X[:, 1] + rng.normal(size=n) > 0)


def test_a_copy_of_the_label_with_slips_is_named_with_the_error_without_it():
    rows, slips = table(2_000), np.random.default_rng(1).random(2_000) < 0.01
    model = hanka.fit(rows.with_columns(code=pl.col("y") ^ pl.Series(slips)), "y", effort="fast")
    said = messages(model, "leak")
    assert "given away by 'code';" in said
    assert int(said.split("about ")[1].split("%")[0]) == pytest.approx(20, abs=4)


def test_a_pair_that_leaks_is_named():
    rows, rng = table(2_000), np.random.default_rng(1)
    billed = rng.lognormal(5, 1, 2_000)
    paid = np.where(rows["y"], billed * rng.uniform(0.3, 0.95, 2_000), billed)
    said = messages(
        hanka.fit(rows.with_columns(billed=billed, paid=paid), "y", effort="fast"), "leak"
    )
    assert ("'billed'" in said, "'paid'" in said, "'a'" in said) == (True, True, False)


def test_the_target_in_other_units_is_a_leak_but_a_strong_column_is_not():
    rows = table(1_000).with_columns(y=200 * pl.col("a") + 15 * pl.col("b"))
    assert not messages(hanka.fit(rows.drop("b"), "y", effort="fast"), "leak")
    with_tax = rows.drop("b").with_columns(y=pl.col("y") + 300 * rows["b"])
    with_tax = with_tax.with_columns(gross=pl.col("y") * 1.1)
    assert "'gross'; the other columns get an RMSE" in messages(
        hanka.fit(with_tax, "y", effort="fast"), "leak"
    )


def lognormal(sigma):
    return (
        lambda rng, n: rng.lognormal(0, sigma, n),
        np.exp(sigma**2 / 2),
        np.expm1(sigma**2) * np.exp(sigma**2),
    )


@pytest.mark.parametrize(
    ("draw", "mean", "variance"),
    [lognormal(1), lognormal(2), (lambda rng, n: rng.standard_t(3, n), 0, 3)],
    ids=["lognormal 1", "lognormal 2", "Student 3"],
)
def test_an_rmse_bound_holds_with_a_long_tail_or_there_is_none(draw, mean, variance):
    rng = np.random.default_rng(0)
    sheets = ({"y": draw(rng, 500), "guess": np.full(500, mean)} for _ in range(100))
    uppers = np.array([hanka.compare(sheet, "y").bound.upper for sheet in sheets])
    assert np.mean(uppers >= variance**0.5) >= 0.9
    assert np.isinf(uppers).mean() > 0.8 if variance > 100 else np.isinf(uppers).mean() < 0.3


def test_with_no_bound_the_interval_leads(command):
    table(1_000).with_columns(y=np.random.default_rng(0).lognormal(0, 2.5, 1_000)).write_csv(
        "t.csv"
    )
    _, out, _ = command(
        "fit", "t.csv", "--target", "y", "--learners", "ridge", "--report", "r.html"
    )
    assert "Go by prediction intervals" in " ".join(out.split())
    assert out.index("±") < out.index("None, for new rows")
    assert "with no bound" in repr(hanka.load("t.hanka"))


@pytest.mark.parametrize("digits", ["%.10g", "%.6g", "%.3f", "%.2f"])
def test_training_rows_are_recognised_after_rounding(digits, tmp_path):
    rows = table(1_500)
    hanka.fit(rows, "y", learners="forest").save(tmp_path / "m.hanka")
    model = hanka.load(tmp_path / "m.hanka")
    rows.to_pandas().to_csv(tmp_path / "t.csv", index=False, float_format=digits)
    found = model.evaluate(tmp_path / "t.csv")
    assert "same inputs as a training row" in messages(found, "repeats")
    assert found.bound.upper >= model.bound.upper
    assert not messages(model.evaluate(table(5_000, seed=1)), "repeats")


@pytest.mark.parametrize("seed", range(4))
def test_a_good_fit_to_a_long_tail_is_not_called_chance(seed):
    x = np.random.default_rng(seed).lognormal(size=200)
    assert not messages(hanka.fit({"x": x, "y": x**2}, "y", effort="fast"), "chance")


def test_rows_far_outside_training_are_counted_and_marked():
    x = np.random.default_rng(0).uniform(20, 40, 300)
    model = hanka.fit({"x": x, "y": 2 * x}, "y", effort="fast")
    with pytest.warns(hanka.HankaWarning, match="'x' has 2 cells far outside"):
        found = model.predict_table({"x": [30, 60, 41, 100]})
    assert found["outside training"].to_list() == [None, "x", None, "x"]
    assert model.predict_table({"x": [30]}).columns == ["y"]
