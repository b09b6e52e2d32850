"""Results go to standard output; progress and notes go to standard error."""

import codecs
import shlex
import shutil
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from time import monotonic
from typing import IO, Any

import polars as pl
from rich.console import Console

from hanka.cli import destinations
from hanka.cli.parameters import STARTED
from hanka.errors import FileError, HankaWarning, check_choice, count, printable
from hanka.io.writing import check_suffix, write_lines, write_table
from hanka.messages import LANGUAGES
from hanka.report import json_output, terminal
from hanka.report.formatting import Line


def result(lines: Iterable[Line], value: dict[str, Any], as_json: bool) -> None:
    """Print a result for people or for programs."""
    if as_json:
        print(json_output.to_json(value))
    else:
        terminal.show(lines, Console(width=None if sys.stdout.isatty() else 100))


def check_report(path: Path | None, lang: str, force: bool, *others: Path) -> None:
    """Refuse, before any work, a report that cannot be written or would replace another file."""
    check_choice("language", lang, LANGUAGES)
    if path:
        destinations.check(path, "report", force, others)
        if any(path.resolve() == other.resolve() for other in others):
            raise FileError(f"{path} is named twice. Choose another name for the report.")


def report(result: Any, path: Path | None, lang: str, schema: Any = None) -> list[Line]:
    """Write a report if one was asked for, and say so."""
    if not path:
        return []
    from hanka.report.page import write_report

    command = printable(shlex.join(["hanka", *sys.argv[1:]]))
    write_report(result, path, lang, schema=schema, command=command)
    destinations.sign(path, "report")
    return [("Wrote", str(path))]


def written(model: Path) -> str:
    """Say how large a model's file is, and how long the command has taken."""
    return f"{model} ({model.stat().st_size / 1e6:.1f} MB) after {monotonic() - STARTED:.1f} s"


def check_table(path: Path | None, noun: str, force: bool, *inputs: Path) -> None:
    """Refuse, before any work, a table that cannot be written or would replace another file."""
    if path:
        destinations.check(path, noun, force, inputs)
        check_suffix(path)


def rows(
    batches: Iterable[pl.DataFrame],
    noun: str,
    out: Path | None,
    lines: list[Line],
    about: dict[str, Any],
    as_json: bool,
) -> None:
    """Write rows to `out`, or else print them, with what there is to say `about` them.

    Nothing is printed until the last batch has been made.
    """
    with noted() as notes, SpooledTemporaryFile(2**24) as spool:
        if out:
            n, where = write_table(batches, out), {"out": str(out)}
            destinations.sign(out, noun)
            lines = [*lines, ("Wrote", f"{count(n, noun)} to {out}")]
        elif as_json:
            records = [record for frame in batches for record in frame.to_dicts()]
            n, where = len(records), {f"{noun}s": records}  # type: ignore[dict-item]
        else:
            write_lines(batches, spool)
            terminal.show(lines, Console(stderr=True, width=None if sys.stderr.isatty() else 100))
            _print_table(spool)
    if out or as_json:
        result(lines, {"notes": notes} | about | {"rows": n} | where, as_json)


def _print_table(csv: IO[bytes]) -> None:
    """Print CSV that is safe on a terminal, and in a spreadsheet if it is sent to a file."""
    csv.seek(0)
    if sys.stdout.isatty():
        for line in csv:
            print(printable(line.decode().removesuffix("\n")))
        return
    if not all(block.isascii() for block in iter(lambda: csv.read(2**20), b"")):
        sys.stdout.buffer.write(codecs.BOM_UTF8)  # Or Excel would garble it.
    csv.seek(0)
    shutil.copyfileobj(csv, sys.stdout.buffer)


@contextmanager
def noted() -> Iterator[list[str]]:
    """Print hanka's warnings as notes, and collect them."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", HankaWarning)
        yield notes
    for warning in caught:
        notes.append(str(warning.message))
        print(printable(f"Note: {warning.message}"), file=sys.stderr)


@contextmanager
def progress_bar(title: str, resumable: bool = True) -> Iterator[Callable[[float], None] | None]:
    """Show a bar if a person is watching, and lend a function that moves it."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    hint, console = "[dim]Ctrl-C keeps the best so far" * resumable, Console(stderr=True)
    columns = title, BarColumn(), TimeElapsedColumn(), hint
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(title, total=1 if resumable else None)
        yield lambda done: bar.update(task, completed=done)
