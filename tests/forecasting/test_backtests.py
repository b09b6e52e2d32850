"""Forecasts are good, their claims hold, and no backtest sees past its cut-off."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from histories import codes, dates, forecaster, relative_error, sales, split, table_of
from hypothesis import given, settings
from hypothesis import strategies as st

from hanka.forecasting import smoothing
from hanka.forecasting.backtest import Backtester
from hanka.forecasting.lags import NAIVE, Queries
from hanka.learners.family import Budget

pytestmark = pytest.mark.xdist_group("forecasts")
DAYS, MONTHS = dates(400), dates(200, "1mo", "2001-01-01")


@settings(max_examples=12)
@given(
    st.integers(0, 2**16), st.integers(1, 4), st.integers(1, 9), st.floats(0, 1), st.floats(-9, 9)
)
def test_no_backtest_forecast_moves_when_later_values_do(seed, series, horizon, share, factor):
    rng, y, runs, run = (
        np.random.default_rng(seed),
        sales(series, 70, seed=seed),
        [],
        Backtester.run,
    )
    others = {"price": rng.normal(size=y.shape), "rain": rng.normal(size=y.shape)}
    present = rng.random(y.size) > 0.1
    cutoff = 36 + int(share * (33 - horizon))

    def changed(values):
        noise = factor * values + 50 * rng.normal(size=y.shape)
        return np.where(np.arange(70) > cutoff, noise, values)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Backtester, "run", lambda *a: runs.append(run(*a)) or runs[-1])
        model = forecaster(table_of(y, DAYS, **others).filter(present), horizon)
        others = {name: changed(values) for name, values in others.items()}
        forecaster(table_of(changed(y), DAYS, **others).filter(present), horizon)

    windows, [last] = (
        model.backtests.windows,
        model.lags.frequency.steps(DAYS[[cutoff]].dt.epoch("s").to_numpy()),
    )
    # A known column's coming value is given to the second run, so only a forecast's past counts.
    for before, after, rows in (
        (runs[0], runs[2], windows.cutoffs <= last),
        (runs[1], runs[3], windows.queries.steps <= last),
    ):
        assert np.array_equal(before.predicted[rows], after.predicted[rows])
        for name, forecasts in before.candidates.items():
            assert np.array_equal(forecasts[rows], after.candidates[name][rows])
    later = windows.cutoffs > last
    assert not later.any() or (runs[0].predicted[later] != runs[2].predicted[later]).any()


@pytest.fixture(scope="module")
def gappy():
    table = table_of(sales(3, 400), DAYS, price=np.random.default_rng(0).normal(size=400))
    return forecaster(table.filter(np.random.default_rng(1).random(len(table)) > 0.2), 9)


def test_the_history_that_is_kept_gives_the_features_that_all_of_it_would(gappy):
    lags = replace(gappy.lags, frequency=replace(gappy.lags.frequency, seasons=(7,)))

    def features(panel):
        queries = Queries(panel.lasts, panel.steps[panel.lasts] + 5, panel.values[panel.lasts])
        return lags(panel, queries, Budget()).values

    whole = gappy.backtests.panel
    assert len(tail := whole.tail(lags.length)) < len(whole) / 5
    assert np.array_equal(features(tail), features(whole), equal_nan=True)


def test_naive_forecasts_are_the_last_values_in_phase(gappy):
    panel, queries = gappy.backtests.panel, gappy.backtests.windows.queries.take(slice(0, None, 7))
    found = gappy.lags(panel, queries, Budget()).values[:, NAIVE : NAIVE + 2]
    for origin, step, (last, seasonal) in zip(queries.origins, queries.steps, found, strict=True):
        seen = range(panel.starts[origin], origin + 1)
        assert last == panel.y[origin]
        assert seasonal == [panel.y[i] for i in seen if (step - panel.steps[i]) % 7 == 0][-1]


def test_moving_averages_and_slopes_agree_with_numpy():
    x = np.random.default_rng(0).normal(size=60).cumsum()
    x[[3, 20, 21]] = np.nan
    expected = [np.nanmean(x[i : i + 7]) for i in np.clip(np.arange(60) - 3, 0, 53)]
    assert smoothing.moving_average(x, 7) == pytest.approx(expected)
    seen = np.flatnonzero(~np.isnan(x))
    assert smoothing.slope(x, 60) == pytest.approx(np.polyfit(seen, x[seen], 1)[0], rel=1e-3)


def test_smoothing_finds_the_alpha_of_a_local_level_and_a_season_only_where_there_is_one():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(30, 300))
    levels = 0.35 * errors.cumsum(axis=1)
    found = np.array([smoothing.smooth(y) for y in levels + 0.65 * errors])
    assert found[:, 4].mean() == pytest.approx(0.35, abs=0.05)
    assert found[:, 5].mean() == pytest.approx(1, abs=0.05)
    assert abs(found[:, 0] - levels[:, -1]).mean() < 0.15

    pattern, ones = np.array([3.0, -1, -2, 0, 0, 1, -1] * 2), np.ones(294)
    assert abs(smoothing.seasonal_index(errors[0, :294], ones, 14)).mean() < 0.1
    seasonal = errors[0, :294] + np.tile(pattern, 21)
    assert smoothing.seasonal_index(seasonal, ones, 14) == pytest.approx(pattern, abs=1)


def test_a_trend_and_a_season_are_followed_past_anything_seen():
    past, future = split(table_of(sales(5, 132, 12), MONTHS), 12)
    model = forecaster(past, 12)
    assert relative_error(model, future) < 0.04
    assert model.bound.estimate < 0.8 * model.assessment.baseline
    assert (model.bound.kind, model.bound.source) == ("approximate", "backtest")
    assert "backtests" in model.bound.assumes
    assert [step.ahead for step in model.assessment.steps] == [*range(1, 13)]
    assert all(step.estimate < min(step.upper, step.baseline) for step in model.assessment.steps)
    tried = {"naive", "seasonal naive (12)", "exponential smoothing", "ridge", "boosting"}
    assert tried <= set(model.leaderboard["learner"])


def test_a_random_walk_gets_the_naive_forecast_and_intervals_that_widen_and_hold():
    naive, covered, held = [], [], []
    for seed in range(10):
        y = 100 + np.random.default_rng(seed).normal(size=(20, 66)).cumsum(axis=1)
        model = forecaster(table_of(y[:, :60], MONTHS), 6)
        found = model.forecast().sort(pl.col("store").str.slice(6).cast(int), "date")
        mean, lower, upper = (found[name].to_numpy().reshape(20, 6) for name in found.columns[2:])
        naive.append("chance.naive_given" in codes(model))
        assert not naive[-1] or (mean == y[:, [59]]).all()
        assert (np.diff(upper - lower) > 0).all()
        assert 1.7 < ((upper - lower)[:, -1] / (upper - lower)[:, 0]).mean() < 3.3
        covered.append((lower <= y[:, 60:]) & (y[:, 60:] <= upper))
        held.append(np.sqrt(np.square(mean - y[:, 60:]).mean()) <= model.bound.upper)
    assert min(sum(naive), sum(held)) >= 8
    assert np.mean(covered, axis=(0, 1))[[0, -1]] == pytest.approx(0.905, abs=0.055)


def test_series_that_are_mostly_zeros_get_their_rates():
    rates = np.linspace(0, 0.8, 12)[:, None]
    model = forecaster(table_of(np.random.default_rng(0).poisson(rates, (12, 150)), DAYS))
    found = model.forecast().sort(pl.col("store").str.slice(6).cast(int))
    assert found["sales"].to_numpy().reshape(12, 7).mean(axis=1) == pytest.approx(
        rates[:, 0], abs=0.3
    )
    assert found["lower"].min() == 0


@pytest.fixture(scope="module")
def promoted():
    rng = np.random.default_rng(0)
    promotion = rng.random((6, 157)) < 0.2
    y = sales(6, 157) * (1 + 0.6 * promotion)
    table = table_of(
        y, DAYS, deal=promotion.astype(int), customers=y / 10, area=rng.normal(size=(6, 1)),
        weekday=DAYS[:157].dt.weekday().to_numpy(),
    )  # fmt: skip
    past, future = split(table, 7)
    return forecaster(past), past, future


def test_a_known_column_is_used_as_it_is_and_another_only_lagged(promoted):
    model, _, future = promoted
    found = model.reader.covariates
    assert [c.name for c in (*found.fixed, *found.lagged, *found.known)] == [
        "area",
        "customers",
        "deal",
    ]
    assert [column.name for column in model.schema.left_out] == ["weekday"]
    assert relative_error(model, future) < 0.08 < 0.15 < relative_error(model, future.drop("deal"))
    assert (model.predict(future) == model.predict(future.with_columns(customers=0))).all()
    without, given = model.bounds
    assert "'deal'" in given.assumes
    assert given.estimate < 0.5 * without.estimate
    assert (model.forecast()["sales"] == model.predict(future["store", "date"])).all()


def test_coming_rows_in_the_table_say_which_columns_are_known(promoted):
    _, past, future = promoted
    coming = future.with_columns(sales=None, deal=None)
    model = forecaster(pl.concat([past, coming], how="vertical_relaxed"))
    assert [column.name for column in model.reader.covariates.known] == ["customers"]
    assert (model.forecast()["sales"] == model.predict(future)).all()
    assert not forecaster(past, known=[]).informed
