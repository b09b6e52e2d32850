"""How a model reads a table: which columns it needs, and what each one means."""

from dataclasses import dataclass, field, replace
from typing import Literal

from hanka.errors import ColumnError, quote
from hanka.messages import Notice, message, notice
from hanka.options import Options
from hanka.schema import roles
from hanka.schema.columns import Column, DateColumn, LeftOut, NumberColumn
from hanka.schema.target import Target
from hanka.table.missing import Spellings, including
from hanka.table.raw import RawTable, Reading


@dataclass(frozen=True)
class Dependence:
    """What the audit found to tie rows together."""

    kind: Literal["column", "prefix", "copies", "runs", "time"]
    column: str = ""
    besides: str = ""
    """Other new rows that are harder than those seen, though less so, and were not tested."""

    @property
    def notice(self) -> Notice:
        """What was found."""
        return notice("drift.time" if self.kind == "time" else f"group.{self.kind}", **self._fields)

    def describe(self, familiar: bool) -> str:
        """Name the rows that a claim is about: more of what was seen, or something new."""
        said = message(
            f"familiar.{self.kind}" if familiar else f"novel.{self.kind}", **self._fields
        )
        return message("assumes.besides", claim=said, other=self.besides) if self.besides else said

    @property
    def _fields(self) -> dict[str, str]:
        return {"column": quote(self.column)} if self.column else {}


@dataclass(frozen=True, kw_only=True)
class Design:
    """The columns that say how rows were gathered."""

    group: str | None = None
    time: NumberColumn | DateColumn | None = None
    weight: NumberColumn | None = None
    candidates: str | None = None
    """What parts the classes in a label that names several."""
    dependence: Dependence | None = None
    vouched: bool = False
    """The user said that the rows are independent, so they were not audited."""
    resampled: bool = False
    """Some rows are near copies of others, or made from them, and may not all have been found."""
    exposure: NumberColumn | None = None
    series: tuple[str, ...] = ()
    """The columns that together name a series, in a table that is to be forecast."""

    @classmethod
    def infer(cls, table: RawTable, options: Options) -> "Design":
        """Find the columns that the user named."""
        group, time = options.group, options.time
        weight, exposure = options.weight, options.exposure
        return cls(
            group=None if group is None else table.column(group).name,
            time=None if time is None else _ordered(table, time),
            weight=None if weight is None else NumberColumn(table.column(weight).name),
            exposure=None if exposure is None else _amounts(table, exposure),
            candidates=options.candidates,
            vouched=options.independent,
            series=tuple(table.named(options.series)),
        )

    @property
    def expected_to_move(self) -> str | None:
        """The column of time or of entities, in which new values are no surprise."""
        if self.dependence:
            return self.dependence.column
        return self.time.name if self.time else None

    @property
    def names(self) -> list[str]:
        """The columns' names."""
        numbers = self.time, self.weight, self.exposure
        named = [self.group, *self.series, *(column.name for column in numbers if column)]
        return [name for name in named if name is not None]


@dataclass(frozen=True, kw_only=True)
class Schema:
    """The meaning of every column of the training table."""

    target: Target
    columns: tuple[Column, ...]
    left_out: tuple[LeftOut, ...]
    design: Design
    missing: Spellings = field(default_factory=dict, hash=False)
    """What training read as blank, beyond the usual."""

    @property
    def names(self) -> list[str]:
        """The columns that a new table must have."""
        return [column.name for column in self.columns]

    @property
    def expected(self) -> list[str]:
        """The names by which a new table's header is known."""
        return [*self.names, *self.target.names]

    def reading(self, given: Reading) -> Reading:
        """Complete the options by which a new table is read."""
        return including(given, self.missing)


def _amounts(table: RawTable, name: str) -> NumberColumn:
    return replace(NumberColumn.fit(table.column(name), table)[0], other_units=())


def _ordered(table: RawTable, name: str) -> NumberColumn | DateColumn:
    if not (cells := table.column(name)).count():
        raise ColumnError(
            "No row of {table} has a time in {column}.",
            table=table.origin, column=quote(cells.name),
        )  # fmt: skip
    found = roles.guess(cells, table)
    if found.column is None:
        raise ColumnError(
            "The time column {column} should hold dates or numbers, but it holds values such as "
            "{cell}. Write dates as 2020-04-01.",
            column=quote(cells.name), cell=quote(cells[0]),
        )  # fmt: skip
    return found.column
