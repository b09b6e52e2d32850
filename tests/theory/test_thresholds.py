import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from hanka.theory.bounds import clopper_pearson
from hanka.theory.thresholds import conformal_rank, last_shown, trials_needed


@given(st.integers(0, 400), st.floats(0.5, 0.995), st.floats(0.01, 0.3))
def test_the_rank_is_the_least_that_the_binomial_allows(n, coverage, delta):
    allowed = [k for k in range(1, n + 1) if binom.cdf(k - 1, n, coverage) >= 1 - delta]
    assert conformal_rank(n, coverage, delta) == min(allowed, default=None)


def test_the_ranks_score_covers_as_often_as_stated():
    scores = np.sort(np.random.default_rng(0).random((4_000, 200)), axis=1)
    held = scores[:, conformal_rank(200, 0.9, 0.05) - 1] >= 0.9
    assert 0.945 <= held.mean() < 0.99


@given(st.floats(0.001, 0.5))
def test_the_trials_needed_are_the_fewest_that_have_a_rank(limit):
    n = trials_needed(limit, 0.05)
    assert conformal_rank(n, 1 - limit, 0.05) == n
    assert conformal_rank(n - 1, 1 - limit, 0.05) is None


def test_a_level_is_carried_past_claims_that_are_shown_and_no_others():
    levels = {}

    def shows(i, level):
        levels[i] = level
        return i != 2

    assert last_shown(shows, [0, 0.01, 0.02, 0, 0.02, 0]) == 5
    assert levels == pytest.approx({1: 0.01, 2: 0.03, 4: 0.02, 5: 0.02})


def test_false_claims_are_seldom_shown_however_many_are_tried():
    counts = np.random.default_rng(0).binomial(300, 0.1001, (2_000, 5))
    shown = [
        last_shown(lambda i, d, k=k: clopper_pearson(k[i], 300, d) <= 0.1, [0.01] * 5) is not None
        for k in counts
    ]
    assert 0 < np.mean(shown) <= 0.055
