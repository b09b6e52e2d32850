"""Slices, importance, reasons and drift."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn.inspection import permutation_importance
from tables import messages, reviews, sealed_rows, shop_for

import hanka
from hanka.report import page


def additive(n, seed=0):
    rng = np.random.default_rng(seed)
    X = pl.DataFrame(rng.normal(size=(n, 3)), ["strong", "weak", "useless"])
    return X.with_columns(y=3 * X["strong"] - X["weak"] + rng.normal(0, 0.5, n))


def test_slices_count_every_row_and_have_exact_intervals(classifier):
    rows = shop_for("buys", 400, seed=5).with_columns(
        shop=pl.Series(["<b>", "North", "north ", None] * 100)
    )
    wrong = classifier.predict(rows) != rows["buys"].to_numpy()
    found = classifier.evaluate(rows, by=["shop", "age", "joined", "income"])
    by_shop = {s.value: s for s in found.slices if s.column == "shop"}
    assert {value: s.rows for value, s in by_shop.items()} == {
        "North": 200,
        "<b>": 100,
        "(blank)": 100,
    }
    exact = binomtest(int(wrong[::4].sum()), 100).proportion_ci()
    assert (by_shop["<b>"].lower, by_shop["<b>"].upper) == pytest.approx(tuple(exact))
    for name in ("age", "joined", "income"):
        slices = [s for s in found.slices if s.column == name]
        assert len(slices) == 5 + (name == "income")
        assert sum(s.rows * s.estimate for s in slices) == pytest.approx(wrong.sum())
    assert "&lt;b&gt;" in page.render(found, "ja")


@pytest.mark.parametrize("n", [600, 3000])
def test_a_slice_of_an_ignored_column_shows_where_the_model_is_poor(n):
    rows = additive(n).with_columns(site=pl.Series(["calm", "wild"] * (n // 2)))
    noise = np.random.default_rng(1).normal(0, 3, n) * (rows["site"] == "wild").to_numpy()
    rows = rows.with_columns(y=rows["y"] + noise)
    model = hanka.fit(rows, "y", ignore="site", by="site", learners="ridge")
    calm, wild = sorted(model.assessment.slices, key=lambda s: s.value)
    assert calm.lower < 0.55 < calm.upper + 0.05 < wild.lower < 3.04 < wild.upper
    assert calm.rows + wild.rows == model.bound.n


def test_importance_agrees_with_scikit_learn_and_effects_with_the_truth():
    rows, new = additive(1000), additive(1500, seed=1)
    estimator = hanka.Regressor(learners="ridge").fit(rows.drop("y"), rows["y"])
    expected = permutation_importance(
        estimator, new.drop("y").to_pandas(), new["y"], scoring="neg_root_mean_squared_error",
        random_state=0,
    )  # fmt: skip
    fitted = hanka.fit(rows, "y", learners="ridge", importance=True)
    for found in (fitted.assessment, fitted.evaluate(new, importance=True)):
        strong, weak, useless = found.importance
        rises = [strong.rise, weak.rise, useless.rise]
        assert rises == pytest.approx(expected.importances_mean, rel=0.15, abs=0.01)
        assert useless.lower <= 0.002 < weak.lower
        assert np.polyfit(np.array(strong.values, float), strong.effect, 1)[0] == pytest.approx(
            3, 0.02
        )


def test_a_memorised_column_is_worth_nothing_and_sealed_rows_play_no_part():
    rows = additive(500)
    first = hanka.fit(rows, "y", learners="forest", importance=True, seal=0.2)
    assert first.assessment.importance[-1].column == "useless"
    assert first.assessment.importance[-1].lower < 0
    sealed = np.isin(np.arange(500), sealed_rows(500, 0.2))
    spoiled = rows.with_columns(y=rows["y"] * (1 - sealed))
    second = hanka.fit(spoiled, "y", learners="forest", importance=True, seal=0.2)
    assert first.assessment.importance == second.assessment.importance


def test_reasons_of_a_linear_model_are_its_terms():
    model = hanka.fit(additive(2000), "y", learners="ridge")
    rows = {"strong": [2.0, 0.0], "weak": [1.0, -2.0], "useless": [0.0, 0.0]}
    found = model.predict_table(rows, reasons=2)
    assert found["reason 1"].to_list() == ["strong", "weak"]
    assert [*found["effect 1"], found["effect 2"][0]] == pytest.approx([6, 2, -1], abs=0.2)
    assert model.predict_table(pl.DataFrame(rows)[1], reasons=2).row(0) == pytest.approx(
        found.row(1)
    )


def test_a_text_is_one_column_and_a_date_another():
    rows = reviews(200).with_columns(day=shop_for("buys", 200)["joined"])
    model = hanka.fit(rows, "mood", effort="fast", importance=True)
    assert [found.column for found in model.assessment.importance] == ["text", "day"]
    table = model.predict_table(rows, reasons=5)
    assert table.width == 3 + 6
    assert (table["reason 1"] == "text").mean() > 0.95
    assert model.predict_table(rows[:0], reasons=1, coverage=0.9).height == 0


def test_rows_from_the_same_source_raise_no_alarm(classifier):
    for seed, n in enumerate([5, 20, 100, 1000, 5000] * 6, 1):
        assert "unlike" not in messages(classifier.evaluate(shop_for("buys", n, seed)), "drift")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("age", pl.col("age") + 25),
        ("city", pl.lit("Osaka")),
        ("income", pl.when(pl.col("age") < 45).then("income")),
        ("joined", pl.col("joined").dt.offset_by("3y")),
    ],
)
def test_a_column_that_has_moved_is_named(classifier, name, change):
    rows = shop_for("buys", 200, seed=1).with_columns(change.alias(name))
    with pytest.warns(hanka.HankaWarning, match=f"unlike the training rows, in '{name}'\\."):
        classifier.predict(rows)
    assert name in messages(classifier.evaluate(rows), "drift")


def test_one_row_in_the_wrong_unit_is_named(classifier):
    with pytest.warns(hanka.HankaWarning, match="'age' has 1 cell far outside .* '1975' in row 1"):
        classifier.predict(shop_for("buys", 1).with_columns(age=1975))
