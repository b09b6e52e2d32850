"""A format is read by a library that has it, or refused by its name."""

import bz2
import gzip
import lzma
import pickle
import sqlite3
import zipfile
from contextlib import closing
from datetime import date, datetime

import numpy as np
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from polars.testing import assert_frame_equal
from saved_files import workbook

import hanka
from hanka.io import photos, unpacking
from hanka.table import limits

TABLE = pl.DataFrame({"n": [3, 1, 2, 8], "x": [0.5, 1.25, -2.0, 4.5], "word": list("abab")})
CSV, FRAME = TABLE.write_csv().encode(), TABLE.to_pandas()


def zipped(path, *names):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, CSV)


def database(path, *names):
    with closing(sqlite3.connect(path)) as connection:
        for name in names:
            FRAME.to_sql(name, connection, index=False)


def arff(path):
    head = "% A note\n@relation t\n@attribute n numeric\n@attribute x real\n@attribute word {a,b}\n"
    path.write_text(f"{head}@data\n{TABLE.write_csv(include_header=False)}")


WRITERS = {
    "gzip": lambda path: path.write_bytes(gzip.compress(CSV)),
    "bzip2": lambda path: path.write_bytes(bz2.compress(CSV)),
    "xz": lambda path: path.write_bytes(lzma.compress(CSV)),
    "zip": lambda path: zipped(path, "data/t.csv", "__MACOSX/._t.csv"),
    "feather": TABLE.write_ipc,
    "arff": arff,
    "sqlite": lambda path: database(path, "t"),
    "stata": lambda path: FRAME.to_stata(path, write_index=False),
    "spaces": lambda path: path.write_text(FRAME.to_string(index=False)),
    **{
        f"json {shape}": lambda path, shape=shape: FRAME.to_json(path, orient=shape)
        for shape in ("columns", "index", "split", "records")
    },
    "json table": lambda path: FRAME.to_json(path, orient="table", index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_is_known_by_its_content(tmp_path, name):
    WRITERS[name](path := tmp_path / "table.dat")
    assert_frame_equal(hanka.read(path), TABLE)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (FRAME.to_html, "web page.*save it as xlsx or CSV"),
        (lambda path: path.write_bytes(pickle.dumps(FRAME)), "pickle.*CSV or Parquet"),
        (lambda path: path.write_bytes(b"$FL2@(#) IBM SPSS"), "SPSS.*CSV or Parquet"),
        (lambda path: path.write_bytes(gzip.compress(b"X\n\0\0\0\3")), "R data.*write.csv"),
        (lambda path: path.write_bytes(gzip.compress(CSV)[:-12]), "Cannot unpack"),
        (lambda path: zipped(path, "a.csv", "b.csv"), "holds 'a.csv'.*Unzip it"),
        (lambda path: database(path, "a", "b"), "has 'a'.*--sheet"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_is_named_with_the_way_out(tmp_path, write, message):
    write(path := tmp_path / "table.xls")
    with pytest.raises(hanka.HankaError, match=message):
        hanka.read(path)


def test_a_file_that_would_unpack_past_the_limit_is_refused_early(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10**7)
    monkeypatch.setattr(unpacking, "_CHUNK", 10**5)
    monkeypatch.setattr(unpacking, "_TELLING", 10**6)
    part = gzip.compress(pl.DataFrame({"x": np.arange(20_000)}).write_csv().encode())
    (path := tmp_path / "large.csv.gz").write_bytes(part * 200 + b"not reached")
    with pytest.raises(hanka.HankaError, match="bytes when unpacked"):
        hanka.read(path)


@pytest.mark.parametrize("name", ["part.{}.parquet", "0000{:02}_0", "part-{}.csv"])
def test_parts_are_read_in_their_natural_order(tmp_path, name):
    for i in range(12):
        part = pl.DataFrame({"n": [i], "word": ["a"]})
        (part.write_csv if name.endswith("csv") else part.write_parquet)(tmp_path / name.format(i))
    (tmp_path / "_SUCCESS").touch()
    assert hanka.read(tmp_path)["n"].to_list() == list(range(12))


def test_a_table_whose_old_rows_stay_in_its_files_is_refused(tmp_path):
    (tmp_path / "_delta_log").mkdir()
    TABLE.write_parquet(tmp_path / "part-0.parquet")
    with pytest.raises(hanka.HankaError, match=r"Delta table.*polars\.read_delta"):
        hanka.read(tmp_path)


def test_an_index_that_dask_saved_is_no_column(tmp_path):
    FRAME.iloc[[3, 0, 2]].rename_axis("__null_dask_index__").to_parquet(path := tmp_path / "t.pq")
    assert hanka.read(path).columns == TABLE.columns


def test_sparks_last_day_is_kept(tmp_path):
    days = pa.table({"until": [datetime(9999, 12, 31), datetime(2020, 1, 1)]})
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(days, path := tmp_path / "t.parquet", **options)
    assert hanka.read(path)["until"].to_list() == [date(9999, 12, 31), date(2020, 1, 1)]


def test_a_sheet_is_read_as_it_is_shown(tmp_path):
    rows = [["branch", "zip"], ["north", 123], [None, 4567], [None, 89], ["south", 12345]]
    workbook(path := tmp_path / "t.xlsx", rows, merged=["A2:A4"], formats={"B": "00000"})
    assert hanka.read(path).rows()[1:] == [
        ("north", "04567"),
        ("north", "00089"),
        ("south", "12345"),
    ]


def test_text_in_a_sheet_may_have_points_for_thousands(tmp_path):
    workbook(path := tmp_path / "t.xlsx", [["a", "b"], ["2.655", "x"], [576, "y"]])
    with pytest.raises(hanka.HankaError, match=r"'2\.655'.*--decimal"):
        hanka.read(path)
    assert hanka.read(path, decimal=",")["a"].to_list() == [2655, 576]


def test_a_formula_with_no_saved_value_is_named(tmp_path):
    workbook(path := tmp_path / "t.xlsx", [["a", "b"], [1, "=A2*2"], [2, "=A3*2"]])
    with pytest.raises(hanka.HankaError, match=r"Cell B2 .* formula with no saved value"):
        hanka.read(path)


def test_a_format_on_a_far_empty_cell_is_nothing(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in [TABLE.columns, *TABLE.rows()]:
        sheet.append(row)
    sheet["GR1048576"].number_format = "0.0"
    book.save(path := tmp_path / "t.xlsx")
    assert_frame_equal(hanka.read(path), TABLE)


@pytest.mark.parametrize(("dtype", "top"), [("f4", 1), ("i4", 2**20), ("u2", 4_095)])
def test_a_deep_photo_keeps_its_greys(tmp_path, dtype, top):
    ramp = np.linspace(0, top, 256).astype(dtype).reshape(16, 16)
    Image.fromarray(ramp).save(path := tmp_path / "ramp.tif")
    assert len(np.unique(np.asarray(photos.opened(path)))) > 240
