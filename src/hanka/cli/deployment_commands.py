"""The commands that put a model to work elsewhere: `export` and `serve`."""

import json
from pathlib import Path

import hanka
from hanka.cli import destinations
from hanka.cli import parameters as p
from hanka.cli.parameters import option
from hanka.imports import late, require
from hanka.messages import message


def export(
    model: p.ModelFile,
    out: Path = option("FILE", "A .sql or .onnx file.", ...),
    table: str = option("NAME", "The table that the query reads.", "rows"),
    keep: list[str] | None = option("COL,...", "Columns that the query copies, such as an id."),
    as_json: p.Json = False,
    force: p.Force = False,
) -> None:
    """Write a compact, linear, tree or rule model as one SQL query, or as an ONNX graph."""
    from hanka.cli import output

    destinations.check(out, "export", force, [model])
    hanka.export(hanka.load(model), out, table=table, keep=p.split(keep))
    destinations.sign(out, "export")
    output.result([("Wrote", output.written(out))], {"out": str(out)}, as_json)


def serve(
    model: p.ModelFile,
    host: str = option("ADDRESS", "0.0.0.0 lets other machines in.", "127.0.0.1"),
    port: int = option("N", "0 takes any that is free.", 8000),
    max_bytes: int = option("N", "The largest request to take.", 10_000_000),
    as_json: p.Json = False,
) -> None:
    """Answer requests for predictions over HTTP, until stopped."""

    def ready(url: str) -> None:
        said = p.said(message("model.serving", url=url))
        print(json.dumps({"url": url}) if as_json else said, flush=True)

    require("serve", "The server is")
    late("hanka.serving.server").serve(hanka.load(model), host, port, max_bytes, ready)
