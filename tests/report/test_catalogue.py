"""The catalogue has what the code asks for, in every language, and nothing else."""

import ast
import re
import tomllib
from itertools import chain
from pathlib import Path

import pytest
import typer

import hanka
from hanka import errors, messages
from hanka.cli.main import app
from hanka.io import other_formats, source
from hanka.tasks.classification import Classification
from hanka.tasks.metrics import METRICS
from hanka.tasks.regression import Regression

ROOT = Path(hanka.__file__).parent
SOURCE = "\n".join(file.read_text("utf-8") for file in ROOT.rglob("*.py"))
SECTIONS = {name: own for name, own in messages.catalogue().items() if name != "warnings"}
JAPANESE = messages.terms("ja")
TREES = [ast.parse(file.read_text("utf-8")) for file in sorted(ROOT.rglob("*.py"))]
STRINGS = {n.value for tree in TREES for n in ast.walk(tree) if isinstance(n, ast.Constant)}


@pytest.mark.parametrize("section", sorted(SECTIONS))
def test_each_wording_is_used_and_has_every_language(section):
    for name, wordings in SECTIONS[section].items():
        assert f"{section}.{name}" in STRINGS or f"{section}." in STRINGS
        assert set(wordings) == set(messages.LANGUAGES)
        english, japanese = (set(re.findall(r"{(\w+)", text)) for text in wordings.values())
        assert english - {"role"} <= japanese <= english


@pytest.mark.parametrize("folder", [".", "ja"])
def test_no_two_files_share_a_key(folder):
    files = (ROOT / "messages" / folder).glob("*.toml")
    names = [name for file in files for name in tomllib.loads(file.read_text("utf-8"))]
    assert len(names) == len(set(names))


def test_each_code_and_term_in_the_source_is_there():
    for code in re.findall(r'(?:notice|message|if \S+ else|code =)[( ]\s*"(\w+\.\w+)"', SOURCE):
        assert code.partition(".")[2] in SECTIONS[code.partition(".")[0]]
    headings = re.findall(r'yield "([A-Z][^"]+)", ', SOURCE)
    tabled = [*other_formats._REFUSED.values(), *((name,) for name, _ in source._LOGS.values())]
    tabled += [task.refusals.values() for task in (Classification, Regression)]
    asked = {*headings, *marked_terms(), *help_texts(), *chain(*tabled)} - {""}
    assert len(asked) > 600
    assert sorted(asked - JAPANESE.keys()) == []


def marked_terms():
    """List the English that is given to `term`, or to something that passes it there."""
    places = dict.fromkeys((name for name in vars(errors) if name.endswith("Error")), (0,))
    places |= dict.fromkeys(("term", "Section", "check_choice", "check_count", "_choices"), (0,))
    places |= dict.fromkeys(("require", "require_usual", "check_coverage", "pairs"), (1,))
    places |= {"_check": (0, 3), "check": (2,), "require_each": (3,)}
    for call in (node for tree in TREES for node in ast.walk(tree) if isinstance(node, ast.Call)):
        name = getattr(call.func, "id", None) or getattr(call.func, "attr", "")
        for given in (call.args[i] for i in places.get(name, ()) if i < len(call.args)):
            assert not isinstance(given, ast.JoinedStr), ast.unparse(call)
            for node in (given.body, given.orelse) if isinstance(given, ast.IfExp) else [given]:
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield node.value


def help_texts():
    group = typer.main.get_command(app)
    return [part.help for c in (group, *group.commands.values()) for part in (c, *c.params)]


def test_a_translation_has_the_fields_of_a_term_that_is_in_use():
    in_use = STRINGS | set(help_texts()) | {said["en"] for said in SECTIONS["chance"].values()}
    for english, japanese in JAPANESE.items():
        assert set(re.findall(r"{(\w+)", english)) == set(re.findall(r"{(\w+)}", japanese))
        assert english in in_use or not english.endswith(".")


def test_errors_and_help_are_in_the_language_that_is_asked_for(command, monkeypatch):
    Path("a.csv").write_text("age,y\n1,a\n2,b\n3,a\n")
    said = command("fit", "a.csv", "--target", "agee", "--lang", "ja")[2]
    assert said == "hanka: 列 'agee' がありません。'age' のことですか？\n"
    assert "There is no column" in command("fit", "a.csv", "--target", "agee")[2]
    said = command("fit", "--help", "--lang", "ja")[1]
    assert ("予測する列" in said, "…" in said) == (True, False)
    monkeypatch.setenv("HANKA_LANG", "ja")
    Path("b.csv").write_text("age,y\n1,a\nn/a,b\n3,a\n")
    assert "n/a → （空欄）" in command("read", "b.csv")[1]
    assert command("fit", "a.csv", "--seed", -1)[2].startswith("hanka: シードは")


def test_each_metric_has_a_japanese_name_and_a_meaning():
    for name in (*METRICS, "quantile:0.9", "tweedie:1.3"):
        said = messages.translate(messages.term(METRICS[name].label), "ja")
        assert not re.search(r"\b[a-z]+", said)
        assert name.startswith("lift") or name.partition(":")[0] in SECTIONS["meaning"]
