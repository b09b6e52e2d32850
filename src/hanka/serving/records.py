"""A few rows of plain JSON as `Inputs`, several times sooner than by way of a table."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from hanka.features.inputs import Inputs
from hanka.features.table_encoder import TableEncoder
from hanka.schema.columns import CategoryColumn, CellColumn, Column, DateColumn, ValueColumn
from hanka.schema.schema import Schema
from hanka.table import levels, moments
from hanka.table.numbers import NO_ROWS, Parsed
from hanka.table.raw import RawTable

_LONGEST_TEXT = 10_000

Row = tuple[list[float], list[str]]
"""A value for each column, and a text for each that is read as one."""


class _NotPlainError(Exception):
    """A cell takes the full reader, or deserves a note."""


class RecordEncoder(TableEncoder):
    """Takes only cells that can mean one thing: numbers, known levels, ISO dates and texts."""

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema.columns)
        self._values = np.zeros(0)
        self._exposure = schema.design.exposure and schema.design.exposure.name
        self._marks = {mark for marks in schema.missing.values() for mark in marks}
        self._sentinels = (
            pl.Series(list(self._marks), dtype=pl.String)
            .cast(float, strict=False)
            .drop_nulls()
            .to_list()
        )

    def plain(self, record: Mapping[str, Any]) -> Row | None:
        """Read a record's cells, unless any is not plain."""
        try:
            values = [self._value(column, record[column.name]) for column in self.columns]
            return values, [self._text(record[column.name]) for column in self.cell_columns]
        except (_NotPlainError, KeyError, OverflowError, UnicodeError):
            return None

    def read(self, rows: Sequence[Row]) -> tuple[RawTable, Inputs]:
        """Encode plain rows. None has any effect on another."""
        self._values = np.array([values for values, _ in rows], float).T
        texts = [
            pl.Series(column.name, [own[j] for _, own in rows], pl.String)
            for j, column in enumerate(self.cell_columns)
        ]
        frame = pl.DataFrame(texts) if texts else pl.DataFrame(height=len(rows))
        return (table := RawTable(frame=frame, reading={}, origin="")), self._encode(table)

    def _parse(self, i: int, column: ValueColumn, table: RawTable) -> Parsed:
        others = [np.full(len(table), np.nan) for _ in getattr(column, "other_units", ())]
        return Parsed(self._values[i], NO_ROWS, others=tuple(others))

    def _text(self, cell: object) -> str:
        if not isinstance(cell, str) or len(cell.encode()) > _LONGEST_TEXT or cell in self._marks:
            raise _NotPlainError
        return cell

    def _value(self, column: Column, cell: object) -> float:
        if isinstance(column, CellColumn):
            return math.nan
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
