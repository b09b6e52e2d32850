"""Metrics for amounts, counts and rare classes reach the learners, the blend and the claim."""

import pickle
from functools import partial

import numpy as np
import polars as pl
import pytest
from claims import CLASSES, NUMBERS, draw
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from tables import messages

import hanka
from hanka.tasks import class_scores
from hanka.tasks.amount_losses import Pinball, Relative, Tweedie


def rows(target, n=600, seed=0):
    table, labels = draw(n, np.random.default_rng(seed))
    return table.with_columns(y=labels[target])


def fit(target, n=600, **options):
    return hanka.fit(rows(target, n), "y", **{"effort": "fast", "independent": True} | options)


@pytest.mark.parametrize("loss", [Relative(), Pinball(0.8), Tweedie(1), Tweedie(1.4)], ids=str)
def test_gradients_equal_finite_differences_and_the_constant_is_the_best(loss):
    rng = np.random.default_rng(0)
    y, z, weights = rng.exponential(size=(50, 1)), rng.normal(size=(50, 1)), rng.random(50)
    slopes = (loss.value(y, z + 1e-6) - loss.value(y, z - 1e-6)) / 2e-6
    assert loss.gradient(y, z)[:, 0] == pytest.approx(slopes, abs=1e-5)
    if loss.is_smooth:
        bends = (loss.gradient(y, z + 1e-6) - loss.gradient(y, z - 1e-6)) / 2e-6
        assert loss.hessian_product(y, z, np.ones_like(z)) == pytest.approx(bends, abs=1e-5)
    best = loss.constant(y, weights)
    risks = [loss.value(y, np.full_like(y, best + step)) @ weights for step in (0, -0.02, 0.02)]
    assert np.argmin(risks) == 0


@pytest.mark.parametrize("metric", NUMBERS, ids=lambda m: getattr(m, "__name__", m))
def test_a_metric_of_numbers_is_scikit_learns_and_is_kept_in_a_file(metric, tmp_path):
    target, measure = NUMBERS[metric]
    model, new = fit(target, 1_900, metric=metric, task="regression"), rows(target, 3_000, 1)
    truth = measure(new["y"].to_numpy(), model.predict(new))
    assert model.evaluate(new).bound.estimate == pytest.approx(truth, rel=1e-5)
    assert truth < model.bound.upper < 2 * truth
    assert model.bound.kind == "approximate"
    assert model.assessment.beats_baseline
    model.save(tmp_path / "m")
    loaded = hanka.load(tmp_path / "m")
    assert np.array_equal(loaded.predict(new), model.predict(new))
    assert loaded.evaluate(new).bound.metric == ("rmse" if callable(metric) else metric)


@pytest.mark.parametrize("metric", ["mape", "quantile:0.9", next(filter(callable, NUMBERS))])
def test_aiming_at_a_metric_beats_aiming_at_the_mean(metric):
    new, measure = rows("price", 5_000, 1), NUMBERS[metric][1]
    aimed, plain = (fit("price", 1_500, metric=m).predict(new) for m in (metric, None))
    assert measure(new["y"].to_numpy(), aimed) < 0.96 * measure(new["y"].to_numpy(), plain)


@pytest.mark.parametrize("learners", [None, "ridge", "knn"])
def test_a_quantile_has_its_share_of_truths_below_it(learners):
    new = rows("price", 4_000, 1)
    predicted = fit("price", 1_200, metric="quantile:0.9", learners=learners).predict(new)
    assert (new["y"].to_numpy() <= predicted).mean() == pytest.approx(0.9, abs=0.035)


def test_predictions_are_proportional_to_the_exposure_and_add_up():
    model, new = fit("claims", 1_900, exposure="years", effort="standard"), rows("claims", 9_000, 1)
    assert model.bound.metric == "poisson"
    halved = new.with_columns(pl.col("years") / 2)
    with pytest.warns(hanka.HankaWarning, match="unlike the training rows"):
        assert model.predict(halved) == pytest.approx(model.predict(new) / 2)
    assert model.predict(new).sum() == pytest.approx(new["y"].sum(), rel=0.12)
    trained = rows("claims", 1_900)
    flat = new["years"] * trained["y"].sum() / trained["years"].sum()
    guess = metrics.mean_poisson_deviance(new["y"], flat)
    assert model.evaluate(new).baseline == pytest.approx(guess, rel=1e-3)
    with pytest.raises(hanka.HankaError, match="'years' should give each row an exposure"):
        model.predict(new.head(2).with_columns(years=pl.Series([0.5, None])))


def test_ridge_with_poisson_is_the_textbook_model():
    found = fit("claims", 6_000, exposure="years", learners="ridge").explain()
    weights = dict(found.table.select("term", "y").rows())
    assert weights["column_0"] == pytest.approx(0.6, abs=0.07)
    assert "log scale" in found.remark


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"metric": "mape"}, r"needs targets above 0, but row \d+ has 0.*rmsle"),
        ({"metric": "quantile:90"}, "a level between 0 and 1"),
        ({"metric": "tweedie:2.5"}, "a power between 1 and 2"),
        ({"metric": "f1", "exposure": "years"}, "for counts and amounts"),
        ({"exposure": "column_0"}, "an exposure of zero or more"),
        ({"metric": lambda y, p: 1 / (1 + abs(y - p))}, "rises as predictions improve"),
        ({"metric": lambda y, p: y - p}, "a finite loss of 0 or more"),
        ({"metric": lambda y: y}, "The metric failed: TypeError"),
    ],
)
def test_a_mistake_is_named(options, said):
    with pytest.raises(hanka.HankaError, match=said):
        fit("paid", 100, **options)


def test_a_target_that_is_never_negative_gets_nothing_negative():
    model, new = fit("paid", 800), rows("paid", 3_000, 1)
    low, high = model.predict_interval(new).T
    assert model.predict(new).min() >= 0 == low.min()
    y = new["y"].to_numpy()
    assert ((low <= y) & (y <= high)).mean() >= 0.9


@pytest.mark.parametrize("extra", [0, 8])
def test_joint_targets_are_each_learned_as_well_as_alone(extra, tmp_path):
    def table(n, seed):
        rate = pl.col("column_3").sin() / 100
        more = {f"z{j}": 1e4 * pl.col("column_0") + j for j in range(extra)}
        return rows("price", n, seed).with_columns(y=1e4 * pl.col("y"), rate=rate, **more)

    train, new = table(500, 0), table(1_000, 1)
    hanka.fit(train, train.columns[5:], effort="fast").save(tmp_path / "m")
    joint = hanka.load(tmp_path / "m").predict(new)
    assert np.std(joint[:, 1] - new["rate"].to_numpy()) < 0.15 * new["rate"].std()
    if not extra:
        alone = hanka.fit(train.drop("rate"), "y", effort="fast")
        errors = np.std([joint[:, 0], alone.predict(new)] - new["y"].to_numpy(), axis=1)
        assert errors[0] < 1.05 * errors[1]


@given(st.integers(0, 1_000), st.sampled_from([1, 2, 9]))
def test_scores_for_rare_classes_equal_scikit_learns(seed, decimals):
    rng = np.random.default_rng(seed)
    y, said = np.append([0, 1, 2], rng.integers(3, size=40)), rng.integers(3, size=43)
    scores, w = rng.random(43).round(decimals), rng.uniform(0.5, 2, 43)
    for ours, theirs in (
        (
            class_scores.precision_shortfall(y == 1, scores, w),
            partial(metrics.average_precision_score, y == 1, scores),
        ),
        (
            class_scores.balanced_errors(y, said, w),
            partial(metrics.balanced_accuracy_score, y, said),
        ),
        (
            class_scores.macro_f1_shortfall(y, said, w),
            partial(metrics.f1_score, y, said, average="macro"),
        ),
    ):
        assert 1 - np.average(ours, weights=w) == pytest.approx(theirs(sample_weight=w))
        nudged = w + 1e-6 * (np.arange(43) == 5)  # A row's influence is the slope in its weight.
        slope = (theirs(sample_weight=nudged) - theirs(sample_weight=w)) / 1e-6 * w.sum()
        assert np.average(ours, weights=w) - ours[5] == pytest.approx(slope, abs=1e-4)


@pytest.mark.parametrize("metric", CLASSES)
def test_a_metric_of_classes_sets_the_rule(metric, tmp_path):
    (target, measure), path = CLASSES[metric], tmp_path / "m"
    fit(target, 4_000, metric=metric).save(path)
    model, new = hanka.load(path), rows(target, 20_000, 1)
    score = measure(new["y"], model.predict(new))
    assert model.evaluate(new).bound.estimate == pytest.approx(1 - score)
    assert 1 - score < model.bound.upper
    assert model.bound.kind == ("guaranteed" if metric == "f1" else "approximate")
    assert score > measure(new["y"], model.classes_[model.predict_proba(new).argmax(axis=1)])


def test_a_neglected_class_is_named_first_and_is_still_covered(command):
    def hard(n, seed):
        return (
            rows("fraud", n, seed)
            .with_columns(pl.col("column_0") + 1.5 * pl.col("column_3"))
            .drop("column_3", "column_1")
        )

    hard(3_000, 0).write_csv("t.csv")
    printed = command("fit", "t.csv", "--target", "y", "--effort", "fast")[1]
    model, new = hanka.load("t.hanka"), hard(20_000, 1)
    assert model.assessment.notices[0].kind == "rare"
    assert "--metric f1" in messages(model, "rare")
    assert printed.index("hardly ever") < printed.index("Result") < printed.index("lift in the top")
    assert set(model.coverage(0.9).by_class) == {"False", "True"}
    assert model.predict_set(new)[new["y"].to_numpy(), 1].mean() >= 0.9

    found, scores = model.evaluate(new), model.predict_proba(new)[:, 1]
    precision = metrics.average_precision_score(new["y"], scores)
    assert found.metrics["average_precision"] == pytest.approx(precision)
    assert all(low <= found.metrics[name] <= high for name, (low, high) in found.intervals.items())
    row = found.thresholds.row(-3, named=True)
    flagged = scores >= row["threshold"]
    assert row["recall"] == pytest.approx(metrics.recall_score(new["y"], flagged))
    assert row["precision"] == pytest.approx(metrics.precision_score(new["y"], flagged))


def test_a_model_with_any_metric_can_be_pickled():
    model = fit("price", 200, metric="quantile:0.3")
    new = rows("price", 5)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(new), model.predict(new))
