"""Arguments and options that several commands share."""

import os
from decimal import Decimal as Exact
from itertools import pairwise
from pathlib import Path
from time import monotonic
from typing import Annotated, Any

from typer import Argument, Option

import hanka
from hanka.errors import OptionError, quote

STARTED = monotonic()


def option(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    """Declare an option under a heading of the help."""
    return Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


File = Annotated[
    Path,
    Argument(
        metavar="FILE",
        help="A CSV, xlsx, Parquet or JSON Lines file; a folder of Parquet or photos.",
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]

ModelOut = Annotated[
    Path | None,
    Option(metavar="MODEL", help="Where to write the model. By default, a .hanka in this folder."),
]
Episodes = Annotated[int, Option(metavar="N", help="Fresh episodes to measure a policy on.")]
TimeLimit = Annotated[
    float | None, option("Search", "SECONDS", "Stop by then, with the best model so far.")
]
TableOut = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="A .csv, .tsv, .xlsx, .parquet or .jsonl file. By default, CSV is printed.",
    ),
]
Report = Annotated[Path | None, Option(metavar="FILE", help="Write a report, as one HTML file.")]
Lang = Annotated[str, Option(metavar="en|ja", help="The report's language.")]
Target = Annotated[
    list[str] | None,
    Option(metavar="COL", help="The column to predict. Repeat it for several numbers."),
]
Task = Annotated[
    str | None, option("Data", "TASK", "classification or regression. Guessed by default.")
]
Group = Annotated[
    str | None,
    option(
        "Data",
        "COL",
        "Rows of one customer, patient or site stay together, and the bound is for a new one.",
    ),
]
Time = Annotated[str | None, option("Data", "COL", "Test on later rows than those that train.")]
Weight = Annotated[str | None, option("Data", "COL", "How much each row counts.")]
Ignore = Annotated[list[str] | None, option("Data", "COL,...", "Columns to leave out.")]
Roles = Annotated[
    list[str] | None,
    option("Data", "COL=ROLE,...", "number, date, category, text, photo or ignore."),
]
Metric = Annotated[
    str | None,
    option("Bound", "NAME", "error (default), log_loss, brier or auc; rmse (default) or mae."),
]
Seal = Annotated[
    str | None,
    option(
        "Bound",
        "SHARE",
        "Rows kept for the bound, such as 0.3, or false. By default 15% of 2,000 rows or more.",
    ),
]
Confidence = Annotated[float, option("Bound", "P", "How sure the bound is. By default 0.95.")]
By = Annotated[list[str] | None, option("Bound", "COL,...", "Also give results for each value.")]
Importance = Annotated[
    bool, option("Bound", None, "Also measure what each column is worth.", "--importance")
]
Positive = Annotated[str | None, option("Decisions", "CLASS", "The class to be detected.")]
Cost = Annotated[
    list[str] | None,
    option(
        "Decisions",
        "CLASS=COST,...",
        "The cost of missing each class; TRUE:SAID=COST for one mistake; or a file of the matrix.",
    ),
]
MaxFpr = Annotated[float | None, option("Decisions", "RATE", "The most false alarms to allow.")]
MaxError = Annotated[
    float | None, option("Decisions", "RATE", "Abstain as needed to keep errors within this.")
]
Embed = Annotated[
    str | None, option("Search", "[MODEL]", "Add a pretrained encoder, or a .hanka file of one.")
]
Effort = Annotated[str, option("Search", "LEVEL", "standard (default), fast or best.")]
Seed = Annotated[int, option("Search", "N", "The same seed gives the same model.")]
Jobs = Annotated[int | None, option("Search", "N", "The most cores to use.")]

Cluster = Annotated[str | None, option("Search", "ADDRESS", "A Dask scheduler to work through.")]

Encoding = Annotated[str | None, option("Reading", "NAME", "Text encoding, such as cp932.")]
Sheet = Annotated[str | None, option("Reading", "NAME", "Sheet of a workbook.")]
HeaderRow = Annotated[int | None, option("Reading", "N", "Row of the names, from 1; 0 for none.")]
Decimal = Annotated[str | None, option("Reading", "MARK", "Decimal mark: '.' or ','.")]
Dates = Annotated[str | None, option("Reading", "ORDER", "How to read 01/02/20: dmy, mdy or ymd.")]


def reading(
    encoding: str | None,
    sheet: str | None,
    header_row: int | None,
    decimal: str | None,
    dates: str | None,
) -> Any:
    """Gather the options that settle how a file is read."""
    return {
        "encoding": encoding,
        "sheet": sheet,
        "header_row": header_row,
        "decimal": decimal,
        "dates": dates,
    }


def split(given: list[str] | None, whole: list[str] | None = None) -> list[str]:
    """Split values at commas, apart from those that are the `whole` name of something.

    >>> split(["a,b", "c, d"], whole=["a,b"])
    ['a,b', 'c', 'd']
    """
    parts = ([text] if text in (whole or []) else text.split(",") for text in given or [])
    return [part.strip() for texts in parts for part in texts if part.strip()]


def columns(given: list[str] | None, file: Path | None, reading: Any, expected: Any) -> list[str]:
    """Split names at commas, apart from those of a file's columns that have commas in them."""
    if not any("," in text for text in given or []):
        return split(given)
    from hanka.io.source import open_batches

    return split(given, next(open_batches(file, reading, expected or ())).frame.columns)


def pairs(
    given: list[str] | None, usage: str = "roles as COLUMN=ROLE, such as zip=category"
) -> dict[str, str]:
    """Read `COL=ROLE,COL=ROLE`, where a column's name may itself hold commas.

    >>> pairs(["a,b=number,c=category"])
    {'a,b': 'number', 'c': 'category'}
    """
    found = {}
    for text in given or []:
        pending: list[str] = []
        for part in text.split(","):
            pending.append(part)
            if "=" in part:
                name, _, role = ",".join(pending).rpartition("=")
                found[name.strip()], pending = role.strip(), []
        if pending:
            raise OptionError(f"Give {usage}, not {quote(text)}.")
    return found


def costs(given: list[str] | None) -> Any:
    """Read `CLASS=COST,...`, or the file of a matrix."""
    if given and len(given) == 1 and os.path.isfile(given[0]):
        from hanka.io.source import open_table
        from hanka.tasks.decision_options import read_costs

        return read_costs(open_table(given[0], {}))
    return pairs(given, "costs as CLASS=COST, such as bad=5,good=1, or as a file") or None


def learners(names: list[str] | None, grid: list[str] | None) -> list[Any]:
    """Read the learners' names. A grid of `COL=FROM:TO:STEP` asks for `rules` with those cuts."""
    if not grid:
        return split(names)
    cuts = {}
    for text in grid:
        name, _, span = text.rpartition("=")
        try:
            start, stop, step = map(Exact, span.split(":"))
            if not 0 <= (steps := (stop - start) / step) <= 10_000:
                raise ValueError
        except (ValueError, ArithmeticError):
            raise OptionError(
                f"Give a grid as COL=FROM:TO:STEP with up to 10,000 steps, not {quote(text)}."
            ) from None
        cuts[name.strip()] = [float(start + i * step) for i in range(int(steps) + 1)]
    return [*split(names), hanka.Rules(cuts)]


def encoder(given: str | None) -> bool | str:
    """Read `--embed`, which is empty if it was given with no model."""
    return False if given is None else given or True


def with_bare_embed(arguments: list[str]) -> list[str]:
    """Let `--embed` go without a value, which Typer cannot. A model is never the only file named.

    >>> with_bare_embed(["fit", "--embed", "a.csv"])
    ['fit', '--embed=', 'a.csv']
    >>> with_bare_embed(["fit", "a.csv", "--embed", "name"])
    ['fit', 'a.csv', '--embed', 'name']
    """
    if "--embed" not in arguments:
        return arguments
    at, pairs = arguments.index("--embed"), enumerate(pairwise(arguments), 1)
    flags = ("--json", "--embed")
    free = [i for i, (a, b) in pairs if b[:1] != "-" and (a[:1] != "-" or "=" in a or a in flags)]
    named = at + 1 in free and len(free) > 1
    return arguments if named else [*arguments[:at], "--embed=", *arguments[at + 1 :]]


def seal_share(given: str | None) -> float | bool | None:
    """Read `0.3`, `30%`, `true` or `false`."""
    words = {"true": True, "yes": True, "false": False, "no": False, "none": False, "auto": None}
    if given is None or given.lower() in words:
        return words.get((given or "").lower())
    try:
        return float(given.removesuffix("%")) / (100 if given.endswith("%") else 1)
    except ValueError:
        raise OptionError(
            f"The seal should be a share such as 0.3, or false, not {quote(given)}."
        ) from None
