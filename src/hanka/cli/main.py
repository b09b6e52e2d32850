"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import os
import signal
import sys
import threading
from dataclasses import asdict
from io import TextIOWrapper
from pathlib import Path
from time import monotonic
from typing import Annotated, Any, NoReturn

import typer

import hanka
from hanka.cli import (
    deployment_commands,
    destinations,
    diagnosis_commands,
    example_command,
    model_commands,
    unsupervised_commands,
)
from hanka.cli import parameters as p
from hanka.cli.parameters import option
from hanka.errors import HankaError
from hanka.messages import term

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


_VERSION = typer.Option("--version", callback=_print_version, help="Print the version.")


@app.callback()
def _options(version: Annotated[bool, _VERSION] = False) -> None:
    pass


@p.taking(*p.OPTIONS, *p.READING)
def fit(
    file: p.File,
    target: p.Target = None,
    out: p.ModelOut = None,
    report: p.Report = None,
    as_json: p.Json = False,
    force: p.Force = False,
    grid: list[str] | None = option(
        "COL=FROM:TO:STEP", "Thresholds that `rules` may use.", panel="Search"
    ),
    **options: Any,
) -> None:
    """Learn to predict a column, and bound the error on new rows."""
    from hanka.cli import output
    from hanka.report import explanation_text, json_output, terminal

    out = out or Path(f"{file.absolute().stem}.hanka")
    others = options["unlabelled"], options["test"], options["embed"], *(options["cost"] or [])
    inputs = [file, *map(Path, filter(None, others))]
    destinations.check_model(out, force, inputs, lambda earlier: _predicts(earlier, target))
    output.check_report(report, force, out, *inputs)
    options = p.parsed(options)
    if grid:
        options["learners"].append(p.rules(grid))
    if (limit := options["time_limit"] or 0) > 0:
        options["time_limit"] = max(limit - (monotonic() - p.STARTED), 1e-3)
    with output.progress_bar("Fitting") as progress:
        model = hanka.fit(file, target, diagnose=report is not None, progress=progress, **options)
    with output.noted():
        model.save(out)
    reported = output.report(model, report)
    wrote = output.written(out)
    lines, explanation = [*terminal.of_model(model, brief=True)], model.explain()
    if len(model.blend.members) == 1 or (explanation and explanation.kind == "words"):
        lines += explanation_text.of_explanation(explanation, brief=True)
    lines += [("Wrote", wrote), *reported]
    output.result(lines, json_output.of_model(model, explanation) | {"model": str(out)}, as_json)


def _predicts(model: Any, target: list[str] | None) -> bool:
    from hanka.table.raw import fold

    if not isinstance(model, hanka.Model):
        return False
    return not target or set(map(fold, model.schema.target.names)) == set(map(fold, target))


@p.taking("ignore", "roles", *p.READING)
def read(file: p.File, target: p.Target = None, as_json: p.Json = False, **options: Any) -> None:
    """Show what a file is understood to hold, without fitting anything."""
    from hanka.cli import output
    from hanka.report import preview_text
    from hanka.workflows.read import preview

    found = preview(file, target or [], **p.parsed(options))
    output.result(preview_text.of_preview(found), asdict(found), as_json)


@p.taking(*p.READING)
def polyfit(
    file: p.File,
    x: list[str] = option("COL", "An input. Repeat it for several.", ...),
    y: list[str] = option("COL", "A target. Repeat it for several.", ..., "--y", "--target"),
    degree: int | None = option("N", "Chosen by default."),
    penalty: str | None = option(
        "LAMBDA", "A number, or auto. By default it is 0 with --degree, and else chosen."
    ),
    select: str = option("HOW", "loo (leave-one-out) or evidence.", "loo"),
    standardise: bool = option(
        None, "Make the penalty blind to the inputs' units.", False, "--standardise"
    ),
    plot: Path | None = option("FILE", "Draw the fit and its errors, as .png, .svg or .pdf."),
    as_json: p.Json = False,
    force: p.Force = False,
    **reading: Any,
) -> None:
    """Fit a polynomial, and print its formula."""
    from hanka import charts
    from hanka.classic.polyfit import read_points
    from hanka.cli import output
    from hanka.report import explanation_text, json_output

    if plot:
        destinations.check(plot, "plot", force, [file])
        charts.check_format(plot)
    X, Y, notes = read_points(file, x, y, **reading)
    found = hanka.polyfit(X, Y, degree, penalty, select=select, standardise=standardise)
    lines = [*(("Note", note) for note in notes), *explanation_text.of_polynomial(found)]
    if plot:
        charts.save(found.plot(), plot)
        destinations.sign(plot, "plot")
        lines.append(("Wrote", str(plot)))
    output.result(lines, json_output.of_polynomial(found) | {"notes": notes}, as_json)


for command in (
    fit, model_commands.predict, model_commands.forecast, model_commands.evaluate,
    model_commands.suggest, model_commands.show, read, deployment_commands.export,
    deployment_commands.serve, diagnosis_commands.diagnose,
    diagnosis_commands.compare, diagnosis_commands.plan, polyfit,
    unsupervised_commands.unsupervised, unsupervised_commands.sample,
    unsupervised_commands.reinforce, example_command.examples,
):  # fmt: skip
    app.command()(p.with_language(command))


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake gives one line and exit status 2."""
    if whole_process := arguments is None:
        arguments = sys.argv[1:]
        if isinstance(sys.stdout, TextIOWrapper):  # A pipe's encoding may lack `≤`, or Japanese.
            sys.stdout.reconfigure(errors="backslashreplace")
        signal.signal(signal.SIGTERM, _terminate)
        gc.set_threshold(100_000)  # A short process spends its time importing, not making garbage.
        atexit.register(gc.freeze)  # Nor is there need to look for any as it ends.
    try:
        p.choose_language(arguments := p.with_bare_embed(arguments) or ["--help"])
        status = _translated(typer.main.get_command(app))(
            arguments, prog_name="hanka", standalone_mode=False
        )
        sys.stdout.flush()
    except _TerminatedError:
        _leave_now(128 + signal.SIGTERM)
    except OSError as error:
        subject = error.filename or term("Cannot write the output")
        said: str = term("{subject}: {cause}.", subject=subject, cause=error.strerror or error)
        status = 1 if isinstance(error, BrokenPipeError) else _refuse(said)  # As after `| head`.
        if whole_process:  # Or Python would try the output again as it ends, and complain.
            os._exit(status)
    except HankaError as error:
        status = _refuse(error.message)
    except typer.TyperException as error:
        said = f"{error.format_message().rstrip('.')}.".replace("?.", "?")
        status = _refuse(term("{mistake} See hanka --help.", mistake=said))
    except MemoryError:
        status = _refuse(
            term("There is not enough memory for this table. Try --effort fast, or fewer rows.")
        )
    if whole_process and any(thread.name.startswith("hanka") for thread in threading.enumerate()):
        _leave_now(status or 0)
    sys.exit(status or 0)


def _translated(group: Any) -> Any:
    """Put the help of every command and option in the user's language."""
    if p.LANGUAGE.get() == "en":
        return group
    for command in (group, *group.commands.values()):
        command.rich_markup_mode = None  # Rich would cut short a sentence that has no spaces.
        for part in (command, *command.params):
            part.help = p.said(term(part.help))
    return group


class _TerminatedError(BaseException):
    """SIGTERM, as an exception, so that half-written files are removed on the way out."""


def _terminate(*_: object) -> None:
    raise _TerminatedError


def _leave_now(status: int) -> NoReturn:
    """Do not wait for work that the time limit has left behind."""
    from hanka import worker

    worker.stop()
    sys.stdout.flush()
    os._exit(status)


def _refuse(message: str) -> int:
    print(f"hanka: {p.said(message)}", file=sys.stderr)
    return 2
