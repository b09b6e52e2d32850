"""Text files: CSV and its relatives, and JSON Lines."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

import chardet
import polars as pl

from hanka.errors import FileError, OptionError, quote
from hanka.table import layout, limits, quick
from hanka.table.raw import RawTable, Reading

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932", "cp1252")
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}  # Ties go to the first.

_HEAD_CHARACTERS = 2_000_000
_HEAD_ROWS = 200


def decode(data: bytes, path: Path, encoding: str | None) -> tuple[str, str]:
    """Turn a file's bytes into text, and name their encoding."""
    if encoding is None:
        found = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=max(len(data), 1))
        if (encoding := found["encoding"]) is None:
            raise FileError(
                f"{path} is not a table. hanka reads CSV, xlsx, Parquet and JSON Lines."
            )
    try:
        return data.decode(encoding).removeprefix("\ufeff"), encoding.lower()
    except LookupError:
        raise OptionError(f"Unknown encoding {quote(encoding)}. Try utf-8 or cp932.") from None
    except UnicodeError:
        raise FileError(
            f"{path} is not {encoding} text. Name its encoding with --encoding."
        ) from None


def read_delimited(path: Path, reading: Reading, expected: Collection[str]) -> RawTable:
    """Read a file of separated values."""

    def carefully(data: bytes) -> tuple[RawTable, str, str]:
        return _read(data, path, reading, expected)

    table = (
        None
        if any(value is not None for value in reading.values())
        else quick.read_quickly(path, carefully)
    )
    return carefully(path.read_bytes())[0] if table is None else table


def _read(
    data: bytes, path: Path, reading: Reading, expected: Collection[str]
) -> tuple[RawTable, str, str]:
    text, encoding = decode(data, path, reading.get("encoding"))
    if declared := re.match(r'"?sep=([\t;|,])"?\r?\n', text):  # Excel's hint.
        text = "\n" + text[declared.end() :]
    head = text[:_HEAD_CHARACTERS]
    separator = declared[1] if declared else _find_separator(head, expected)
    grid = _split_quickly(text, head, separator)
    if grid is None:
        grid = layout.from_rows(_split_carefully(text, separator, path))
    origin = f"{path.name} ({encoding}, {SEPARATORS[separator]})"
    # Semicolons are used where the comma is the decimal mark, but not only there.
    decimal = "?" if separator == ";" else None
    return layout.find_table(grid, origin, reading, expected, decimal), encoding, separator


def _records(text: str, separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _head_rows(head: str, separator: str) -> list[list[str]]:
    try:
        return [row for row in islice(_records(head, separator), _HEAD_ROWS) if row]
    except csv.Error:
        return []


def _find_separator(head: str, expected: Collection[str]) -> str:
    """Choose the separator that cuts the most rows into the same number of cells."""

    def fitness(separator: str) -> tuple[bool, float, int]:
        rows = _head_rows(head, separator) if separator in head else []
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return False, 0.0, 0
        [(width, agreeing)] = widths.most_common(1)
        named = any(layout.header_score([row for row in rows[:30] if len(row) > 1], expected))
        return named, round(agreeing / len(rows), 2), width if separator != "," else 2

    scores = {separator: fitness(separator) for separator in SEPARATORS}
    best = max(scores, key=lambda separator: scores[separator])
    return best if scores[best][:2] > (False, 0.25) else ","


def _split_quickly(text: str, head: str, separator: str) -> pl.DataFrame | None:
    """Split with Polars, unless the text is too irregular for it."""
    width = max(map(len, _head_rows(head, separator)), default=0)
    limits.check(width, limits.COLUMNS, "columns")
    if not width or ('"' in text and f'{separator} "' in text) or re.search("\r(?!\n)", head):
        return None
    limits.check(width * text.count("\n"), limits.CELLS, "cells")
    try:
        return pl.read_csv(
            (separator * (width - 1) + "\n" + text).encode(),  # Polars sizes rows by the first.
            has_header=False,
            separator=separator,
            infer_schema=False,
            truncate_ragged_lines=False,
        ).slice(1)
    except pl.exceptions.PolarsError:
        return None


def _split_carefully(text: str, separator: str, path: Path) -> list[list[str]]:
    """Split as a spreadsheet would, and refuse a quote that swallows the rest of the file."""
    rows: list[list[str]] = []
    end = "(the end of the file)"
    try:
        rows.extend(_records(f"{text}\n{end}", separator))
    except csv.Error:
        raise FileError(
            f"Row {len(rows) + 1:,} of {path} has a quote that is never closed, or a cell of "
            f"more than {limits.CELL_CHARACTERS:,} characters, which is hanka's limit."
        ) from None
    if rows.pop() != [end]:
        raise FileError(f"Row {len(rows) + 1:,} of {path} opens a quote that is never closed.")
    return rows


def read_records(path: Path, encoding: str | None) -> tuple[list[dict[str, object]], str]:
    """Read JSON objects that follow one another, or stand in one list, and name the encoding."""
    text, encoding = decode(path.read_bytes(), path, encoding)
    decoder, gap = json.JSONDecoder(), re.compile(r"[\s,]*")
    records: list[object] = []
    position = 0
    try:
        while (space := gap.match(text, position)) and space.end() < len(text):
            value, position = decoder.raw_decode(text, space.end())
            records.extend(value if isinstance(value, list) else [value])
    except (ValueError, RecursionError) as error:
        raise FileError(f"{path} is not valid JSON: {error}.") from None
    if not (objects := [r for r in records if isinstance(r, dict)]) or len(objects) < len(records):
        raise FileError(f"{path} should hold one JSON object for each row.")
    return objects, encoding
