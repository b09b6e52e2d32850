"""Run the jobs of several families on one pool of threads, each with one core."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from copy import copy
from functools import cache
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from hanka.learners.family import Budget

T = TypeVar("T")
R = TypeVar("R")


class Runner(Budget):
    """A budget of `workers` cores, until `deadline` on the monotonic clock or until Ctrl-C."""

    def __init__(self, workers: int, deadline: float) -> None:
        self.workers, self.deadline = workers, deadline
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

    def unhurried(self) -> "Runner":
        """Lend the same cores with no deadline, for work that has to be finished."""
        twin = copy(self)
        twin.deadline, twin.interrupted = math.inf, False
        return twin

    def together(self, task: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Run tasks that hand their heavy work to `map`, so that no core waits for the others."""
        if self.workers == 1:
            return super().map(task, items)
        with ThreadPoolExecutor(64) as drivers:
            try:
                return _results([drivers.submit(task, item) for item in items])
            except BaseException:
                self.interrupted = True
                raise


def _results(futures: list[Future[R]]) -> list[R]:
    while wait(futures, timeout=0.2).not_done:  # On Windows, an endless wait is deaf to Ctrl-C.
        pass
    return [future.result() for future in futures]


@cache
def _blas() -> Any:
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
    n_jobs: int | None, deadline: float = math.inf, interruptible: bool = True
) -> Iterator[Runner]:
    """Lend a runner. The first Ctrl-C expires it, and the second stops the program.

    `n_jobs` of None or -1 takes every core that the process's quota allows.
    """
    cores = cpu_count()
    wanted = cores if n_jobs is None else n_jobs if n_jobs > 0 else cores + 1 + n_jobs
    runner = Runner(max(1, min(cores, wanted)), deadline)

    def interrupt(*_: object) -> None:
        if runner.interrupted:
            raise KeyboardInterrupt
        runner.interrupted = True

    ours = interruptible and threading.current_thread() is threading.main_thread()
    ours = ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours:
        signal.signal(signal.SIGINT, interrupt)
    try:
        with _blas().limit(limits=1), runner._pool:
            try:
                yield runner
            except KeyboardInterrupt:
                runner.interrupted = True
                raise
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
