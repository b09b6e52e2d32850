import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.preprocessing import PolynomialFeatures

import hanka
from hanka.classic.degree_selection import Problem
from hanka.learners.polynomial import Basis


def sine(n, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random(n)
    return x, np.sin(2 * np.pi * x) + rng.normal(0, 0.3, n)


@pytest.mark.parametrize("inputs", [1, 3])
def test_coefficients_equal_ridge_on_plain_powers(inputs):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(2, 1, (60, inputs)), rng.normal(size=(60, 2))
    peer = Ridge(0.3, solver="svd").fit(
        PolynomialFeatures(3, include_bias=False).fit_transform(X), Y
    )
    assert hanka.polyfit(X, Y, 3, 0.3).coefficients == pytest.approx(
        np.vstack([peer.intercept_, peer.coef_.T]), abs=1e-8
    )


def test_an_ill_conditioned_polynomial_keeps_its_digits():
    x = np.arange(-90.0, -30)  # Every value is a whole number that a float holds exactly.
    assert hanka.polyfit(x, sum(x**p for p in range(7)), 6).coefficients == pytest.approx(
        1, rel=1e-4
    )


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6))
def test_an_exact_polynomial_is_found_with_its_own_degree(coefficients):
    x = np.linspace(-2, 3, 25)
    found = hanka.polyfit(x, np.polynomial.Polynomial(coefficients)(x))
    assert found.coefficients == pytest.approx(coefficients, rel=1e-8)


def test_leave_one_out_equals_refitting_without_each_row():
    x, y = sine(12)
    degrees, penalties = np.array([0, 2, 5]), np.array([0, 1e-3, 2])
    _, [fast] = Problem(Basis.fit(x[:, None], 5), x[:, None], y[:, None], False).errors(
        degrees, penalties
    )
    for (i, j), total in np.ndenumerate(fast):
        fits = (
            hanka.polyfit(np.delete(x, r), np.delete(y, r), degrees[j], penalties[i])
            for r in range(12)
        )
        assert total == pytest.approx(
            sum((fit.predict(x[r]).item() - y[r]) ** 2 for r, fit in enumerate(fits)), rel=1e-6
        )


def test_the_evidence_equals_the_marginal_likelihood():
    x, y = sine(15)
    degrees, penalties = np.array([1, 3, 6]), np.array([1e-4, 0.5])
    fast = Problem(Basis.fit(x[:, None], 6), x[:, None], y[:, None], False).evidence(
        degrees, penalties
    )
    slow = np.empty_like(fast)
    for i, j in np.ndindex(slow.shape):
        powers = x[:, None] ** np.arange(1, degrees[j] + 1)
        powers, centred = powers - powers.mean(axis=0), y - y.mean()
        C = np.eye(15) + powers @ powers.T / penalties[i]
        slow[i, j] = (
            -7 * np.log(centred @ np.linalg.solve(C, centred)) - np.linalg.slogdet(C)[1] / 2
        )
    assert fast - fast[0, 0] == pytest.approx(slow - slow[0, 0], abs=1e-6)


@pytest.mark.parametrize("select", ["loo", "evidence"])
def test_the_band_and_the_bound_cover(select):
    new_x, new_y = sine(2000, seed=999)
    inside, covered = [], []
    for seed in range(40):
        fit = hanka.polyfit(*sine(60, seed), select=select)
        low, high = fit.band(new_x, 0.9)
        inside.append(np.mean((low < new_y) & (new_y < high)))
        covered.append(np.sqrt(np.mean((fit.predict(new_x) - new_y) ** 2)) <= fit.bound.upper)
    assert np.mean(inside) == pytest.approx(0.9, abs=0.025)
    assert np.mean(covered) >= 0.9


def test_with_standardise_the_units_do_not_matter():
    x, y = sine(30)
    plain, years = (
        hanka.polyfit(v, y, 5, 0.1, standardise=True).predict(v) for v in (x, 1990 + 30 * x)
    )
    assert plain == pytest.approx(years, abs=1e-8)


def test_the_printed_formula_reproduces_the_curve():
    x, y = sine(40)
    fit = hanka.polyfit(x := 1990 + 30 * x, y, 4)
    assert eval(fit.formula[4:].replace("^", "**"), {"x": x}) == pytest.approx(
        fit.predict(x), abs=1e-2
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [({"degree": 10}, "do not settle"), ({"degree": 10**9}, "at most 30"),
     ({"degree": 1.5}, "whole number"), ({"penalty": -1}, "0 or more")],
)  # fmt: skip
def test_what_cannot_be_fitted_is_refused(options, message):
    with pytest.raises(hanka.HankaError, match=message):
        hanka.polyfit(*sine(10), **options)


def test_the_command_prints_the_formula_and_draws(command, tmp_path):
    x = np.arange(9.0)
    pl.DataFrame({"量 $x$": [*x, None], "a": [*(1 + 2 * x), 0], "b": [*(x * x), 0]}).write_csv(
        "t.csv"
    )
    status, out, _ = command("polyfit", "t.csv", "--x", "量 $x$", "--y", "A", "--plot", "fit.png")
    assert status == 0
    assert "a = 1 + 2 * 量 $x$" in out
    assert "Left out 1 row with a blank" in out
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    _, out, _ = command(
        "polyfit", "t.csv", "--x", "量 $x$", "--target", "a", "--target", "b", "--json"
    )
    assert np.allclose(json.loads(out)["coefficients"], [[1, 0], [2, 0], [0, 1]])


def test_a_straight_line_is_not_judged_by_a_rival_that_extrapolates():
    x, _, noise = np.random.default_rng(0).normal(size=(3, 3000))[:, :15]
    fit = hanka.polyfit(x, x + noise)
    assert fit.degree == 1
    assert 0.8 < fit.bound.estimate < 1.2 < fit.bound.upper < 2


def test_copies_of_the_points_change_neither_the_curve_nor_its_bound():
    x, y = sine(15)
    once, often = hanka.polyfit(x, y), hanka.polyfit(np.tile(x, 10), np.tile(y, 10))
    assert (often.degree, often.penalty) == (once.degree, once.penalty)
    assert (often.bound.n, often.bound.upper) == (15, pytest.approx(once.bound.upper, rel=0.1))


def test_uneven_copies_choose_nothing_but_still_count_in_the_fit():
    x, y = sine(40)
    rows = np.append(np.arange(40), np.random.default_rng(0).integers(40, size=160))
    once, often = hanka.polyfit(x, y), hanka.polyfit(x[rows], y[rows])
    assert (often.degree, often.bound.n) == (once.degree, 40)
    assert often.bound.upper >= once.bound.upper
    assert hanka.polyfit(x[rows], y[rows], 3).coefficients == pytest.approx(
        np.polynomial.polynomial.polyfit(x[rows], y[rows], 3)
    )


@pytest.mark.parametrize("n", [12, 40])
def test_the_bound_covers_within_the_range_of_the_inputs(n):
    rng, covered = np.random.default_rng(0), []
    for _ in range(60):
        x, noise, new = rng.normal(size=n), rng.normal(size=n), rng.normal(size=2000)
        fit, new = hanka.polyfit(x, x * x + noise), new[(x.min() < new) & (new < x.max())]
        covered.append(np.mean((fit.predict(new) - new * new) ** 2) + 1 <= fit.bound.upper**2)
    assert np.mean(covered) >= 0.9
    assert fit.bound.assumes.endswith("not beyond the range of their inputs")
