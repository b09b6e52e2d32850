"""How a model reads a table: which columns it needs, and what each one means."""

from dataclasses import dataclass

import numpy as np

from hanka.arrays import Array
from hanka.data.splitters import Structure, hash_texts
from hanka.errors import ColumnError, quote
from hanka.schema import roles
from hanka.schema.columns import Column, DateColumn, LeftOut, NumberColumn
from hanka.schema.target import ClassTarget, Label, Target
from hanka.table import levels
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
    def infer(
        cls, table: RawTable, group: str | None, time: str | None, weight: str | None
    ) -> "Design":
        """Find the columns that the user named."""
        return cls(
            group=None if group is None else table.column(group).name,
            time=None if time is None else _ordered(table, time),
            weight=None if weight is None else NumberColumn(table.column(weight).name),
        )

    @property
    def names(self) -> list[str]:
        """The columns' names."""
        named = [self.group, *(column.name for column in (self.time, self.weight) if column)]
        return [name for name in named if name is not None]

    def read(self, table: RawTable) -> Structure:
        """Read each row's group, time and weight. None may be blank."""
        table.require(self.names)
        groups = times = weights = None
        if self.group is not None:
            codes, keys = levels.numbered(table.column(self.group))
            _require(table, self.group, (codes > 0) | (keys[0] != ""), "a group")
            groups = hash_texts(keys)[codes]
        if self.time:
            times = self.time.parse(table.column(self.time.name), table).values
            _require(table, self.time.name, ~np.isnan(times), "a time")
        if self.weight:
            weights = self.weight.parse(table.column(self.weight.name), table).values
            _require(table, self.weight.name, weights >= 0, "a weight of zero or more")
            if not weights.any():
                raise ColumnError(f"Every weight in {quote(self.weight.name)} is zero.")
            weights = weights / weights.max()
        return Structure(groups=groups, times=times, weights=weights)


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

    @property
    def outputs(self) -> tuple[Label, ...]:
        """What each column of a prediction is for: a class, or a target."""
        return self.target.labels if isinstance(self.target, ClassTarget) else self.target.names

    def roles_of(self, names: list[str]) -> dict[str, str | None]:
        """Give the role of each of some columns, if it is one of the inputs."""
        known = {column.name: column.role for column in self.columns}
        return {name: known.get(name) for name in names}

    @property
    def labels_are_words(self) -> bool:
        """Whether a label such as `n/a` would be a class, and not a blank."""
        return isinstance(self.target, ClassTarget) and isinstance(self.target.labels[0], str)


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


def _require(table: RawTable, name: str, valid: Array, what: str) -> None:
    if not valid.all():
        row = int(valid.argmin())
        cell = table.column(name)[row]
        raise ColumnError(
            f"Column {quote(name)} should give each labelled row {what}, but {table.where(row)} "
            f"{'is blank' if cell is None else f'holds {quote(cell)}'}. Correct or remove that row."
        )
