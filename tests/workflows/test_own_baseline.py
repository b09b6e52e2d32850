"""The user's own test rows, folds and estimators, and the leaderboard that compares them."""

import joblib
import numpy as np
import polars as pl
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from tables import customers, messages, shop_for, threshold

import hanka
from hanka.data.examples import read_examples
from hanka.data.training_set import encode
from hanka.options import Options
from hanka.workflows.resources import resolve


def curved(n=300):
    X = np.random.default_rng(0).normal(size=(n, 3))
    return X, 50 + 5 * X[:, 0] + 4 * np.sin(2 * X[:, 1]) + np.random.default_rng(1).normal(size=n)


def folds_of(table, target="y", **given):
    options = resolve(Options(**given))
    training = encode(read_examples(table, target, options, {}), options)
    return [tuple(training.kept[rows] for rows in fold) for fold in training.folds], training


def test_test_rows_take_the_place_of_the_seal(command):
    rows = threshold(3_000)[0]
    rows[:2_400].write_csv("a.csv")
    rows[2_400:].write_csv("b.csv")
    command("fit", "a.csv", "--target", "y", "--test", "b.csv", "--learners", "logistic")
    model = hanka.load("a.hanka")
    assert (model.training.rows, model.bound.n, model.bound.kind) == (2_400, 600, "guaranteed")
    assert model.bound.estimate == np.mean(model.predict("b.csv") != rows["y"][2_400:].to_numpy())
    X, y = rows.drop("y"), rows["y"].to_numpy()
    again = hanka.fit(X[:2_400], y[:2_400], test=(X[2_400:], y[2_400:]), learners="logistic")
    assert again.bound == model.bound
    limited = hanka.fit("a.csv", "y", test="b.csv", positive=True, max_fpr=0.1, learners="logistic")
    assert (limited.training.rows, limited.bound.upper) == (2_400, 0.1)


def test_training_rows_given_as_the_test_do_not_flatter_even_when_rounded():
    rows = threshold(600)[0]
    rounded = rows.with_columns(pl.col("x", "z").round(8))
    model = hanka.fit(rows, "y", test=rounded, learners="knn")
    assert model.bound.upper > 0.25
    assert "same inputs as a training row" in messages(model, "repeats")


def test_test_rows_that_lack_a_column_are_refused():
    rows = threshold(100)[0]
    with pytest.raises(hanka.HankaError, match="needs 'z'"):
        hanka.fit(rows, "y", test=rows.drop("z"))


@pytest.mark.parametrize("splitter", [KFold(4), StratifiedKFold(3), TimeSeriesSplit(3)], ids=str)
def test_a_splitters_folds_are_used_as_they_are(splitter):
    rows = threshold(200)[0]
    for ours, theirs in zip(
        folds_of(rows, folds=splitter)[0], splitter.split(rows, rows["y"]), strict=True
    ):
        assert list(map(set, ours)) == list(map(set, theirs))


def test_a_column_of_folds_is_no_input_and_no_row_tests_twice():
    rows = threshold(200)[0].with_columns(fold=pl.int_range(200) % 4)
    folds, training = folds_of(rows, folds="fold")
    assert [set(test % 4) for _, test in folds] == [{0}, {1}, {2}, {3}]
    assert training.schema.names == ["x", "z"]
    assert len(folds_of(rows, folds=7)[0]) == 7
    tested = np.concatenate(
        [test for _, test in folds_of(rows, folds=ShuffleSplit(8, random_state=0))[0]]
    )
    assert len(tested) == len(set(tested))
    with pytest.raises(hanka.HankaError, match="over 50 folds"):
        folds_of(rows, folds=LeaveOneOut())


def test_given_folds_never_part_a_group_or_learn_from_the_future():
    rows, random = customers(), KFold(3, shuffle=True, random_state=0)
    folds, training = folds_of(rows, group="customer", folds=random)
    assert all(not set(train // 10) & set(test // 10) for train, test in folds)
    assert "were changed" in training.examples.notices[-1].message
    for splitter in (random, KFold(3)):
        folds, _ = folds_of(rows.with_row_index("day"), time="day", folds=splitter)
        assert all(train.max() < test.min() for train, test in folds)


def test_an_estimator_runs_on_the_same_folds_and_is_ranked():
    (X, y), folds = curved(), KFold(5)
    model = hanka.fit(X, y, learners=[LinearRegression(), "splines"], folds=folds)
    board = {row["learner"]: row for row in model.leaderboard.to_dicts()}
    theirs = np.sqrt(np.mean((cross_val_predict(LinearRegression(), X, y, cv=folds) - y) ** 2))
    assert board["LinearRegression"]["loss"] == pytest.approx(theirs, rel=1e-5)
    assert board["LinearRegression"]["worse"]
    assert not board["splines"]["worse"]
    assert board["splines"]["weight"] > 0.8
    assert min(board["splines"]["bytes"], board["splines"]["seconds"]) > 0
    assert model.leaderboard["loss"].is_sorted()


def test_a_blend_that_has_an_estimator_refuses_a_model_file_and_gives_the_way_out(tmp_path):
    X, y = curved()
    model = hanka.fit(X, y, learners=[GradientBoostingRegressor(), "ridge"])
    with pytest.raises(
        hanka.HankaError, match=r"'GradientBoostingRegressor', which is code.*joblib"
    ):
        model.save(tmp_path / "m")
    assert not list(tmp_path.iterdir())
    joblib.dump(model, tmp_path / "m")
    assert np.array_equal(joblib.load(tmp_path / "m").predict(X), model.predict(X))


def test_estimators_get_the_users_columns_and_units():
    known = OneHotEncoder(categories=[["Kyoto", "Osaka", "東京"]])
    columns = make_column_transformer((known, ["city"]), ("passthrough", ["age"]))
    learners = [make_pipeline(columns, LogisticRegression(max_iter=500)), LinearSVC(), "default"]
    model = hanka.fit(shop_for("buys", 300), "buys", learners=learners, effort="fast")
    assert not messages(model, "learner")
    assert {"LogisticRegression", "LinearSVC", "boosting"} <= set(model.leaderboard["learner"])

    X, y = curved()
    for metric in ("poisson", "mape", "rmsle", None):
        alone = hanka.fit(X, y, learners=PoissonRegressor(), metric=metric)
        assert alone.predict(X) == pytest.approx(PoissonRegressor().fit(X, y).predict(X), rel=1e-3)


@pytest.mark.parametrize("labels", [("bad", "good"), (1, 2)])
def test_an_estimators_class_weights_are_keyed_by_label(labels):
    X, y = curved(100)
    y = np.where(y < 50, *labels)
    wary = LogisticRegression(class_weight={labels[0]: 5, labels[1]: 1})
    ours = hanka.fit(X, y, learners=wary).predict_proba(X)
    assert ours == pytest.approx(wary.fit(X, y).predict_proba(X), abs=1e-3)


def test_show_has_the_leaderboard(command, regressor):
    regressor.save("m.hanka")
    assert "worse than the best" in command("show", "m.hanka")[1]
    assert (
        hanka.load("m.hanka")
        .leaderboard.drop("seconds")
        .equals(regressor.leaderboard.drop("seconds"))
    )


def test_the_estimators_take_the_options_and_routed_groups():
    rows = threshold(900)[0]
    X, y = rows.drop("y").to_numpy(), np.where(rows["y"], "A", "a")
    wary = hanka.Classifier(learners="logistic", cost={"a": 9}, positive="A", monotone=[1, 0])
    assert (wary.fit(X, y).predict(X) == "a").mean() > 0.7
    assert None in hanka.Classifier(learners="logistic", max_error=0.22).fit(X, y).predict(X)

    years = np.random.default_rng(0).uniform(0.5, 1, (900, 1))
    model = hanka.Regressor(learners="ridge", exposure=2).fit(np.hstack([X, years]), rows["y"])
    assert model.bound_.metric == "poisson"

    routed = {"groups": np.arange(900) // 3, "sample_weight": years[:, 0]}
    with sklearn.config_context(enable_metadata_routing=True):
        inner = hanka.Classifier(learners="logistic").set_fit_request(sample_weight=True)
        inner.set_score_request(sample_weight=False)
        found = cross_validate(inner, X, y, cv=GroupKFold(2), params=routed, return_estimator=True)
    assert found["estimator"][0].bound_.unit == "groups"
    assert found["estimator"][0].model_.schema.design.weight


def test_a_printed_tree_states_the_decision():
    rows = threshold(1_500)[0]
    model = hanka.fit(rows, "y", cost={True: 6}, learners="id3")
    rules = model.explain().table
    assert rules.filter("then")["probability"].min() < 0.5
    assert rules.filter("then")["share"].sum() == pytest.approx(
        model.predict(rows).mean(), abs=0.03
    )


def test_reasons_have_the_rows_own_values_and_are_steady(classifier):
    rows = shop_for("buys", 200, seed=1)
    found = classifier.predict_table(rows, reasons=2)
    by_city = (found["reason 1"] == "city").fill_null(False)
    assert found.filter(by_city)["value 1"].equals(rows.filter(by_city)["city"])
    nearly = classifier.predict_table(rows.with_columns(pl.col("income") * 1.01), reasons=2)
    assert by_city.any()
    assert (found["reason 1"] == nearly["reason 1"]).mean() > 0.95


def test_a_class_of_one_row_is_no_suspect():
    x = np.random.default_rng(0).normal(size=120) + np.repeat([0, 3], 60)
    rows = {"x": [*x, 9], "y": ["a"] * 60 + ["b"] * 60 + ["c"]}
    with pytest.warns(hanka.HankaWarning, match="'c' are not listed"):
        found = hanka.suggest(hanka.fit(rows, "y", effort="fast"), rows, suspect=True)
    assert "c" not in found["y"]
