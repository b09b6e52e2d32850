"""Run the jobs of several families on one pool of threads, each with one core."""

import math
import signal
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, Self, TypeVar, cast

from joblib import cpu_count

from hanka.arrays import Rows, Splits
from hanka.data.dataset import Dataset
from hanka.deadline import NEVER, Deadline
from hanka.learners.family import Budget, Family, OutOfTimeError, Path, Predictor, Setting, Settings
from hanka.thread_pools import blas

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")


class Clock:
    """Adds up the seconds that threads spend on something."""

    def __init__(self) -> None:
        self.seconds, self._lock = 0.0, threading.Lock()

    @contextmanager
    def running(self, sign: int = 1) -> Iterator[None]:
        """Count the time that this block takes, or with -1 take it off."""
        started = time.perf_counter()
        try:
            yield
        finally:
            with self._lock:
                self.seconds += sign * (time.perf_counter() - started)


class Runner(Budget):
    """A budget of `workers` cores, until a deadline or until Ctrl-C."""

    def __init__(self, workers: int, deadline: Deadline) -> None:
        self.workers, self.deadline = workers, deadline
        self.lanes = workers
        """How many jobs can run at once, here or elsewhere."""
        self.ctrl_c = SimpleNamespace(pressed=False)
        self.clock = Clock()
        self._local = threading.local()
        self._pools = [self._new_pool()]  # The last is in use. Twins share the list.

    @property
    def expired(self) -> bool:
        return bool(self.ctrl_c.pressed) or self.deadline.expired

    @property
    def overdue(self) -> bool:
        return self.deadline.overdue

    def map(self, job: Callable[[T], R], items: Iterable[T]) -> list[R]:
        if self.overdue:
            raise OutOfTimeError
        if self.workers == 1 or hasattr(self._local, "busy"):  # A job's own jobs share its core.
            return super().map(job, items)

        def timed(item: T) -> R:
            with self.clock.running():
                return job(item)

        with self.clock.running(-1):  # Whoever waits takes no core.
            futures = [self._pools[-1].submit(timed, item) for item in items]
            _wait(futures)
        return [future.result() for future in futures]

    def each(self, job: Callable[[S, T], R], shared: S, items: Iterable[T]) -> list[R]:
        """Like `map`, for jobs that need only their arguments, and so could run elsewhere."""
        return self.map(lambda item: job(shared, item), items)

    def path(
        self, family: Family, data: Dataset, splits: Splits, settings: Settings, most_rows: float
    ) -> Path:
        """Run a family on at most so many training rows, and work out all its scores."""
        data, splits = data.thinned(splits, most_rows)
        path = family.path(family.view_of(data), splits, self, settings)
        return replace(path, scores=self.map(path.scores.__getitem__, range(len(splits))))

    def fit(
        self, family: Family, data: Dataset, rows: Rows, setting: Setting, most_rows: float
    ) -> Predictor:
        """Fit a family on at most so many of `rows`."""
        data, [(rows, _)] = data.thinned([(rows, rows[:0])], most_rows)
        return family.fit(family.view_of(data), rows, setting, self)

    def until(self, deadline: Deadline) -> Self:
        """Lend the same cores until another moment."""
        twin = copy(self)
        twin.deadline = deadline
        return twin

    def timed_by(self, clock: Clock) -> Self:
        """Lend the same cores, and count the time that jobs take of them."""
        twin = copy(self)
        twin.clock = clock
        return twin

    def extended(self) -> Self:
        """Lend the same cores for the final fits: past Ctrl-C, and a little past the deadline."""
        twin = self.until(self.deadline.extended())
        twin.ctrl_c = SimpleNamespace(pressed=False)
        return twin

    def together(
        self, task: Callable[[T], R], items: Iterable[T], alone: Callable[[T], bool] | None = None
    ) -> list[R]:
        """Run tasks that hand their heavy work to `map`, so that no core waits for the others.

        Those that have to be `alone` go first, in turn, on the calling thread.
        """
        found = self.in_time(task, items, alone)
        if any(result is None for result in found):
            raise OutOfTimeError
        return cast(list[R], found)

    def in_time(
        self, task: Callable[[T], R], items: Iterable[T], alone: Callable[[T], bool] | None = None
    ) -> list[R | None]:
        """Like `together`, but give None for each task that runs out of time."""

        def attempt(item: T) -> R | None:
            with suppress(OutOfTimeError):
                return task(item)
            return None

        items = list(items)
        if self.lanes == 1 and self.deadline.grace == math.inf:
            return list(map(attempt, items))
        drivers = ThreadPoolExecutor(1 if self.lanes == 1 else 64, "hanka")
        try:
            done = {i: attempt(item) for i, item in enumerate(items) if alone and alone(item)}
            futures = {i: drivers.submit(attempt, x) for i, x in enumerate(items) if i not in done}
            finished = _wait(futures.values(), lambda: self.overdue)
            done |= {i: future.result() for i, future in futures.items() if future.done()}
        except BaseException:
            self.ctrl_c.pressed = True
            drivers.shutdown()
            raise
        drivers.shutdown(wait=finished, cancel_futures=True)
        if not finished:
            self._pools.append(self._new_pool())
            self._pools.pop(0).shutdown(wait=False)
        return [done.get(i) for i in range(len(items))]

    def _new_pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.workers, "hanka", setattr, (self._local, "busy", True))


def _wait(futures: Collection[Future[Any]], give_up: Callable[[], bool] = lambda: False) -> bool:
    while wait(futures, timeout=0.1).not_done:  # On Windows, an endless wait is deaf to Ctrl-C.
        if give_up():
            return False
    return True


@contextmanager
def running(
    n_jobs: int | None,
    deadline: Deadline = NEVER,
    interruptible: bool = False,
    kind: Callable[[int, Deadline], Runner] = Runner,
) -> Iterator[Runner]:
    """Lend a runner. If it is `interruptible`, the first Ctrl-C only expires it.

    `n_jobs` of None or -1 takes every core that the process's quota allows.
    """
    cores = cpu_count()
    wanted = cores if n_jobs is None else n_jobs if n_jobs > 0 else cores + 1 + n_jobs
    runner = kind(max(1, min(cores, wanted)), deadline)

    def interrupt(*_: object) -> None:
        if runner.ctrl_c.pressed:
            raise KeyboardInterrupt
        runner.ctrl_c.pressed = True

    ours = interruptible and threading.current_thread() is threading.main_thread()
    ours = ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours:
        signal.signal(signal.SIGINT, interrupt)
    try:
        with blas().limit(limits=1):
            try:
                yield runner
            except KeyboardInterrupt:
                runner.ctrl_c.pressed = True
                raise
            finally:
                runner._pools[-1].shutdown()
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
