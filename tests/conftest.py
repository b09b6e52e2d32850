import gc

import pytest
from hypothesis import settings
from tables import shop_for

import hanka
from hanka.cli.main import main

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
