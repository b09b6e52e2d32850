"""Show a table as hanka understands it."""

from collections.abc import Mapping
from typing import Unpack

import polars as pl

from hanka.io.source import Source, open_table
from hanka.schema.roles import typed_frame
from hanka.table.raw import Reading


def read(
    data: Source, *, roles: Mapping[str, str] | None = None, **reading: Unpack[Reading]
) -> pl.DataFrame:
    """Read a file or a frame into the typed Polars table that `fit` would see.

    Parameters
    ----------
    data : path or table
    roles : dict, optional
        The role of any column that should not be guessed.
    **reading
        `encoding`, `sheet`, `header_row`, `decimal` and `dates`, where a file leaves them open.

    Examples
    --------
    >>> read({"price": ["¥1,200", "n/a", "¥980"]})["price"].to_list()
    [1200, None, 980]
    """
    return typed_frame(open_table(data, reading), roles or {})
