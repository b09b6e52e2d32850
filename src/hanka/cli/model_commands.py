"""The commands that use a model: `predict`, `forecast`, `evaluate`, `suggest` and `show`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import hanka
from hanka.cli import parameters as p
from hanka.cli.parameters import option
from hanka.errors import OptionError, TooFewRowsError, check_choice

_OUTPUTS = "Autoencoder: anomalies, filled or rebuilt. Masked model: filled or codes."


@p.taking(*p.READING)
def predict(
    model: p.ModelFile,
    file: p.File,
    out: p.TableOut = None,
    coverage: float | None = option("P", "Add intervals or sets that cover this share of rows."),
    reasons: int = option("N", "Add the columns that did most for each prediction.", 0),
    keep: list[str] | None = option("COL,...", "Columns to copy, such as an id."),
    kind: str | None = option("KIND", _OUTPUTS, None, "--output"),
    as_json: p.Json = False,
    force: p.Force = False,
    **reading: Any,
) -> None:
    """Predict for each row of a file, in the file's order."""
    from hanka.cli import output
    from hanka.report import decisions

    output.check_table(out, "prediction", force, file, model)
    loaded = hanka.load(model)
    about, lines = {"bound": asdict(loaded.bound)}, []
    if not isinstance(loaded, hanka.Model):
        _refuse_for(loaded, coverage=coverage, reasons=reasons)
        found = _of_other_kind(loaded, kind, file, keep, reading)
    else:
        _refuse_for(loaded, output=kind)
        if coverage is not None:
            about["coverage"] = asdict(claim := loaded.coverage(coverage))
            lines.append(("Coverage", decisions.coverage_sentence(claim)))
        reading |= {"coverage": coverage, "reasons": reasons, "keep": keep}
        found = loaded.predict_batches(file, **reading)
    output.rows(found, "prediction", out, lines, about, as_json)


@p.taking(*p.READING)
def forecast(
    model: p.ModelFile,
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="Newer history, and coming rows with known columns."),
    ] = None,
    out: p.TableOut = None,
    coverage: float = option("P", "The share of the truth that intervals cover.", 0.9),
    as_json: p.Json = False,
    force: p.Force = False,
    **reading: Any,
) -> None:
    """Forecast every series over the horizon."""
    from hanka.cli import output
    from hanka.report import decisions

    output.check_table(out, "forecast", force, file or model, model)
    if not isinstance(loaded := hanka.load(model), hanka.Forecaster):
        raise OptionError(
            "{model} does not forecast. Fit a model with --time and --horizon.", model=model
        )

    def table() -> Iterator[Any]:
        yield loaded.forecast(file, coverage=coverage, **reading)

    lines = [("Bound", decisions.claim(bound)) for bound in loaded.bounds]
    output.rows(table(), "forecast", out, lines, {"bound": asdict(loaded.bound)}, as_json)


@p.taking("by", "importance", *p.READING)
def evaluate(
    model: p.ModelFile,
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="New rows. For a policy, nothing or an environment."),
    ] = None,
    episodes: p.Episodes = 100,
    confidence: float | None = option("P", "How sure the bound is. By default, as in training."),
    rows: int | None = option("N", "The most rows to test on. Of a long file, 500,000."),
    check: bool = option(None, "Exit with status 1 if the model has degraded.", False, "--check"),
    every: str | None = option("PERIOD", "Show the course by day, week, month, quarter or year."),
    time: str | None = option("COL", "The dates for --every, if the table has several."),
    against: Path | None = option("MODEL", "Say which of the two is better on these rows."),
    report: p.Report = None,
    as_json: p.Json = False,
    force: p.Force = False,
    **reading: Any,
) -> None:
    """Measure a model afresh, on new rows or episodes."""
    from hanka.cli import output
    from hanka.report import json_output, summary, terminal

    output.check_report(report, force, file or model, model, against or model)
    loaded = hanka.load(model)
    asked: dict[str, Any] = {"rows": rows, "confidence": confidence}
    asked |= {"every": every, "time": time, "against": against}
    asked |= {name: reading.pop(name) for name in ("by", "importance")}
    plays = type(loaded).__name__ == "DQN"
    if file is None and not plays:
        raise OptionError("Give a FILE of new rows to evaluate the model on.")
    if not isinstance(loaded, hanka.Model):
        from hanka.report import unsupervised_text

        _refuse_for(loaded, **asked, check=check)
        with output.noted():
            if plays:
                figures = loaded.evaluate(file and file.as_posix(), episodes)
            else:
                figures = loaded.evaluate(file, **reading)
        lines, data = unsupervised_text.of_figures(loaded, figures)
        output.result(lines + output.report(loaded, report, figures=figures), data, as_json)
        return
    found = loaded.evaluate(file, **asked, **reading)
    lines = [*summary.summarise(found, loaded.schema).lines(), terminal.GAP]
    lines += terminal.of_assessment(found) + output.report(found, report, schema=loaded.schema)
    output.result(lines, json_output.of_assessment(found), as_json)
    if check and not found.verdict:
        raise TooFewRowsError("Too few of these rows are new to the model for a check.")
    if check and found.degraded:
        raise typer.Exit(1)


@p.taking("seed", *p.READING)
def suggest(
    model: p.ModelFile,
    file: p.File,
    rows: int = option("N", "How many to list.", 50),
    suspect: bool = option(
        None, "List the labels most likely to be wrong instead.", False, "--suspect"
    ),
    random: float = option("SHARE", "Drawn at random, so that they can test a model.", 0.2),
    out: p.TableOut = None,
    as_json: p.Json = False,
    force: p.Force = False,
    **options: Any,
) -> None:
    """List the unlabelled rows most worth labelling, or labels likely to be wrong."""
    from hanka.cli import output

    output.check_table(out, "suggestion", force, file, model)
    with output.noted() as notes:
        loaded = hanka.load(model)
        found = hanka.suggest(loaded, file, rows, suspect=suspect, random=random, **options)
    output.rows([found], "suggestion", out, [], {"notes": notes}, as_json)


def show(
    model: p.ModelFile, report: p.Report = None, as_json: p.Json = False, force: p.Force = False
) -> None:
    """Describe a model: its columns, its bound, its blend, and any weights or rules."""
    from hanka.cli import output
    from hanka.report import explanation_text, json_output, terminal

    output.check_report(report, force, model)
    if isinstance(loaded := hanka.load(model), hanka.Model):
        lines, explanation = [*terminal.of_model(loaded, brief=False)], loaded.explain()
        lines += explanation_text.of_explanation(explanation, brief=False)
        data = json_output.of_model(loaded, explanation)
    else:
        from hanka.report import unsupervised_text

        lines, data = unsupervised_text.of_learner(loaded)
    output.result(lines + output.report(loaded, report), data, as_json)


def _of_other_kind(
    model: Any, kind: str | None, file: Path, keep: Any, reading: Any
) -> Iterator[Any]:
    """Make the table that an unsupervised model or a policy gives for a file."""
    from hanka.io.frames import beside
    from hanka.io.source import open_table

    if not model.tables:
        raise OptionError("A GAN predicts nothing. `hanka sample` makes rows with it.")
    check_choice("output", kind := kind or next(iter(model.tables)), model.tables)
    found = getattr(model, model.tables[kind])(file, **reading)
    if keep:
        table = open_table(file, reading)
        found = beside(list(map(table.column, table.named(keep))), list(found))
    yield found


def _refuse_for(model: object, **options: object) -> None:
    if given := [name for name, value in options.items() if value]:
        raise OptionError(
            "--{option} does not apply to this {kind}.", option=given[0], kind=type(model).__name__
        )
