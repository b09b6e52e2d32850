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
from hanka.cli.parameters import LANGUAGE, STARTED, said
from hanka.errors import FileError, HankaWarning, printable
from hanka.io.writing import check_suffix, write_lines, write_table
from hanka.messages import message, term
from hanka.report import json_output, terminal
from hanka.report.formatting import Line, about


def result(lines: Iterable[Line], value: dict[str, Any], as_json: bool) -> None:
    """Print a result for people or for programs."""
    if as_json:
        print(json_output.to_json(value))
    else:
        _show(lines, sys.stdout)


def check_report(path: Path | None, force: bool, *others: Path) -> None:
    """Refuse, before any work, a report that cannot be written or would replace another file."""
    if path:
        destinations.check(path, "report", force, others)
        if any(path.resolve() == other.resolve() for other in others):
            raise FileError("{path} is named twice. Choose another name for the report.", path=path)


def report(result: Any, path: Path | None, **more: Any) -> list[Line]:
    """Write a report if one was asked for, and say so."""
    if not path:
        return []
    from hanka.report.page import write_report

    command = printable(shlex.join(["hanka", *sys.argv[1:]]))
    write_report(result, path, LANGUAGE.get(), command=command, **more)
    destinations.sign(path, "report")
    return [("Wrote", str(path))]


def written(path: Path) -> str:
    """Say how large a file is, and how long the command has taken."""
    size, seconds = f"{path.stat().st_size / 1e6:.1f}", f"{monotonic() - STARTED:.1f}"
    return message("model.wrote", path=str(path), size=size, seconds=seconds)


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
    data: dict[str, Any],
    as_json: bool,
) -> None:
    """Write rows to `out`, or else print them, with `lines` or `data` about them.

    Nothing is printed until the last batch has been made.
    """
    with noted() as notes, SpooledTemporaryFile(2**24) as spool:
        if out:
            n, where = write_table(batches, out), {"out": str(out)}
            destinations.sign(out, noun)
            nouns = term(noun + "s" * (n != 1))
            lines = [*lines, ("Wrote", message("model.wrote_rows", n=n, noun=nouns, path=str(out)))]
        elif as_json:
            records = [record for frame in batches for record in frame.to_dicts()]
            n, where = len(records), {f"{noun}s": records}  # type: ignore[dict-item]
        else:
            write_lines(batches, spool)
            _show(lines, sys.stderr)
            _print_table(spool)
    if out or as_json:
        result(lines, {"notes": notes} | data | {"rows": n} | where, as_json)


def _show(lines: Iterable[Line], stream: IO[str]) -> None:
    terminal.show(
        lines, Console(file=stream, width=None if stream.isatty() else 100), LANGUAGE.get()
    )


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
        is_ours = isinstance(warning.message, HankaWarning)
        note = warning.message.args[0] if is_ours else notes[-1]  # type: ignore[union-attr]
        print(said(about(term("Note"), note)), file=sys.stderr)


@contextmanager
def progress_bar(title: str, resumable: bool = True) -> Iterator[Callable[[float], None] | None]:
    """Show a bar if a person is watching, and lend a function that moves it."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    hint = f"[dim]{said(term('Ctrl-C keeps the best so far'))}" * resumable
    console = Console(stderr=True)
    columns = said(term(title)), BarColumn(), TimeElapsedColumn(), hint
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(title, total=1 if resumable else None)
        yield lambda done: bar.update(task, completed=done)
