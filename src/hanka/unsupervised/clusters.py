"""Groups of rows that are alike, by scikit-learn's k-means or Gaussian mixtures."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import ClassVar, Self, Unpack

import numpy as np
import polars as pl
import scipy

from hanka.arrays import Array, among, distinct
from hanka.errors import HankaError, check_choice, check_count
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Encoding
from hanka.features.projections import space
from hanka.features.text_and_photos import Blocks, fit_blocks
from hanka.imports import late
from hanka.io.source import Source
from hanka.learners.family import Budget
from hanka.messages import message
from hanka.table.raw import Reading
from hanka.thread_pools import openmp
from hanka.unsupervised.base import Figure, OfTables, new_rows
from hanka.unsupervised.cluster_profiles import cluster_profiles

METHODS = ("kmeans", "mixture")
MOST_TRIED = 12
STABLE = 0.8  # Tibshirani and Walther's mark for prediction strength.
_SAMPLE, _HALVINGS = 4_000, 3


@dataclass(frozen=True)
class Partition:
    """Cluster i costs a point |(x - centres[i]) shapes[i]|² + offsets[i]. The cheapest has it."""

    centres: Array
    shapes: Array | None
    offsets: Array

    @classmethod
    def fit(cls, X: Array, method: str, k: int, seed: int) -> Self:
        """Find k clusters, largest first."""
        if method == "kmeans":
            kmeans = late("sklearn.cluster").KMeans(k, n_init=3, random_state=seed)
            with openmp().limit(limits=1):
                found = kmeans.fit(X)
            order = np.argsort(-np.bincount(found.labels_, minlength=k), kind="stable")
            return cls(found.cluster_centers_[order], None, np.zeros(k))
        library, floor = late("sklearn.mixture"), 0.01 * X.var(axis=0).mean() + 1e-9
        mixture = library.GaussianMixture(k, reg_covar=floor, random_state=seed)
        with openmp().limit(limits=1):
            found = mixture.fit(X.astype(float))
        order, shapes = np.argsort(-found.weights_, kind="stable"), found.precisions_cholesky_
        offsets = -2 * (np.log(found.weights_) + np.linalg.slogdet(shapes / np.sqrt(2 * np.pi))[1])
        return cls(found.means_[order], shapes[order], offsets[order])

    def costs(self, X: Array) -> Array:
        """Give each point's cost in each cluster."""
        gaps = (X.astype(float) - centre for centre in self.centres)
        if self.shapes is not None:
            gaps = (gap @ shape for gap, shape in zip(gaps, self.shapes, strict=True))
        return np.asarray(np.column_stack([np.square(g).sum(axis=1) for g in gaps]) + self.offsets)

    def losses(self, X: Array) -> Array:
        """Give the squared distance to the nearest centre, or a mixture's negative log density."""
        if self.shapes is None:
            return np.asarray(self.costs(X).min(axis=1))
        return np.asarray(-scipy.special.logsumexp(-self.costs(X) / 2, axis=1))


@dataclass(kw_only=True, eq=False, repr=False)
class Clusters(OfTables):
    """Find groups of rows that are alike, and describe each in words.

    Parameters
    ----------
    count : int, optional
        By default, up to 12: for k-means the most that are stable, and for a mixture the fewest
        that fit held-out rows as well as any.
    method : {"kmeans", "mixture"}
    ignore, roles, confidence, seed, time_limit, n_jobs, progress
        As for `hanka.fit`.

    Attributes
    ----------
    descriptions : tuple of str
        One for each cluster. Clusters are numbered from 0, largest first.

    Examples
    --------
    >>> sizes = [1.0 + i / 100 for i in range(40)] + [9.0 + i / 100 for i in range(20)]
    >>> Clusters(count=2).fit({"size": sizes}).predict({"size": [1.2, 9.1]}).tolist()
    [0, 1]
    """

    tables: ClassVar = {"clusters": "predict_table"}
    takes: ClassVar = (*OfTables.takes, "text")
    parameters: ClassVar = (*OfTables.parameters, "count", "method")
    count: int | None = None
    method: str = "kmeans"
    blocks: Blocks = field(default_factory=Blocks)
    encoding: Encoding | None = None
    partition: Partition | None = None
    whole: Partition | None = None
    descriptions: tuple[str, ...] = ()
    trained: Array | None = None

    def fit(self, data: Source, y: None = None, **reading: Unpack[Reading]) -> Self:
        """Learn from a file or a table, and judge the result on a fifth of its rows."""
        check_choice("method", self.method, METHODS)
        check_count("number of clusters", self.count, 1_000)
        with self._running() as runner:
            layout, train, test = self._split(data, reading)
            inputs = layout.encoder.transform(train)
            columns = layout.columns
            self.blocks, placed = fit_blocks(inputs, columns, False, 1, whole=False, quick=True)
            self.encoding = space(placed)
            X = self.encoding(placed)
            sample = np.random.default_rng(self.seed).permutation(X)[:_SAMPLE]
            different = len(np.unique(sample, axis=0))
            if (self.count or 0) > different:
                raise HankaError(
                    "{different} distinct rows cannot make {count} clusters.",
                    different=different, count=self.count,
                )  # fmt: skip
            with warnings.catch_warnings(action="ignore"):  # Of clusters that come out empty.
                k = self.count or self._choose(sample, min(different, len(sample) // 8), runner)
                self.partition = Partition.fit(X, self.method, k, self.seed)
                self.whole = Partition.fit(X, self.method, 1, self.seed)
        labels = self.partition.costs(X).argmin(axis=1)
        self.descriptions = cluster_profiles(layout.encoder, train, inputs, self.blocks, labels, k)
        self.trained = distinct(layout.encoder.hashes(inputs))
        self.figures = self._judge(layout.encoder.transform(test))
        return self

    def fit_predict(self, data: Source, y: None = None, **reading: Unpack[Reading]) -> Array:
        """Learn from some rows, and give the cluster of each."""
        return self.fit(data, **reading).predict(data, **reading)

    def predict(self, data: Source, **reading: Unpack[Reading]) -> Array:
        """Give each row's cluster."""
        points = self._points(self._read(data, reading)[1])
        return np.asarray(self._fitted(self.partition).costs(points).argmin(axis=1))

    def predict_table(self, data: Source, **reading: Unpack[Reading]) -> pl.DataFrame:
        """Give each row's cluster, as a table."""
        return pl.DataFrame({"cluster": self.predict(data, **reading)})

    def evaluate(self, data: Source, **reading: Unpack[Reading]) -> tuple[Figure, ...]:
        inputs = self._read(data, reading)[1]
        hashes = self._fitted(self.layout).encoder.hashes(inputs)
        return self._judge(inputs.take(new_rows(among(hashes, self._fitted(self.trained)))))

    def describe(self) -> list[tuple[str, str]]:
        each = (message("phrase.about", topic=i, text=s) for i, s in enumerate(self.descriptions))
        return [*self._fitted(self.layout).describe(), *(("Clusters", said) for said in each)]

    def check(self) -> None:
        super().check()
        self._judge(self._trial_rows())

    def _points(self, inputs: Inputs) -> Array:
        return self._fitted(self.encoding)(self.blocks(inputs))

    def _judge(self, inputs: Inputs) -> tuple[Figure, ...]:
        X = self._points(inputs)
        ours, one = (self._fitted(part).losses(X) for part in (self.partition, self.whole))
        metric = "squared distance to the centre" if self.method == "kmeans" else "log loss"
        return (Figure.of_mean(metric, ours, one, "one cluster", self.confidence),)

    def _choose(self, X: Array, most: int, budget: Budget) -> int:
        tried = range(2, max(min(MOST_TRIED, most), 2) + 1)
        counts = takewhile(lambda k: k == 2 or not budget.expired, tried)
        if self.method == "mixture":
            first, second = np.array_split(X, 2)
            fits = (Partition.fit(first, self.method, k, self.seed) for k in (1, *counts))
            losses = np.array([partition.losses(second) for partition in fits])
            behind = losses - losses[losses.mean(axis=1).argmin()]
            chance = 2 * behind.std(axis=1) / len(second) ** 0.5
            return 1 + int(np.argmax(behind.mean(axis=1) <= chance))
        strengths = {k: float(np.mean(list(self._strengths(X, k)))) for k in counts}
        k = max(strengths, key=lambda k: (min(strengths[k], STABLE), k))
        said = message("unlabelled.stable", share=f"{strengths[k]:.0%}")
        is_weak = strengths[k] < STABLE
        self.notes += (message("unlabelled.unstable", said=said) if is_weak else said,)
        return k

    def _strengths(self, X: Array, k: int) -> Iterator[float]:
        """Find the least share of a cluster's pairs that the other half's keep together."""
        for i in range(_HALVINGS):
            halves = np.array_split(np.random.default_rng(i).permutation(X), 2)
            fits = (Partition.fit(half, self.method, k, self.seed) for half in halves)
            theirs, own = (partition.costs(halves[1]).argmin(axis=1) for partition in fits)
            both = np.bincount(own * k + theirs, minlength=k * k).reshape(k, k)
            sizes, kept = both.sum(axis=1), (both * (both - 1)).sum(axis=1)
            yield float((kept / np.maximum(sizes * (sizes - 1), 1)).min())
