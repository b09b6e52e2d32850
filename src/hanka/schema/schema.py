"""How a model reads a table: which columns it needs, and what each one means."""

from dataclasses import dataclass

from hanka.errors import ColumnError, quote
from hanka.options import Options
from hanka.schema import roles
from hanka.schema.columns import Column, DateColumn, LeftOut, NumberColumn
from hanka.schema.target import Target
from hanka.table.raw import RawTable


@dataclass(frozen=True, kw_only=True)
class Design:
    """The columns that say how rows were gathered."""

    group: str | None = None
    time: NumberColumn | DateColumn | None = None
    weight: NumberColumn | None = None
    candidates: str | None = None
    """What parts the classes in a label that names several."""

    @classmethod
    def infer(cls, table: RawTable, options: Options) -> "Design":
        """Find the columns that the user named."""
        group, time, weight = options.group, options.time, options.weight
        return cls(
            group=None if group is None else table.column(group).name,
            time=None if time is None else _ordered(table, time),
            weight=None if weight is None else NumberColumn(table.column(weight).name),
            candidates=options.candidates,
        )

    @property
    def names(self) -> list[str]:
        """The columns' names."""
        named = [self.group, *(column.name for column in (self.time, self.weight) if column)]
        return [name for name in named if name is not None]


@dataclass(frozen=True, kw_only=True)
class Schema:
    """The meaning of every column of the training table."""

    target: Target
    columns: tuple[Column, ...]
    left_out: tuple[LeftOut, ...]
    design: Design

    @property
    def names(self) -> list[str]:
        """The columns that a new table must have."""
        return [column.name for column in self.columns]

    @property
    def expected(self) -> list[str]:
        """The names by which a new table's header is known."""
        return [*self.names, *self.target.names]


def _ordered(table: RawTable, name: str) -> NumberColumn | DateColumn:
    found = roles.guess(cells := table.column(name), table)
    if found.parsed is None:
        raise ColumnError(
            f"The time column {quote(cells.name)} should hold dates or numbers, but it holds "
            f"values such as {quote(cells[0])}. Write dates as 2020-04-01."
        )
    if found.role == "date":
        return DateColumn(cells.name, found.parsed.convention)
    return NumberColumn(cells.name, found.parsed.convention, found.parsed.unit)
