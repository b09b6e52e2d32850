"""Read rows by columns that were settled on others, and gather what is odd in them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from hanka.errors import ColumnError, count, quote
from hanka.features.inputs import Inputs, read_inputs
from hanka.schema.columns import CategoryColumn, Column, DateColumn, NumberColumn
from hanka.schema.roles import MOST_LEVELS
from hanka.table.numbers import Parsed
from hanka.table.raw import RawTable


class Intake:
    """Reads one table, whole or a batch at a time."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = {column.name: column for column in columns}
        self._skipped: list[str] = []
        self._strays: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._conventions: dict[str, str] = {}

    def read(self, table: RawTable) -> Inputs:
        """Read the next rows. Refuse them if a column of numbers or dates has turned into words."""

        def watch(column: Column, parsed: Parsed) -> None:
            cells = table.column(column.name)
            if not isinstance(column, CategoryColumn):
                self._keep_convention(column, cells, parsed)
            if len(parsed.strays):
                self._count_strays(column, cells, parsed, table)

        self._skipped += table.notes
        return read_inputs(list(self._columns.values()), table, watch)

    @property
    def notes(self) -> list[str]:
        """What was skipped, and a note on each column that had cells which it does not know."""
        notes = list(self._skipped)
        for name, n in self._strays.items():
            column, example = self._columns[name], self._examples[name]
            what = f"read as blank among its {column.role}s"
            if isinstance(column, CategoryColumn):
                full = len(column.levels) >= MOST_LEVELS
                what = "with a rare or unseen value" if full else "with an unseen value"
            notes.append(f"Column {quote(name)} has {count(n, 'cell')} {what}, such as {example}.")
        return notes

    def _count_strays(
        self, column: Column, cells: pl.Series, parsed: Parsed, table: RawTable
    ) -> None:
        example, where = quote(cells[int(parsed.strays[0])]), table.where(parsed.strays[0])
        most = len(table) >= 5 and len(parsed.strays) > len(table) / 2
        if most and column.role != "category" and cells.gather(parsed.strays).n_unique() > 1:
            raise ColumnError(
                f"Column {quote(column.name)} held {column.role}s in training, but {where} holds "
                f"{example}, and most rows are like it. Check that it is the same column."
            )
        self._strays[column.name] += len(parsed.strays)
        self._examples.setdefault(column.name, f"{example} in {where}")

    def _keep_convention(self, column: Column, cells: pl.Series, parsed: Parsed) -> None:
        """Read later batches as earlier ones were, and stop if they show that it was wrong."""
        if isinstance(column, DateColumn) and (found := parsed.convention):
            self._columns[column.name], option = replace(column, order=found), "--dates"
        elif isinstance(column, NumberColumn) and _has_marks(cells):
            found = parsed.convention or "."
            self._columns[column.name], option = replace(column, decimal=found), "--decimal"
        else:
            return
        if (earlier := self._conventions.setdefault(column.name, found)) != found:
            raise ColumnError(
                f"Column {quote(column.name)} reads as {earlier!r} in early rows, and as {found!r} "
                f"in later ones. Say which is meant with {option}."
            )


def _has_marks(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and bool(cells.str.contains("[.,]").any())
