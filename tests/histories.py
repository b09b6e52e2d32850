"""Series whose truth is known."""

import numpy as np
import polars as pl

import hanka


def dates(n, step="1d", start="2021-01-04"):
    first = pl.Series([start]).str.to_datetime()
    return first.gather([0] * n).dt.offset_by(
        pl.Series([f"{i * int(step[0])}{step[1:]}" for i in range(n)])
    )


def table_of(y, times, **more):
    """Take a row of values for each series."""
    series, steps = np.shape(y)
    return pl.DataFrame({
        "store": np.repeat([f"store {i}" for i in range(series)], steps),
        "date": pl.concat([times[:steps]] * series),
        **{name: np.broadcast_to(values, (series, steps)).ravel() for name, values in more.items()},
        "sales": np.ravel(y),
    })  # fmt: skip


def sales(series=4, steps=120, season=7, seed=0):
    """Levels of many sizes that rise, with a season and 3% noise."""
    rng, t = np.random.default_rng(seed), np.arange(steps)
    shape = 1 + 0.2 * np.sin(2 * np.pi * t / season) + 0.03 * rng.normal(size=(series, steps))
    return 100 * np.exp(rng.normal(size=(series, 1))) * (1 + 0.004 * t) * shape


def split(table, horizon):
    last = table["date"].unique().sort()[-horizon - 1]
    return table.filter(pl.col("date") <= last), table.filter(pl.col("date") > last)


def forecaster(past, horizon=7, series="store", **options):
    return hanka.fit(past, "sales", time="date", series=series, horizon=horizon, **options)


def relative_error(model, future):
    predicted = model.predict(future.drop("sales"))
    return np.sqrt(np.mean(np.square(predicted / future["sales"].to_numpy() - 1)))


def codes(model):
    return [notice.code for notice in model.assessment.notices]
