"""Predictions and claims stay as `fixtures/pinned.json` has them, unless a change is meant."""

import json
from pathlib import Path

import pinned
import pytest

PINNED = json.loads((Path(__file__).parent / "fixtures" / "pinned.json").read_text("utf-8"))


def flat(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, item in items for k, v in flat(item, f"{path}/{key}").items()}


@pytest.mark.parametrize("name", pinned.PORTABLE)
def test_a_case_predicts_and_claims_what_it_did(name):
    found = flat(pinned.describe(pinned.PORTABLE[name]))
    assert found == {
        key: pytest.approx(value, rel=2e-3, abs=1e-4) if isinstance(value, float) else value
        for key, value in flat(PINNED[name]).items()
    }
