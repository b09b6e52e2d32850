"""What a table is understood to hold, a line for each column."""

from collections.abc import Iterator

from hanka.messages import joined, message, term
from hanka.report.formatting import Line, about, aside
from hanka.workflows.read import Preview

_LONGEST = 30


def of_preview(preview: Preview) -> Iterator[Line]:
    """Give each column's role, and some cells before and after they are read."""
    size = {"rows": preview.rows, "columns": len(preview.columns)}
    yield "Read", message("preview.size", origin=term(preview.source), **size)
    for column in preview.columns:
        remarks = [term(column.about), column.blanks and message("preview.blanks", n=column.blanks)]
        role = aside(term(column.role), joined((r for r in remarks if r), "semicolon"))
        pairs = (joined(map(_short, dict.fromkeys(pair)), "arrow") for pair in column.examples)
        yield "Columns", about(column.name, joined([role, "  ", joined(pairs, "bar")], "none"))
    yield from (("Note", note) for note in preview.notes)


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"
