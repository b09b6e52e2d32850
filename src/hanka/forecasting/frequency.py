"""The step of some series, and their seasons, as their dates show them."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from hanka.arrays import Array
from hanka.messages import message

HOUR, DAY, WEEK = 3_600, 86_400, 604_800
LONGEST_SEASON = 2_016  # A week of five minutes. A longer one is left to the calendar.

_MONDAY = 4 * DAY  # The first of 1970.
_MONTH = 365.25 * DAY / 12
_UNITS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": 60, "second": 1}


@dataclass(frozen=True, kw_only=True)
class Frequency:
    """Numbers the steps of a calendar. Dates are seconds since 1970, as the local clock shows."""

    unit: Literal["number", "second", "month"]
    size: float
    """How many units make a step."""
    anchor: float
    """The time of step 0. For months, the month of each step in which it is dated."""
    day: int = 0
    """For months, the day on which a step is dated, or else the last."""
    slots: Array = field(default_factory=lambda: np.zeros(0, np.intp))
    """If only some steps of a week have rows, such as working days or opening hours: those."""
    seasons: tuple[int, ...] = ()
    """In steps, the shortest first."""

    @classmethod
    def infer(cls, times: Array, gaps: Array, are_dates: bool) -> Self:
        """Take distinct times in order, and the gaps between the rows of each series."""
        step = float(np.median(gaps[gaps <= 1.5 * np.quantile(gaps, 0.1, method="lower")]))
        if not are_dates:
            yearly = step < 0.6 and 1_500 < times[0] < 2_500 and round(1 / step)
            step = 1 / yearly if yearly and abs(step * yearly - 1) < 0.05 else step
            return cls(unit="number", size=step, anchor=times[0], seasons=(yearly,) * bool(yearly))
        in_weeks = (np.round(gaps / DAY) % (round(step / WEEK) * 7 or 1) == 0).all()
        if (months := round(step / _MONTH)) and abs(step / _MONTH - months) < 0.11 and not in_weeks:
            return cls._in_months(times, months)
        unit = next((size for size in _UNITS.values() if _is_multiple(step, size)), step)
        return cls._in_seconds(times, round(step / unit) * unit)

    @classmethod
    def _in_months(cls, times: Array, size: int) -> Self:
        days = (times // DAY).astype("M8[D]")
        months = days.astype("M8[M]")
        is_last = (days + 1).astype("M8[M]") > months
        day = 31 if is_last.mean() > 0.5 else _commonest((days - months).astype(int)) + 1
        seasons = (12 // size,) if size < 12 and 12 % size == 0 else ()
        anchor = _commonest(months.astype(int) % size)
        return cls(unit="month", size=size, anchor=anchor, day=day, seasons=seasons)

    @classmethod
    def _in_seconds(cls, times: Array, size: float) -> Self:
        turns = np.exp(2j * np.pi * ((times - _MONDAY) % size) / size)
        anchor = _MONDAY + size * np.angle(turns.mean()) / (2 * np.pi)
        anchor += np.quantile((times - anchor + size / 2) % size - size / 2, 0.5, method="lower")
        found = cls(unit="second", size=size, anchor=_MONDAY + round(anchor - _MONDAY, 3) % size)
        if DAY % size:
            yearly = (round(52 * WEEK / size),) if size % WEEK == 0 and size < 20 * WEEK else ()
            return replace(found, seasons=yearly)
        in_day, steps = round(DAY / size), found.steps(times)
        hours, days = np.unique(steps % in_day), np.unique(steps // in_day)
        hours = hours if len(days) >= 5 else np.arange(in_day)
        weekdays = np.unique(days % 7) if np.ptp(days) >= 11 else np.arange(7)
        week = len(hours) * len(weekdays)
        cycles = (len(hours), week) if len(hours) > 1 else (week, 52 * week)
        seasons = tuple(dict.fromkeys(n for n in cycles if 1 < n <= LONGEST_SEASON))
        if week == 7 * in_day or in_day > DAY:
            return replace(found, seasons=seasons)
        return replace(found, seasons=seasons, slots=(in_day * weekdays[:, None] + hours).ravel())

    def steps(self, times: Array) -> Array:
        """Find the step that each time is in, or nearest to.

        >>> days = DAY * np.array([4, 5, 6, 7, 8, 11, 12, 13, 14, 15, 18.0])  # No weekends.
        >>> working = Frequency.infer(days, np.diff(days), True)
        >>> working.steps(days[-3:]).tolist(), working.seasons, str(working.name)
        ([8, 9, 10], (5, 260), 'working day')
        """
        if self.unit == "month":
            months = (times // DAY).astype("M8[D]").astype("M8[M]").astype(np.int64)
            return np.asarray(months // int(self.size))
        steps = np.round((times - self.anchor) / self.size).astype(np.int64)
        if not len(self.slots):
            return np.asarray(steps)
        weeks, slots = np.divmod(steps, self._in_week)
        return np.asarray(weeks * len(self.slots) + self.slots.searchsorted(slots))

    def times(self, steps: Array) -> Array:
        """Date each step."""
        if self.unit == "month":
            months = (steps * int(self.size) + int(self.anchor)).astype("M8[M]")
            last = (months + 1).astype("M8[D]") - 1
            days = np.minimum(months.astype("M8[D]") + (self.day - 1), last)
            return np.asarray(days.astype(np.int64) * float(DAY))
        if len(self.slots):
            weeks, slots = np.divmod(steps, len(self.slots))
            steps = weeks * self._in_week + self.slots[slots]
        return np.asarray(self.anchor + steps * float(self.size))

    def distances(self, times: Array) -> Array:
        """Measure in steps how far each time is from its own. A month takes any of its days."""
        if self.unit == "month":
            return np.zeros(len(times))
        return np.asarray(abs(times - self.times(self.steps(times))) / self.size)

    @property
    def in_hour(self) -> int:
        """The steps that a change of clocks repeats or skips."""
        return int(HOUR // self.size) if self.unit == "second" else 0

    @property
    def name(self) -> str:
        """What a step is called."""
        if self.unit == "number":
            return message("step.number", n=f"{self.size:.4g}")
        units = {"year": 12, "quarter": 3, "month": 1} if self.unit == "month" else _UNITS
        unit = next((name for name, size in units.items() if self.size % size == 0), "second")
        if (n := self.size / units[unit]) != 1:
            return message("step.several", n=f"{n:g}", unit=message(f"step.{unit}"))
        return message("step.working_day" if unit == "day" and len(self.slots) else f"step.{unit}")

    @property
    def _in_week(self) -> int:
        return round(WEEK / self.size)


def _is_multiple(step: float, unit: float) -> bool:
    """Allow for a logger's jitter, and for days of 23 or 25 hours."""
    return bool(times := round(step / unit)) and abs(step / unit - times) < 0.05


def _commonest(values: Array) -> int:
    return int(np.bincount(values).argmax())
