"""Reports of varied tables, in Chromium. Set `HANKA_SCREENSHOTS` to a folder to keep pictures."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright
from tables import reviews, shop, shop_for

import hanka
from hanka.learners.registry import FAMILIES
from hanka.messages import LANGUAGES
from hanka.report import page

pytestmark = [
    pytest.mark.xdist_group("browser"),
    pytest.mark.filterwarnings("ignore::hanka.HankaWarning"),
]

FAULTS = Path(__file__).with_name("layout.js").read_text()
LONG = "total_amount_that_the_customer_was_billed_for_in_the_previous_financial_year_before_tax"
長い = "前年度に顧客へ請求した税抜き金額の合計（返品と値引きを差し引いたもの、単位は千円）"
VIEWS = {
    "phone": (390, "screen", "light"), "narrow": (320, "screen", "dark"),
    "desktop": (1280, "screen", "light"), "dark": (1280, "screen", "dark"),
    "print": (718, "print", "dark"),
}  # fmt: skip
NAMES = {
    *FAMILIES, "hanka", "log", "RMSE", "AUC", "Brier", "Poisson", "SHA", "numpy", "scikit", "learn",
    "lightgbm", "spreading", "pseudo", "labels", "smoothing", "seasonal", "naive", "components",
}  # fmt: skip
"""Of methods and libraries."""


def fit(rows, target, **options):
    return hanka.fit(rows, target, effort="fast", diagnose=True, **options)


def costs():
    rows = shop_for("buys", 2_000).rename({"income": LONG, "age": 長い}).with_row_index("number")
    return rows, fit(rows, "buys", cost={"yes": 5}, positive="yes", by=["city", 長い])


def classes(k, name):
    rng = np.random.default_rng(0)
    codes = np.arange(8 * k) % k
    rows = pl.DataFrame(rng.normal(size=(k, 3))[codes] + rng.normal(0, 0.3, (8 * k, 3)))
    rows = rows.with_columns(pl.Series("intent", [f"{name}_{code}" for code in codes]))
    return rows, hanka.fit(rows, "intent", learners="ridge", importance=True)


def numbers(scale):
    rows = shop_for("spend", 300)
    days = pl.col("joined").cast(pl.Int32) / 200
    rows = rows.with_columns(((pl.col("spend") + days) * scale).alias(LONG)).drop("spend")
    return rows, fit(rows, LONG, independent=True, monotone={"age": 1}, by="joined")


def text():
    rows = reviews(200, "ja").with_columns(pl.when(pl.int_range(200) < 90).then("mood"))
    return rows, fit(rows, "mood")


def series():
    hours = np.datetime64("2024-01-01T00", "ms") + np.arange(150) * np.timedelta64(1, "h")
    load = 4e6 * (2 + np.sin(np.arange(300) * np.pi / 12)) + np.random.default_rng(0).normal(
        0, 1e5, 300
    )
    rows = pl.DataFrame(
        {"site": np.repeat([LONG, 長い], 150), "hour": np.tile(hours, 2), "load": load}
    )
    return rows, hanka.fit(rows, "load", time="hour", series="site", horizon=6)


def abstaining():
    rows = shop_for("tier", 900)
    return rows, fit(rows, "tier", max_error=0.15)


def evaluation():
    model, rows = hanka.fit(shop_for("buys", 300), "buys", effort="fast"), shop_for("buys", 600, 1)
    rows = rows.with_columns(pl.col("buys").shuffle(0))
    return rows, model.evaluate(rows, every="quarter", by="city", importance=True, against=model)


def clusters():
    rows = shop(200).rename({"income": LONG})
    return rows, hanka.Clusters().fit(rows)


RESULTS = {job.__name__: job for job in (costs, text, series, abstaining, evaluation, clusters)}
RESULTS |= {"77 classes": lambda: classes(77, LONG), "26 classes": lambda: classes(26, 長い)}
RESULTS |= {"huge numbers": lambda: numbers(1e11), "tiny numbers": lambda: numbers(1e-5)}


@pytest.fixture(scope="module")
def tab():
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=next(filter(None, found)))
        yield browser.new_page()
        browser.close()


def own_words(rows):
    cells = (cells.unique().to_list() for cells in rows.select(pl.col(pl.String)))
    return set(re.findall("[A-Za-z_]+", repr([rows.columns, *cells])))


@pytest.mark.parametrize("name", RESULTS)
def test_nothing_overflows_overlaps_or_is_cut_and_japanese_has_no_english(name, tab):
    rows, result = RESULTS[name]()
    for lang in LANGUAGES:
        tab.set_content(page.render(result, lang))
        for view, (width, media, scheme) in VIEWS.items():
            tab.set_viewport_size({"width": width, "height": 800})
            tab.emulate_media(media=media, color_scheme=scheme)
            if folder := os.environ.get("HANKA_SCREENSHOTS"):
                tab.screenshot(path=Path(folder, f"{name}-{lang}-{view}.png"), full_page=True)
            assert tab.evaluate(FAULTS) == [], (lang, view)
    shown = tab.inner_text("body")
    assert "…" not in shown
    assert all(long in shown for long in (LONG, 長い) if long in rows.columns)
    shown = re.sub(r"`.*?`|--[\w-]+( \S+)?|[0-9a-f]{64}", "", shown)
    assert set(re.findall("[A-Za-z_]{3,}", shown)) - own_words(rows) - NAMES == set()


def test_the_check_sees_faults(tab):
    tab.set_viewport_size({"width": 390, "height": 800})
    faulty = '<p style="color: silver">pale<p style="margin-top: -2em">over'
    tab.set_content(f'<html style="background: white">{faulty}<p>{LONG}')
    kinds = {fault.partition(":")[0] for fault in tab.evaluate(FAULTS)}
    assert kinds == {"the page scrolls sideways", "faint", "overlap", "cut"}
