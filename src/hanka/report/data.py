"""Results as plain data, which `--json` prints."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from hanka.model.assessment import Assessment
from hanka.model.model import Model


def of_assessment(assessment: Assessment) -> dict[str, Any]:
    """Describe results on held-out rows."""
    return asdict(assessment)


def of_model(model: Model) -> dict[str, Any]:
    """Describe a model: its results, then how it reads a table, then what it is made of."""
    schema, training = model.schema, model.training
    return of_assessment(model.assessment) | {
        "cross_validated": asdict(model.cross_validation.bound),
        "source": training.origin,
        "rows": {"trained": training.rows, "sealed": training.sealed},
        "target": list(schema.target.names),
        "task": model.task,
        "task_reason": schema.target.reason,
        "classes": model.classes_.tolist() if model.task == "classification" else None,
        "columns": {column.name: column.role for column in schema.columns},
        "left_out": {column.name: column.reason for column in schema.left_out},
        "blend": [
            {"learner": m.name, "setting": m.setting, "share": m.share} for m in model.blend.members
        ],
        "unused": training.unused,
    }


def of_predictions(
    model: Model, table: pl.DataFrame, notes: list[str], out: Path | None
) -> dict[str, Any]:
    """Describe predictions, and include them unless they went to the file `out`."""
    where = {"out": str(out)} if out else {"predictions": table.to_dicts()}
    return {"bound": asdict(model.bound), "rows": len(table), "notes": notes} | where


def to_json(value: Any) -> str:
    """Write strict JSON, in which a bound that is infinite is null."""
    return json.dumps(_finite(value), indent=2, allow_nan=False)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
