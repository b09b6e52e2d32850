"""What a column means. A model saves these, and they decide how every later table is read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self, TypeAlias

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.errors import more
from hanka.io import photos
from hanka.messages import joined, message, term
from hanka.table import levels, misspellings
from hanka.table.dates import find_century, find_zone, local_times, parse_dates
from hanka.table.moments import CENTURY
from hanka.table.numbers import NO_ROWS, Parsed, find_units, is_blank, parse_numbers
from hanka.table.raw import RawTable


@dataclass(frozen=True)
class NumberColumn:
    """Numbers. A blank is NaN."""

    role: ClassVar[str] = "number"
    name: str
    decimal: str | None = None
    unit: str = ""
    """What training had beside its numbers, such as `kg`. Like units are converted to it."""
    other_units: tuple[str, ...] = ()
    """Those that cannot be converted, such as other currencies. Each makes a feature."""
    median: float | None = None
    """What stands in for a blank, if training had none to learn from."""

    @classmethod
    def fit(cls, cells: pl.Series, table: RawTable) -> tuple[Self, Parsed]:
        """Find how the cells are written, and read them."""
        unit, *others = (find_units(cells) if cells.dtype == pl.String else ()) or ("",)
        parsed = (column := cls(cells.name, None, unit, tuple(others))).parse(cells, table)
        return replace(column, decimal=parsed.convention), parsed

    def parse(self, cells: pl.Series, table: RawTable) -> Parsed:
        """Read the cells as floats."""
        return parse_numbers(cells, table, self.decimal, self.unit, *self.other_units)


@dataclass(frozen=True)
class DateColumn:
    """Dates or times. A blank is NaN."""

    role: ClassVar[str] = "date"
    name: str
    order: str | None = None
    century: int = CENTURY
    zone: str = ""
    offset: float = 0
    """The seconds by which training's clocks were ahead of UTC, most of the year."""
    since: str | None = None
    """An earlier column of dates. The days from that to this are a feature."""
    median: float | None = None
    """What stands in for a blank, if training had none to learn from."""

    @classmethod
    def fit(cls, cells: pl.Series, table: RawTable) -> tuple[Self, Parsed]:
        """Find how the cells are written, and read them."""
        column = cls(cells.name, None, find_century(cells), *find_zone(cells))
        parsed = column.parse(cells, table)
        return replace(column, order=parsed.convention), parsed

    def parse(self, cells: pl.Series, table: RawTable) -> Parsed:
        """Read the cells as seconds since 1970."""
        return parse_dates(cells, table, self.order, self.century, self.zone, self.offset)

    def local_times(self, cells: pl.Series, table: RawTable) -> Array:
        """Read the cells as training's clocks would have shown them."""
        return local_times(cells, table, self.order, self.century, self.zone, self.offset)


@dataclass(frozen=True)
class CategoryColumn:
    """Levels, coded from 2, commonest first. 0 is a blank; 1 is a rare or unseen level."""

    role: ClassVar[str] = "category"
    BLANK: ClassVar[int] = 0
    OTHER: ClassVar[int] = 1
    name: str
    levels: tuple[str, ...]
    keep_case: bool = False
    digests: dict[str, int] = field(default_factory=dict, hash=False)
    """If the levels are hidden, their codes by a hash of each spelling."""
    exact: bool = False
    """The levels are codes whose zeros after a point count."""
    misspelt: bool = False
    """Training was full of slips, so an unknown value takes the level that is one slip away."""
    worded: bool = False
    """The levels are many, and made of words, so each cell is also read as a text."""
    spellings: tuple[str, ...] | None = None
    """For a model that may be exported, those of training's that are not their level's key."""

    def hidden(self) -> Self:
        """Keep only hashes of the levels, and call each by its rank."""
        digests = {levels.digest(key): code for key, code in self._codes.items()}
        names = tuple(f"value {rank + 1}" for rank in range(len(self.levels)))
        return replace(self, levels=names, digests=digests)

    @property
    def size(self) -> int:
        """The number of codes."""
        return len(self.levels) + 2

    def parse(self, cells: pl.Series, table: RawTable) -> Parsed:
        """Read the cells as codes. Strays are the levels that have none of their own."""
        codes = levels.map_cells(cells, self.code)
        if not len(unseen := np.flatnonzero(codes == levels.UNSEEN)):
            return Parsed(codes, NO_ROWS)
        strange = cells.gather(unseen).cast(pl.String)
        blank = strange.is_in([text for text in strange.unique() if is_blank(text)]).to_numpy()
        codes[unseen] = np.where(blank, self.BLANK, self.OTHER)
        return Parsed(codes, unseen[~blank])

    def code(self, value: object) -> int:
        """Look up one value, which may be `levels.UNSEEN`."""
        code = self._look_up(key := levels.key(value, self.keep_case, self.exact))
        if code != levels.UNSEEN or not self.misspelt:
            return code
        near = set(map(self._look_up, misspellings.neighbours(key))) - {code}
        return near.pop() if len(near) == 1 else code

    def _look_up(self, key: str) -> int:
        if self.digests:
            return self.digests.get(levels.digest(key), levels.UNSEEN)
        return self._codes.get(key, levels.UNSEEN)

    @cached_property
    def _codes(self) -> dict[str, int]:
        codes = {key: code for code, key in enumerate(self.levels, 2)}
        near = misspellings.index(codes) if self.misspelt else {}
        return near | levels.codebook({"": self.BLANK} | codes)


@dataclass(frozen=True)
class TextColumn:
    """Sentences, in any language."""

    role: ClassVar[str] = "text"
    name: str
    longest: int | None = None
    """If a time limit could not afford them whole, the characters of each that are read."""

    def read(self, cells: pl.Series, table: RawTable) -> pl.Series:
        """Remove differences of character width. A blank is empty."""
        texts = cells.cast(pl.String).fill_null("")
        texts = texts.str.slice(0, self.longest) if self.longest else texts
        return texts.str.normalize("NFKC").str.strip_chars()


@dataclass(frozen=True)
class PhotoColumn:
    """Paths of photos."""

    role: ClassVar[str] = "photo"
    name: str

    def read(self, cells: pl.Series, table: RawTable) -> pl.Series:
        """Find each file. A blank is empty."""
        return photos.locate(cells, table)


@dataclass(frozen=True)
class LeftOut:
    """A column that the model does not use, and new tables need not have."""

    name: str
    reason: str

    @property
    def is_a_guess(self) -> bool:
        """Whether it might hold information after all, so that a role would keep it."""
        return self.reason in ("id", "row number")


def describe_left_out(columns: Sequence[LeftOut], most: int) -> Iterator[str]:
    """Name up to so many columns that are left out, each with its reason, if there are any."""
    if columns:
        each = (message("phrase.aside", text=c.name, aside=term(c.reason)) for c in columns[:most])
        names = more(joined(each), len(columns) - most)
        yield message("model.columns", n=len(columns), role=term("left out"), names=names)


ValueColumn: TypeAlias = NumberColumn | DateColumn | CategoryColumn
CellColumn: TypeAlias = TextColumn | PhotoColumn
Column: TypeAlias = ValueColumn | CellColumn
