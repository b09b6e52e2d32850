"""The recipes of the manual's page on deployment, as they are written."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import hanka
from hanka.serving import server

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "deployment.md").read_text("utf-8")


def blocks(language):
    return "".join(re.findall(f"```{language}\n(.*?)```", PAGE, re.DOTALL))


@pytest.mark.xdist_group("deployment")
@pytest.mark.filterwarnings("ignore")
def test_the_recipes_run(command, monkeypatch):
    shutil.copytree(ROOT / "examples", "examples")
    table = pl.read_csv(path := "examples/data/payments.csv")
    table[:2_000].write_csv(path)
    table[9_000:].with_columns(day=np.datetime64("2025-01-01") + np.arange(3_000) // 30).write_csv(
        "labelled.csv"
    )
    hanka.fit(table[:2_000], "outcome", learners="logistic").save("earlier.hanka")
    for line in blocks("sh").splitlines():
        hurry = ["--effort", "fast"] * (" fit " in line)
        assert command(*line.split()[1:], *hurry)[0] == 0

    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    exec(blocks("python"), found := {"__name__": "__main__"})
    expected = pl.read_parquet("scores.parquet")["p(fraud)"][:100].to_list()
    assert [row[2] for row in found["scored"]] == pytest.approx(expected, abs=1e-4)
    assert found["answers"]["p(fraud)"].to_list() == pytest.approx(expected, abs=1e-4)

    served = []  # The container's command, short of listening on every address.
    monkeypatch.setattr(server, "serve", lambda model, host, *_: served.append((type(model), host)))
    assert command(*json.loads(blocks("dockerfile").rpartition("CMD ")[2])[1:])[0] == 0
    assert served == [(hanka.Model, "0.0.0.0")]
