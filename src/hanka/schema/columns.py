"""What a column means. A model saves these, and they decide how every later table is read."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self, TypeAlias

import numpy as np
import polars as pl

from hanka.io import photos
from hanka.table import levels
from hanka.table.dates import parse_dates
from hanka.table.numbers import NO_ROWS, Parsed, is_blank, parse_numbers
from hanka.table.raw import RawTable


@dataclass(frozen=True)
class NumberColumn:
    """Numbers. A blank is NaN."""

    role: ClassVar[str] = "number"
    name: str
    decimal: str | None = None
    unit: str = ""
    """What training had after every number, such as `kg`."""

    def parse(self, cells: pl.Series, table: RawTable) -> Parsed:
        """Read the cells as floats."""
        return parse_numbers(cells, table, self.decimal, self.unit)


@dataclass(frozen=True)
class DateColumn:
    """Dates or times. A blank is NaN."""

    role: ClassVar[str] = "date"
    name: str
    order: str | None = None

    def parse(self, cells: pl.Series, table: RawTable) -> Parsed:
        """Read the cells as seconds since 1970."""
        return parse_dates(cells, table, self.order)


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
        codes = levels.encode(
            cells, self.digests or self._codes, self.keep_case, bool(self.digests)
        )
        if not len(unseen := np.flatnonzero(codes == levels.UNSEEN)):
            return Parsed(codes, NO_ROWS)
        strange = cells.gather(unseen).cast(pl.String)
        blank = strange.is_in([text for text in strange.unique() if is_blank(text)]).to_numpy()
        codes[unseen] = np.where(blank, self.BLANK, self.OTHER)
        return Parsed(codes, unseen[~blank])

    @cached_property
    def _codes(self) -> dict[str, int]:
        codes = {key: code for code, key in enumerate(self.levels, 2)}
        return levels.codebook({"": self.BLANK} | codes)


@dataclass(frozen=True)
class TextColumn:
    """Sentences, in any language."""

    role: ClassVar[str] = "text"
    name: str

    def read(self, cells: pl.Series, table: RawTable) -> pl.Series:
        """Remove differences of character width. A blank is empty."""
        return cells.cast(pl.String).fill_null("").str.normalize("NFKC").str.strip_chars()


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


ValueColumn: TypeAlias = NumberColumn | DateColumn | CategoryColumn
CellColumn: TypeAlias = TextColumn | PhotoColumn
Column: TypeAlias = ValueColumn | CellColumn
