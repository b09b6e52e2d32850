"""The last steps of reading, which are the same for every kind of source."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from hanka.io.nested import flattened
from hanka.table import limits, missing, numbers
from hanka.table.raw import RawTable


def finished(table: RawTable, expected: Collection[str]) -> RawTable:
    """Spread nested cells, empty those that the user calls missing, and find the decimal mark."""
    table = missing.blanked(replace(table, frame=flattened(table.frame, expected)))
    texts = table.frame.select(pl.col(pl.String))
    if texts.estimated_size() > limits.CELL_CHARACTERS:
        long = pl.all().filter(pl.all().str.len_bytes() > limits.CELL_CHARACTERS)
        longest = texts.select(pl.max_horizontal(long.str.len_chars().max())).item() or 0
        limits.check(longest, limits.CELL_CHARACTERS, "characters in one cell")
    return table if table.untyped else replace(table, decimal=numbers.decimal_mark(table.frame))
