"""The catalogue has what the code asks for, in every language, and nothing else."""

import ast
import re
import tomllib
from pathlib import Path

import pytest

import hanka
from hanka import messages
from hanka.tasks.metrics import METRICS

ROOT = Path(hanka.__file__).parent
SOURCE = "\n".join(file.read_text("utf-8") for file in ROOT.rglob("*.py"))
SECTIONS = {name: own for name, own in messages.catalogue().items() if name != "warnings"}
TREES = [ast.parse(file.read_text("utf-8")) for file in ROOT.rglob("*.py")]
STRINGS = {n.value for tree in TREES for n in ast.walk(tree) if isinstance(n, ast.Constant)}


@pytest.mark.parametrize("section", sorted(SECTIONS.keys() - {"term"}))
def test_each_wording_is_used_and_has_every_language(section):
    for name, wordings in SECTIONS[section].items():
        assert f"{section}.{name}" in STRINGS or f"{section}." in STRINGS
        assert set(wordings) == set(messages.LANGUAGES)
        english, japanese = (set(re.findall(r"{(\w+)", text)) for text in wordings.values())
        assert english - {"role"} <= japanese <= english


def test_no_two_files_share_a_section():
    files = (ROOT / "messages").glob("*.toml")
    names = [name for file in files for name in tomllib.loads(file.read_text("utf-8"))]
    assert len(names) == len(set(names))


def test_each_code_and_term_in_the_source_is_there():
    for code in re.findall(r'(?:notice|message|if \S+ else|code =)[( ]\s*"(\w+\.\w+)"', SOURCE):
        assert code.partition(".")[2] in SECTIONS[code.partition(".")[0]]
    asked = re.findall(r'(?:term|Section)\("([^"]+)"[,)]|yield "([A-Z][^"]+)", ', SOURCE)
    assert len(asked) > 100
    assert {a or b for a, b in asked} <= SECTIONS["term"].keys()


def test_each_metric_has_a_japanese_name_and_a_meaning():
    for name in (*METRICS, "quantile:0.9", "tweedie:1.3"):
        said = messages.translate(messages.term(METRICS[name].label), "ja")
        assert not re.search(r"\b[a-z]+", said)
        assert name.startswith("lift") or name.partition(":")[0] in SECTIONS["meaning"]
