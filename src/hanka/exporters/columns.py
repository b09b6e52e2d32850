"""A table's columns as expressions for the features that `TableEncoder` makes of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hanka.exporters.expressions import Node, apply, as_node, where
from hanka.features.feature_names import TEXT_PARTS
from hanka.messages import term
from hanka.schema.columns import CategoryColumn, DateColumn, NumberColumn
from hanka.schema.schema import Schema
from hanka.table import levels
from hanka.table.numbers import BLANKS


class NotExportableError(Exception):
    """A part of a model that has no expression. Its message names that part."""


@dataclass(frozen=True)
class Features:
    """Stands for `Inputs`. A feature that cannot be expressed is a reason why not."""

    values: Sequence[Node | str]
    texts: Sequence[str] = ()
    """The columns of `Inputs.cells`."""

    def __getitem__(self, j: int) -> Node:
        if isinstance(found := self.values[j], str):
            raise NotExportableError(found)
        return found

    def followed_by(self, more: Sequence[Node]) -> "Features":
        """Add features."""
        return Features([*self.values, *more], self.texts)

    def without(self, hidden: Sequence[int]) -> "Features":
        """Make some features 0."""
        shown = (as_node(0) if j in hidden else x for j, x in enumerate(self.values))
        return Features(list(shown), self.texts)


def features_of(schema: Schema) -> Features:
    """Read each column as a database holds it: as numbers, dates or text, with no units."""
    values, texts, moments = list[Node | str](), [], dict[str | None, Node]()
    for column in schema.columns:
        marks = (*schema.missing.get("", ()), *schema.missing.get(column.name, ()))
        if isinstance(column, NumberColumn):
            x = Node("number", (), (column.name,))
            for mark in _numbers(marks):
                x = where(x.equals(mark), math.nan, x)
            values.append(x if column.median is None else x.or_else(column.median))
            values += [as_node(math.nan)] * len(column.other_units)
        elif isinstance(column, DateColumn):
            x = Node("seconds", (), (column.name, column.offset))
            moments[column.name] = x = x if column.median is None else x.or_else(column.median)
            values += _date_parts(x + column.offset)
            values += [(x - moments[column.since]) / 86_400] if column.since else []
        elif isinstance(column, CategoryColumn):
            values.append(
                term("levels that are kept as hashes") if column.digests else _code(column, marks)
            )
        if column.role in ("text", "photo") or getattr(column, "worded", False):
            texts.append(column.name)
            values += (
                [term("counts of a text's characters")] * len(TEXT_PARTS) * (column.role != "photo")
            )
    return Features(values, texts)


def _numbers(marks: Sequence[str]) -> Iterator[float]:
    for mark in marks:
        if mark.lstrip("+-").replace(".", "", 1).isdecimal():
            yield float(mark)


def _code(column: CategoryColumn, marks: Sequence[str]) -> Node:
    """Match a spelling that training had; or else the text, trimmed and perhaps in lower case."""
    keys = dict.fromkeys(sorted(BLANKS), column.BLANK) if not column.keep_case else {}
    keys |= levels.codebook({"": column.BLANK} | {key: i for i, key in enumerate(column.levels, 2)})
    if not column.exact:  # Whole numbers with blanks among them are often stored as floats.
        keys |= {f"{key}.0": code for key, code in keys.items() if key.lstrip("-").isdecimal()}
    spellings = {text: max(column.code(text), column.BLANK) for text in column.spellings or ()}
    spellings |= dict.fromkeys(marks, column.BLANK)
    return Node("code", (), (column.name, spellings, keys, not column.keep_case))


def _date_parts(seconds: Node) -> list[Node]:
    """Follow `date_parts`, by Howard Hinnant's arithmetic for the Gregorian calendar."""

    def whole(x: Node, size: float) -> Node:
        return apply("floor", x / size)

    days = whole(seconds, 86_400)
    since_march = days + 719_468  # Of the year 0.
    of_era = since_march - whole(since_march, 146_097) * 146_097
    leaps = whole(of_era, 1_460) - whole(of_era, 36_524) + whole(of_era, 146_096)
    years = whole(of_era - leaps, 365)
    of_year = of_era - (years * 365 + whole(years, 4) - whole(years, 100))
    months = whole(of_year * 5 + 2, 153)
    return [
        seconds / 86_400,
        where(months < 10, months + 3, months - 9),
        days + 3 - whole(days + 3, 7) * 7,
        of_year - whole(months * 153 + 2, 5) + 1,
        (seconds - days * 86_400) / 3_600,
    ]
