"""A generative adversarial network for mixed tables, and three tests of its rows."""

import warnings
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self, Unpack

import numpy as np
import polars as pl

from hanka.arrays import Array, among, distinct, forward
from hanka.errors import HankaWarning, OptionError, check_count, quote
from hanka.features.row_vectorizer import Field, own_values
from hanka.hashing import hash_rows
from hanka.imports import require
from hanka.io.source import Source
from hanka.losses import softmax
from hanka.messages import term
from hanka.model.persistence import TRIAL_ROWS
from hanka.table.raw import RawTable, Reading
from hanka.unsupervised import synthetic_metrics
from hanka.unsupervised.base import Figure, OfTables, new_rows
from hanka.unsupervised.marginals import Marginal, find_orders

MOST_CELLS = 200_000_000
_AT_ONCE = 20_000


@dataclass(frozen=True, kw_only=True)
class Generator:
    """A network from noise to normal scores and blocks of log odds."""

    marginals: tuple[Marginal, ...]
    layers: tuple[Array, ...]
    quantiles: Array
    """Of each score that the network gives, so that their ranks are even."""
    shifts: Array
    """Added to the log odds, so that each level has its true share."""
    orders: Array = field(default_factory=lambda: np.zeros((0, 3)))
    """Rows of a column, another that was never below it in training, and their least gap."""

    @classmethod
    def of(cls, marginals: list[Marginal], layers: tuple[Array, ...], shares: Array) -> Self:
        """Correct what the network has wrong about single columns."""
        z = forward(layers, np.random.default_rng(0).normal(size=(_AT_ONCE, len(layers[0]) - 1)))
        scores, odds = np.hsplit(z, [z.shape[1] - len(shares)])
        shifts = np.where(shares > 0, 0.0, -1e9)
        ends = np.cumsum([marginal.flags for marginal in marginals if marginal.flags])
        for own in np.split(np.arange(len(shares)), ends)[:-1]:
            for _ in range(30):
                found = softmax(odds[:5_000, own] + shifts[own]).mean(axis=0)
                shifts[own] += np.log((shares[own] + 1e-12) / (found + 1e-12)).clip(-2, 2)
        quantiles = np.quantile(scores, np.linspace(0, 1, 501), axis=0).T
        return cls(marginals=tuple(marginals), layers=layers, quantiles=quantiles, shifts=shifts)

    def draw(self, n: int, rng: np.random.Generator) -> pl.DataFrame:
        """Make n rows."""
        z = forward(self.layers, rng.normal(size=(n, len(self.layers[0]) - 1)))
        scores, odds = np.hsplit(z, [len(self.quantiles)])
        odds = odds + self.shifts + rng.gumbel(size=odds.shape)
        pairs = zip(scores.T, self.quantiles, strict=True)
        ranks = (np.interp(s, q, np.linspace(0, 1, len(q))) for s, q in pairs)
        blocks = np.hsplit(odds, np.cumsum([marginal.flags for marginal in self.marginals]))
        columns = []
        for marginal, block in zip(self.marginals, blocks, strict=False):
            codes = block.argmax(axis=1) if marginal.flags else np.zeros(n, np.intp)
            columns.append(
                marginal.restore(next(ranks) if marginal.has_score else codes, codes, rng)
            )
        for first, second, gap in self.orders.tolist():
            least, values = columns[int(first)] + gap, columns[int(second)]
            columns[int(second)] = np.where(values < least, least, values)
        return pl.DataFrame(
            [m.field.write(v) for m, v in zip(self.marginals, columns, strict=True)]
        )


@dataclass(kw_only=True, eq=False, repr=False)
class GAN(OfTables):
    """Learn to make rows like a table's. They are not private: some may be close to real ones.

    Parameters
    ----------
    target : str, optional
        The column by which to judge the rows' use for training. By default, the last.
    steps : int, optional
        Of training. By default from 1,500 to 8,000, by the number of rows.
    ignore, roles, confidence, seed, time_limit, n_jobs, progress
        As for `hanka.fit`.
    """

    parameters: ClassVar = (*OfTables.parameters, "target", "steps")
    target: str | None = None
    steps: int | None = None
    generator: Generator | None = None
    trained: Array | None = None

    def fit(self, data: Source, y: None = None, **reading: Unpack[Reading]) -> Self:
        """Learn from a file or a table, and judge the result against a fifth of its rows."""
        require("neural", "GANs need PyTorch, which is")
        check_count("number of steps", self.steps, 10**7)
        with self._running() as runner:
            layout, train, test = self._split(data, reading)
            names = [column.name for column in layout.columns]
            if self.target is not None and train.column(self.target).name not in names:
                raise OptionError(
                    "The target {target} is left out. Name another.", target=quote(self.target)
                )
            inputs = layout.encoder.transform(train)
            values, rng = own_values(layout.columns, inputs).T, np.random.default_rng(self.seed)
            fields = map(Field.fit, layout.columns, values, [train] * len(names))
            marginals = list(map(Marginal.fit, fields, values))
            pairs = list(zip(marginals, values, strict=True))
            scores = [m.scores(v, rng) for m, v in pairs if m.has_score]
            blocks = [m.block(v) for m, v in pairs if m.flags]
            X, sizes = np.column_stack([*scores, *blocks]), [block.shape[1] for block in blocks]
            steps = self.steps or int(np.clip(len(X) // 2, 1_500, 8_000))
            layers = runner.in_worker("hanka.neural.gan:learn", X, sizes, steps, self.seed)
        generator = Generator.of(marginals, layers, X[:, len(scores) :].mean(axis=0))
        self.generator = replace(generator, orders=find_orders(marginals, values))
        self.trained = distinct(hash_rows(inputs.values))
        self.figures = self._judge(test, train)
        return self

    def sample(self, rows: int = 1_000, seed: int = 0) -> pl.DataFrame:
        """Make rows of the original types and ranges. Ids, texts and ignored columns are absent."""
        generator = self._fitted(self.generator)
        check_count("number of rows", rows, MOST_CELLS // len(generator.marginals))
        check_count("seed", seed, 2**32 - 1, least=0)
        rng = np.random.default_rng(seed)
        sizes = (min(_AT_ONCE, rows - done) for done in range(0, rows, _AT_ONCE))
        return pl.concat([generator.draw(n, rng) for n in sizes], how="vertical_relaxed")

    def evaluate(self, data: Source, **reading: Unpack[Reading]) -> tuple[Figure, ...]:
        table, inputs = self._read(data, reading)
        trained = among(hash_rows(inputs.values), self._fitted(self.trained))
        return self._judge(table.take(new_rows(trained)), None)

    def describe(self) -> list[tuple[str, str]]:
        said = term("A GAN. It claims no privacy: its rows may reveal real ones")
        return [*self._fitted(self.layout).describe(), ("Model", said)]

    def check(self) -> None:
        super().check()
        for marginal in self._fitted(self.generator).marginals:
            marginal.check()
        names = [column.name for column in self._fitted(self.layout).columns]
        if self.sample(TRIAL_ROWS).columns != names:
            raise ValueError("the generator and the columns disagree")

    def _judge(self, test: RawTable, train: RawTable | None) -> tuple[Figure, ...]:
        """Put real rows in the form of made ones, so that only their values can tell them apart."""
        columns = self._fitted(self.layout).columns
        fields = [marginal.field for marginal in self._fitted(self.generator).marginals]

        def typed(table: RawTable) -> pl.DataFrame:
            values = own_values(columns, self._fitted(self.layout).encoder.transform(table))
            pairs = zip(fields, values.T, strict=True)
            return pl.DataFrame([f.write(own, within=False) for f, own in pairs])

        n = min(max(len(test), self._fitted(self.layout).rows), synthetic_metrics.MOST_ROWS)
        made = self._fitted(self.generator).draw(n, np.random.default_rng(self.seed))
        roles = {column.name: column.role for column in columns}
        judge = synthetic_metrics.SyntheticMetrics(roles, self.confidence, self.n_jobs)
        varied = [f.column.name for f in fields if len(f.labels) > 1 or f.low < f.high]
        target = test.column(self.target or (varied or [columns[-1].name])[-1]).name
        with warnings.catch_warnings(action="ignore", category=HankaWarning):
            return judge.figures(made, typed(test), None if train is None else typed(train), target)
