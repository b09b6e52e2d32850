"""Encode rows that training did not see, and gather what is odd in them."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from hanka.errors import ColumnError, HankaWarning, quote
from hanka.features.inputs import Inputs
from hanka.features.table_encoder import TableEncoder
from hanka.messages import Notice, notice, term
from hanka.schema.columns import CategoryColumn, Column, DateColumn, NumberColumn, ValueColumn
from hanka.schema.roles import MOST_LEVELS
from hanka.table.numbers import Parsed
from hanka.table.raw import RawTable


class ValidatingEncoder(TableEncoder):
    """Reads one table, whole or a batch at a time. It refuses numbers that have become words."""

    def __init__(self, columns: Sequence[Column]) -> None:
        super().__init__(columns)
        self._strays: Counter[int] = Counter()
        self._examples: dict[int, dict[str, object]] = {}
        self._blanks: dict[int, list[int]] = {}  # How many, and the row of the first.
        self._conventions: dict[int, str] = {}

    def read(self, tables: Iterable[RawTable]) -> Iterator[tuple[RawTable, Inputs]]:
        """Encode each batch, and then warn of what was skipped or odd in them."""
        skipped: list[str] = []
        for table in tables:
            skipped += table.notes
            yield table, self.transform(table)
        for note in (*skipped, *(found.message for found in self.notices())):
            warnings.warn(note, HankaWarning, stacklevel=4)

    def notices(self) -> Iterator[Notice]:
        """Name each column that has had cells which it does not know."""
        for i, n in self._strays.items():
            column, code = self.columns[i], "reading.strays"
            if isinstance(column, CategoryColumn):
                full = len(column.levels) >= MOST_LEVELS
                code = "reading.rare_level" if full else "reading.unseen_level"
            about = {"column": quote(column.name), "n": n, "role": column.role}
            yield notice(code, **about, **self._examples[i])
        for i, (n, row) in list(self._blanks.items())[:5]:
            yield notice("reading.new_blanks", column=quote(self.columns[i].name), n=n, row=row)

    def _parse(self, i: int, column: ValueColumn, table: RawTable) -> Parsed:
        parsed = column.parse(cells := table.column(column.name), table)
        self._keep_convention(i, cells, parsed)
        if strays := len(parsed.strays):
            example, row = quote(cells[int(parsed.strays[0])]), parsed.strays[0]
            most = len(table) >= 5 and strays > len(table) / 2
            if most and column.role != "category" and cells.gather(parsed.strays).n_unique() > 1:
                raise ColumnError(
                    "Column {column} held {role}s in training, but {row} holds {example}, and "
                    "most rows are like it. Check that it is the same column.",
                    column=quote(column.name), role=term(column.role), row=table.where(row),
                    example=example,
                )  # fmt: skip
            self._strays[i] += strays
            self._examples.setdefault(i, {"cell": example, "row": table.position(row)})
        if getattr(column, "median", None) is not None and np.isnan(parsed.values).sum() > strays:
            blanks = np.setdiff1d(np.flatnonzero(np.isnan(parsed.values)), parsed.strays)
            self._blanks.setdefault(i, [0, table.position(blanks[0])])[0] += len(blanks)
        return parsed

    def _keep_convention(self, i: int, cells: pl.Series, parsed: Parsed) -> None:
        """Read later batches as earlier ones were, and stop if they show that it was wrong."""
        column = self.columns[i]
        if isinstance(column, DateColumn) and (found := parsed.convention):
            self.columns[i], option = replace(column, order=found), "--dates"
        elif isinstance(column, NumberColumn) and _has_marks(cells):
            found = parsed.convention or "."
            self.columns[i], option = replace(column, decimal=found), "--decimal"
        else:
            return
        if (earlier := self._conventions.setdefault(i, found)) != found:
            raise ColumnError(
                "Column {column} reads as {earlier} in early rows, and as {found} in later ones. "
                "Say which is meant with {option}.",
                column=quote(column.name), earlier=repr(earlier), found=repr(found), option=option,
            )  # fmt: skip


def _has_marks(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and bool(cells.str.contains("[.,]").any())
