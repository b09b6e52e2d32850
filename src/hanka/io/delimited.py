"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from hanka.errors import FileError
from hanka.io import fast_csv, layout, quoting
from hanka.io.decoding import blocks, decode, is_long, streaming
from hanka.io.header import header_score, holds_values, is_value
from hanka.table import limits, numbers
from hanka.table.raw import RawTable, Reading, origin_of

_NAMES = layout.SEPARATORS | {" ": "spaces"}

_HEAD_CHARACTERS = 2_000_000
_HEAD_ROWS = 200
_HINT = re.compile(r'\A"?sep=([\t;|,])"?(?=\r?\n)')  # Excel's, on a line of its own.


def read_delimited(
    path: Path, reading: Reading, expected: Collection[str], whole: bool
) -> Iterator[RawTable]:
    """Read a file of separated values `whole`, or if it is long, in batches."""
    carefully = partial(_carefully, path, reading, expected)
    if whole or not is_long(path):
        plain = all(reading.get(name) is None for name in ("sheet", "header_row", "decimal"))
        table = fast_csv.read_quickly(path, carefully) if plain else None
        yield carefully(path.read_bytes())[0] if table is None else table
        return
    with streaming(path, reading.get("encoding")) as (stream, encoding):
        start, separator = stream.tell(), _find_separator(stream.read(_HEAD_CHARACTERS), expected)
        stream.seek(start)
        texts = blocks(stream, lambda text: _rest_of_record(text, stream, separator))
        yield from _tables(path, reading, expected, texts, encoding, separator)


def read_bytes(data: bytes, name: str, reading: Reading, expected: Collection[str]) -> RawTable:
    """Read separated values that are in no file."""
    return _carefully(Path(name), reading, expected, data)[0]


def _carefully(
    path: Path, reading: Reading, expected: Collection[str], data: bytes
) -> tuple[RawTable, str, str]:
    text, encoding = decode(data, path, reading.get("encoding"))
    separator = _find_separator(text[:_HEAD_CHARACTERS], expected)
    return next(_tables(path, reading, expected, [text], encoding, separator)), encoding, separator


def _tables(
    path: Path, reading: Reading, expected: Collection[str], texts: Iterable[str], encoding: str,
    separator: str,
) -> Iterator[RawTable]:  # fmt: skip
    origin = origin_of(path.name, encoding, _NAMES[separator])
    # Semicolons are used where the comma is the decimal mark, but not only there.
    decimal = "?" if separator == ";" else None
    return layout.find_tables(_grids(texts, separator, path), origin, reading, expected, decimal)


def _grids(texts: Iterable[str], separator: str, path: Path) -> Iterator[pl.DataFrame]:
    before, single = 0, False
    for text in texts:
        text = text if before else _with_row_names(_HINT.sub("", text), separator)
        text = quoting.as_in_csv(text, separator, single := single or quoting.is_single(text))
        grid = _split_quickly(text, text[:_HEAD_CHARACTERS], separator)
        if grid is None:
            grid = layout.from_rows(_split_carefully(text, separator, path, before))
        if '"' in text:
            quoting.refuse_swallowed(grid, separator, str(path), before)
        before += grid.height
        yield quoting.unwrapped(grid)


def _with_row_names(text: str, separator: str) -> str:
    """Complete a header that is one name short, as R writes it above a column of row names."""
    header, *rows = _head_rows(text[:_HEAD_CHARACTERS], separator) or [[]]
    is_short = {len(row) for row in rows} == {len(header) + 1} and any(row[-1] for row in rows)
    if not (is_short and all(header) and (len(header) > 1 or text.startswith('"'))):
        return text
    if len({row[0] for row in rows}) < len(rows):
        return text
    columns = ([row[j] for row in rows] for j in range(min(len(header) + 1, 50)))
    if any(holds_values(c) and not (is_value(c[0]) or numbers.is_blank(c[0])) for c in columns):
        return text  # The short line is a title, and the header follows it.
    return f'""{separator}{text.lstrip()}'


def _rest_of_record(text: str, stream: TextIO, separator: str) -> str:
    """Read on to the end of a quoted cell that `text` stops in."""
    if '"' not in text:
        return ""
    own, more = io.StringIO(text, newline="").readlines(), io.StringIO(newline="")
    following = iter(lambda: stream.readline(limits.LINE_CHARACTERS), "")
    records = _reader(chain(own, (line for line in following if more.write(line))), separator)
    with suppress(csv.Error):  # Splitting the text will say where.
        while records.line_num < len(own):
            next(records)
    return more.getvalue()


def _reader(lines: Iterable[str], separator: str) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _head_rows(head: str, separator: str) -> list[list[str]]:
    head = "".join(islice(io.StringIO(head, newline=""), 5 * _HEAD_ROWS))
    try:
        rows = _reader(io.StringIO(quoting.as_in_csv(head, separator), newline=""), separator)
        return [row for row in islice(rows, _HEAD_ROWS) if row]
    except csv.Error:
        return []


def _find_separator(head: str, expected: Collection[str]) -> str:
    """Choose the separator that cuts the most rows into the same number of cells."""
    if hint := _HINT.match(head):
        return hint[1]

    def fitness(separator: str) -> tuple[bool, float, int]:
        rows = _head_rows(head, separator) if separator in head else []
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return False, 0.0, 0
        [(width, agreeing)] = widths.most_common(1)
        named = any(header_score([row for row in rows[:30] if len(row) > 1], expected))
        return named, round(agreeing / len(rows), 2), width if separator != "," else 2

    scores = {separator: fitness(separator) for separator in layout.SEPARATORS}
    best = max(scores, key=lambda separator: scores[separator])
    if scores[best][:2] > (False, 0.25):
        return best
    return " " if _is_cut_by_spaces(head, expected) else ","


def _is_cut_by_spaces(head: str, expected: Collection[str]) -> bool:
    """Tell columns from one column of text, such as `body weight` above `12 kg`."""
    lines = [line.strip() for line in head.splitlines()[:_HEAD_ROWS]]
    header, *rows = _head_rows("\n".join(lines[: max(len(lines) - 1, 3)]), " ") or [[]]
    if any(header_score([lines[:1]], expected)) or len(header) < 2 or not rows:
        return False
    if {len(row) - len(header) for row in rows[:5]} not in ({0}, {1}):
        return False
    valued = sum(holds_values(list(column)) for column in zip(*rows[:5], strict=True))
    is_sure = head.startswith(tuple(f'"{name}" "' for name in header[:1]))
    return is_sure or sum(header_score([header], expected)) > 0 or valued >= 2


def _split_quickly(text: str, head: str, separator: str) -> pl.DataFrame | None:
    """Split with Polars, unless the text is too irregular for it."""
    width = max(map(len, _head_rows(head, separator)), default=0)
    limits.check(width, limits.COLUMNS, "columns")
    spaced = separator == " " or ('"' in text and f'{separator} "' in text)
    if not width or spaced or re.search("\r(?!\n)", head):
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


def _split_carefully(text: str, separator: str, path: Path, before: int) -> list[list[str]]:
    """Split as a spreadsheet would, and refuse a quote that swallows the rest of the file."""
    rows: list[list[str]] = []
    end = "(the-end-of-the-file)"
    text = re.sub(r" +(?=[\r\n]|$)", "", text) if separator == " " else text
    try:
        rows.extend(_reader(io.StringIO(f"{text}\n{end}", newline=""), separator))
    except csv.Error:
        raise FileError(
            "Row {n} of {path} has a quote that is never closed, or a cell of more than "
            "{most} characters, which is hanka's limit.",
            n=before + len(rows) + 1, path=path, most=limits.CELL_CHARACTERS,
        ) from None  # fmt: skip
    if rows.pop() != [end]:
        raise FileError(
            "Row {n} of {path} opens a quote that is never closed.",
            n=before + len(rows) + 1, path=path,
        )  # fmt: skip
    if separator == " ":  # A blank leaves no trace, so the cells after it would be misplaced.
        width = max(map(len, rows))
        if short := next((i for i, row in enumerate(rows, 1) if 0 < len(row) < width), None):
            raise FileError(
                "Row {n} of {path} has fewer cells than another, and spaces do not show which is "
                "missing. Separate the columns by commas or tabs.",
                n=before + short, path=path,
            )  # fmt: skip
    return rows[:-1] if text.endswith("\n") else rows
