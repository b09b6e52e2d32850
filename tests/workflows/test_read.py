"""What is read reaches the model, and `hanka read` shows it."""

import json
import os
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hanka
from hanka.workflows.read import preview


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit(data, target="y", learner="ridge", **options):
    return hanka.fit(data, target, learners=[learner], effort="fast", **options)


def left_out(model):
    return [column.name for column in model.schema.left_out]


def test_labels_may_be_given_beside_the_table(rng):
    X = rng.normal(size=(80, 2))
    labels = np.where(X[:, 0] > 0, "up", "down")
    frame = pd.DataFrame(X, columns=["a", "b"])
    named = fit(frame.assign(move=labels), "move", "logistic")
    for y in (labels, labels.tolist(), pd.Series(labels, name="move"), pl.Series(labels)):
        assert fit(frame, y, "logistic").predict(frame).tolist() == named.predict(frame).tolist()
    assert fit(X, 2 * X[:, 0]).predict([[1.0, 0.0]]) == pytest.approx(2, abs=0.01)
    with pytest.raises(hanka.HankaError, match=r"79.*80|80.*79"):
        fit(X, labels[1:])
    estimator = hanka.Classifier(learners=["logistic"]).fit(X, labels)
    assert estimator.model_.predict(X).tolist() == estimator.predict(X).tolist()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("area", np.arange(400, 9_000, 215)),
        ("v", np.arange(1980, 2020)),
        ("t", np.arange(20, 220, 5)),
    ],
)
def test_a_sorted_column_is_learned_from(rng, name, values):
    model = fit({name: values, "z": rng.normal(size=40), "y": values / 2 + rng.normal(size=40)})
    assert (left_out(model), model.bound.estimate < 2) == ([], True)


def test_an_index_that_pandas_saved_is_no_input(rng, tmp_path):
    y = np.where(rng.random(3_000) < np.repeat([0.15, 0.85], 1_500), "a", "b")
    frame = pd.DataFrame({"x": rng.normal(size=3_000), "y": y}).sample(300, random_state=0)
    frame.to_csv(path := tmp_path / "t.csv")
    assert left_out(fit(path, learner="logistic")) == ["column 1"]


def test_a_mark_for_a_missing_label_is_not_learned(rng):
    x = rng.random(150)
    y = np.where(np.arange(150) % 15, 50 * x, -999)
    model = fit({"x": x, "y": y})
    assert model.predict({"x": [0.2]}) == pytest.approx(10, abs=0.1)
    assert "10 cells of '-999'" in " ".join(preview({"y": y}, ["y"]).notes)
    for mark in ("NA", "#N/A"):
        labels = np.where(y < 0, mark, np.where(x > 0.5, "yes", "no"))
        assert fit({"x": x, "y": labels}, learner="logistic").classes_.tolist() == ["no", "yes"]


def test_a_model_remembers_the_blanks_that_it_was_told_of(rng, tmp_path):
    x = np.where(np.arange(100) % 10, rng.random(100), -1)
    fit({"x": x, "y": np.abs(x)}, missing=[-1]).save(path := tmp_path / "m.hanka")
    marked, blank = hanka.load(path).predict({"x": [-1, None]})
    assert marked == blank


def test_masked_labels_are_not_learned(rng):
    x, hidden = rng.normal(size=100), np.arange(100) % 10 == 0
    y = np.ma.array(np.where(hidden, -5_000, 2 * x), mask=hidden)
    assert fit(x[:, None], y).predict([[1.0]]) == pytest.approx(2, abs=0.01)
    with pytest.raises(hanka.HankaError, match="y holds a blank"):
        hanka.polyfit(x, y)
    with pytest.raises(ValueError, match="NaN"):
        hanka.Regressor().fit(x[:, None], y)


@pytest.mark.parametrize(
    ("values", "task"),
    [([200, 301, 404, 500], "classification"), ([10, 20, 30, 40], "regression")],
)
def test_a_few_whole_values_that_are_no_scale_are_classes(values, task):
    assert preview({"y": values * 50}, ["y"]).columns[0].about.startswith(task)


def test_unlike_units_are_learned_apart(rng):
    amounts, is_yen = rng.uniform(100, 900, 120).round(), rng.random(120) < 0.5
    cells = [f"{'¥' if yen else '$'}{n:.0f}" for n, yen in zip(amounts, is_yen, strict=True)]
    model = fit({"price": cells, "y": np.where(is_yen, amounts / 150, amounts)})
    assert model.predict({"price": ["$300", "¥300"]}) == pytest.approx([300, 2], abs=2)


def test_a_share_among_amounts_is_no_amount():
    cells = [form.format(n) for n in range(5, 20) for form in ("${}", "{}%")]
    assert preview({"discount": cells}).columns[0].about == "in $ or %, kept apart"


def test_misspelt_levels_are_read_as_their_words(rng):
    towns = ["london", "manchester", "glasgow", "bristol"]

    def typed(word):
        at = rng.integers(len(word))
        return word if rng.random() < 0.5 else word[:at] + rng.choice(list("xyz")) + word[at + 1 :]

    y = rng.integers(4, size=300)
    model = fit({"town": [typed(towns[i]) for i in y], "y": y + rng.normal(0, 0.01, 300)})
    assert model.predict({"town": ["glasgow", "glasgoq"]}) == pytest.approx([2, 2], abs=0.1)


def test_the_gap_between_two_dates_is_learned(rng):
    start, gap = (1.7e9 + rng.uniform(0, 1e7, 300)).round(), rng.integers(60, size=300)
    model = fit({"start": start, "end": start + gap, "y": gap + rng.normal(size=300)})
    assert model.bound.estimate < 1.5


def test_a_time_with_no_zone_is_in_the_zone_of_training(rng):
    at = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 2_000, 200), unit="h")
    model = fit(pd.DataFrame({"at": at.tz_localize("Asia/Tokyo"), "y": at.hour + 0.5}))
    asked = ["2024-02-06 12:00:00+09:00", "2024-02-06 03:00:00Z", "2024-02-06 12:00:00"]
    assert len(set(model.predict({"at": asked}))) == 1


def test_a_blank_that_training_never_had_is_a_usual_value(rng):
    age = rng.uniform(20, 80, 300)
    model = fit({"age": age, "y": 100.0 * (age > 30) + rng.normal(size=300)}, learner="boosting")
    with pytest.warns(hanka.HankaWarning, match="'age' has 1 blank"):
        assert model.predict({"age": [None]}) == pytest.approx(100, abs=3)


def test_kept_columns_come_back_as_they_were(rng):
    model = fit({"x": (x := rng.normal(size=40)), "y": x})
    at = pd.date_range("2024-01-01", periods=2, tz="Asia/Tokyo")
    rows = pd.DataFrame({"x": [0.1, 0.2], "id": [Decimal(10**17 + i) for i in (1, 2)], "at": at})
    kept = model.predict_table(rows, keep=["id", "at"])
    assert kept["id"].to_list() == [10**17 + 1, 10**17 + 2]
    assert kept["at"].dt.strftime("%H:%M%z").to_list() == ["00:00+0900"] * 2


def test_the_command_shows_each_column_before_and_after(command, tmp_path):
    rows = (f'{i},"{i * 7 % 30 + 1},5 kg",{i + 1:02}.03.2021,{"ab"[i % 2]}' for i in range(20))
    (tmp_path / "t.csv").write_text("\n".join(["Stock", "id,weight,day,y", *rows]))
    status, out, _ = command("read", "t.csv", "--target", "y")
    out = " ".join(out.split())
    assert status == 0
    for words in (
        "id: left out (id)", "weight: number (in kg) 1,5 kg → 1.5", "01.03.2021 → 2021-03-01",
        "y: target (classification", "Skipped 1 row above", "--roles 'id=number'",
    ):  # fmt: skip
        assert words in out
    found = json.loads(command("read", "t.csv", "--json", "--missing", "a")[1])
    assert (found["rows"], found["columns"][-1]["blanks"]) == (20, 10)
    assert os.listdir() == ["t.csv"]


def test_output_is_printed_in_any_encoding(tmp_path):
    (path := tmp_path / "t.csv").write_text("size,y\n1 m²,é\n2 m²,한\n", "utf-8")
    run = [sys.executable, "-m", "hanka", "read", path]
    done = subprocess.run(run, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp932"})
    assert (done.returncode, done.stderr, b"size: number" in done.stdout) == (0, b"", True)
