"""Arguments and options that several commands share."""

import os
from argparse import ArgumentParser
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import fields
from decimal import Decimal as Exact
from functools import wraps
from inspect import Parameter, Signature, signature
from itertools import pairwise
from pathlib import Path
from time import monotonic
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

import hanka
from hanka.errors import OptionError, check_choice, printable, quote
from hanka.messages import LANGUAGES, term, translate
from hanka.options import Options

Command = TypeVar("Command", bound=Callable[..., None])

STARTED = monotonic()
LANGUAGE = ContextVar("language", default="en")
"""That of the command which is running."""
_LANGUAGE_VARIABLE = "HANKA_LANG"


def option(
    metavar: str | None, text: str, default: Any = None, *names: str, panel: str | None = None
) -> Any:
    """Declare an option. Under a `panel` of the help, its text says what the default is."""
    about: dict[str, Any] = {"metavar": metavar, "rich_help_panel": panel}
    return Option(default, *names, help=text, show_default=not panel, **about)


_TABLES = "A file such as CSV, xlsx, Parquet or JSON; a folder of parts or photos."
File = Annotated[Path, Argument(metavar="FILE", help=_TABLES)]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Force = Annotated[bool, Option("--force", help="Replace a file that this command did not write.")]

_MODEL_OUT = "Where to write the model. By default, a .hanka in this folder."
ModelOut = Annotated[Path | None, Option(metavar="MODEL", help=_MODEL_OUT)]
Episodes = Annotated[int, Option(metavar="N", help="Fresh episodes to measure a policy on.")]
_OUTPUTS = "A .csv, .tsv, .xlsx, .parquet or .jsonl file. By default, CSV is printed."
TableOut = Annotated[Path | None, Option(metavar="FILE", help=_OUTPUTS)]
Report = Annotated[Path | None, Option(metavar="FILE", help="Write a report, as one HTML file.")]
_TARGET = "The column to predict. Repeat it for several numbers."
Target = Annotated[list[str] | None, Option(metavar="COL", help=_TARGET)]

READING = {
    "encoding": ("NAME", "Text encoding, such as cp932."),
    "sheet": ("NAME", "Sheet of a workbook, or table of a database."),
    "header_row": ("N", "Row of the names, from 1; 0 for none."),
    "decimal": ("MARK", "Decimal mark: '.' or ','."),
    "dates": ("ORDER", "How to read 01/02/20: dmy, mdy or ymd."),
    "missing": ("TEXT,...", "More spellings of a blank, such as -999."),
}
OPTIONS = {field.name: field for field in fields(Options)}
_LISTS = "ignore roles by cost learners semi missing monotone series known".split()
_AS_TYPED: dict[str, Any] = dict.fromkeys(_LISTS, list[str] | None)
_AS_TYPED |= dict.fromkeys(("seal", "positive", "embed", "cluster", "metric", "folds"), str | None)
_AS_TYPED |= {"unlabelled": Path | None, "test": Path | None, "header_row": int | None}


def taking(*names: str) -> Callable[[Command], Command]:
    """Give a command some of `OPTIONS` and `READING`, in place of its last, `**` parameter."""

    def declare(name: str) -> Parameter:
        if field := OPTIONS.get(name):
            panel, metavar, text = field.metadata.values()
            kind, default = field.type, field.default
        else:
            panel, (metavar, text), kind, default = "Reading", READING[name], str | None, None
        kind, default = (_AS_TYPED[name], None) if name in _AS_TYPED else (kind, default)
        about = option(metavar, text, default, f"--{name.replace('_', '-')}", panel=panel)
        about.callback = _spellings if name == "missing" else None
        return Parameter(name, Parameter.KEYWORD_ONLY, default=about, annotation=kind)

    def extend(command: Any) -> Any:
        *own, _ = signature(command).parameters.values()
        return _signed(command, [*own, *map(declare, names)])

    return extend


def choose_language(arguments: list[str]) -> None:
    """Read `--lang` ahead of the other arguments, since help and their errors need it too."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--lang", nargs="?", default=os.environ.get(_LANGUAGE_VARIABLE))
    asked = parser.parse_known_args(arguments)[0].lang
    LANGUAGE.set(asked if asked in LANGUAGES else "en")


def said(text: str) -> str:
    """Put text in the command's language, safe for a terminal."""
    return printable(translate(text, LANGUAGE.get()))


def with_language(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--lang`, which `choose_language` has read by the time that it runs."""

    @wraps(command)
    def run(lang: str, **options: Any) -> None:
        check_choice("language", lang, LANGUAGES)
        command(**options)

    about = Option("en", metavar="en|ja", envvar=_LANGUAGE_VARIABLE, help="The language to speak.")
    last = Parameter("lang", Parameter.KEYWORD_ONLY, default=about, annotation=str)
    return _signed(run, [*signature(command).parameters.values(), last])


def _signed(command: Command, parameters: list[Parameter]) -> Command:
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {p.name: p.annotation for p in parameters}
    return command


def _spellings(given: list[str] | None) -> list[str] | None:
    """Tell `--missing ''`, which says that nothing is, from no such option."""
    return (split(given) or [""]) if given else None


def parsed(options: dict[str, Any]) -> dict[str, Any]:
    """Turn options as they were typed into what Python takes. Columns are split by their table."""
    parsers: dict[str, Callable[[Any], Any]] = {
        "roles": pairs, "cost": costs, "seal": seal_share, "embed": encoder, "learners": split,
        "semi": lambda given: split(given) or None,
        "monotone": lambda given: pairs(given, "directions as COLUMN=1 or COLUMN=-1") or None,
    }  # fmt: skip
    return {name: parsers.get(name, lambda x: x)(value) for name, value in options.items()}


def split(given: list[str] | None) -> list[str]:
    """Split values at commas.

    >>> split(["a,b", "c, d"])
    ['a', 'b', 'c', 'd']
    """
    return [part.strip() for text in given or [] for part in text.split(",") if part.strip()]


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
            raise OptionError("Give {usage}, not {text}.", usage=term(usage), text=quote(text))
    return found


def costs(given: list[str] | None) -> Any:
    """Read `CLASS=COST,...`, or the file of a matrix."""
    if given and len(given) == 1 and os.path.isfile(given[0]):
        from hanka.io.source import open_table
        from hanka.tasks.decision_options import read_costs

        return read_costs(open_table(given[0], {}))
    return pairs(given, "costs as CLASS=COST, such as bad=5,good=1, or as a file") or None


def rules(grid: list[str]) -> Any:
    """Read `COL=FROM:TO:STEP`, which asks for `rules` with those cuts."""
    cuts = {}
    for text in grid:
        name, _, span = text.rpartition("=")
        try:
            start, stop, step = map(Exact, span.split(":"))
            if not 0 <= (steps := (stop - start) / step) <= 10_000:
                raise ValueError
        except (ValueError, ArithmeticError):
            raise OptionError(
                "Give a grid as COL=FROM:TO:STEP with up to 10,000 steps, not {text}.",
                text=quote(text),
            ) from None
        cuts[name.strip()] = [float(start + i * step) for i in range(int(steps) + 1)]
    return hanka.Rules(cuts)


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
    flags = ("--json", "--embed", "--force", "--independent", "--importance", "--compact")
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
            "The seal should be a share such as 0.3, or false, not {value}.", value=quote(given)
        ) from None
