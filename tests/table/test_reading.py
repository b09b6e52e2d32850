"""Files as people save them read the same as clean ones, or stop with the cause."""

from datetime import date

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import hanka
from hanka.io import fast_csv
from hanka.table import limits

CLEAN = pl.DataFrame(
    {
        "価格[円]": [1200, 980, None, 45000, 7],
        "rate": [0.5, 12.25, 3.75, None, 1234.5],
        "名前": ["①㈱髙橋", "a,b", 'say "hi"', "東京都の会社です", "None"],
        "code": ["00123", "00456", "07000", "12345", "00001"],
        "day": [date(2020, 4, d) for d in (1, 2, 13, 24, 30)],
    }
)
CSV = CLEAN.write_csv()


SPELLINGS = {
    "plain": CSV,
    "tabs": CLEAN.write_csv(separator="\t"),
    "decimal commas": CLEAN.write_csv(separator=";", decimal_comma=True),
    "all quoted": CLEAN.write_csv(quote_style="always"),
    "bom": CSV.encode("utf-8-sig"),
    "cp932": CSV.encode("cp932"),
    "utf-16": CSV.encode("utf-16"),
    "windows": CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "title": "Sales, by region\n\n" + CSV,
    "footnotes": CSV + "\nSource: our own books\n* provisional\n",
    "units": CSV.replace("\n", "\n(円),-,,,\n", 1),
    "no units": CSV.replace("\n", "\n-,-,,,\n", 1),
    "empty rows": CSV.replace("\n", "\n,,,,\n"),
    "trailing separators": CSV.replace("\n", ",,\n"),
    "excel's hint": "sep=;\n" + CLEAN.write_csv(separator=";"),
    "slashed dates": CLEAN.write_csv(date_format="%Y/%m/%d"),
    "japanese dates": CLEAN.write_csv(date_format="%Y年%m月%d日"),
    "day first": CLEAN.write_csv(date_format="%d/%m/%Y"),
    "month first": CLEAN.write_csv(date_format="%m/%d/%Y"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_reads_as_the_clean_table(read, spelling):
    assert_frame_equal(read(SPELLINGS[spelling]), CLEAN)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl"])
def test_every_format_reads_as_the_clean_table(tmp_path, suffix):
    write = {"xlsx": CLEAN.write_excel, "parquet": CLEAN.write_parquet, "jsonl": CLEAN.write_ndjson}
    write[suffix](path := tmp_path / f"table.{suffix}")
    assert_frame_equal(hanka.read(path), CLEAN)


@pytest.mark.parametrize("convert", [pl.DataFrame.to_pandas, pl.DataFrame.to_arrow])
def test_frames_read_as_the_clean_table(convert):
    assert_frame_equal(hanka.read(convert(CLEAN)), CLEAN)


def test_pandas_types_are_normalised():
    frame = pd.DataFrame(
        {
            "int": pd.array([1, None, 3], "Int32"),
            "flag": pd.array([True, pd.NA, False], "boolean"),
            "level": pd.Categorical(["a", None, "b"]),
            "word": pd.array(["x", pd.NA, "y"], pd.ArrowDtype(pa.string())),
            "wild": [0.5, float("inf"), -1.5],
        }
    )
    assert hanka.read(frame).rows() == [
        (1, True, "a", "x", 0.5),
        (None,) * 5,
        (3, False, "b", "y", -1.5),
    ]


@pytest.mark.parametrize(
    ("cell", "value"),
    [("1,200", 1200), ("¥1,200", 1200), ("12%", 0.12), ("１２", 12), ("(5)", -5), ("▲3", -3),
     ("?", None), ("-", None), ("n/a", None), ("#DIV/0!", None), ("unknown", None)],
)  # fmt: skip
def test_a_number_as_people_write_it(read, cell, value):
    assert read(f'x,y\n1.5,a\n"{cell}",b\n7,c\n8,d\n')["x"].to_list() == [1.5, value, 7, 8]


def test_words_that_look_like_blanks_stay_words(read):
    assert read("country,level\nNA,None\nJP,High\nUS,Low\n").row(0) == ("NA", "None")


def test_an_ambiguous_date_names_its_column_and_the_option(read):
    text = "when,x\n01/02/2020,1\n03/04/2020,2\n"
    with pytest.raises(hanka.HankaError, match=r"'when'.*--dates dmy"):
        read(text)
    assert read(text, dates="dmy")["when"][0] == date(2020, 2, 1)


def test_awkward_headers_are_kept_apart(read):
    found = read('"a,b",a b,a_b,,a b\n1,2,3,4,5\n6,7,8,9,0\n').columns
    assert found == ["a,b", "a b", "a_b", "column 4", "a b (2)"]


def test_a_file_without_a_header_keeps_its_first_row(read):
    assert read("1.5,a,3\n2.5,b,4\n3.5,a,9\n").shape == (3, 3)


def test_the_sheet_with_the_table_is_found_or_can_be_named(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("Cover").write_column(0, 0, ["about", "this"])
        CLEAN.write_excel(book, "Data", position="C4")
    assert_frame_equal(hanka.read(path), CLEAN)
    assert hanka.read(path, sheet="cover").rows() == [("this",)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ('a,b\n1,"open\n2,x\n', "never closed"),
        ("a,b\n1,x\n2,y,z\n3,x\n4,y\n", "Row 3 .* more cells than the header"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (b"PAR1 and no more", "damaged Parquet"),
        ("a," * (limits.COLUMNS + 1), "limit is 20,000"),
    ],
    ids=range(6),
)
def test_a_broken_file_gets_one_line(read, content, message):
    with pytest.raises(hanka.HankaError, match=message) as caught:
        read(content)
    assert "\n" not in str(caught.value)


def test_a_few_lettered_codes_make_a_column_of_codes(read):
    cells = [*map(str, range(1, 48)), "0A"] * 5
    assert read("code,x\n" + "".join(f"{c},1\n" for c in cells))["code"].to_list() == cells


def test_a_sheet_with_a_far_away_cell_is_refused_before_it_is_loaded(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "far.xlsx") as book:
        (sheet := book.add_worksheet()).write("A1", "a")
        sheet.write("XFD1048576", "b")
    with pytest.raises(hanka.HankaError, match="up to XFD1048576"):
        hanka.read(path)


SURPRISES = ["", "\n", ",,,\n", "n,x,code,word\n", '"1,200",0.5,007,a\n', "n/a,1.5,007,a\n",
             "3,,007, b \n", "3,NaN,007,\n", "007,0.5,007,a\n", "3,0.5,007,'+ve\n", "Total,1,,\n",
             '3,0.5,007, "a, b"\n', '3,0.5,007,"a \\"b\\""\n', '3,0.5,007,"a ""b"""\n',
             "12345678901234567,0.5,007,a\n", " 3 ,0.5,007,a\n", "3,007.5,007,a\n",
             "-999,-999,007,a\n",
             '3,0.5,007,"two\nlines"\n', "3,0.5\n", "3,0.5,007,東京都の会社\n"]  # fmt: skip


@pytest.mark.parametrize("surprise", SURPRISES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp932"])
def test_the_quick_reader_equals_the_careful_one(read, monkeypatch, surprise, encoding):
    half = "".join(f"{i},{i / 7:.4f},{i % 9:03},w{i % 4}\n" for i in range(300))
    content = f"n,x,code,word\n{half}{surprise}{half}".encode(encoding)
    careful = read(content)
    for name, size in (("FROM_BYTES", 0), ("_HEAD", 500), ("_TAIL", 200)):
        monkeypatch.setattr(fast_csv, name, size)
    assert_frame_equal(read(content), careful)


WORDS = st.text("abcxyz東京髙,;\t\"' \n", min_size=1, max_size=8).map(lambda text: f"w{text}w")


@given(
    rows=st.lists(
        st.tuples(st.integers(-(10**9), 10**9), st.integers(0, 10**6), WORDS),
        min_size=3,
        max_size=12,
    ),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    commas=st.booleans(),
    title=st.sampled_from(["", "A title\n", "A title\n\n"]),
)
def test_any_table_survives_any_dialect(
    tmp_path_factory, rows, separator, encoding, ending, commas, title
):
    table = pl.DataFrame(
        [(n, (2 * m + 1) / 4, w) for n, m, w in rows], ["count", "size", "word"], orient="row"
    )
    text = title + table.write_csv(
        separator=separator, line_terminator=ending, decimal_comma=commas
    )
    (path := tmp_path_factory.mktemp("any") / "table.csv").write_bytes(text.encode(encoding))
    assert_frame_equal(hanka.read(path), table)
