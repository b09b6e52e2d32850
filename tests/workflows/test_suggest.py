import json

import polars as pl
import pytest
from tables import messages, reviews, shop, shop_for

import hanka

pytestmark = pytest.mark.filterwarnings("ignore::hanka.HankaWarning")


def test_uncertain_rows_are_near_the_boundary_and_random_ones_are_not(classifier):
    pool = shop_for("buys", 3000, seed=1).drop("buys")
    found = hanka.suggest(classifier, pool, 50)
    assert found["suggested as"].to_list() == ["random"] * 10 + ["uncertain"] * 40
    assert found.select(pool.columns).equals(pool[found["suggested row"] - 1])
    assert found["buys"].is_null().all()
    sure = classifier.predict_proba(pool).max(axis=1)[found["suggested row"] - 1]
    assert sure[10:].max() < 0.7 < 0.8 < sure[:10].mean()


def test_copies_and_labelled_rows_are_not_suggested(classifier):
    rows = shop_for("buys", 60, seed=1)
    pool = pl.concat([rows[:20], *[rows[20:].with_columns(buys=pl.lit(None, pl.String))] * 30])
    found = hanka.suggest(classifier, pool, 30, random=0)
    assert found["suggested row"].min() > 20
    assert found.select("age", "joined").n_unique() == 30


def test_picked_rows_teach_but_never_test(classifier):
    pool = shop_for("buys", 3000, seed=1)
    found = hanka.suggest(classifier, pool.drop("buys"), 200)
    found = found.with_columns(buys=pool["buys"][found["suggested row"] - 1])
    assert classifier.evaluate(found).bound.n == 40
    both = pl.concat([shop_for("buys", 300), found], how="diagonal")
    model = hanka.fit(both, "buys", learners="logistic")
    assert (model.training.rows, model.bound.n) == (500, 340)
    assert model.schema.names == classifier.schema.names
    assert "160 rows that `suggest` picked" in messages(model, "labels")
    # The picked rows' labels are spoiled, and no sealed row shows it.
    spoiled = both.with_columns(
        pl.when(pl.col("suggested as") == "uncertain")
        .then(pl.lit("odd"))
        .otherwise("buys")
        .alias("buys")
    )
    sealed = hanka.fit(spoiled, "buys", learners="logistic", seal=0.3, by="buys")
    assert {found.value for found in sealed.assessment.slices} == {"yes", "no"}


def test_numbers_and_texts_get_suggestions(regressor):
    assert len(hanka.suggest(regressor, shop(300, 1).drop("spend"), 20)) == 20
    model = hanka.fit(reviews(60), "mood")
    assert hanka.suggest(model, reviews(300, seed=1).drop("mood"), 20)["text"].n_unique() == 20


@pytest.mark.parametrize("target", ["buys", "spend"])
@pytest.mark.parametrize("trained", [True, False])
def test_spoiled_labels_come_first_even_if_the_model_memorised_them(target, trained):
    rows = shop(500, seed=2).filter((pl.col("spend") - 0.5).abs() > 0.7)[:300]
    wrong = {
        "buys": pl.col("buys").replace({"yes": "no", "no": "yes"}),
        "spend": pl.col("spend") + 6,
    }
    spoiled = rows.with_columns(
        pl.when(pl.int_range(300) % 30 == 0).then(wrong[target]).otherwise(target)
    ).select(shop_for(target).columns)
    model = hanka.fit(spoiled if trained else shop_for(target, 400), target, learners="forest")
    found = hanka.suggest(model, spoiled, 10, suspect=True)
    assert ((found["suggested row"] - 1) % 30 == 0).sum() >= 8
    assert found["doubt"].is_sorted(descending=True)


def test_the_command_writes_rows_to_fill_in_and_names_what_is_missing(classifier, command):
    classifier.save("m.hanka")
    shop_for("buys", 100, seed=1).drop("buys").write_csv("pool.csv")
    shop_for("buys", 100, seed=1).write_csv("done.csv")
    assert (
        "8 suggestions"
        in command("suggest", "m.hanka", "pool.csv", "--rows", 8, "--out", "s.xlsx")[1]
    )
    assert len(hanka.read("s.xlsx")) == 8
    found = json.loads(command("suggest", "m.hanka", "done.csv", "--suspect", "--json")[1])
    assert found["rows"] == len(found["suggestions"]) == 50
    assert "--suspect" in command("suggest", "m.hanka", "done.csv")[2]
    assert "'buys'" in command("suggest", "m.hanka", "pool.csv", "--suspect")[2]
