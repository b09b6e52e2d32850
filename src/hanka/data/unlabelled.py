"""Gather the rows that have no label, or only candidates, and that may safely teach."""

import numpy as np

from hanka.arrays import Array, among
from hanka.data.dataset import Unlabelled
from hanka.data.encoded import Encoded
from hanka.data.examples import Examples
from hanka.data.structure import NO_GROUP, entity_hashes, hash_groups
from hanka.features.table_encoder import TableEncoder
from hanka.features.validating_encoder import ValidatingEncoder
from hanka.io.source import Source, open_table
from hanka.schema.schema import Dependence, Schema
from hanka.table.raw import RawTable, Reading

MOST_ROWS = 20_000
LEAST_ROWS = 20
AMPLE_LABELS = 10_000  # Past this many, unlabelled rows are tried only if asked for.


def open_unlabelled(examples: Examples, schema: Schema, other: Source) -> list[RawTable]:
    """Give the table's own unlabelled rows, and then any `other` table of them."""
    own = examples.unlabelled or examples.table.take(np.arange(0))
    reading: Reading = {**own.reading, "sheet": None}
    return [own] if other is None else [own, open_table(other, reading, schema.names)]


def worth_trying(unlabelled: int, labelled: int) -> bool:
    """Say whether there are enough of them to matter beside the labels."""
    return unlabelled >= max(LEAST_ROWS, labelled / 2) and labelled <= AMPLE_LABELS


def encode_unlabelled(
    tables: list[RawTable], schema: Schema, train: Encoded, first_test: float
) -> tuple[Unlabelled, Array]:
    """Read up to `MOST_ROWS` distinct rows, in a random order. Also give their hashes.

    None repeats a training row, is of a labelled group, or is as late as `first_test`.
    """
    encoder, parts = TableEncoder(schema.columns), []
    readers = (encoder, schema.design.candidates), (ValidatingEncoder(schema.columns), None)
    for table, (reader, separator) in zip(tables, readers, strict=False):
        rows = np.flatnonzero(_apart(table, train, first_test))
        table = table.take(np.random.default_rng(0).permutation(rows)[: 3 * MOST_ROWS])
        parts.append(Unlabelled(reader.transform(table), schema.target.allowed(table, separator)))
    inputs = parts[0].inputs.followed_by(parts[1].inputs) if parts[1:] else parts[0].inputs
    allowed = np.vstack([part.allowed for part in parts])

    hashes, blank = encoder.hashes(inputs), encoder.hashes(encoder.blank(1))
    rows = np.random.default_rng(0).permutation(len(hashes))
    rows = rows[np.argsort(allowed[rows].all(axis=1), kind="stable")]  # Candidates go first.
    rows = rows[np.sort(np.unique(hashes[rows], return_index=True)[1])]
    rows = rows[~among(hashes[rows], np.append(train.duplicates.inputs, blank))][:MOST_ROWS]
    return Unlabelled(inputs.take(rows), allowed[rows]), np.sort(hashes[rows])


def _apart(table: RawTable, train: Examples, first_test: float) -> Array:
    """Mark the rows that tell nothing of any group or moment on which the model is tested."""
    design, fit = train.design, np.ones(len(table), bool)
    if design.group is not None and train.labelled_groups is not None:
        table.require([design.group])
        fit &= ~among(hash_groups(table, design.group), np.append(train.labelled_groups, NO_GROUP))
    elif (found := design.dependence) and train.labelled_groups is not None:
        fit &= ~_of_entities(table, found, train.labelled_groups)
    if design.time:
        table.require([design.time.name])
        fit &= design.time.parse(table.column(design.time.name), table).values < first_test
    return fit


def _of_entities(table: RawTable, found: Dependence, known: Array) -> Array:
    if not (found.column and table.find(found.column)):
        return np.zeros(len(table), bool)
    return among(entity_hashes(table, found.column, found.kind == "prefix"), known)
