import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import shop_for

import hanka


@parametrize_with_checks([hanka.Classifier(), hanka.Regressor()])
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
