import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import quad
from scipy.signal import lfilter

from hanka.theory import bounds


@given(st.integers(1, 5000), st.floats(0, 1), st.floats(0.001, 0.4))
def test_clopper_pearson_is_the_rate_at_which_so_few_errors_have_probability_delta(n, share, delta):
    errors = min(int(share * n), n - 1)
    upper = bounds.clopper_pearson(errors, n, delta)
    assert stats.binom.cdf(errors, n, upper) == pytest.approx(delta, rel=1e-6)


@pytest.mark.parametrize("n", [10, 300])
def test_clopper_pearson_covers_every_rate_exactly(n):
    uppers = np.array([bounds.clopper_pearson(k, n, 0.05) for k in range(n + 1)])
    for rate in np.linspace(0.001, 0.999, 99):
        assert stats.binom.pmf(np.arange(n + 1), n, rate)[uppers >= rate].sum() >= 0.95


@pytest.mark.parametrize(("a", "b"), [(2, 8), (0.05, 1), (0.5, 0.5)])
def test_betting_covers_even_when_the_losses_are_sorted(a, b):
    draws = np.sort(np.random.default_rng(0).beta(a, b, size=(300, 60)))
    assert np.mean([bounds.betting(x, 0.05) >= a / (a + b) for x in draws]) >= 0.95


def test_betting_is_tighter_than_hoeffding():
    x = np.random.default_rng(0).beta(2, 8, 1000)
    assert x.mean() < bounds.betting(x, 0.05) < x.mean() + 0.5 * np.sqrt(np.log(20) / 2000)


def test_bootstrap_covers_squared_normal_errors():
    draws = np.random.default_rng(0).normal(size=(400, 80)) ** 2
    assert np.mean([bounds.bootstrap_t(x, np.ones(80), 0.05) >= 1 for x in draws]) >= 0.93


def test_halls_formula_agrees_with_resampling(monkeypatch):
    x, w = np.random.default_rng(0).exponential(size=(2, 3000))
    formula = bounds.bootstrap_t(x**2, w, 0.05)
    monkeypatch.setattr(bounds, "_MOST_TO_RESAMPLE", 10_000)
    mean = np.average(x**2, weights=w)
    assert formula - mean == pytest.approx(bounds.bootstrap_t(x**2, w, 0.05) - mean, rel=0.12)


def test_student_agrees_with_scipy():
    x = np.random.default_rng(0).normal(size=30)
    expected = stats.ttest_1samp(x, 0, alternative="less").confidence_interval(0.95).high
    assert bounds.student(x, np.ones(30), 0.05) == pytest.approx(expected)


@pytest.mark.parametrize("persistence", [0, 0.5, 0.9])
def test_the_autocorrelation_time_of_an_autoregression(persistence):
    noise = np.random.default_rng(0).normal(size=50_000)
    series, exact = lfilter([1], [1, -persistence], noise), (1 + persistence) / (1 - persistence)
    assert bounds.autocorrelation_time(series) == pytest.approx(exact, rel=0.15)


@pytest.mark.parametrize("wanders", [False, True])
def test_the_next_window_is_within_its_limit(wanders):
    logs = np.random.default_rng(0).normal(0, 0.2, (2_000, 6))
    means = np.exp(logs.cumsum(axis=1) if wanders else logs)
    assert np.mean([row[-1] <= bounds.next_window(row[:-1], 0.05) for row in means]) >= 0.92


@pytest.mark.parametrize("index", [0.3, 1.0])
def test_hills_estimate_and_the_unseen_tail_of_paretos_law(index):
    values = np.random.default_rng(0).random(100_000) ** -index
    assert bounds.tail_index(values, 2_000) == pytest.approx(index, rel=0.05)
    exact = quad(lambda p: p**-index, 1 / 2_000_000, 1 / 100_000)[0]
    assert bounds.unseen_tail(values, 2_000, index) == pytest.approx(exact, rel=0.05)
