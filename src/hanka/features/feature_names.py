"""What the columns of `Inputs` are called, for writing a model out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from hanka.messages import term
from hanka.schema.columns import CategoryColumn, Column, DateColumn, NumberColumn

DATE_PARTS = ("days since 1970", "month", "weekday", "day", "hour")
TEXT_PARTS = ("length", "digits", "capitals")


def parts_of(column: Column) -> tuple[str, ...]:
    """Name the features that are made of a column. One that is the column itself has no name."""
    if isinstance(column, DateColumn):
        return (*DATE_PARTS, f"days after {column.since}") if column.since else DATE_PARTS
    if isinstance(column, NumberColumn) and column.other_units:
        return (column.unit, *column.other_units)
    if isinstance(column, CategoryColumn) and column.worded:
        return ("", *TEXT_PARTS)
    return {"text": TEXT_PARTS, "photo": ()}.get(column.role, ("",))


@dataclass(frozen=True)
class FeatureNames:
    """The names of the columns, and of categories' codes."""

    names: Sequence[str]
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: Sequence[Column]) -> Self:
        """Name the features that are made of `columns`."""
        categories = (c for c in columns if isinstance(c, CategoryColumn))
        levels = {c.name: (term("blank"), term("another value"), *c.levels) for c in categories}
        parts = ((c.name, part) for c in columns for part in parts_of(c))
        return cls([f"{name}: {part}" if part else name for name, part in parts], levels)

    def equals(self, column: int, code: float, negated: bool = False) -> str:
        """Say that a category has a level, or for NaN, that a number is blank."""
        name = self.names[column]
        level = term("blank") if np.isnan(code) else self.levels[name][int(code)]
        return (
            term("{name} is not {level}", name=name, level=level)
            if negated
            else term("{name} is {level}", name=name, level=level)
        )

    def between(self, column: int, low: float, high: float) -> str:
        """Say that a number is above `low`, and at most `high`.

        >>> FeatureNames(["age"]).between(0, 20, np.inf), FeatureNames(["age"]).between(0, 20, 35.5)
        ('age > 20', '20 < age ≤ 35.5')
        """
        name = self.names[column]
        if np.isinf(low) and np.isinf(high):
            return self.equals(column, np.nan, negated=True)

        def written(value: float) -> str:
            return f"{value:.10g}"

        if name.endswith(f": {DATE_PARTS[0]}"):
            name = name.removesuffix(f": {DATE_PARTS[0]}")

            def written(value: float) -> str:
                return str(np.datetime64(round(value * 1440), "m")).replace("T", " ")

        if np.isinf(high):
            return f"{name} > {written(low)}"
        return ("" if np.isinf(low) else f"{written(low)} < ") + f"{name} ≤ {written(high)}"
