"""A file read in batches is the file read whole."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from tables import messages, shop_for

import hanka
from hanka.data import sampling
from hanka.io import decoding, frames, parquet
from hanka.io.source import open_batches, open_table


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK", 4_000)
    monkeypatch.setattr(parquet, "PIECE_CELLS", 1)


def assert_alike(path, least=3):
    batches, whole = list(open_batches(path, {})), open_table(path, {})
    joined = frames.joined(batches)
    assert len(batches) >= least
    assert joined.frame.equals(whole.frame)
    assert joined.notes == whole.notes
    assert np.array_equal(joined.positions, whole.take(np.arange(len(whole))).positions)


ROWS = shop_for("buys", 3_000)
CSV = ROWS.write_csv()
HEADER, BODY = CSV.split("\n", 1)


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (CSV, "utf-8-sig"),
        (CSV, "utf-16"),
        (CSV.replace("\n", "\r\n"), "cp932"),
        (CSV.replace("\n", "\r"), "utf-8"),
        (CSV.replace("東京", "Tokyo") + "30,1.5,Zürich Café,2020-01-01,no\n" * 30, "cp1252"),
        ("sep=;\n" + ROWS.write_csv(separator=";", decimal_comma=True), "utf-8"),
        (f"Sales\n\n{CSV}\n\n{CSV}\nSource: the shop\n", "utf-8"),
        (CSV.replace("Kyoto", '"Kyo\n\nto, ""old"""').replace("Osaka", '5" disk'), "utf-8"),
        (CSV.replace("\n", ",,\n"), "utf-8"),
        (BODY, "utf-8"),
    ],
    ids=lambda value: value[:9],
)
def test_a_text_file(tmp_path, content, encoding):
    (path := tmp_path / "a.csv").write_bytes(content.encode(encoding))
    assert_alike(path)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('a,"\n 語', max_size=30), min_size=1, max_size=20))
def test_no_quoted_cell_is_cut(tmp_path, cells):
    rows = pl.DataFrame({"n": range(1_500), "text": [f"x{c}y" for c in np.resize(cells, 1_500)]})
    rows.write_csv(path := tmp_path / "a.csv")
    assert frames.joined(list(open_batches(path, {}))).frame["text"].equals(rows["text"])


def test_json_lines_with_a_key_that_comes_late(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(ROWS.write_ndjson() + '{"late": "x"}\n', "utf-8")
    assert_alike(path)


def test_a_folder_of_parquet_files_is_one_table(tmp_path, command):
    ROWS.write_parquet(folder := tmp_path / "parts", partition_by="city")
    (folder / "_SUCCESS").touch()
    assert_alike(folder)
    read = hanka.read(folder)
    assert read.select(ROWS.columns).sort(ROWS.columns).equals(ROWS.sort(ROWS.columns))
    assert command("fit", folder, "--target", "buys", "--learners", "logistic")[0] == 0
    assert "--target" in command("fit", folder)[2]
    ROWS.drop("age").write_parquet(folder / "odd.parquet")
    with pytest.raises(hanka.HankaError, match="differ in the columns 'age'"):
        hanka.read(folder)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl", ".xlsx"])
def test_predictions_and_notes_are_those_of_the_whole(classifier, command, tmp_path, suffix):
    rows = ROWS.sort("age").with_columns(pl.col("city").replace("Kyoto", "Nara"))
    rows.write_csv(path := tmp_path / "a.csv")
    classifier.save("m.hanka")
    with pytest.warns(hanka.HankaWarning) as said:
        whole = classifier.predict_table(open_table(path, {}), keep="age")
    status, _, notes = command("predict", "m.hanka", path, "--keep", "age", "--out", f"o{suffix}")
    assert (status, notes.splitlines()) == (0, [f"Note: {w.message}" for w in said])
    assert hanka.read(f"o{suffix}")["p(yes)"].to_numpy() == pytest.approx(whole["p(yes)"])


def test_a_sorted_file_shows_no_drift_though_each_batch_would(classifier, tmp_path):
    ROWS.sort("age").write_parquet(path := tmp_path / "a.parquet")
    assert np.array_equal(classifier.predict(path), classifier.predict(ROWS.sort("age")))


def test_an_order_of_dates_holds_for_later_batches_and_may_not_change(tmp_path):
    days = [f"{m}/{d}/2020" for d in (25, 3) for m in range(1, 13) for _ in range(100)]
    rows = pl.DataFrame({"day": days, "y": np.tile(np.arange(12.0).repeat(100), 2) + 0.5})
    model = hanka.fit(rows, "y", learners="ridge", seal=False)
    flipped = rows.with_columns(pl.col("day").str.replace(r"(\d+)/(\d+)", "$2/$1"))
    flipped.write_csv(path := tmp_path / "a.csv")
    assert model.predict(path) == pytest.approx(model.predict(rows))
    flipped.reverse().write_csv(path)
    with pytest.raises(hanka.HankaError, match=r"'mdy' in early rows.*--dates"):
        model.predict(path)


def test_a_late_mistake_is_placed_and_leaves_the_old_output(classifier, command, tmp_path):
    (tmp_path / "a.csv").write_text(CSV + "1,2,Kyoto,2020-01-01,no,extra\n" + BODY, "utf-8")
    (old := tmp_path / "o.csv").write_text("old")
    classifier.save("m.hanka")
    assert (
        "Row 3,002 of a.csv" in command("predict", "m.hanka", "a.csv", "--out", old, "--force")[2]
    )
    assert command("predict", "m.hanka", "a.csv")[:2] == (2, "")
    assert old.read_text() == "old"


def test_a_long_file_is_judged_whole_or_on_a_fair_sample(classifier, tmp_path, monkeypatch):
    rows = shop_for("buys", 6_000, seed=5).sort("buys")
    rows.write_parquet(path := tmp_path / "a.parquet")
    whole = classifier.evaluate(rows)
    assert classifier.evaluate(path).bound == whole.bound
    monkeypatch.setattr(sampling, "MOST_ROWS", 2_000)
    sampled = classifier.evaluate(path)
    assert "2,000 of the 6,000 labelled rows" in messages(sampled, "reading")
    assert sampled.baseline == pytest.approx(whole.baseline, abs=0.03)
    assert sampled.bound.upper > whole.bound.estimate
    assert classifier.evaluate(path, rows=6_000).bound == whole.bound


@pytest.mark.parametrize(("shops", "sizes"), [(300, [10] * 50), (10, [50] * 10)])
def test_a_sample_keeps_small_groups_whole_and_thins_large_ones(tmp_path, shops, sizes):
    rows = shop_for("buys", 3_000).with_columns(shop=pl.int_range(3_000) % shops)
    model = hanka.fit(rows, "buys", group="shop", learners="logistic")
    rows.write_parquet(path := tmp_path / "a.parquet")
    sample = sampling.fair_sample(open_batches(path, {}), model.schema, [], 500)
    assert sample.frame["shop"].value_counts()["count"].to_list() == sizes
    assert sample.positions.mean() == pytest.approx(1_500, abs=150)


@pytest.mark.filterwarnings("ignore::hanka.HankaWarning")
def test_memory_does_not_grow_with_the_file(tmp_path):
    model, path = hanka.fit(ROWS, "buys", learners="logistic"), tmp_path / "a.parquet"

    def peak(n):
        shop_for("buys", n, seed=1).write_parquet(path)
        tracemalloc.start()
        assert sum(map(len, model.predict_batches(path))) == n
        assert model.evaluate(path, rows=2_000).bound.n == 2_000
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(80_000) < 1.3 * peak(8_000)
