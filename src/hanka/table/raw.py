"""A table as it was found: named columns whose cells have not been given a meaning yet."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, TypeVar

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows
from hanka.errors import ColumnError, OptionError, as_names, check_choice, quote, some, suggestion
from hanka.messages import joined, message, term

T = TypeVar("T")

_WORTH_THREADS = 100_000  # Rows.


class Reading(TypedDict, total=False):
    """Options that settle how a file is read, where it does not say so itself."""

    encoding: str | None
    """The text encoding, such as `cp932`."""
    sheet: str | None
    """The name of a workbook's sheet."""
    header_row: int | None
    """The row of column names, counted from 1; 0 if there is none."""
    decimal: Literal[".", ","] | None
    """The decimal mark, which settles `1,234`."""
    dates: Literal["dmy", "mdy", "ymd"] | None
    """The order of day, month and year, which settles `01/02/2020`."""
    missing: Any
    """More spellings of a blank, such as `[-999, "n.d."]`; or such lists by column."""


def check_reading(reading: Reading) -> None:
    """Refuse reading options that do not exist or cannot hold."""
    for option in reading:
        check_choice("option", option, Reading.__annotations__)
    check_choice("decimal mark", reading.get("decimal") or ".", [".", ","])
    check_choice("date order", reading.get("dates") or "dmy", ["dmy", "mdy", "ymd"])
    if not isinstance(row := reading.get("header_row") or 0, int) or row < 0:
        raise OptionError("The header row is counted from 1; give 0 if there is none.")


def origin_of(name: str, *details: str) -> str:
    """Say which file a table came from, and how it was read."""
    return message("phrase.aside", text=name, aside=joined(map(term, details)))


@dataclass(frozen=True, kw_only=True)
class RawTable:
    """Columns of text from a text file or a workbook, or of their own types from a frame.

    Text is stripped, and an empty cell is null.
    """

    frame: pl.DataFrame
    reading: Reading
    origin: str
    """Where it came from and how it was decoded, for people."""
    notes: tuple[str, ...] = ()
    """What was skipped or renamed on the way."""
    untyped: bool = False
    """The source has no types, so the text `1` stands for a number."""
    categories: frozenset[str] = frozenset()
    """Columns that the source declares to be categories, whatever their cells look like."""
    decimal: str | None = None
    """The decimal mark that the file as a whole suggests; `?` if it could be either."""
    folder: Path = Path()
    """Where the paths of photos start from."""
    positions: Array | None = None
    """Each row's number in the source, counted from 1 as a spreadsheet would."""
    target: str | None = None
    """The column of labels, if the source itself has one."""

    @classmethod
    def of_height(cls, n: int) -> Self:
        """Make n rows that have no cells."""
        return cls(frame=pl.DataFrame(height=n), reading={}, origin="", positions=np.arange(n) + 1)

    def __len__(self) -> int:
        return self.frame.height

    def take(self, rows: Rows) -> Self:
        """Select rows by position."""
        positions = rows + 1 if self.positions is None else self.positions[rows]
        return replace(self, frame=self.frame[rows], positions=positions)

    @property
    def places(self) -> Rows:
        """Each row's place in the source, counted from 0."""
        return np.arange(len(self)) if self.positions is None else np.subtract(self.positions, 1)

    def position(self, row: int | np.integer) -> int:
        """Number a row as its owner would look for it."""
        return int(row + 1 if self.positions is None else self.positions[row])

    def where(self, row: int | np.integer) -> str:
        """Name a row, for an error."""
        return term("row {n}", n=self.position(row))

    def find(self, name: str) -> str | None:
        """Match a name exactly, or else apart from case, spaces and character width."""
        if name in self._names:
            return name
        alike = self._by_folded_name.get(fold(name), [])
        return alike[0] if len(alike) == 1 else None

    def column(self, name: str) -> pl.Series:
        """Get the cells of the column that `name` means."""
        if (found := self.find(str(name))) is None:
            hint = suggestion(name, self.frame.columns)
            raise ColumnError("There is no column {name}. {hint}", name=quote(name), hint=hint)
        return self.frame.get_column(found)

    def split_names(self, given: str | Sequence[str] | None) -> list[str]:
        """Take names of columns. One with commas is a list of them, unless a column has it."""
        lists = ([text] if self.find(text) else text.split(",") for text in as_names(given))
        return [name.strip() for names in lists for name in names if name.strip()]

    def named(self, given: str | Sequence[str] | None) -> list[str]:
        """Spell names of columns as the table does, and refuse any that it lacks."""
        return list(dict.fromkeys(self.column(name).name for name in self.split_names(given)))

    def require(self, names: Sequence[str]) -> None:
        """Name all the columns that are missing, and refuse one column that stands for two."""
        found = {name: self.find(name) for name in names}
        taken = set(names) & self._names
        missing = [n for n, own in found.items() if own is None or (own != n and own in taken)]
        if missing:
            raise ColumnError(
                "The model needs {missing}, which the table lacks. Its columns are {columns}.",
                missing=some(missing, most=8), columns=some(self.frame.columns, most=8),
            )  # fmt: skip

    @cached_property
    def _names(self) -> set[str]:
        return set(self.frame.columns)

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.frame.columns:
            names.setdefault(fold(name), []).append(name)
        return names


def by_column(work: Callable[[pl.Series], T], frame: pl.DataFrame) -> list[T]:
    """Do the same work on each column, side by side if they are long."""
    if len(frame) < _WORTH_THREADS:
        return list(map(work, frame))
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, frame))


def tidy(text: str) -> str:
    """Remove differences of character width and spacing.

    >>> tidy(" ＡＢ  ｶﾅ ")
    'AB カナ'
    """
    return " ".join(unicodedata.normalize("NFKC", text).replace("\u200b", "").split())


def fold(text: str) -> str:
    """Remove differences of character width, spacing and case."""
    return tidy(text).casefold()


def distinct_names(header: Iterable[str | None]) -> list[str]:
    """Give a name to columns that have none, and a number to those that repeat one.

    >>> distinct_names(["a", None, "a"])
    ['a', 'column 2', 'a (2)']
    """
    given = [(name or "").strip() or f"column {i}" for i, name in enumerate(header, 1)]
    taken, repeats, names = set(given), dict.fromkeys(given, 0), []
    for name in given:
        repeats[name] += 1
        unique = name
        if repeats[name] > 1:
            while (unique := f"{name} ({repeats[name]})") in taken:
                repeats[name] += 1
            taken.add(unique)
        names.append(unique)
    return names


def as_typed(cell: object) -> str:
    """Write a cell for people."""
    if cell is None:
        return term("(blank)")
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)
