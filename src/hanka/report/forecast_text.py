"""What a forecaster adds to a model's description."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hanka.errors import some
from hanka.evaluation.assessment import Assessment
from hanka.evaluation.steps import Step
from hanka.forecasting.forecaster import Forecaster
from hanka.forecasting.windows import spread
from hanka.messages import joined, message, term
from hanka.report.formatting import Line, figure, label

USES = ("known", "lagged", "fixed", "unused")


def columns_by_use(model: Forecaster) -> dict[str, list[str]]:
    """Name the other columns, by each of `USES`."""
    covariates = model.reader.covariates
    found = {use: [c.name for c in getattr(covariates, use, ())] for use in USES}
    return found if model.informed else found | {"known": [], "unused": found["known"]}


def about(model: Forecaster) -> dict[str, Any]:
    """Describe the series and their calendar, as plain data."""
    reader = model.reader
    return {
        "time": reader.time.name,
        "series": list(model.schema.design.series),
        "count": len(reader.names),
        "step": reader.frequency.name,
        "seasons": list(model.lags.frequency.seasons),
        "horizon": model.horizon,
        "end": model.date(model.end),
        "history_kept": model.lags.length,
        "baseline": model.baseline,
        **columns_by_use(model),
    }


def of_forecaster(model: Forecaster, most: int) -> Iterator[Line]:
    """Say what was found of the series, and what is made of each column."""
    found = about(model)
    code = "history.several" if found["series"] else "history.one"
    said = {"columns": some(found["series"]), "step": found["step"], "end": found["end"]}
    yield "Series", message(code, n=found["count"], **said)
    seasons = joined((f"{season:,}" for season in found["seasons"]), "and")
    yield "Series", message("history.seasons", seasons=seasons) if seasons else term("No season")
    yield "Series", message("history.kept", n=found["history_kept"])
    for use in filter(found.get, USES):
        names = some(found[use], most)
        yield "Columns", message("phrase.about", topic=message(f"use.{use}"), text=names)


def some_steps(steps: Sequence[Step], most: int) -> list[Step]:
    """Choose evenly among the steps, with the first and the last."""
    return [steps[i] for i in spread(np.arange(len(steps)), most)]


def of_steps(assessment: Assessment, brief: bool) -> Iterator[Line]:
    """List the result for each step ahead, beside the naive forecast."""
    if len(steps := assessment.steps) < 2:
        return
    name = assessment.bound.metric
    yield "Steps", message("detail.steps", metric=label(name))
    for step in some_steps(steps, 4 if brief else 60):
        values = (
            figure(name, step.estimate),
            figure(name, step.upper, True),
            figure(name, step.baseline),
        )
        yield "Steps", f"{step.ahead:>5,}" + "".join(f" {value:>11}" for value in values)
