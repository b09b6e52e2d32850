"""A table's cells as `Inputs`, by columns that were settled on the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.features.feature_names import FeatureNames, parts_of
from hanka.features.inputs import LARGEST, Inputs
from hanka.hashing import hash_rows, hash_texts
from hanka.io.photos import digest
from hanka.schema.columns import (
    CategoryColumn,
    CellColumn,
    Column,
    DateColumn,
    TextColumn,
    ValueColumn,
)
from hanka.table.numbers import Parsed
from hanka.table.raw import RawTable

_AT_ONCE = 8_192  # Rows that are turned from columns at a time, and stay in the cache.


@dataclass(frozen=True)
class ColumnSlot:
    """Where one of the user's columns lies in `Inputs`."""

    column: Column
    features: slice
    cell: int | None

    def swap(self, inputs: Inputs, donors: Inputs) -> Inputs:
        """Give each row this column's value in the same row of `donors`."""
        values, cells = inputs.values.copy(), list(inputs.cells)
        values[:, self.features] = donors.values[:, self.features]
        if self.cell is not None:
            cells[self.cell] = donors.cells[self.cell]
        return Inputs(values, inputs.levels, cells=tuple(cells))


class TableEncoder:
    """Turns a table into numbers and codes. Texts and photos are kept as `cells`."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = list(columns)
        self.cell_columns = list(filter(None, map(_as_cells, columns)))

    @cached_property
    def names(self) -> FeatureNames:
        """What each feature is called."""
        return FeatureNames.of(self.columns)

    @cached_property
    def slots(self) -> list[ColumnSlot]:
        """Where each column lies among the features."""
        found, start, cells = [], 0, count()
        for column in self.columns:
            end = start + len(parts_of(column))
            cell = next(cells) if _as_cells(column) else None
            found.append(ColumnSlot(column, slice(start, end), cell))
            start = end
        return found

    def transform(self, table: RawTable) -> Inputs:
        """Read the rows."""
        table.require([column.name for column in self.columns])
        return self._encode(table)

    def _encode(self, table: RawTable) -> Inputs:
        features: list[Array] = []
        levels: list[int] = []
        cells: list[pl.Series] = []
        moments: dict[str | None, Array] = {}
        for i, column in enumerate(self.columns):
            parts = []
            if not isinstance(column, CellColumn):
                parsed = self._parse(i, column, table)
                parts = [parsed.values, *parsed.others]
                if (median := getattr(column, "median", None)) is not None:
                    parts[0][np.isnan(parts[0])] = median
            if isinstance(column, DateColumn):
                seconds = moments[column.name] = parts[0]
                parts = date_parts(seconds + column.offset)
                if column.since:
                    parts.append((seconds - moments[column.since]) / 86400)
            levels += [column.size if isinstance(column, CategoryColumn) else 0] * len(parts)
            if reader := _as_cells(column):
                cells.append(reader.read(table.column(column.name), table))
                parts += text_parts(cells[-1]) if reader.role == "text" else []
            features += parts
            levels += [0] * (len(features) - len(levels))
        values = np.empty((len(table), len(features)))
        for start in range(0, len(table) * bool(features), _AT_ONCE):
            block = np.array([column[start : start + _AT_ONCE] for column in features], np.float64)
            np.clip(block.T, -LARGEST, LARGEST, out=values[start : start + _AT_ONCE])
        return Inputs(values, np.array(levels, np.intp), cells=tuple(cells))

    def blank(self, n: int) -> Inputs:
        """Read n rows in which every cell is blank."""
        frame = pl.DataFrame(height=n).with_columns(
            pl.Series(c.name, [None] * n) for c in self.columns
        )
        return self.transform(RawTable(frame=frame, reading={}, origin=""))

    def identifying(self, inputs: Inputs) -> Array:
        """Gather all that a model sees of each row, with a hash for each text and each photo."""
        hashes = []
        for column, cells in zip(self.cell_columns, inputs.cells, strict=True):
            is_text = column.role == "text"
            texts = (
                cells.str.to_lowercase() if is_text else [path and digest(path) for path in cells]
            )
            hashes.append((hash_texts(texts) >> np.uint64(24)).astype(float))
        return np.column_stack([inputs.values, *hashes]) if hashes else inputs.values

    def hashes(self, inputs: Inputs) -> Array:
        """Hash all that a model sees of each row."""
        return hash_rows(self.identifying(inputs))

    def _parse(self, i: int, column: ValueColumn, table: RawTable) -> Parsed:
        return column.parse(table.column(column.name), table)


def _as_cells(column: Column) -> CellColumn | None:
    if isinstance(column, CategoryColumn):
        return TextColumn(column.name) if column.worded else None
    return column if isinstance(column, CellColumn) else None


def text_parts(texts: pl.Series) -> list[Array]:
    """Measure `TEXT_PARTS`, which n-grams do not show: the log of each count."""
    counts = (texts.str.len_chars(), *(texts.str.count_matches(p) for p in ("[0-9]", "[A-Z]")))
    return [np.log1p(found.to_numpy()) for found in counts]


def date_parts(seconds: Array) -> list[Array]:
    """Split moments into `DATE_PARTS`. Monday is weekday 0.

    >>> [part.item() for part in date_parts(np.array([86400 * 32.5]))]
    [32.5, 2.0, 0.0, 2.0, 12.0]
    """
    days = seconds / 86400
    whole = np.floor(np.nan_to_num(days)).astype(np.int64)
    months = whole.astype("M8[D]").astype("M8[M]")
    day = whole - months.astype("M8[D]").astype(np.int64) + 1
    calendar = [months.astype(np.int64) % 12 + 1, (whole + 3) % 7, day]
    return [days, *(np.where(np.isnan(days), np.nan, c) for c in calendar), seconds % 86400 / 3600]
