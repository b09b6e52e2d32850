"""Networks that also learn from unlabelled rows: by consistency, or by entropy minimization."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hanka.arrays import Array, Split
from hanka.features.dense import Encoding, Scaled
from hanka.features.geometry import Projected, space
from hanka.features.inputs import Inputs
from hanka.learners.family import Budget, Dataset
from hanka.learners.mlp import Lesson, MultilayerPerceptron, Stop, in_worker
from hanka.learners.unlabelled import Unlabelled, class_prior

_VIEWS = 8
_SWAPPED, _DROPPED, _NOISE = 0.1, 0.4, 0.1
TUNE: dict = {}


@dataclass(frozen=True, kw_only=True)
class Pool:
    """Unlabelled rows as the other process needs them, and the weight of each term on them."""

    views: Array
    """Shape (views, rows, width): the rows, then any perturbed copies."""
    radius: float
    """How far to push the rows adversarially, if there are no copies."""
    allowed: Array
    priors: Array
    """For each split, the share of each class."""
    consistency: float
    entropy: float
    balance: float


@dataclass(frozen=True)
class Regularised(MultilayerPerceptron):
    """A network on rows as points. With no weight on any term, it learns from labels alone."""

    takes_sparse = True
    consistency: float = 0.0
    entropy: float = 0.0

    def _lesson(self, data: Dataset, splits: Sequence[Split]) -> tuple[Encoding, Lesson]:
        encoding, T = space(Unlabelled.of(data).after(data), len(data.names)), TUNE.get
        X = encoding(data.inputs)
        return encoding, Lesson(
            X=X, y=data.y, weights=data.weights, loss=data.loss, splits=splits, seed=data.seed,
            stops=T("stops", (500, 1_000, 2_000, 3_000)), patient=True, widths=T("widths", (128, 128)), batch=64,
            rate=T("rate", 5e-3), decay=T("decay", 0.05), dropout=0,
        )  # fmt: skip

    def _train(
        self, lesson: Lesson, data: Dataset, encoding: Encoding, budget: Budget
    ) -> list[Stop]:
        rows, T = Unlabelled.of(data), TUNE.get
        rng = np.random.default_rng(data.seed)
        copies = (
            _perturbed(rows.inputs, encoding, rng) for _ in range(_VIEWS * bool(self.consistency))
        )
        views = np.array([encoding(rows.inputs), *(c for c in copies if c is not None)], np.float32)
        pool = Pool(
            views=views,
            radius=T("radius", 0.3) * float(np.sqrt(views[0].var(axis=0).sum())),
            allowed=rows.allowed,
            priors=np.array([class_prior(data, train) for train, _ in lesson.splits]),
            consistency=self.consistency,
            entropy=self.entropy,
            balance=T("balance", 1.0)
            * bool(self.consistency or self.entropy)
            * rows.unrestricted.mean(),
        )
        return in_worker("hanka.neural.unlabelled:learn", budget, lesson, pool)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Consistency(Regularised):
    """The prediction must not move under a perturbation that suits the data."""

    name = "consistency"
    consistency: float = 2.0


@dataclass(frozen=True)
class Entropy(Regularised):
    """Predictions should be sure, and keep to the classes' shares."""

    name = "entropy"
    needs_classes = True
    entropy: float = 0.3


def _perturbed(inputs: Inputs, encoding: Encoding, rng: np.random.Generator) -> Array | None:
    """Drop words, or swap cells and add noise. Pixels and embeddings are perturbed in training."""
    inner = encoding.inner if isinstance(encoding, Projected) else encoding
    if isinstance(inner, Scaled):
        donors = inputs.values[rng.permutation(len(inputs))]
        swapped = np.where(
            rng.random(donors.shape) < TUNE.get("swap", _SWAPPED), donors, inputs.values
        )
        points = encoding(replace(inputs, values=swapped))
        return np.asarray(
            points + TUNE.get("noise", _NOISE) * points.std(axis=0) * rng.normal(size=points.shape)
        )
    if inputs.embedded is None and inputs.sparse is not None:
        fewer = inputs.sparse.copy()
        fewer.data *= rng.random(fewer.nnz) > TUNE.get("drop", _DROPPED)
        return encoding(replace(inputs, sparse=fewer))
    return None
