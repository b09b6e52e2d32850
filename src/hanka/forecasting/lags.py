"""A forecast as a row of `Inputs`, made only of what was known at its origin."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hanka.arrays import Array, Rows
from hanka.features.inputs import Inputs
from hanka.forecasting.frequency import LONGEST_SEASON, Frequency
from hanka.forecasting.panel import Panel
from hanka.imports import late
from hanka.learners.family import Budget
from hanka.options import MOST_STEPS

SCALE, SMOOTHED, NAIVE = 0, 1, 2
"""The first columns are in the target's units: the size of the series' errors, the forecast of
exponential smoothing, the last value, and the seasonal naive forecast for each of two seasons."""
AHEAD, LEVEL = 5, 8
"""From here they say what kind of forecast it is: steps ahead, alpha, the chance of a trend, the
level, the rows seen, the share of zeros, and the steps since a value that was not zero."""
DEPARTURES = 12
"""From here they are in units of the scale, and say how far other forecasts are from smoothing's:
the last value, two drifts, two levels and eight rolling means; then eleven for each season."""

_AT_ONCE = 4_096
_COUNTED_SEASONS = (4, 7, 12, 24, 52)


@dataclass(frozen=True)
class Queries:
    """Forecasts to make of a panel."""

    origins: Rows
    """The last row of its series that each may see."""
    steps: Array
    """The step that each is for."""
    coming: Array
    """The panel's `values` at that step, which are NaN where they are not known."""

    def __len__(self) -> int:
        return len(self.steps)

    def take(self, rows: Rows | slice) -> "Queries":
        """Select forecasts."""
        return Queries(self.origins[rows], self.steps[rows], self.coming[rows])


@dataclass(frozen=True, kw_only=True)
class Lags:
    """Makes the features. After those of the target come the calendar and the other columns."""

    frequency: Frequency
    horizon: int
    least_scale: float
    """That of a series which has had nothing but zeros."""
    has_years: bool
    """The history is long enough for a day of the year to be more than a date."""
    fixed: Array
    """For each feature that stays the same within a series, its `Inputs.levels`."""
    lagged: int
    known: int
    """How many features follow those in a panel: of which only the past is known, and the rest."""

    @classmethod
    def fit(cls, early: Panel, span: int, frequency: Frequency, **given: Array | int) -> Self:
        """Keep the seasons that a `span` of steps shows. Only `early` values are looked at."""
        seasons = frequency.seasons
        if frequency.unit == "number" and not seasons:
            seasons = _counted_season(early)
        sizes = abs(early.y[early.y != 0])
        return cls(
            frequency=replace(frequency, seasons=tuple(n for n in seasons if span > 1.1 * n)),
            least_scale=0.1 * float(sizes.min()) if len(sizes) else 0.1,
            has_years=bool(np.ptp(frequency.times(np.array([0, span]))) > 500 * 86_400),
            **given,  # type: ignore[arg-type]
        )

    @property
    def length(self) -> int:
        """The most steps of a series that any feature looks at."""
        season = max(self.frequency.seasons, default=1)
        cycles = min(season * (10 if season <= 24 else 5), max(1_100, 3 * season))
        return max(cycles, 3 * self.horizon, 60)

    def is_within_limits(self) -> bool:
        """Check what the compiled loops rely on."""
        seasons = self.frequency.seasons
        usable = len(seasons) <= 2 and all(1 < season <= LONGEST_SEASON for season in seasons)
        return usable and 1 <= self.horizon <= MOST_STEPS

    @property
    def departures(self) -> Rows:
        """The columns that a linear model can use as they are."""
        return np.arange(DEPARTURES, self._own + 3 * self.lagged)

    @property
    def width(self) -> int:
        """The number of columns before those that need the coming values of known ones."""
        return self._own + 3 * self.lagged + 4 + len(self.fixed)

    @property
    def _own(self) -> int:
        return DEPARTURES + 13 + 11 * len(self.frequency.seasons)

    def __call__(self, panel: Panel, queries: Queries, budget: Budget) -> Inputs:
        """Make a row for each query. Those of one origin should come together."""
        columns = np.ascontiguousarray(panel.values.T, np.float64)
        width = self.width + self.known * (7 + 2 * len(self.frequency.seasons))
        values, firsts = np.full((len(queries), width), np.nan), panel.starts
        parts = [slice(start, start + _AT_ONCE) for start in range(0, len(queries), _AT_ONCE)]
        steps = np.require(panel.steps, np.int64, ["C", "W"])
        budget.map(
            lambda at: self._fill(steps, firsts, columns, queries.take(at), values[at]), parts
        )
        levels = np.zeros(width, np.intp)
        levels[self.width - len(self.fixed) : self.width] = self.fixed
        return Inputs(values, levels)

    def _fill(self, steps: Array, firsts: Rows, columns: Array, asked: Queries, out: Array) -> None:
        loops, seasons = late("hanka.forecasting.lag_loops"), self.frequency.seasons
        where = (
            firsts[asked.origins],
            np.array(asked.origins, np.intp),
            asked.steps - steps[asked.origins],
        )
        cycles, fixed, n = np.array(seasons, np.int64), len(self.fixed), len(asked)
        y, *others = np.require(columns, requirements=["W"])
        loops.fill_target(
            steps, y, *where, cycles, self.length, self.horizon, self.least_scale, out
        )

        blocks = []
        for x in others[fixed : fixed + self.lagged]:
            blocks.append(np.empty((n, 3)))
            loops.fill_lagged(steps, x, *where, self.length, self.horizon, blocks[-1])
        blocks += [self._calendar(asked.steps), columns[1 : 1 + fixed, asked.origins].T]
        for j in range(len(columns) - self.known, len(columns)):
            coming, gaps = asked.coming[:, j].copy(), np.empty((n, 3 + len(seasons)))
            loops.fill_known(steps, columns[j], *where, cycles, self.length, coming, gaps)
            gaps /= out[:, [SCALE]]  # Its effect may be an amount, or a share of the level.
            blocks += [coming[:, None], gaps, gaps * out[:, [SMOOTHED]]]
        out[:, self._own :] = np.hstack(blocks)

    def _calendar(self, steps: Array) -> Array:
        """Give the time of day, and the day of the week, month and year; or else the phase."""
        found = np.zeros((len(steps), 4))
        if self.frequency.unit != "second":
            found[:, 0] = steps % max(self.frequency.seasons, default=1)
            return found
        days, found[:, 0] = np.divmod(self.frequency.times(steps), 86_400)
        dates, found[:, 1] = days.astype("M8[D]"), (days + 3) % 7
        found[:, 2] = (dates - dates.astype("M8[M]")).astype(int)
        found[:, 3] = (dates - dates.astype("M8[Y]")).astype(int) * self.has_years
        return found


def _counted_season(panel: Panel) -> tuple[int, ...]:
    """Where steps are only numbered, look for a usual season in how changes recur."""
    rows = np.arange(len(panel))[-100_000:]
    series, steps = panel.series[rows], panel.steps[rows]

    def changes(back: int) -> Array:
        later, earlier = (panel.at(series, steps - back - i)[:, 0] for i in (0, 1))
        return np.asarray(np.sign(later - earlier))

    def agreement(season: int) -> float:
        products = (products := changes(0) * changes(season))[~np.isnan(products)]
        return float(products.sum() - 3 * len(products) ** 0.5) / max(len(products), 1)

    found = np.array(list(map(agreement, _COUNTED_SEASONS))) - max(agreement(5), agreement(11), 0)
    return (_COUNTED_SEASONS[np.argmax(found > 0.8 * found.max())],) if found.max() > 0.02 else ()
