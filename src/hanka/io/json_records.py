"""JSON: objects that follow one another or stand in a list, and the shapes that pandas writes."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hanka.errors import FileError
from hanka.io import decoding, frames
from hanka.table import limits
from hanka.table.raw import RawTable, Reading, distinct_names, origin_of


def is_json(path: Path, magic: bytes) -> bool:
    """Go by a file's name, or by a start that no header has."""
    start = re.match(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:', magic)
    return bool(start) or path.suffix.lower() in (".jsonl", ".ndjson", ".json")


def read_records(
    path: Path, reading: Reading, expected: Collection[str], whole: bool
) -> Iterator[RawTable]:
    """Read the file `whole`, or in batches if it is long and has one object to a line."""
    if whole or not decoding.is_long(path) or not (names := _keys_of_lines(path)):
        limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes")
        content, encoding = decoding.decode(path.read_bytes(), path, reading.get("encoding"))
        values = _values(content, path)
        table = _one_table(values[0], expected) if len(values) == 1 else None
        origin = origin_of(path.name, encoding, "JSON")
        yield frames.adopt(table or _objects(values, path), reading, origin)
        return
    seen = 0
    with decoding.streaming(path, reading.get("encoding")) as (stream, encoding):
        for block in decoding.blocks(stream):
            rows = _objects(_values(block, path), path)
            yield RawTable(
                frame=frames.to_frame({name: [row.get(name) for row in rows] for name in names}),
                reading=reading,
                origin=origin_of(path.name, encoding, "JSON"),
                positions=np.arange(seen, seen := seen + len(rows)) + 1,
            )


def _one_table(value: Any, expected: Collection[str]) -> Any:
    """Find the table in one value, in any shape that pandas writes or that a service wraps."""
    if _all_are(value, list) and isinstance(value, list):
        return _from_lists(range(len(value[0])), value)
    if not isinstance(value, dict) or not value:
        return None
    if isinstance(names := value.get("columns"), list) and _all_are(value.get("data"), list):
        return _from_lists(names, value["data"])
    is_one_row = bool(set(expected) & set(value))
    wrapped = [inner for inner in value.values() if _all_are(inner, dict)]
    if wrapped and not is_one_row:
        return max(wrapped, key=len)
    parts = list(value.values())
    if _all_are(parts, list) and len(set(map(len, parts))) == 1:
        return value
    if not _all_are(parts, dict) or len({frozenset(part) for part in parts}) > 1:
        return None
    if not is_one_row and _are_labels(value) > _are_labels(parts[0]):
        return _labelled(value, {name: [row[name] for row in parts] for name in parts[0]})
    return _labelled(parts[0], {name: [c[key] for key in parts[0]] for name, c in value.items()})


def _all_are(values: Any, kind: type) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)


def _from_lists(names: Sequence[Any], rows: list[list[Any]]) -> dict[str, list[Any]] | None:
    if set(map(len, rows)) != {len(names)}:
        return None
    columns = map(list, zip(*rows, strict=True))
    return dict(zip(distinct_names(map(str, names)), columns, strict=True))


def _are_labels(keys: Collection[str]) -> tuple[bool, int]:
    """Rank keys as labels of rows: these are numbers or dates, or at least the more numerous."""
    return all(key[:1].isdigit() for key in keys), len(keys)


def _labelled(keys: Collection[str], columns: dict[str, Any]) -> dict[str, Any]:
    """Keep the rows' labels if they are dates, which pandas writes in milliseconds."""
    dated = all(re.fullmatch(r"\d{12,13}|\d{4}-\d\d-\d\d.*", key) for key in keys)
    return {"date": list(keys)} | columns if dated else columns


def _keys_of_lines(path: Path) -> list[str]:
    """List every key that occurs, or none unless the file is JSON Lines."""
    try:
        with path.open("rb") as stream:
            if stream.read(1) != b"{" or not (stream.readline() and stream.readline(9).strip()):
                return []
        return pl.scan_ndjson(path.absolute(), infer_schema_length=None).collect_schema().names()
    except pl.exceptions.PolarsError:
        return []


def _values(content: str, path: Path) -> list[Any]:
    decoder, gap = json.JSONDecoder(), re.compile(r"[\s,]*")
    values, position = [], 0
    try:
        while (space := gap.match(content, position)) and space.end() < len(content):
            value, position = decoder.raw_decode(content, space.end())
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise FileError("{path} is not valid JSON: {cause}.", path=path, cause=error) from None
    return values


def _objects(values: list[Any], path: Path) -> list[dict[str, Any]]:
    rows = [row for value in values for row in (value if isinstance(value, list) else [value])]
    if not _all_are(rows, dict):
        raise FileError("{path} should hold one JSON object for each row.", path=path)
    return rows
