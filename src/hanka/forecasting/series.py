"""Which series each row belongs to, by the columns that name it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.data.structure import require_each
from hanka.errors import WHOLE, quote
from hanka.schema.target import Label, usual_labels
from hanka.table import levels, limits
from hanka.table.raw import RawTable


@dataclass(frozen=True)
class SeriesColumn:
    """A column that helps to name series."""

    name: str
    keep_case: bool
    labels: tuple[Label, ...] = ()
    """Its value for each series."""

    def key(self, value: object) -> str:
        """Spell a value so that its variants agree, even once a spreadsheet has dropped zeros."""
        text = levels.key(value, self.keep_case)
        return text.lstrip("0") or "0" if text.isdigit() else text

    def read(self, table: RawTable) -> tuple[Array, list[Label]]:
        """Code each row, and give each code as it is typed."""
        cells = table.column(self.name)
        typed = usual_labels(levels.tally(cells.unique(maintain_order=True)), cells, table)
        by_key = {self.key(label): label for label in sorted(typed.values())}
        numbers = {key: code for code, key in enumerate(by_key)}
        found = levels.map_cells(cells, lambda value: numbers.get(self.key(value), -1))
        require_each(table, self.name, found >= 0, "a series")
        return found, list(by_key.values())


@dataclass(frozen=True)
class SeriesNames:
    """Numbers series from 0. With no columns, there is one."""

    columns: tuple[SeriesColumn, ...]

    @classmethod
    def of(cls, table: RawTable, names: tuple[str, ...]) -> Self:
        """Start with no series known."""
        tallies = (levels.tally(table.column(name).unique()) for name in names)
        return cls(tuple(map(SeriesColumn, names, (tally.keep_case for tally in tallies))))

    def __len__(self) -> int:
        return len(self.columns[0].labels) if self.columns else 1

    def read(self, table: RawTable) -> tuple[Self, Array]:
        """Number each row's series. Those that are new are added, in the order of their names."""
        which, parts = np.zeros(len(table), np.int64), [c.read(table) for c in self.columns]
        if not parts:
            return self, which.astype(np.int32)
        for codes, labels in parts:
            _, firsts, which = np.unique(which * len(labels) + codes, True, True)
        limits.check(len(firsts), limits.SERIES, "series")
        found = zip(*([labels[c] for c in codes[firsts]] for codes, labels in parts), strict=True)
        named = list(zip(*(column.labels for column in self.columns), strict=True))
        numbers, own = {self._key(name): i for i, name in enumerate(named)}, []
        for name in found:
            own.append(numbers.setdefault(self._key(name), len(named)))
            named += [name] * (own[-1] == len(named))
        columns = (
            replace(c, labels=tuple(n[j] for n in named)) for j, c in enumerate(self.columns)
        )
        return type(self)(tuple(columns)), np.array(own, np.int32)[which]

    def cells(self, series: Array) -> list[pl.Series]:
        """Write the names of some series as columns."""
        return [pl.Series(c.name, c.labels, strict=False).gather(series) for c in self.columns]

    def describe(self, series: int) -> str:
        """Name a series for people."""
        return ", ".join(f"{c.name} {quote(c.labels[series], WHOLE)}" for c in self.columns)

    def _key(self, name: tuple[Label, ...]) -> tuple[str, ...]:
        return tuple(column.key(label) for column, label in zip(self.columns, name, strict=True))


def naming_columns(table: RawTable, times: Array, apart: list[str]) -> list[str] | None:
    """Find the one or two columns, or none, within which no two rows have the same time."""
    moments = pl.Series(times)
    if (steps := moments.n_unique()) == len(table):
        return []
    sizes = {c.name: c.n_unique() for c in table.frame[:, :50] if c.name not in apart}
    names = sorted((n for n in sizes if 1 < sizes[n] <= len(table) / 5), key=sizes.__getitem__)
    pairs = [[a, b] for i, b in enumerate(names[:6]) for a in names[:i]]
    for chosen in [[name] for name in names] + pairs:
        if np.prod([sizes[name] for name in chosen]) * steps >= len(table):
            keys = table.frame.select(chosen).hash_rows()
            is_few = keys.n_unique() <= len(table) / 5
            if is_few and (keys ^ moments.hash()).n_unique() == len(table):
                return chosen
    return None
