"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import os
import sys
import threading
from pathlib import Path
from time import monotonic
from typing import Annotated

import typer

import hanka
from hanka.cli import diagnosis_commands, model_commands, unsupervised_commands
from hanka.cli import parameters as p
from hanka.cli.parameters import option
from hanka.errors import HankaError, printable
from hanka.files import check_destination

app = typer.Typer(
    help="Learn from a table in seconds, with a valid bound on the error.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"hanka {hanka.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


@app.command()
def fit(
    file: p.File,
    target: p.Target = None,
    out: p.ModelOut = None,
    report: p.Report = None,
    lang: p.Lang = "en",
    as_json: p.Json = False,
    task: p.Task = None,
    group: p.Group = None,
    time: p.Time = None,
    weight: p.Weight = None,
    ignore: p.Ignore = None,
    roles: p.Roles = None,
    metric: p.Metric = None,
    seal: p.Seal = None,
    confidence: p.Confidence = 0.95,
    by: p.By = None,
    importance: p.Importance = False,
    positive: p.Positive = None,
    cost: p.Cost = None,
    max_fpr: p.MaxFpr = None,
    max_error: p.MaxError = None,
    learners: Annotated[
        list[str] | None,
        option("Search", "NAME,...", "Families to try in place of the default portfolio."),
    ] = None,
    grid: Annotated[
        list[str] | None, option("Search", "COL=FROM:TO:STEP", "Thresholds that `rules` may use.")
    ] = None,
    embed: p.Embed = None,
    semi: Annotated[
        list[str] | None,
        option(
            "Few labels", "METHOD,...", "spreading, pseudo-labels, consistency, entropy or none."
        ),
    ] = None,
    more: Annotated[
        Path | None, option("Few labels", "FILE", "More rows without labels.", "--unlabelled")
    ] = None,
    candidates: Annotated[
        str | None, option("Few labels", "MARK", "Read cat|dog as one of two, with the mark '|'.")
    ] = None,
    effort: p.Effort = "standard",
    time_limit: p.TimeLimit = None,
    seed: p.Seed = 0,
    n_jobs: p.Jobs = None,
    cluster: p.Cluster = None,
    encoding: p.Encoding = None,
    sheet: p.Sheet = None,
    header_row: p.HeaderRow = None,
    decimal: p.Decimal = None,
    dates: p.Dates = None,
) -> None:
    """Learn to predict a column, and bound the error on new rows."""
    from hanka.cli import output
    from hanka.report import explanation_text, json_output, terminal
    from hanka.workflows.options import as_targets

    out = out or Path(f"{file.absolute().stem}.hanka")
    target = as_targets(target, file)
    inputs = [file, more or file, Path(embed or file), *map(Path, cost or [])]
    check_destination(out, *inputs)
    output.check_report(report, lang, out, *inputs)
    reading = p.reading(encoding, sheet, header_row, decimal, dates)
    ignore, by = (p.columns(names, file, reading, target) for names in (ignore, by))
    if time_limit is not None and time_limit > 0:
        time_limit = max(time_limit - (monotonic() - p.STARTED), 1e-3)
    with output.progress_bar("Fitting") as progress:
        model = hanka.fit(
            file, target, task=task, group=group, time=time, weight=weight, metric=metric,
            ignore=ignore, roles=p.pairs(roles),
            learners=p.learners(learners, grid), embed=p.encoder(embed),
            effort=effort, time_limit=time_limit, by=by,
            positive=positive, cost=p.costs(cost), max_fpr=max_fpr, max_error=max_error,
            importance=importance, semi=p.split(semi) or None, unlabelled=more,
            candidates=candidates,
            seal=p.seal_share(seal), confidence=confidence, seed=seed, n_jobs=n_jobs,
            cluster=cluster, diagnose=report is not None, progress=progress, **reading,
        )  # fmt: skip
    model.save(out)
    reported = output.report(model, report, lang)
    wrote = output.written(out)
    lines, explanation = terminal.of_model(model, brief=True), model.explain()
    lines += [
        *explanation_text.of_explanation(explanation, brief=True),
        ("Wrote", wrote),
        *reported,
    ]
    output.result(lines, json_output.of_model(model, explanation) | {"model": str(out)}, as_json)


def polyfit(
    file: p.File,
    x: Annotated[list[str], typer.Option(metavar="COL", help="An input. Repeat it for several.")],
    y: Annotated[
        list[str],
        typer.Option("--y", "--target", metavar="COL", help="A target. Repeat it for several."),
    ],
    degree: Annotated[int | None, typer.Option(metavar="N", help="Chosen by default.")] = None,
    penalty: Annotated[
        str | None,
        typer.Option(
            metavar="LAMBDA",
            help="A number, or auto. By default it is 0 with --degree, and else chosen.",
        ),
    ] = None,
    select: Annotated[
        str, typer.Option(metavar="HOW", help="loo (leave-one-out) or evidence.")
    ] = "loo",
    standardise: Annotated[
        bool, typer.Option("--standardise", help="Make the penalty blind to the inputs' units.")
    ] = False,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the fit and its errors, as .png, .svg or .pdf."),
    ] = None,
    as_json: p.Json = False,
    encoding: p.Encoding = None,
    sheet: p.Sheet = None,
    header_row: p.HeaderRow = None,
    decimal: p.Decimal = None,
    dates: p.Dates = None,
) -> None:
    """Fit a polynomial, and print its formula."""
    from hanka import charts
    from hanka.classic.polyfit import read_points
    from hanka.cli import output
    from hanka.report import explanation_text, json_output

    if plot:
        check_destination(plot, file)
        charts.check_format(plot)
    X, Y, notes = read_points(file, x, y, **p.reading(encoding, sheet, header_row, decimal, dates))
    found = hanka.polyfit(X, Y, degree, penalty, select=select, standardise=standardise)
    lines = [*(("Note", note) for note in notes), *explanation_text.of_polynomial(found)]
    if plot:
        charts.save(found.plot(), plot)
        lines.append(("Wrote", str(plot)))
    output.result(lines, json_output.of_polynomial(found) | {"notes": notes}, as_json)


for command in (
    model_commands.predict, model_commands.evaluate, model_commands.suggest, model_commands.show,
    diagnosis_commands.diagnose, diagnosis_commands.compare, diagnosis_commands.plan, polyfit,
    unsupervised_commands.unsupervised, unsupervised_commands.sample, unsupervised_commands.reinforce,
):  # fmt: skip
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake gives one line and exit status 2."""
    if whole_process := arguments is None:
        arguments = sys.argv[1:]
        gc.set_threshold(100_000)  # A short process spends its time importing, not making garbage.
        atexit.register(gc.freeze)  # Nor is there need to look for any as it ends.
    try:
        status = app(
            p.with_bare_embed(arguments) or ["--help"], prog_name="hanka", standalone_mode=False
        )
    except HankaError as error:
        status = _refuse(str(error))
    except typer.TyperException as error:
        status = _refuse(
            f"{error.format_message().rstrip('.')}. See hanka --help.".replace("?.", "?")
        )
    except MemoryError:
        status = _refuse(
            "There is not enough memory for this table. Try --effort fast, or fewer rows."
        )
    if whole_process and any(thread.name.startswith("hanka") for thread in threading.enumerate()):
        _leave_now(status or 0)
    sys.exit(status or 0)


def _leave_now(status: int) -> None:
    """Do not wait for work that the time limit has left behind."""
    from hanka import worker

    worker.stop()
    sys.stdout.flush()
    os._exit(status)


def _refuse(message: str) -> int:
    print(f"hanka: {printable(message)}", file=sys.stderr)
    return 2
