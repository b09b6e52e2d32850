"""Self-training: a teacher labels the rows that it is surest of, and a student learns from them."""

from dataclasses import dataclass, replace

import numpy as np

from hanka.arrays import Array, Rows, Splits
from hanka.data.dataset import Dataset, Unlabelled
from hanka.learners.class_balance import balanced, class_prior
from hanka.learners.family import Budget, Cost, Family, Path, Predictor, Setting, Settings
from hanka.losses import decide, encode_classes, softmax
from hanka.messages import joined

_SHARES = (0.3, 0.6, 0.85)  # Of each class's unlabelled rows, taken in each round.
_MOST_ROWS = 6_000
_SHARPNESS = 3.0  # The teacher's scores are scaled to this spread before they are balanced.


@dataclass(frozen=True)
class PseudoLabels(Family):
    """Any family at one of its settings, taught by itself. The setting is the number of rounds."""

    name = "pseudo-labels"
    setting = "rounds"
    least = 1
    textbook = False
    student: Family
    at: Setting

    def __post_init__(self) -> None:
        for name in ("output", "takes_sparse", "calibrated", "portable"):
            object.__setattr__(self, name, getattr(self.student, name))

    def cost(self, data: Dataset) -> Cost | None:
        return self.student.cost(data)

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        training = _SelfTraining(self, data, budget)
        rounds = tuple(map(int, settings)) or training.rounds
        runs = budget.map(lambda split: training.run(split[0], max(rounds)), splits)
        pairs = zip(runs, (data.inputs.take(test) for _, test in splits), strict=True)
        return Path(
            rounds, [np.array([run[i].scores(rows) for i in rounds]) for run, rows in pairs]
        )

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        return _SelfTraining(self, data, budget).run(rows, int(setting))[-1]

    def describe(self, setting: float) -> str:
        return joined(
            [self.student.name, self.student.describe(self.at), super().describe(setting)]
        )


class _SelfTraining:
    """Labelled and unlabelled rows as one table, encoded once for every round and split."""

    def __init__(self, family: PseudoLabels, data: Dataset, budget: Budget) -> None:
        pool = data.pool
        kept = np.flatnonzero(~pool.unrestricted | (np.cumsum(pool.unrestricted) <= _MOST_ROWS))
        self.pool = Unlabelled(pool.inputs.take(kept), pool.allowed[kept])
        self.family, self.data, self.budget = family, data, budget
        # Numbers are all taken as they are given, in one round.
        self.rounds: tuple[int, ...]
        self.rounds, self.label = (
            ((2, 3), self._surest) if data.loss.for_classes else ((1,), _every)
        )
        n, k = len(data) + len(kept), data.y.shape[1]
        self.all = replace(
            data, inputs=data.inputs.followed_by(self.pool.inputs), unlabelled=None,
            y=np.resize(data.y, (n, k)), weights=np.append(data.weights, np.ones(len(kept))),
        )  # fmt: skip

    def run(self, train: Rows, rounds: int) -> list[Predictor]:
        """Fit the teacher, and then each round's student."""
        student, data, n = self.family.student, self.data, len(self.data)
        found = [student.fit(data, train, self.family.at, self.budget)]
        for i in range(rounds):
            self.budget.check()
            z = found[-1].scores(self.pool.inputs) - student.neutral(data)
            y, chosen = self.label(z, train, _SHARES[min(i, len(_SHARES) - 1)])
            taught = self.all.relabelled(np.vstack([data.y, y]))
            rows = np.append(train, n + chosen)
            found.append(student.fit(taught, rows, self.family.at, self.budget))
        return found

    def _surest(self, z: Array, train: Rows, share: float) -> tuple[Array, Rows]:
        """Give each row a class. Choose the surest of each class, and all with candidates."""
        z, prior = z if z.shape[1] > 1 else np.hstack([-z, z]), class_prior(self.data, train)
        lead = (z.max(axis=1) - z.mean(axis=1)).mean()
        p = balanced(self.pool, softmax(2 * _SHARPNESS * z / (lead or 1)), prior)
        labels, chosen = decide(p), ~self.pool.unrestricted
        sure = np.diff(np.log(np.sort(p, axis=1)[:, -2:] + 1e-30))[:, 0]
        for label in range(len(prior)):
            rows = np.flatnonzero((labels == label) & self.pool.unrestricted)
            quota = share * min(len(rows), 1.5 * prior[label] * self.pool.unrestricted.sum())
            chosen[rows[np.argsort(-sure[rows], kind="stable")[: round(quota)]]] = True
        return encode_classes(labels, len(prior)), np.flatnonzero(chosen)


def _every(z: Array, train: Rows, share: float) -> tuple[Array, Rows]:
    return z, np.arange(len(z))
