"""Notice a table that holds series, whose owner may be after a forecast."""

import shlex

import numpy as np

from hanka.data.examples import Examples
from hanka.forecasting.frequency import Frequency
from hanka.forecasting.series import naming_columns
from hanka.messages import Notice, notice
from hanka.schema.columns import DateColumn
from hanka.schema.schema import Schema
from hanka.table.names import is_named

_LEAST_STEPS = 20
_MOST_ROWS = 2_000_000  # Past this many, looking would slow a fit that did not ask for it.


def offer_forecast(examples: Examples, schema: Schema) -> list[Notice]:
    """Offer a horizon if each series has one row for most steps of a regular calendar."""
    table, target = examples.table, schema.target
    if target.labels or target.names[1:] or len(table) > _MOST_ROWS:
        return []
    dates = [
        c for c in schema.columns if isinstance(c, DateColumn) and not is_named(c.name, "origin")
    ]
    for column in [schema.design.time] if schema.design.time else dates[:2]:
        times = column.parse(table.column(column.name), table).values
        if len(moments := np.unique(times)) < _LEAST_STEPS or np.isnan(moments[-1]):
            continue
        frequency = Frequency.infer(moments, np.diff(moments), isinstance(column, DateColumn))
        is_regular = np.mean(np.diff(frequency.steps(moments)) == 1) >= 0.8
        names = naming_columns(table, times, [column.name, *target.names]) if is_regular else None
        if names is None:
            continue
        series = table.frame.select(names).n_unique() if names else 1
        if len(table) >= 0.3 * series * len(moments):
            options = ["--time", column.name, *(["--series", ",".join(names)] if names else [])]
            horizon = min(
                max(frequency.seasons[:1], default=4), 4 if frequency.seasons == (52,) else 48
            )
            options = [*map(_as_argument, options), "--horizon", str(horizon)]
            return [notice("series.offer", step=frequency.name, options=" ".join(options))]
    return []


def _as_argument(text: str) -> str:
    """Quote for a shell. `shlex` alone would also quote every Japanese name."""
    return text if text.replace(",", "").isalnum() else shlex.quote(text)
