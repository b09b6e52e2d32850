"""Tables that are already in memory, normalised once to a few plain Polars types."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from hanka.errors import ColumnError, HankaError, quote
from hanka.table import limits
from hanka.table.raw import RawTable, distinct_names

_SURROGATE = re.compile("[\ud800-\udfff]")


def to_frame(data: Any) -> pl.DataFrame:
    """Convert a pandas, Polars or Arrow table, a 2-D array, a dict of columns, or records."""
    named = list(_columns(data))
    limits.check(len(named), limits.COLUMNS, "columns")
    names = distinct_names(str(name) for name, _ in named)
    if any(_SURROGATE.search(name) for name in names):
        raise ColumnError("A column's name is not valid Unicode. Rename it.")
    columns = [_series(name, cells) for name, (_, cells) in zip(names, named, strict=True)]
    if len({len(cells) for cells in columns}) > 1:
        raise ColumnError("The columns differ in length. Give one value for each row in each.")
    return pl.DataFrame(columns)


def beside(left: list[pl.Series], right: list[pl.Series]) -> pl.DataFrame:
    """Join columns. Where names clash, those on the right keep theirs."""
    names = distinct_names(cells.name for cells in right + left)
    names = names[len(right) :] + names[: len(right)]
    return pl.DataFrame(dict(zip(names, left + right, strict=True)))


def stacked(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Put parts of one table end to end. Where a column's types differ, it takes a wider one."""
    if len(parts) == 1:
        return parts[0]
    try:
        return pl.concat(parts, how="diagonal_relaxed")
    except pl.exceptions.PolarsError:
        raise ColumnError(
            "A column changes its type from one part of the table to another."
        ) from None


def joined(tables: Sequence[RawTable]) -> RawTable:
    """Put batches end to end. Each knows its rows' positions."""
    return replace(
        tables[0],
        frame=stacked([table.frame for table in tables]),
        notes=tuple(note for table in tables for note in table.notes),
        positions=np.concatenate([np.asarray(table.positions) for table in tables]),
    )


def _columns(data: Any) -> Iterable[tuple[object, Any]]:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        return ((name, _from_pandas(cells)) for name, cells in data.items())
    if pandas and isinstance(data, pandas.Series):  # One row, as `frame.iloc[0]` gives it.
        return _columns(data.to_frame().T)
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return ((cells.name, cells) for cells in data)
    if hasattr(data, "column_names") and hasattr(data, "columns"):  # Arrow allows repeated names.
        return zip(data.column_names, map(pl.Series, data.columns), strict=True)
    if hasattr(data, "__arrow_c_stream__"):
        return _columns(pl.DataFrame(data))
    if isinstance(data, Mapping):
        if all(isinstance(c, str) or not isinstance(c, Iterable) for c in data.values()):
            return ((name, [cell]) for name, cell in data.items())
        return ((name, _from_pandas(c) if hasattr(c, "iloc") else c) for name, c in data.items())
    if isinstance(data, Sequence) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        limits.check(len(names) * len(data), limits.CELLS, "cells")
        return ((name, [row.get(name) for row in data]) for name in names)
    array = data if isinstance(data, np.ndarray) else np.asarray(data, dtype=object)
    if array.ndim == 2:
        return enumerate(array.T)
    raise HankaError(
        f"Cannot read a table from this {type(data).__name__}. Give a path, a pandas, Polars or "
        "Arrow table, a 2-D array, or a list of dicts."
    )


def _from_pandas(cells: Any) -> Any:
    """Convert without pyarrow, which pandas may not have."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype != object:
        return cells.to_numpy()
    if getattr(cells.dtype, "storage", None) == "pyarrow" and cells.dtype.type is str:
        return pl.Series(cells.array.__arrow_array__()).str.strip_chars().replace("", None)
    if getattr(cells.dtype, "tz", None):
        return cells.dt.tz_convert(None).to_numpy()
    values = np.array(cells.array, dtype=object)
    if cells.dtype.kind in "iu":  # With blanks, that would pass through floats.
        values = cells.array.to_numpy(dtype=object, na_value=None)
    values[np.asarray(cells.array.isna())] = None
    return values.tolist()


def _series(name: str, cells: Any) -> pl.Series:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "mM":
        cells = pl.Series(name, cells.astype(f"{cells.dtype.kind}8[us]"))
    elif isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf" and cells.ndim == 1:
        cells = pl.Series(name, cells)
    elif not isinstance(cells, pl.Series):
        return _from_objects(name, list(cells))

    dtype = cells.dtype
    if dtype.is_float():
        if dtype != pl.Float64:  # By way of text, 0.1 stays 0.1, as it would in a CSV file.
            cells = cells.cast(pl.String).cast(pl.Float64)
        if np.isnan(cells.to_numpy()).any():
            cells = cells.fill_nan(None)
    elif dtype.is_decimal():
        cells = cells.cast(pl.Float64)
    elif dtype == pl.Duration:
        cells = cells.dt.total_microseconds() / 1e6
    elif dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        return _from_objects(name, cells.to_list())
    elif not (dtype.is_integer() or dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.String)):
        cells = cells.cast(pl.String)
    typed: pl.Series = cells
    return typed if typed.name == name else typed.alias(name)


def _from_objects(name: str, values: list[Any]) -> pl.Series:
    """Keep the type that all the values share, or else write each as text."""
    if set(map(type, values)) <= {str, type(None)}:
        return _texts(name, values)
    values = [None if _is_missing(value) else value for value in values]
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {bool, np.bool_}:
        return pl.Series(name, [None if v is None else bool(v) for v in values], pl.Boolean)
    if all(issubclass(kind, Integral) for kind in kinds):
        if all(v is None or abs(v) < 2**63 for v in values):
            return pl.Series(name, [None if v is None else int(v) for v in values], pl.Int64)
    elif all(issubclass(kind, Real) for kind in kinds):
        return pl.Series(name, [None if v is None else float(v) for v in values], pl.Float64)
    elif kinds in ({date}, {datetime}):
        values = [None if v is None else v.isoformat() for v in values]
    return _texts(name, [None if value is None else str(value) for value in values])


def _texts(name: str, values: list[str | None]) -> pl.Series:
    try:
        return pl.Series(name, [value and (value.strip() or None) for value in values], pl.String)
    except (UnicodeError, TypeError):
        raise ColumnError(f"Column {quote(name)} holds text that is not valid Unicode.") from None


def _is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")
