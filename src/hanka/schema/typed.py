"""A table with the Polars type of each column's role."""

from collections.abc import Mapping

import polars as pl

from hanka.schema.roles import given_roles, guess, role_of_numbers
from hanka.table.raw import RawTable, by_column


def typed_frame(table: RawTable, roles: Mapping[str, str]) -> pl.DataFrame:
    """Type every column that is not ignored."""
    given = given_roles(table, roles)
    kept = table.frame[[name for name in table.frame.columns if given.get(name) != "ignore"]]
    return pl.DataFrame(by_column(lambda cells: typed(cells, table, given.get(cells.name)), kept))


def typed(cells: pl.Series, table: RawTable, role: str | None) -> pl.Series:
    """Type one column. Amounts in unlike units stay text, since no one number would be true."""
    if cells.null_count() == len(cells):
        return cells.cast(pl.Float64)
    if cells.dtype.is_numeric() and (role or role_of_numbers(cells, table)) == "number":
        return _plain(cells)
    found = guess(cells, table, role)
    if found.parsed is None or found.parsed.others:
        return cells if cells.dtype == pl.Boolean else cells.cast(pl.String)
    values = pl.Series(cells.name, found.parsed.values, nan_to_null=True)
    if found.role == "number":
        return _plain(values)
    moments = (values * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
    at_midnight = (moments.to_physical() % 86_400_000_000 == 0).all()
    return moments.cast(pl.Date) if at_midnight else moments


def _plain(cells: pl.Series) -> pl.Series:
    """Give finite floats, or integers if they are all whole."""
    if cells.dtype.is_integer():
        return cells.cast(pl.Int64, strict=False)
    if not (is_finite := (values := cells.cast(pl.Float64)).is_finite()).all():
        values = values.set(~is_finite.fill_null(True), None)
    whole = not (values.head(1_000) % 1 > 0).any() and (values % 1 == 0).all()
    return values.cast(pl.Int64) if whole and (values.abs() < 2**53).all() else values
