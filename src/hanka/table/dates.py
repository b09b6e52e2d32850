"""Dates and times as people write them, read as seconds since 1970, in UTC if a zone is given."""

import math
import re
from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from hanka.errors import ColumnError, quote
from hanka.table.numbers import NO_ROWS, Parsed, is_blank, with_cells
from hanka.table.raw import RawTable, fold

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_ERAS = {"明治": 1867, "大正": 1911, "昭和": 1925, "平成": 1988, "令和": 2018}
_ERAS |= {"s": _ERAS["昭和"], "h": _ERAS["平成"], "r": _ERAS["令和"]}

_MONTH = (
    r"(?P<m>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<y>\d{4}|\d\d)"
_SPELLED = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"(?P<y>[12]\d{3})(?P<by>[-/.]) ?(?P<m>\d\d?)(?P=by) ?(?P<d>\d\d?)\.?",
        rf"(?P<era>{'|'.join(_ERAS)})? ?(?P<y>\d{{1,4}}|元) ?年 ?"
        r"(?P<m>\d\d?) ?月(?: ?(?P<d>\d\d?) ?日)?",
        r"(?P<era>[shr])(?P<y>\d\d?)[./](?P<m>\d\d?)[./](?P<d>\d\d?)",
        r"(?P<y>(?:19|20)\d\d)[-/](?P<m>\d\d?)",
        r"(?P<m>\d\d?)/(?P<y>(?:19|20)\d\d)",
        rf"{_DAY}\.?[- /]?{_MONTH},?[- /]?{_YEAR}",
        rf"{_MONTH}[- ]{_DAY},?[- ]{_YEAR}",
        rf"{_MONTH},?[- ](?P<y>\d{{4}})",
    )
]
_THREE_NUMBERS = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)", re.ASCII)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? | ?\([日月火水木金土]\)")
_CLOCK = re.compile(
    r"(?:^|,? |t|(?<=日))(\d\d?)[:時](\d\d?)分?(?::?(\d\d(?:[.,]\d+)?)秒?)? ?([ap]m)?"
    r" ?(?:z|utc|gmt)?(?:([-+])(\d\d):?(\d\d)?)?$",
    re.ASCII,
)
_ISO_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}  # By length, for Polars to read.
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:.{2,30})?", re.ASCII)


def readings(text: str) -> dict[str | None, float]:
    """Find the moment that `text` names under each order that fits; the key None fits them all.

    >>> readings("1970年1月2日"), readings("02/01/1970"), readings("13/01/1970 0:01")
    ({None: 86400.0}, {'dmy': 86400.0, 'mdy': 2678400.0}, {'dmy': 1036860.0})
    """
    try:
        if _ISO.fullmatch(text):
            moment = datetime.fromisoformat(text)
            return {None: (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds()}
    except ValueError:
        pass
    if len(text) > 60:
        return {}
    text, seconds = _WEEKDAY.sub("", fold(text)), 0.0
    if clock := _CLOCK.search(text):
        text, seconds = text[: clock.start()], _seconds(clock)
        if not text:
            return {None: seconds}
    days = {order: _midnight(*day) for order, day in _days(text).items()}
    return {order: day + seconds for order, day in days.items() if day is not None}


def _seconds(clock: re.Match[str]) -> float:
    hour, minute, second, half, sign, zone_hours, zone_minutes = clock.groups()
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    zone = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
    seconds = float((second or "0").replace(",", "."))
    local = timedelta(hours=hours, minutes=int(minute), seconds=seconds)
    return (local + zone if sign == "-" else local - zone).total_seconds()


def _days(text: str) -> dict[str | None, tuple[int, int, int]]:
    """List the (year, month, day) that `text` could mean, by order."""
    if numbers := _THREE_NUMBERS.fullmatch(text):
        first, by, second, last = numbers.groups()
        days: dict[str | None, tuple[int, int, int]] = {
            "dmy": (_year(last), int(second), int(first))
        }
        if by != ".":  # Nobody who writes dates with points puts the month first.
            days["mdy"] = (_year(last), int(first), int(second))
        if len(first) == len(second) == len(last) == 2:
            days["ymd"] = (_year(first), int(second), int(last))
        return days
    for pattern in _SPELLED:
        if match := pattern.fullmatch(text):
            parts = match.groupdict()
            year = parts["y"].replace("元", "1")
            month = int(parts["m"]) if parts["m"].isdigit() else _MONTHS.index(parts["m"][:3]) + 1
            full_year = _ERAS[parts["era"]] + int(year) if parts.get("era") else _year(year)
            return {None: (full_year, month, int(parts.get("d") or 1))}
    return {}


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) > 2 else year + (2000 if year < 50 else 1900)


def _midnight(year: int, month: int, day: int) -> float | None:
    try:
        return (datetime(year, month, day, tzinfo=UTC) - _EPOCH).total_seconds()
    except ValueError:
        return None


def parse_dates(cells: pl.Series, table: RawTable, saved: str | None = None) -> Parsed:
    """Read cells as moments.

    A cell such as `01/02/2020` is settled by the user's option, then by the rest of its column,
    then by the order `saved` in training.
    """
    if cells.dtype in (pl.Date, pl.Datetime):
        per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}.get(getattr(cells.dtype, "time_unit", ""))
        ticks = cells.to_physical().to_numpy().astype(np.float64)
        return Parsed(ticks / per_second if per_second else ticks * 86400, NO_ROWS)
    cells = cells.cast(pl.String)
    first = str(cells.drop_nulls().first())
    if _ISO.fullmatch(first) and (iso := _ISO_FORMATS.get(len(first))):
        parsed = cells.str.to_datetime(iso.replace(" ", first[10:11]), time_unit="us", strict=False)
        all_read = parsed.null_count() == cells.null_count()
        if all_read and (cells.str.len_bytes() == len(first)).all():
            values = parse_dates(parsed, table).values
            return Parsed(values, NO_ROWS, table.reading.get("dates") or saved)
    rows = np.flatnonzero(cells.is_not_null().to_numpy())
    texts = cells.drop_nulls().to_list()
    options = {text: readings(text) for text in dict.fromkeys(texts)}
    order = table.reading.get("dates") or _order(options, saved, cells.name)
    found = {
        text: moments.get(None, moments.get(order, math.nan if is_blank(text) else None))
        for text, moments in options.items()
    }
    return with_cells(np.full(len(cells), np.nan), rows, [found[text] for text in texts], order)


def _order(
    options: dict[str, dict[str | None, float]], saved: str | None, column: str
) -> str | None:
    """Choose the order that fits the most cells, if only one does."""
    votes = Counter(order for moments in options.values() for order in moments if order)
    best = [order for order, n in votes.items() if n == max(votes.values())]
    if saved in best or not best:
        return saved
    for text, moments in options.items():
        if len({moments.get(order) for order in best}) > 1:
            raise ColumnError(
                f"Column {quote(column)} holds dates such as {quote(text)}, and no row shows "
                f"which part is the day. Say so with {' or '.join(f'--dates {o}' for o in best)}."
            )
    return best[0]
