"""The examples run, and show what they say."""

import runpy

import pytest
from pages import ROOT


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")

    def example(name):
        found = runpy.run_path(ROOT / "examples" / f"{name}.py", run_name="__main__")
        assert (tmp_path / f"{name}.png").stat().st_size > 10_000
        return found

    return example


def test_more_points_and_a_penalty_cure_overfitting(run):
    errors = run("curve_fitting")["errors"]
    assert max(errors[10, 3, 0], errors[10, 9, "auto"], errors[100, 9, 0]) < errors[10, 9, 0]


def test_one_message_ends_separability(run):
    found = run("spam")
    assert found["clean"]
    assert not found["mixed"]


def test_the_memoriser_fails_and_the_finite_class_keeps_its_bound(run):
    found = run("memoriser")
    assert found["memorised"] == [0, pytest.approx(0.5, abs=0.02)]
    assert min(found["kept"]) >= 0.95


def test_a_mask_learned_from_a_box_beats_the_filled_box(run):
    found = run("masks")
    assert found["learned"] > found["filled"] + 0.3


@pytest.mark.xdist_group("dqn")
def test_the_maze_is_solved_as_value_iteration_solves_it(run):
    assert run("maze")["optimal"].all()


@pytest.mark.xdist_group("dqn")
def test_catch_is_learned_from_pixels(run):
    found = run("catch")["model"].bound
    assert found.baseline < 0 < 0.8 < found.estimate


def test_digits_are_learned(run):
    errors = run("digits")["errors"]
    assert errors["kernel"] < 0.04 < errors["id3"]
