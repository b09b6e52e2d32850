"""Boosting on columns that are made from the table's own. Each split makes its own."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hanka.arrays import Array, Rows, Split, Splits
from hanka.data.dataset import Dataset
from hanka.features.arithmetic import Arithmetic
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Encoding
from hanka.features.projections import leading_directions
from hanka.features.target_encoding import TargetEncoding
from hanka.features.word_features import WordFeatures
from hanka.learners.boosting import VAST, Boosting, BoostingPredictor, Run
from hanka.learners.family import Budget, Cost, Predictor
from hanka.learners.feature_search import Residuals, screened

_NATIVE_LEVELS = 32  # A category with more is given only as its target means.
_SEARCHED = 20_000  # Rows on which the columns are chosen.
SCREENED = 200  # Of more than twice as many columns, only so many are kept.
_OUTPUTS = 4  # Many classes are described by so many of their principal components.


@dataclass(frozen=True)
class Engineering:
    """Some of a table's columns, and then those made from it."""

    kept: Array
    encodings: tuple[Encoding, ...]

    def __call__(self, inputs: Inputs, made: list[Array] | None = None) -> Inputs:
        """Make the columns, unless they have been `made`."""
        made = made or [encoding(inputs) for encoding in self.encodings]
        own = Inputs(inputs.values[:, self.kept], inputs.levels[self.kept])
        return own.with_numbers(np.hstack(made))


@dataclass(frozen=True)
class EngineeredPredictor(Predictor):
    """A predictor that takes made columns."""

    engineering: Engineering
    predictor: Predictor

    def scores(self, inputs: Inputs) -> Array:
        return self.predictor.scores(self.engineering(inputs))


@dataclass(frozen=True)
class EngineeredBoosting(Boosting):
    """Boosted trees, with target means of crosses, arithmetic on numbers, and telling n-grams."""

    name = "engineered_boosting"
    takes_sparse = True
    crosses: int = field(default=60, kw_only=True)
    formulas: int = field(default=20, kw_only=True)
    ngrams: int = field(default=120, kw_only=True)

    def minimises(self, data: Dataset) -> bool:
        return data.loss.is_smooth or (data.loss.is_basic and data.monotone is None)

    def takes_every_core(self, data: Dataset) -> bool:
        return data.size >= VAST

    def cost(self, data: Dataset) -> Cost:
        p = len(data.inputs.levels) + self.formulas + self.crosses
        p += self.ngrams * (data.inputs.sparse is not None)
        return Cost(3e-7 * min(p, 200) * data.y.shape[1], 40 * p)

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        engineering, made = self.engineer(data, rows)
        trees = super().fit(made, np.arange(len(made)), setting, budget)
        return EngineeredPredictor(engineering, trees)

    def start(self, data: Dataset, splits: Splits, budget: Budget) -> list[Run]:
        pool = self._pool(data, splits, budget)

        def run(split: Split) -> Run:
            budget.check()
            engineering, made = self.engineer(data, split[0])
            test = engineering(data.inputs.take(split[1])).values
            bins = self.bin(made, 1 if pool is budget else budget.workers)
            return _EngineeredRun(engineering, bins, made, test)

        return pool.map(run, splits)

    def engineer(self, data: Dataset, rows: Rows) -> tuple[Engineering, Dataset]:
        """Choose and learn columns from these rows alone, and give the rows with them."""
        data = data.take(np.random.default_rng([data.seed, int(rows.sum())]).permutation(rows))
        data, y = replace(data, unlabelled=None), principal(data.y)
        inputs = data.inputs
        kept = screened(inputs.take(slice(_SEARCHED)), y[:_SEARCHED], SCREENED)
        kept = kept[inputs.levels[kept] <= _NATIVE_LEVELS]
        left = _residuals(data.take(np.arange(len(data))[:_SEARCHED]), kept)
        arithmetic = Arithmetic(left.formulas(self.formulas))
        made: list[tuple[Encoding, Array]] = [
            (arithmetic, arithmetic(inputs)),
            TargetEncoding.fit(inputs, y, data.weights, data.parts, *left.crosses(self.crosses)),
        ]
        if inputs.sparse is not None:
            flagged = left.ngrams(self.ngrams, y[:_SEARCHED])
            made.append(WordFeatures.fit(inputs, y, data.parts, flagged))
        engineering = Engineering(kept, tuple(encoding for encoding, _ in made))
        monotone = None if data.monotone is None else data.directions[kept]
        inputs = engineering(inputs, [own for _, own in made])
        return engineering, replace(data, inputs=inputs, monotone=monotone)


class _EngineeredRun(Run):
    def __init__(self, engineering: Engineering, bins: Any, made: Dataset, test: Array) -> None:
        super().__init__(bins, made, np.arange(len(made)), test)
        self.engineering = engineering

    def predictor(self, rounds: int) -> Predictor:
        return EngineeredPredictor(self.engineering, super().predictor(rounds))


def _residuals(data: Dataset, kept: Rows) -> Residuals:
    """Fit a few large steps on the `kept` columns, and rank those by how often they are cut.

    A column that has a direction is not ranked, so that no other is made of it.
    """
    z = data.loss.constant(data.y, data.weights)
    uses = np.where(data.inputs.levels > _NATIVE_LEVELS, np.inf, -1)
    if len(kept):
        changes = {
            "num_leaves": int(np.clip(len(data) ** 0.5 / 8, 4, 16)), "learning_rate": 0.25,
            "min_data_in_leaf": min(20, len(data) // 10 + 1), "max_bin": 63,
        }  # fmt: skip
        own = Inputs(data.inputs.values[:, kept], data.inputs.levels[kept])
        first = Boosting(changes=changes).fit(
            replace(data, inputs=own, monotone=None), np.arange(len(data)), 30, Budget()
        )
        assert isinstance(first, BoostingPredictor)
        z, uses[kept] = first.scores(own), np.bincount(first.trees.features, minlength=len(kept))
    r = principal(-data.loss.gradient(data.y, z))
    r = np.ascontiguousarray((r / (r.std() or 1)).clip(-5, 5), np.float32)
    ranking = np.argsort(-uses, kind="stable")
    return Residuals(data, r, ranking[data.directions[ranking] == 0])


def principal(y: Array) -> Array:
    """Centre targets, and describe many by a few principal components."""
    y = y - y.mean(axis=0)
    return np.asarray(y if y.shape[1] <= _OUTPUTS else y @ leading_directions(y, _OUTPUTS))
