"""Notice new rows that are unlike the training rows."""

from collections.abc import Iterator

import numpy as np

from hanka.errors import count, quote, some
from hanka.evaluation.slices import as_typed
from hanka.features.inputs import Inputs, slots
from hanka.model.input_profile import Profile, sample_size
from hanka.schema.schema import Schema
from hanka.table.raw import RawTable

_FAR = 5  # Widths of the training range, from its middle.


class Drift:
    """Watches one table, whole or a batch at a time. With no profile, it sees nothing."""

    def __init__(self, schema: Schema, profile: Profile | None) -> None:
        time = schema.design.time
        self._places = [
            slot
            for slot in slots(schema.columns)
            if slot.column.role != "photo" and not (time and slot.column.name == time.name)
        ]
        d = profile.ranges.shape[1] if profile else 0
        self._profile, self._rng, self._rows = profile, np.random.default_rng(0), 0
        self._sample, self._lots = np.zeros((0, d)), np.zeros(0)
        self._far = np.zeros(d, np.intp)
        self._examples: dict[str, str] = {}

    def add(self, table: RawTable, inputs: Inputs) -> None:
        """Count the remote cells, and keep a fair sample of all the rows so far."""
        if not self._profile:
            return
        low, high = self._profile.ranges
        far = abs(inputs.values - (low + high) / 2) > _FAR * (high - low)
        self._far, self._rows = self._far + far.sum(axis=0), self._rows + len(inputs)
        for slot in self._places if far.any() else ():
            if len(rows := np.flatnonzero(far[:, slot.features.start])):
                cell = quote(as_typed(table.column(name := slot.column.name)[int(rows[0])]))
                self._examples.setdefault(name, f"{cell} in {table.where(rows[0])}")
        lots = np.append(self._lots, self._rng.random(len(inputs)))
        kept = np.argsort(lots)[: sample_size(len(low))]
        old, new = kept[kept < len(self._lots)], kept[kept >= len(self._lots)]
        self._sample = np.vstack([self._sample[old], inputs.values[new - len(self._lots)]])
        self._lots = lots[np.append(old, new)]

    def notes(self) -> Iterator[str]:
        """Name the columns that have moved as a whole, or hold a value far from any in training."""
        if not self._profile:
            return
        gaps = self._profile.gaps(self._sample)
        far = self._far > self._rows / self._profile.rows  # A long tail gives many rows a few.
        moved, remote = {}, []
        for slot in self._places if gaps.any() or far.any() else ():
            name, role, first = slot.column.name, slot.column.role, slot.features.start
            if gap := gaps[first] if role == "date" else gaps[slot.features].max():
                moved[name] = gap
            elif role in ("number", "date") and far[first]:
                remote.append(
                    f"Column {quote(name)} has {count(self._far[first], 'cell')} far outside the "
                    f"range of training, such as {self._examples[name]}."
                )
        if moved:
            names = some(sorted(moved, key=lambda name: -moved[name]))
            yield (
                f"These rows look unlike the training rows, in {names}. "
                "What was measured in training may not hold for them."
            )
        yield from remote[:3]
