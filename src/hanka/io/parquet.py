"""Parquet: one file, or a folder of them as Spark and Dask write it."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.errors import FileError, first_line, some
from hanka.io import frames
from hanka.io.finishing import finished
from hanka.messages import message
from hanka.table import limits
from hanka.table.raw import RawTable, Reading, origin_of

MAGIC = b"PAR1"
SUFFIXES = (".parquet", ".parq", ".pq")
PIECE_CELLS = 2_000_000
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True, kw_only=True)
class Piece:
    """Some rows of a file, which any process that sees the file can read."""

    path: Path
    start: int
    rows: int
    before: int
    """How many rows of the whole table come before these."""
    partition: dict[str, str | None]
    """Columns that are written in the names of the file's folders, as `year=2020`."""

    def read(self, names: Sequence[str] | None = None) -> pl.DataFrame:
        """Read these rows, of all the columns or of some."""
        with _blaming(self.path):
            scan = _scan(self.path, self.partition).slice(self.start, self.rows)
            if names is not None:
                scan = scan.select(pl.selectors.by_index(_indices(scan, names)))
            return frames.to_frame(scan.collect())


@dataclass(frozen=True)
class Parquet:
    """A table that has been measured, but not read."""

    origin: str
    folder: Path
    names: list[str]
    files: list[Piece]
    categories: frozenset[str]

    @classmethod
    def of(cls, path: Path, files: Sequence[Path]) -> "Parquet":
        """Look at the `files` under a folder, or at the one that `path` itself is."""
        found: list[Piece] = []
        names: list[str] = []
        with _blaming(files[0]):
            declared = _categories(files[0])
        for file in files:
            folders = (name.partition("=") for name in file.relative_to(path).parent.parts)
            partition = {k: None if v == _NO_VALUE else unquote(v) for k, is_, v in folders if is_}
            with _blaming(file):
                scan = _scan(file, partition)
                own, rows = _names(scan), scan.select(pl.len()).collect().item()
            if found and (odd := sorted(set(own) ^ set(names))):
                raise FileError(
                    "{file} and {other} differ in the columns {odd}. The files of one folder "
                    "should be parts of one table.",
                    file=file, other=found[0].path, odd=some(odd),
                )  # fmt: skip
            names, before = names or own, found[-1].before + found[-1].rows if found else 0
            found.append(
                Piece(path=file.absolute(), start=0, rows=rows, before=before, partition=partition)
            )
        if path.is_file():
            return cls(origin_of(path.name, "Parquet"), path.parent, names, found, declared)
        origin = origin_of(path.resolve().name, message("origin.files", n=len(found)))
        return cls(origin, path, names, found, declared)

    def __len__(self) -> int:
        return sum(file.rows for file in self.files)

    @property
    def cells(self) -> int:
        """Rows times columns."""
        return len(self) * len(self.names)

    def pieces(self) -> list[Piece]:
        """Cut the table into pieces of about `PIECE_CELLS`. A table with no rows is one piece."""
        most = max(PIECE_CELLS // max(len(self.names), 1), 1_000)
        return [
            Piece(
                path=file.path, start=start, rows=min(most, file.rows - start),
                before=file.before + start, partition=file.partition,
            )
            for file in self.files
            for start in range(0, file.rows, most)
        ] or self.files[:1]  # fmt: skip

    def read(
        self, reading: Reading, names: Sequence[str] | None = None, expected: Collection[str] = ()
    ) -> RawTable:
        """Read every row, of all the columns or of some."""
        limits.check(len(self) * len(names or self.names), limits.CELLS, "cells")
        frame = frames.stacked([file.read(names) for file in self.files])
        return self._table(frame, reading, names or expected, None)

    def read_piece(
        self, piece: Piece, reading: Reading, expected: Collection[str] = ()
    ) -> RawTable:
        """Read one of `pieces`."""
        return self._table(
            piece.read(), reading, expected, piece.before + 1 + np.arange(piece.rows)
        )

    def _table(
        self, frame: pl.DataFrame, reading: Reading, expected: Collection[str], at: Array | None
    ) -> RawTable:
        table = RawTable(
            frame=frame, reading=reading, origin=self.origin, folder=self.folder, positions=at,
            categories=self.categories,
        )  # fmt: skip
        return finished(table, expected)


def _scan(path: Path, partition: dict[str, str | None]) -> pl.LazyFrame:
    schema = pl.scan_parquet(path.absolute(), glob=False).collect_schema()
    # Spark's times are taken for nanoseconds, which end in 2262, unless Arrow says that they are.
    wider = {name: pl.Datetime("us") for name, kind in schema.items() if kind == pl.Datetime("ns")}
    if wider and "ARROW:schema" not in pl.read_parquet_metadata(path.absolute()):
        schema.update(wider)
    casts = pl.ScanCastOptions(datetime_cast="nanosecond-downcast")
    scan = pl.scan_parquet(path.absolute(), glob=False, schema=schema, cast_options=casts)
    more = (pl.lit(v, pl.String).alias(k) for k, v in partition.items() if k not in schema)
    return frames.without_index(scan.with_columns(more))


def _categories(path: Path) -> frozenset[str]:
    """Name the categorical columns. Of those that hold numbers, only pandas' own notes tell."""
    declared = frames.adopt(pl.DataFrame(schema=_scan(path, {}).collect_schema()), {}).categories
    try:
        columns = json.loads(pl.read_parquet_metadata(path.absolute())["pandas"])["columns"]
        return declared | {c["name"] for c in columns if c["pandas_type"] == "categorical"}
    except (LookupError, TypeError, ValueError):
        return declared


def _names(scan: pl.LazyFrame) -> list[str]:
    return frames.to_frame(pl.DataFrame(schema=scan.collect_schema())).columns


def _indices(scan: pl.LazyFrame, names: Sequence[str]) -> list[int]:
    return list(map(_names(scan).index, names))


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        with frames.any_time_zone():
            yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = first_line(error)
        raise FileError(
            "{path} is a damaged Parquet file, or has a rare type ({reason}).",
            path=path, reason=reason,
        ) from None  # fmt: skip
