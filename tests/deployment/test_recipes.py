"""The recipes of the manual's page on deployment, as they are written."""

import json
import re

import numpy as np
import polars as pl
import pytest
from pages import ROOT

import hanka
from hanka.serving import server


@pytest.mark.xdist_group("deployment")
@pytest.mark.filterwarnings("ignore")
def test_the_recipes_run(command, follow, monkeypatch):
    table = pl.read_csv(ROOT / "examples" / "data" / "payments.csv")
    table[:2_000].write_csv("first.csv")
    table[9_000:].with_columns(day=np.datetime64("2025-01-01") + np.arange(3_000) // 30).write_csv(
        "labelled.csv"
    )
    hanka.fit(table[:2_000], "outcome", learners="logistic").save("earlier.hanka")

    def hurried(words):
        return ["fit", "first.csv", *words[2:], "--effort", "fast"] if words[0] == "fit" else words

    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    found, _ = follow("docs/deployment.md", hurried)
    expected = pl.read_parquet("scores.parquet")["p(fraud)"][:100].to_list()
    assert [row[2] for row in found["scored"]] == pytest.approx(expected, abs=1e-4)
    assert found["answers"]["p(fraud)"].to_list() == pytest.approx(expected, abs=1e-4)

    page = (ROOT / "docs" / "deployment.md").read_text("utf-8")
    served = []  # The container's command, short of listening on every address.
    monkeypatch.setattr(server, "serve", lambda model, host, *_: served.append((type(model), host)))
    assert command(*json.loads(re.findall("CMD (.*)", page)[0])[1:])[0] == 0
    assert served == [(hanka.Model, "0.0.0.0")]
