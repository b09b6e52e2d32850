"""Amounts, dates, codes and blanks, as people write them."""

from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hanka
from hanka.table import quantities


def column(*cells, name="v", **options):
    return hanka.read({name: list(cells)}, **options)[name].to_list()


@pytest.mark.parametrize(
    "values",
    [
        {"45.2m2": 45.2, "80 m²": 80, "1 ha": 10_000},
        {"61,000 mi.": 61_000, "950 miles": 950, "7.5 mi": 7.5},
        {"Rs. 9,500": 9_500, "₹58,05,000": 5_805_000, "Rs 1.5 lakh": 150_000},
        {"1.2M": 1_200_000, "950k": 950_000, "3 billion": 3e9, "12": 12},
        {"$5m": 5e6, "USD 1,200.50": 1_200.5, "($3)": -3, "4 dollars": 4},
        {"1,2 Mio. €": 1_200_000, "1.250,- €": 1_250, "12,50 EUR": 12.5, "3,20-": -3.2},
        {"2h 15m": 8_100, "1h 5m 3s": 3_903, "PT1H30M": 5_400, "1 days 00:00:01": 86_401},
        {"1:23.4": 83.4, "0:59.9": 59.9, "61:02.5": 3_662.5},
        {"2.8万円": 28_000, "9,800円": 9_800, "1億2000万円": 1.2e8, "５００円": 500},
        {"12 kg": 12, "500 g": 0.5, "3kg": 3, "1 t": 1_000},
        {"5'4\"": 64, "6 ft 1 in": 73, "5' 11": 71},
        {"1'234.5": 1_234.5, "12 345.5": 12_345.5, "−7": -7, "1E3": 1_000},
    ],
    ids=lambda values: next(iter(values)),
)
def test_amounts_are_numbers(values):
    assert column(*values) == pytest.approx(list(values.values()))


def test_a_limit_is_just_beside_its_number():
    below, at, above, *_ = column("<5", "5", "5以上", *map(str, range(10, 30)))
    assert 4.99 < below < at < above < 5.01


def test_a_few_bands_stay_levels():
    assert column("1", "2", "3", "3+") == ["1", "2", "3", "3+"]


@given(st.from_regex(r"-?[0-9]{1,21}(\.[0-9]{1,21})?", fullmatch=True))
def test_a_bare_number_is_read_as_any_other_cell(text):
    assert quantities.read(text) == quantities._read(text)


def test_every_column_is_evidence_of_the_decimal_mark(read):
    cars = 'weight,fuel\n946 kg,"7,3 l"\n1.124 kg,"6,1 l"\n1.380 kg,"8,0 l"\n'
    assert read(cars).rows() == [(946, 7.3), (1124, 6.1), (1380, 8.0)]
    assert read("weight,fuel\n946 kg,7.3 l\n1.124 kg,6.1 l\n")["weight"].to_list() == [946, 1.124]


@pytest.mark.parametrize(
    "cells",
    [
        ["$300", "¥300", "€300"],
        ["345.1", "345.10", "008.45", "250"],
        ["1", "1,6", "2,3,5", "3"],
        ["12345678901234567", "12345678901234568"],
        ["3A", "3C", "12A"],
    ],
    ids=lambda cells: cells[1],
)
def test_cells_that_a_number_would_merge_stay_text(cells):
    assert column(*cells) == cells


def test_a_decimal_comma_or_two_choices_is_a_question():
    with pytest.raises(hanka.HankaError, match=r"'1,6'.* list of choices.*--decimal"):
        column("1", "1,6", "3")
    assert column("1", "1,6", "3", decimal=",") == [1, 1.6, 3]
    assert column("1", "1,6", "3", decimal=".") == ["1", "1,6", "3"]


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("20230114", date(2023, 1, 14)),
        (20230114, date(2023, 1, 14)),
        (202301, date(2023, 1, 1)),
        (45000, date(2023, 3, 15)),
        (1700003600, datetime(2023, 11, 14, 23, 13, 20)),
        (1700003600500, datetime(2023, 11, 14, 23, 13, 20, 500_000)),
        ("20230114T093000", datetime(2023, 1, 14, 9, 30)),
        ("Jan-21", date(2021, 1, 1)),
        ("2021Q2", date(2021, 4, 1)),
        ("2021-W02", date(2021, 1, 11)),
        ("3. März 2021", date(2021, 3, 3)),
        ("R3.4.1", date(2021, 4, 1)),
        ("2021年4月1日(木) 午後3:05", datetime(2021, 4, 1, 15, 5)),
        ("12APR2024:01:00:00", datetime(2024, 4, 12, 1)),
        ("2024/04/12 01:00:00 JST", datetime(2024, 4, 11, 16)),
        ("2024/04/12 1:00:00 AM GMT+9", datetime(2024, 4, 11, 16)),
        ("Fri Apr 12 01:00:00 +0000 2024", datetime(2024, 4, 12, 1)),
    ],
    ids=str,
)
def test_dates_are_dates(cell, moment):
    assert column(cell, cell, roles={"v": "date"}) == [moment] * 2
    if not str(cell).isdigit():
        assert column(cell, cell) == [moment] * 2


def test_numbers_are_dates_only_where_chance_or_a_name_says_so():
    days = pl.date_range(date(2023, 1, 1), date(2023, 3, 1), eager=True)
    digits = days.dt.strftime("%Y%m%d").cast(int).to_list()
    assert column(*digits) == days.to_list()
    assert column(*digits, name="order id") == digits
    prices = np.random.default_rng(0).integers(19_000_000, 21_000_000, 60).tolist()
    assert column(*prices) == prices


@pytest.mark.parametrize(
    ("name", "years"),
    [("born", [1948, 1975, 2001]), ("v", [1938, 1948, 1955, 1962]), ("due", [1999, 2010, 2035])],
)
def test_years_of_two_digits_stay_together(name, years):
    days = column(*(f"05/16/{year % 100:02}" for year in years), name=name)
    assert [day.year for day in days] == years


@pytest.mark.parametrize("mark", [-999, -9999, -99.9, 9999])
def test_a_row_of_nines_far_from_the_rest_is_blank(mark):
    cells = [*np.arange(0.5, 30), mark, mark, mark]
    assert column(*cells)[-4:] == [29.5, None, None, None]
    assert column(*cells, missing=[])[-1] == mark


def test_nines_among_other_values_are_values():
    assert 999 in column(*range(100, 1000, 29), 999, 999, 999)
    assert -999 in column(*range(-900, 900, 37), -999)


def test_the_user_can_name_more_blanks(read):
    text = "a,b,c\n1,n.d.,-1\n-1.0,x,2\n3,y,3\n"
    assert read(text, missing=[-1, "n.d."]).rows()[:2] == [(1, None, None), (None, "x", 2)]
    assert read(text, missing={"a": [-1]}).rows()[:2] == [(1, "n.d.", -1), (None, "x", 2)]
    with pytest.raises(hanka.HankaError, match="no column 'z'"):
        read(text, missing={"z": [-1]})
