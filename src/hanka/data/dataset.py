"""The rows that a family learns from, with the encodings that families share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from hanka.arrays import Array, Rows, Splits, distinct
from hanka.data.target_scale import TargetScale
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import AsGiven, Encoding, Scaled, Splines, WithSparse
from hanka.features.target_encoding import PARTS, Parts
from hanka.losses import Loss

LARGE = 50_000
"""From this many rows, a table gets fewer folds, and costly families a sample of it."""


@dataclass(frozen=True)
class Unlabelled:
    """Rows that teach, but never test."""

    inputs: Inputs
    allowed: Array
    """Shape (rows, classes): the classes that each may have. For numbers, one column of True."""

    def __len__(self) -> int:
        return len(self.inputs)

    @cached_property
    def unrestricted(self) -> Array:
        """Marks the rows of which nothing is known."""
        return np.asarray(self.allowed.all(axis=1))


@dataclass(frozen=True)
class Dataset:
    """Rows to learn from."""

    inputs: Inputs
    y: Array
    """Shape (n, k), as `loss` takes it."""
    weights: Array
    loss: Loss
    seed: int = 0
    as_given: bool = False
    """The inputs are the user's own matrix, which is not to be put on another scale."""
    names: tuple[str, ...] = ()
    """Of the columns, for a family that the user has told about some of them."""
    table_rows: int | None = None
    """If these are many tables end to end, the rows of one."""
    unlabelled: Unlabelled | None = None
    tied_parts: Parts | None = None
    """If rows are tied, parts that keep to those ties."""
    monotone: Array | None = None
    """If scores may move only one way with some columns: 1, -1 or 0, for the first so many."""
    target_scale: TargetScale | None = None
    """How `y` was made, if it is not the user's own."""

    def __len__(self) -> int:
        return len(self.y)

    def __getstate__(self) -> dict[str, Any]:
        """Travel without what is cached."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def size(self) -> int:
        """The number of rows that families should suit their models to."""
        return self.table_rows or len(self)

    @property
    def directions(self) -> Array:
        """`monotone`, for every column."""
        known = np.zeros(0, np.intp) if self.monotone is None else self.monotone
        return np.pad(known, (0, len(self.inputs.levels) - len(known)))

    def risk(self, rows: Rows, scores: Array) -> Array:
        """Average the loss of scores of shape (..., rows, k) over `rows`."""
        weights = self.weights[rows]
        return np.asarray(self.loss.value(self.y[rows], scores) @ weights / weights.sum())

    def pooled_risk(self, splits: Splits, scores: Sequence[Array]) -> Array:
        """Average the loss over the test rows of all the splits."""
        risks = [self.risk(test, z) for (_, test), z in zip(splits, scores, strict=True)]
        return np.asarray(np.average(risks, 0, [self.weights[test].sum() for _, test in splits]))

    @cached_property
    def dense(self) -> "Dataset":
        """The same, without any sparse columns."""
        return self.mapped(lambda inputs: replace(inputs, sparse=None))

    @property
    def pool(self) -> Unlabelled:
        """The unlabelled rows, for a family that needs some."""
        assert self.unlabelled is not None
        return self.unlabelled

    @property
    def inputs_and_pool(self) -> Inputs:
        """The labelled rows' inputs, and then the others'."""
        return self.inputs.followed_by(self.pool.inputs)

    def mapped(self, change: Callable[[Inputs], Inputs]) -> "Dataset":
        """Change the inputs of the labelled rows, and of any unlabelled ones alike."""
        rest = self.unlabelled and replace(self.unlabelled, inputs=change(self.unlabelled.inputs))
        return replace(self, inputs=change(self.inputs), unlabelled=rest)

    def take(self, rows: Rows) -> "Dataset":
        """Select rows."""
        inputs = self.inputs.take(rows)
        y, weights, tied_parts = (
            self.y[rows],
            self.weights[rows],
            self.tied_parts and self.tied_parts.take(rows),
        )
        return replace(self, inputs=inputs, y=y, weights=weights, tied_parts=tied_parts)

    @property
    def parts(self) -> Parts:
        """The parts between which targets are encoded."""
        return self.tied_parts or Parts(np.arange(len(self)) % PARTS)

    def thinned(self, splits: Splits, most: float) -> tuple["Dataset", Splits]:
        """Keep the test rows, and the `most` of each split's others that draw the lowest lots."""
        if most >= len(self):
            return self, splits
        lots = np.random.default_rng(self.seed).random(len(self))

        def drawn(rows: Rows) -> Rows:
            few = len(rows) <= most
            return rows if few else rows[np.sort(lots[rows].argpartition(int(most))[: int(most)])]

        splits = [(drawn(train), test) for train, test in splits]
        used = [rows for split in splits for rows in split] or [drawn(np.arange(len(self)))]
        kept = distinct(np.concatenate(used))
        return self.take(kept), [(kept.searchsorted(a), kept.searchsorted(b)) for a, b in splits]

    def relabelled(self, y: Array) -> "Dataset":
        """Give the rows other targets. The first to encode the inputs does so for all."""
        return self._sharing_encodings(replace(self, y=y))

    def with_loss(self, loss: Loss) -> "Dataset":
        """Judge the rows by another loss, with the same sharing."""
        return self._sharing_encodings(replace(self, loss=loss))

    def _sharing_encodings(self, twin: "Dataset") -> "Dataset":
        vars(twin)["_encodings"] = self._encodings
        return twin

    @cached_property
    def _encodings(self) -> dict[str, tuple[Encoding, Array]]:
        return {}

    def encoded(self, name: str, fit: Callable[[Inputs], Encoding]) -> tuple[Encoding, Array]:
        """Fit an encoding that uses no labels, and apply it, or recall the one of this name."""
        if name not in self._encodings:
            self._encodings[name] = (encoding := fit(self.inputs)), encoding(self.inputs)
        return self._encodings[name]

    def weights_in(self, sets: Iterable[Rows]) -> Array:
        """Weigh every row in each set, in shape (sets, n). A row may be in one twice."""
        return np.array([np.bincount(rows, minlength=len(self)) * self.weights for rows in sets])

    @cached_property
    def constant(self) -> Array:
        """The best prediction that ignores the inputs."""
        return self.loss.predict(self.loss.constant(self.y, self.weights))

    @cached_property
    def columns(self) -> Array:
        """`y`, with a column for each of two classes as there is for more."""
        return self.loss.columns(self.y)

    @property
    def scaled(self) -> tuple[Encoding, Array]:
        """The columns on one scale, with their tails drawn in."""
        return self.encoded("scaled", (lambda _: AsGiven()) if self.as_given else Scaled.fit)

    @property
    def standard(self) -> tuple[Encoding, Array]:
        """Numbers of mean 0 and spread 1, flags, and then any sparse columns."""
        fit = (lambda _: AsGiven()) if self.as_given else standard_encoding
        return self.encoded("standard", fit)


def standard_encoding(inputs: Inputs) -> Encoding:
    """Fit the encoding of `Dataset.standard`."""
    flags = max(int(np.clip(5e7 / len(inputs), 50, 2_000)), len(inputs.levels))
    dense = Splines.fit(inputs, 0, flags)
    return dense if inputs.sparse is None else WithSparse(dense)
