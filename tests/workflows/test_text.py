import numpy as np
import polars as pl
import pytest
from tables import messages, reviews

import hanka
from hanka.data import training_set


@pytest.mark.parametrize(("language", "telling"), [("en", "superb"), ("ja", "最高")])
def test_text_is_learned_saved_and_shown(language, telling, command):
    reviews(400, language).write_csv("t.csv")
    assert command("fit", "t.csv", "--target", "mood")[0] == 0
    assert f"good: {telling}" in command("show", "t.hanka")[1]
    assert hanka.load("t.hanka").evaluate(reviews(300, language, seed=1)).bound.estimate < 0.03


def test_width_case_and_spacing_do_not_matter_and_any_cell_can_be_predicted():
    model = hanka.fit(reviews(200), "mood")
    same = model.predict_proba({"text": ["it was superb", "it was ｓｕｐｅｒｂ ", "it was superb"]})
    assert np.ptp(same, axis=0) == pytest.approx(0)
    odd = model.predict_proba({"text": [None, "", "12", "🙂", "a\x00b", "x" * 60_000]})
    assert odd.sum(axis=1) == pytest.approx(1)


def test_text_and_numbers_each_add_their_part():
    rows = reviews(600).with_columns(size=np.random.default_rng(5).normal(size=600))
    rows = rows.with_columns(price=pl.col("size") + 2 * (pl.col("mood") == "good")).drop("mood")
    model = hanka.fit(rows, "price")
    assert model.bound.estimate < 0.45
    assert model.explain().table.filter(output="higher price")["word"][0] == "superb"


def test_copied_texts_with_random_labels_stay_at_chance():
    rng = np.random.default_rng(1)
    rows = reviews(700).with_columns(mood=rng.integers(2, size=700))[rng.integers(700, size=2500)]
    model = hanka.fit(rows, "mood")
    assert model.bound.upper > 0.5
    assert messages(model, "chance")


def test_a_worded_id_in_a_sorted_file_is_not_text():
    rows = (
        reviews(300)
        .sort("mood")
        .with_columns(order=pl.format("Shop order no {}", pl.int_range(300)))
    )
    assert hanka.fit(rows, "mood").schema.names == ["text"]


def test_a_learner_that_cannot_read_says_so():
    assert "not its words" in messages(
        hanka.fit(reviews(100), "mood", learners="forest"), "learner"
    )


def test_many_columns_in_one_unit_get_a_kernel_on_their_components():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(500, 3))
    pixels = hidden @ rng.choice([-1, 1], (3, 80)) + rng.normal(0, 1.5, (500, 80))
    model = hanka.fit(pl.DataFrame(pixels).with_columns(y=hidden[:, 0] * hidden[:, 1] > 0), "y")
    assert "components kernel" in {*model.training.unused, *(m.name for m in model.blend.members)}
    assert model.bound.estimate < 0.25


def test_a_category_of_many_phrases_is_also_read_by_its_words():
    rng = np.random.default_rng(0)
    ranks, trades = (
        {"junior": 0, "senior": 5},
        ["".join(w) for w in rng.choice(list("bcdfgh"), (99, 7))],
    )
    titles = [(f"{rank} {trade}", pay) for rank, pay in ranks.items() for trade in trades] * 4
    table = pl.DataFrame(titles, ["title", "pay"], orient="row")
    model = hanka.fit(
        table.with_columns(pl.col("pay") + rng.normal(size=792)), "pay", effort="fast"
    )
    junior, senior = model.predict({"title": ["junior pilot", "senior pilot"]})
    assert senior - junior > 2.5
    assert not any(vocabulary.words for vocabulary in model.blend.blocks.vocabularies)


def test_a_time_limit_reads_only_the_start_of_long_texts(monkeypatch):
    monkeypatch.setattr(training_set, "_CHARACTERS_A_SECOND", 1_000)
    rows = reviews(100).with_columns(pl.col("text") + " and so on" * 300)
    model = hanka.fit(rows, "mood", time_limit=100)
    assert "time.shortened" in [notice.code for notice in model.assessment.notices]
    assert (model.schema.columns[0].longest, model.bound.estimate) == (1_000, 0)
