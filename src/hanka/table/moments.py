"""One cell as a date or a time. A new spelling is one more line in a table."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from hanka.table.raw import fold

CENTURY = 1950
"""A year of two digits is one of the hundred that start here, unless its column shows otherwise."""


class Moment(NamedTuple):
    """What a cell could mean."""

    seconds: dict[str | None, float]
    """Since 1970 on its own clock, by each order that fits. The key None fits them all."""
    offset: float | None = None
    """How many seconds that clock is ahead of UTC, if the cell says."""


_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTHS = {
    name: month
    for month, names in enumerate(
        [
            "jan january januar jän janv janvier ene enero",
            "feb february februar févr février febrero",
            "mar march mär mrz märz mars marzo",
            "apr april avr avril abr abril",
            "may mai mayo",
            "jun june juni juin junio",
            "jul july juli juil juillet julio",
            "aug august août ago agosto",
            "sep sept september septembre septiembre",
            "oct october okt oktober octobre octubre",
            "nov november novembre noviembre",
            "dec december dez dezember déc décembre dic diciembre",
        ],
        1,
    )
    for name in names.split()
}
_ERAS = {"明治": 1867, "大正": 1911, "昭和": 1925, "平成": 1988, "令和": 2018}
_ERAS |= {"s": _ERAS["昭和"], "h": _ERAS["平成"], "r": _ERAS["令和"]}
_ZONES = {
    "z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "mez": 1, "cest": 2, "mesz": 2, "eet": 2,
    "eest": 3, "msk": 3, "ist": 5.5, "sgt": 8, "hkt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11,
    "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
}  # fmt: skip

_MONTH = rf"(?P<m>{'|'.join(_MONTHS)})\.?"
_DAY, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<y>\d{4}|\d\d)"
_FULL_YEAR, _ERA = r"(?P<y>(?:1[89]|2[01])\d\d)", rf"(?P<era>{'|'.join(_ERAS)})? ?"
_DATES = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"(?P<y>[129]\d{3})(?P<by>[-/.]) ?(?P<m>\d\d?)(?P=by) ?(?P<d>\d\d?)\.?",
        rf"{_ERA}(?P<y>\d{{1,4}}|元) ?[年년] ?(?P<m>\d\d?) ?[月월](?: ?(?P<d>\d\d?) ?[日일])?",
        r"(?P<era>[shr])(?P<y>\d\d?)[./](?P<m>\d\d?)[./](?P<d>\d\d?)",
        rf"{_FULL_YEAR}[-/m](?P<m>\d\d?)",
        rf"(?P<m>\d\d?)[-/]{_FULL_YEAR}",
        rf"{_DAY}\.?(?:[- /]| de )?{_MONTH},?(?:[- /]| de )?{_YEAR}",
        rf"{_MONTH}[- /]{_DAY},?[- /]{_YEAR}",
        rf"{_MONTH},?[- /]?{_FULL_YEAR}",
        rf"{_MONTH}(?:-| ?')(?P<y>\d\d)",
        rf"{_FULL_YEAR}[- /]?{_MONTH}(?:[- /]{_DAY})?",
        rf"{_FULL_YEAR}[- /:]?q(?P<q>[1-4])",
        rf"q(?P<q>[1-4])[- /]?{_FULL_YEAR}",
        rf"(?P<q>[1-4])q ?{_FULL_YEAR}",
        rf"{_FULL_YEAR}年 ?第(?P<q>[1-4])四半期",
        rf"{_FULL_YEAR}-?w(?P<w>\d\d)(?:-?(?P<d>[1-7]))?",
    )
]
_THREE_NUMBERS = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)", re.ASCII)

_REWRITINGS = [
    (re.compile(pattern, re.ASCII), plain)
    for pattern, plain in (
        (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? | ?\([日月火水木金土]\)| uhr$", ""),
        (r"^(\d{4})(\d\d)(\d\d)[t _](\d\d):?(\d\d):?", r"\1-\2-\3 \4:\5:"),  # 20230114T093000
        (r"^([a-z]{3} \d\d?) (\d\d:\d\d.*) (\d{4})$", r"\1 \3 \2"),  # Apr 12 01:00:00 JST 2024
        (r"^(\d\d[a-z]{3}\d{4}|\d\d/[a-z]{3}/\d{4}):", r"\1 "),  # 12APR2024:01:00:00
        (r" (\d\d)\.(\d\d)\.(\d\d)", r" \1:\2:\3"),  # 12-APR-24 01.00.00
        (r"午前(\d.*)", r"\1 am"),
        (r"午後(\d.*)", r"\1 pm"),
    )
]
"""Forms that are first turned into a date, a space and a time."""

_CLOCK = re.compile(
    r"(?:^|,? |t| at |(?<=日))(?P<h>\d\d?)[:時](?P<m>\d\d?)分?:?(?:(?P<s>\d\d(?:[.,]\d+)?)秒?)?"
    rf" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<zone>{'|'.join(_ZONES)})?"
    r"(?:(?P<sign>[-+])(?P<ahead>\d\d?):?(?P<more>\d\d)?(?: ?\(?[a-z][a-z ]*\)?)?)?$",
    re.ASCII,
)
ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:.{2,30})?", re.ASCII)


def read(text: str, century: int = CENTURY) -> Moment | None:
    """Read a cell. A word is none.

    >>> read("1970年1月2日").seconds, read("02/01/1970").seconds, read("0:01 JST").offset
    ({None: 86400.0}, {'dmy': 86400.0, 'mdy': 2678400.0}, 32400)
    """
    try:
        if ISO.fullmatch(text):
            offset = (moment := datetime.fromisoformat(text)).utcoffset()
            seconds = (moment.replace(tzinfo=UTC) - _EPOCH).total_seconds()
            return Moment({None: seconds}, None if offset is None else offset.total_seconds())
    except ValueError:
        pass
    if len(text) > 70 or not any(map(str.isdigit, text)):
        return None
    text, clock = fold(text), Moment({None: 0.0})
    for pattern, plain in _REWRITINGS:
        text = pattern.sub(plain, text)
    if found := _CLOCK.search(text):
        text, clock = text[: found.start()], _clock(found)
        if not text:  # A time of day. `1:23.4` and `26:30` are durations.
            return clock if clock.seconds[None] <= 86_400 else None
    days = {order: _midnight(*day) for order, day in _days(text, century).items()}
    moments = {order: day + clock.seconds[None] for order, day in days.items() if day is not None}
    return Moment(moments, clock.offset) if moments else None


def _clock(parts: re.Match[str]) -> Moment:
    hours = int(parts["h"]) % 12 + 12 * (parts["half"] == "p") if parts["half"] else int(parts["h"])
    seconds = 3_600 * hours + 60 * int(parts["m"]) + float((parts["s"] or "0").replace(",", "."))
    if not (parts["zone"] or parts["sign"]):
        return Moment({None: seconds})
    ahead = 3_600 * int(parts["ahead"] or 0) + 60 * int(parts["more"] or 0)
    named = 3_600 * _ZONES.get(parts["zone"], 0)
    return Moment({None: seconds}, named + (-ahead if parts["sign"] == "-" else ahead))


def _days(text: str, century: int) -> dict[str | None, tuple[int, int, int]]:
    """List the (year, month, day) that `text` could mean, by order."""

    def year(digits: str) -> int:
        return int(digits) if len(digits) > 2 else century + (int(digits) - century) % 100

    if numbers := _THREE_NUMBERS.fullmatch(text):
        first, by, second, last = numbers.groups()
        days: dict[str | None, tuple[int, int, int]] = {
            "dmy": (year(last), int(second), int(first))
        }
        if by != ".":  # Nobody who writes dates with points puts the month first.
            days["mdy"] = (year(last), int(first), int(second))
        if len(first) == len(second) == len(last) == 2:
            days["ymd"] = (year(first), int(second), int(last))
        return days
    if not (match := next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)):
        return {}
    parts = match.groupdict()
    digits, day = parts["y"].replace("元", "1"), int(parts.get("d") or 1)
    full_year = _ERAS[parts["era"]] + int(digits) if parts.get("era") else year(digits)
    if "w" in parts:  # The first week is the one with the fourth of January.
        fourth = datetime(full_year, 1, 4)
        moment = fourth + timedelta(7 * (int(parts["w"]) - 1) + day - fourth.isoweekday())
        return {None: (moment.year, moment.month, moment.day)}
    month = 3 * int(parts["q"]) - 2 if "q" in parts else _MONTHS.get(parts["m"]) or int(parts["m"])
    return {None: (full_year, month, day)}


def _midnight(year: int, month: int, day: int) -> float | None:
    try:
        return (datetime(year, month, day, tzinfo=UTC) - _EPOCH).total_seconds()
    except ValueError:
        return None
