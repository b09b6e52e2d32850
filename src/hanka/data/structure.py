"""What ties rows to one another, and how much each counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hanka.arrays import Array, Rows
from hanka.errors import ColumnError, quote
from hanka.hashing import hash_texts
from hanka.schema.schema import Design
from hanka.table import levels
from hanka.table.raw import RawTable


@dataclass(frozen=True, kw_only=True)
class Structure:
    """Each row's group, time and weight, where the table has such."""

    groups: Array | None = None
    """A hash of each row's group."""
    times: Array | None = None
    weights: Array | None = None

    @classmethod
    def read(cls, design: Design, table: RawTable) -> Self:
        """Read them. None may be blank."""
        table.require(design.names)
        groups = times = weights = None
        if design.group is not None:
            groups = hash_groups(table, design.group)
            _require(table, design.group, groups != NO_GROUP, "a group")
        if design.time:
            times = design.time.parse(table.column(design.time.name), table).values
            _require(table, design.time.name, ~np.isnan(times), "a time")
        if design.weight:
            weights = design.weight.parse(table.column(design.weight.name), table).values
            _require(table, design.weight.name, weights >= 0, "a weight of zero or more")
            if not weights.any():
                raise ColumnError(f"Every weight in {quote(design.weight.name)} is zero.")
            weights = weights / weights.max()
        return cls(groups=groups, times=times, weights=weights)

    def take(self, rows: Rows) -> "Structure":
        """Select rows."""
        return Structure(**{k: None if v is None else v[rows] for k, v in vars(self).items()})

    def concat(self, other: "Structure") -> "Structure":
        """Add more rows."""
        own = {k: v for k, v in vars(self).items() if v is not None}
        return Structure(**{k: np.append(v, getattr(other, k)) for k, v in own.items()})


[NO_GROUP] = hash_texts([""])


def hash_groups(table: RawTable, name: str) -> Array:
    """Hash each row's value in a column of groups. A blank is `NO_GROUP`."""
    codes, keys = levels.numbered(table.column(name))
    return np.asarray(hash_texts(keys)[codes])


def _require(table: RawTable, name: str, valid: Array, what: str) -> None:
    if not valid.all():
        row = int(valid.argmin())
        cell = table.column(name)[row]
        raise ColumnError(
            f"Column {quote(name)} should give each labelled row {what}, but {table.where(row)} "
            f"{'is blank' if cell is None else f'holds {quote(cell)}'}. Correct or remove that row."
        )
