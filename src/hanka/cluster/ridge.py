"""Ridge regression on any number of rows: each worker's Gram matrices add up to the table's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hanka.arrays import Array, Rows, Splits
from hanka.cluster.shards import TRAINS, WITHHELD, Shard, ShardReader, Shards
from hanka.data.dataset import Dataset
from hanka.features.preprocessing import Encoding, Splines
from hanka.learners import least_squares
from hanka.learners.family import Budget, Family, Path, Predictor, Settings
from hanka.learners.linear import PENALTIES, Linear, linear_scores

_COLUMNS = 300  # Of splines, and of flags.
_AT_ONCE = 10_000


@dataclass(frozen=True)
class DistributedRidge(Family):
    """Least squares on the columns or on `splines` of them. It takes one split, of the sample."""

    name = "ridge"
    setting = "penalty"
    output = "means"
    textbook = False
    shards: Shards
    splines: bool

    def takes_every_core(self, data: Dataset) -> bool:
        return True

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        [(_, test)], penalties = splits, tuple(settings) or PENALTIES
        encoding, W = self._solve(data, TRAINS, penalties, budget)
        scores = linear_scores(encoding(data.inputs.take(test)).astype(float), W)
        return Path(penalties, [scores], lambda p: [Linear(encoding, W[penalties.index(p)].copy())])

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        least = WITHHELD if len(rows) == len(data) else TRAINS
        encoding, [W] = self._solve(data, least, [setting], budget)
        return Linear(encoding, W)

    def _solve(
        self, data: Dataset, least: int, penalties: Settings, budget: Budget
    ) -> tuple[Encoding, Array]:
        self.shards.remember(budget)
        pieces = min(16, _COLUMNS // max((data.inputs.levels == 0).sum(), 1)) * self.splines
        encoding = Splines.fit(data.inputs, pieces, _COLUMNS)
        X = encoding(data.inputs.take(slice(1_000)))
        shift = least_squares.rough_means(X, data.y[:1_000])
        sums = sum(self.shards.each(partial(_moments, encoding, shift, least), budget))
        W = least_squares.from_moments(np.asarray(sums), X.shape[1], np.array(penalties))
        return encoding, least_squares.unshifted(W, shift)


def _moments(
    encoding: Encoding, shift: Array, least: int, reader: ShardReader, shards: Sequence[Shard]
) -> Array:
    total = np.zeros((len(shift), len(shift)))
    for data in reader.datasets(shards, least):
        for rows in np.array_split(np.arange(len(data)), len(data) // _AT_ONCE + 1):
            X = encoding(data.inputs.take(rows))
            total += least_squares.gram(X, data.y[rows], data.weights[rows], shift, rows - rows[0])
    return total
