"""The same tests of honesty, for everything that states a bound."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from tables import messages, threshold

import hanka
from hanka.errors import OptionError, TooFewRowsError
from hanka.features.inputs import Inputs
from hanka.learners.registry import FAMILIES

pytestmark = pytest.mark.filterwarnings("ignore::hanka.HankaWarning")

RULES = {
    "cost": {"cost": {True: 2}},
    "max_fpr": {"max_fpr": 0.3, "positive": True},
    "max_error": {"max_error": 0.4},
}
COUNTS = pl.col("x", "z") + 9  # None is negative.


def fit(**options):
    return lambda rows: hanka.fit(rows, "y", **options)


def estimator(kind):
    return lambda rows: kind(effort="fast").fit(rows.drop("y"), rows["y"].cast(int)).model_


def best_rule(rows):
    return hanka.best_rule([lambda X: X["x"] > 0, lambda X: X["z"] > 0], rows.drop("y"), rows["y"])


FITS = {
    "default": fit(effort="fast"),
    **{name: fit(learners=name) for name in FAMILIES},
    "counts_bayes": lambda rows: fit(learners="counts_bayes")(rows.with_columns(COUNTS)),
    **{name: fit(learners="logistic", **rule) for name, rule in RULES.items()},
    "fit_batches": lambda rows: hanka.fit_batches(rows.iter_slices(700), "y"),
}
OF_TABLES = FITS | {
    "diagnose": lambda rows: hanka.diagnose(rows, "y", "knn"),
    "diagnose an estimator": lambda rows: hanka.diagnose(rows, "y", LogisticRegression()),
    "evaluate": lambda rows: fit(learners="logistic")(threshold(99)[0]).evaluate(rows),
    "compare": lambda rows: hanka.compare(rows.with_columns(a=pl.col("x") > 0), "y"),
    "Classifier": estimator(hanka.Classifier),
    "Regressor": estimator(hanka.Regressor),
}
EVERY = OF_TABLES | {
    "best_rule": best_rule,
    "polyfit": lambda rows: hanka.polyfit(rows["x"], rows["y"].cast(float)),
}
LIMITED = ("max_fpr", "max_error")


def each(entries, but=()):
    return pytest.mark.parametrize("name", [name for name in entries if name not in but])


def picked(rows, random):
    how = np.where(np.arange(len(rows)) < random, "random", "uncertain")
    return rows.with_columns(pl.Series("suggested as", how))


def coin_flips(n):
    """No model's error rate, RMSE or cost on such rows is below 0.5."""
    return threshold(n)[0].with_columns(y=np.random.default_rng(2).random(n) < 0.5)


@each(OF_TABLES)
def test_picked_rows_teach_but_never_test(name):
    rows = picked(threshold(900)[0], 400)
    easy = rows.with_columns(
        y=pl.when(pl.int_range(900) < 400).then("y").otherwise(pl.col("x") > 0)
    )
    bound = OF_TABLES[name](easy).bound
    assert bound.n <= 400
    assert name in LIMITED or bound.upper > 0.24  # No model errs less on the random rows.


@each(EVERY, but=LIMITED)
def test_a_table_copied_whole_claims_no_more_than_one_copy(name):
    rows = coin_flips(120)
    bound = EVERY[name](pl.concat([rows] * 20)).bound
    assert bound.n <= 120
    assert bound.upper > 0.5


@each(EVERY, but=[*LIMITED, "compare"])  # Rows of predictions repeat by nature.
def test_uneven_copies_of_noise_stay_at_chance(name):
    rows = coin_flips(150)[np.random.default_rng(0).integers(150, size=2400)]
    bound = EVERY[name](rows).bound
    assert bound.n <= 150
    assert bound.upper > 0.5


@each(LIMITED)
def test_copies_cannot_show_a_limit(name):
    with pytest.raises(TooFewRowsError):
        FITS[name](threshold(60)[0][np.random.default_rng(0).integers(60, size=2400)])


@each(OF_TABLES, but=["max_error"])
def test_random_labels_are_reported_as_chance(name):
    assert "Nothing beat the constant guess" in messages(OF_TABLES[name](coin_flips(600)), "chance")


@each(FITS, but=LIMITED)
def test_an_undeclared_group_is_found_and_both_questions_are_answered(name):
    (rows, e), group = threshold(600), np.arange(600) % 40
    model = FITS[name](rows.with_columns(id=pl.Series([f"p{g}" for g in group]), y=e[group] > 0))
    new, known = model.bounds
    assert (new.assumes, new.unit, new.n) == ("a new 'id'", "groups", 40)
    assert known.assumes == "another row of a known 'id'"
    assert known.upper <= new.upper > 0.5
    assert "the same 'id'" in messages(model, "group")


@each(FITS)
def test_a_model_is_not_flattered_by_its_training_rows(name):
    model = FITS[name](rows := threshold(600)[0])
    rows = rows.with_columns(COUNTS) if name == "counts_bayes" else rows
    found, least = model.evaluate(rows), min(model.bound.upper, model.cross_validation.bound.upper)
    assert found.bound.upper >= least
    assert "the same inputs as a training row" in messages(found, "repeats")


@each(["default", "knn", "rules", "cost", "fit_batches", "diagnose", "best_rule"])
def test_the_bound_covers_the_true_loss(name):
    rng, covered = np.random.default_rng(0), []
    new = threshold(8_000)[0]
    for _ in range(20):
        x, z, e = rng.normal(size=(3, 400))
        found = EVERY[name](rows := pl.DataFrame({"x": x, "z": z, "y": x + e > 0}))
        if name == "best_rule":
            true = (found.predict(new) != new["y"]).mean()
        else:
            model = FITS["knn"](rows) if name == "diagnose" else found
            p = model.blend.predict(Inputs.of_numbers(new.select("x", "z").to_numpy()))
            true = model.metric.losses(new["y"].to_numpy() * 1, p, np.ones(len(p))).mean()
        covered.append(true <= found.bound.upper)
    assert np.mean(covered) >= 0.9


def test_rules_are_bounded_on_all_the_random_rows():
    bound = hanka.fit(picked(threshold()[0], 300), "y", learners="rules").bound
    assert (bound.kind, bound.n, bound.source) == ("guaranteed", 300, "training")


@each(["logistic", "rules", "fit_batches", "diagnose"])
def test_rows_that_were_all_picked_give_a_notice_and_no_guarantee(name):
    found = OF_TABLES[name](picked(threshold(500)[0], 0))
    assert found.bound.kind == "approximate"
    assert "no guide to other rows" in messages(found, "labels")


@each(["evaluate", "compare"])
def test_picked_rows_alone_cannot_test(name):
    with pytest.raises(hanka.HankaError, match="No row is left to test on"):
        OF_TABLES[name](picked(threshold(500)[0], 0))


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.999])
def test_training_rows_give_a_bound_at_the_confidence_asked_for(confidence, tmp_path):
    rows = threshold()[0][:500]
    (model := hanka.fit(rows, "y", learners="knn")).save(tmp_path / "m")
    asked = hanka.fit(rows, "y", learners="knn", confidence=confidence).bound
    assert model.evaluate(rows, confidence=confidence).bound == asked
    if confidence > 0.95:
        with pytest.raises(TooFewRowsError, match="95% confidence"):
            hanka.load(tmp_path / "m").evaluate(rows, confidence=confidence)
    else:
        bound = hanka.load(tmp_path / "m").evaluate(rows, confidence=confidence).bound
        assert (bound.confidence, bound.upper) == (confidence, model.bound.upper)


def test_batches_that_repeat_are_bounded_as_fit_bounds_them():
    rows = threshold()[0][:200]
    whole, bound = FITS["logistic"](rows).bound, hanka.fit_batches([rows] * 20, "y").bound
    assert (bound.kind, bound.n) == ("approximate", 200)
    assert bound.upper == pytest.approx(whole.upper, abs=0.02)


def test_batches_name_leaks_and_blank_labels():
    rows = threshold(900)[0].with_columns(receipt=pl.col("y") * 2.5 + pl.col("z") / 99)
    rows = rows.with_columns(pl.when(pl.int_range(900) % 9 > 0).then("y"))
    model = hanka.fit_batches(rows.iter_slices(300), "y")
    assert "'receipt'" in messages(model, "leak")
    assert "100 rows with no label" in messages(model, "labels")


def test_evaluate_says_when_a_model_has_become_no_better_than_chance():
    rows, e = threshold()
    model = hanka.fit(rows, "y", learners="logistic")
    assert messages(model.evaluate(rows.with_columns(x=e[::-1])), "chance")
    assert not messages(model.evaluate(threshold(500)[0]), "chance")


@pytest.mark.parametrize("tie", ["picked", "groups", "copies", "weights"])
def test_a_diagnosis_has_one_error_rate(tie):
    (rows, e), at = threshold(900), np.arange(900)
    options = {"groups": {"group": "g"}, "weights": {"weight": "g"}}.get(tie, {})
    if tie == "picked":
        rows = picked(rows.with_columns(y=rows["x"].to_numpy() + (at >= 300) * e > 0), 300)
    elif tie == "copies":
        rows = rows[np.random.default_rng(0).zipf(1.3, 900) % 900]
    else:
        rows = rows.with_columns(g=np.maximum(at, 600))
    found = hanka.diagnose(rows, "y", "logistic", seal=False, **options)
    assert found.curve[-1].held_out == pytest.approx(found.bound.estimate, abs=1e-9)


@each(RULES)
def test_a_diagnosis_judges_the_rule_that_the_model_has(name):
    model = hanka.fit(threshold(600)[0], "y", learners="logistic", diagnose=True, **RULES[name])
    assert model.diagnosis.bound == model.cross_validation.bound
    assert model.diagnosis.bound.metric == model.bound.metric != "error"


COIN = hanka.Generator(lambda n, rng: rng.random(n), lambda X: X)


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda rows: hanka.fit_batches([rows], "y", seed=-1), "seed"),
        (lambda rows: hanka.sweep(rows["x"], rows["z"], "forest", seed=-1), "seed"),
        (lambda rows: hanka.sweep(rows["x"], rows["z"], n_jobs=0), "number of jobs"),
        (lambda _: hanka.diagnose(COIN, effort="quick"), "Unknown effort 'quick'"),
        (lambda _: hanka.diagnose(COIN, seed=-1), "seed"),
    ],
)
def test_every_job_checks_its_options(call, said):
    with pytest.raises(OptionError, match=said):
        call(threshold(100)[0])
