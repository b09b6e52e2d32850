"""Gradient-boosted trees, grown by LightGBM. Rows are binned once, and folds grow side by side."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, Self

import numpy as np

from hanka.arrays import Array, Rows, Splits
from hanka.data.dataset import LARGE, Dataset
from hanka.errors import OptionError, first_line
from hanka.features.inputs import Inputs
from hanka.imports import late
from hanka.learners.family import Budget, Family, Path, Predictor, Settings, has_levelled_off
from hanka.learners.trees import Trees
from hanka.losses import Softmax

_RATE = 0.08
_MOST_ROUNDS = 1_200  # At that rate.
VAST = 100_000  # Rows from which there are half as many, so that time keeps step with the rows.
_CAUTIOUS = {"num_leaves": 10, "min_sum_hessian_in_leaf": 5, "lambda_l2": 10, "cat_l2": 100}
_FEW_IN_A_LEVEL = {"min_data_per_group": 5, "cat_smooth": 2}  # Or no category would be split.
_FEW_OUTPUTS = 4  # Each output needs its own trees, so more than these get fewer, larger steps.


@dataclass(frozen=True)
class BoostingPredictor(Predictor):
    """The sum of many small trees."""

    trees: Trees

    @classmethod
    def of(cls, boosters: Sequence[Any], rounds: int, width: int) -> Self:
        """Export the first `rounds` of LightGBM's trees."""
        return cls(_parse([b.model_to_string(num_iteration=rounds) for b in boosters], width))

    def scores(self, inputs: Inputs) -> Array:
        return self.trees(inputs.values)


@dataclass(frozen=True)
class Boosting(Family):
    """Boosted trees; the setting is the number of rounds."""

    name = "boosting"
    setting = "rounds"
    least = 1
    textbook = False
    random_cuts: bool = False
    """Cut each column at a random point, which gives a smoother model."""
    pace: float = 1.0
    """Multiplies the learning rate."""
    changes: Mapping[str, Any] = field(default_factory=dict)
    """LightGBM's parameters, where they are to differ from the usual."""
    refit: bool = False
    """End with one model of all the rows. It is as good as the folds' mean, and quicker to use."""

    def minimises(self, data: Dataset) -> bool:
        """With a kink in the loss, LightGBM sets leaves afresh, heedless of any direction."""
        return bool(data.loss.name) and (data.loss.is_smooth or data.monotone is None)

    def keeps_directions(self, data: Dataset) -> bool:
        return self.minimises(data)

    def takes_every_core(self, data: Dataset) -> bool:
        return data.size >= LARGE

    def keeps_splits_apart(self, settings: Settings) -> bool:
        return bool(settings)  # Or else they stop together.

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        budget.check()
        runs, each = self.start(data, splits, budget), self._pool(data, splits, budget).map
        rounds: list[int] = []
        risks: list[float] = []
        for goal in sorted({int(s) for s in settings}) or self.checkpoints(data):
            scores = each(lambda run, goal=goal: run.grow(goal, budget), runs)  # type: ignore[misc]
            if rounds and budget.expired:
                break
            rounds.append(goal)
            risks.append(float(data.pooled_risk(splits, scores)))
            if not settings and has_levelled_off(risks, least=6):
                break
        kept = [rounds.index(int(s)) for s in settings if int(s) in rounds] or range(len(rounds))
        history = [np.array([run.history[i] for i in kept]) for run in runs]
        found = tuple(rounds[i] for i in kept)
        if self.refit:
            return Path(found, history, stand_in=lambda setting: runs[-1].predictor(int(setting)))
        return Path(found, history, lambda setting: [run.predictor(int(setting)) for run in runs])

    def start(self, data: Dataset, splits: Splits, budget: Budget) -> list["Run"]:
        """Bin the rows, and give each split a booster with no trees yet."""
        pool, values = self._pool(data, splits, budget), data.inputs.values
        bins = self.bin(data, 1 if pool is budget else budget.workers)
        return pool.map(lambda split: Run(bins, data, split[0], values[split[1]]), splits)

    def _pool(self, data: Dataset, splits: Splits, budget: Budget) -> Budget:
        """OpenMP crawls if several threads have each led a team, so a lone split stays on this."""
        return Budget() if len(splits) == 1 and self.takes_every_core(data) else budget

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        run = Run(self.bin(data, budget.workers), data, rows, data.inputs.values[:0])
        run.grow(int(setting), Budget())
        return run.predictor(int(setting))

    def _pace(self, data: Dataset) -> float:
        return float(np.clip(data.y.shape[1] / _FEW_OUTPUTS, self.pace, 2.5))

    def checkpoints(self, data: Dataset) -> Iterator[int]:
        """List the numbers of rounds at which to look."""
        most = _MOST_ROUNDS / (2 if data.size >= VAST else 1) / self._pace(data)
        most = max(most / max(data.y.shape[1] / _FEW_OUTPUTS, 1), 30)
        return takewhile(lambda rounds: rounds < most, (round(4 * 1.3**i) for i in range(99)))

    def bin(self, data: Dataset, cores: int) -> Any:
        """Make LightGBM's form of the rows."""
        threads = {"num_threads": cores if self.takes_every_core(data) else 1}
        categories = np.flatnonzero(data.inputs.levels).tolist()
        values, params = data.inputs.values, self.parameters(data) | threads
        bins = _lightgbm().Dataset(values, categorical_feature=categories, params=params)
        return bins.construct()

    def parameters(self, data: Dataset) -> dict[str, Any]:
        """Choose LightGBM's parameters."""
        n, d = data.size, data.inputs.values.shape[1]
        classes = data.y.shape[1] if isinstance(data.loss, Softmax) else 1
        many = data.y.shape[1] > 2 * _FEW_OUTPUTS
        return {
            **data.loss.objective,
            **({} if data.monotone is None else {"monotone_constraints": data.directions.tolist()}),
            "num_class": classes,
            "learning_rate": _RATE * self._pace(data),
            "num_leaves": int(np.clip(np.sqrt(n) / 4, 6, 128)),
            "min_data_in_leaf": int(np.clip(n // 150, 1, 10)),
            **(_FEW_IN_A_LEVEL if n < 400 else {}),
            "min_data_in_bin": 1 if n < 1000 else 3,
            "lambda_l2": 0.1 if many else 1.0,
            "max_delta_step": 2 if many and classes > 1 else 0,
            "feature_fraction": min(1 if self.random_cuts or d < 5 else 0.7, max(100 / d, 0.1)),
            "max_bin": 255 if d < 200 else 63,
            "feature_fraction_bynode": 0.5 if self.random_cuts or many else 0.7,
            "extra_trees": self.random_cuts,
            "feature_pre_filter": False,
            "force_col_wise": True,
            "deterministic": True,
            "metric": "none",
            "verbosity": -1,
            **(_CAUTIOUS if data.loss.is_noisy else {}),
            **self.changes,
        }


class Run:
    """The trees of one split, and its test scores at each checkpoint."""

    def __init__(self, bins: Any, data: Dataset, train: Rows, test: Array) -> None:
        train = np.sort(train)
        self.boosters = []
        for column in labels_of(data)[train].T:  # Several targets get a booster each.
            rows = bins.subset(train).construct().set_label(column).set_weight(data.weights[train])
            seed = (data.seed * 7919 + int(train.sum())) % 2**31
            self.boosters.append(_lightgbm().Booster(bins.params | {"seed": seed}, rows))
        self.test, self.threads = test, bins.params["num_threads"]
        self.scores = np.zeros((len(test), data.y.shape[1]))
        self.history: list[Array] = []
        self.rounds = 0

    def grow(self, rounds: int, budget: Budget) -> Array:
        """Add trees up to `rounds`, and return the test scores."""
        _silence()
        by_booster = np.hsplit(self.scores, len(self.boosters))
        for booster, scores in zip(self.boosters, by_booster, strict=True):
            start = booster.current_iteration() if self.rounds else 0
            for _ in range(self.rounds, rounds):
                booster.update()
                if budget.expired:
                    break
            if len(scores) and booster.current_iteration() > start:
                added = booster.predict(self.test, start, raw_score=True, num_threads=self.threads)
                scores += added.reshape(scores.shape)
        self.rounds = rounds
        self.history.append(self.scores.astype(np.float32))
        return self.scores

    def predictor(self, rounds: int) -> Predictor:
        """Export the first `rounds` of trees."""
        return BoostingPredictor.of(self.boosters, rounds, self.scores.shape[1])


def labels_of(data: Dataset) -> Array:
    """Give a column of labels for each booster."""
    return data.y.argmax(axis=1)[:, None] if isinstance(data.loss, Softmax) else data.y


def _lightgbm() -> Any:
    try:
        return late("lightgbm")
    except OSError as error:
        raise OptionError(
            "LightGBM cannot start: {cause}. It needs OpenMP: on macOS, run `brew install "
            "libomp`; on Debian, `apt install libgomp1`.",
            cause=first_line(error)[:120],
        ) from error


def _silence() -> None:
    """LightGBM keeps a log level for each thread, and sets it only when it reads parameters."""
    params = {"verbosity": -1, "num_threads": 1}
    _lightgbm().Dataset(np.zeros((1, 1)), params=params).construct()


def _parse(texts: list[str], width: int) -> Trees:
    """Read LightGBM's text format, so that predicting needs neither it nor its slow import."""
    text = "".join(texts)

    def listed(name: str, dtype: type = np.int64) -> Array:
        return np.array(" ".join(re.findall(f"\n{name}=(.*)", text)).split(), dtype=dtype)

    leaves, set_counts = listed("num_leaves"), listed("num_cat")
    tree = np.repeat(np.arange(len(leaves)), leaves - 1)  # Of each node.
    first_leaf = np.cumsum(leaves) - leaves
    first_node = first_leaf - np.arange(len(leaves))
    children = np.column_stack([listed("left_child"), listed("right_child")])
    children += np.where(children < 0, -first_leaf[tree, None], first_node[tree, None])

    thresholds, decisions = listed("threshold", float), listed("decision_type")
    is_category = decisions & 1 > 0
    # A column that had no blanks in training reads one as zero.
    blank_goes_left = np.where(decisions >> 2 == 2, decisions & 2 > 0, thresholds >= 0)
    sizes = np.diff(listed("cat_boundaries"))
    sizes = sizes[sizes > 0]  # The boundaries start again at 0 in each tree.
    starts = np.cumsum(sizes) - sizes
    nth_set = (np.cumsum(set_counts) - set_counts)[tree[is_category]] + thresholds[is_category]
    thresholds[is_category] = (starts + np.arange(len(sizes)))[nth_set.astype(np.intp)]

    booster = np.repeat(np.arange(len(texts)), [part.count("\nnum_leaves=") for part in texts])
    return Trees(
        width=width,
        roots=np.where(leaves > 1, first_node, ~first_leaf),
        outputs=booster if len(texts) > 1 else np.arange(len(leaves)) % width,
        features=listed("split_feature"),
        thresholds=thresholds,
        kinds=blank_goes_left + 2 * is_category,
        children=children,
        sets=np.insert(listed("cat_threshold"), starts, sizes),
        leaves=listed("leaf_value", float)[:, None],
    )
