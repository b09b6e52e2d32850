"""What `docs/architecture.md` promises, beyond the layers that import-linter holds."""

import ast
import inspect
import re
from dataclasses import fields
from pathlib import Path

import pytest
import typer

import hanka
from hanka.cli.main import app
from hanka.options import Options

ROOT = Path(hanka.__file__).parent
SOURCES = {
    file.relative_to(ROOT).as_posix(): file.read_text("utf-8") for file in ROOT.rglob("*.py")
}
DEFAULTS = {field.name: field.default for field in fields(Options)}


def calls(name):
    """Find the modules that call something of this name."""
    return {
        module
        for module, text in SOURCES.items()
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == name
    }


def test_only_assess_makes_a_claim():
    assert calls("Bound") == calls("Assessment") == {"evaluation/assessment.py"}


def test_few_lines_ask_which_task_it_is():
    tasks = 'CLASSIFICATION|REGRESSION|"classification"|"regression"'
    asks = re.compile(
        rf"for_classes|[=!]= ({tasks})|({tasks}) if |\.task [=!]=|\.refusals"
        r"|isinstance\(.*\b(ClassTarget|NumericTarget|Classification|Regression|ClassLoss)\)"
    )
    outside = (text for name, text in SOURCES.items() if not name.startswith(("tasks/", "losses")))
    assert len([line for text in outside for line in text.splitlines() if asks.search(line)]) <= 20


def test_a_metric_is_named_only_where_it_is_defined():
    named = {name for name, text in SOURCES.items() if re.search(r"= \"(mae|brier|1-auc)\"", text)}
    assert not named


def test_fit_takes_every_option():
    assert set(DEFAULTS) <= set(inspect.signature(hanka.fit).parameters)


@pytest.mark.parametrize(
    "name", ["fit", "fit_batches", "diagnose", "compare", "sweep", "Classifier", "Regressor", "GAN"]
)
def test_an_option_has_one_default_in_python(name):
    parameters = inspect.signature(getattr(hanka, name)).parameters
    shared = {key: parameters[key].default for key in parameters.keys() & DEFAULTS.keys()}
    assert shared
    assert shared.items() <= DEFAULTS.items()


def test_the_command_takes_every_option_of_fit_by_the_same_name():
    flags = {p.name: p.opts for p in typer.main.get_command(app).commands["fit"].params}
    assert all(flags[name] == [f"--{name.replace('_', '-')}"] for name in DEFAULTS)


def test_every_public_name_can_be_had():
    assert all(getattr(hanka, name).__name__ == name for name in hanka.__all__)
