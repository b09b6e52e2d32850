"""A runner whose families and folds run on a cluster's workers, and come out as they would here."""

import uuid
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from functools import cache, partial
from typing import Any, TypeVar

import distributed

from hanka.arrays import Rows, Splits
from hanka.cluster.connection import Cluster
from hanka.data.dataset import Dataset
from hanka.deadline import NEVER, Deadline
from hanka.learners.family import Family, Path, Predictor, Setting, Settings
from hanka.runner.threads import Runner
from hanka.thread_pools import blas

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

_STOPPED: set[str] = set()  # On a worker: the runners whose time is up.


class ClusterRunner(Runner):
    """Sends out what needs only the data. Light work, and PyTorch's, stays on this machine."""

    def __init__(self, cluster: Cluster, workers: int, deadline: Deadline) -> None:
        super().__init__(workers, deadline)
        self.cluster, self._name = cluster, uuid.uuid4().hex
        self.lanes = max(sum(worker["nthreads"] for worker in cluster.workers.values()), 2)

    def in_time(
        self, task: Callable[[T], R], items: Iterable[T], alone: Callable[[T], bool] | None = None
    ) -> list[R | None]:
        return super().in_time(task, items)

    def each(self, job: Callable[[S, T], R], shared: S, items: Iterable[T]) -> list[R]:
        sent = self.cluster.send(shared)
        return self._gather([self._submit(_each, job, sent, item) for item in items])

    def path(
        self, family: Family, data: Dataset, splits: Splits, settings: Settings, most_rows: float
    ) -> Path:
        if not family.portable:
            return super().path(family, data, splits, settings, most_rows)
        self.check()
        apart = family.keeps_splits_apart(settings) and most_rows >= len(data)
        sent = self.cluster.send(data)
        jobs = [[split] for split in splits] if apart else [splits]
        kept = [self._submit(Runner.path, family, sent, own, settings, most_rows) for own in jobs]
        found = self._gather([self.cluster.submit(_without_models, path) for path in kept])
        return Path.joined(list(map(self._with_models, kept, found)))

    def fit(
        self, family: Family, data: Dataset, rows: Rows, setting: Setting, most_rows: float
    ) -> Predictor:
        if not family.portable:
            return super().fit(family, data, rows, setting, most_rows)
        job = self._submit(Runner.fit, family, self.cluster.send(data), rows, setting, most_rows)
        predictor: Predictor = self._gather([job])[0]
        return predictor

    def _with_models(self, kept: Any, found: tuple[Path, list[str]]) -> Path:
        """Fetch a path's models only when they are asked for, and at that one setting."""

        def fetch(which: str, setting: Setting) -> Any:
            return self.cluster.gather([self.cluster.submit(_models, kept, which, setting)])[0]

        path, offered = found
        return replace(path, **{which: partial(fetch, which) for which in offered})  # type: ignore[arg-type]

    def _submit(self, job: Callable[..., Any], *arguments: Any) -> Any:
        key = f"hanka-{uuid.uuid4().hex}"
        return self.cluster.submit(_on_worker, self._token, job, *arguments, key=key)

    def _gather(self, futures: list[Any]) -> list[Any]:
        stop = cache(lambda: self.cluster.client.run(_stop, self._token, on_error="ignore"))
        return list(self.cluster.gather(futures, lambda: stop() if self.expired else None))

    @property
    def _token(self) -> str:
        """A twin with another deadline is not stopped with this runner."""
        return f"{self._name} {id(self)} {self.deadline}"


class _WorkerRunner(Runner):
    """A worker's cores, which all its jobs share as they would on one machine."""

    token = ""

    @property
    def expired(self) -> bool:
        return self.token in _STOPPED


@cache
def _cores(threads: int) -> _WorkerRunner:
    blas().limit(limits=1)
    return _WorkerRunner(threads, NEVER)


def _on_worker(token: str, job: Callable[..., R], *arguments: Any) -> R:
    runner = copy(_cores(distributed.get_worker().state.nthreads))
    runner.token = token
    return job(runner, *arguments)


def _stop(token: str) -> None:
    _STOPPED.add(token)


def _each(_: Runner, job: Callable[[S, T], R], shared: S, item: T) -> R:
    return job(shared, item)


def _without_models(path: Path) -> tuple[Path, list[str]]:
    offered = [which for which in ("fitted", "refit", "stand_in") if getattr(path, which)]
    return Path(path.settings, path.scores), offered


def _models(path: Path, which: str, setting: Setting) -> Any:
    return getattr(path, which)(setting)
