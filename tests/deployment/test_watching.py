"""`evaluate` says when a model has got worse, and seldom otherwise."""

import json
import math

import numpy as np
import polars as pl
import pytest
from tables import shop_for

import hanka
from hanka.theory.bounds import clopper_pearson
from hanka.theory.sequential import evidence_above

pytestmark = pytest.mark.xdist_group("deployment")
NEW = shop_for("buys", 720, seed=1).with_columns(
    day=np.datetime64("2024-01-01") + np.arange(720) // 4
)
FLIPPED = pl.col("buys").replace({"yes": "no", "no": "yes"})


def alarms(losses, limit):
    return evidence_above(1.0 * losses, np.ones(len(losses)), limit, 1) >= math.log(20)


def test_the_alarm_is_valid_at_the_limit_and_catches_a_doubled_error_late_or_early():
    rng, runs = np.random.default_rng(0), range(200)
    assert np.mean([alarms(rng.random(4_800) < 0.2, 0.2).any() for _ in runs]) <= 0.05
    for before in (0, 2_400):
        limits = (clopper_pearson(rng.binomial(600, 0.2), 600, 0.05) for _ in runs)
        rates = np.repeat([0.2, 0.4], [before, 500])
        assert np.mean([alarms(rng.random(len(rates)) < rates, m).any() for m in limits]) >= 0.9


def test_the_evidence_is_a_mixture_of_products():
    losses = np.array([0.0, 1, 1, 0, 1])
    bets = np.minimum((np.array([1.4, 2]) - 1) / (1 / 0.25 - 1), 0.8)
    starts = -np.diff(0.85 * 3_000 / (3_000 + np.arange(5)), prepend=1)
    capital = [
        sum(starts[s] * np.prod(1 + b * (losses[s:] / 0.25 - 1)) for s in range(5)) for b in bets
    ]
    assert evidence_above(losses, np.ones(5), 0.25, 1)[-1] == pytest.approx(
        np.log(np.mean(capital))
    )


def test_a_sound_model_passes_and_a_broken_one_is_degraded(classifier, regressor, command):
    found = classifier.evaluate(NEW)
    assert (found.degraded, found.verdict.keeps_claim, found.verdict.beats_trivial) == (
        False,
        True,
        True,
    )
    assert classifier.evaluate(NEW[:3]).verdict.beats_trivial is not False
    broken = NEW.with_columns(pl.col("buys").shuffle(0))
    assert [n.code for n in classifier.evaluate(broken).notices[:2]] == [
        "degraded.claim",
        "degraded.trivial",
    ]
    spend = shop_for("spend", 300, seed=1)
    assert not regressor.evaluate(spend).degraded
    assert not regressor.evaluate(spend.with_columns(pl.col("spend") + 1)).verdict.keeps_claim

    classifier.save("m.hanka")
    NEW.write_csv("good.csv")
    broken.write_csv("bad.csv")
    status, printed, _ = command("evaluate", "m.hanka", "good.csv", "--check")
    assert (status, printed.split()[:4]) == (0, ["Verdict", "It", "keeps", "its"])
    status, printed, _ = command("evaluate", "m.hanka", "bad.csv", "--check")
    assert (status, printed.split()[0]) == (1, "Degraded")
    status, printed, _ = command("evaluate", "m.hanka", "bad.csv", "--json")
    assert (status, json.loads(printed)["degraded"]) == (0, True)


def test_the_course_shows_when_a_model_broke(classifier, command):
    late = (pl.col("day") >= pl.date(2024, 5, 1)) & (pl.col("age") % 2 == 0)
    rows = NEW.with_columns(pl.when(late).then(FLIPPED).otherwise("buys").alias("buys"))
    found = classifier.evaluate(rows.reverse(), every="month", time="day")
    assert [(p.period, p.alarm) for p in found.periods] == [
        (f"2024-0{m}", m >= 5) for m in range(1, 7)
    ]
    assert "2024-05" in found.notices[0].message
    assert not classifier.evaluate(NEW, every="week", time="day").degraded
    classifier.save("m.hanka")
    rows.write_csv("rows.csv")
    assert "several, 'joined'" in command("evaluate", "m.hanka", "rows.csv", "--every", "month")[2]
    assert (
        "alarm"
        in command("evaluate", "m.hanka", "rows.csv", "--every", "quarter", "--time", "day")[1]
    )


def test_a_ranking_is_watched_by_its_brier_score():
    model = hanka.fit(shop_for("buys", 300), "buys", metric="auc", learners="logistic")
    periods = model.evaluate(NEW.with_columns(FLIPPED), every="year", time="day").periods
    assert [(p.metric, p.alarm) for p in periods] == [("brier", True)]


def test_two_models_meet_on_rows_that_trained_neither(classifier, command):
    weak = hanka.fit(NEW[:200], "buys", learners="logistic", ignore=["age", "day"])
    found = classifier.evaluate(NEW, against=weak).contest
    assert found.better == "own"
    assert 500 < found.rows <= 520
    assert found.other == pytest.approx(
        (weak.predict(NEW[200:]) != NEW["buys"][200:].to_numpy()).mean(), abs=0.01
    )
    assert classifier.evaluate(NEW, against=classifier).contest.better == "neither"
    weak.save("weak.hanka")
    classifier.save("m.hanka")
    NEW.write_csv("rows.csv")
    assert (
        "The other model is better"
        in command("evaluate", "weak.hanka", "rows.csv", "--against", "m.hanka")[1]
    )
