"""Steps and seasons come from the dates, however those are written."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from histories import codes, dates, forecaster, relative_error, sales, split, table_of

from hanka import HankaError
from hanka.forecasting.frequency import Frequency

pytestmark = pytest.mark.xdist_group("forecasts")
HOURS, DAYS, MONTHS = dates(900, "1h"), dates(800), dates(40, "1mo", "2019-01-01")
JITTER = pl.Series(np.random.default_rng(0).integers(-40_000, 40_000, 900)).cast(pl.Duration("ms"))


def working(times):
    return times.filter(times.dt.weekday() < 6)


@pytest.mark.parametrize(
    ("times", "name", "seasons"),
    [
        (HOURS, "hour", (24, 168)),
        (HOURS + JITTER, "hour", (24, 168)),
        (working(HOURS.filter(HOURS.dt.hour().is_between(9, 17))), "hour", (9, 45)),
        (dates(500, "5m"), "5 minutes", (288, 2016)),
        (DAYS, "day", (7, 364)),
        (working(DAYS), "working day", (5, 260)),
        (DAYS.filter(DAYS.dt.weekday() != 3), "working day", (6, 312)),
        (dates(60, "1w"), "week", (52,)),
        (dates(60, "4w"), "4 weeks", (13,)),
        (MONTHS, "month", (12,)),
        (MONTHS.dt.month_end(), "month", (12,)),
        (dates(30, "3mo", "2010-03-15"), "quarter", (4,)),
        (dates(30, "1y", "1950-04-01"), "year", ()),
    ],
)
def test_a_calendar_is_found_despite_gaps(times, name, seasons):
    seconds = times.dt.epoch("ms").to_numpy() / 1e3
    seen = seconds[np.random.default_rng(0).random(len(seconds)) > 0.1]
    found = Frequency.infer(seen, np.diff(seen), True)
    assert (found.name, found.seasons) == (name, seasons)
    assert (np.diff(steps := found.steps(seconds)) == 1).all()
    assert abs(found.times(steps) - seconds).max() < 60


def test_working_days_skip_the_weekend_and_refuse_one():
    model = forecaster(table_of(sales(2, 100, 5), working(DAYS).dt.date()), 2)
    assert model.forecast()["date"].to_list()[:2] == [date(2021, 5, 24), date(2021, 5, 25)]
    with pytest.raises(HankaError, match=r"working day, but row 1 has '2021-05-22'"):
        model.predict({"store": ["store 0"], "date": [date(2021, 5, 22)]})


def test_numbered_steps_get_a_season_from_their_values():
    for season, found in ((12, (12,)), (7, (7,)), (1, ())):
        model = forecaster(table_of(sales(4, 120, season), pl.Series(range(1, 121))), 3)
        assert model.lags.frequency.seasons == found
    assert model.forecast()["date"].to_list()[:3] == [121, 122, 123]


BERLIN = (
    dates(24 * 30, "1h", "2023-10-03")
    .dt.replace_time_zone("UTC")
    .dt.convert_time_zone("Europe/Berlin")
)


@pytest.mark.parametrize(
    "times",
    [BERLIN, BERLIN.dt.replace_time_zone(None), BERLIN.dt.to_string("%Y-%m-%dT%H:%M:%S%:z")],
    ids=["zone", "local", "offsets"],
)
def test_a_daily_pattern_keeps_to_the_clock_when_that_goes_back(times):
    y = 20 + 80 * BERLIN.dt.hour().is_between(8, 9).to_numpy() + sales(1, len(times), 1) / 100
    table = table_of(y, times)
    model = forecaster(table[:-24], 24)
    assert codes(model) == ["series.clocks"]
    assert relative_error(model, table[-24:]) < 0.05


def test_a_forecast_in_a_zone_has_the_hour_that_repeats():
    past, future = split(table_of(sales(1, 640, 24), BERLIN), 24)
    found = forecaster(past, 24).forecast()
    assert found["date"].equals(future["date"])
    assert (found["date"].diff().drop_nulls() == timedelta(hours=1)).all()
    assert found["date"].dt.hour().to_list().count(2) == 2


TABLE = table_of(sales(3, 60), DAYS)
LOG = pl.Series(np.random.default_rng(0).integers(10**12, size=180)).cast(pl.Datetime("us"))


@pytest.mark.parametrize(
    ("table", "options", "said"),
    [
        (
            pl.concat([TABLE, TABLE[70]]),
            {},
            "Rows 71 and 181 are both for store 'store 1' and the day of '2021-01-14",
        ),
        (TABLE, {"series": None}, "Rows 1 and 61 .* give --series 'store'"),
        (TABLE.with_columns(date=LOG), {}, "takes regular steps"),
        (
            TABLE.with_columns(TABLE["date"].clone().scatter(5, datetime(2201, 1, 9))),
            {},
            "row 6, long after",
        ),
        (
            TABLE.with_columns(TABLE["date"].clone().scatter(5, None)),
            {},
            "a time, but row 6 is blank",
        ),
        (
            TABLE.with_columns(TABLE["store"].clone().scatter(5, None)),
            {},
            "a series, but row 6 is blank",
        ),
        (TABLE.with_columns(date=None), {}, "No row of the table has a time"),
        (TABLE[::60], {}, "No series has rows at two times"),
        (TABLE, {"horizon": 57}, "history of 61 steps or more, and there are 60"),
        (TABLE, {"horizon": 0}, "horizon"),
        (TABLE, {"horizon": None}, "Give a --horizon"),
        (TABLE, {"series": "sales"}, "different columns"),
        (TABLE, {"known": "sales"}, "cannot be known ahead"),
        (TABLE, {"group": "store"}, "--group does not apply"),
        (TABLE, {"metric": "auc"}, "is of numbers"),
        (TABLE, {"metric": "quantile:0.9"}, "an end of its interval"),
    ],
)
def test_what_cannot_be_forecast_gets_one_clear_error(table, options, said):
    with pytest.raises(HankaError, match=said):
        forecaster(table, **options)


@pytest.mark.parametrize("steps", [5, 6, 9, 15])
def test_the_shortest_histories_give_forecasts(steps):
    model = forecaster(table_of(y := sales(1, steps), DAYS), 1, series=None)
    assert model.forecast(coverage=None)["sales"].item() == pytest.approx(y.mean(), rel=0.3)
