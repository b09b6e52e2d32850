import re
from html import unescape
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pages import ROOT
from tables import noise, shop_for

import hanka
from hanka.messages import LANGUAGES
from hanka.report import page

pytestmark = pytest.mark.filterwarnings("ignore::hanka.HankaWarning")


def text_of(html):
    return unescape(re.sub(r"<(style|svg).*?</\1>|<.*?>", "\n", html, flags=re.DOTALL))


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
    assert html.count("<svg") >= 4


def test_the_first_screen_has_a_verdict_and_no_term_of_art(model, command):
    first = text_of(page.render(model).partition("</header>")[0])
    assert "better than guessing" in first
    assert not re.search("seal|Brier|bias|variance|cross-valid|log loss|bound", first)
    model.save("m.hanka")
    screen = command("show", "m.hanka")[1].partition("\n\n")[0]
    headings = re.findall(r"^\w+", screen, re.MULTILINE)
    assert headings == ["Verdict", "Predicts", "Expect", "Guessing", "Caution", "Next"]


def test_the_verdict_tells_a_useless_model_and_a_leak():
    leaky = shop_for("buys", 300).with_columns(receipt=pl.col("buys"))
    for rows, target, said in ((noise(300), "y", "No better than"), (leaky, "buys", "Too good")):
        assert said in page.render(hanka.fit(rows, target, effort="fast")).partition("<dl")[0]


def test_a_page_about_costs_has_one_error_rate_and_counts_that_agree():
    rows = shop_for("buys", 2_000).with_columns(pl.col("age").shuffle(0))
    model = hanka.fit(rows, "buys", cost={"yes": 5}, effort="fast", diagnose=True)
    html, error = page.render(model), model.assessment.metrics["error"]
    assert re.findall(r"error rate (?:of )?([\d.]+%)", text_of(html)) == [f"{error:.1%}"]
    counts = np.array(re.findall(r'<td style="background[^>]*>(\d+)', html), int)
    assert counts.sum() == model.bound.n == 300
    assert counts[[1, 2]].sum() / 300 == pytest.approx(error)


def test_a_report_on_nearly_separable_rows_ends():
    mail = ROOT / "examples" / "data" / "mail.csv"
    found = hanka.fit(mail, "label", max_error=0.05, effort="fast", diagnose=True).diagnosis
    assert found.separable is False


def test_a_japanese_report_has_no_english_sentence(tmp_path):
    rows = pl.concat([shop_for("buys", 200), shop_for("buys", 200)[:20]]).with_row_index("n")
    rows = rows.with_columns(receipt=pl.col("buys"), buys=pl.when(pl.col("n") > 3).then("buys"))
    hanka.fit(rows, "buys", learners="rules").save(tmp_path / "m")
    model, dated = hanka.load(tmp_path / "m"), hanka.fit(rows, "buys", time="joined", effort="fast")
    assert {"labels", "repeats", "leak"} <= {notice.kind for notice in model.assessment.notices}
    old = hanka.load(Path(__file__).parents[1] / "fixtures" / "format-1-knn.hanka")
    for result in (model, model.evaluate(rows.with_columns(age=500)), dated, old):
        text = text_of(page.render(result, "ja")).partition("再現方法")[0]
        assert not re.findall(r"[a-z]+ [a-z]+", text)


def test_the_terminal_speaks_japanese(command, monkeypatch):
    rows = shop_for("buys", 150).with_row_index("n").rename({"joined": "入会日"})
    rows.write_csv("t.csv")
    rows.with_columns(pl.col("age").shuffle(0), city=pl.lit("Nara")).write_csv("new.csv")
    monkeypatch.setenv("HANKA_LANG", "ja")
    for line in (
        "read t.csv --target buys",
        "fit t.csv --target buys --effort fast --cost yes=3 --positive yes --by age --importance",
        "show t.hanka",
        "predict t.hanka new.csv --coverage 0.8 --out p.csv",
        "evaluate t.hanka new.csv --every year --against t.hanka",
        "diagnose t.csv --target buys --learners logistic --goal 0.01",
        "plan --max-fpr 0.01",
        "polyfit t.csv --x age --y n",
        "unsupervised clusters t.csv",
    ):
        status, out, err = command(*line.split())
        said = re.sub(r"`.*?`|--\S+( \S+)?|^(重み|Weights).*", "", out + err, flags=re.MULTILINE)
        assert (status, re.findall(r"\b[A-Za-z]{2,} [a-z]{2,}\b.*", said)) == (0, [])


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
        assert "数値" in (tmp_path / name).read_text("utf-8")
    assert command("fit", *job, "--report", "t.csv")[0] == 2
    assert command("fit", *job, "--out", "same", "--report", "same")[0] == 2


def test_too_few_rows_for_a_diagnosis_still_give_a_model_and_a_report():
    model = hanka.fit(shop_for("buys", 12), "buys", diagnose=True)
    assert "There is no diagnosis" in page.render(model)
