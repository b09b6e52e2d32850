"""What is printed of a model is what the model does."""

import json
from itertools import combinations_with_replacement

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVR
from tables import shop_for

import hanka
from hanka.learners.registry import FAMILIES


def value_of(term, rows):
    if term == "(constant)":
        return np.ones(len(rows))
    if " * " in term:
        return np.prod([value_of(factor, rows) for factor in term.split(" * ")], axis=0)
    if "^" in term:
        return value_of(term.split("^")[0], rows) ** int(term.split("^")[1])
    name, _, level = term.partition(" is ")
    return (rows[name].str.to_lowercase() == level if level else rows[name]).cast(float).to_numpy()


@pytest.mark.parametrize(
    "learner", ["ridge", "bayesian", "polynomial", "logistic", "svm", "perceptron"]
)
def test_the_weights_by_name_give_the_predictions(learner):
    target = "buys" if FAMILIES[learner].needs_classes else "spend"
    rows = shop_for(target).drop("joined").drop_nulls()
    model = hanka.fit(rows, target, learners=learner)
    z = sum(weight * value_of(term, rows) for term, _, weight in model.explain().table.rows())
    expected = model.predict(rows) if target == "spend" else model.predict_proba(rows)[:, 1]
    assert (z if target == "spend" else 0.5 + np.tanh(z / 2) / 2) == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.parametrize("learner", [name for name, f in FAMILIES.items() if f.textbook])
def test_each_learner_fits_saves_and_shows(learner, command):
    rows = shop_for("tier", 150)
    (rows.drop("joined") if learner == "polynomial" else rows).write_csv("t.csv")
    status, out, _ = command("fit", "t.csv", "--target", "tier", "--learners", learner, "--json")
    assert status == 0
    assert json.loads(out)["bound"]["upper"] > json.loads(out)["bound"]["estimate"]
    status, out, _ = command("show", "t.hanka")
    assert f"{learner} 100%" in out
    assert ("age" in out.replace("averaged", "").split("Blend")[1]) == (
        hanka.load("t.hanka").explain() is not None
    )


def test_id3_finds_a_planted_tree_and_prunes_the_noise():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(
        {
            "sky": rng.choice(["sun", "cloud", "rain"], 1500),
            "wet": rng.integers(100, size=1500),
            "noise": rng.random(1500),
        }
    )
    play = ((rows["sky"] == "cloud") | ((rows["sky"] == "sun") & (rows["wet"] < 70))).to_numpy()
    model = hanka.fit(
        rows.with_columns(play=play ^ (rng.random(1500) < 0.03)), "play", learners="id3"
    )
    assert dict(model.explain().table.select("if", "then").rows()) == {
        "sky is cloud": True,
        "sky is rain": False,
        "sky is sun and wet ≤ 69.5": True,
        "sky is sun and wet > 69.5": False,
    }


def test_the_perceptron_keeps_within_novikoffs_bound():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    X = X[abs(X[:, 0]) > 0.2]
    model = hanka.sweep(X, X[:, 0] > 0, "perceptron", [100]).model
    assert 0 < model.predictor.mistakes <= 3 / 0.2**2
    assert (model.predict(X) == (X[:, 0] > 0)).all()


def test_the_averaged_perceptron_is_the_mean_of_every_step():
    rng = np.random.default_rng(0)
    X, signs = rng.normal(size=(30, 2)), rng.choice([-1, 1], 30)
    history = [np.zeros(3)]
    for x, s in [*zip(np.column_stack([X, np.ones(30)]), signs, strict=True)] * 3:
        history.append(history[-1] + s * x * (s * x @ history[-1] <= 0))
    model = hanka.sweep(X, signs, "averaged_perceptron", [3], cv=2, shuffle=False).model
    assert model.predictor.weights[:, 0] == pytest.approx(np.mean(history[1:], axis=0))


def planted(n, seed):
    rng = np.random.default_rng(seed)
    rows = pl.DataFrame({"a": rng.random(n), "b": rng.random(n)})
    truth = ((rows["a"] > 0.3) & (rows["b"] <= 0.6)).to_numpy()
    return rows.with_columns(y=truth ^ (rng.random(n) < 0.2))


GRID = {"a": [0.1, 0.3, 0.5, 0.8], "b": [0.2, 0.6, 0.9]}


def test_rules_find_the_least_error_of_their_class_and_count_it():
    rows = planted(300, 0)
    X, y = rows.drop("y"), rows["y"].to_numpy()
    above = [(X[name] > cut).to_numpy() for name, cuts in GRID.items() for cut in cuts]
    pairs = combinations_with_replacement([*above, *(~c for c in above)], 2)
    guesses = [c & d for c, d in pairs]
    guesses += [~guess for guess in guesses] + [y & False, y | True]
    slow = hanka.best_rule([lambda _, guess=guess: guess for guess in guesses], X, y)
    model = hanka.fit(rows, "y", learners=hanka.Rules(GRID))
    assert (model.bound.estimate, model.bound.upper) == (slow.bound.estimate, slow.bound.upper)
    assert (model.bound.kind, model.training.sealed) == ("guaranteed", 0)
    assert model.explain().table["if"].to_list() == ["a > 0.3 and b ≤ 0.6", "otherwise"]


def test_the_finite_class_bound_covers_even_random_labels():
    rng = np.random.default_rng(99)
    for seed in range(10):
        rows = planted(60, seed).with_columns(
            y=rng.random(60) < 0.5, level=rng.choice(list("abcdefgh"), 60)
        )
        assert hanka.fit(rows, "y", learners="rules").bound.upper > 0.5


def test_a_grid_on_the_command_line(command):
    planted(400, 0).write_csv("t.csv")
    _, out, _ = command(
        "fit", "t.csv", "--target", "y", "--grid", "a=0:1:0.1", "--grid", "b=0:1:0.2"
    )
    assert "if a > 0.3 and b ≤ 0.6: 'True'" in out
    assert (
        "Unknown column of numbers 'c'"
        in command("fit", "t.csv", "--target", "y", "--grid", "c=0:1:1")[2]
    )


@pytest.mark.parametrize("regressor", [LinearRegression(), SVR()], ids=type)
def test_any_regressor_classifies_with_a_fitted_temperature(regressor):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 3))
    y = (2 * X + rng.gumbel(size=X.shape)).argmax(axis=1)
    model = hanka.OneHotClassifier(regressor).fit(X[:600], y[:600])
    p, outputs = model.predict_proba(X[600:]), model.regressor_.predict(X[600:])
    assert p.max(axis=1).mean() == pytest.approx(model.score(X[600:], y[600:]), abs=0.06)
    assert model.outputs_of(p) == pytest.approx(
        outputs + (1 - outputs.sum(axis=1, keepdims=True)) / 3
    )


@pytest.mark.parametrize(
    ("learner", "target"),
    [("logistic", "buys"), ("svm", "tier"), ("perceptron", "buys"), ("ridge", "spend")],
)
def test_batches_learn_about_as_well_as_the_whole_table(learner, target, tmp_path):
    rows, new = shop_for(target, 6000), shop_for(target, 3000, seed=1)
    hanka.fit_batches(rows.iter_slices(700), target, learner).save(tmp_path / "m.hanka")
    model = hanka.load(tmp_path / "m.hanka")
    whole = hanka.fit(rows, target, learners=learner)
    loss = model.evaluate(new).bound.estimate
    assert loss < 1.3 * whole.evaluate(new).bound.estimate
    assert loss < 1.05 * model.bound.upper
    assert model.training.rows + model.bound.n == 6000
