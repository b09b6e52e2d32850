"""Cells that hold records or vectors, spread over a column for each part: `user.age`, `emb.0`."""

import json
import operator
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import polars as pl

from hanka.io import frames
from hanka.table import limits
from hanka.table.raw import distinct_names

_DEEPEST, _MOST_KEYS = 8, 500  # With more keys, they are data, and not the names of fields.
_VECTOR = r"^[\[{]\s*[-+0-9.eE]+(?:[,\s]+[-+0-9.eE]+)+\s*[\]}]$"


def flattened(frame: pl.DataFrame, expected: Collection[str]) -> pl.DataFrame:
    """Spread what can be, unless it is `expected` whole, and write other nested cells as text."""
    given, expected = frame.get_columns(), set(expected)
    columns = [part for cells in given for part in _flat(cells, expected, _DEEPEST)]
    if len(columns) == len(given) and all(map(operator.is_, columns, given)):
        return frame
    limits.check(len(columns), limits.COLUMNS, "columns")
    names = distinct_names(cells.name for cells in columns)
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _flat(cells: pl.Series, expected: Collection[str], depth: int) -> Iterator[pl.Series]:
    name, is_nested = cells.name, cells.dtype.is_nested() or cells.dtype == pl.Object
    parts = _parts(cells) if depth and name not in expected else None
    if parts is None and (name in expected or cells.null_count() < len(cells)):
        yield frames.as_text(name, cells.to_list()) if is_nested else cells
        return
    found = [
        flat
        for key, part in (parts or {}).items()
        for flat in _flat(frames.to_series(f"{name}.{key}", part), expected, depth - 1)
    ]
    if not (found and next(iter(parts or ())) == 0):  # A record may lack a field; a vector may not.
        absent = {n for n in expected if n.startswith(f"{name}.")} - {part.name for part in found}
        found += [pl.Series(n, [None] * len(cells), pl.String) for n in sorted(absent)]
    yield from found or [pl.Series(name, [None] * len(cells), None if is_nested else cells.dtype)]


def _parts(cells: pl.Series) -> Mapping[Any, Any] | None:
    if cells.dtype == pl.Struct:
        return {part.name: part for part in cells.struct.unnest()}
    if cells.dtype in (pl.List, pl.Array):
        return _vector(cells.cast(pl.List(cells.dtype.inner)))  # type: ignore[attr-defined]
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        return _records(cells.to_list())
    if cells.dtype != pl.String or not str(cells.first(ignore_nulls=True)).startswith(("[", "{")):
        return None
    if cells.str.contains(_VECTOR).all():
        texts = cells.str.extract_all(r"[-+0-9.eE]+")
        return _vector(texts.cast(pl.List(pl.Float64), strict=False))
    try:
        return _records([text and json.loads(text) for text in cells])
    except (ValueError, RecursionError):
        return None


def _records(values: list[Any]) -> Mapping[Any, Any] | None:
    if not all(value is None or isinstance(value, Mapping) for value in values):
        return None
    keys = dict.fromkeys(key for value in values for key in value or ())
    if len(keys) > _MOST_KEYS:
        return None
    return {key: [value.get(key) if value else None for value in values] for key in keys}


def _vector(cells: pl.Series) -> Mapping[Any, Any] | None:
    lengths = cells.list.len().drop_nulls().unique()
    if not (cells.dtype.inner.is_numeric() and len(lengths) == 1 and lengths[0]):  # type: ignore[attr-defined]
        return None
    limits.check(lengths[0], limits.COLUMNS, "columns")
    return {i: cells.list.get(i) for i in range(lengths[0])}
