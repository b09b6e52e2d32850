import json
from dataclasses import replace

import guarantees
import numpy as np
import polars as pl
import pytest
from scipy.stats import beta
from tables import messages, sealed_rows, shop_for, threshold

import hanka
from hanka.errors import OptionError, TooFewRowsError

QUICK = {"learners": "logistic"}
pytestmark = pytest.mark.filterwarnings("ignore:These rows look unlike")


def noisy(n, seed=0, strength=2.0, offset=0.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 2))
    bad = rng.logistic(size=n) < strength * x[:, 0] + offset
    return pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": np.where(bad, "bad", "good")})


def test_the_cheapest_class_is_chosen_and_its_cost_is_bounded(tmp_path):
    model, new = hanka.fit(noisy(3000), "y", cost={"bad": 5}, **QUICK), noisy(20_000, seed=1)
    said = model.predict(new)
    assert np.array_equal(said == "bad", model.predict_proba(new)[:, 0] > 1 / 6)
    cost = np.mean(np.where(new["y"] == "bad", 5, 1) * (said != new["y"].to_numpy()))
    assert (model.bound.metric, model.bound.kind) == ("cost", "guaranteed")
    assert cost < model.bound.upper < model.assessment.baseline == pytest.approx(0.5, abs=0.06)
    model.save(tmp_path / "m")
    found = hanka.load(tmp_path / "m").evaluate(new)
    assert found.bound.estimate == pytest.approx(cost)
    assert found.metrics["error"] == pytest.approx(np.mean(said != new["y"].to_numpy()))


@pytest.mark.parametrize(
    "cost",
    [{"BAD": 5, "good": 1}, {"bad": {"good": 5}}, {"bad:good": "5"}, [[0, 5], [1, 0]]],
    ids=str,
)
def test_costs_can_be_written_in_several_ways(cost):
    model = hanka.fit(noisy(100), "y", cost=cost, **QUICK)
    assert model.rule.costs.tolist() == [[0, 5], [1, 0]]
    assert model.bound.kind == "approximate"


def test_the_command_reads_a_matrix_of_costs(command, tmp_path):
    shop_for("tier", 200).write_csv("t.csv")
    (tmp_path / "c.csv").write_text("truth,top,mid,low\nlow,9,2,0\nmid,1,0,1\ntop,0,1,4\n")
    job = "fit", "t.csv", "--target", "tier", "--cost", "c.csv", "--learners", "logistic"
    rule = json.loads(command(*job, "--json")[1])["rule"]
    assert rule["costs"] == [[0, 2, 9], [1, 0, 1], [4, 1, 0]]
    assert command(*job, "--out", "c.csv")[0] == 2
    (tmp_path / "c.csv").write_text('truth,top,low\nlow,"1,500.0",0\ntop,0,¥4\n', "utf-8")
    assert json.loads(command(*job, "--json")[1])["rule"]["costs"][0] == [0, 1, 1500]
    (tmp_path / "c.csv").write_text("truth,top\nlow,9\ntop,0\n")
    assert "a column for each decision" in command(*job)[2]


def test_the_alarms_threshold_is_an_order_statistic_of_the_sealed_negatives():
    rows = noisy(3000)
    model = hanka.fit(rows, "y", positive="bad", max_fpr=0.02, seal=0.3, **QUICK)
    sealed = rows[sealed_rows(3000, 0.3)]
    scores = np.sort(model.predict_proba(sealed.filter(y="good"))[:, 0])[::-1]
    n = len(scores)
    allowed = max(k for k in range(n) if beta.ppf(0.95, k + 1, n - k) <= 0.02)
    assert model.rule.threshold == pytest.approx(scores[allowed], rel=2e-4)
    assert (model.bound.estimate, model.bound.upper, model.bound.n) == (allowed / n, 0.02, n)
    [misses] = model.assessment.rates
    assert misses.estimate == np.mean(model.predict(sealed.filter(y="bad")) != "bad")


def test_without_an_alarm_the_likeliest_other_class_is_named():
    rows = shop_for("tier", 900)
    model = hanka.fit(rows, "tier", positive="top", max_fpr=0.02, **QUICK)
    p, said = model.predict_proba(rows), model.predict(rows)
    assert np.array_equal(said == "top", p[:, 2] > model.rule.threshold)
    assert np.array_equal((said == "mid")[said != "top"], (p[:, 1] > p[:, 0])[said != "top"])


def test_a_cautious_model_abstains_and_says_how_often(command):
    noisy(4000, strength=3).write_csv("t.csv")
    job = "fit", "t.csv", "--target", "y", "--max-error", "0.05", "--learners", "logistic"
    assert "share answered" in command(*job)[1]
    model, new = hanka.load("t.hanka"), noisy(20_000, seed=1, strength=3)
    table = model.predict_table(new)
    assert (table["y"].is_null() == table["abstained"]).all()
    assert model.predict(new).tolist() == table["y"].to_list()
    assert 0.01 < (table["y"] != new["y"]).mean() <= 0.05
    assert model.assessment.metrics["answered"] == pytest.approx(
        1 - table["abstained"].mean(), abs=0.04
    )
    assert model.evaluate(new).bound.estimate == pytest.approx((table["y"] != new["y"]).mean())


def test_the_seal_is_sized_for_the_claim_and_the_rows_that_it_names_suffice(command):
    noisy(1000).write_csv("t.csv")
    status, _, said = command(
        "fit", "t.csv", "--target", "y", "--positive", "bad", "--max-fpr", "0.005"
    )
    assert status == 2
    assert "takes 598 sealed rows that are not 'bad'" in said
    enough = int(said.split("About ")[1].split()[0].replace(",", ""))
    model = hanka.fit(noisy(enough), "y", positive="bad", max_fpr=0.005, **QUICK)
    assert model.bound.n >= hanka.plan(max_fpr=0.005).rows == 598


def test_a_model_that_knows_nothing_cannot_keep_a_limit():
    with pytest.raises(TooFewRowsError, match="cannot keep within 5%"):
        hanka.fit(noisy(2000, strength=0), "y", max_error=0.05, **QUICK)


def test_copies_of_training_rows_cannot_loosen_a_threshold():
    rows = noisy(1500, strength=0)
    copied = rows[np.random.default_rng(0).integers(1500, size=3000)]
    model = hanka.fit(copied, "y", positive="bad", max_fpr=0.1, learners="forest", seal=0.4)
    new = noisy(5000, seed=1, strength=0).filter(y="good")
    assert np.mean(model.predict(new) == "bad") <= 0.1
    assert "with and without" in messages(model, "repeats")


def test_rows_in_time_order_get_no_guarantee():
    rows = noisy(2000, strength=4).with_row_index("t")
    model = hanka.fit(rows, "y", time="t", positive="bad", max_fpr=0.05, **QUICK)
    assert {model.bound.kind, model.coverage(0.9).kind} == {"approximate"}


def test_rows_with_no_negative_measure_no_false_alarms(command):
    hanka.fit(noisy(900), "y", positive="bad", max_fpr=0.05, **QUICK).save("m.hanka")
    noisy(80, seed=1).filter(y="bad").write_csv("bad.csv")
    found = json.loads(command("evaluate", "m.hanka", "bad.csv", "--json", "--report", "r.html")[1])
    assert (found["bound"]["n"], found["bound"]["estimate"], found["bound"]["upper"]) == (
        0,
        None,
        1,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_fpr": 0.1}, "--positive"),
        ({"max_error": 5}, "0.05 for 5%"),
        ({"max_error": 0.1, "cost": {"bad": 2}}, "one rule"),
        ({"max_error": 0.1, "seal": False}, "Leave out --seal"),
        ({"cost": {"bda": 2}}, "Did you mean 'bad'"),
        ({"cost": {"bad": -1}}, "0 or more"),
        ({"cost": {"bad": 0, "good": 0}}, "costs the same"),
        ({"cost": [[0, 1]]}, "2 by 2"),
        ({"cost": {"bad": 2}, "metric": "auc"}, "Leave out --metric"),
        ({"positive": "bad", "task": "regression"}, "for classes"),
    ],
)
def test_options_that_cannot_hold_are_refused(options, message):
    with pytest.raises(OptionError, match=message):
        hanka.fit(noisy(200), "y", **options, **QUICK)


@pytest.mark.parametrize("case", guarantees.CASES)
def test_every_claim_holds_in_nearly_every_draw(case):
    trials = [guarantees.trial(case, seed, fresh=8_000) for seed in range(8)]
    made = [held for trial in trials for held in trial.values() if held is not None]
    assert len(made) >= 40
    assert np.mean(made) >= 0.85


@pytest.mark.parametrize("rule", [{"max_error": 0.15}, {"max_fpr": 0.1, "positive": True}])
def test_the_rows_that_chose_a_threshold_show_no_more_than_its_limit(rule, tmp_path):
    rows, limit = threshold()[0], next(iter(rule.values()))
    (model := hanka.fit(rows, "y", learners="logistic", seal=0.3, **rule)).save(tmp_path / "m")
    for found in (model, hanka.load(tmp_path / "m")):
        for given in (rows, rows[sealed_rows(3000, 0.3)]):
            assert found.evaluate(given, confidence=0.9).bound.upper == limit
    assert model.evaluate(rows, confidence=0.999).bound.kind == "approximate"
    forgetful = replace(model.training, threshold_rows=model.training.threshold_rows[:0])
    assert replace(model, training=forgetful).evaluate(rows).bound.upper >= limit
