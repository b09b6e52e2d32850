"""The four rules of reading, on tables that nobody chose."""

import csv
import io
import re
import warnings
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import hanka
from hanka.io import decoding, fast_csv, frames
from hanka.io.source import open_batches, open_table
from hanka.schema.columns import LeftOut, NumberColumn
from hanka.schema.inference import infer_columns

DAY = date(1995, 1, 1)
FORMS = {
    "whole": str,
    "fraction": lambda n: f"{n / 8}",
    "grouped": lambda n: f"{n * 1_003:,}",
    "money": lambda n: f"${n / 4:,.2f}",
    "weight": lambda n: f"{n} kg",
    "area": lambda n: f"{n / 10:.1f}m2",
    "thousands": lambda n: f"{n}k",
    "duration": lambda n: f"{n // 60}h {n % 60}m",
    "iso date": lambda n: str(DAY + timedelta(n)),
    "named date": lambda n: f"{DAY + timedelta(n):%d %b %Y}",
    "quarter": lambda n: f"{1800 + n // 4 % 400}Q{n % 4 + 1}",
}
"""Ways to write a number. Each keeps different numbers below 1,600 different."""

NAMES = {"code": "{:05}".format, "version": lambda n: f"0{n // 40}.{n % 40}", "word": "w{}".format}
NUMBERS = st.lists(st.integers(1, 1_599), min_size=12, max_size=40, unique=True)


def as_csv(rows, separator=","):
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("any") / "table.csv"


@pytest.fixture(scope="module")
def model():
    x = np.arange(60.0)
    return hanka.fit({"word": ["a", "b"] * 30, "x": x / 2, "y": x}, "y", learners=["ridge"])


ODD_LINES = ["", ",", "word,x", "Total,", "Total,3", "Subtotal,7.5", "Note: provisional", "a", ",4"]


@given(
    values=st.lists(st.integers(0, 30), min_size=8, max_size=20),
    odd=st.lists(st.tuples(st.integers(0, 20), st.sampled_from(ODD_LINES)), max_size=4),
    titles=st.lists(st.sampled_from(["A report", "Printed on Monday"]), max_size=2),
)
def test_every_line_is_a_row_or_the_header_or_counted_aloud(path, model, values, odd, titles):
    lines = [f"{'ab'[value % 2]},{value}" for value in values]
    for at, line in odd:
        lines.insert(at + 1, line)
    text = "\n".join([*titles, "word,x", *lines]).rstrip(",\n")
    path.write_text(text)
    table = open_table(path, {}, ["word", "x"])
    aside = sum(int(n) for note in table.notes for n in re.findall(r"Skipped (\d+)", note))
    assert 1 + len(table) + aside == len(text.split("\n"))
    assert len(table) >= len(values)
    with warnings.catch_warnings(action="ignore"):
        assert len(model.predict(path)) == len(table)


@given(st.lists(st.sampled_from(["hello there", "", "Total", "Note: x", "text", "*"]), max_size=9))
def test_one_column_of_texts_has_a_row_for_each(path, texts):
    path.write_text(as_csv([["text"], ["first one"], *([text] for text in texts)]))
    assert open_table(path, {}, ["text"]).frame["text"].fill_null("")[1:].to_list() == texts


@given(NUMBERS, st.sampled_from(list(FORMS | NAMES)))
def test_different_cells_stay_different(numbers, form):
    cells = [(FORMS | NAMES)[form](n) for n in numbers]
    assert hanka.read({"v": cells})["v"].n_unique() == len(set(cells))


UNLIKE = ["${}", "€{}", "¥{}", "{} kg", "{} km", "{} l", "{}%", "{}k", "<{}", ">{}", "-{}", "{}A"]


@given(NUMBERS, st.lists(st.sampled_from(UNLIKE), min_size=2, max_size=3, unique=True))
def test_unlike_units_and_limits_are_never_merged_silently(numbers, forms):
    numbers = [n for n in numbers if n % 1_000]  # 1k is rightly $1000.
    cells = [form.format(n) for n in numbers for form in forms]
    table = open_table({"v": cells}, {})
    [column], notices = infer_columns(table, ["v"], {}, supervised=True)
    if isinstance(column, NumberColumn):
        parsed = column.parse(table.column("v"), table)
        read = np.delete(np.column_stack([parsed.values, *parsed.others]), parsed.strays, axis=0)
        assert len(np.unique(np.nan_to_num(read, nan=np.pi), axis=0)) == len(read)
        assert bool(len(parsed.strays)) == any(n.code == "reading.strays" for n in notices)


@given(NUMBERS, st.sampled_from(list(FORMS)), st.booleans())
def test_an_amount_or_a_date_is_kept_however_sorted_or_unique(numbers, form, in_order):
    numbers = [100 + 3 * n // 4 for n in (sorted(numbers) if in_order else numbers)]
    table = open_table({"v": [FORMS[form](n) for n in numbers], "z": numbers[::-1]}, {})
    [column, _], _ = infer_columns(table, ["v", "z"], {}, supervised=True)
    assert column.role in ("number", "date")


@given(st.integers(8, 300), st.sampled_from([str, "C{:04}".format]), st.sampled_from(["v", "id"]))
def test_what_is_left_out_is_named_with_the_role_that_keeps_it(n, form, name):
    table = open_table({name: list(map(form, range(n))), "z": np.sqrt(np.arange(n))}, {})
    [column, _], [notice] = infer_columns(table, [name, "z"], {})
    [role] = re.findall(rf"'{name}'.*--roles '{name}=(\w+)'", notice.message)
    [kept, _], _ = infer_columns(table, [name, "z"], {name: role})
    assert (type(column), kept.role) == (LeftOut, role)


@given(
    numbers=NUMBERS,
    forms=st.lists(st.sampled_from(list(FORMS | NAMES)), min_size=2, max_size=4, unique=True),
    odd=st.sampled_from(["", "007", "n/a", "1,200", " 5 ", "-999", "two\nlines", "'+ve"]),
    separator=st.sampled_from(",\t"),
)
def test_a_table_reads_the_same_small_or_large_and_from_a_path_or_a_frame(
    path, numbers, forms, odd, separator
):
    rows = [[(FORMS | NAMES)[form](n) for form in forms] for n in numbers * 8]
    rows[len(rows) // 2][0] = odd
    path.write_text(as_csv([forms, *rows], separator))
    small = hanka.read(path)
    with pytest.MonkeyPatch.context() as patch:
        for name, size in (("FROM_BYTES", 0), ("_HEAD", 100), ("_TAIL", 100)):
            patch.setattr(fast_csv, name, size)
        assert_frame_equal(hanka.read(path), small)
        patch.setattr(decoding, "BLOCK", 300)
        assert_frame_equal(hanka.read(frames.joined(list(open_batches(path, {})))), small)
    rows[len(rows) // 2][0] = odd.removeprefix("'")
    assert_frame_equal(hanka.read(pl.DataFrame(rows, forms, orient="row")), small)


@given(NUMBERS, st.sampled_from(list(FORMS)))
def test_one_row_to_predict_reads_as_it_did_among_those_to_fit(numbers, form):
    table = open_table({"v": [FORMS[form](n) for n in numbers]}, {})
    [column], _ = infer_columns(table, ["v"], {}, supervised=True)
    together = column.parse(table.column("v"), table).values
    for cell, value in zip(table.column("v"), together, strict=True):
        alone = open_table({"v": [cell]}, {})
        assert column.parse(alone.column("v"), alone).values.tolist() == [value]
