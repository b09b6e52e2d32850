"""Which forecasts teach, and which test. Both are chosen by the dates alone."""

from dataclasses import dataclass

import numpy as np

from hanka.arrays import Array
from hanka.errors import TooFewRowsError
from hanka.evaluation.bound import LEAST_WINDOWS
from hanka.forecasting.lags import Queries
from hanka.forecasting.panel import Panel

_USUAL_TESTED, _MOST_TESTED = 20_000, 200_000  # Forecasts in all the windows.
_USUAL_WINDOWS, _MOST_WINDOWS = 8, 60
_LEAST_TAUGHT, _MOST_TAUGHT = 12_000, 80_000
_PER_ORIGIN = 6


@dataclass(frozen=True)
class Windows:
    """Forecasts of rows whose truth is known, each made at a cut-off."""

    queries: Queries
    cutoffs: Array

    @property
    def truth(self) -> Array:
        """What came true, in one column."""
        return self.queries.coming[:, :1]

    @property
    def aheads(self) -> Array:
        """How many steps each is past its cut-off."""
        return np.asarray(self.queries.steps - self.cutoffs)


def backtest_cutoffs(panel: Panel, horizon: int, season: int) -> Array:
    """Spread cut-offs over the later rows, and over a whole season if there is room."""
    moments = panel.moments[panel.moments <= panel.moments[-1] - horizon][1:]
    moments = moments[panel.moments[2 : len(moments) + 2] - moments <= horizon]
    if len(moments) < LEAST_WINDOWS:
        raise TooFewRowsError(
            "Backtests of {horizon:step} ahead take a history of {needed} steps or more, and "
            "there are {n}. Give a shorter --horizon, or more rows.",
            horizon=horizon, needed=horizon + LEAST_WINDOWS + 1, n=len(panel.moments),
        )  # fmt: skip
    wanted = _windows_wanted(panel, horizon)
    earliest = max(moments[-1] - max((wanted - 1) * horizon, season), np.median(panel.steps))
    return spread(moments[min(moments.searchsorted(earliest), max(len(moments) - 5, 0)) :], wanted)


def later_cutoffs(panel: Panel, horizon: int, end: int) -> Array:
    """Spread cut-offs from `end` on, with a whole horizon after each if there is room."""
    moments = panel.moments[(panel.moments > end) & (panel.moments <= panel.moments[-1] - horizon)]
    return spread(np.append(end, moments), _windows_wanted(panel, horizon))


def spread(values: Array, most: int) -> Array:
    """Take at most so many, evenly spaced, with the first and the last."""
    return np.asarray(values[np.unique(np.linspace(0, len(values) - 1, most).round().astype(int))])


def windows_after(panel: Panel, cutoffs: Array, horizon: int) -> Windows:
    """Ask for every row within the horizon of each cut-off, if its series had begun by then."""
    series = panel.series[panel.lasts]
    most = max(_MOST_TESTED // (len(cutoffs) * horizon), 1)
    series = np.sort(np.random.default_rng(0).permutation(series)[:most])
    series, cutoffs = np.tile(series, len(cutoffs)), cutoffs.repeat(len(series))
    origins = panel.latest(series, cutoffs)
    counts = np.where(origins < 0, 0, panel.latest(series, cutoffs + horizon) - origins)
    origins = origins.repeat(counts)
    rows = origins + 1 + np.arange(len(origins)) - (np.cumsum(counts) - counts).repeat(counts)
    return Windows(Queries(origins, panel.steps[rows], panel.values[rows]), cutoffs.repeat(counts))


def training_queries(panel: Panel, horizon: int, effort: float, seed: int) -> Queries:
    """Draw origins, the later ones more often, and for each a few steps across the horizon."""
    rng = np.random.default_rng(seed)
    wanted = int(effort * np.clip(len(panel) / 10, _LEAST_TAUGHT, _MOST_TAUGHT))
    origins = np.setdiff1d(np.arange(len(panel)), panel.lasts, assume_unique=True)
    each = min(horizon, max(_PER_ORIGIN, wanted // max(len(origins), 1)))
    ages = (panel.moments[-1] - panel.steps[origins]) / np.ptp(panel.moments)
    lots = rng.exponential(size=len(origins)) * np.exp(1.5 * ages)
    origins = np.sort(origins[np.argsort(lots)[: wanted // each]])
    aheads = (np.arange(each) + rng.random((len(origins), 1))) * horizon / each
    origins = origins.repeat(each)
    steps = panel.steps[origins] + aheads.astype(np.int64).ravel() + 1
    queries = Queries(origins, steps, panel.at(panel.series[origins], steps))
    return queries.take(np.flatnonzero(~np.isnan(queries.coming[:, 0])))


def _windows_wanted(panel: Panel, horizon: int) -> int:
    affordable = _USUAL_TESTED / (len(panel.lasts) * horizon)
    return int(np.clip(affordable, _USUAL_WINDOWS, _MOST_WINDOWS))
