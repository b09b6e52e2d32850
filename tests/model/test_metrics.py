from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as peer
from tables import sealed_rows, threshold

import hanka
from hanka.data.encoded import Encoded, Predictions
from hanka.data.structure import Structure
from hanka.evaluation.assessment import assess
from hanka.evaluation.bound import upper_limit
from hanka.evaluation.held_out import HeldOut
from hanka.losses import softmax
from hanka.tasks.classification import Classification
from hanka.tasks.decision_rules import Rule
from hanka.tasks.metrics import METRICS
from hanka.tasks.regression import Regression

RNG = np.random.default_rng(0)
WEIGHTS = RNG.uniform(0.1, 3, 200)


def measured(task, truth, predicted):
    rows = replace(Encoded.of_arrays(None, truth), structure=Structure(weights=WEIGHTS))
    return assess(Predictions(rows, predicted, "new"), task, None, 0.95).metrics


def test_metrics_for_classes_agree_with_scikit_learn_under_weights_and_ties():
    truth, p = RNG.integers(2, size=200), softmax(RNG.normal(size=(200, 2)).round())
    found = measured(Classification.of("ab", rule=Rule(positive=1)), truth, p)
    assert {name: x for name, x in found.items() if "lift" not in name} == pytest.approx(
        {
            **{
                name: getattr(peer, f"{name}_score")(truth, said, sample_weight=WEIGHTS)
                for name, said in dict.fromkeys(["precision", "recall", "f1"], p.argmax(1)).items()
            },
            "average_precision": peer.average_precision_score(
                truth, p[:, 1], sample_weight=WEIGHTS
            ),
            "error": peer.zero_one_loss(truth, p.argmax(axis=1), sample_weight=WEIGHTS),
            "log_loss": peer.log_loss(truth, p, sample_weight=WEIGHTS),
            "brier": peer.brier_score_loss(truth, p[:, 1], sample_weight=WEIGHTS),
            "auc": peer.roc_auc_score(truth, p[:, 1], sample_weight=WEIGHTS),
        }
    )


def test_metrics_for_numbers_agree_with_scikit_learn():
    truth, z = RNG.normal(size=(2, 200, 1))
    assert measured(Regression.of("y"), truth, z) == pytest.approx(
        {
            "rmse": peer.root_mean_squared_error(truth, z, sample_weight=WEIGHTS),
            "mae": peer.mean_absolute_error(truth, z, sample_weight=WEIGHTS),
            "r2": peer.r2_score(truth, z, sample_weight=WEIGHTS),
        }
    )


@pytest.mark.parametrize("metric", ["error", "log_loss", "brier", "1-auc"])
@pytest.mark.parametrize("tie", ["plain", "weights", "groups", "times"])
def test_bounds_cover_the_loss_of_a_known_model(metric, tie):
    rng = np.random.default_rng(1)

    def draw(units):
        size = 3 if tie in ("groups", "times") else 1  # Rows come in runs of three that err alike.
        truth = rng.integers(2, size=units).repeat(size)
        z = 2 * truth - 1 + 1.2 * rng.normal(size=units).repeat(size)
        ties = {
            "weights": rng.exponential(size=len(z)),
            "groups": np.arange(len(z)) // 3,
            "times": np.arange(len(z)),
        }
        structure = Structure(**{tie: ties[tie]} if tie in ties else {})
        return HeldOut(truth, softmax(np.column_stack([0 * z, z])), structure, "new")

    truth = draw(200_000).estimate(METRICS[metric])
    assert (
        np.mean([upper_limit(METRICS[metric], draw(100), 0.05) >= truth for _ in range(200)])
        >= 0.92
    )


def test_a_class_that_training_never_saw_is_misranked():
    rows = threshold()[0].cast({"y": pl.String})
    model, new = hanka.fit(rows[:1500], "y", metric="auc", learners="logistic"), rows[1500:]
    renamed = (pl.col("y") == "false") & (pl.int_range(1500) % 2 == 0)
    found = model.evaluate(new.with_columns(y=pl.when(renamed).then(pl.lit("new")).otherwise("y")))
    scores = np.where(new.select(renamed).to_series(), 2, model.predict_proba(new)[:, 1])
    assert found.metrics["auc"] == pytest.approx(peer.roc_auc_score(new["y"] == "true", scores))
    assert found.bound.estimate > model.evaluate(new).bound.estimate + 0.3


def test_r2_compares_with_a_mean_whatever_the_metric():
    rows, e = threshold()
    found = hanka.fit(
        rows.with_columns(y=np.exp(e)), "y", metric="mae", learners="ridge"
    ).assessment
    truth, predicted = found.held_out.truth, found.held_out.predicted
    assert found.metrics["r2"] == pytest.approx(peer.r2_score(truth, predicted))
    assert abs(found.metrics["r2"]) < 0.03


def test_the_share_answered_is_weighted_as_every_other_figure_is():
    rows = threshold()[0].with_columns(w=1 + 20 * (pl.col("x").abs() < 0.5))
    model = hanka.fit(rows, "y", weight="w", max_error=0.25, seal=0.5, learners="logistic")
    sealed = rows[sealed_rows(3000, 0.5)]
    answered = [label is not None for label in model.predict(sealed)]
    weighted = np.average(answered, weights=sealed["w"])
    assert model.assessment.metrics["answered"] == pytest.approx(weighted)
    assert weighted < 0.5 * np.mean(answered)
