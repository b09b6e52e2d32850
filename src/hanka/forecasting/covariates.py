"""The other columns of a table of series, by what is known of them when a forecast is made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hanka.arrays import Array
from hanka.errors import OptionError, quote
from hanka.features.table_encoder import TableEncoder, date_parts
from hanka.schema.columns import CategoryColumn, Column, LeftOut, NumberColumn
from hanka.schema.inference import may_be_personal
from hanka.table.names import is_named
from hanka.table.raw import RawTable

MOST_COLUMNS = 40  # That vary within a series.
_MOST_FLAGS = 8  # Of a category's levels, the commonest.

Covariate = NumberColumn | CategoryColumn


@dataclass(frozen=True, kw_only=True)
class Covariates:
    """Their features come in the order of these fields. A category that varies makes flags."""

    fixed: tuple[Covariate, ...] = ()
    """They stay the same within a series."""
    lagged: tuple[Covariate, ...] = ()
    """Only their past is used."""
    known: tuple[Covariate, ...] = ()
    """Their coming values are used too, where they are given."""
    complete: tuple[str, ...] = ()
    """Those that training had no blank in, so that a blank means that a value is not known."""

    @classmethod
    def infer(
        cls, columns: Sequence[Column], past: RawTable, coming: RawTable, series: Array,
        dates: Array | None, named: list[str] | None,
    ) -> tuple[Self, list[LeftOut]]:  # fmt: skip
        """Sort the columns. Those that are not `named` as known may be so in the `coming` rows."""
        fixed, varying, complete, left_out = [], list[Covariate](), [], []
        calendar = [] if dates is None else _calendar(dates)
        for column in sorted(columns, key=lambda column: column.name not in (named or ())):
            if not isinstance(column, Covariate):
                left_out.append(LeftOut(column.name, "not for forecasts"))
                continue
            values = _parsed(column, past)
            complete += [column.name] * (not np.isnan(values).any())
            if isinstance(column, CategoryColumn) and may_be_personal(column, len(past)):
                column = column.hidden()
            if series.any() and _follows(values, series):
                fixed.append(column)
            elif any(_follows(values, part) for part in calendar):
                left_out.append(LeftOut(column.name, "part of the date"))
            elif len(varying) < MOST_COLUMNS:
                varying.append(column)
            else:
                left_out.append(LeftOut(column.name, "too many columns"))
        for unused in left_out:
            if unused.name in (named or ()) and unused.reason != "part of the date":
                raise OptionError(
                    "--known takes up to {most} columns of numbers or categories, and "
                    "{column} is not one of them.",
                    most=MOST_COLUMNS, column=quote(unused.name),
                )  # fmt: skip
        if named is None:
            filled = (c for c in varying if coming.column(c.name).count() > len(coming) / 2)
            named = [c.name for c in list(filled) or (c for c in varying if _is_planned(c, past))]
        known = tuple(column for column in varying if column.name in named)
        lagged = tuple(column for column in varying if column.name not in named)
        return cls(
            fixed=tuple(fixed), lagged=lagged, known=known, complete=tuple(complete)
        ), left_out

    @property
    def columns(self) -> tuple[Covariate, ...]:
        """All of them."""
        return (*self.fixed, *self.lagged, *self.known)

    @property
    def sizes(self) -> dict[str, Array | int]:
        """Count the features of each kind, as `Lags` takes them."""
        levels = [c.size if isinstance(c, CategoryColumn) else 0 for c in self.fixed]
        lagged, known = (sum(map(self._width, kind)) for kind in (self.lagged, self.known))
        return {"fixed": np.array(levels, np.intp), "lagged": lagged, "known": known}

    def present(self, table: RawTable) -> list[Covariate]:
        """List the columns that a table has. Any may be absent."""
        return [column for column in self.columns if table.find(column.name)]

    def read(self, table: RawTable, encoder: TableEncoder | None = None) -> tuple[Array, Array]:
        """Give the features, and mark the rows that have all the known ones."""
        encoder = encoder or TableEncoder(self.present(table))
        values = dict(zip(self.present(table), encoder.transform(table).values.T, strict=True))
        blank, features = np.full(len(table), np.nan), [np.zeros((0, len(table)))]
        informed = np.full(len(table), bool(self.known))
        for column in self.columns:
            cells = values.get(column, blank)
            if isinstance(column, CategoryColumn) and column.name in self.complete:
                cells = np.where(cells == column.BLANK, np.nan, cells)
            if column in self.known and (column.name in self.complete or column not in values):
                informed &= ~np.isnan(cells)
            if isinstance(column, CategoryColumn) and column not in self.fixed:
                codes = np.arange(self._width(column))[:, None] + 2
                cells = np.where(np.isnan(cells), np.nan, cells == codes)
            features.append(cells)
        return np.vstack(features).T, informed

    def _width(self, column: Covariate) -> int:
        if isinstance(column, NumberColumn):
            return 1
        is_flag = len(column.levels) == 2 and column.name in self.complete
        return 1 if is_flag else min(len(column.levels), _MOST_FLAGS)


def _parsed(column: Covariate, table: RawTable) -> Array:
    values = column.parse(table.column(column.name), table).values
    return values if isinstance(column, NumberColumn) else np.where(values, values, np.nan)


def _is_planned(column: Covariate, table: RawTable) -> bool:
    """Guess by its name, or by its being a flag, as holidays and promotions are."""
    return is_named(column.name, "plan") or table.column(column.name).n_unique() == 2


def _follows(values: Array, keys: Array) -> bool:
    """Say whether rows with the same key have the same value, or are all blank."""
    one_each = np.empty(keys.max() + 1)
    one_each[keys] = values
    return np.array_equal(one_each[keys], values, equal_nan=True)


def _calendar(dates: Array) -> list[Array]:
    """Number each row's month, weekday, day and hour, where those recur often enough to tell."""
    moments, which = np.unique(dates, return_inverse=True)

    def parts() -> Iterator[Array]:
        for part in date_parts(moments)[1:]:
            keys = np.unique(part, return_inverse=True)[1]
            if (np.diff(keys) != 0).sum() >= 2 * (keys.max() + 1):
                yield keys[which]

    return list(parts())
