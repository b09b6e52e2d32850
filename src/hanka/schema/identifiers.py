"""Tell the numbers that name or count rows, and the codes that look like numbers, from amounts."""

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.errors import ColumnError, quote
from hanka.table import numbers
from hanka.table.names import is_named
from hanka.table.raw import RawTable

_LEAST_ROWS = 8
_LONGEST = 1e15  # A whole number of more digits does not fit a float, and is no amount.
_TIES_MISSED = 30  # Values one apart. Chance would have made about half as many equal.


def numeric_id(name: str, values: Array) -> str | None:
    """Say why whole numbers are no input, if they are an id or count the rows.

    Order alone does not make an id: areas may be sorted, and years may follow one another.
    """
    if len(values) < _LEAST_ROWS or (values != np.round(values)).any():
        return None
    in_order = np.sort(values)
    steps, (least, most) = np.diff(in_order), in_order[[0, -1]]
    are_years = least >= 1_500 and most <= 2_200
    if is_named(name, "index") and not are_years and least >= 0:
        # An index repeats where frames were joined end to end, or drawn from.
        counts_up = np.mean(np.diff(values) == 1) > 0.7 and (least == 0 or most > 100)
        return "row number" if counts_up or np.count_nonzero(steps) > len(steps) / 2 else None
    if not steps.all():
        return None
    if is_named(name, "id", "key", "entity"):
        return "id"
    if are_years or is_named(name, "quantity"):
        return None
    adjacent = np.count_nonzero(steps == 1)
    from_the_top = 0 <= least <= 1 + len(values) // 50 and adjacent >= 0.7 * len(steps)
    unlike_draws = adjacent >= _TIES_MISSED and (len(values) >= 200 or least >= 1_000)
    return "row number" if from_the_top or unlike_draws else None


def are_codes(cells: pl.Series, table: RawTable) -> bool:
    """Say whether cells that read as numbers would lose something by it."""
    if cells.dtype != pl.String:
        ends = (cells.min(), cells.max()) if cells.dtype.is_integer() else ()
        return any(isinstance(end, int) and abs(end) >= _LONGEST for end in ends)
    has = cells.str.contains
    if not has(r"[0-9][.,][0-9]").any():
        return bool(has(numbers.CODE).any())
    return are_decimal_codes(cells) or _are_choices(cells, table)


def are_decimal_codes(cells: pl.Series) -> bool:
    """Look for codes such as `008.45`, or for `345.1` beside `345.10`."""
    if cells.dtype != pl.String:
        return False
    if cells.str.contains(r"^0[0-9]+\.[0-9]+$").sum() > len(cells) / 200:  # Fewer are slips.
        return cells.str.extract(r"\.([0-9]+)$").str.len_bytes().n_unique() > 1  # Or it is padding.
    if not cells.str.contains(r"^[0-9]+\.[0-9]+0$").any():
        return False
    named = is_named(cells.name, "code", "id")
    if not named and cells.head(5_000).n_unique() > numbers.MOST_CODES:
        return False
    counts = cells.filter(cells.str.contains(r"^[0-9]+\.[0-9]+$")).alias("text").value_counts()
    usual = counts.filter(pl.col("count") >= (1 if named else 3))["text"]
    return usual.cast(pl.Float64).n_unique() < len(usual)


def _are_choices(cells: pl.Series, table: RawTable) -> bool:
    if not numbers.could_be_choices(cells):
        return False
    if (mark := table.reading.get("decimal") or table.decimal) == "." or (
        cells.str.contains(",.*,").any()
    ):
        return True
    if mark is None:
        example = cells.filter(cells.str.contains(","))[0]
        raise ColumnError(
            "Column {column} holds {example}, which is a number or a list of choices. Give "
            "--decimal ',' for a number, or --decimal '.' for a list.",
            column=quote(cells.name), example=quote(example),
        )  # fmt: skip
    return False
