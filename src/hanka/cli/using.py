"""The commands that use a model: `predict`, `evaluate`, `suggest` and `show`."""

from dataclasses import asdict
from typing import Annotated

import typer

import hanka
from hanka.cli import parameters as p


def predict(
    model: p.ModelFile,
    file: p.File,
    out: p.TableOut = None,
    coverage: Annotated[
        float | None,
        typer.Option(
            metavar="P", help="Add intervals or class sets that cover this share of rows."
        ),
    ] = None,
    reasons: Annotated[
        int, typer.Option(metavar="N", help="Add the columns that did most for each prediction.")
    ] = 0,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COL,...", help="Columns to copy, such as an id.")
    ] = None,
    as_json: p.Json = False,
    encoding: p.Encoding = None,
    sheet: p.Sheet = None,
    header_row: p.HeaderRow = None,
    decimal: p.Decimal = None,
    dates: p.Dates = None,
) -> None:
    """Predict for each row of a file, in the file's order."""
    from hanka.cli import output
    from hanka.report import decisions

    output.check_table(out, file, model)
    loaded = hanka.load(model)
    about, lines = {"bound": asdict(loaded.bound)}, []
    if coverage is not None:
        about["coverage"] = asdict(claim := loaded.coverage(coverage))
        lines.append(("Coverage", decisions.coverage_sentence(claim)))
    table = loaded.open(file, p.reading(encoding, sheet, header_row, decimal, dates))
    with output.noted() as notes:
        found = loaded.predict_table(
            table, coverage=coverage, reasons=reasons, keep=p.split(keep, table.frame.columns)
        )
    output.rows(found, "prediction", out, lines, about | {"notes": notes}, as_json)


def evaluate(
    model: p.ModelFile,
    file: p.File,
    confidence: Annotated[
        float | None,
        typer.Option(metavar="P", help="How sure the bound is. By default, as in training."),
    ] = None,
    by: p.By = None,
    importance: p.Importance = False,
    report: p.Report = None,
    lang: p.Lang = "en",
    as_json: p.Json = False,
    encoding: p.Encoding = None,
    sheet: p.Sheet = None,
    header_row: p.HeaderRow = None,
    decimal: p.Decimal = None,
    dates: p.Dates = None,
) -> None:
    """Bound a model's error afresh, on new labelled rows."""
    from hanka.cli import output
    from hanka.report import data, terminal

    output.check_report(report, lang, file, model)
    loaded = hanka.load(model)
    table = loaded.open(file, p.reading(encoding, sheet, header_row, decimal, dates))
    found = loaded.evaluate(
        table, confidence=confidence, by=p.split(by, table.frame.columns), importance=importance
    )
    lines = terminal.of_assessment(found) + output.report(found, report, lang, loaded.schema)
    output.result(lines, data.of_assessment(found), as_json)


def suggest(
    model: p.ModelFile,
    file: p.File,
    rows: Annotated[int, typer.Option(metavar="N", help="How many to list.")] = 50,
    suspect: Annotated[
        bool, typer.Option("--suspect", help="List the labels most likely to be wrong instead.")
    ] = False,
    random: Annotated[
        float, typer.Option(metavar="SHARE", help="Drawn at random, so that they can test a model.")
    ] = 0.2,
    out: p.TableOut = None,
    seed: p.Seed = 0,
    as_json: p.Json = False,
    encoding: p.Encoding = None,
    sheet: p.Sheet = None,
    header_row: p.HeaderRow = None,
    decimal: p.Decimal = None,
    dates: p.Dates = None,
) -> None:
    """List the unlabelled rows most worth labelling, or labels likely to be wrong."""
    from hanka.cli import output

    output.check_table(out, file, model)
    reading = p.reading(encoding, sheet, header_row, decimal, dates)
    with output.noted() as notes:
        found = hanka.suggest(
            hanka.load(model), file, rows, suspect=suspect, random=random, seed=seed, **reading
        )
    output.rows(found, "suggestion", out, [], {"notes": notes}, as_json)


def show(model: p.ModelFile, as_json: p.Json = False) -> None:
    """Describe a model: its columns, its bound, its blend, and any weights or rules."""
    from hanka.cli import output
    from hanka.report import data, readable, terminal

    loaded = hanka.load(model)
    lines, explanation = terminal.of_model(loaded, brief=False), loaded.explain()
    lines += readable.of_explanation(explanation, brief=False)
    output.result(lines, data.of_model(loaded, explanation), as_json)
