"""What a table is understood to hold, a line for each column."""

from collections.abc import Iterator

from hanka.errors import count
from hanka.report.formatting import Line
from hanka.workflows.read import Preview

_LONGEST = 30


def of_preview(preview: Preview) -> Iterator[Line]:
    """Give each column's role, and some cells before and after they are read."""
    size = f"{count(preview.rows, 'row')}, {count(len(preview.columns), 'column')}"
    yield "Read", f"{preview.source}: {size}"
    for column in preview.columns:
        about = filter(None, [column.about, column.blanks and count(column.blanks, "blank")])
        role = f"{column.role} ({said})" if (said := "; ".join(map(str, about))) else column.role
        cells = " | ".join(" → ".join(map(_short, dict.fromkeys(p))) for p in column.examples)
        yield "Columns", f"{column.name}: {role}  {cells}"
    yield from (("Note", note) for note in preview.notes)


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"
