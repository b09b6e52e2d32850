"""Each row of the table of what a bound may claim."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from tables import customers, messages, noise, sealed_rows, shop_for

import hanka


def test_a_large_table_gets_the_exact_bound_of_its_sealed_rows():
    from scipy.stats import beta

    rows = shop_for("buys", 2000)
    model, sealed = hanka.fit(rows, "buys", effort="fast"), rows[sealed_rows(2000, None)]
    errors = (model.predict(sealed) != sealed["buys"].to_numpy()).sum()
    assert (model.bound.kind, model.bound.n, model.bound.unit) == ("guaranteed", 300, "rows")
    assert model.bound.upper == pytest.approx(beta.ppf(0.95, errors + 1, 300 - errors))
    assert model.bound.assumes == "new rows drawn like these"


def test_sealed_rows_do_not_touch_the_model_whatever_the_seed():
    rows = shop_for("spend", 400)
    sealed = pl.Series(np.isin(np.arange(400), sealed_rows(400, 0.3)))
    spoiled = rows.with_columns(
        pl.when(sealed).then(pl.col(c) * -100).otherwise(c).alias(c) for c in ("age", "spend")
    ).with_columns(city=pl.when(sealed).then(pl.lit("Nara")).otherwise("city"))
    first, second = (hanka.fit(t, "spend", seal=0.3, seed=7) for t in (rows, spoiled))
    assert np.array_equal(first.predict(rows), second.predict(rows))
    assert first.cross_validation == second.cross_validation
    assert second.bound.estimate > 10 * first.bound.estimate


@pytest.mark.parametrize(
    ("target", "options", "kind"),
    [
        ("buys", {"seal": 0.3}, "guaranteed"),
        ("buys", {"seal": 0.3, "metric": "brier"}, "guaranteed"),
        ("buys", {"seal": 0.3, "group": "age"}, "guaranteed"),
        ("buys", {}, "approximate"),
        ("buys", {"seal": 0.3, "metric": "log_loss"}, "approximate"),
        ("buys", {"seal": 0.3, "metric": "auc"}, "approximate"),
        ("buys", {"seal": 0.3, "weight": "age"}, "approximate"),
        ("buys", {"seal": 0.3, "time": "joined"}, "approximate"),
        ("buys", {"time": "joined", "group": "age"}, "approximate"),
        ("spend", {"seal": 0.3}, "approximate"),
        ("spend", {"metric": "mae"}, "approximate"),
    ],
)
def test_only_a_bounded_loss_on_independent_sealed_rows_is_guaranteed(target, options, kind):
    model = hanka.fit(shop_for(target, 400), target, effort="fast", **options)
    assert model.bound.kind == kind
    assert model.bound.estimate < model.bound.upper
    assert model.bound.estimate < 0.7 * model.assessment.baseline


@pytest.mark.parametrize("kind", ["wide", "levels"])
def test_random_labels_are_reported_as_chance(kind):
    rows = (
        noise(100, 2000)
        if kind == "wide"
        else noise(200, 1).with_columns(column_0=pl.format("v{}", pl.int_range(200) % 31))
    )
    model = hanka.fit(rows, "y")
    assert model.bound.estimate > 0.38
    assert model.bound.upper > 0.5
    assert "Nothing beat the constant guess" in messages(model, "chance")


def test_a_file_copied_three_times_gives_the_bound_of_the_original():
    rows = shop_for("buys", 700)
    original, copied = (hanka.fit(t, "buys", effort="fast") for t in (rows, pl.concat([rows] * 3)))
    assert copied.bound == original.bound
    assert "3 times" in messages(copied, "repeats")


@pytest.mark.parametrize("n", [900, 2400, 8000])
def test_uneven_copies_of_noise_with_fresh_ids_stay_at_chance(n):
    rows = noise(500)[np.random.default_rng(0).integers(500, size=n)].with_row_index("id")
    model = hanka.fit(rows, "y")
    assert model.bound.upper > 0.5
    assert abs(model.predict_proba(noise(2000)[500:])[:, 1] - 0.5).mean() < 0.1


@pytest.mark.parametrize("flips", [0, 0.1])
def test_twelve_distinct_inputs_are_learned_and_bounded_as_usual(flips):
    rng = np.random.default_rng(0)
    a, b = rng.integers(3, size=5000), rng.integers(4, size=5000)
    model = hanka.fit({"a": a, "b": b, "y": ((a + b) % 2) ^ (rng.random(5000) < flips)}, "y")
    assert (model.bound.kind, model.bound.n) == ("guaranteed", 750)
    assert flips <= model.bound.upper < flips + 0.05


def test_with_its_group_a_table_of_lookalikes_is_at_chance():
    model = hanka.fit(customers(), "y", group="customer", effort="fast")
    assert (model.bound.n, model.bound.unit) == (45, "groups")
    assert model.bound.upper > 0.5
    assert "customer" not in model.schema.names


def test_without_its_group_the_column_is_found_and_the_claim_is_as_good():
    model = hanka.fit(customers(), "y", effort="fast")
    assert (model.bound.n, model.bound.assumes) == (45, "a new 'customer'")
    assert model.bound.upper > 0.5


def test_an_id_is_left_out_and_a_leak_is_named():
    rows = (
        shop_for("buys")
        .sort("buys")
        .with_row_index("n")
        .with_columns(receipt=pl.col("buys") == "yes")
    )
    model = hanka.fit(rows, "buys", effort="fast")
    assert [(c.name, c.reason) for c in model.schema.left_out] == [("n", "row number")]
    assert "'receipt'" in messages(model, "leak")


def test_an_ordinary_table_raises_no_suspicion(classifier, regressor):
    assert classifier.assessment.notices == regressor.assessment.notices == ()


def test_time_seals_the_latest_rows_and_so_sees_a_change():
    rows = noise(400).with_columns(t=pl.int_range(400) * 1.5)
    rows = rows.with_columns(y=(pl.col("column_0") > 0) ^ (pl.col("t") >= 480)).sample(
        400, shuffle=True, seed=0
    )
    assert hanka.fit(rows, "y", time="t", seal=0.2, effort="fast").bound.estimate > 0.9


def test_evaluate_gives_a_guaranteed_bound_on_new_rows(classifier):
    rows = shop_for("buys", 500, seed=1)
    found = classifier.evaluate(rows, confidence=0.99)
    assert (found.bound.kind, found.bound.n, found.bound.confidence) == ("guaranteed", 500, 0.99)
    assert found.bound.estimate == np.mean(classifier.predict(rows) != rows["buys"].to_numpy())


@pytest.mark.parametrize("confidence", [0.95, 0.999])
def test_evaluate_is_not_flattered_by_training_rows(regressor, confidence):
    evaluate = partial(regressor.evaluate, confidence=confidence)
    old, new = shop_for("spend", 300), shop_for("spend", 100, seed=1)
    mixed = evaluate(pl.concat([old, new]))
    assert mixed.bound == evaluate(new).bound
    assert "300 have the same inputs as a training row" in messages(mixed, "repeats")
    assert evaluate(old).bound.upper >= regressor.bound.upper
    assert evaluate(old).bound.confidence == confidence


def test_evaluate_leaves_out_groups_that_trained():
    rows = shop_for("buys", 400)
    model = hanka.fit(rows.filter(pl.col("age") < 60), "buys", group="age", effort="fast")
    assert model.evaluate(rows).bound.n == rows.filter(pl.col("age") >= 60)["age"].n_unique()
    with pytest.raises(hanka.HankaError, match="Every group"):
        model.evaluate(rows.filter(pl.col("age") < 60))


def test_rows_whose_one_input_is_their_label_are_not_copies():
    x = np.random.default_rng(0).normal(size=40)
    assert hanka.fit({"x": x, "y": x}, "y", learners=["ridge"]).bound.n == 40
