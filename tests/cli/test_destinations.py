"""No command destroys a file that it did not make."""

from pathlib import Path

import pytest
from tables import shop

import hanka

FIT = ("fit", "shop.csv", "--learners", "ridge", "--target")
PREDICT = ("predict", "shop.hanka", "shop.csv", "--out")


@pytest.fixture(autouse=True)
def _fitted(command):
    shop(80).drop("buys", "tier").write_csv("shop.csv")
    assert command(*FIT, "spend")[0] == 0


@pytest.mark.parametrize(
    "run",
    [
        (*FIT, "spend", "--out", "mine.csv"),
        (*FIT, "spend", "--report", "mine.html"),
        (*PREDICT, "mine.csv"),
        (*PREDICT, "mine.xlsx"),
        ("suggest", "shop.hanka", "shop.csv", "--suspect", "--out", "mine.csv"),
        ("unsupervised", "clusters", "shop.csv", "--out", "mine.csv"),
    ],
    ids=lambda run: f"{run[0]} {run[-1]}",
)
def test_another_file_is_replaced_only_by_force_and_then_by_any_rerun(command, run):
    (mine := Path(run[-1])).write_text("a year of work")
    status, _, said = command(*run)
    assert (status, "--force" in said, mine.read_text()) == (2, True, "a year of work")
    assert command(*run, "--force")[0] == 0
    assert mine.read_bytes() != b"a year of work"
    assert command(*run)[0] == 0


def test_output_that_somebody_has_edited_is_theirs(command):
    command(*PREDICT, "out.csv")
    with open("out.csv", "a") as stream:
        stream.write("a remark")
    assert "--force" in command(*PREDICT, "out.csv")[2]


def test_a_model_of_another_target_is_kept(command):
    assert "--force" in command(*FIT, "age")[2]
    assert hanka.load("shop.hanka").schema.target.names == ("spend",)


def test_an_input_is_never_replaced(command):
    Path("parts").mkdir()
    shop(20).write_parquet(part := Path("parts/part0.parquet"))
    before = part.read_bytes(), Path("shop.csv").read_bytes()
    assert command(*PREDICT, "shop.csv", "--force")[0] == 2
    assert command("predict", "shop.hanka", "parts", "--out", part, "--force")[0] == 2
    assert (part.read_bytes(), Path("shop.csv").read_bytes()) == before
