"""Run PyTorch in a process of its own, since it and LightGBM can crash when they share one."""

import math
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hanka.errors import HankaError
from hanka.imports import late

# By default an idle thread spins for so long that, on a busy machine, work takes ten times as long.
_ENVIRONMENT = {"GOMP_SPINCOUNT": "3000", "KMP_BLOCKTIME": "0"}

_TOO_LATE: ContextVar[Callable[[], bool]] = ContextVar("too_late", default=lambda: False)


@dataclass(frozen=True)
class Watch:
    """A job's link to its caller: two numbers in a file that both have mapped."""

    path: str
    threads: int

    @property
    def expired(self) -> bool:
        """Whether to stop, and return what is done."""
        return bool(self.shared[0])

    def report(self, done: float) -> None:
        """Say what share of the work is done."""
        self.shared[1] = done

    @cached_property
    def shared(self) -> Any:
        """Whether to stop, and the progress."""
        return np.memmap(self.path, np.float64, "r+", shape=2)


def call(job: str, *arguments: Any) -> Any:
    """Call `module:function` in the worker. Being named, it need not be imported here."""
    return _result(_pool().submit(_run, sys.path, job, arguments))


def watched(job: str, arguments: tuple[Any, ...], budget: Any) -> Any:
    """Call a job whose last argument is a `Watch`, which is kept in step with a `Budget`."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        (path := Path(folder, "watch")).write_bytes(bytes(16))
        shared = Watch(str(path), threads := budget.workers).shared
        future = _pool().submit(_run, sys.path, job, (*arguments, Watch(str(path), threads)))

        def keep_up() -> None:
            shared[0] = budget.expired
            if budget.progress:
                budget.progress(float(shared[1]))

        try:
            return _result(future, keep_up)
        finally:
            shared[0] = True


@contextmanager
def unless(too_late: Callable[[], bool]) -> Iterator[None]:
    """Within this, end the worker and raise `TimeoutError` rather than wait once it is too late."""
    token = _TOO_LATE.set(too_late)
    try:
        yield
    finally:
        _TOO_LATE.reset(token)


def stop() -> None:
    """End the worker, if there is one. The next job starts another."""
    if _pool.cache_info().currsize:
        _pool().shutdown(kill_workers=True)
        _pool.cache_clear()


def _run(path: list[str], job: str, arguments: tuple[Any, ...]) -> Any:
    sys.path[:] = path  # The caller's may have grown since this process began.
    module, _, name = job.partition(":")
    return getattr(late(module), name)(*arguments)


def _result(future: Any, meanwhile: Callable[[], None] = lambda: None) -> Any:
    while wait([future], timeout=0.05).not_done:
        meanwhile()
        if _TOO_LATE.get()():
            stop()
            raise TimeoutError
    try:
        return future.result()
    except BrokenExecutor:
        _pool.cache_clear()
        raise HankaError(
            "PyTorch's process ended early, most likely for want of memory. Try fewer rows."
        ) from None


@cache
def _pool() -> Any:
    """Unlike the standard library's pool, this one does not run the user's script again."""
    loky = late("joblib.externals.loky")
    return loky.ProcessPoolExecutor(1, timeout=300, env=_ENVIRONMENT, initializer=_settle_in)


def _settle_in() -> None:
    """Leave Ctrl-C to the caller, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Where psutil is installed, loky would take a loaded network for a leak, and start again.
    late("joblib.externals.loky.process_executor")._MAX_MEMORY_LEAK_SIZE = math.inf

    def follow(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=follow, args=[os.getppid()], daemon=True).start()
