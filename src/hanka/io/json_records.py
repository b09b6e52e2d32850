"""JSON: objects that follow one another, or that stand in one list."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from hanka.errors import FileError
from hanka.io import decoding, frames
from hanka.table import limits
from hanka.table.raw import RawTable, Reading


def read_records(path: Path, reading: Reading, whole: bool) -> Iterator[RawTable]:
    """Read the file `whole`, or in batches if it is long and has one object to a line."""
    if whole or not decoding.is_long(path) or not (names := _keys_of_lines(path)):
        limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes")
        content, encoding = decoding.decode(path.read_bytes(), path, reading.get("encoding"))
        frame = frames.to_frame(_objects(content, path))
        yield RawTable(frame=frame, reading=reading, origin=f"{path.name} ({encoding}, JSON)")
        return
    seen = 0
    with decoding.streaming(path, reading.get("encoding")) as (stream, encoding):
        for block in decoding.blocks(stream):
            rows = _objects(block, path)
            yield RawTable(
                frame=frames.to_frame({name: [row.get(name) for row in rows] for name in names}),
                reading=reading,
                origin=f"{path.name} ({encoding}, JSON)",
                positions=np.arange(seen, seen := seen + len(rows)) + 1,
            )


def _keys_of_lines(path: Path) -> list[str]:
    """List every key that occurs, or none unless the file is JSON Lines."""
    try:
        with path.open("rb") as stream:
            if stream.read(1) != b"{":
                return []
        return pl.scan_ndjson(path.absolute(), infer_schema_length=None).collect_schema().names()
    except pl.exceptions.PolarsError:
        return []


def _objects(content: str, path: Path) -> list[dict[str, object]]:
    decoder, gap = json.JSONDecoder(), re.compile(r"[\s,]*")
    records: list[object] = []
    position = 0
    try:
        while (space := gap.match(content, position)) and space.end() < len(content):
            value, position = decoder.raw_decode(content, space.end())
            records.extend(value if isinstance(value, list) else [value])
    except (ValueError, RecursionError) as error:
        raise FileError(f"{path} is not valid JSON: {error}.") from None
    if not (objects := [r for r in records if isinstance(r, dict)]) or len(objects) < len(records):
        raise FileError(f"{path} should hold one JSON object for each row.")
    return objects
