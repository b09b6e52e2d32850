import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hanka


def checked(X, y):
    """Return the answer, having checked its witness, which proves it."""
    X, y = np.array(X, float), np.array(y)
    found = hanka.separable(X, y)
    first, second = (y == label for label in found.classes)
    if found:
        sides = X @ found.weights + found.intercept
        assert min(sides[second].min(), -sides[first].max()) == pytest.approx(
            found.margin, rel=1e-3
        )
        assert found.margin > 0
    else:
        assert found.mixture.min() >= 0
        for rows in (first, second):
            assert found.mixture[rows].sum() == pytest.approx(1)
            assert found.mixture[rows] @ X[rows] == pytest.approx(found.point, abs=1e-9)
    assert found.exact
    return found.separable


@given(st.lists(st.tuples(*[st.integers(-2, 2)] * 3), min_size=2, max_size=10), st.randoms())
def test_points_on_a_grid_always_get_a_witness(points, random):
    labels = [0, 1, *(random.randrange(2) for _ in points[2:])]
    if checked(points, labels):
        assert len(set(points)) == len(set(zip(points, labels, strict=True)))


@pytest.mark.parametrize("gap", [1e-3, 1e-9, 1e-13, 0, -1e-13, -1e-9])
def test_a_gap_far_below_the_solvers_tolerance_is_still_decided(gap):
    assert checked([[0, 0], [1, 1], [1, 0], [0.5, 0.5 + gap], [0, 1]], [0, 0, 0, 1, 1]) == (gap > 0)


@pytest.mark.parametrize("flip", [False, True])
def test_a_large_problem_turns_on_one_label(flip):
    X = np.random.default_rng(0).normal(size=(3000, 50))
    y = X.sum(axis=1) > 0
    y[X.sum(axis=1).argmax()] ^= flip
    assert checked(X * np.geomspace(1e-3, 1e3, 50), y) != flip


def test_half_of_all_labellings_are_separable_at_covers_capacity():
    rng = np.random.default_rng(0)
    answers = [
        checked(rng.normal(size=(12, 5)), [*rng.integers(2, size=10), 0, 1]) for _ in range(150)
    ]
    assert np.mean(answers) == pytest.approx(0.5, abs=0.12)


def test_several_classes_are_separable_if_every_pair_is():
    assert len(hanka.separable([0, 1, 2, 3], list("abcc")).pairs) == 3
    assert hanka.separable([0, 1, 2, 3], list("abcb")).classes == ("b", "c")
