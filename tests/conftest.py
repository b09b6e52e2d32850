import gc
import re
import signal
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings
from pages import steps
from tables import shop_for

import hanka
from hanka.cli.main import main
from hanka.messages import LANGUAGES

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
gc.set_threshold(100_000)  # As the command does.


def pytest_collection_finish():
    gc.freeze()  # Or every collection would go through all the libraries and the tests.


@pytest.fixture(scope="session")
def classifier():
    return hanka.fit(shop_for("buys", 300), "buys")


@pytest.fixture(scope="session")
def regressor():
    return hanka.fit(shop_for("spend", 300), "spend")


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run `hanka` in an empty folder, and return its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


FITTED = {}


def fit_once(data, *arguments, fit=hanka.fit, **options):
    """Several pages fit the same file in the same way, with a report and without."""
    if not isinstance(data, str | Path):
        return fit(data, *arguments, **options)
    is_command, is_wanted = "progress" in options, options.pop("diagnose", False)
    key = Path(data).read_bytes() if Path(data).is_file() else data, repr((arguments, options))
    if key not in FITTED:
        FITTED[key] = fit(data, *arguments, **options, diagnose=is_command or is_wanted)
    return FITTED[key] if is_wanted else replace(FITTED[key], diagnosis=None)


@pytest.fixture
def follow(command, capsys, monkeypatch):
    """Run a page's code and commands, and each `fit` again for a report in each language.

    Returns the code's variables, and what it printed. `adapt` may change a command's words.
    """

    def run(page, adapt=list):
        assert command("examples")[0] == 0
        found, printed = {"__name__": "__main__"}, ""
        for step, shown in steps(page):
            if isinstance(step, str):
                exec(step, found)
                printed += capsys.readouterr().out
                continue
            said = "".join(map(hanka_says, map(adapt, step)))
            assert set(re.findall(r"[a-z]{4,}", shown)) <= set(re.findall(r"[a-z]{4,}", said))
        return found, printed

    def hanka_says(words):
        status, out, err = command(*words)
        assert status == 0, err
        for lang in LANGUAGES if words[0] == "fit" else ():
            assert command(*words, "--report", f"{lang}.html", "--lang", lang)[0] == 0
            assert f'<html lang="{lang}">' in Path(f"{lang}.html").read_text("utf-8")
        return out

    def time_is_up(*_):
        pytest.fail("A page's commands did not end.")

    monkeypatch.setattr(hanka, "fit", fit_once)
    earlier = signal.signal(signal.SIGALRM, time_is_up)
    signal.alarm(300)
    yield run
    signal.alarm(0)
    signal.signal(signal.SIGALRM, earlier)
