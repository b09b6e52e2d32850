"""Results as plain data, which `--json` prints."""

import json
import math
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from hanka.evaluation.assessment import Assessment
from hanka.forecasting.forecaster import Forecaster
from hanka.model.explanation import Explanation
from hanka.model.model import Model
from hanka.report import forecast_text
from hanka.report.decisions import rule_data
from hanka.tasks.metrics import CLASSIFICATION

if TYPE_CHECKING:
    from hanka.classic.polyfit import PolynomialFit

_MOST_LINES = 5_000


def of_assessment(assessment: Assessment) -> dict[str, Any]:
    """Describe results on held-out rows."""
    found = asdict(replace(assessment, subsets=(), task=None))
    del found["subsets"], found["task"]
    found["thresholds"] = found.pop("operating_points")
    return found | {"bounds": list(map(asdict, assessment.bounds)), "degraded": assessment.degraded}


def of_model(model: Model, explanation: Explanation | None) -> dict[str, Any]:
    """Describe a model: its results, then how it reads a table, then what it is made of."""
    schema, training = model.schema, model.training
    classes, rule = None, None
    if model.task == CLASSIFICATION:
        classes, rule = model.classes_.tolist(), rule_data(model)
    return of_assessment(model.assessment) | {
        "cross_validated": asdict(model.cross_validation.bound),
        "source": training.origin,
        "rows": {"trained": training.rows, "sealed": training.sealed},
        "target": list(schema.target.names),
        "task": model.task,
        "task_reason": schema.target.reason,
        "classes": classes,
        "columns": {column.name: column.role for column in schema.columns},
        "left_out": {column.name: column.reason for column in schema.left_out},
        "blend": [
            {"learner": m.name, "setting": m.setting, "share": m.share} for m in model.blend.members
        ],
        "unused": training.unused,
        "leaderboard": model.leaderboard.to_dicts(),
        "monotone": training.monotone,
        "rule": rule,
        "provenance": asdict(training.provenance) if training.provenance else None,
        "forecast": forecast_text.about(model) if isinstance(model, Forecaster) else None,
        "unlabelled": {"rows": training.spare, "attempts": list(map(asdict, training.attempts))},
        "explanation": _explanation(explanation),
    }


def _explanation(found: Explanation | None) -> dict[str, Any] | None:
    if found is None:
        return None
    lines = found.table.head(_MOST_LINES).to_dicts()
    return {"learner": found.learner, "remark": found.remark, found.kind: lines}


def of_polynomial(fit: "PolynomialFit") -> dict[str, Any]:
    """Describe a polynomial, and the errors of other degrees."""
    errors = zip(("degree", "training_rmse", "held_out_rmse"), fit.by_degree, strict=True)
    return {
        "bound": asdict(fit.bound),
        "degree": fit.degree,
        "penalty": fit.penalty,
        "formula": fit.formula,
        "terms": fit.terms,
        "coefficients": fit.coefficients.tolist(),
        "noise": fit.noise.tolist(),
        "by_degree": {name: values.tolist() for name, values in errors},
    }


def to_json(value: Any) -> str:
    """Write strict JSON, in which a bound that is infinite is null, and a date is text."""
    return json.dumps(_finite(value), indent=2, allow_nan=False, default=str)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
