"""The distinct values of a category, whichever way each one was typed."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.table.raw import tidy

UNSEEN = -1
_FEW_CELLS = 5_000  # Up to this many, Python is done before Polars has planned a query.

_WHOLE = re.compile(r"\+?(-?(?:0|[1-9][0-9]*))(?:\.0*)?")
_KEY = re.compile(r"(?=.*[0-9])(?=.*[a-z])(?=.*[A-Z])[\w-]{6,}")


def key(value: object, keep_case: bool = False, exact: bool = False) -> str:
    """Spell a value so that its variants agree. A blank is the empty string.

    Among `exact` codes, `250.0` is not `250.00`.

    >>> {key("Yes"), key("yes "), key("ＹＥＳ")}, {key(1), key(1.0), key("+1")}, key("007")
    ({'yes'}, {'1'}, '007')
    """
    if value is None or value != value:
        return ""
    text = tidy(str(value))
    if not exact and (whole := _WHOLE.fullmatch(text)):
        return whole[1]
    return text if keep_case else text.casefold()


@dataclass(frozen=True)
class Tally:
    """How often each level of a column occurs, and in which spellings."""

    spellings: dict[str, Counter[object]]
    """By key, commonest level first. Blanks are left out."""
    keep_case: bool

    def counts(self) -> dict[str, int]:
        """Count the rows of each level."""
        return {level: found.total() for level, found in self.spellings.items()}


def tally(cells: pl.Series, exact: bool = False) -> Tally:
    """Gather the spellings of each level.

    Case is a slip of the hand, except among short codes, where `a` and `A` are two letters and
    `Aa` and `aa` two genotypes. Two short codes, such as `y` and `n`, are answers. Case also
    counts in keys of letters and digits, such as `a3Xk9Q`.
    """
    values, counts = cells.unique(maintain_order=True), cells.unique_counts()
    found = Counter[object](dict(zip(values.to_list(), counts.to_list(), strict=True)))
    folded = {value: key(value, exact=exact) for value in found}
    levels = set(folded.values()) - {""}
    keep_case = len(levels) != 2 and all(len(level) <= 2 for level in levels)
    keep_case |= all(_KEY.fullmatch(str(value)) for value in found if value is not None)
    spellings: dict[str, Counter[object]] = {}
    for value, n in found.items():
        if level := key(value, keep_case, exact) if keep_case else folded[value]:
            spellings.setdefault(level, Counter())[value] = n
    by_count = sorted(spellings.items(), key=lambda item: (-item[1].total(), item[0]))
    return Tally(dict(by_count), keep_case)


def codebook(levels: Mapping[str, int]) -> dict[str, int]:
    """Add what a spreadsheet makes of a level: `123` for `00123`, `1` for `TRUE`."""
    stripped = {level.lstrip("0") or "0": code for level, code in levels.items() if level.isdigit()}
    words = ("0", "false"), ("1", "true")
    truths = {digit: levels[word] for digit, word in words if word in levels}
    return {**stripped, **truths, **levels}


def digest(level: str) -> str:
    """Hash a level's key, by a function that no release may change."""
    return hashlib.blake2b(level.encode(), digest_size=8).hexdigest()


def encode(cells: pl.Series, codes: Mapping[str, int], keep_case: bool) -> Array:
    """Look up each cell's code; `UNSEEN` if it has none."""
    return map_cells(cells, lambda value: codes.get(key(value, keep_case), UNSEEN))


def map_cells(cells: pl.Series, code: Callable[[object], int]) -> Array:
    """Ask for the code of each distinct value once."""
    if len(cells) > _FEW_CELLS:
        found = list(map(code, (distinct := cells.unique()).to_list()))
        return np.array(cells.replace_strict(distinct, found, return_dtype=pl.Int64), np.intp)
    values = cells.to_list()
    by_value = {value: code(value) for value in set(values)}
    return np.fromiter(map(by_value.__getitem__, values), np.intp, len(values))


def numbered(cells: pl.Series) -> tuple[Array, list[str]]:
    """Number the levels of a column in the order of their keys. Case counts, as it does in ids."""
    keys = sorted({key(value, keep_case=True) for value in cells.unique()})
    return encode(cells, {level: code for code, level in enumerate(keys)}, True), keys
