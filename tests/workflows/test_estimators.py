import threading

import numpy as np
import pytest
import threadpoolctl
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import shop_for

import hanka
from hanka.learners.linear import Linear


@parametrize_with_checks([hanka.Classifier(effort="fast"), hanka.Regressor(effort="fast")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_frame_of_mixed_columns_is_cross_validated():
    rows = shop_for("buys").to_pandas()
    assert (
        cross_val_score(
            hanka.Classifier(effort="fast"), rows.drop(columns="buys"), rows["buys"], cv=2
        ).min()
        > 0.8
    )


def test_columns_may_be_named_like_the_target_and_groups_count():
    rows = shop_for("spend").rename({"age": "y", "income": "group"})
    estimator = hanka.Regressor(effort="fast").fit(
        rows.drop("spend"), rows["spend"], groups=np.arange(200) // 4
    )
    assert (estimator.bound_.n, estimator.bound_.unit) == (50, "groups")
    assert estimator.score(rows.drop("spend"), rows["spend"]) == pytest.approx(0.95, abs=0.05)


@pytest.mark.parametrize("when", ["fit", "afterwards"])
def test_an_estimator_predicts_within_its_cores(when, monkeypatch):
    X, seen, scores = np.random.default_rng(0).normal(size=(12_000, 2)), set(), Linear.scores
    estimator = hanka.Regressor(learners="ridge", n_jobs=1 if when == "fit" else None)
    estimator.fit(X[:200], X[:200, 0]).set_params(n_jobs=1)

    def watched(self, inputs):
        pools = (p for p in threadpoolctl.threadpool_info() if p["user_api"] == "blas")
        seen.update((threading.get_ident(), pool["num_threads"]) for pool in pools)
        return scores(self, inputs)

    monkeypatch.setattr(Linear, "scores", watched)
    estimator.predict(X)
    assert seen == {(threading.get_ident(), 1)}
