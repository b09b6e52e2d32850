"""A forecaster in use: saved, given newer history, and run as a command."""

import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from histories import codes, dates, forecaster, relative_error, sales, split, table_of

import hanka
from hanka import HankaError, HankaWarning

pytestmark = pytest.mark.xdist_group("forecasts")
DAYS = dates(300).dt.date()
TABLE = table_of(sales(4, 300), DAYS)
PAST, LATER = split(TABLE, 35)
NEXT = split(LATER, 28)[0]


@pytest.fixture(scope="module")
def model():
    return forecaster(PAST)


def test_rows_get_their_forecasts_in_any_order_and_never_see_their_own_target(model):
    found = model.forecast()
    assert found.columns == ["store", "date", "sales", "lower", "upper"]
    assert found["store", "date"].equals(NEXT["store", "date"])
    order = np.random.default_rng(0).permutation(len(NEXT))
    for rows in (NEXT[order], NEXT[order].drop("sales"), NEXT[order].with_columns(sales=0)):
        assert model.predict(rows) == pytest.approx(found["sales"][order].to_numpy())
    assert model.predict_interval(NEXT) == pytest.approx(found["lower", "upper"].to_numpy())


def test_the_order_of_the_training_rows_and_the_cores_change_nothing(model):
    shuffled = forecaster(PAST.sample(fraction=1, shuffle=True, seed=0), n_jobs=1)
    assert shuffled.forecast().equals(model.forecast())


def test_newer_history_moves_the_forecast_with_no_refit(model):
    newer, future = split(LATER.with_columns(pl.col("sales") * 1.5), 7)
    both = pl.concat([newer, future.with_columns(sales=None)], how="vertical_relaxed")
    predicted = model.predict(both)[-len(future) :]
    assert abs(predicted / future["sales"].to_numpy() - 1).mean() < 0.08
    assert model.forecast(newer)["sales"].to_numpy() == pytest.approx(predicted)
    assert model.forecast(pl.concat([PAST, newer]))["sales"].to_numpy() == pytest.approx(predicted)
    assert model.forecast()["date"].min() == NEXT["date"].min()
    with pytest.raises(HankaError, match=r"ends at 2021-09-25, and row 7 is 35 steps after"):
        model.predict(future.drop("sales"))


def test_evaluate_backtests_on_newer_rows_alone(model):
    found = model.evaluate(LATER)
    assert found.beats_baseline
    assert found.bound.estimate < model.bound.upper
    assert model.evaluate(TABLE).bound == found.bound
    one = model.evaluate(NEXT).bound
    assert one.estimate == pytest.approx(
        np.sqrt(((NEXT["sales"] - model.predict(NEXT)) ** 2).mean())
    )
    assert one.upper == np.inf
    with pytest.raises(HankaError, match="No row can test the model"):
        model.evaluate(PAST)


def test_short_new_and_ended_series():
    name, day = pl.col("store"), pl.col("date")
    short, ended = (name == "store 0") & (day < DAYS[262]), (name == "store 1") & (day > DAYS[200])
    model = forecaster(PAST.filter(~short & ~ended))
    assert codes(model) == ["series.ended"]
    assert set(model.forecast()["store"]) == {"store 0", "store 2", "store 3"}
    assert relative_error(model, NEXT.filter(store="store 0")) < 0.3
    with pytest.warns(HankaWarning, match="For 7 rows, the series was last seen"):
        assert relative_error(model, NEXT.filter(store="store 1")) < 0.2
    with pytest.warns(HankaWarning, match="store 'other', there is no history"):
        new = model.predict_table(NEXT[:1].with_columns(store=pl.lit("other")), coverage=0.9)
    others = model.forecast().filter(date=NEXT["date"][0])["sales"]
    assert new["lower"][0] < new["sales"][0] == pytest.approx(others.mean())
    with pytest.warns(HankaWarning, match="No forecast for 1 row"):
        assert np.isnan(model.predict(PAST[:1])).all()


def test_several_columns_name_a_series_however_they_are_typed():
    past = PAST.with_columns(
        region=pl.Series(["North", "North", "東京", "東京"]).gather(np.arange(4).repeat(265)),
        store=pl.Series(["007", "008", "007", "008"]).gather(np.arange(4).repeat(265)),
    )
    model = forecaster(past, series=["region", "store"])
    expected = model.forecast().filter(region="North", store="008")["sales"][0]
    assert model.predict({"Region": ["north "], "store": [8], "date": ["2021/9/26"]}) == [expected]


def test_the_file_predicts_the_same_and_holds_only_what_its_lags_need(model, tmp_path):
    model.save(path := tmp_path / "model.hanka")
    loaded = hanka.load(path)
    assert loaded.forecast().equals(model.forecast())
    assert loaded.bound == model.bound
    held = [value.tobytes() in path.read_bytes() for value in PAST["sales"].to_numpy()[:265]]
    assert held == [False] * (265 - model.lags.length) + [True] * model.lags.length
    hanka.write_report(loaded, tmp_path / "report.html")

    with zipfile.ZipFile(path) as whole, zipfile.ZipFile(tmp_path / "bad.hanka", "w") as bad:
        for name in whole.namelist():
            bad.writestr(name, whole.read(name).replace(b'"seasons": [7]', b'"seasons": [0]'))
    with pytest.raises(HankaError, match="damaged"):
        hanka.load(tmp_path / "bad.hanka")


def test_absolute_errors_are_aimed_at_if_asked():
    skewed = table_of(np.random.default_rng(0).exponential(size=(8, 150)), DAYS)
    model = forecaster(skewed, metric="mae")
    assert model.bound.metric == "mae"
    assert model.forecast()["sales"].mean() < 0.85 < forecaster(skewed).forecast()["sales"].mean()


def test_with_no_time_left_it_forecasts_by_smoothing():
    model = forecaster(PAST, time_limit=1e-6)
    assert codes(model) == ["time.limit"]
    assert relative_error(model, NEXT) < 0.05


def test_a_table_of_series_is_offered_a_horizon_and_another_is_not(regressor):
    model = hanka.fit(PAST, "sales", learners="ridge")
    [offer] = (n.message for n in model.assessment.notices if n.kind == "series")
    assert offer.endswith("give --time date --series store --horizon 7.")
    assert "series.offer" not in codes(regressor)
    with pytest.raises(HankaError, match="does not forecast"):
        model.forecast()


def test_the_commands(command):
    PAST.with_columns(price=pl.col("sales").shuffle(0), store="<b>" + pl.col("store")).write_csv(
        "past.csv"
    )
    LATER.with_columns(store="<b>" + pl.col("store")).write_csv("later.csv")
    options = "--target sales --time date --series store --horizon 7 --report r.html --lang ja"
    status, printed, _ = command("fit", "past.csv", *options.split())
    assert status == 0
    assert "日ごと、2021-09-25 まで" in printed
    printed = command("show", "past.hanka")[1]
    for said in ("a row for each day to 2021-09-25", "Known ahead", "the best naive forecast gets"):
        assert said in printed
    page = Path("r.html").read_text("utf-8")
    assert page.count("<svg") == 5
    assert "&lt;b&gt;store 0" in page
    assert "バックテスト" in page

    assert command("forecast", "past.hanka")[1].splitlines()[1].startswith("<b>store 0,2021-09-26,")
    assert command("forecast", "past.hanka", "later.csv", "--out", "next.csv")[0] == 0
    assert pl.read_csv("next.csv")["date"].min() == "2021-10-31"
    assert len(command("predict", "past.hanka", "later.csv")[1].splitlines()) == 1 + len(LATER)
    assert (
        "backtest windows"
        in command("evaluate", "past.hanka", "later.csv", "--report", "e.html")[1]
    )
    shown = json.loads(command("show", "past.hanka", "--json")[1])
    assert (shown["forecast"]["known"], len(shown["steps"])) == (["price"], 7)
    assert command("suggest", "past.hanka", "later.csv")[0] == 2
