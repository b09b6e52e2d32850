import json

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binom
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from tables import reviews, sealed_rows, shop_for

import hanka
from hanka.theory.forecast import Trend

LINE = hanka.Generator(lambda n, rng: rng.normal(size=(n, 10)), lambda X: X.sum(axis=1), noise=2)
SINE = hanka.Generator(lambda n, rng: rng.random(n), lambda X: np.sin(2 * np.pi * X), noise=0.3)
COIN = hanka.Generator(lambda n, rng: rng.normal(size=(n, 2)), lambda X: expit(2 * X[:, 0]))


def sample(generator, n, seed=0):
    X, _, y = generator.draw(n, np.random.default_rng(seed))
    return pl.DataFrame(X).with_columns(y=y.ravel())


def test_the_exact_decomposition_of_least_squares_equals_its_formula():
    found = hanka.diagnose(LINE, learner=LinearRegression(), rows=100)
    assert found.variance == pytest.approx(4 * (1 / 100 + 1.01 * 10 / 88), rel=0.12)
    assert (found.noise_ceiling, found.bias2_floor) == pytest.approx((4, 0), abs=0.02)


def test_a_generator_of_classes_gives_the_bayes_error():
    found = hanka.diagnose(COIN, learner="logistic", rows=300)
    p = expit(2 * np.random.default_rng(1).normal(size=10**6))
    assert found.bayes_error_ceiling == pytest.approx(np.minimum(p, 1 - p).mean(), abs=0.01)
    assert found.noise_ceiling == pytest.approx((p * (1 - p)).mean(), abs=0.01)


@pytest.mark.parametrize(
    "options",
    [{"learner": "knn", "setting": 1}, {"learner": KNeighborsRegressor(1)}],
    ids=["family", "estimator"],
)
def test_one_neighbour_has_the_variance_of_the_noise(options):
    found = [hanka.diagnose(sample(SINE, 600, seed), "y", **options).variance for seed in range(5)]
    assert np.mean(found) == pytest.approx(0.09, rel=0.15)


@pytest.mark.parametrize(
    ("generator", "n", "learner", "kind"),
    [
        (SINE, 500, "ridge", "richer_model"),
        (LINE, 40, "ridge", "more_labels"),
        (COIN, 900, "logistic", "better_columns"),
    ],
)
def test_planted_causes_are_named_and_the_parts_add_up(generator, n, learner, kind):
    found = hanka.diagnose(sample(generator, n), "y", learner, effort="fast")
    assert found.advice.kind == kind
    assert found.variance + found.bias2_floor + found.noise_ceiling == pytest.approx(found.risk)
    assert min(found.variance, found.bias2_floor, found.noise_ceiling) >= 0


def test_forecasts_hold_and_advice_agrees_across_samples_of_a_known_table():
    """Least squares on n rows of d columns has a risk of noise² (1 + d / (n - d - 2))."""
    wide = hanka.Generator(
        lambda n, rng: rng.normal(size=(n, 60)), lambda X: X.sum(axis=1), noise=2
    )
    found = [hanka.diagnose(sample(wide, 400, seed), "y", "ridge") for seed in range(10)]
    truth, ahead = 2 * np.sqrt(1 + 60 / 1_538), [one.forecast(4) for one in found]
    assert sum(one.low <= truth <= one.high for one in ahead) >= 8
    flat = [hanka.diagnose(sample(COIN, 500, s), "y", "logistic", effort="fast") for s in range(10)]
    assert sum(one.advice.kind == "better_columns" for one in flat) >= 9


def test_a_few_rows_of_noise_support_no_advice():
    rows = sample(COIN, 60).with_columns(y=np.random.default_rng(3).integers(2, size=60))
    assert hanka.diagnose(rows, "y").advice.kind == "cannot_tell"


def test_sealed_labels_are_never_seen():
    rows = sample(LINE, 2000)
    y = rows["y"].to_numpy().copy()
    y[sealed_rows(2000, None)] = 0
    first, second = (hanka.diagnose(t, "y", "ridge") for t in (rows, rows.with_columns(y=y)))
    assert first.curve == second.curve


def test_rules_are_diagnosed_without_the_rows_that_a_default_fit_seals():
    assert hanka.diagnose(sample(COIN, 2000), "y", hanka.Rules(length=1)).rows == 1700


def test_groups_are_not_split_so_memorising_them_earns_nothing():
    rows = (
        sample(COIN, 80)
        .with_columns(y=np.random.default_rng(3).integers(2, size=80))
        .with_row_index("who")
    )
    rows = pl.concat([rows.with_columns(pl.col("column_0") + i * 1e-6) for i in range(5)])
    assert (
        min(
            point.held_out
            for point in hanka.diagnose(rows, "y", "knn", setting=1, group="who").curve
        )
        > 0.35
    )


@pytest.mark.parametrize("as_pandas", [False, True])
def test_a_pipeline_gets_the_users_own_columns(as_pandas):
    rows = shop_for("buys", 300)
    columns = make_column_transformer((OneHotEncoder(), ["city"]), ("passthrough", ["age"]))
    found = hanka.diagnose(
        rows.to_pandas() if as_pandas else rows,
        "buys",
        make_pipeline(columns, LogisticRegression()),
    )
    assert found.bound.estimate < 0.3
    assert found.details.curve[0].training < 0.3


def test_class_weights_are_keyed_by_label():
    rows = sample(COIN, 100).with_columns(y=pl.col("y").replace_strict({0: "bad", 1: "good"}))
    wary = make_pipeline(LogisticRegression(class_weight={"bad": 1e6, "good": 1}))
    assert hanka.diagnose(rows, "y", wary).bound.estimate > 0.3


def test_text_can_be_diagnosed():
    found = hanka.diagnose(reviews(200), "mood")
    assert found.details.rivals["svm"] < 0.05
    assert found.separable is None


@given(st.floats(0.01, 0.5), st.floats(1.2, 2), st.floats(1, 50))
def test_the_labels_needed_invert_the_forecast(last, ratio, times):
    trend = Trend(metric="error", last=last, error=0.01, slope=1 - ratio, share=0.8, units=500)
    forecast = trend.forecast(times)
    assume(forecast.estimate > 0)
    assert forecast.low <= forecast.estimate <= min(last, forecast.high)
    assert trend.times_needed(forecast.estimate) == pytest.approx(times)


def test_the_command(command):
    shop_for("spend", 200).write_csv("t.csv")
    status, out, _ = command(
        "diagnose", "t.csv", "--target", "spend", "--learners", "ridge", "--goal", "0.01"
    )
    assert status == 0
    assert all(word in out for word in ("variance", "4× the labels", "out of reach", "Advice"))
    found = json.loads(
        command("diagnose", "t.csv", "--target", "spend", "--effort", "fast", "--json")[1]
    )
    assert found["bound"]["upper"] > found["curve"][-1]["held_out"] > found["curve"][-1]["training"]


def test_compare_allows_for_useless_candidates():
    rng = np.random.default_rng(0)
    found = [
        hanka.compare(pl.DataFrame(rng.integers(2, size=(100, 61))), "column_0") for _ in range(40)
    ]
    assert np.mean([f.bound.estimate for f in found]) < 0.42
    assert np.mean([f.bound.upper >= 0.5 for f in found]) >= 0.925


def test_compare_reads_labels_scores_and_refusals(command):
    rng = np.random.default_rng(0)
    truth = rng.random(600) < 0.5
    good, fair, poor = (truth ^ (rng.random(600) < rate) for rate in (0.05, 0.055, 0.3))
    sheet = {
        "id": np.arange(600),
        "truth": np.where(truth, "yes", "no"),
        "score": np.where(good, 0.9, 0.2),
        "labels": np.where(fair, "Yes", "No"),
        "old": np.where(poor == truth, np.where(truth, "yes", "no"), "I cannot say"),
    }
    pl.DataFrame(sheet).write_csv("t.csv")
    found = json.loads(
        command("compare", "t.csv", "--truth", "truth", "--against", "old", "--json")[1]
    )
    assert found["losses"] == pytest.approx(
        {
            "score": np.mean(good != truth),
            "labels": np.mean(fair != truth),
            "old": np.mean(poor != truth),
        }
    )
    assert {found["best"], *found["tied"]} == {"score", "labels"}
    assert 0.1 < found["gain"]["lower"] < 0.25
    assert hanka.compare("t.csv", "truth", tried=1000).bound.upper > found["bound"]["upper"]
    assert (
        "Passed over 'id'" in command("compare", "t.csv", "--truth", "truth", "--against", "old")[1]
    )


def test_plan_is_the_least_that_the_binomial_allows(command):
    n = json.loads(command("plan", "--margin", "0.02", "--error", "0.1", "--json")[1])["rows"]
    assert (
        binom.cdf(np.floor(0.1 * n), n, 0.12)
        <= 0.05
        < binom.cdf(np.ceil(0.095 * n), int(0.95 * n), 0.12)
    )
    assert hanka.plan(0.02).rows > n
    assert command("plan", "--margin", "2")[0] == 2
