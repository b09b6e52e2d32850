"""What ties rows to one another, and how much each counts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows
from hanka.errors import ColumnError, quote
from hanka.hashing import hash_texts, mix
from hanka.messages import term
from hanka.schema.schema import Design
from hanka.table import levels
from hanka.table.raw import RawTable

TRAINS, TESTS = 1, 2


@dataclass(frozen=True, kw_only=True)
class Structure:
    """Each row's group, time and weight, where the table has such."""

    groups: Array | None = None
    """A hash of each row's group."""
    times: Array | None = None
    weights: Array | None = None
    exposures: Array | None = None
    folds: Array | None = None
    """If the user gave folds, shape (rows, folds): whether each row `TRAINS` or `TESTS` in each."""
    familiar: Array | None = None
    """Marks the rows that test as more of what was seen: apart from their group or their time."""

    @property
    def is_plain(self) -> bool:
        """Whether nothing ties rows together."""
        return self.groups is None and self.times is None

    @classmethod
    def read(cls, design: Design, table: RawTable) -> Self:
        """Read them. None may be blank."""
        table.require(design.names)
        groups = times = weights = None
        if design.group is not None:
            groups = hash_groups(table, design.group)
            require_each(table, design.group, groups != NO_GROUP, "a group")
        if design.time:
            times = design.time.parse(table.column(design.time.name), table).values
            require_each(table, design.time.name, ~np.isnan(times), "a time")
        if design.weight:
            weights = design.weight.parse(table.column(design.weight.name), table).values
            require_each(table, design.weight.name, weights >= 0, "a weight of zero or more")
            if not weights.any():
                raise ColumnError(
                    "Every weight in {column} is zero.", column=quote(design.weight.name)
                )
            weights = weights / weights.max()
        exposures = None
        if design.exposure:
            exposures = design.exposure.parse(table.column(design.exposure.name), table).values
            require_each(table, design.exposure.name, exposures >= 0, "an exposure of zero or more")
        return cls(groups=groups, times=times, weights=weights, exposures=exposures)

    def exposed(self, rates: Array) -> Array:
        """Turn predictions for a unit of exposure into those for these rows."""
        return rates if self.exposures is None else rates * self.exposures[:, None]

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


def entity_hashes(table: RawTable, name: str, by_prefix: bool) -> Array:
    """Hash the values of a column that the audit found, or their prefixes. Blanks are no group."""
    if by_prefix:
        table = replace(table, frame=prefixes(table.column(name)).to_frame())
    groups = hash_groups(table, name)
    return np.where(groups == NO_GROUP, mix(table.places.astype(np.uint64)), groups)


def prefixes(cells: pl.Series) -> pl.Series:
    """Cut the last part off each id.

    >>> prefixes(pl.Series(["P-001-3", "P002_v1", "P3"])).to_list()
    ['P-001', 'P002', 'P3']
    """
    return cells.cast(pl.String).str.replace(r"[-_./:# ]+[^-_./:# ]*$", "")


def require_each(table: RawTable, name: str, valid: Array, what: str) -> None:
    """Refuse the first row whose cell in a column is not `valid`."""
    if not valid.all():
        row = int(valid.argmin())
        cell = table.column(name)[row]
        found = term("is blank") if cell is None else term("holds {cell}", cell=quote(cell))
        raise ColumnError(
            "Column {name} should give each row {what}, but {row} {found}. Correct or remove that "
            "row.",
            name=quote(name), what=term(what), row=table.where(row), found=found,
        )  # fmt: skip
