"""Notice new rows that are unlike the training rows."""

from collections.abc import Iterator

import numpy as np

from hanka.errors import quote, some
from hanka.features.inputs import Inputs
from hanka.features.validating_encoder import ValidatingEncoder
from hanka.messages import Notice, notice
from hanka.model.input_profile import Profile, sample_size
from hanka.schema.schema import Schema
from hanka.table.raw import RawTable, as_typed

_FAR = 5  # Widths of the training range, from its middle.


class DriftMonitor(ValidatingEncoder):
    """Also compares the rows that it encodes with a profile, if there is one."""

    def __init__(self, schema: Schema, profile: Profile | None) -> None:
        super().__init__(schema.columns)
        time = schema.design.time.name if schema.design.time else None
        others = (slot for slot in self.slots if slot.column.name != time)
        self._watched = [slot for slot in others if slot.column.role != "photo"]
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
        low, high = self._profile.ranges
        far = abs(inputs.values - (low + high) / 2) > _FAR * (high - low)
        self._far, self._rows = self._far + far.sum(axis=0), self._rows + len(inputs)
        for slot in self._watched if far.any() else ():
            if len(rows := np.flatnonzero(far[:, slot.features.start])):
                cell = quote(as_typed(table.column(name := slot.column.name)[int(rows[0])]))
                self._remote.setdefault(name, {"cell": cell, "row": table.position(rows[0])})
        lots = np.append(self._lots, self._rng.random(len(inputs)))
        kept = np.argsort(lots)[: sample_size(len(low))]
        old, new = kept[kept < len(self._lots)], kept[kept >= len(self._lots)]
        self._sample = np.vstack([self._sample[old], inputs.values[new - len(self._lots)]])
        self._lots = lots[np.append(old, new)]
        return inputs

    def notices(self) -> Iterator[Notice]:
        """Also name the columns that have moved, or hold a value far from any in training."""
        yield from super().notices()
        if not self._profile:
            return
        gaps = self._profile.gaps(self._sample)
        far = self._far > self._rows / self._profile.rows  # A long tail gives many rows a few.
        moved, remote = {}, []
        for slot in self._watched if gaps.any() or far.any() else ():
            name, role, first = slot.column.name, slot.column.role, slot.features.start
            if gap := gaps[first] if role == "date" else gaps[slot.features].max():
                moved[name] = gap
            elif role in ("number", "date") and far[first]:
                about = {"column": quote(name), "n": self._far[first], **self._remote[name]}
                remote.append(notice("drift.remote", **about))
        if moved:
            yield notice("drift.moved", columns=some(sorted(moved, key=lambda name: -moved[name])))
        yield from remote[:3]
