"""Notice new rows that are unlike the training rows."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from hanka.errors import quote, some
from hanka.features.inputs import Inputs
from hanka.features.table_encoder import TableEncoder
from hanka.features.validating_encoder import ValidatingEncoder
from hanka.messages import Notice, message
from hanka.model.input_profile import Profile, sample_size
from hanka.schema.schema import Schema
from hanka.table.raw import RawTable, as_typed

OUTSIDE = "outside training"


class DriftMonitor(ValidatingEncoder):
    """Also compares the rows that it encodes with a profile, if there is one."""

    def __init__(self, schema: Schema, profile: Profile | None) -> None:
        super().__init__(schema.columns)
        others = (slot for slot in self.slots if slot.column.name != schema.design.expected_to_move)
        self._watched = [slot for slot in others if slot.column.role != "photo"]
        self._entities = schema.design.expected_to_move
        d = profile.ranges.shape[1] if profile else 0
        self._profile, self._rng, self._rows = profile, np.random.default_rng(0), 0
        self._sample, self._lots = np.zeros((0, d)), np.zeros(0)
        self._far = np.zeros(d, np.intp)
        self._remote: dict[str, dict[str, object]] = {}

    def transform(self, table: RawTable) -> Inputs:
        """Also count the remote cells, and keep a fair sample of all the rows so far."""
        inputs = super().transform(table)
        if not self._profile:
            return inputs
        far = self._profile.is_remote(inputs.values)
        self._far, self._rows = self._far + far.sum(axis=0), self._rows + len(inputs)
        for slot in self._watched if far.any() else ():
            if len(rows := np.flatnonzero(far[:, slot.features.start])):
                cell = quote(as_typed(table.column(name := slot.column.name)[int(rows[0])]))
                self._remote.setdefault(name, {"cell": cell, "row": table.position(rows[0])})
        lots = np.append(self._lots, self._rng.random(len(inputs)))
        kept = np.argsort(lots)[: sample_size(len(self._far))]
        old, new = kept[kept < len(self._lots)], kept[kept >= len(self._lots)]
        self._sample = np.vstack([self._sample[old], inputs.values[new - len(self._lots)]])
        self._lots = lots[np.append(old, new)]
        return inputs

    def notices(self) -> Iterator[Notice]:
        """Also name the columns that have moved, or hold a value far from any in training."""
        for i, column in enumerate(self.columns):
            if column.name == self._entities and column.role == "category":
                self._strays.pop(i, None)
        yield from super().notices()
        if not self._profile:
            return
        gaps = self._profile.gaps(self._sample)
        far = self._far > self._rows / self._profile.rows  # A long tail gives many rows a few.
        moved, remote = {}, {}
        for slot in self._watched if gaps.any() or far.any() else ():
            name, role, first = slot.column.name, slot.column.role, slot.features.start
            if gap := gaps[first] if role == "date" else gaps[slot.features].max():
                moved[name] = gap
            if far[first] and (role == "number" or (role == "date" and not gap)):
                about = {"column": quote(name), "n": self._far[first], **self._remote[name]}
                remote[name] = message("drift.remote", **about)
        if moved:
            ranked = sorted(moved, key=lambda name: -moved[name])
            said = message("drift.moved", columns=some(ranked))
            if counted := next((remote.pop(name) for name in ranked if name in remote), None):
                said = message("drift.moved_and_remote", moved=said, remote=counted)
            yield Notice("drift", said)
        yield from [Notice("drift", said) for name, said in remote.items() if name not in moved][:3]


def outside_training(
    schema: Schema, encoder: TableEncoder, profile: Profile | None, inputs: Inputs
) -> pl.Series:
    """Name, for each row, any column of numbers in which it is far outside training."""
    time = schema.design.expected_to_move
    slots = (slot for slot in encoder.slots if slot.column.name != time)
    numbers = [slot.features.start for slot in slots if slot.column.role == "number"]
    if not (profile and (far := profile.is_remote(inputs.values)[:, numbers]).any()):
        return pl.Series(OUTSIDE, [None] * len(inputs), pl.String)  # `clear` takes far longer.
    names = pl.Series(OUTSIDE, [None, *encoder.names.names], pl.String)
    return names.gather(far.any(axis=1) * (1 + np.array(numbers)[far.argmax(axis=1)]))
