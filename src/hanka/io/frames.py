"""Tables that are already in memory, normalised once to a few plain Polars types."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from hanka.errors import ColumnError, HankaError, quote
from hanka.table import limits
from hanka.table.raw import RawTable, Reading, distinct_names

_SURROGATE = re.compile("[\ud800-\udfff]")
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_PLAIN = (pl.Boolean, pl.Date, pl.Datetime)
_PERIODS = {
    "Y": (12, "M"), "A": (12, "M"), "Q": (3, "M"), "M": (1, "M"), "D": (1, "D"), "h": (1, "h"),
    "min": (1, "m"), "s": (1, "s"),
}  # fmt: skip
"""The length of a pandas period, in a unit of NumPy's."""


def adopt(data: Any, reading: Reading, origin: str = "the table") -> RawTable:
    """Take a table with the types that it declares, and with an index that says something."""
    with any_time_zone():
        named = [*_index(data), *_columns(data)]
        frame = _frame(named)
    pairs = zip(frame.columns, named, strict=True)
    declared = frozenset(name for name, (_, cells) in pairs if _is_categorical(cells))
    return RawTable(frame=frame, reading=reading, origin=origin, categories=declared)


def to_frame(data: Any) -> pl.DataFrame:
    """Convert a pandas, Polars or Arrow table, a 2-D array, a dict of columns, or records."""
    with any_time_zone():
        return _frame(list(_columns(data)))


def name_of(label: object) -> str:
    """Write a column's label as a name. One of several levels is `("price", "max")`."""
    return " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)


def without_index(scan: pl.LazyFrame) -> pl.LazyFrame:
    """Drop an index that pandas or Dask saved with no name, unless it holds dates."""
    schema = scan.collect_schema()
    index = [name for name in schema if name.startswith(("__index_level_", "__null_dask_index"))]
    dated = [pl.col(name).alias("column 1") for name in index if schema[name].is_temporal()]
    return scan.select(*dated[:1], pl.exclude(index)) if index else scan


@contextmanager
def any_time_zone() -> Iterator[None]:
    """Let Polars take zones such as `+05:30`, on which it otherwise panics."""
    added = _ANY_ZONE not in os.environ
    os.environ.setdefault(_ANY_ZONE, "1")
    try:
        yield
    finally:
        if added:
            os.environ.pop(_ANY_ZONE, None)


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


def _frame(named: list[tuple[object, Any]]) -> pl.DataFrame:
    limits.check(len(named), limits.COLUMNS, "columns")
    names = distinct_names(name_of(name) for name, _ in named)
    if any(_SURROGATE.search(name) for name in names):
        raise ColumnError("A column's name is not valid Unicode. Rename it.")
    columns = [to_series(name, cells) for name, (_, cells) in zip(names, named, strict=True)]
    if len({len(cells) for cells in columns}) > 1:
        raise ColumnError("The columns differ in length. Give one value for each row in each.")
    return pl.DataFrame(columns)


def _index(data: Any) -> Iterator[tuple[object, Any]]:
    """Give the levels of a pandas index that have a name or hold dates."""
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):
        for i, name in enumerate(data.index.names):
            level = data.index.get_level_values(i)
            is_dated = isinstance(level, pandas.DatetimeIndex | pandas.PeriodIndex)
            if is_dated if name is None else name not in data.columns:
                yield "" if name is None else name, level.to_series()


def _is_categorical(cells: Any) -> bool:
    if (dtype := getattr(cells, "dtype", None)) is None:
        return hasattr(getattr(cells, "type", None), "index_type")  # Arrow's dictionary.
    return isinstance(dtype, pl.Categorical | pl.Enum) or type(dtype).__name__ == "CategoricalDtype"


def _columns(data: Any) -> Iterable[tuple[object, Any]]:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        return data.items()  # type: ignore[no-any-return]
    if pandas and isinstance(data, pandas.Series):  # One row, as `frame.iloc[0]` gives it.
        return _columns(data.to_frame().T)
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return ((cells.name, cells) for cells in data)
    if hasattr(data, "column_names") and hasattr(data, "columns"):  # Arrow allows repeated names.
        return zip(data.column_names, data.columns, strict=True)
    if hasattr(data, "__arrow_c_stream__"):
        return _columns(pl.DataFrame(data))
    if isinstance(data, Mapping):
        if all(isinstance(c, str) or not isinstance(c, Iterable) for c in data.values()):
            return ((name, [cell]) for name, cell in data.items())
        return data.items()
    if isinstance(data, Sequence) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        limits.check(len(names) * len(data), limits.CELLS, "cells")
        return ((name, [row.get(name) for row in data]) for name in names)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return ((name, data[name]) for name in data.dtype.names)
    array = data if isinstance(data, np.ndarray) else np.asarray(data, dtype=object)
    if array.ndim == 2:
        return enumerate(array.T)
    raise HankaError(
        "Cannot read a table from this {kind}. Give a path, a pandas, Polars or Arrow table, a "
        "2-D array, or a list of dicts.",
        kind=type(data).__name__,
    )


def _from_pandas(cells: Any) -> Any:
    """Convert without pyarrow, which pandas may not have."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype != object:
        return cells.to_numpy()
    if getattr(cells.dtype, "storage", None) == "pyarrow" and cells.dtype.type is str:
        return pl.Series(cells.array.__arrow_array__())
    if hasattr(cells.dtype, "freq"):
        return cells.dt.start_time.to_numpy()
    if zone := getattr(cells.dtype, "tz", None):
        moments = pl.Series(cells.dt.tz_convert(None).to_numpy()).dt.replace_time_zone("UTC")
        if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
            return moments.dt.convert_time_zone(name)
        if (offset := zone.utcoffset(None)) is not None:
            return _at_offset(moments, offset)
    values = np.array(cells.array, dtype=object)
    if cells.dtype.kind in "iu":  # With blanks, that would pass through floats.
        values = cells.array.to_numpy(dtype=object, na_value=None)
    values[np.asarray(cells.array.isna())] = None
    return values.tolist()


def to_series(name: str, cells: Any) -> pl.Series:
    """Give a column one of a few plain types. Records and vectors are left for `nested`."""
    if hasattr(cells, "iloc"):
        if _is_categorical(cells):
            return _from_codes(name, cells.array)
        cells = _from_pandas(cells)
    elif hasattr(cells, "__arrow_c_stream__") and not isinstance(cells, pl.Series):
        cells = pl.Series(cells)
    if isinstance(cells, np.ma.MaskedArray):
        return _from_objects(name, cells.tolist())
    if isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype in (float, int):
        return pl.Series(name, cells, nan_to_null=True)
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "mM":
        cells = pl.Series(name, cells.astype(f"{cells.dtype.kind}8[us]"))
    elif isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf" and cells.ndim <= 2:
        cells = pl.Series(name, cells)
    elif not isinstance(cells, pl.Series):
        return _from_objects(name, list(cells))
    if isinstance(cells.dtype, pl.BaseExtension):
        return to_series(name, _from_extension(cells))

    dtype = cells.dtype
    if dtype.is_float():
        if dtype != pl.Float64:  # By way of text, 0.1 stays 0.1, as it would in a CSV file.
            cells = cells.cast(pl.String).cast(pl.Float64)
        if np.isnan(cells.to_numpy()).any():
            cells = cells.fill_nan(None)
    elif dtype.is_decimal() or dtype in (pl.Int128, pl.UInt128):
        is_whole = not getattr(dtype, "scale", 0)
        cells = _whole(name, cells.cast(pl.String)) if is_whole else cells.cast(pl.Float64)
    elif dtype == pl.Duration:
        cells = cells.dt.total_microseconds() / 1e6
    elif fixed := re.fullmatch(r"([-+])(\d\d):(\d\d)", getattr(dtype, "time_zone", "") or ""):
        offset = timedelta(hours=int(fixed[2]), minutes=int(fixed[3]))
        cells = _at_offset(cells, offset if fixed[1] == "+" else -offset)
    elif dtype in (pl.Object, pl.Binary):
        return _from_objects(name, cells.to_list())
    elif not (dtype.is_integer() or dtype.is_nested() or dtype in _PLAIN):
        cells = cells.cast(pl.String).str.strip_chars().replace("", None)
    typed: pl.Series = cells
    return typed if typed.name == name else typed.alias(name)


def _from_codes(name: str, categorical: Any) -> pl.Series:
    """Convert each of pandas' categories once. A blank's code is -1, which takes the last."""
    levels = _from_objects(name, [*categorical.categories.tolist(), None])
    return levels[np.asarray(categorical.codes, np.intp)]


def as_text(name: str, values: list[Any]) -> pl.Series:
    """Write each value as text. Bytes are text if they are UTF-8, and otherwise hexadecimal."""

    def text(value: object) -> str:
        try:
            return value.decode() if isinstance(value, bytes) else str(value)
        except UnicodeError:
            return value.hex()  # type: ignore[attr-defined,no-any-return]

    return _texts(name, [None if value is None else text(value) for value in values])


def _from_extension(cells: pl.Series) -> Any:
    """Take an Arrow extension's plain values. pandas stores a period as a count since 1970."""
    dtype: Any = cells.dtype
    if dtype.ext_name() != "pandas.period":
        return cells.ext.storage()
    frequency = json.loads(dtype.ext_metadata())["freq"].partition("-")[0]
    if frequency not in _PERIODS:
        return cells.ext.storage()
    (length, unit), counts = _PERIODS[frequency], cells.ext.storage()
    starts = (counts.fill_null(0).to_numpy() * length).astype(f"M8[{unit}]")
    return np.where(counts.is_null(), np.datetime64("NaT", "s"), starts)


def _at_offset(moments: pl.Series, offset: timedelta) -> pl.Series:
    """Write moments as a CSV file has them, since Polars has no zones that are only an offset."""
    shown = moments.to_physical().cast(pl.Datetime(moments.dtype.time_unit)) + offset  # type: ignore[attr-defined]
    hours, minutes = divmod(abs(offset) // timedelta(minutes=1), 60)
    sign = "-" if offset < timedelta() else "+"
    return shown.dt.to_string(f"%Y-%m-%d %H:%M:%S%.f{sign}{hours:02}:{minutes:02}")


def _whole(name: str, digits: pl.Series) -> pl.Series:
    """Keep as text the integers that do not fit 64 bits."""
    values = digits.cast(pl.Int64, strict=False)
    return (values if values.null_count() == digits.null_count() else digits).alias(name)


def _from_objects(name: str, values: list[Any]) -> pl.Series:
    """Keep the type that all the values share, or else write each as text."""
    if set(map(type, values)) <= {str, type(None)}:
        return _texts(name, values)
    values = [None if _is_missing(value) else value for value in values]
    kinds = set(map(type, values)) - {type(None)}

    def are(*bases: type) -> bool:
        return all(issubclass(kind, bases) for kind in kinds)

    def each(convert: Any) -> list[Any]:
        return [None if value is None else convert(value) for value in values]

    if are(bool, np.bool_):
        return pl.Series(name, each(bool), pl.Boolean)
    if are(timedelta):
        return pl.Series(name, each(lambda span: span.total_seconds()), pl.Float64)
    if are(Integral, Decimal) and all(value == round(value) for value in filter(None, values)):
        if all(abs(value) < 2**63 for value in filter(None, values)):
            return pl.Series(name, each(int), pl.Int64)
    elif are(Real, Decimal) and all(abs(v) < 2**53 for v in values if isinstance(v, int)):
        return pl.Series(name, each(float), pl.Float64)
    elif are(date):
        values = each(lambda moment: moment.isoformat())
    elif are(Mapping):
        return pl.Series(name, values, pl.Object)
    elif are(list, tuple, np.ndarray) and (vectors := _vectors(name, values)) is not None:
        return vectors
    return as_text(name, values)


def _vectors(name: str, values: list[Any]) -> pl.Series | None:
    """Gather lists of numbers that all have one length."""
    present = [value for value in values if value is not None]
    try:
        matrix = np.array(present)
    except ValueError:
        return None
    if matrix.ndim != 2 or matrix.dtype.kind not in "iuf" or not matrix.size:
        return None
    places = iter(range(len(present)))
    return pl.Series(name, matrix).gather(
        pl.Series([None if v is None else next(places) for v in values])
    )


def _texts(name: str, values: list[str | None]) -> pl.Series:
    try:
        return pl.Series(name, [(value and value.strip()) or None for value in values], pl.String)
    except (UnicodeError, TypeError):
        raise ColumnError(
            "Column {name} holds text that is not valid Unicode.", name=quote(name)
        ) from None


def _is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    if isinstance(value, Decimal):
        return not value.is_finite()
    return value is None or type(value).__name__ in ("NAType", "NaTType")
