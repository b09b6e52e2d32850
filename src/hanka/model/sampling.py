"""Test a model on a file of any length, by holding no more than a fair sample of its rows."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from hanka.arrays import Array
from hanka.errors import count
from hanka.model.examples import PICKED
from hanka.model.schema import Schema
from hanka.table import levels
from hanka.table.frames import joined
from hanka.table.raw import RawTable
from hanka.table.splits import hash_texts, mix
from hanka.table.target import labelled

MOST_ROWS = 500_000
_MOST_CELLS, _LEAST_ROWS = 50_000_000, 20_000


def fair_sample(
    batches: Iterable[RawTable], schema: Schema, also: list[str], most: int | None
) -> RawTable:
    """Gather the labelled rows, or the `most` that draw the lowest lots. A group draws as one.

    Of a table that comes in several batches, only the columns of `schema` and `also` are kept.
    """
    first, *others = islice(batches := iter(batches), 2)
    if not others and most is None:
        return first
    targets = schema.target.names
    first.require([*schema.names, *targets])
    wanted = [*schema.names, *targets, *schema.design.names, PICKED, *also]
    names = list(dict.fromkeys(filter(None, map(first.find, wanted))))
    most = most or int(np.clip(_MOST_CELLS // len(names), _LEAST_ROWS, MOST_ROWS))

    parts: list[tuple[RawTable, Array]] = []
    threshold, seen, blanks = np.iinfo(np.uint64).max, 0, 0
    for table in chain([first], others, batches):
        rows = np.flatnonzero(labelled(table, targets, schema.labels_are_words))
        lots = _lots(table, schema.design.group, seen + blanks)[rows]
        seen, blanks = seen + len(rows), blanks + len(table) - len(rows)
        parts.append((replace(table, frame=table.frame[names]).take(rows), lots))
        if len(held := np.concatenate([lots for _, lots in parts])) > most:
            threshold = min(threshold, int(np.partition(held, most - 1)[most - 1]))
            parts = [
                (part.take(np.flatnonzero(lots <= threshold)), lots[lots <= threshold])
                for part, lots in parts
            ]
    sample = joined([part for part, _ in parts])
    notes = [f"Left out {count(blanks, 'row')} with no label."] * bool(blanks)
    if len(sample) < seen:
        notes.append(
            f"The figures are of {len(sample):,} of the {seen:,} labelled rows, drawn at random. "
            "--rows takes more."
        )
    return replace(sample, notes=(*sample.notes, *notes))


def _lots(table: RawTable, group: str | None, before: int) -> Array:
    """Draw by position or by group, but not as a seal does, which would favour sealed rows."""
    if group is None:
        return mix(mix(np.arange(before, before + len(table), dtype=np.uint64)))
    codes, keys = levels.numbered(table.column(group))
    return np.asarray(mix(hash_texts(keys))[codes])
