"""The examples and the README's code run, and show what they say."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

import hanka

ROOT = Path(__file__).parent.parent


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


PAGES = [*ROOT.glob("README*.md"), *sorted((ROOT / "docs").rglob("*.md"))]
PAGES.remove(ROOT / "docs" / "deployment.md")  # It has a test of its own.


def states_a_guarantee(model, printed, _):
    return repr(model.bound) in printed and model.bound.kind == "guaranteed"


SHOWS = {
    "README.md": states_a_guarantee,
    "README.ja.md": states_a_guarantee,
    "index.md": states_a_guarantee,
    "learners.md": lambda model, printed, found: (
        "rules of id3" in printed and found["found"].test_loss.min() < 0.05
        and found["fit"].coefficients == pytest.approx([1, -1, 2], abs=0.1)
    ),
    "kinds.md": lambda *_: hanka.load("learned.hanka").bound.beats_baseline,
    "few-labels.md": lambda model, printed, _: (
        repr(model.training.attempts[0]) in printed
        and all(tried.after < tried.before for tried in model.training.attempts if tried.used)
    ),
    "diagnosis.md": lambda model, printed, found: (
        str(found["found"].advice) in printed
        and "Learning curve" in Path("report.html").read_text("utf-8")
    ),
    "scale.md": lambda model, printed, found: found["batch"].columns[:2] == ["Age", "Status"],
    "credit.md": lambda model, printed, found: (
        model.bound.metric == "cost" and model.assessment.slices
        and found["decided"].filter(Status="bad")["reason 1"].null_count() == 0
    ),
    "forecasting.md": lambda model, _, found: (
        1.25 < (found["promoted"] / found["coming"]["sales"]).mean() < 1.45
        and [column.name for column in model.reader.covariates.lagged] == ["visitors"]
    ),
    "comparing.md": lambda model, *_: "RandomForestClassifier" in model.leaderboard["learner"],
    "fraud.md": lambda model, printed, found: (
        (model.bound.upper, model.bound.kind) == (0.05, "guaranteed")
        and model.assessment.metrics["lift_5"] > 4 and found["alerts"]["value 1"].null_count() == 0
    ),
    "insurance.md": lambda model, printed, found: (
        found["priced"]["paid"][0] > 1.5 * found["priced"]["paid"][1] > 0
        and "ridge" in model.leaderboard["learner"]
    ),
    "houses.md": lambda model, printed, found: (
        ((found["low"] <= found["paid"]) & (found["paid"] <= found["high"])).mean() > 0.88
    ),
    "spam.md": lambda model, printed, found: (
        model.bound.upper == 0.05 and found["for_a_person"]["label"].is_null().all()
    ),
}  # fmt: skip
"""What the text around each page's code says that it does."""


FITTED = {}


def fit_once(data, *arguments, fit=hanka.fit, **options):
    """Several pages fit the same file in the same way."""
    key = repr((data, arguments, options)) if isinstance(data, str) else object()
    return FITTED.get(key) or FITTED.setdefault(key, fit(data, *arguments, **options))


@pytest.mark.xdist_group("pages")
@pytest.mark.filterwarnings("ignore::hanka.HankaWarning")
@pytest.mark.parametrize(
    "page", [p.relative_to(ROOT) for p in PAGES if "```python" in p.read_text("utf-8")], ids=str
)
def test_the_code_in_a_page_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hanka, "fit", fit_once)
    shutil.copytree(ROOT / "examples", "examples")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    exec("\n".join(blocks), found := {})
    model, printed = found["model"], capsys.readouterr().out
    assert model.assessment.beats_baseline
    assert model.bound.estimate < model.bound.upper < 2 * model.bound.estimate + 0.05
    assert SHOWS[page.name](model, printed, found)


@pytest.mark.parametrize("guide", ["fraud", "insurance"])
def test_a_guides_commands_print_what_it_shows(guide, command):
    shutil.copytree(ROOT / "examples", "examples")
    text = (ROOT / "docs" / "guides" / f"{guide}.md").read_text("utf-8")
    steps = re.findall(r"```sh\nhanka (.*?)\n```\n\n```\n(.*?)```", text, re.DOTALL)
    assert steps
    for arguments, shown in steps:
        status, printed, _ = command(*arguments.split())
        assert status == 0
        assert set(re.findall(r"[a-z]{4,}", shown)) <= set(re.findall(r"[a-z]{4,}", printed))
