"""Tell the row of names from the titles above it and the units below it."""

import re
from collections.abc import Collection, Sequence
from typing import TypeAlias

import numpy as np

from hanka.table import moments, numbers
from hanka.table.raw import fold

Row: TypeAlias = Sequence[str | None]

_MOST_ROWS = 5  # Of one header.


def header_score(rows: Sequence[Row], expected: Collection[str]) -> list[int]:
    """Count the expected names in each row. Names that are numbers could as well be data."""
    wanted = {fold(name) for name in expected if not is_value(name)}
    return [len(wanted & {fold(cell) for cell in row if cell}) if wanted else 0 for row in rows]


def find_header(
    rows: list[tuple[str | None, ...]], expected: Collection[str]
) -> tuple[Row | None, int]:
    """Find the names, if there are any, and the first row of data."""
    filled = [sum(cell is not None for cell in row) for row in rows]
    usual = sorted(filled)[len(filled) * 3 // 4]
    # A header may leave its first cell empty, above a column of row names. A title does not.
    wide = [
        n >= 0.6 * usual or (n == usual - 1 and row[0] is None and len(row) == usual)
        for n, row in zip(filled, rows, strict=True)
    ]
    top = wide.index(True)
    below = rows[top + 1 :]
    lower = below[len(below) // 3 :]
    typed = [j for j in range(len(rows[0])) if holds_values([row[j] for row in lower])]

    def words(i: int) -> list[str]:
        cells = (rows[i][j] for j in typed)
        return [c for c in cells if c and not numbers.is_blank(c) and not is_value(c)]

    def is_heading(i: int) -> bool:
        return i < len(rows) and bool(words(i)) and not any(is_value(rows[i][j]) for j in typed)

    named = header_score(rows, expected)
    best = max(range(len(rows)), key=lambda i: (wide[i] and named[i], -i))
    if named[best] and wide[best]:
        top = best
    else:  # Pass over lines such as "Exported, 2020-04-01" to a fuller row of words.
        upper = range(top, len(rows) // 2 + 1)
        fuller = (i for i in upper if is_heading(i) and filled[i] > filled[top])
        top = next(fuller, top)
        if typed and not words(top) and not _are_numeric_names([rows[top][j] for j in typed]):
            return None, top

    def goes_on(i: int) -> bool:
        if i >= min(len(rows) - 1, top + _MOST_ROWS) or any(is_value(rows[i][j]) for j in typed):
            return False
        if i == top + 1 and set(rows[i]) == {"-", None}:  # Units, of numbers that have none.
            return True
        if not words(i):  # pandas names its index in a line below several rows of names.
            return i > top + 1 and filled[i] == 1 and not any(row[0] for row in rows[top:i])
        indented = not rows[i][0] and all(row[0] for row in lower) and len(words(i)) > 1
        return indented or _continues_header(rows[i], words(i), typed)

    def plainness(i: int) -> tuple[int, int, int, int]:
        """Prefer names to the codes or units that stand above or below them."""
        names = {cell for cell in rows[i] if cell}
        return named[i], len(names), -sum(bool(re.search(r"\d", name)) for name in names), -i

    end = next(i for i in range(top + 1, len(rows) + 1) if not goes_on(i))
    first = top - (top > 0 and filled[top - 1] > 1)
    return _names(rows[first:end], max(range(top, end), key=plainness) - first), end


def _names(rows: Sequence[Row], main: int) -> Row:
    """Take a header's `main` row, and tell apart its repeated names by the other rows."""
    groups = list(rows[0])
    for j in range(1, len(groups)):  # A merged cell has its text in its first column.
        groups[j] = groups[j] or (groups[j - 1] if any(row[j] for row in rows[1:]) else None)
    rows, sharing = [groups, *rows[1:]], dict[str | None, list[int]]()
    for j, name in enumerate(names := list(rows[main])):
        sharing.setdefault(name, []).append(j)
    for name, columns in sharing.items():
        telling = [
            row for i, row in enumerate(rows)
            if i == main or not name or len({row[j] for j in columns}) > 1
        ]  # fmt: skip
        for j in columns:
            names[j] = " ".join(dict.fromkeys(filter(None, (row[j] for row in telling)))) or None
    return names


def _continues_header(row: Row, words: list[str], typed: list[int]) -> bool:
    """Tell a row of units or second names from a row of data with a stray word."""
    others = [c for j, c in enumerate(row) if j not in typed and c and not numbers.is_blank(c)]
    has_long_word = any(word.isalpha() and len(word) > 4 for word in words)
    if len(typed) > 1 and not others and not has_long_word:
        return True
    return len(words) >= max(2, len(typed) / 2) and len(set(words)) > 1


def is_value(cell: str | None) -> bool:
    """Say whether a cell is a number or a date."""
    return bool(cell and (numbers.readings(cell) or moments.read(cell)))


def holds_values(cells: Row) -> bool:
    """Say whether a column's last cells are mostly numbers or dates."""
    present = [cell for cell in cells[-12:] if cell and not numbers.is_blank(cell)]
    return sum(map(is_value, present)) > len(present) / 2


def _are_numeric_names(cells: list[str | None]) -> bool:
    """Recognise years, and the 0, 1, 2 that a frame without names is saved with."""
    if not all(cell and re.fullmatch(r"[0-9]{1,4}", cell) for cell in cells):
        return False
    values = [int(cell or 0) for cell in cells]
    years = len(set(values)) == len(values) and all(1900 <= value <= 2100 for value in values)
    return years or (len(values) > 2 and values[0] <= 1 and set(np.diff(values)) == {1})
