"""A table with the Polars type of each column's role."""

from collections.abc import Mapping

import polars as pl

from hanka.schema.roles import given_roles, guess
from hanka.table.raw import RawTable


def typed_frame(table: RawTable, roles: Mapping[str, str]) -> pl.DataFrame:
    """Type every column that is not ignored."""
    given = given_roles(table, roles)
    kept = (cells for cells in table.frame if given.get(cells.name) != "ignore")
    return pl.DataFrame([typed(cells, table, given.get(cells.name)) for cells in kept])


def typed(cells: pl.Series, table: RawTable, role: str | None) -> pl.Series:
    """Type one column. Amounts in unlike units stay text, since no one number would be true."""
    if cells.null_count() == len(cells):
        return cells.cast(pl.Float64)
    found = guess(cells, table, role)
    if found.parsed is None or found.parsed.others:
        return cells if cells.dtype == pl.Boolean else cells.cast(pl.String)
    if found.role == "number" and cells.dtype.is_integer():
        return cells.cast(pl.Int64, strict=False)
    values = pl.Series(cells.name, found.parsed.values, nan_to_null=True)
    if found.role == "date":
        moments = (values * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
        at_midnight = (moments.to_physical() % 86_400_000_000 == 0).all()
        return moments.cast(pl.Date) if at_midnight else moments
    whole = not (values.head(1_000) % 1 > 0).any() and (values % 1 == 0).all()
    return values.cast(pl.Int64) if whole and (values.abs() < 2**53).all() else values
