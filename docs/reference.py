"""A Sphinx extension that makes the references to the command and to the API from the code."""

import inspect
import re
import typing

import typer
from sphinx.util.logging import getLogger

import hanka
from hanka.cli.main import app
from hanka.options import Options

_LOG = getLogger(__name__)
_PLACE = "<!-- The commands are put here when the site is built. -->"

PARAMETERS = {
    "data": "A path, or a pandas, Polars or Arrow table.",
    "texts": "A list of texts, a `.txt` file with one to a line, or a table.",
    "reading": "How to read a file, as for :func:`hanka.fit`.",
    "path": "The file.",
    "model": "What :func:`hanka.fit` or :func:`hanka.load` gave.",
    "X": "A matrix or a table, with a row for each example.",
    "y": "The target of each row. A learner without labels ignores it.",
    "sample_weight": "How much each row counts.",
    "groups": "Each row's group. No group is split.",
    "coverage": "The share of new rows whose truth is to be inside.",
    "share": "The share of new rows whose truth is to be inside.",
    "reasons": "How many columns to name, of those that did most for each prediction.",
    "keep": "Columns to copy, such as an id.",
    "probabilities": "A row of class probabilities for each example.",
    "z": "A row of scores for each example.",
    "x": "The inputs: a number, or a row of them, for each point.",
    "times": "The multiple of the labels at hand, up to 100.",
    "loss": "The error rate or the RMSE to reach.",
    "env": "A Gymnasium environment, or its id.",
    "episodes": "How many to play.",
    "observations": "One observation, or an array of them.",
    "text": "A text with a `[MASK]` in it.",
    "top": "How many tokens to list.",
    "rows": "How many rows.",
} | {name: field.metadata["help"] for name, field in Options.__dataclass_fields__.items()}
"""Those that many functions share, and so do not each describe."""

RESULTS = {
    "ndarray": ("numpy.ndarray", "An entry or a row for each row that was given."),
    "DataFrame": ("polars.DataFrame", "A row for each row."),
    "Self": ("Self", "The same object, now fitted."),
    "Figure": ("matplotlib.figure.Figure", "The picture, which `savefig` writes."),
}
"""By the name of their type. A class of hanka's own has an entry of its own."""


def commands():
    """Write each command's help as Markdown."""
    for name, command in typer.main.get_command(app).commands.items():
        own = [p for p in command.params if p.name not in ("as_json", "lang")]
        arguments = [p.metavar for p in own if p.param_type_name == "argument"]
        yield f"\n## {name}\n\n`{' '.join(['hanka', name, *arguments])}`\n\n{command.help}\n"
        yield "| Option | Meaning |\n|---|---|"
        for p in own:
            flags = [] if p.param_type_name == "argument" else p.opts
            usage = " ".join([", ".join(flags), p.metavar or ""]).strip()
            remark = " Required." if flags and p.required else ""
            if getattr(p, "show_default", False) and p.default:
                remark = f" By default, {p.default}."
            cells = f"`{usage}`", f"{p.help}{remark}"
            yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def missing_fields(function, text):
    """Describe what a docstring leaves out. What is described nowhere fails the build."""
    signature = inspect.signature(function)
    for name in signature.parameters:
        if name != "self" and not re.search(rf"^:param (\\\*)*{name}:", text, re.MULTILINE):
            if name not in PARAMETERS:
                _LOG.warning("%s does not describe %s", function.__qualname__, name)
            yield f":param {name}: {PARAMETERS.get(name, '')}"
    if (kind := signature.return_annotation) is None or ":returns:" in text:
        return
    name = (typing.get_origin(kind) or kind).__name__ if not isinstance(kind, str) else kind
    if getattr(hanka, name, None) is kind:
        yield from (f":returns: {inspect.getdoc(kind).splitlines()[0]}", f":rtype: hanka.{name}")
    else:
        kind, meaning = RESULTS[name]
        yield from (f":returns: {meaning}", f":rtype: {kind}")


def _fill_commands(_, __, source):
    if _PLACE in source[0]:
        source[0] = source[0].replace(_PLACE, "\n".join(commands()))


def _complete(_, what, __, function, ___, lines):
    if what in ("function", "method"):
        fields = [i for i, line in enumerate(lines) if line.startswith((":returns:", ".. rubric"))]
        at = min(fields, default=len(lines))
        added = list(missing_fields(function, "\n".join(lines)))
        lines[at:at] = ["", *added, ""] if added else []


def setup(sphinx):
    """Hook both in. Docstrings are completed after Napoleon has read them."""
    sphinx.connect("source-read", _fill_commands)
    sphinx.connect("autodoc-process-docstring", _complete, priority=600)
