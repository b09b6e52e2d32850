"""A frame's own types stand, in memory and through Parquet."""

import json
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hanka

NOON = pd.Series(pd.to_datetime(["2024-01-15 12:00", "2024-07-02 12:00"]))
IDS = [10**17 + 1, 10**17 + 2]
COLUMNS = {
    "category of numbers": (pd.Categorical([10001, 94110]), ["10001", "94110"]),
    "long ids": (IDS, list(map(str, IDS))),
    "long ids with a blank": (pd.array([IDS[0], None], "Int64"), [str(IDS[0]), None]),
    "unsigned": (np.array([2**63 + 1, 5], "u8"), [str(2**63 + 1), "5"]),
    "decimal ids": (list(map(Decimal, IDS)), list(map(str, IDS))),
    "decimals": ([Decimal("0.10"), Decimal("2.25")], [0.1, 2.25]),
    "singles": (np.array([0.1, 2.3], "f4"), [0.1, 2.3]),
    "bytes": ([b"1.5", b"2"], [1.5, 2]),
    "japanese bytes": (["東京".encode(), b"\xff\x00"], ["東京", "ff00"]),
    "periods": (pd.PeriodIndex(["2021Q1", "2021Q3"], freq="Q"), [date(2021, m, 1) for m in (1, 7)]),
    "offset": (
        NOON.dt.tz_localize("+05:30"),
        [datetime(2024, 1, 15, 6, 30), datetime(2024, 7, 2, 6, 30)],
    ),
    "zone": (
        NOON.dt.tz_localize("Europe/Berlin"),
        [datetime(2024, 1, 15, 11), datetime(2024, 7, 2, 10)],
    ),
    "durations": (pd.to_timedelta([1, 90], "min"), [60, 5_400]),
    "arrow durations": (pd.array([60, 5_400], pd.ArrowDtype(pa.duration("s"))), [60, 5_400]),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_type_is_read_as_what_it_holds(tmp_path, name):
    cells, expected = COLUMNS[name]
    (frame := pd.DataFrame({"v": cells})).to_parquet(path := tmp_path / "t.parquet")
    for source in (frame, path, pa.Table.from_pandas(frame)):
        assert hanka.read(source)["v"].to_list() == expected, type(source)


def test_an_index_with_a_name_or_dates_is_a_column():
    frame = pd.DataFrame({"x": [1.5, 2.5]})
    assert hanka.read(frame.set_axis([7, 3])).columns == ["x"]
    assert hanka.read(frame.set_axis(pd.Index(["a", "b"], name="shop"))).columns == ["shop", "x"]
    assert hanka.read(frame.set_axis(pd.DatetimeIndex(NOON))).row(0) == (NOON[0], 1.5)


def test_a_masked_value_is_blank():
    masked = np.ma.array([[1.5, 7], [2.5, -5]], mask=[[0, 0], [0, 1]])
    assert hanka.read(masked).rows() == [(1.5, 7), (2.5, None)]


def test_records_and_vectors_are_spread_over_columns(tmp_path, read):
    rows = [{"user": {"age": 30, "home": {"city": "a"}}, "e": [0.5, 1.5]}]
    rows.append({"user": {"age": 41}, "e": [2.5, 3.5]})
    pq.write_table(pa.Table.from_pylist(rows), path := tmp_path / "t.parquet")
    as_cells = pd.DataFrame(rows).map(json.dumps).to_csv(index=False)
    lines = "\n".join(map(json.dumps, rows))
    for table in (hanka.read(rows), hanka.read(path), read(as_cells), read(lines, "t.jsonl")):
        assert table.to_dict(as_series=False) == {
            "user.age": [30, 41], "user.home.city": ["a", None],
            "e.0": [0.5, 2.5], "e.1": [1.5, 3.5]
        }  # fmt: skip
