"""Networks that also learn from unlabelled rows: by consistency, or by entropy minimization."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from hanka.arrays import Array, Splits
from hanka.data.dataset import Dataset
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Encoding, Scaled
from hanka.features.projections import Centred, Projected, Topics, space
from hanka.learners.class_balance import class_prior
from hanka.learners.family import Budget
from hanka.learners.mlp import Checkpoint, MultilayerPerceptron, TrainingJob

_VIEWS = 8
_SWAPPED, _DROPPED, _NOISE = 0.1, 0.4, 0.1
_RADIUS = 0.6  # Of an adversarial push, as a share of a typical row's distance from the mean.


@dataclass(frozen=True, kw_only=True)
class Pool:
    """Unlabelled rows as the other process needs them, and the weight of each term on them."""

    views: Array
    """Shape (views, rows, width): the rows, then any perturbed copies."""
    radius: float
    """How far to push the rows adversarially, if there are no copies."""
    allowed: Array
    priors: Array | None
    """For each split, the share of each class. Without classes, there is only consistency."""
    consistency: float
    entropy: float
    balance: float


@dataclass(frozen=True)
class SemiSupervisedMLP(MultilayerPerceptron):
    """A network on rows as points. With no weight on any term, it learns from labels alone."""

    takes_sparse = True
    consistency: float = 0.0
    entropy: float = 0.0

    def _job(self, data: Dataset, splits: Splits) -> tuple[Encoding, TrainingJob]:
        rows = data.inputs_and_pool
        points = (inner := space(rows, len(data.names)))(rows)
        encoding = Centred(inner, points.mean(axis=0), float(points.var(axis=0).mean() ** 0.5 or 1))
        steps = 8 * int(np.clip(len(rows) // 25, 75, 250))
        return encoding, TrainingJob(
            X=encoding(data.inputs), y=data.y, weights=data.weights, loss=data.loss, splits=splits,
            seed=data.seed, stops=(steps // 2, steps), patient=True, width=128, batch=64,
            dropout=0,
        )  # fmt: skip

    def _train(
        self, job: TrainingJob, data: Dataset, encoding: Encoding, budget: Budget
    ) -> list[Checkpoint]:
        rows, rng = data.pool, np.random.default_rng(data.seed)
        swap, priors = 0.0, None
        if data.loss.for_classes:
            swap, priors = _SWAPPED, np.array([class_prior(data, train) for train, _ in job.splits])
        copies, wanted = _perturbed(rows.inputs, encoding, swap, rng), bool(self.consistency)
        views = np.array([encoding(rows.inputs), *islice(copies, _VIEWS * wanted)], np.float32)
        pool = Pool(
            views=views,
            radius=_RADIUS * views.shape[-1] ** 0.5,
            allowed=rows.allowed,
            priors=priors,
            consistency=self.consistency,
            entropy=self.entropy,
            balance=float(rows.unrestricted.mean()) if self.entropy else 0,
        )
        return list(budget.in_worker("hanka.neural.semi_supervised:learn", job, pool))


@dataclass(frozen=True)
class Consistency(SemiSupervisedMLP):
    """The prediction must not move under a perturbation that suits the data."""

    name = "consistency"
    consistency: float = 1.0
    entropy: float = 0.3
    """Without it, the surest way to be consistent is to doubt every row."""


@dataclass(frozen=True)
class Entropy(SemiSupervisedMLP):
    """Predictions should be sure, and keep to the classes' shares."""

    name = "entropy"
    needs_classes = True
    entropy: float = 0.3


def _perturbed(
    inputs: Inputs, encoding: Encoding, swap: float, rng: np.random.Generator
) -> Iterator[Array]:
    """Swap cells and add noise, or drop words. Pixels and embeddings are perturbed in training.

    A class outlasts a few swapped cells. A number does not, so for those `swap` is 0.
    """
    inner = encoding
    while isinstance(inner, Centred | Projected):
        inner = inner.inner
    while isinstance(inner, Scaled):
        donors = inputs.values[rng.permutation(len(inputs))]
        swapped = np.where(rng.random(donors.shape) < swap, donors, inputs.values)
        points = encoding(replace(inputs, values=swapped))
        yield points + _NOISE * points.std(axis=0) * rng.normal(size=points.shape)
    while isinstance(inner, Topics):
        fewer = inputs.sparse.copy()
        fewer.data *= rng.random(fewer.nnz) > _DROPPED
        yield encoding(replace(inputs, sparse=fewer))
