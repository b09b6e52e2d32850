import re
import shutil
import subprocess
from html import unescape
from pathlib import Path

import polars as pl
import pytest
from tables import shop_for

import hanka
from hanka.messages import LANGUAGES
from hanka.report import page, translations

BROWSER = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)


@pytest.fixture(scope="module")
def model():
    rows = shop_for("buys", 200).rename({"age": "年齢", "income": "<script>"})
    rows = rows.with_columns(pl.col("buys").replace("yes", "<b>$yes$"))
    return hanka.fit(rows, "buys", effort="fast", diagnose=True)


@pytest.mark.parametrize("lang", LANGUAGES)
def test_the_page_is_offline_small_and_keeps_text_as_text(model, lang):
    html = page.render(model, lang)
    assert len(html.encode()) < 2e6
    assert not re.search(r"<script|<b>\$|<link|<img|src=|url\((?!#)", html)
    assert all(text in unescape(html) for text in ("<script>", "年齢", "<b>$yes$"))
    assert html.count("<svg") == 5
    assert translations.translate("training rows", lang) + "</text>" in html


def test_every_phrase_of_the_template_has_its_japanese():
    text = "".join(file.read_text("utf-8") for file in Path(page.__file__).parent.glob("*.html"))
    found = re.findall(r'"([^"]+)" \| say|say\("([^"]+)"\)', text)
    assert len(found) > 20
    assert {a or b for a, b in found} <= set(translations.JAPANESE)


def test_a_japanese_report_has_no_english_sentence(tmp_path):
    rows = pl.concat([shop_for("buys", 200), shop_for("buys", 200)[:20]]).with_row_index("n")
    rows = rows.with_columns(receipt=pl.col("buys"), buys=pl.when(pl.col("n") > 3).then("buys"))
    hanka.fit(rows, "buys", learners="rules").save(tmp_path / "m")
    model, dated = hanka.load(tmp_path / "m"), hanka.fit(rows, "buys", time="joined", effort="fast")
    assert {"labels", "repeats", "leak"} <= {notice.kind for notice in model.assessment.notices}
    old = hanka.load(Path(__file__).parents[1] / "fixtures" / "format-1-knn.hanka")
    for result in (model, model.evaluate(rows.with_columns(age=500)), dated, old):
        text = re.sub(r"<(style|svg).*?</\1>|<.*?>", "\n", page.render(result, "ja"), flags=re.S)
        assert not re.findall(r"[a-z]+ [a-z]+", text.partition("再現方法")[0])


def test_results_show_in_a_notebook_and_the_diagnosis_is_not_saved(model, tmp_path):
    model.save(tmp_path / "m.hanka")
    loaded = hanka.load(tmp_path / "m.hanka")
    assert loaded.diagnosis is None
    for result in (model, model.diagnosis, model.assessment, loaded):
        assert result._repr_html_().startswith("<iframe sandbox")


def test_each_command_writes_a_report_and_replaces_no_input(command, tmp_path):
    shop_for("spend", 150).write_csv("t.csv")
    shop_for("spend", 90, seed=1).write_csv("new.csv")
    job = ("t.csv", "--target", "spend", "--effort", "fast")
    for arguments in (("fit", *job), ("diagnose", *job), ("evaluate", "t.hanka", "new.csv")):
        assert (
            command(*arguments, "--report", name := f"{arguments[0]}.html", "--lang", "ja")[0] == 0
        )
        assert "較正" in (tmp_path / name).read_text("utf-8")
    assert command("fit", *job, "--report", "t.csv")[0] == 2
    assert command("fit", *job, "--out", "same", "--report", "same")[0] == 2


def test_too_few_rows_for_a_diagnosis_still_give_a_model_and_a_report():
    model = hanka.fit(shop_for("buys", 12), "buys", diagnose=True)
    assert "There is no diagnosis" in page.render(model)


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
@pytest.mark.parametrize("width", [340, 1200])
def test_in_a_browser_nothing_overflows_and_names_are_as_typed(model, width, tmp_path):
    probe = """<script>onload = () => {
        const page = frames[0].document, root = page.documentElement;
        document.title = [root.scrollWidth <= root.clientWidth, page.scripts.length,
            page.body.innerText.includes("年齢, <scr" + "ipt>"),
            page.querySelector("svg text").getBBox().width > 0].join(" ");
    }</script>"""
    frame = (
        page.embedded(model).replace("sandbox", "").replace("100%; height", f"{width}px; height", 1)
    )
    (file := tmp_path / "probe.html").write_text(f'<meta charset="utf-8">{probe}{frame}', "utf-8")
    options = [
        "--headless",
        "--no-sandbox",
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
    ]
    shown = subprocess.run(
        [BROWSER, *options, file.as_uri()], capture_output=True, text=True, timeout=60
    )
    assert "<title>true 0 true true</title>" in shown.stdout
