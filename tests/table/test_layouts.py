"""Encodings, quotes, headers and totals: what stands between a file's bytes and its cells."""

import polars as pl
import pytest

import hanka
from hanka.io.source import open_table, read_lines
from hanka.io.writing import write_table


@pytest.mark.parametrize(
    ("encoding", "name", "words"),
    [
        ("cp932", "flag", ["有", "無"]),
        ("cp932", "flag", ["はい", "いいえ"]),
        ("cp932", "sex", ["男", "女"]),
        ("cp932", "年齢①", ["yes", "no"]),
        ("euc_jp", "town", ["東京", "大阪", "福岡"]),
        ("euc_kr", "town", ["서울", "부산", "대구"]),
        ("gbk", "town", ["北京", "上海", "广州"]),
        ("cp1251", "town", ["Москва", "Казань", "Омск"]),
        ("cp1250", "town", ["Łódź", "Kraków", "Gdańsk"]),
        ("cp1252", "town", ["Köln", "München", "Gießen"]),
    ],
    ids=range(10),
)
def test_text_is_right_or_the_encoding_is_asked_for(read, encoding, name, words):
    table = pl.DataFrame({"n": range(6 * len(words)), name: words * 6})
    content = table.write_csv().encode(encoding)
    assert read(content, encoding=encoding).equals(table)
    try:
        found = read(content).equals(table)
    except hanka.HankaError as error:
        found = "--encoding" in str(error)
    assert found


def test_a_header_one_name_short_has_row_names_before_it(read):
    table = read('"mpg","cyl"\n"Mazda",21.5,6\n"Fiat",32.4,4\n"Volvo",21.4,4\n')
    assert table.row(0, named=True) == {"column 1": "Mazda", "mpg": 21.5, "cyl": 6}


@pytest.mark.parametrize("separator", "\t|")
def test_a_stray_quote_is_a_character_where_nothing_is_quoted(read, separator):
    texts = ['"Good', "bad", '5" disc', "ok"]
    lines = [f"text{separator}y", *(f"{text}{separator}{i % 2}" for i, text in enumerate(texts))]
    assert read("\n".join(lines))["text"].to_list() == texts


def test_a_quote_that_swallows_rows_is_named(read):
    rows = [f"word{i},{i}" for i in range(30)]
    rows[4], rows[20] = '"word,4', 'word 12",20'
    with pytest.raises(hanka.HankaError, match=r"Row 6 .* closes only 16 lines later"):
        read("\n".join(["text,y", *rows]))


@pytest.mark.parametrize(
    "text",
    [
        'a,b\n"it\'s ""x"", y",1\nz,2\n',
        'a,b\n"it\'s \\"x\\", y",1\nz,2\n',
        "'a','b'\n'it''s \"x\", y',1\n'z',2\n",
        'b, a\n1, "it\'s ""x"", y"\n2, z\n',
    ],
    ids=["doubled", "backslash", "single", "after a space"],
)
def test_ways_to_quote(read, text):
    assert read(text)["a"].to_list() == ['it\'s "x", y', "z"]


def test_a_backslash_may_end_a_cell(read):
    assert read('a,b\n"C:\\tmp\\",1\n"D:\\",2\n')["a"].to_list() == ["C:\\tmp\\", "D:\\"]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"])
def test_what_hanka_writes_it_reads_back(tmp_path, suffix):
    days = pl.Series(["1850-01-01", "1900-02-28", "2020-04-01", "2020-04-02"]).str.to_date()
    table = pl.DataFrame({"=label": ["+ve", "-ve", "'+ve", "=1+1"], "day": days})
    write_table([table], path := tmp_path / f"out{suffix}")
    assert hanka.read(path).equals(table)


def test_rows_of_a_header_make_one_name_for_each_column(read):
    table = read(
        "ダウンロードした時刻：2024/01/10\n\n,東京,東京,東京\n年月日,平均気温(℃),平均気温(℃),降水量(mm)\n"
        ",,品質情報,\n2024/1/1,7.5,8,0\n2024/1/2,5.1,8,1.5\n2024/1/3,6.0,8,0\n"
    )
    assert table.columns == ["年月日", "平均気温(℃)", "平均気温(℃) 品質情報", "降水量(mm)"]
    assert table["平均気温(℃)"].to_list() == [7.5, 5.1, 6.0]


def test_totals_are_set_aside_aloud(tmp_path):
    (path := tmp_path / "report.csv").write_text(
        "region,shop,sales\nEast,a,10\nEast,b,20\nEast Total,,30\n"
        "West,c,5\nWest,d,7\nSubtotal,,12\nGrand Total,,42\n"
    )
    table = open_table(path, {})
    assert table.frame["sales"].to_list() == ["10", "20", "5", "7"]
    assert any("3 rows" in note and "total" in note for note in table.notes)


def test_a_firm_called_total_is_a_row(read):
    assert len(read("firm,staff\nShell,90\nBP,70\nTotal,101\n")) == 3


def test_only_a_line_break_ends_a_text(tmp_path):
    (path := tmp_path / "texts.txt").write_text(
        f"{(text := 'a' + chr(0x2028) + 'b')}\x85\x0cc\nd\n", "utf-8"
    )
    assert read_lines(path, {}) == [f"{text}\x85\x0cc", "d"]
