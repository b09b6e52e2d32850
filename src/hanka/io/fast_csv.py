"""A large, clean CSV file, read at the speed of Polars.

Its two ends are read the careful way. If they show a plain table, Polars reads the rest with the
types that they showed. Any surprise sends the whole file the careful way.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from hanka.errors import HankaError
from hanka.io import layout, quoting, totals
from hanka.table import limits, numbers
from hanka.table.raw import RawTable

FROM_BYTES = 8_000_000
_HEAD, _TAIL = 100_000, 10_000


def read_quickly(
    path: Path, carefully: Callable[[bytes], tuple[RawTable, str, str]]
) -> RawTable | None:
    """Read the file if it is plain. `carefully` gives a table, its encoding and its separator."""
    if path.stat().st_size < FROM_BYTES:
        return None
    with path.open("rb") as stream:
        head = stream.read(_HEAD) + b"".join(stream.readline(_HEAD) for _ in range(50))
        stream.seek(-_TAIL, 2)
        tail = stream.read().partition(b"\n")[2]
    try:
        ends, encoding, separator = carefully(head + tail)
    except HankaError:
        return None
    plain = not ends.notes and ends.positions is not None and ends.positions[:1].tolist() == [2]
    is_utf8 = encoding.startswith("utf-8") or (head + tail).isascii()
    if not (plain and is_utf8) or separator == " " or _has_odd_quotes(head, separator):
        return None
    schema = {cells.name: _type(cells, ends.decimal) for cells in ends.frame}
    if set(schema.values()) == {pl.String}:  # Nothing would trip on a second header.
        return None
    cells = len(schema) * len(ends) * path.stat().st_size // len(head + tail)
    limits.check(cells, limits.CELLS, "cells")
    try:
        frame = pl.read_csv(
            path.absolute(),
            separator=separator,
            new_columns=list(schema),
            schema_overrides=list(schema.values()),
            infer_schema=False,
            glob=False,
        )
    except pl.exceptions.PolarsError:
        return None
    if frame.width != len(schema):
        return None
    if quoting.swallowed(frame, separator) or totals.labelled(frame):
        return None
    frame = layout.strip(quoting.unwrapped(frame))
    any_empty_row = pl.all_horizontal(pl.all().is_null()).any()
    if all(column.has_nulls() for column in frame) and frame.select(any_empty_row).item():
        return None
    origin = ends.origin.replace(f"({encoding},", "(utf-8,")
    return replace(ends, frame=frame, origin=origin, positions=np.arange(2, len(frame) + 2))


def _type(cells: pl.Series, decimal: str | None) -> type[pl.DataType]:
    """Keep as text whatever might be a code or a label, whose spelling matters."""
    present = cells.drop_nulls()
    if not len(present) or present.str.contains(numbers.CODE).any():
        return pl.String
    if not present.cast(pl.Int64, strict=False).has_nulls():
        return pl.Int64
    fractions = decimal in (None, ".") and not present.cast(pl.Float64, strict=False).has_nulls()
    return pl.Float64 if fractions and present.n_unique() > 20 else pl.String


def _has_odd_quotes(head: bytes, separator: str) -> bool:
    return f'{separator} "'.encode() in head or b'\\"' in head or head.startswith(b"'")
