from functools import cache

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import lsq_linear
from tables import dataset

import hanka
from hanka.data.examples import read_examples
from hanka.data.training_set import encode
from hanka.learners.family import Budget
from hanka.learners.monotone_linear import signed_weights
from hanka.options import Options
from hanka.selection.portfolio import plan_search
from hanka.selection.preprocessor import Preprocessor

DIRECTIONS = {"up": 1, "down": -1}
CASES = {
    "numbers": ("y", {}),
    "classes": ("class", {}),
    "first class": ("class", {"positive": "a", "effort": "fast"}),
    "counts": ("count", {"metric": "poisson"}),
    "quantile": ("y", {"metric": "quantile:0.8", "effort": "fast"}),
    "logistic": ("class", {"learners": "logistic"}),
}


def table(target, n=450, seed=0):
    """The truth waves, so that every learner is tempted to go against the directions."""
    rng = np.random.default_rng(seed)
    up, down, other = rng.normal(size=(3, n))
    kind, down = rng.choice(list("pqrstuvwxyz"), n), (down + 0.7 * up).round()
    signal = up + np.sin(4 * up) - 0.3 * down + up * other + (kind < "s") * down + other**2
    signal += rng.normal(0, 0.3, n)
    targets = {
        "y": np.exp(signal / 2),
        "class": np.where(signal > 1, "b", "a"),
        "count": rng.poisson(np.exp(signal / 3)),
    }
    up[rng.random(n) < 0.05] = np.nan
    return pl.DataFrame(
        {"up": up, "down": down, "other": other, "kind": kind, "t": targets[target]}
    )


@cache
def fitted(case):
    target, options = CASES[case]
    return hanka.fit(table(target), "t", monotone=DIRECTIONS, **options)


@pytest.mark.filterwarnings("ignore::hanka.HankaWarning")
@pytest.mark.xdist_group("monotone")
@pytest.mark.parametrize("case", CASES)
@settings(max_examples=15)
@given(st.integers(0, 99), st.sampled_from(list(DIRECTIONS)), st.floats(-6, 6), st.floats(0, 4))
def test_no_step_goes_against_a_direction(case, seed, name, start, step):
    model, rows = fitted(case), table("y", 40, seed)
    predict = model.predict if model.task == "regression" else model.predict_proba
    before, after = (predict(rows.with_columns(**{name: x})) for x in (start, start + step))
    moved = (after - before).reshape(40, -1)[:, 0 if case == "first class" else -1]
    assert (DIRECTIONS[name] * moved >= -1e-12).all()


@pytest.mark.parametrize("target", ["y", "class"])
def test_every_family_of_the_portfolio_keeps_to_them_by_itself(target):
    options = Options(monotone=DIRECTIONS)
    training = encode(read_examples(table(target), "t", options, {}), options)
    preprocessor = Preprocessor.fit(training.dataset, True)
    data, inputs = (
        preprocessor(training.dataset),
        training.dataset.inputs.take(np.arange(2_000) // 50),
    )
    for name, family in plan_search(training, options).families.items():
        setting = {"kernel": 0.1, "forest": 4}.get(family.name, 50)
        predictor = family.fit(data, np.arange(len(data)), setting, Budget())
        for j, direction in enumerate(DIRECTIONS.values()):
            moved = inputs.take(np.arange(2_000))
            moved.values[:, j] = np.tile(np.linspace(-4, 4, 50), 40)
            steps = direction * np.diff(
                predictor.scores(preprocessor.contrasts(moved)).reshape(40, 50)
            )
            assert steps.min() >= -1e-12, name
            assert j or steps.max() > 0, name


def test_signed_weights_equal_bounded_least_squares():
    data, signs = dataset("numbers"), np.array([-1, -1, 0, 0])
    X = np.nan_to_num(data.inputs.values)
    [W] = signed_weights(X, signs, data, np.arange(len(X)), data.loss, [1e-6], Budget())
    A, upper = np.column_stack([X, np.ones(len(X))]), [0, 0, np.inf, np.inf, np.inf]
    assert W[:, 0] == pytest.approx(lsq_linear(A, data.y[:, 0], (-np.inf, upper)).x, abs=1e-3)


def test_the_command_states_the_directions_and_the_file_keeps_them(command):
    table("class", 200).write_csv("t.csv")
    command("fit", "t.csv", "--target", "t", "--monotone", "up=1,down=-1", "--effort", "fast")
    assert "The probability of 'b' never rises as 'down' rises" in command("show", "t.hanka")[1]


@pytest.mark.parametrize(
    ("target", "options", "said"),
    [
        ("y", {"monotone": {"up": 2}}, "such as income=1"),
        ("y", {"monotone": {"kind": 1}}, "'kind' should hold numbers"),
        ("y", {"monotone": {"up": 1}, "ignore": "up"}, "'up' is not one"),
        ("y", {"monotone": {"upp": 1}}, "no column 'upp'"),
        ("y", {"monotone": {"up": 1}, "learners": "knn"}, "cannot keep to --monotone"),
        ("count", {"monotone": {"up": 1}, "task": "classification"}, "numbers or two classes"),
    ],
)
def test_a_mistake_is_named(target, options, said):
    with pytest.raises(hanka.HankaError, match=said):
        hanka.fit(table(target, 100), "t", **options)
