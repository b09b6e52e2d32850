"""The routes. A few plain rows are answered at once, and all else in turn on one other thread."""

import asyncio
import json
import warnings
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

import polars as pl
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from hanka.errors import ColumnError, HankaError, HankaWarning, OptionError, check_choice, quote
from hanka.io.delimited import read_bytes
from hanka.io.finishing import finished
from hanka.io.source import open_table
from hanka.io.writing import defused
from hanka.messages import term
from hanka.model.model import Model
from hanka.schema.columns import DateColumn, NumberColumn
from hanka.serving.batching import Batcher
from hanka.serving.openapi import openapi
from hanka.table import limits
from hanka.table.raw import RawTable

_FEW_ROWS, _FEW_BYTES = 4, 20_000  # More rows than this are looked at for drift.
_CSV, _JSON = "text/csv", "application/json"

Answer = tuple[pl.DataFrame, list[str]]


def application(model: object, most_bytes: int) -> Starlette:
    """Make the ASGI application that serves a model."""
    if not isinstance(model, Model):
        raise OptionError(
            "Only a model that `fit` made can be served, not a {kind}.", kind=type(model).__name__
        )
    if any(column.role == "photo" for column in model.schema.columns):
        raise OptionError("A model of photos cannot be served: a request would name files to open.")
    service, schema = _Service(model, most_bytes), openapi(model, version("hanka"))

    async def health(_: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def described(_: Request) -> Response:
        return _json(schema)

    routes = [
        Route("/predict", service.predict, methods=["POST"]),
        Route("/health", health),
        Route("/openapi.json", described),
    ]
    refused = dict.fromkeys((HankaError, HTTPException, ClientDisconnect), _refusal)
    return Starlette(routes=routes, exception_handlers=refused)


class _Service:
    def __init__(self, model: Model, most_bytes: int) -> None:
        self._model, self._most_bytes = model, most_bytes
        self._batcher = Batcher(model) if type(model) is Model else None
        self._thread = ThreadPoolExecutor(1)

    async def predict(self, request: Request) -> Response:
        given = request.headers.get("content-type", _JSON).partition(";")[0].strip().lower()
        if given not in (_CSV, _JSON):
            raise HTTPException(415, f"Send rows with the Content-Type {_JSON} or {_CSV}.")
        body, options = await self._body(request), _options(request)
        accepted = request.headers.get("accept", "")
        wanted = next((kind for kind in (given, _JSON, _CSV) if kind in accepted), given)
        is_simple = given == wanted == _JSON and len(body) <= _FEW_BYTES and not options
        if self._batcher and is_simple and len(records := _records(body)) <= _FEW_ROWS:
            rows = list(filter(None, map(self._batcher.encoder.plain, records)))
            if len(rows) == len(records):
                return _json({"predictions": await self._batcher.predict(rows), "notes": []})

        def answer() -> Response:
            return _response(self._in_full(body, given, options), wanted)

        return await asyncio.wrap_future(self._thread.submit(answer))

    async def _body(self, request: Request) -> bytes:
        body, stated = bytearray(), int(request.headers.get("content-length", 0))
        async for chunk in request.stream():
            body += chunk
            if max(stated, len(body)) > self._most_bytes:
                raise HTTPException(413, f"A request may have {self._most_bytes:,} bytes at most.")
        return bytes(body)

    def _in_full(self, body: bytes, kind: str, options: dict[str, Any]) -> Answer:
        schema = self._model.schema
        reading, expected = schema.reading({}), [*schema.expected, *schema.design.names]
        if kind == _CSV:
            table = finished(read_bytes(body, "the request", reading, expected), expected)
        else:
            records = _records(body)
            names = {name for record in records for name in record}
            limits.check(len(names) * len(records), self._most_bytes, "cells")
            table = open_table(records, reading, expected)
        _refuse_strays(table, self._model)
        with warnings.catch_warnings(record=True, action="always", category=HankaWarning) as caught:
            frame = self._model.predict_table(table, **options)
        return frame, [str(note.message) for note in caught or ()]


def _records(body: bytes) -> list[dict[str, Any]]:
    try:
        found = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"The body is not JSON: {str(error)[:100]}.") from None
    records = found if isinstance(found, list) else [found]
    if not (records and all(isinstance(record, dict) and record for record in records)):
        raise HTTPException(422, "Send a row as an object of its cells, or a list of such rows.")
    return records


def _options(request: Request) -> dict[str, Any]:
    options: dict[str, Any] = dict(request.query_params) if request.scope["query_string"] else {}
    for name in options:
        check_choice("parameter", name, ("coverage", "keep"))
    if "coverage" in options:
        try:
            options["coverage"] = float(options["coverage"])
        except ValueError:
            raise OptionError("The coverage should be a share, such as 0.9.") from None
    return options


def _refuse_strays(table: RawTable, model: Model) -> None:
    """A file's odd cell is read as blank, with a note. A program may not read notes."""
    for column in model.schema.columns:
        if isinstance(column, NumberColumn | DateColumn) and table.find(column.name):
            cells = table.column(column.name)
            if len(strays := column.parse(cells, table).strays):
                raise ColumnError(
                    "Column {column} holds {role}s, but {row} has {cell}.",
                    column=quote(column.name), role=term(column.role), row=table.where(strays[0]),
                    cell=quote(cells[int(strays[0])]),
                )  # fmt: skip


def _response(answer: Answer, kind: str) -> Response:
    frame, notes = answer
    if kind == _CSV:
        headers = {"Hanka-Notes": json.dumps(notes[:5])} if notes else {}
        return Response(defused(frame).write_csv(), headers=headers, media_type=_CSV)
    text = f'{{"predictions":{frame.write_json()},"notes":{json.dumps(notes)}}}'
    return Response(text, media_type=_JSON)


def _json(value: object, status: int = 200) -> Response:
    return Response(json.dumps(value), status, media_type=_JSON)


async def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code)
    return _json({"error": str(error)}, 422)
