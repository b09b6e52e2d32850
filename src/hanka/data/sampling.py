"""Test a model on a file of any length, by holding no more than a fair sample of its rows."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from hanka.arrays import Array, distinct
from hanka.data.examples import PICKED
from hanka.data.structure import hash_groups
from hanka.hashing import mix
from hanka.io.frames import joined
from hanka.messages import message
from hanka.options import Names
from hanka.schema.schema import Schema
from hanka.schema.target import labelled
from hanka.table.raw import RawTable

MOST_ROWS = 500_000
_ROWS_A_GROUP = 20  # Larger groups are thinned before more of them are left out.
_MOST_CELLS, _LEAST_ROWS = 50_000_000, 20_000


def fair_sample(
    batches: Iterable[RawTable], schema: Schema, also: Names, most: int | None
) -> RawTable:
    """Gather the labelled rows, or the `most` that draw the lowest lots.

    Of a table that comes in several batches, only the columns of `schema` and `also` are kept.
    """
    first, *others = islice(batches := iter(batches), 2)
    if not others and most is None:
        return first
    targets = schema.target.names
    first.require([*schema.names, *targets])
    wanted = [*schema.names, *targets, *schema.design.names, PICKED, *first.split_names(also)]
    wanted += [found.column] if (found := schema.design.dependence) else []
    names = list(dict.fromkeys(filter(None, map(first.find, wanted))))
    most = most or int(np.clip(_MOST_CELLS // len(names), _LEAST_ROWS, MOST_ROWS))

    draw, parts, seen, blanks = _Draw(schema.design.group, most), list[RawTable](), 0, 0
    for table in chain([first], others, batches):
        rows = np.flatnonzero(labelled(table, targets, schema.target.has_words))
        seen, blanks = seen + len(rows), blanks + len(table) - len(rows)
        parts.append(replace(table, frame=table.frame[names]).take(rows))
        ends = np.cumsum([len(part) for part in parts[:-1]], dtype=int)
        marked = zip(parts, np.split(draw.keeps(parts[-1]), ends), strict=True)
        parts = [part if kept.all() else part.take(np.flatnonzero(kept)) for part, kept in marked]
    sample = joined(parts)
    notes = [message("reading.no_label", n=blanks)] if blanks else []
    if len(sample) < seen:
        notes.append(message("reading.sampled", n=len(sample), total=seen))
    return replace(sample, notes=(*sample.notes, *notes))


class _Draw:
    """Keeps the units of the lowest lots. Of large groups, it keeps a fair part of each."""

    def __init__(self, group: str | None, most: int) -> None:
        self._group, self._most, self._rng = group, most, np.random.default_rng(0)
        self._units, self._rows = np.zeros(0, np.uint64), np.zeros(0)
        self._highest_lot, self._each = np.uint64(2**64 - 1), most

    def keeps(self, table: RawTable) -> Array:
        """Mark which to keep, of the rows that were kept so far and then of these."""
        units = np.append(self._units, self._lots(table))
        rows = np.append(self._rows, self._rng.random(len(table)))
        if len(units) > self._most:
            lot = np.partition(units, self._most - 1)[self._most - 1]
            if self._group is not None:
                lot = max(lot, distinct(units)[: self._most // _ROWS_A_GROUP + 1][-1])
            self._highest_lot = min(self._highest_lot, lot)
        kept = units <= self._highest_lot
        if self._group is not None:
            order = np.lexsort((rows, units))
            ranks = np.empty(len(units), np.intp)
            ranks[order] = np.arange(len(units)) - units[order].searchsorted(units[order])
            if kept.sum() > 1.2 * self._most:  # The last group may pass it by a little.
                self._each = min(self._each, np.sort(ranks[kept])[self._most - 1] + 1)
            kept &= ranks < self._each
        self._units, self._rows = units[kept], rows[kept]
        return np.asarray(kept)

    def _lots(self, table: RawTable) -> Array:
        """Draw by position or by group, but not as a seal does, which would favour sealed rows."""
        if self._group is None:
            return mix(mix(np.asarray(table.positions, np.uint64)))
        return mix(hash_groups(table, self._group))
