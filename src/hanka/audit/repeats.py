"""Columns, and the order of a file, as signs of entities or of time."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows, distinct
from hanka.audit.columns import BLANK, Column, coordinates
from hanka.audit.neighbours import pairs_within
from hanka.data.structure import prefixes
from hanka.hashing import mix
from hanka.table.names import is_named, words_of
from hanka.table.raw import RawTable

LEAST_GROUPS = 10
_SMALL = 15  # Rows to a value. With more, it is a shop or a region unless something else says not.
_CLOSED_LIST = 60  # Fewer codes than this may be all that there are.
_PAIRS = 500
_YEAR = re.compile(r"(\w+ )?(year|yr)|年|年度|西暦")
_TIME = re.compile(r"quarter|month|week|day|time|period|(\w+ )?(date|timestamp)|日付|日時|年月日?")


def prefix_of(column: Column, table: RawTable) -> Column | None:
    """Take `P001` from ids such as `P001-3`."""
    if column.role != "category" or column.match_chance * len(table) > 1:
        return None
    head = column.cells.head(200).cast(pl.String)
    if (prefixes(head) == head).any() or not head.str.contains(r"^\D|[-_/#]").all():
        return None
    return column.with_cells(prefixes(column.cells), table)


def entity_evidence(column: Column, others: list[Column], is_prefix: bool = False) -> float:
    """Score the signs that a column names entities, of which new ones will come. 0 is too few.

    A category is drawn afresh for each row from a closed list. So its counts vary as by chance or
    more, its rows are scattered, and they are unlike in other columns.
    """
    values, n = column.values, len(column.values)
    if not 0 < column.match_chance < 0.5 or column.role not in ("number", "category"):
        return 0
    edges = np.flatnonzero(np.diff(np.sort(present := values[values != BLANK]))) + 1
    sizes = np.diff(edges, prepend=0, append=len(present))
    if len(sizes) < LEAST_GROUPS or sizes.max() > n / 5 or sizes[sizes > 1].sum() < n / 10:
        return 0
    small = np.median(np.repeat(sizes, sizes)) <= _SMALL
    balanced = sizes.var() < 0.4 * (sizes.mean() - 1)
    together = np.count_nonzero(np.diff(present) == 0) >= 0.9 * (sizes - 1).sum()
    named = is_prefix or is_named(column.name, "id", "entity")
    coded = not column.is_ordered and small and len(sizes) >= _CLOSED_LIST and _has_digits(column)
    if column.is_ordered and not (named or balanced or together):
        return 0

    others = [other for other in others if other.name != column.name]
    first, second = pairs_within(np.where(values == BLANK, np.nan, values), _PAIRS)
    if not len(first):
        return 0
    likeness = np.array([other.likeness(first, second) for other in others] or [0])
    alike = likeness.mean() > 0.2 or (likeness.max() > 0.9 and (balanced or named))
    keyed = (balanced or together or named) and any(_are_key(column, c) for c in others)
    keyed |= named and together and sizes.var() > 3 * sizes.mean()
    signs = named, coded, column.ignored, balanced, together
    if not ((any(signs) and (small or alike or keyed)) or (small and likeness.mean() > 0.6)):
        return 0
    return float(2 * named + sum(signs) + keyed + 2 * likeness.mean() + (not column.is_ordered))


def _has_digits(column: Column) -> bool:
    return column.cells.drop_nulls().head(100).cast(pl.String).str.contains(r"\d|@").all()


def _are_key(one: Column, other: Column) -> bool:
    """Say whether no two rows agree in both columns, though many would by chance."""
    n = min(len(one.values), 20_000)
    expected = one.match_chance * other.match_chance * n * n / 2
    if expected < 10 or other.match_chance < one.match_chance / 50:
        return False
    pairs = mix(one.values[:n].view(np.uint64)) ^ other.values[:n].view(np.uint64)
    return bool(n - len(distinct(pairs)) < min(expected / 20, n / 50))


def runs(columns: list[Column], n: int) -> Rows | None:
    """Find stretches of the file whose rows are alike, and that end in a sudden change."""
    head = np.arange(min(n, 1_000) - 1)
    lasting = [c for c in columns if c.likeness(head, head + 1) > 0.4 and _returns(c)]
    if len(lasting) < 2:
        return None
    steps = np.square(np.diff(coordinates(lasting, np.arange(n)), axis=0))
    # A column that is steady within a run says more than one that wanders.
    jumps = steps @ (1 / (np.median(steps, axis=0) + 0.03))
    starts = np.append(True, jumps > max(4 * np.median(jumps), np.quantile(jumps, 0.99) / 6))
    if starts.mean() > 0.55 or starts.sum() < LEAST_GROUPS:
        return None
    return np.asarray(np.flatnonzero(starts)[np.cumsum(starts) - 1])


def _returns(column: Column) -> bool:
    """The column by which a file is sorted says nothing of its rows."""
    return direction(column.values) == 0


def times(columns: list[Column]) -> Iterator[tuple[Column, Array]]:
    """Find dates, and numbers named as times by which the file is sorted. The sorted come first."""
    dated = [c for c in columns if c.role == "date" and c.sample[-1] - c.sample[0] > 86_400]
    found = [column for column in dated if not is_named(column.name, "origin")]
    found += [c for c in columns if c.role == "number" and _counts_time(c)]
    for column in sorted(found, key=lambda c: not direction(c.values)):
        if np.mean(column.values == BLANK) <= 0.05 and len(distinct(when := moments(column))) >= 5:
            yield column, when


def _counts_time(column: Column) -> bool:
    """Years may start again with each series. A day or a month that does is only a season."""
    if _YEAR.fullmatch(name := words_of(column.name)):
        return bool(direction(column.values))
    return bool(_TIME.fullmatch(name) and direction(column.values, least=1))


def moments(column: Column) -> Array:
    """Give each row's time. A blank is the earliest, and a sorted file orders rows of a year."""
    values, blank = column.values, column.values == BLANK
    steps = np.diff(values[~blank])
    if column.role == "number" and ((steps >= 0).all() or (steps <= 0).all()):
        return np.arange(len(values)) * (-1.0 if steps.sum() < 0 else 1.0)
    return np.where(blank, values.min(), values)


def direction(values: Array, least: float = 0.9) -> int:
    """Give 1 or -1 if values mostly rise or mostly fall, and otherwise 0."""
    steps = np.sign(np.diff(values))
    return int(np.sign(steps.sum())) if abs(steps.sum()) >= least * np.count_nonzero(steps) else 0
