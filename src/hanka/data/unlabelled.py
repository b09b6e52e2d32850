"""Gather the rows that have no label, or only candidates, and that may safely teach."""

from dataclasses import dataclass

import numpy as np

from hanka.arrays import Array, among
from hanka.data.duplicates import hash_inputs
from hanka.data.splitters import Structure, hash_texts
from hanka.features.inputs import blank_inputs, read_inputs
from hanka.features.table_encoder import Intake
from hanka.io.source import Source, open_table
from hanka.learners.class_balance import Unlabelled
from hanka.schema.candidates import allowed_classes, has_several
from hanka.schema.schema import Design, Schema
from hanka.schema.target import ClassTarget, labelled
from hanka.table import levels
from hanka.table.raw import RawTable, Reading

MOST_ROWS = 20_000
LEAST_ROWS = 20
AMPLE_LABELS = 10_000  # Past this many, unlabelled rows are tried only if asked for.


@dataclass(frozen=True)
class Spare:
    """Tables whose rows have no single label. Only those of the first may have candidates."""

    tables: tuple[RawTable, ...]
    groups: Array | None
    """Those of the labelled rows, sealed or not."""

    @classmethod
    def of(
        cls, table: RawTable, schema: Schema, other: Source, labelled_rows: Structure
    ) -> "Spare":
        """Find them in the user's table, and open any `other` table of them."""
        targets = schema.target.names
        sets = has_several(table.column(targets[0]), schema.design.candidates)
        tables = [table.take(np.flatnonzero(sets | ~labelled(table, targets)))]
        if other is not None:
            reading: Reading = {**table.reading, "sheet": None}
            tables.append(open_table(other, reading, schema.names))
        return cls(tuple(tables), labelled_rows.groups)

    def __len__(self) -> int:
        return sum(map(len, self.tables))

    def worth_trying(self, labelled: int) -> bool:
        """Say whether there are enough of them to matter beside the labels."""
        return len(self) >= max(LEAST_ROWS, labelled / 2) and labelled <= AMPLE_LABELS

    def read(self, schema: Schema, trained: Array, first_test: float) -> tuple[Unlabelled, Array]:
        """Read up to `MOST_ROWS` distinct rows, in a random order. Also give their hashes.

        None is among the `trained` hashes, of a labelled group, or as late as `first_test`.
        """
        parts = []
        for i, table in enumerate(self.tables):
            rows = np.flatnonzero(_apart(table, schema.design, self.groups, first_test))
            table = table.take(np.random.default_rng(0).permutation(rows)[: 3 * MOST_ROWS])
            inputs = Intake(schema.columns).read(table) if i else read_inputs(schema.columns, table)
            allowed = np.ones((len(table), 1), bool)
            if isinstance(schema.target, ClassTarget):
                separator = None if i else schema.design.candidates
                allowed = allowed_classes(table, schema.target, separator)
            parts.append(Unlabelled(inputs, allowed))
        inputs = (
            parts[0].inputs if len(parts) == 1 else parts[0].inputs.followed_by(parts[1].inputs)
        )
        allowed = np.vstack([part.allowed for part in parts])

        hashes = hash_inputs(inputs, schema.columns)
        blank = hash_inputs(blank_inputs(schema.columns, 1), schema.columns)
        rows = np.random.default_rng(0).permutation(len(hashes))
        rows = rows[np.argsort(allowed[rows].all(axis=1), kind="stable")]  # Candidates go first.
        rows = rows[np.sort(np.unique(hashes[rows], return_index=True)[1])]
        rows = rows[~among(hashes[rows], np.append(trained, blank))][:MOST_ROWS]
        return Unlabelled(inputs.take(rows), allowed[rows]), np.sort(hashes[rows])


def _apart(table: RawTable, design: Design, groups: Array | None, first_test: float) -> Array:
    """Mark the rows that tell nothing of any group or moment on which the model is tested."""
    fit = np.ones(len(table), bool)
    if design.group is not None:
        table.require([design.group])
        codes, keys = levels.numbered(table.column(design.group))
        fit &= (~among(hash_texts(keys), np.asarray(groups)) & (np.array(keys) != ""))[codes]
    if design.time:
        table.require([design.time.name])
        fit &= design.time.parse(table.column(design.time.name), table).values < first_test
    return fit
