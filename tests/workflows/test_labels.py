"""Targets as people really write them."""

import numpy as np
import polars as pl
import pytest
from tables import messages, sealed_rows, shop_for

import hanka


def table(labels):
    labels = list(labels)
    codes = np.unique([str(label).strip().lower() for label in labels], return_inverse=True)[1]
    return {"x": codes + np.random.default_rng(0).normal(0, 0.1, len(labels)), "y": labels}


def test_a_class_of_one_row_in_a_sorted_file_is_kept_and_named():
    model = hanka.fit(table(["a"] * 30 + ["b"] * 30 + ["c"]), "y")
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert "'c' (1 row)" in messages(model, "labels")
    assert model.predict({"x": [0, 1]}).tolist() == ["a", "b"]
    assert model.predict_proba({"x": [2]}).min() > 0


@pytest.mark.parametrize(
    ("labels", "task", "reason"),
    [
        (range(1000, 7000, 100), "regression", "60 different whole numbers"),
        ([1, 2, 3, 4, 5] * 12, "classification", "only 5 whole numbers"),
        ([-1, 1] * 30, "classification", "only two values"),
        ([0.5, 1.5, 2.5] * 20, "regression", "fractions"),
    ],
)
def test_the_guessed_task_comes_with_its_reason(labels, task, reason):
    model = hanka.fit(table(labels), "y", effort="fast")
    assert model.task == task
    assert reason in model.schema.target.reason


def test_minus_one_is_a_label():
    model = hanka.fit(table([-1, 1] * 30), "y", effort="fast")
    assert (model.classes_.tolist(), model.training.rows) == ([-1, 1], 60)


def test_spellings_of_one_label_are_merged_aloud():
    model = hanka.fit(table(["Yes", "Yes", "yes ", "No", "No"] * 12), "y", effort="fast")
    assert model.classes_.tolist() == ["No", "Yes"]
    assert "into 'Yes'" in messages(model, "labels")


def test_blank_labels_are_left_out_and_the_bound_says_so():
    model = hanka.fit(table(["a", "b", None] * 20), "y", effort="fast")
    assert model.bound.n == 40
    assert "rows like the labelled ones" in messages(model, "labels")


@pytest.mark.parametrize("n", [3, 4, 8])
@pytest.mark.parametrize("target", ["buys", "spend"])
def test_folds_adapt_to_a_handful_of_rows(n, target):
    rows = shop_for(target, n, seed=2)
    model = hanka.fit(rows, target)
    assert model.bound.n == len(model.predict(rows)) == n
    assert model.bound.upper > model.bound.estimate or model.bound.upper == 1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("x,y\n1,a\n2,a\n3,a\n", "only one class"),
        ("x,y\n1,\n2,\n3,\n", "has a label in 'y'"),
        ("x,y\n", "has a label in 'y'"),
        ("x,y\n1,a\n2,b\n", "too little to learn from"),
        ("", "is empty"),
        ("y\na\nb\na\n", "no column to learn from"),
    ],
)
def test_a_table_with_nothing_to_learn_gives_one_line_and_status_2(command, tmp_path, text, said):
    (tmp_path / "t.csv").write_text(text)
    status, out, err = command("fit", "t.csv", "--target", "y")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert said in err


def test_a_class_seen_only_among_the_sealed_rows_counts_as_an_error():

    rows = pl.DataFrame(table(["a", "b"] * 50))
    rows[int(sealed_rows(100, 0.3)[0]), "y"] = "new"
    model = hanka.fit(rows, "y", seal=0.3, effort="fast")
    assert (model.bound.n, model.bound.estimate) == (30, pytest.approx(1 / 30))
    assert "'new'" in messages(model, "labels")


def test_several_targets_are_predicted_together():
    rows = shop_for("spend").with_columns(double=2 * pl.col("age") + 0.5)
    model = hanka.fit(rows, ["spend", "double"])
    assert model.predict(rows)[:, 1] == pytest.approx(rows["double"].to_numpy(), abs=3)
    assert model.predict_table(rows).columns == ["spend", "double"]
