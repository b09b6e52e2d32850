"""Formats that one call to a library reads, and those that hanka can only name."""

import re
import sqlite3
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from hanka.errors import FileError, HankaError, first_line, quote, some, suggestion
from hanka.imports import late, require
from hanka.io import frames
from hanka.messages import term
from hanka.table import limits
from hanka.table.raw import RawTable, Reading, fold, origin_of

_TO_CSV = "Save it as CSV or Parquet"
_REFUSED = {
    rb"(?is)(?:\xef\xbb\xbf)?\s*(?:<(?:!doctype html|html|table|meta|style)\b|mime-version:)": (
        "a web page, whatever its name says", "Open it in a spreadsheet, and save it as xlsx or CSV"
    ),
    rb"(?:\xef\xbb\xbf)?\s*<\?xml": ("XML", "If it is a spreadsheet, save it as xlsx or CSV"),
    rb"\$FL[23]": ("an SPSS file", _TO_CSV),
    rb"RD[AX][23]\n|X\n\0\0\0": ("an R data file", "Save it with write.csv"),
    rb"\x80[\x02-\x05]": ("a pickle, which could run code", _TO_CSV),
    rb"\x93NUMPY": ("a NumPy array", "Give np.load of it to hanka in Python, or save it as CSV"),
    rb"\x89HDF|MATLAB \d": ("an HDF5 or MATLAB file", _TO_CSV),
    rb"ORC[\x00-\x1f]|Obj\x01": ("an ORC or Avro file", _TO_CSV),
    rb"(?s).{8}DUCK|\0\x01\0\0Standard": ("a DuckDB or Access database", "Export a table as CSV"),
    rb"%PDF-": ("a PDF", "Copy its table to a spreadsheet"),
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|(?s:.{257})ustar[\0 ]": (
        "a 7z, RAR, Zstandard, LZ4 or tar archive", "Unpack it first"
    ),
    rb"version https://git-lfs": ("a pointer of Git LFS", "Fetch the file with git lfs pull"),
}  # fmt: skip


def read_other(
    path: Path, magic: bytes, reading: Reading, expected: Collection[str]
) -> RawTable | None:
    """Read or refuse a file that starts as one of these formats does."""
    for start, (what, way_out) in _REFUSED.items():
        if re.match(start, magic):
            raise FileError(
                "{path} is {what}. {way_out}.", path=path, what=term(what), way_out=term(way_out)
            )
    for start, (name, read) in _READERS.items():
        if re.match(start, magic):
            try:
                table = read(path, reading, expected)
            except (HankaError, MemoryError):
                raise
            except (Exception, pl.exceptions.PanicException) as error:  # Each has its own kinds.
                reason = first_line(error)[:100] or type(error).__name__
                raise FileError(
                    "Cannot read {path} as {name} ({reason}). Save it as CSV or Parquet.",
                    path=path, name=name, reason=reason,
                ) from None  # fmt: skip
            return replace(table, origin=origin_of(path.name, name, *filter(None, [table.origin])))
    return None


def _feather(path: Path, reading: Reading, expected: Collection[str]) -> RawTable:
    with frames.any_time_zone():
        scan = pl.scan_ipc(path.absolute(), glob=False)
        cells = scan.select(pl.len()).collect().item() * scan.collect_schema().len()
        limits.check(cells, limits.CELLS, "cells")
        return frames.adopt(frames.without_index(scan).collect(), reading, "")


def _arff(path: Path, reading: Reading, expected: Collection[str]) -> RawTable:
    with path.open(encoding=reading.get("encoding") or "utf-8-sig") as stream:
        rows, about = late("scipy.io.arff").loadarff(stream)
    nominal = frozenset(name for name in about if about[name][0] == "nominal")
    columns = {
        name: [None if v == b"?" else v for v in rows[name]] if name in nominal else rows[name]
        for name in about
    }
    return replace(frames.adopt(columns, reading, ""), categories=nominal, untyped=True)


def _by_pandas(reader: str, **options: Any) -> Callable[[Path, Reading, Collection[str]], RawTable]:
    def read(path: Path, reading: Reading, expected: Collection[str]) -> RawTable:
        require("frames", term("Reading {name} needs pandas, which is", name=path.name))
        with path.open("rb") as stream:
            return frames.adopt(getattr(late("pandas"), reader)(stream, **options), reading, "")

    return read


def _sqlite(path: Path, reading: Reading, expected: Collection[str]) -> RawTable:
    """Read the table that `sheet` names, or else the only one that has the `expected` columns."""
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:

        def select(what: str, name: str) -> sqlite3.Cursor:
            return database.execute('SELECT {} FROM "{}"'.format(what, name.replace('"', '""')))

        def fitness(name: str) -> int:
            own = {fold(column[0]) for column in select("*", name).description}
            return len(own & set(map(fold, expected)))

        listed = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
        names = [name for (name,) in database.execute(listed)]
        if (wanted := reading.get("sheet")) is None:
            found = [name for name in names if fitness(name) == max(map(fitness, names))]
        elif not (found := [name for name in names if fold(name) == fold(wanted)]):
            raise FileError(
                "There is no table {wanted}. {hint}",
                wanted=quote(wanted), hint=suggestion(wanted, names),
            )  # fmt: skip
        if len(found) != 1:
            raise FileError(
                "{path} has {found}. Name a table with --sheet.",
                path=path, found=some(found) or term("no tables"),
            )  # fmt: skip
        rows = select("*", found[0])
        header = [column[0] for column in rows.description]
        cells = select("count(*)", found[0]).fetchone()[0] * len(header)
        limits.check(cells, limits.CELLS, "cells")
        columns = list(zip(*rows, strict=True)) or [()] * len(header)
    return frames.adopt(dict(zip(header, columns, strict=True)), reading, quote(found[0]))


_READERS = {
    rb"ARROW1": ("Feather", _feather),
    rb"SQLite format 3\0": ("SQLite", _sqlite),
    rb"(?i)(?:\xef\xbb\xbf)?(?:%[^\n]*+\n|\s)*+@relation\s": ("ARFF", _arff),
    rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01": ("Stata", _by_pandas("read_stata")),
    rb"\0{12}\xc2\xea\x81\x60": ("SAS", _by_pandas("read_sas", format="sas7bdat")),
    rb"HEADER RECORD\*{7}LIB": ("SAS", _by_pandas("read_sas", format="xport")),
}
