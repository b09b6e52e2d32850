"""Rows that add up other rows, as a report has them between and below its data."""

import math
import re

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows
from hanka.io.header import holds_values, is_value
from hanka.table import numbers
from hanka.table.raw import fold

_SUBTOTAL = r"sub-? ?totals?|zwischensumme|小\s?計"
_TOTAL = r"(?:grand )?totals?|sum|summe|(?:ins)?gesamt(?:summe|ergebnis)?|ergebnis|[合総集]?\s?計"
_LABEL = rf"(?i)^(?:(.{{1,40}}?)\s+)?(?:{_SUBTOTAL}|{_TOTAL})\s*:?$"
_CLUES = ["total", "sum", "gesamt", "ergebnis", "計"]
_LABELLED_COLUMNS, _SUMMED_COLUMNS, _MOST_TRIED = 3, 20, 20_000


def labelled(frame: pl.DataFrame) -> dict[int, int]:
    """Find the rows that are called totals, each with the column that says so."""
    found = dict[int, int]()
    for j, cells in enumerate(frame[:, :_LABELLED_COLUMNS]):
        if cells.dtype == pl.String and frame.width > 1:
            rows = cells.str.contains_any(_CLUES, ascii_case_insensitive=True).arg_true()
            found |= dict.fromkeys(rows.filter(cells.gather(rows).str.contains(_LABEL)), j)
    return dict(sorted(found.items()))


def find(frame: pl.DataFrame, continued: bool) -> Rows:
    """Find the rows of totals. A firm may be called Total, so a label is never enough.

    If the frame is `continued` from an earlier one, its totals may hold rows that it has not.
    """
    labels = labelled(frame)
    if not 0 < len(labels) <= min(len(frame) / 2, _MOST_TRIED):
        return numbers.NO_ROWS
    is_data = np.ones(len(frame), bool)
    is_data[list(labels)] = False
    data, sums = frame.filter(is_data), _running_sums(frame[:, :_SUMMED_COLUMNS], is_data)
    always_filled = [not cells.has_nulls() for cells in data]
    named = [set(cells) for cells in data[:, :_LABELLED_COLUMNS]]
    typed = [holds_values(cells.tail(50).to_list()) for cells in data[:, :_LABELLED_COLUMNS]]

    found, start = [], 0
    for row, j in labels.items():
        label, cells = frame[row, j], frame.row(row)
        others = [c for k, c in enumerate(cells) if k != j and c and not numbers.is_blank(c)]
        of = (match := re.match(_LABEL, label)) and match[1]
        has_gap = any(filled and c is None for filled, c in zip(always_filled, cells, strict=True))
        looks_it = (has_gap or typed[j]) and (not of or of in named[j] or fold(of) == "grand")
        may_be = others and (all(map(is_value, others)) or re.search(_SUBTOTAL, fold(label)))
        parts = [sums[row] - sums[first] for first in (start, 0) if row - first > 1]
        is_cut = continued and (not start or row == len(frame) - 1)
        if may_be and (looks_it or _adds_up(cells, parts, is_cut)):
            found.append(row)
        start = row + 1
    return np.array(found, np.intp)


def _running_sums(frame: pl.DataFrame, is_data: Array) -> Array:
    """Add up the digits of the data above each row, whatever marks stand among them."""
    values = np.column_stack([_digits(cells) for cells in frame])
    return np.vstack([np.zeros(frame.width), np.cumsum(values * is_data[:, None], axis=0)])


def _digits(cells: pl.Series) -> Array:
    bare = cells.str.replace_all(r"[.,' ]([0-9]{3})\b", "$1").str.replace(",", ".", literal=True)
    bare = bare.str.replace("^[▲△(]", "-").str.strip_chars("$€£¥\\円%) ")
    plain = cells.cast(pl.Float64, strict=False).fill_null(bare.cast(pl.Float64, strict=False))
    return plain.fill_nan(0).fill_null(0).clip(-1e100, 1e100).to_numpy()


def _adds_up(cells: tuple[str | None, ...], parts: list[Array], is_cut: bool) -> bool:
    values = _digits(pl.Series(cells[:_SUMMED_COLUMNS], dtype=pl.String))
    pairs = ((value, total) for part in parts for value, total in zip(values, part, strict=True))
    return any(
        total and (math.isclose(value, total, rel_tol=1e-3) or (is_cut and value > total > 0))
        for value, total in pairs
    )
