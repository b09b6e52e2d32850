"""Run the jobs of several families on one pool of threads, each with one core."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any, Self, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from hanka.arrays import Rows, Split
from hanka.learners.dataset import Dataset
from hanka.learners.family import Budget, Family, Path, Predictor, Setting

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")


class Runner(Budget):
    """A budget of `workers` cores, until `deadline` on the monotonic clock or until Ctrl-C."""

    def __init__(self, workers: int, deadline: float) -> None:
        self.workers, self.deadline = workers, deadline
        self.lanes = workers
        """How many jobs can run at once, here or elsewhere."""
        self.interrupted = False
        self._local = threading.local()
        self._pool = ThreadPoolExecutor(
            workers, initializer=setattr, initargs=(self._local, "busy", True)
        )

    @property
    def expired(self) -> bool:
        return self.interrupted or time.monotonic() > self.deadline

    def map(self, job: Callable[[T], R], items: Iterable[T]) -> list[R]:
        if self.workers == 1 or hasattr(self._local, "busy"):  # A job's own jobs share its core.
            return super().map(job, items)
        return _results([self._pool.submit(job, item) for item in items])

    def each(self, job: Callable[[S, T], R], shared: S, items: Iterable[T]) -> list[R]:
        """Like `map`, for jobs that need only their arguments, and so could run elsewhere."""
        return self.map(lambda item: job(shared, item), items)

    def path(
        self,
        family: Family,
        data: Dataset,
        splits: Sequence[Split],
        settings: Sequence[Setting] = (),
        most_rows: float = math.inf,
    ) -> Path:
        """Run a family on at most so many training rows, and work out all its scores."""
        data, splits = data.thinned(splits, most_rows)
        path = family.path(data.seen_by(family), splits, self, settings)
        return replace(path, scores=self.map(path.scores.__getitem__, range(len(splits))))

    def fit(
        self,
        family: Family,
        data: Dataset,
        rows: Rows,
        setting: Setting,
        most_rows: float = math.inf,
    ) -> Predictor:
        """Fit a family on at most so many of `rows`."""
        data, [(rows, _)] = data.thinned([(rows, rows[:0])], most_rows)
        return family.fit(data.seen_by(family), rows, setting, self)

    def unhurried(self) -> Self:
        """Lend the same cores with no deadline, for work that has to be finished."""
        twin = copy(self)
        twin.deadline, twin.interrupted = math.inf, False
        return twin

    def together(
        self, task: Callable[[T], R], items: Iterable[T], alone: Callable[[T], bool] | None = None
    ) -> list[R]:
        """Run tasks that hand their heavy work to `map`, so that no core waits for the others.

        Those that have to be `alone` go first, in turn, on the calling thread.
        """
        if self.lanes == 1:
            return super().map(task, items)
        items = list(items)
        with ThreadPoolExecutor(64) as drivers:
            try:
                done = {i: task(item) for i, item in enumerate(items) if alone and alone(item)}
                others = [i for i in range(len(items)) if i not in done]
                found = _results([drivers.submit(task, items[i]) for i in others])
            except BaseException:
                self.interrupted = True
                raise
        done.update(zip(others, found, strict=True))
        return [done[i] for i in range(len(items))]


def _results(futures: list[Future[R]]) -> list[R]:
    while wait(futures, timeout=0.2).not_done:  # On Windows, an endless wait is deaf to Ctrl-C.
        pass
    return [future.result() for future in futures]


@cache
def blas() -> Any:
    """Get a hold on the threads of linear algebra."""
    import scipy.linalg  # noqa: F401  Its BLAS must be loaded before it can be limited.

    return ThreadpoolController().select(user_api="blas")


def fitted_on_one_core(estimator: Any, X: Any) -> Any:
    """Fit one of scikit-learn's. On small jobs its threads gain little, or crawl."""
    with _openmp().limit(limits=1):
        return estimator.fit(X)


@cache
def _openmp() -> Any:
    return ThreadpoolController().select(user_api="openmp")


@contextmanager
def running(
    n_jobs: int | None,
    deadline: float = math.inf,
    interruptible: bool = True,
    kind: Callable[[int, float], Runner] = Runner,
) -> Iterator[Runner]:
    """Lend a runner. The first Ctrl-C expires it, and the second stops the program.

    `n_jobs` of None or -1 takes every core that the process's quota allows.
    """
    cores = cpu_count()
    wanted = cores if n_jobs is None else n_jobs if n_jobs > 0 else cores + 1 + n_jobs
    runner = kind(max(1, min(cores, wanted)), deadline)

    def interrupt(*_: object) -> None:
        if runner.interrupted:
            raise KeyboardInterrupt
        runner.interrupted = True

    ours = interruptible and threading.current_thread() is threading.main_thread()
    ours = ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours:
        signal.signal(signal.SIGINT, interrupt)
    try:
        with blas().limit(limits=1), runner._pool:
            try:
                yield runner
            except KeyboardInterrupt:
                runner.interrupted = True
                raise
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
