"""The server's OpenAPI schema, from a model's own columns."""

from typing import Any

from hanka.model.model import Model
from hanka.schema.columns import CategoryColumn, Column

_MOST_EXAMPLES = 20
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}
_REFUSALS = {
    "400": "The body is not JSON or CSV.",
    "413": "The body is too large.",
    "415": "The content type is neither.",
    "422": "A row cannot be read. The message names the cell.",
}


def openapi(model: Model, version: str) -> dict[str, Any]:
    """Describe the routes."""
    row, csv = {"$ref": "#/components/schemas/Row"}, {"text/csv": {"schema": {"type": "string"}}}
    rows = {"type": "array", "items": row, "minItems": 1}
    error = _json(_object({"error": {"type": "string"}}))
    answer = _object({
        "predictions": {"type": "array", "items": {"$ref": "#/components/schemas/Prediction"}},
        "notes": {"type": "array", "items": {"type": "string"}},
    })  # fmt: skip
    share = {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}
    predict = {
        "summary": "Predict for each row, in order",
        "parameters": [
            {"name": "coverage", "in": "query", "schema": share},
            {"name": "keep", "in": "query", "schema": {"type": "string"}},
        ],
        "requestBody": {"required": True, "content": _json({"oneOf": [row, rows]}) | csv},
        "responses": {
            "200": {"description": "What `hanka predict` gives.", "content": _json(answer) | csv},
            **{status: {"description": why, "content": error} for status, why in _REFUSALS.items()},
        },
    }
    health = {
        "200": {"description": "It is up.", "content": _json(_object({"status": {"const": "ok"}}))}
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "hanka", "version": version, "description": repr(model.bound)[1:-1]},
        "paths": {"/predict": {"post": predict}, "/health": {"get": {"responses": health}}},
        "components": {"schemas": {"Row": _row(model), "Prediction": _prediction(model)}},
    }


def _row(model: Model) -> dict[str, Any]:
    cells, design = {c.name: _cell(c) for c in model.schema.columns}, model.schema.design
    if model.bound.source != "backtest":
        return _object(cells)
    assert design.time
    keys = {name: {"type": ["string", "number"]} for name in design.series}
    keys[design.time.name] = _cell(design.time)
    history = {model.schema.target.names[0]: {"type": ["number", "null"]}}
    return _object(keys | cells | history) | {"required": list(keys)}


def _cell(column: Column) -> dict[str, Any]:
    if isinstance(column, CategoryColumn):
        shown = [] if column.digests else list(column.levels[:_MOST_EXAMPLES])
        return {"type": ["string", "number", "boolean", "null"], "examples": shown}
    if column.role == "date":
        return {"type": ["string", "null"], "examples": ["2024-04-01"]}
    return {"type": ["number" if column.role == "number" else "string", "null"]}


def _prediction(model: Model) -> dict[str, Any]:
    if not (target := model.schema.target).labels:
        return _object({name: {"type": ["number", "null"]} for name in target.names})
    label = {"type": [_JSON_TYPES[type(target.labels[0])], "null"], "enum": [*target.labels, None]}
    return _object(
        {target.names[0]: label} | {f"p({c})": {"type": "number"} for c in target.labels}
    )


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}
