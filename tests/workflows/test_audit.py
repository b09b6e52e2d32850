"""With no options set, a claim is about the rows that will come, however the old ones are tied."""

import json
from pathlib import Path

import dependent_tables as tables
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from tables import customers, messages, shop_for

import hanka
from hanka.arrays import nearest
from hanka.audit.audit import audit
from hanka.audit.columns import read_columns
from hanka.audit.crowding import is_crowded
from hanka.audit.probe import LabelProbe, intraclass_correlation
from hanka.data.examples import read_examples
from hanka.data.sealing import split
from hanka.data.splitters import splitter_for
from hanka.data.structure import Structure
from hanka.errors import TooFewRowsError
from hanka.io.source import open_table
from hanka.options import Options
from hanka.schema.schema import Dependence

pytestmark = pytest.mark.filterwarnings("ignore::hanka.HankaWarning")

FOUND = {
    "copies, rounded": "copies",
    "copies, rescaled": "copies",
    "copies, one cell edited": "copies",
    "monthly exports": "copies",
    "text sent again": "copies",
    "panel with its id": "column",
    "panel with its id, numbers": "column",
    "panel with no id": "copies",
    "panel with a suffixed id": "prefix",
    "drift": "time",
    "overlapping labels": "time",
}


def make(name, n, seed=0):
    return (tables.TIED | tables.INDEPENDENT)[name](n, np.random.default_rng(seed))


def audited(table, **options):
    return audit(read_examples(table, "y", Options(**options), {}), Options(**options))


def kind_found(table, **options):
    return getattr(audited(table, **options).design.dependence, "kind", None)


def loss(model, rows):
    predicted, truth = model.predict(rows), rows["y"].to_numpy()
    return (
        np.mean(predicted != truth)
        if truth.dtype == bool
        else np.mean((predicted - truth) ** 2) ** 0.5
    )


@pytest.mark.parametrize("name", FOUND)
def test_each_tie_is_found_in_small_and_large_tables(name):
    assert [kind_found(make(name, n)[0]) for n in (500, 12_000)] == [FOUND[name]] * 2


@pytest.mark.parametrize("seed", [3, 7, 8])
def test_the_age_and_joining_date_of_a_customer_are_no_ties_of_their_own(seed):
    table = shop_for("buys", 100, seed).with_columns(customer=pl.format("c{}", pl.int_range(100)))
    table = table[np.repeat(np.arange(100), 6)].rename({"buys": "y"})
    found = audited(table.with_columns(pl.col("income") + pl.int_range(600) * 1e-5), seal=0.3)
    assert found.design.dependence == Dependence("column", "customer")


@pytest.mark.parametrize("name", FOUND)
def test_the_leading_bound_holds_where_rows_are_tied(name):
    table, new = make(name, 2_400)
    model = hanka.fit(table, "y", effort="fast")
    leading, familiar = model.bounds
    assert leading is model.bound
    assert max(familiar.upper, loss(model, new)) <= leading.upper
    assert leading.kind == (
        "approximate" if FOUND[name] == "time" or "numbers" in name else "guaranteed"
    )


def test_entities_that_crowd_together_are_held_out_in_neighbourhoods():
    table, _ = tables.panel(None, 60_000, np.random.default_rng(0))
    patients = tables.panel(lambda i, _: i, 60_000, np.random.default_rng(0))[0]["patient"]
    found = audited(table)
    assert (found.design.dependence.kind, found.design.resampled) == ("copies", True)
    parts = pl.DataFrame({"group": found.structure.groups}).group_by(patients).n_unique()
    assert (parts["group"] == 1).mean() > 0.9


def test_crowded_entities_get_a_bound_that_holds_and_no_guarantee():
    table, new = make("panel with no id, crowded", 4_000, seed=1)
    model = hanka.fit(table, "y", effort="fast")
    assert loss(model, new) < model.bound.upper
    assert (model.bound.kind, model.bound.unit) == ("approximate", "groups")


def test_a_short_time_limit_searches_a_sample_and_only_if_there_are_copies():
    found = audited(make("copies, rounded", 40_000)[0], time_limit=1)
    assert (len(found), found.design.dependence.kind) == (20_000, "copies")
    assert "time.searched" in [notice.code for notice in found.notices]
    assert len(audited(make("independent", 40_000)[0], time_limit=1)) == 40_000


@pytest.mark.parametrize("columns", [3, 6, 12])
def test_independent_rows_are_not_crowded(columns):
    X = np.random.default_rng(0).lognormal(size=(8_000, columns)).cumsum(axis=1)
    found = read_columns(open_table(pl.DataFrame(X), {}), (), {})
    assert not is_crowded(found, np.arange(len(X)))


@pytest.mark.parametrize("name", tables.INDEPENDENT)
def test_independent_rows_are_left_alone(name):
    assert not any(kind_found(make(name, 2_500, seed)[0]) for seed in range(5))
    assert sum(bool(kind_found(make(name, 300, seed)[0])) for seed in range(20)) <= 1


def test_the_audit_changes_nothing_where_it_finds_nothing():
    table, new = make("with a shop", 2_000)
    ours, vouched = (
        hanka.fit(table, "y", learners="logistic", independent=b) for b in (False, True)
    )
    assert (ours.bounds, ours.bound.kind) == ((ours.bound,), "guaranteed")
    assert ours.bound.upper == vouched.bound.upper
    assert np.array_equal(ours.predict_proba(new), vouched.predict_proba(new))


def test_a_user_who_vouches_is_named_in_the_claim(command):
    customers().write_csv("t.csv")
    _, out, _ = command(
        "fit", "t.csv", "--target", "y", "--learners", "ridge", "--independent", "--json"
    )
    [bound] = json.loads(out)["bounds"]
    assert (bound["unit"], "you vouched" in bound["assumes"]) == ("rows", True)


def test_both_answers_are_printed_saved_and_reported(command):
    make("panel with its id", 600)[0].write_csv("t.csv")
    command(
        "fit",
        "t.csv",
        "--target",
        "y",
        "--learners",
        "logistic",
        "--report",
        "r.html",
        "--lang",
        "ja",
    )
    out = " ".join(command("show", "t.hanka")[1].split())
    assert 0 < out.index("for a new 'patient'") < out.index("for another row of a known 'patient'")
    assert "既知の" in Path("r.html").read_text("utf-8")


def test_an_ignored_id_still_ties_its_rows():
    found = audited(make("panel with its id", 600)[0], ignore="patient").design.dependence
    assert (found.kind, found.column) == ("column", "patient")


def test_entities_that_follow_one_another_are_found_without_their_id():
    rng, who = np.random.default_rng(0), np.arange(1_200) // 8
    traits = rng.integers(4, size=(150, 4))[who]
    table = pl.DataFrame(np.column_stack([traits, rng.normal(size=(1_200, 4))]))
    table = table.with_columns(y=rng.normal(size=150)[who] + rng.normal(0, 0.5, 1_200))
    assert kind_found(table) == "runs"
    assert len(np.unique(audited(table).structure.groups)) == pytest.approx(150, rel=0.2)


def test_the_rows_of_a_patient_with_no_id_are_seldom_in_two_clusters():
    table, _ = make("panel with its id", 3_000)
    found = audit(read_examples(table.drop("patient"), "y", Options(), {}), Options())
    clusters = table.with_columns(cluster=found.structure.groups).group_by("patient")
    assert (clusters.agg(pl.col("cluster").n_unique())["cluster"] > 1).mean() < 0.03


def test_a_file_sorted_by_its_target_has_no_runs():
    table = tables.rows(2_000, np.random.default_rng(0), numbers=True)
    assert (
        kind_found(table.with_columns(a=pl.col("y").round(), b=pl.col("y") // 0.7).sort("y"))
        is None
    )


@pytest.mark.parametrize("name", ["id", "nr"])
def test_a_repeating_number_is_never_learned_as_a_quantity(name):
    rng, who = np.random.default_rng(0), np.arange(900) // 3
    table = {name: who, "x": rng.normal(size=900), "y": (rng.random(300) < 0.5)[who]}
    model = hanka.fit(table, "y", learners="logistic")
    assert [column.role for column in model.schema.columns] == ["category", "number"]


def test_of_a_panel_over_time_the_question_that_was_not_tested_is_named():
    rng, (shop, week) = np.random.default_rng(0), np.divmod(np.arange(1_500), 50)
    size = rng.normal(size=30)[shop]
    y = 3 * rng.normal(size=30)[shop] + week / 12 + rng.normal(0, 0.3, 1_500)
    days = np.datetime64("2024-01-01") + 7 * week
    model = hanka.fit({"shop_id": shop, "size": size, "week": days, "y": y}, "y", learners="ridge")
    assert model.bound.assumes == "a new 'shop_id' (not tested: the rows that come next by 'week')"


@pytest.mark.parametrize("options", [{}, {"seal": 0.3}, {"max_error": 0.3}], ids=str)
@pytest.mark.parametrize("name", ["panel with its id", "panel with no id", "with a date"])
def test_the_probe_sees_no_label_that_is_then_sealed(name, options, monkeypatch):
    seen, labels = set(), LabelProbe._labels
    monkeypatch.setattr(LabelProbe, "_labels", lambda s, rows: seen.update(rows) or labels(s, rows))
    _, sealed = split(audited(make(name, 2_400)[0], **options), Options(**options))
    assert seen
    assert len(sealed) > 300
    assert seen.isdisjoint(sealed.table.places)


def test_the_guarantee_survives_a_choice_that_could_go_either_way():
    """Patients are so little alike that the probe fires in only some draws."""

    def patients(rng, count, visits):
        who = np.repeat(np.arange(count), visits)
        x, own = rng.normal(size=(2, count))[:, who]
        y = x + 1.3 * own + rng.normal(size=len(who)) > 0
        return pl.DataFrame({"patient": who, "x": x + rng.normal(0, 0.3, len(who)), "y": y})

    rng = np.random.default_rng(0)
    new = patients(rng, 30_000, 1)
    options = {"learners": "logistic", "seal": 0.3, "ignore": "patient"}
    models = [hanka.fit(patients(rng, 250, 4), "y", **options) for _ in range(60)]
    assert 10 < sum(model.bound.unit == "groups" for model in models) < 50
    assert sum(loss(model, new) > model.bound.upper for model in models) <= 5


def test_a_limit_and_coverage_hold_for_a_new_customer():
    table, new = make("monthly exports", 3_200)
    model = hanka.fit(table, "y", positive=True, max_fpr=0.05, effort="fast")
    assert model.predict(new.filter(~pl.col("y"))).mean() <= model.bound.upper == 0.05
    assert model.predict_set(new)[np.arange(len(new)), new["y"].cast(int)].mean() >= 0.9
    with pytest.raises(TooFewRowsError, match=r"299 sealed groups.* near copies"):
        hanka.fit(table, "y", positive=True, max_fpr=0.01)


@pytest.mark.parametrize("fit", [hanka.fit, lambda t, y, **_: hanka.fit_batches([t], y)])
def test_rows_made_by_oversampling_are_set_aside(fit):
    table, _ = make("oversampled by SMOTE", 3_000)
    model = fit(table, "y", learners="logistic")
    assert model.training.rows + model.training.sealed == pytest.approx(1_500, abs=5)
    assert (model.bound.kind, "made between two others" in messages(model, "group")) == (
        "approximate",
        True,
    )


def test_rows_at_even_steps_or_on_a_curve_are_not_taken_for_made_ones():
    rng, (who, year) = np.random.default_rng(0), np.divmod(np.arange(900), 9)
    ages = {name: rng.random(100)[who] * 30 + year for name in ("age", "tenure", "experience")}
    x = rng.random(900)
    for table in (ages, {"a": x, "b": x**2, "c": np.exp(x)}):
        assert len(audited(table | {"y": who % 2})) == 900


def test_evaluate_tells_known_entities_from_new_ones():
    table, new = make("panel with its id", 1_200)
    model = hanka.fit(table[:900], "y", learners="knn")
    assert model.evaluate(table[:900]).bound.upper >= model.bound.upper  # Those rows trained it.
    later = table[900:].filter(pl.col("patient").is_in(table["patient"][:900].implode()))
    [known] = model.evaluate(later).bounds
    assert known.assumes == "another row of a known 'patient'"
    both = model.evaluate(pl.concat([table[900:], new[:500]])).bounds
    assert [bound.unit for bound in both] == ["groups", "rows"]
    assert both[0].estimate > both[1].estimate


def test_whatever_judges_a_given_model_counts_tied_rows_as_one():
    table = customers()
    right = (table["y"] == table["y"][0]).rename("guess")
    model = hanka.fit(table.gather_every(10)[:100].drop("customer"), "y", learners="logistic")
    bounds = (
        model.evaluate(table[1_000:]).bound,
        hanka.compare(
            table.select("customer", y=right, guess=True, n=pl.int_range(3_000)), "y"
        ).bound,
        hanka.best_rule([lambda X: np.ones(len(X), bool)], table.drop("y"), right).bound,
    )
    assert [(bound.unit, bound.n) for bound in bounds] == [("groups", n) for n in (200, 300, 300)]


def test_a_table_of_counts_is_as_one_row_for_each_person():
    cells = {"deck": list("aabbcc"), "y": [True, False] * 3, "n": [900, 100, 300, 700, 450, 550]}
    model = hanka.fit(cells, "y", weight="n", effort="fast")
    assert model.training.rows + model.training.sealed == 3_000
    assert model.predict({"deck": ["a", "b"]}).tolist() == [True, False]
    assert model.evaluate(cells).bound.estimate == pytest.approx(850 / 3_000)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(20, 300), st.integers(1, 10), st.booleans(), st.integers(0, 99))
def test_folds_keep_to_a_tie_but_for_the_familiar_rows(n, size, timed, seed):
    rng = np.random.default_rng(seed)
    keys, familiar = rng.permutation(n) // size, rng.random(n) < 0.25
    structure = Structure(familiar=familiar, **{"times" if timed else "groups": keys})
    folds = splitter_for(n, structure).folds(5, seed)
    assert np.bincount(np.concatenate([test for _, test in folds])).max() == 1
    for train, test in folds:
        novel = keys[test[~familiar[test]]]
        assert not {*train} & {*test}
        assert (novel > keys[train].max()).all() if timed else not {*novel} & {*keys[train]}


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(2, 200), st.integers(1, 6), st.integers(1, 9))
def test_nearest_rows_are_those_of_a_full_sort(n, d, k):
    X = np.random.default_rng(n).normal(size=(n, d)).astype(np.float32)
    neighbours, squares = nearest(X, np.arange(n), k)
    every = cdist(X, X, "sqeuclidean")
    assert squares == pytest.approx(np.sort(every)[:, 1 : k + 1], rel=1e-3, abs=1e-5)
    assert squares == pytest.approx(np.take_along_axis(every, neighbours, 1), rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("share", [0, 0.3, 0.9])
def test_the_intraclass_correlation_is_the_share_of_variance_that_groups_have(share):
    rng = np.random.default_rng(0)
    groups = rng.integers(3_000, size=12_000)
    errors = share**0.5 * rng.normal(size=3_000)[groups] + (1 - share) ** 0.5 * rng.normal(
        size=12_000
    )
    assert intraclass_correlation(errors[:, None], groups) == pytest.approx(share, abs=0.03)


@pytest.mark.filterwarnings("error")
def test_a_new_entity_is_no_surprise():
    table, new = make("panel with its id", 600)
    assert len(hanka.fit(table, "y", learners="logistic").predict(new[:200])) == 200
