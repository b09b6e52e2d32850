import json
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from tables import shop_for

import hanka
from hanka.errors import TooFewRowsError


def funnel(n, seed):
    """The noise grows with `b`, which the mean does not depend on."""
    rng = np.random.default_rng(seed)
    a, b = rng.random((2, n))
    return pl.DataFrame({"a": a, "b": b, "y": 5 * a + (0.1 + b) * rng.normal(size=n)})


@pytest.mark.parametrize("options", [{"effort": "fast"}, {"learners": "ridge"}], ids=str)
@pytest.mark.parametrize(("n", "kind"), [(1200, "approximate"), (4000, "guaranteed")])
def test_intervals_cover_and_widen_with_the_noise(n, kind, options, tmp_path):
    hanka.fit(funnel(n, 0), "y", **options).save(tmp_path / "m")
    model, new = hanka.load(tmp_path / "m"), funnel(10_000, 1)
    low, high = model.predict_interval(new, 0.9).T
    inside, calm = ((new["y"] >= low) & (new["y"] <= high)).to_numpy(), new["b"].to_numpy() < 0.3
    assert model.coverage(0.9).kind == kind
    assert 0.9 <= inside.mean() < 0.96
    assert min(inside[calm].mean(), inside[~calm].mean()) > 0.85
    assert (high - low)[calm].mean() < 0.6 * (high - low)[~calm].mean()
    assert model.predict_interval(new[:1], 0.9)[0] == pytest.approx([low[0], high[0]], rel=1e-5)


def test_each_of_several_targets_gets_its_own_interval():
    rows = funnel(2500, 0).with_columns(z=100 * pl.col("y") ** 2)
    model = hanka.fit(rows, ["y", "z"], effort="fast")
    new = funnel(4000, 1).with_columns(z=100 * pl.col("y") ** 2)
    table = model.predict_table(new, coverage=0.8)
    for name in "yz":
        inside = (table[f"{name} lower"] <= new[name]) & (new[name] <= table[f"{name} upper"])
        assert 0.79 < inside.mean() < 0.9


@pytest.mark.filterwarnings("ignore::hanka.HankaWarning")
def test_sets_cover_and_are_never_empty():
    model, new = hanka.fit(shop_for("tier", 2500), "tier", effort="fast"), shop_for("tier", 5000, 1)
    sets = model.predict_set(new, 0.97)
    assert sets[np.arange(5000), model.classes_.searchsorted(new["tier"])].mean() >= 0.97
    for i, label in enumerate(model.classes_):
        assert model.predict_set(new.filter(tier=label), 0.9)[:, i].mean() >= 0.9
    assert sets.any(axis=1).all()
    assert sets.sum(axis=1).mean() < 1.7
    written = model.predict_table(new, coverage=0.97)["set"]
    assert written.to_list() == ["|".join(model.classes_[row]) for row in sets]


def test_a_coverage_that_the_rows_cannot_show_says_how_many_could(regressor, command):
    with pytest.raises(TooFewRowsError, match="takes 5,990 held-out rows"):
        regressor.predict_interval(shop_for("spend", 3), 0.999)
    regressor.save("m.hanka")
    shop_for("spend", 3).write_csv("t.csv")
    assert "such as 0.9" in command("predict", "m.hanka", "t.csv", "--coverage", "90")[2]


def test_a_file_from_before_intervals_says_to_fit_again():
    model = hanka.load(Path(__file__).parents[1] / "fixtures" / "format-1-spend.hanka")
    with pytest.raises(hanka.HankaError, match="Fit it again"):
        model.coverage(0.9)


def test_kept_columns_come_through_as_typed(regressor, command):
    regressor.save("m.hanka")
    ids = ["00123", "12345678901234567890", "1.50", "=1+1"]
    shop_for("spend", 4).with_columns(id=pl.Series(ids)).write_csv("t.csv")
    printed = command("predict", "m.hanka", "t.csv", "--keep", "ID,spend", "--coverage", "0.9")[1]
    header, *lines = printed.splitlines()
    assert header == "id,spend (2),spend,lower,upper"
    assert [line.split(",")[0] for line in lines] == [*ids[:3], "'=1+1"]


def test_kept_dates_and_long_ids_survive_json_and_a_workbook(regressor, command):
    regressor.save("m.hanka")
    (rows := shop_for("spend", 4).with_columns(id=2**60 + pl.int_range(4))).write_parquet(
        "t.parquet"
    )
    job = "predict", "m.hanka", "t.parquet", "--keep", "id,joined"
    assert json.loads(command(*job, "--json")[1])["predictions"][0]["joined"] == str(
        rows["joined"][0]
    )
    command(*job, "--out", "p.xlsx")
    first = next(openpyxl.load_workbook("p.xlsx").active.iter_rows(2, values_only=True))
    assert (first[0], first[1].date()) == (str(2**60), rows["joined"][0])
