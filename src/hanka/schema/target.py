"""The column to predict: which rows have a label, and whether labels are classes or numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, TypeAlias

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.errors import ColumnError, more, quote, some
from hanka.messages import Notice, joined, message, notice
from hanka.schema import roles
from hanka.schema.candidates import allowed_classes
from hanka.schema.columns import NumberColumn
from hanka.table import levels, limits, numbers, quantities
from hanka.table.raw import RawTable

LARGEST_TARGET = 1e100  # Squares of errors, and their squares, must stay finite.

Label: TypeAlias = str | int | float | bool


@dataclass(frozen=True)
class ClassTarget:
    """A target that names one of a few classes."""

    name: str
    labels: tuple[Label, ...]
    keep_case: bool
    reason: str

    @property
    def names(self) -> tuple[str, ...]:
        """The column that holds the label."""
        return (self.name,)

    @property
    def has_words(self) -> bool:
        """Whether a label such as `n/a` would be a class, and not a blank."""
        return isinstance(self.labels[0], str)

    def parse(self, table: RawTable) -> Array:
        """Read each row's position in `labels`, or -1 for a class that training never saw."""
        return levels.encode(table.column(self.name), self._codes, self.keep_case)

    def allowed(self, table: RawTable, separator: str | None) -> Array:
        """Mark the classes that each unlabelled row may have: its candidates, or else all."""
        if separator is None:
            return np.ones((len(table), len(self.labels)), bool)
        return allowed_classes(table.column(self.name), separator, self.position, len(self.labels))

    def position(self, label: object) -> int:
        """Find a label as a user would type it, or give -1."""
        return self._codes.get(levels.key(label, self.keep_case and isinstance(label, str)), -1)

    @cached_property
    def _codes(self) -> dict[str, int]:
        keys = (levels.key(x, self.keep_case and isinstance(x, str)) for x in self.labels)
        return levels.codebook({key: code for code, key in enumerate(keys)})


@dataclass(frozen=True)
class NumericTarget:
    """A target of one number, or of several."""

    has_words: ClassVar[bool] = False
    labels: ClassVar[tuple[Label, ...]] = ()
    columns: tuple[NumberColumn, ...]
    reason: str

    @property
    def names(self) -> tuple[str, ...]:
        """The columns that hold the numbers."""
        return tuple(column.name for column in self.columns)

    def parse(self, table: RawTable) -> Array:
        """Read the numbers, of shape (n, columns). A word is refused: it may be a lost label."""
        values = []
        for column in self.columns:
            parsed = column.parse(cells := table.column(column.name), table)
            vast = np.flatnonzero(abs(parsed.values) > LARGEST_TARGET)
            if len(bad := np.append(parsed.strays, vast)):
                raise ColumnError(
                    "The target {column} holds numbers, but {row} holds {cell}. Correct it, or "
                    "leave it blank.",
                    column=quote(column.name), row=table.where(bad[0]),
                    cell=quote(cells[int(bad[0])]),
                )  # fmt: skip
            values.append(parsed.values)
        return np.column_stack(values)

    def allowed(self, table: RawTable, separator: str | None) -> Array:
        """Give one column of True, since numbers have no candidates."""
        return np.ones((len(table), 1), bool)


Target: TypeAlias = ClassTarget | NumericTarget


def labelled(table: RawTable, names: Sequence[str], words: bool = False) -> Array:
    """Mark the rows that have every label. `n/a` is a blank, or among `words` a class."""
    present = np.ones(len(table), dtype=bool)
    for name in names:
        cells = table.column(name)
        if cells.dtype.is_float():
            present &= np.isfinite(cells.to_numpy())
        elif cells.dtype == pl.String:
            texts = cells.drop_nulls().unique().to_list()
            blanks = [text for text in texts if numbers.is_blank(text)]
            values = sum(bool(quantities.read(text)) for text in texts[: numbers.SAMPLE])
            if words or values < max(2, min(len(texts) - len(blanks), numbers.SAMPLE) / 2):
                blanks = [text for text in blanks if not text.strip()]
            present &= ~cells.is_in(blanks).fill_null(True).to_numpy()
        else:
            present &= cells.is_not_null().to_numpy()
    return present


def infer_numbers(table: RawTable, names: Sequence[str], reason: str) -> NumericTarget:
    """Describe a target of numbers."""
    found = (roles.guess(table.column(name), table, "number").column for name in names)
    columns = (replace(c, other_units=()) for c in found if isinstance(c, NumberColumn))
    target = NumericTarget(tuple(columns), reason)
    if not np.ptp(values := target.parse(table), axis=0).any():
        raise ColumnError(
            "The target {names} is always {value}: there is nothing to learn.",
            names=quote(names[0]), value=f"{values[0, 0]:g}",
        )  # fmt: skip
    return target


def infer_classes(
    cells: pl.Series, table: RawTable, reason: str
) -> tuple[ClassTarget, list[Notice]]:
    """Describe a target of classes, with notices of those that are merged or rare."""
    tally = levels.tally(cells)
    limits.check(len(tally.spellings), limits.CLASSES, "classes")
    usual = {key: _commonest(found) for key, found in tally.spellings.items()}
    if len(usual) < 2:
        raise ColumnError(
            "The target {column} has only one class, {label}, in the rows that train. Learning "
            "takes examples of at least two.",
            column=quote(cells.name), label=some(usual.values()),
        )  # fmt: skip
    labels = usual_labels(tally, cells, table)
    notices = [
        notice("labels.merged", labels=some(sorted(map(str, found))), label=quote(usual[key]))
        for key, found in tally.spellings.items()
        if len(found) > 1
    ][:3]
    counts = tally.counts().items()
    if rare := [(quote(labels[key]), message("phrase.rows", n=n)) for key, n in counts if n < 5]:
        listed = joined(message("phrase.aside", text=label, aside=n) for label, n in rare[:4])
        notices.append(notice("labels.rare", classes=more(listed, len(rare) - 4)))
    return ClassTarget(cells.name, tuple(sorted(labels.values())), tally.keep_case, reason), notices


def usual_labels(tally: levels.Tally, cells: pl.Series, table: RawTable) -> dict[str, Label]:
    """Give each level, by its key, as it is usually typed."""
    usual = {key: _commonest(found) for key, found in tally.spellings.items()}
    return _typed_labels(usual, convert=table.untyped or cells.dtype.is_float())


def _commonest(spellings: dict[object, int]) -> Label:
    label = min(spellings, key=lambda value: (-spellings[value], str(value)))
    return label if isinstance(label, bool | int | float) else str(label).strip()


def _typed_labels(usual: dict[str, Label], convert: bool) -> dict[str, Label]:
    """Turn labels that had no type of their own into the numbers or truth values they spell."""
    if convert and set(usual) == {"true", "false"}:
        return {key: key == "true" for key in usual}
    for kind in (int, float) if convert else ():
        try:
            if all(levels.key(kind(key)) == key for key in usual):
                return {key: kind(key) for key in usual}
        except ValueError:
            continue
    return usual
