"""One boosted model grown by all the workers together, through `lightgbm.dask`."""

import io
import math
import time
import uuid
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from typing import Any

import dask.array
import numpy as np

from hanka.arrays import Array, Rows, Splits
from hanka.cluster.connection import connect
from hanka.cluster.shards import SEALED, TRAINS, WITHHELD, Shard, ShardReader, Shards
from hanka.cluster.stop_callback import StopCallback
from hanka.data.dataset import LARGE, Dataset
from hanka.errors import ClusterError
from hanka.imports import late
from hanka.learners.boosting import Boosting, BoostingPredictor, labels_of
from hanka.learners.family import Budget, Family, OutOfTimeError, Path, Predictor, Settings
from hanka.messages import message

_ATTEMPTS = 3
_FILLED = 0.65  # Of a worker's memory. Dask pauses it at 0.8.


class _WorkerLostError(Exception):
    """LightGBM cannot go on without a machine that it began with."""


@dataclass(frozen=True)
class DistributedBoosting(Family):
    """Boosting on as many rows as the workers can hold. It takes one split, of the sample."""

    name = "boosting"
    setting = "rounds"
    least = 1
    textbook = False
    shards: Shards
    usual: Boosting
    trained: list[int] = field(default_factory=list)
    """How many rows each fit had."""

    def takes_every_core(self, data: Dataset) -> bool:
        return True

    def describe(self, setting: float) -> str:
        return message("explain.on_rows", setting=super().describe(setting), n=self.trained[-1])

    def path(self, data: Dataset, splits: Splits, budget: Budget, settings: Settings = ()) -> Path:
        [(_, test)], values, k = splits, data.inputs.values, data.y.shape[1]
        rounds = sorted(map(int, settings)) or list(self.usual.checkpoints(self._sized(data)))
        boosters = self._grow(data, TRAINS, rounds[-1], budget)
        added = [
            np.column_stack([b.predict(values[test], a, z - a, raw_score=True) for b in boosters])
            if a < boosters[0].current_iteration()
            else np.zeros(data.y[test].shape)
            for a, z in pairwise([0, *rounds])
        ]
        scores = np.cumsum(added, axis=0)
        return Path(tuple(rounds), [scores], lambda r: [BoostingPredictor.of(boosters, int(r), k)])

    def fit(self, data: Dataset, rows: Rows, setting: float, budget: Budget) -> Predictor:
        least = WITHHELD if len(rows) == len(data) else TRAINS
        boosters = self._grow(data, least, int(setting), budget)
        return BoostingPredictor.of(boosters, int(setting), data.y.shape[1])

    def _sized(self, data: Dataset) -> Dataset:
        return replace(data, table_rows=max(self.shards.count(TRAINS), LARGE))

    def _grow(self, data: Dataset, least: int, rounds: int, budget: Budget) -> list[Any]:
        """Train, and begin again with the workers that are left if one is lost."""
        self.shards.remember(budget)
        cluster = self.shards.cluster
        for _ in range(_ATTEMPTS):
            cluster.gather([cluster.submit(_warm_up)], budget.check)  # Waits for any worker.
            try:
                with (
                    connect(cluster.client.scheduler.address, cluster.client.security) as client,
                    redirect_stdout(io.StringIO()),  # It prints as it looks for ports,
                    warnings.catch_warnings(action="ignore"),  # and warns of its own defaults.
                ):
                    return self._attempt(client, data, least, rounds, budget)
            except _WorkerLostError:
                _free_workers(cluster.client)
        raise ClusterError("Workers keep leaving the cluster, most likely for want of memory.")

    def _attempt(
        self, client: Any, data: Dataset, least: int, rounds: int, budget: Budget
    ) -> list[Any]:
        """Use a client whose closing drops every job, even those that wait for a lost worker."""
        parts = self._load(client, data, least)
        parameters = self.usual.parameters(self._sized(data)) | {"seed": data.seed % 2**31}
        brake, pool = StopCallback(uuid.uuid4().hex), ThreadPoolExecutor(1)

        def joined(*at: int, shape: tuple[float, ...] = (np.nan,)) -> Any:
            taken = (client.submit(_item, part, at, workers=[name]) for name, part in parts.items())
            arrays = [dask.array.from_delayed(one, shape, np.float32) for one in taken]
            return dask.array.concatenate(arrays)

        def train(column: int) -> Any:
            model = late("lightgbm.dask").DaskLGBMRegressor(
                client=client, n_estimators=rounds, tree_learner="data", **parameters
            )
            with client.as_current():
                return model.fit(
                    joined(0, shape=(np.nan, len(data.inputs.levels))), joined(1, column),
                    sample_weight=joined(2), callbacks=[brake],
                    categorical_feature=np.flatnonzero(data.inputs.levels).tolist(),
                ).booster_  # fmt: skip

        jobs = [pool.submit(train, column) for column in range(labels_of(data).shape[1])]
        pool.shutdown(wait=False)
        return self._watch(jobs, set(parts), budget, cache(lambda: brake.pull(client)))

    def _load(self, client: Any, data: Dataset, least: int) -> dict[str, Any]:
        """Have each worker read an even part of the rows, as many as the fullest has room for."""
        workers, used = self.shards.cluster.workers, client.run(_warm_up, on_error="ignore")
        shards = [shard for shard in self.shards.shards if (shard.parts >= least).any()]
        names = sorted(workers.keys() & used.keys())[: len(shards)]
        room = min(_FILLED * (workers[n]["memory_limit"] or math.inf) - used[n] for n in names)
        rows = max(room / (10 * len(data.inputs.levels) + 60 * data.y.shape[1]), 10_000)
        share = rows * len(names) / self.shards.count(least)
        shards = [_thinned(shard, share) for shard in shards]
        self.trained.append(sum(int((shard.parts >= least).sum()) for shard in shards))
        reader, step = self.shards.reader, len(names)
        return {
            name: client.submit(_read, reader, shards[i::step], least, workers=[name])
            for i, name in enumerate(names)
        }

    def _watch(
        self, jobs: list[Future[Any]], needed: set[str], budget: Budget, stop: Callable[[], bool]
    ) -> list[Any]:
        while True:
            running = wait(jobs, timeout=0.2, return_when="FIRST_EXCEPTION").not_done
            if failed := [job for job in jobs if job.done() and job.exception()]:
                time.sleep(1)  # A survivor may notice a loss before the scheduler does.
            if (running or failed) and not self.shards.cluster.workers.keys() >= needed:
                raise _WorkerLostError
            if failed or not running:
                return [job.result() for job in failed or jobs]
            if budget.expired and not stop():
                raise OutOfTimeError


def _free_workers(client: Any) -> None:
    """Restart those that still wait for the lost one, which nothing else can interrupt."""
    time.sleep(2)
    if stuck := [worker for worker, waits in client.run(_is_stuck).items() if waits]:
        client.restart_workers(stuck)


def _is_stuck(dask_worker: Any) -> bool:
    return any(str(task.key).startswith("_train_part") for task in dask_worker.state.executing)


def _warm_up() -> int:
    """Import LightGBM, and then measure the memory that is taken."""
    late("lightgbm.dask")
    return int(late("psutil").Process().memory_info().rss)


def _thinned(shard: Shard, share: float) -> Shard:
    lots = np.random.default_rng(shard.piece.before).random(len(shard.parts))
    return replace(shard, parts=np.where(lots < share, shard.parts, SEALED))


def _read(reader: ShardReader, shards: Sequence[Shard], least: int) -> tuple[Array, Array, Array]:
    """Read the values, each booster's labels, and the weights."""
    parts = ((d.inputs.values, labels_of(d), d.weights) for d in reader.datasets(shards, least))
    read = ([array.astype(np.float32) for array in part] for part in parts)
    values, labels, weights = map(np.concatenate, zip(*read, strict=True))
    return values, labels.T, weights


def _item(value: Any, at: Sequence[int]) -> Any:
    return _item(value[at[0]], at[1:]) if at else value
