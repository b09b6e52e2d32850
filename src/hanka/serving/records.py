"""A few rows of plain JSON as `Inputs`, several times sooner than by way of a table."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from hanka.features.inputs import Inputs
from hanka.features.table_encoder import TableEncoder
from hanka.schema.columns import CategoryColumn, DateColumn, ValueColumn
from hanka.schema.schema import Schema
from hanka.table import levels, moments
from hanka.table.numbers import NO_ROWS, Parsed
from hanka.table.raw import RawTable

_LONGEST_TEXT = 10_000


class _NotPlainError(Exception):
    """A cell takes the full reader, or deserves a note."""


class RecordEncoder(TableEncoder):
    """Takes only cells that can mean one thing: numbers, known levels, ISO dates and texts."""

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema.columns)
        self._records: Sequence[Mapping[str, Any]] = ()
        self._exposure = schema.design.exposure and schema.design.exposure.name
        self._marks = {mark for marks in schema.missing.values() for mark in marks}
        self._sentinels = (
            pl.Series(list(self._marks), dtype=pl.String)
            .cast(float, strict=False)
            .drop_nulls()
            .to_list()
        )

    def read(self, records: Sequence[Mapping[str, Any]]) -> tuple[RawTable, Inputs] | None:
        """Read records, unless any has a cell that is not plain."""
        self._records = records
        try:
            texts = [self._texts(column.name) for column in self.cell_columns]
            frame = pl.DataFrame(texts) if texts else pl.DataFrame(height=len(records))
            return (table := RawTable(frame=frame, reading={}, origin="")), self._encode(table)
        except (_NotPlainError, KeyError, OverflowError, UnicodeError):
            return None

    def _texts(self, name: str) -> pl.Series:
        cells = [record[name] for record in self._records]
        if not all(
            isinstance(c, str) and len(c) < _LONGEST_TEXT and c not in self._marks for c in cells
        ):
            raise _NotPlainError
        return pl.Series(name, cells, pl.String)

    def _parse(self, i: int, column: ValueColumn, table: RawTable) -> Parsed:
        values = np.array([self._value(column, record[column.name]) for record in self._records])
        others = (np.full(len(values), np.nan),) * len(getattr(column, "other_units", ()))
        return Parsed(values, NO_ROWS, others=others)

    def _value(self, column: ValueColumn, cell: object) -> float:
        if isinstance(cell, list | dict) or cell in self._marks or cell in self._sentinels:
            raise _NotPlainError
        if isinstance(column, CategoryColumn):
            if (code := column.code(cell)) != levels.UNSEEN:
                return code
        elif cell is None:
            if column.median is None and column.name != self._exposure:
                return math.nan
        elif not isinstance(column, DateColumn):
            if (
                isinstance(cell, int | float)
                and math.isfinite(cell)
                and (cell >= 0 or column.name != self._exposure)
            ):
                return float(cell)
        elif isinstance(cell, str) and not column.zone and moments.ISO.fullmatch(cell):
            moment = moments.read(cell)
            if moment and None in moment.seconds:
                ahead = column.offset if moment.offset is None else moment.offset
                return moment.seconds[None] - ahead
        raise _NotPlainError
