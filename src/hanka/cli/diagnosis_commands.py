"""The commands that judge rather than learn: `diagnose`, `compare` and `plan`."""

from dataclasses import asdict
from typing import Annotated

import typer

import hanka
from hanka.cli import parameters as p


def diagnose(
    file: p.File,
    target: p.Target = None,
    learners: Annotated[
        list[str] | None, typer.Option(metavar="NAME,...", help="By default, hanka's blend.")
    ] = None,
    setting: Annotated[
        float | None, typer.Option(metavar="X", help="Hold one family at this setting.")
    ] = None,
    goal: Annotated[
        float | None,
        typer.Option(metavar="LOSS", help="An error rate or RMSE, for the labels that it takes."),
    ] = None,
    report: p.Report = None,
    lang: p.Lang = "en",
    as_json: p.Json = False,
    task: p.Task = None,
    group: p.Group = None,
    time: p.Time = None,
    weight: p.Weight = None,
    ignore: p.Ignore = None,
    roles: p.Roles = None,
    seal: p.Seal = None,
    embed: p.Embed = None,
    effort: p.Effort = "standard",
    seed: p.Seed = 0,
    n_jobs: p.Jobs = None,
    cluster: p.Cluster = None,
    encoding: p.Encoding = None,
    sheet: p.Sheet = None,
    header_row: p.HeaderRow = None,
    decimal: p.Decimal = None,
    dates: p.Dates = None,
) -> None:
    """Say why the error is what it is, and what more labels would buy."""
    from hanka.cli import output
    from hanka.io.source import open_table
    from hanka.report import diagnosis_text
    from hanka.workflows.options import as_targets

    output.check_report(report, lang, file)
    target = as_targets(target, file)
    table = open_table(file, p.reading(encoding, sheet, header_row, decimal, dates), target)
    with output.progress_bar("Diagnosing", resumable=False):
        found = hanka.diagnose(
            table, target, p.split(learners), setting=setting, task=task, group=group, time=time,
            weight=weight, ignore=p.split(ignore, whole=table.frame.columns), roles=p.pairs(roles),
            seal=p.seal_share(seal), embed=p.encoder(embed), effort=effort, seed=seed,
            n_jobs=n_jobs, cluster=cluster,
        )  # fmt: skip
        lines = diagnosis_text.of_diagnosis(found, goal) + output.report(found, report, lang)
    output.result(lines, diagnosis_text.diagnosis_data(found, goal), as_json)


def compare(
    file: p.File,
    truth: Annotated[str, typer.Option(metavar="COL", help="The column of right answers.")],
    against: Annotated[
        str | None, typer.Option(metavar="COL", help="Measure the best's gain over this.")
    ] = None,
    tried: Annotated[
        int, typer.Option(metavar="M", help="How many more were tried, and are not in the file.")
    ] = 0,
    as_json: p.Json = False,
    task: p.Task = None,
    group: p.Group = None,
    ignore: p.Ignore = None,
    metric: p.Metric = None,
    confidence: p.Confidence = 0.95,
    encoding: p.Encoding = None,
    sheet: p.Sheet = None,
    header_row: p.HeaderRow = None,
    decimal: p.Decimal = None,
    dates: p.Dates = None,
) -> None:
    """Choose the best of many columns of predictions, with a bound that allows for the choice."""
    from hanka.cli import output
    from hanka.io.source import open_table
    from hanka.report import diagnosis_text

    table = open_table(file, p.reading(encoding, sheet, header_row, decimal, dates), [truth])
    found = hanka.compare(
        table, truth, against=against, tried=tried, task=task, group=group, metric=metric,
        ignore=p.split(ignore, whole=table.frame.columns), confidence=confidence,
    )  # fmt: skip
    output.result(diagnosis_text.of_comparison(found), asdict(found), as_json)


def plan(
    margin: Annotated[
        float | None,
        typer.Option(
            metavar="E", help="How far above the error rate the bound may be, such as 0.02."
        ),
    ] = None,
    max_fpr: p.MaxFpr = None,
    max_error: p.MaxError = None,
    coverage: Annotated[
        float | None, typer.Option(metavar="P", help="The share that intervals or sets cover.")
    ] = None,
    error: Annotated[
        float | None,
        typer.Option(metavar="E", help="The rate that you expect. By default, the worst case."),
    ] = None,
    tried: Annotated[
        int, typer.Option(metavar="M", help="Models or rules that the labels will choose among.")
    ] = 1,
    realizable: Annotated[
        bool, typer.Option("--realizable", help="One of them is known to be perfect.")
    ] = False,
    confidence: p.Confidence = 0.95,
    as_json: p.Json = False,
) -> None:
    """Count the labels that a bound of a given width, or a limit, takes."""
    from hanka.cli import output

    found = hanka.plan(
        margin,
        max_fpr=max_fpr,
        max_error=max_error,
        coverage=coverage,
        error=error,
        tried=tried,
        realizable=realizable,
        confidence=confidence,
    )
    rows = f"{found.rows:,} labelled rows" + ("" if realizable else " that nothing trains on")
    output.result([("Result", rows), ("Then", found.claim)], asdict(found), as_json)
