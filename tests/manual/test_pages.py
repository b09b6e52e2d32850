"""The commands and the code of the READMEs and the manual run, and show what they say."""

import re
from pathlib import Path

import pytest
from pages import PAGES, ROOT, steps

import hanka

ELSEWHERE = {"deployment.md": "deployment", "scale.md": "cluster", "text.md": "workflows"}
"""Pages that need a server or an encoder, and the folders whose tests follow them."""


def states_a_guarantee(model, printed, _):
    return repr(model.bound) in printed and model.bound.kind == "guaranteed"


SHOWS = {
    "README.md": states_a_guarantee,
    "README.ja.md": states_a_guarantee,
    "tutorial.md": states_a_guarantee,
    "learners.md": lambda model, printed, found: (
        "rules of id3" in printed and found["found"].test_loss.min() < 0.05
        and found["fit"].coefficients == pytest.approx([1, -1, 2], abs=0.1)
    ),
    "kinds.md": lambda *_: hanka.load("learned.hanka").bound.beats_baseline,
    "few-labels.md": lambda model, printed, _: (
        repr(model.training.attempts[0]) in printed
        and all(tried.after < tried.before for tried in model.training.attempts if tried.used)
    ),
    "diagnosis.md": lambda _, printed, found: str(found["found"].advice) in printed,
    "looking-inside.md": lambda *_: len(hanka.read("to_label.xlsx")) == 50,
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


def hurried(words):
    """With default effort, and two reports each, the guides' fits would take five minutes."""
    return [*words, "--effort", "fast"] if words[0] == "fit" else words


@pytest.mark.xdist_group("pages")
@pytest.mark.filterwarnings("ignore::hanka.HankaWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name not in ELSEWHERE and any(steps(page))], ids=str
)
def test_a_page_can_be_followed(page, follow, tmp_path):
    (tmp_path / "states.csv").write_text("x,v,angle,spin\n0.1,0.2,0.01,-0.3\n0,0,0.1,0.5\n")
    found, printed = follow(page, list if page.name == "README.md" else hurried)
    if model := found.get("model"):
        assert model.assessment.beats_baseline
        assert model.bound.estimate < model.bound.upper < 2 * model.bound.estimate + 0.05
    if any(isinstance(step, str) for step, _ in steps(page)):
        assert SHOWS[page.name](model, printed, found)


def test_the_other_pages_are_followed_too():
    for page, folder in ELSEWHERE.items():
        tests = "".join(file.read_text("utf-8") for file in (ROOT / "tests" / folder).glob("*.py"))
        assert re.search(rf'follow\(\s*"docs/{page}"', tests)


def test_the_examples_replace_no_other_file(command):
    assert command("examples", "here")[0] == command("examples", "here")[0] == 0
    Path("here/houses.csv").write_text("mine")
    assert command("examples", "here")[0] == 2
    assert Path("here/houses.csv").read_text() == "mine"
