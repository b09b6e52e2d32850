"""A table's columns as plain arrays, for the audit, which comes before any schema."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows
from hanka.data.duplicates import has_repeats
from hanka.data.training_set import sample_of
from hanka.errors import ColumnError
from hanka.features.inputs import LARGEST
from hanka.hashing import mix
from hanka.schema.roles import guess
from hanka.table.names import is_named
from hanka.table.raw import RawTable

BLANK = 2 * LARGEST
_SAMPLE = 5_000  # Rows that show a column's distribution.
_MOST_COMPARED, _WORDS = 48, 100
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


@dataclass(frozen=True)
class Column:
    """Numbers, seconds, or a hash of each level or text. A blank is `BLANK`."""

    cells: pl.Series
    role: str
    values: Array
    ignored: bool = False

    @classmethod
    def read(cls, cells: pl.Series, table: RawTable, role: str | None = None) -> "Column":
        """Read cells in their role. Those that cannot be read so are levels."""
        try:
            found = guess(cells, table, None if role == "ignore" else role)
        except ColumnError:
            found = guess(cells, table, "category")
        if found.parsed is None:
            values = np.where(cells.is_null(), np.nan, cells.hash().to_numpy() >> np.uint64(12))
        else:
            values = found.parsed.values.clip(-LARGEST, LARGEST)
        return cls(cells, found.role, np.where(np.isnan(values), BLANK, values), role == "ignore")

    @property
    def name(self) -> str:
        """Its name in the table."""
        return self.cells.name

    @property
    def is_ordered(self) -> bool:
        """Whether unequal values can be near."""
        return self.role in ("number", "date")

    @property
    def is_continuous(self) -> bool:
        """Whether it is ordered, and two rows seldom have the same value."""
        return self.is_ordered and self.match_chance < 0.05

    @cached_property
    def sample(self) -> Array:
        """Some of its values, in order."""
        return np.sort(self.values[_sampled(len(self.values))])

    @cached_property
    def has_fractions(self) -> bool:
        """Whether it holds numbers that are not all whole."""
        return self.role == "number" and bool((self.sample % 1).any())

    @cached_property
    def match_chance(self) -> float:
        """The chance that two rows have the same value."""
        counts = np.rint(self._shares * (n := len(self.sample)))
        return float(counts @ (counts - 1) / (n * (n - 1)))

    @cached_property
    def is_id(self) -> bool:
        """Whether it does no more than name or count the rows."""
        if self.match_chance * len(self.values) > 0.05:
            return False
        whole = self.role == "number" and not self.has_fractions
        return self.role == "category" or bool(whole and (np.diff(self.values[:_SAMPLE]) > 0).all())

    def frequencies(self, rows: Rows) -> Array:
        """Estimate the share of the table that has each row's value."""
        below, up_to = self.ranks(rows)
        return np.asarray(np.maximum(up_to - below, 1) / len(self.sample))

    def coordinates(self, rows: Rows) -> Array:
        """Place rows by rank, a level at a random spot, or a text by the commonest words in it."""
        if self.role == "text":
            return self._common_words(rows)
        if self.is_ordered or self.match_chance > 0.45:
            ranks = np.add(*self.ranks(rows)) / (2 * len(self.sample))
            return np.asarray((ranks[:, None] - 0.5) * 12**0.5, np.float32)
        bits = mix(self.values[rows].view(np.uint64)).view(np.uint16).reshape(-1, 4)
        return np.asarray((bits / 2**16 - 0.5) * 3**0.5, np.float32)

    def likeness(self, first: Rows, second: Rows) -> float:
        """Measure pairs of rows: 1 if they agree, and about 0 if any two are as alike."""
        if not self.is_ordered:
            same = np.mean(self.values[first] == self.values[second])
            return float((same - self.match_chance) / (1 - self.match_chance or 1))
        a, b = self.coordinates(first), self.coordinates(second)
        return float(1 - np.square(a - b).mean() / (2 * self._variance or 1))

    def words(self, rows: Rows) -> pl.Series:
        """List the first words of some texts. Without spaces, each character counts as one."""
        starts = self.cells.gather(rows).cast(pl.String).fill_null("").str.slice(0, 1_000)
        return starts.str.to_lowercase().str.extract_all(r"[\u0e00-\u0eff\u3040-\u9fff]|\w+")

    def _common_words(self, rows: Rows) -> Array:
        words = pl.DataFrame({"word": self.words(rows)}).with_row_index().explode("word")
        words = words.filter(pl.len().over("word") > 1)
        _, which, counts = np.unique(words["word"].hash().to_numpy(), False, True, True)
        ranks = np.argsort(np.argsort(-counts, kind="stable"))[which]
        found = np.zeros((len(rows), _WORDS + 1), np.float32)
        found[words["index"].to_numpy(), np.minimum(ranks, _WORDS)] = 1
        return found[:, :_WORDS]

    def with_cells(self, cells: pl.Series, table: RawTable) -> "Column":
        """Make a column of levels from parts of this one's cells."""
        return replace(Column.read(cells, table, "category"), ignored=self.ignored)

    @cached_property
    def _variance(self) -> float:
        return float(1 - (self._shares**3).sum())  # Of ranks, which ties shrink.

    @cached_property
    def _shares(self) -> Array:
        edges = np.flatnonzero(np.diff(self.sample)) + 1
        return np.asarray(np.diff(edges, prepend=0, append=len(self.sample)) / len(self.sample))

    def ranks(self, rows: Rows) -> Array:
        """Count the values of the sample that are below each row's, and those up to it."""
        order = (values := self.values[rows]).argsort()  # Keys in order are found much sooner.
        found = np.empty((2, len(values)), np.intp)
        found[:, order] = [self.sample.searchsorted(values[order], side) for side in _SIDES]
        return found


@lru_cache(1)
def _sampled(n: int) -> Rows:
    return sample_of(n, _SAMPLE)


def read_columns(table: RawTable, apart: Collection[str], roles: Mapping[str, str]) -> list[Column]:
    """Read the columns that vary, but for those set `apart`."""

    def every() -> Iterator[Column]:
        for cells in table.frame:
            if cells.name not in apart and cells.null_count() < len(cells):
                yield Column.read(cells, table, roles.get(cells.name))

    return [column for column in every() if column.match_chance < 1]


def comparable(columns: list[Column]) -> list[Column]:
    """Choose the columns by which rows are compared: no id or text, and only so many."""
    kept = [c for c in columns if c.role != "text" and not (c.ignored or c.is_id)]
    kept = [c for c in kept if not is_named(c.name, "id")]
    if len(kept) <= _MOST_COMPARED:
        return kept
    kept = sorted(kept, key=lambda c: c.match_chance)[: max(len(kept) // 2, _MOST_COMPARED)]
    return [kept[i] for i in np.linspace(0, len(kept) - 1, _MOST_COMPARED).astype(int)]


def texts(columns: list[Column]) -> list[Column]:
    """Choose the texts by which rows are compared."""
    return [column for column in columns if column.role == "text" and not column.ignored][:3]


def originals(columns: list[Column], rows: Rows) -> Rows:
    """Give each of some rows the first of them that has the same inputs."""
    used = comparable(columns) + texts(columns)
    hashes = np.zeros(len(rows), np.uint64)
    for column in used:
        hashes = mix(hashes ^ column.values[rows].view(np.uint64))
    if not (used and has_repeats(hashes)):
        return rows
    _, first, which = np.unique(hashes, return_index=True, return_inverse=True)
    return np.asarray(rows[first][which])


def coordinates(columns: list[Column], rows: Rows) -> Array:
    """Put the columns' coordinates side by side."""
    return np.hstack(
        [np.zeros((len(rows), 0), np.float32), *(c.coordinates(rows) for c in columns)]
    )


def information(columns: list[Column], first: Rows, second: Rows) -> float:
    """Measure in nats how unlikely two rows are to be as alike as these pairs, column by column."""

    def surprise(column: Column) -> float:
        a, b = (column.ranks(rows) for rows in (first, second))
        between = np.maximum(np.maximum(a, b)[1] - np.minimum(a, b)[0], 1) / len(column.sample)
        same = column.values[first] == column.values[second]
        between = np.where(same, between, np.minimum(2 * between, 1) if column.is_ordered else 1)
        return float(-np.log(between).mean())

    return sum(map(surprise, columns))
