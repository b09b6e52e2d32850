"""Every sweep against refitting with scikit-learn at each value."""

from itertools import product

import numpy as np
import pytest
import scipy
from sklearn import model_selection as selection
from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import BayesianRidge, LogisticRegression, Perceptron, Ridge
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import hanka
from hanka.classic import path_losses

RNG = np.random.default_rng(0)
X = RNG.normal(1, [1, 2, 0.5], (150, 3))
NUMBER = X[:, 0] - np.sin(X[:, 1]) + RNG.normal(0, 0.4, 150)
TWO, THREE = np.where(NUMBER > 1, "b", "a"), np.digitize(NUMBER, [0.3, 1.4])
COUNTS = RNG.poisson(RNG.random((3, 40))[THREE] ** 3).astype(float)
SPARSE = scipy.sparse.csr_array(COUNTS)
SCORING = {"mse": "neg_mean_squared_error", "mae": "neg_mean_absolute_error", "error": "accuracy",
           "log_loss": "neg_log_loss", "auc": "roc_auc"}  # fmt: skip


def kernel_ridge(penalty):
    peer = KernelRidge(alpha=penalty, kernel="rbf", gamma=0.2)
    return TransformedTargetRegressor(peer, transformer=StandardScaler(with_std=False))


def polynomial(setting):
    return make_pipeline(
        PolynomialFeatures(setting[0], include_bias=False), Ridge(setting[1], solver="svd")
    )


def logistic(penalty):
    return LogisticRegression(C=1 / penalty, solver="newton-cg", tol=1e-10)


def exact_ridge(penalty):
    return Ridge(penalty, tol=1e-12)


CASES = {
    "ridge": ("ridge", X, NUMBER, [0.1, 100, 3], "mse", exact_ridge, {}),
    "ridge by rows": ("ridge", X, NUMBER, [0.1, 100], "mae", exact_ridge, {}),
    "ridge, unlike scales": (
        "ridge",
        X * [1e-3, 1e4, 1],
        NUMBER,
        [1e-6, 1],
        "mse",
        exact_ridge,
        {},
    ),
    "sparse ridge": ("ridge", SPARSE, NUMBER, [0.01, 100, 3], "mse", exact_ridge, {}),
    "polynomial": ("polynomial", X, NUMBER, list(product([1, 3], [0, 5])), "mse", polynomial, {}),
    "kernel": ("kernel", X, NUMBER, [1e-4, 0.01, 0.3, 30], "mse", kernel_ridge, {"gamma": 0.2}),
    "logistic": ("logistic", X, TWO, [0.1, 30, 2], "log_loss", logistic, {}),
    "logistic by auc": ("logistic", X, TWO, [0.1, 30], "auc", logistic, {}),
    "softmax": ("logistic", X, THREE, [0.1, 30], "log_loss", logistic, {}),
    "sparse softmax": ("logistic", SPARSE, THREE, [1, 30], "log_loss", logistic, {}),
    "svm": (
        "svm",
        X,
        THREE,
        [1, 30],
        "error",
        lambda p: LinearSVC(C=1 / p, intercept_scaling=1e3, tol=1e-10),
        {},
    ),
    "kernel svm": (
        "kernel_svm",
        X,
        TWO,
        [0.1, 3],
        "error",
        lambda p: SVC(C=1 / p, gamma=0.2),
        {"gamma": 0.2},
    ),
    "perceptron": (
        "perceptron",
        X,
        TWO,
        [1, 5],
        "error",
        lambda n: Perceptron(max_iter=n, tol=None, shuffle=False),
        {"shuffle": False},
    ),
    "knn": ("knn", X, THREE, [1, 2, 8, 30], "error", KNeighborsClassifier, {}),
    "knn of two": ("knn", X, TWO, [2, 4], "error", KNeighborsClassifier, {}),
    "knn of numbers": ("knn", X, NUMBER, [9, 1], "mse", KNeighborsRegressor, {}),
    "normal bayes": ("naive_bayes", X, THREE, [0], "log_loss", lambda _: GaussianNB(), {}),
    "word bayes": (
        "naive_bayes",
        SPARSE,
        THREE,
        [0.3, 2],
        "log_loss",
        lambda a: MultinomialNB(alpha=a),
        {},
    ),
    "count bayes": (
        "naive_bayes",
        COUNTS,
        TWO,
        [0.1, 2],
        "log_loss",
        lambda a: MultinomialNB(alpha=a),
        {"kind": "counts"},
    ),
    "level bayes": (
        "naive_bayes",
        (X > 1) * 1.0,
        THREE,
        [0.1, 2],
        "log_loss",
        lambda a: CategoricalNB(alpha=a),
        {"kind": "categories"},
    ),
    "id3": (
        "id3",
        X,
        THREE,
        [1, 2],
        "error",
        lambda d: DecisionTreeClassifier(criterion="entropy", max_depth=d),
        {},
    ),
    "id3 of numbers": (
        "id3",
        X,
        NUMBER,
        [2, 1],
        "mse",
        lambda d: DecisionTreeRegressor(max_depth=d),
        {},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_losses_and_model_equal_scikit_learns(case, monkeypatch):
    monkeypatch.setattr(path_losses, "_SCORES_AT_ONCE", 50)
    learner, X, y, values, metric, peer, options = CASES[case]
    found = hanka.sweep(X, y, learner, values, cv=3, metric=metric, **options)
    for i, value in enumerate(values):
        scores = selection.cross_validate(
            peer(value), X, y, cv=3, scoring=SCORING[metric], return_train_score=True
        )
        for part, ours in (("test", found.test_loss), ("train", found.train_loss)):
            theirs = (metric in ("error", "auc")) - scores[f"{part}_score"].mean()
            assert ours[i] == pytest.approx(theirs, rel=1e-3, abs=1e-9)
    assert found.best == values[found.test_loss.argmin()]
    expected = peer(found.best).fit(X, y).predict(X)
    assert found.model.predict(X) == (
        pytest.approx(expected, abs=1e-4) if y is NUMBER else pytest.approx(expected)
    )


@pytest.mark.parametrize(
    "cv",
    [selection.LeaveOneOut(), selection.ShuffleSplit(7, random_state=0),
     selection.TimeSeriesSplit(4),
     selection.GroupKFold(3), selection.RepeatedKFold(n_splits=3, n_repeats=8, random_state=0)],
    ids=type,
)  # fmt: skip
def test_any_splitter_and_weights(cv):
    groups, weights = np.arange(150) // 7, RNG.uniform(0.2, 3, 150)
    groups = groups if isinstance(cv, selection.GroupKFold) else None
    found = hanka.sweep(X, NUMBER, values=[4], cv=cv, groups=groups, sample_weight=weights)
    for (train, test), [loss] in zip(cv.split(X, groups=groups), found.split_loss, strict=True):
        errors = (
            Ridge(4).fit(X[train], NUMBER[train], weights[train]).predict(X[test]) - NUMBER[test]
        )
        assert loss == pytest.approx(np.average(errors**2, weights=weights[test]), abs=1e-9)


def test_the_evidence_and_the_band_equal_scikit_learns():
    model = hanka.sweep(X, NUMBER, "bayesian").model
    mean, spread = BayesianRidge(tol=1e-10).fit(X, NUMBER).predict(X, return_std=True)
    low, high = model.band(X)
    assert model.predict(X) == pytest.approx(mean, abs=1e-3)
    assert (high - low) / 2 == pytest.approx(1.96 * spread, rel=0.03)


def test_a_regressor_gives_calibrated_odds_without_changing_its_decisions():
    found = hanka.sweep(X, THREE, "ridge", [1], metric="log_loss")
    outputs = Ridge(1).fit(X, np.eye(3)[THREE]).predict(X)
    assert (found.model.predict(X) == outputs.argmax(axis=1)).all()
    assert found.test_loss[0] < -np.log(hanka.softmax(outputs)[np.arange(150), THREE]).mean() - 0.1


def test_a_vector_target_is_judged_by_its_squared_norm():
    both = hanka.sweep(X, np.column_stack([NUMBER, X[:, 0] ** 2]), values=[1, 50])
    apart = [hanka.sweep(X, y, values=[1, 50]).test_loss for y in (NUMBER, X[:, 0] ** 2)]
    assert both.test_loss == pytest.approx(sum(apart))
    assert both.model.predict(X).shape == (150, 2)


def test_it_plots_both_losses():
    found = hanka.sweep(X, NUMBER, "knn", [1, 3, 9])
    train, test, _ = found.plot().axes[0].lines
    assert (train.get_ydata() == found.train_loss).all()
    assert (test.get_ydata() == found.test_loss).all()


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((X, NUMBER[1:]), {}, "150 rows, but 149"),
        ((X * np.nan, NUMBER), {}, "holds a blank"),
        ((X, NUMBER, "knn", [0]), {}, "whole numbers of 1 or more"),
        ((X, NUMBER, "ridge", []), {}, "numbers of 0 or more"),
        ((X, NUMBER, "rigde"), {}, "Did you mean 'ridge'"),
        ((X, NUMBER), {"gamma": 1}, "no option 'gamma'"),
        ((X, NUMBER), {"cv": 151}, "Cannot split"),
        ((X, TWO, "naive_bayes"), {"kind": "counts"}, "count is negative"),
        ((np.ones((50, 500)), np.arange(50.0), "polynomial", [3]), {}, "21,084,251 terms"),
        ((np.ones(200_000), np.arange(200_000.0), "kernel"), {}, "320.0 GB"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, options, message):
    with pytest.raises(hanka.HankaError, match=message):
        hanka.sweep(*arguments, **options)
