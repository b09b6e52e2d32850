"""A large, clean CSV file, read at the speed of Polars.

Its two ends are read the careful way. If they show a plain table, Polars reads the rest with the
types that they showed. Any surprise sends the whole file the careful way.
"""

from collections.abc import Callable
from dataclasses import replace
from mmap import ACCESS_READ, mmap
from pathlib import Path

import numpy as np
import polars as pl

from hanka.errors import HankaError
from hanka.io import layout, quoting, totals
from hanka.table import limits, numbers
from hanka.table.names import is_named
from hanka.table.raw import RawTable, by_column, origin_of

FROM_BYTES = 8_000_000
_HEAD, _TAIL = 100_000, 10_000
_UNTIDY = r"""^[\s'=]|\s$|^$|[\n"\\]"""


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
    types = {cells.name: _type(cells, ends.decimal) for cells in ends.frame}
    cells = len(types) * len(ends) * path.stat().st_size // len(head + tail)
    limits.check(cells, limits.CELLS, "cells")
    if (frame := _read(path, separator, types)) is None:
        return None
    origin = origin_of(path.name, "utf-8", layout.SEPARATORS[separator])
    return replace(ends, frame=frame, origin=origin, positions=np.arange(2, len(frame) + 2))


def _has_odd_quotes(data: bytes | mmap, separator: str) -> bool:
    signs = (f'{separator} "'.encode(), b'\\"')
    return data[:1] == b"'" or (data.find(b'"') >= 0 and any(data.find(s) >= 0 for s in signs))


def _type(cells: pl.Series, decimal: str | None) -> type[pl.DataType]:
    """Keep as text whatever might be a code or a label, whose spelling matters."""
    present = cells.drop_nulls()
    if not len(present) or present.str.contains(f"{numbers.CODE}|^0[0-9]").any():
        return pl.String
    if not present.cast(pl.Int64, strict=False).has_nulls():
        return pl.Int64
    fractions = decimal in (None, ".") and not present.cast(pl.Float64, strict=False).has_nulls()
    vary = present.n_unique() > min(numbers.MOST_CODES, len(present) / 2)
    return (
        pl.Float64 if fractions and vary and not is_named(cells.name, "code", "id") else pl.String
    )


def _read(path: Path, separator: str, types: dict[str, type[pl.DataType]]) -> pl.DataFrame | None:
    """Read integers as text first, since Polars would take the code `00123` for 123."""
    as_read = {str(j): pl.String if t == pl.Int64 else t for j, t in enumerate(types.values())}
    whole = pl.col([str(j) for j, dtype in enumerate(types.values()) if dtype == pl.Int64])
    is_padded = pl.any_horizontal(False, whole.str.starts_with("0") & (whole.str.len_bytes() > 1))
    try:
        rows = pl.scan_csv(
            path.absolute(),
            separator=separator,
            has_header=False,
            skip_rows=1,
            schema=as_read,
            glob=False,
        )
        frame = rows.with_columns(whole.cast(pl.Int64), padded=is_padded).collect()
    except pl.exceptions.PolarsError:
        return None
    if frame.drop_in_place("padded").any():
        return None
    frame.columns = list(types)
    distinct = by_column(pl.Series.unique, texts := frame.select(pl.col(pl.String)))
    if any(cells.name in cells for cells in distinct):  # The header may stand there again.
        return None
    if any(cells.str.contains(_UNTIDY).any() for cells in distinct):
        with path.open("rb") as stream, mmap(stream.fileno(), 0, access=ACCESS_READ) as data:
            if _has_odd_quotes(data, separator) or quoting.swallowed(frame, separator):
                return None
        frame = frame.with_columns(quoting.unwrapped(layout.strip(texts)))
    any_empty_row = pl.all_horizontal(pl.all().is_null()).any()
    if all(cells.has_nulls() for cells in frame) and frame.select(any_empty_row).item():
        return None
    return None if totals.labelled(frame) else frame
