"""What a forecaster adds to a model's description."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hanka.errors import count, some
from hanka.evaluation.assessment import Assessment
from hanka.evaluation.steps import Step
from hanka.forecasting.forecaster import Forecaster
from hanka.forecasting.windows import spread
from hanka.report.formatting import Line, figure
from hanka.tasks.metrics import METRICS

USES = {
    "known": "Known ahead, and used as they are where you give them",
    "lagged": "Not known ahead, so only their past is used",
    "fixed": "The same throughout a series",
    "unused": "Known ahead, but of no help, so not used",
}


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
    named = f", by {some(found['series'])}" * bool(found["series"])
    yield (
        "Series",
        f"{found['count']:,}{named}, with a row for each {found['step']} to {found['end']}",
    )
    seasons = " and ".join(f"{season:,}" for season in found["seasons"])
    yield "Series", f"Seasonal over {seasons} steps" if seasons else "No season"
    kept = count(found["history_kept"], "step")
    yield "Series", f"The model holds each series' name, and up to its last {kept}"
    for use, said in USES.items():
        if found[use]:
            yield "Columns", f"{said}: {some(found[use], most)}"


def some_steps(steps: Sequence[Step], most: int) -> list[Step]:
    """Choose evenly among the steps, with the first and the last."""
    return [steps[i] for i in spread(np.arange(len(steps)), most)]


def of_steps(assessment: Assessment, brief: bool) -> Iterator[Line]:
    """List the result for each step ahead, beside the naive forecast."""
    if len(steps := assessment.steps) < 2:
        return
    name = assessment.bound.metric
    yield "Steps", f"{METRICS[name].label} by steps ahead: measured, at most, and naive"
    for step in some_steps(steps, 4 if brief else 60):
        values = (
            figure(name, step.estimate),
            figure(name, step.upper, True),
            figure(name, step.baseline),
        )
        yield "Steps", f"{step.ahead:>5,}" + "".join(f" {value:>11}" for value in values)
