"""The words and signs that stand beside a number. A new spelling is one more word in a table."""

from collections import Counter
from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


def _by_spelling(table: Mapping[str, T]) -> dict[str, T]:
    return {word: meaning for words, meaning in table.items() for word in words.split()}


CURRENCIES = _by_spelling({
    "$ us$ usd dollar dollars ドル": "$", "€ eur euro euros": "€", "¥ \\ 円 jpy yen": "¥",
    "£ gbp": "£", "₹ rs inr": "₹", "₩ 원 krw": "₩", "元 cny rmb": "元", "r$ brl": "R$",
    "a$ au$ aud": "A$", "c$ ca$ cad": "C$", "hk$ hkd": "HK$", "s$ sgd": "S$", "chf fr": "CHF",
    "kr": "kr", "sek": "SEK", "nok": "NOK", "dkk": "DKK", "zł pln": "zł", "kč czk": "Kč",
    "₽ rub руб": "₽", "₺ tl": "₺", "rp idr": "Rp", "mxn": "MXN", "aed": "AED", "฿ thb": "฿",
})  # fmt: skip

POWERS = _by_spelling({
    "%": -2, "‰": -3, "k K thousand tsd 千": 3, "万": 4, "lakh lakhs lac": 5,
    "M mn mio million millions 百万": 6, "cr crore crores 千万": 7, "億": 8,
    "B bn mrd billion billions": 9, "trillion 兆": 12,
})  # fmt: skip
"""Of ten. Case counts in a single letter, since `m` is a metre."""

SHARE = "%"
"""It is a unit only beside others, as among discounts of `$5` and `10%`."""

_MEASURES = [
    {
        "ms": 1e-3, "s sec second 秒": 1, "m min minute 分": 60, "h hr hour std 時間": 3_600,
        "d day 日": 86_400, "w wk week 週 週間": 604_800, "mo month ヶ月 か月 カ月": 2_629_800,
        "y yr year 年": 31_557_600,
    },
    {
        "mm": 1e-3, "cm": 0.01, "m meter metre": 1, "km": 1e3, 'in inch inche "': 0.0254,
        "ft feet foot '": 0.3048, "yd yard": 0.9144, "mi mile": 1_609.344,
    },
    {
        "μg mcg": 1e-6, "mg": 1e-3, "g gram": 1, "kg": 1e3, "t tonne": 1e6,
        "oz": 28.349523125, "lb": 453.59237,
    },
    {
        "m2 sqm 平米": 1, "km2": 1e6, "ha": 1e4, "sqft ft2": 0.09290304, "acre": 4_046.8564224,
        "坪": 400 / 121,
    },
    {"ml cc cm3": 1e-3, "cl": 0.01, "dl": 0.1, "l liter litre": 1, "m3": 1e3},
    {"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 2**10, "mib": 2**20, "gib": 2**30},
    {"km/h kmh kph": 1, "mph": 1.609344, "m/s": 3.6},
]  # fmt: skip
"""Units that can be converted into one another, with their sizes."""

_SIZES = [_by_spelling(measure) for measure in _MEASURES]
_ORDINALS = {"st", "nd", "rd", "th"}
_MOST_CURRENCIES, _MOST_OTHERS = 20, 4


def usual(word: str) -> str:
    """Spell a unit one way.

    >>> usual("USD"), usual("Sq. Ft."), usual("rooms"), usual("mW"), usual("MW")
    ('$', 'sqft', 'room', 'mW', 'MW')
    """
    word = word.replace(".", "").replace(" ", "")
    if (folded := word.casefold()) in CURRENCIES:
        return CURRENCIES[folded]
    singular = folded.removesuffix("s") if len(word) > 2 else folded
    known = next((w for w in (folded, singular) if len(word) > 1 and _is_measure(w)), None)
    return known or (singular if len(word) > 3 else word)


def is_currency(unit: str) -> bool:
    """Say whether a unit, in its usual spelling, is money."""
    return unit.casefold() in CURRENCIES


def is_plain(unit: str) -> bool:
    """Say whether a unit may stand among bare numbers."""
    return unit == SHARE or is_currency(unit)


def ratio(unit: str, to: str) -> float | None:
    """Count how many of the second unit make the first, if they measure the same thing.

    >>> ratio("kg", "g"), ratio("m", "s"), ratio("$", "€")
    (1000.0, 60.0, None)
    """
    shared = (sizes[unit] / sizes[to] for sizes in _SIZES if unit in sizes and to in sizes)
    return 1 if unit == to else next(shared, None)


def of_column(counts: Counter[str], cells: int) -> tuple[str, ...]:
    """Choose a unit for each kind of thing that a column measures, the commonest first.

    Among bare numbers, a word is a slip and no unit. Nor are the letters of `3A` and `3C` units.
    """
    if counts.total() <= cells / 2:
        counts = Counter({unit: n for unit, n in counts.items() if is_plain(unit)})
    kinds = list[str]()
    for unit, _ in counts.most_common(100):
        if not any(ratio(unit, kind) for kind in kinds):
            kinds.append(unit)
    others = [unit for unit in kinds if not is_currency(unit)]
    lettered = len(kinds) > 1 and any(unit.isupper() and unit.isascii() for unit in others)
    if kinds == [SHARE] or lettered or len(others) > _MOST_OTHERS or _ORDINALS & set(kinds):
        return ()
    return tuple(kinds[:_MOST_CURRENCIES])


def _is_measure(word: str) -> bool:
    return any(word in sizes for sizes in _SIZES)
