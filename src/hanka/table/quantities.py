"""One cell as an amount: `1,200`, `(5)`, `¥1,200`, `12%`, `1.2M`, `45 m²`, `<0.5` or `2h 15m`."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from hanka.table import units
from hanka.table.raw import tidy


class Quantity(NamedTuple):
    """What a cell could mean."""

    values: dict[str, float]
    """By each decimal mark that fits."""
    unit: str = ""
    is_plain: bool = False
    """It is a bare number, money or a percentage, which no column is likely to be called."""
    is_limit: bool = False


_JUST = 1e-4  # `<5` is read as this share below 5, so that it is not taken for `5`.
_LIMITS = {
    **dict.fromkeys(["<", "<=", "≤", "≦", "under", "less than", "up to", "未満", "以下"], -1),
    **dict.fromkeys([">", ">=", "≥", "≧", "over", "more than", "+", "or more", "超", "以上"], 1),
    **dict.fromkeys(["~", "≈", "about", "approx.", "ca.", "約", "徒歩", "築"], 0),
}


def _any_of(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


_WRITTEN = re.compile(
    rf"(?:(?!\+)(?P<limit>{_any_of(_LIMITS)}) ?)?(?P<open>\()?(?P<sign>[-+−–▲△])? ?"
    rf"(?:(?P<currency>{_any_of(units.CURRENCIES)})\.? ?)?(?P<late_sign>[-−–(])?"
    r"(?P<digits>[0-9][0-9., '’]*?|[.,][0-9]+)(?:,-{1,2})?(?:e(?P<exponent>[-+]?[0-9]{1,3}))?"
    r"(?P<plus>\+)? ?"
    r"(?P<words>(?:[^\W\d_]|[°%‰$€£¥₹₩₽₺฿\"'])[^\d,()+<>-]{0,13}?(?:(?<=[mt])[23])?)??"
    rf" ?(?P<last_limit>{_any_of(_LIMITS)})?(?:(?P<close>\))|(?P<last_sign>-))?",
    re.IGNORECASE,
)
_BARE = re.compile(r"-?[0-9]{1,20}(\.(?:[0-9]{1,2}|[0-9]{4,20}))?")  # Most cells, at little cost.
_POWER = re.compile(rf"({_any_of(units.POWERS)})\.?(?![a-z/]) ?", re.IGNORECASE)
_LAKHS = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # As in India: 58,05,000.
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{other} '’][0-9]{{3}})+{more})(?:[{mark}][0-9]*)?"
    )
    for mark, other, more in ((".", ",", _LAKHS), (",", ".", ""))
}


def _terms(*words: str) -> str:
    return "".join(rf"(?:(#) ?(?:{word})[, ]*)?" for word in words)


_SPANS = _terms("d|days?|日", "h|hrs?|hours?|時間", "m|mins?|minutes?|分", "s|secs?|seconds?|秒")
_SUMS = [
    (re.compile(pattern.replace("#", r"[0-9]+(?:\.[0-9]+)?")), unit, sizes)
    for pattern, unit, sizes in [
        (r"(?:(-?#) days?,? \+?)?(#):([0-5][0-9]):(#)", "s", (86_400, 3_600, 60, 1)),
        (r"(#):([0-5][0-9](?:\.[0-9]+)?)", "s", (60, 1)),
        (r"p(?:(#)d)?t(?:(#)h)?(?:(#)m)?(?:(#)s)?", "s", (86_400, 3_600, 60, 1)),
        (_SPANS, "s", (86_400, 3_600, 60, 1)),
        (_terms("y|yrs?|years?|年", "mo|mos|months?|[ヶかカ]月"), "month", (12, 1)),
        (_terms("'|’|ft|feet", "\"|''|”|in|inches|"), "in", (12, 1)),
        (_terms("lbs?", "oz"), "oz", (16, 1)),
        (_terms("兆", "億", "万", "千", "") + "円", "¥", (1e12, 1e8, 1e4, 1e3, 1)),
        (_terms("兆", "億", "万", "千", ""), "", (1e12, 1e8, 1e4, 1e3, 1)),
    ]
]
"""Amounts that are written in several parts: a pattern, the unit, and the size of each part."""


def read(text: str) -> Quantity | None:
    """Read a cell. A word is none.

    >>> read("¥1,200")[:2], read("(12.5%)")[:2], read("1,2 Mio. €")[:2], read("2h 15m").unit
    (({'.': 1200.0, ',': 1.2}, '¥'), ({'.': -0.125}, '%'), ({',': 1200000.0}, '€'), 's')
    """
    if bare := _BARE.fullmatch(text):
        return Quantity(dict.fromkeys("." if bare[1] else ".,", float(text)), is_plain=True)
    return _read(text) if len(text) <= 60 else None


@lru_cache(2_048)  # The header, the role and the unit are all judged from the same few cells.
def _read(text: str) -> Quantity | None:
    if not (parts := _WRITTEN.fullmatch(text := tidy(text))):
        return _sum_of_parts(text.casefold())
    if bool(parts["close"]) != bool(parts["open"] or parts["late_sign"] == "("):
        return None
    power, unit = _power_and_unit(parts["words"] or "", parts["currency"])
    exponent = int(parts["exponent"] or 0) + power
    signs = (parts[name] for name in ("open", "sign", "late_sign", "last_sign"))
    sign = "-" if any(sign not in (None, "+") for sign in signs) else ""
    limit = parts["limit"] or parts["plus"] or parts["last_limit"] or ""
    side, values = _LIMITS.get(limit.casefold(), 0), {}
    for mark, pattern in _DIGITS.items():
        if pattern.fullmatch(parts["digits"]):
            digits = re.sub(f"[^0-9{mark}]", "", parts["digits"]).replace(mark, ".")
            value = float(f"{sign}{digits}e{exponent}")
            values[mark] = value + side * _JUST * (abs(value) or 1) if side else value
    if not values:
        return _sum_of_parts(text.casefold())
    is_plain = power <= 0 and not limit and (not unit or units.is_currency(unit))
    return Quantity(values, unit or units.SHARE * (power < 0), is_plain, bool(side))


def _power_and_unit(words: str, currency: str | None) -> tuple[int, str]:
    """Split what follows a number. `$5m` is millions, and `$5/hr` is not the same as `$5`."""
    power = 0
    if found := _POWER.match(words):
        spelled = found[1].upper() if currency and len(found[1]) == 1 else found[1]
        if (spelled := spelled.casefold() if len(spelled) > 1 else spelled) in units.POWERS:
            power, words = units.POWERS[spelled], words[found.end() :]
    named = (units.usual(word) for word in (currency, words) if word)
    return power, "".join(dict.fromkeys(named))


def _sum_of_parts(text: str) -> Quantity | None:
    for pattern, unit, sizes in _SUMS:
        if (parts := pattern.fullmatch(text)) and any(parts.groups()):
            total = sum(float(p) * size for p, size in zip(parts.groups("0"), sizes, strict=True))
            return Quantity({".": total, ",": total}, unit)
    return None
