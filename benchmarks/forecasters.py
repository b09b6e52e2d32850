"""Forecast one table of series by one contestant, in a process of its own.

`time_series.py` runs this file with the contestant's interpreter. The columns are `series`, `time`
and `y`. A small first run, outside the clock, pays for imports and compiling. Peers backtest on
three windows, and their gaps are filled beforehand, since they take none.
"""

import sys
import time
import warnings

import pandas as pd

WINDOWS = 3


def hanka_default(past, future, horizon):
    import hanka

    started = time.perf_counter()
    model = hanka.fit(past, "y", time="time", series="series", horizon=horizon)
    found = model.predict_table(future, coverage=0.9).to_pandas()
    seconds = time.perf_counter() - started
    return found.assign(bound=model.bound.upper), seconds


def auto_ets(past, future, horizon):
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    def run(table, seasons):
        # Its processes take longer to start than a few series do.
        jobs = 2 if table["unique_id"].nunique() > 10 else 1
        model = StatsForecast([AutoETS(season_length=seasons[0], alias="y_")], 1, n_jobs=jobs)
        table = table[["unique_id", "ds", "y"]]
        model.cross_validation(horizon, _long(table, horizon), WINDOWS, step_size=horizon)
        return model.forecast(horizon, table)

    return _on_grid(past, future, horizon, run)


def mlforecast_lightgbm(past, future, horizon):
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import RollingMean
    from mlforecast.target_transforms import Differences, LocalStandardScaler

    def run(table, seasons):
        season = seasons[0]
        model = MLForecast(
            {"y_": LGBMRegressor(verbose=-1)}, 1, num_threads=2,
            lags=sorted({*range(1, 8), *seasons, 2 * season}),
            lag_transforms={1: [RollingMean(n, 1) for n in (4, 12, 3 * season + 1)]},
            date_features=[_phase(n) for n in seasons],
            target_transforms=[Differences([season]), LocalStandardScaler()],
        )  # fmt: skip
        options = {"dropna": False}
        model.cross_validation(_long(table, horizon + season), WINDOWS, horizon, **options)
        return model.fit(table, **options).predict(horizon)

    return _on_grid(past, future, horizon, run)


def _phase(season):
    def phase(steps):
        return steps % season

    phase.__name__ = f"phase{season}"
    return phase


def _long(table, least):
    """Keep the series that are long enough for every window."""
    sizes = table.groupby("unique_id")["y"].transform("size")
    return table[sizes >= min(WINDOWS * least + 8, sizes.max())]


def grid_of(times):
    """List the moments of a table's calendar, and give its seasons."""
    times = pd.DatetimeIndex(sorted(set(times)))
    step = pd.Series(times).diff().median()
    if step.days >= 28:
        return times, [12 // round(step.days / 30.4)]
    grid = pd.date_range(times[0], times[-1], freq=step)
    grid = grid[grid.dayofweek.isin(times.dayofweek) & grid.hour.isin(times.hour)]
    day, days = len(set(grid.time)), grid.dayofweek.nunique()
    return grid, [52] if days == 1 else [n for n in (day, day * days) if n > 1]


def _on_grid(past, future, horizon, run):
    grid, seasons = grid_of(pd.concat([past["time"], future["time"]]))
    grid_past = grid[grid <= past["time"].max()]
    wide = past.pivot(index="time", columns="series", values="y").reindex(grid_past)
    wide = wide.reset_index(drop=True).interpolate().rename_axis(index="ds", columns="unique_id")
    table = wide.unstack().dropna().rename("y").reset_index()
    started = time.perf_counter()
    found = run(table, seasons)
    seconds = time.perf_counter() - started
    wanted = pd.DataFrame({"unique_id": future["series"], "ds": grid.get_indexer(future["time"])})
    return wanted.merge(found, how="left")[["y_"]].rename(columns={"y_": "y"}), seconds


CONTESTANTS = {"hanka": hanka_default, "AutoETS": auto_ets, "mlforecast": mlforecast_lightgbm}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, folder, horizon = sys.argv[1:]
    days = pd.date_range("2020", periods=200)
    small = pd.DataFrame({"series": "a", "time": days, "y": days.day + days.dayofweek * 1.5})
    CONTESTANTS[name](small[:-3], small[-3:].drop(columns="y"), 3)
    past, future = (pd.read_parquet(f"{folder}/{part}.parquet") for part in ("past", "future"))
    found, seconds = CONTESTANTS[name](past, future, int(horizon))
    found.assign(seconds=seconds).to_parquet(f"{folder}/found.parquet")
