"""Run PyTorch in a process of its own, since it and LightGBM can crash when they share one."""

import math
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hanka.errors import HankaError, first_line
from hanka.imports import late

# By default an idle thread spins for so long that, on a busy machine, work takes ten times as long.
_ENVIRONMENT = {"GOMP_SPINCOUNT": "3000", "KMP_BLOCKTIME": "0"}

_TOO_LATE: ContextVar[Callable[[], bool]] = ContextVar("too_late", default=lambda: False)
_LIFELINES: list[Any] = []  # Ends of pipes, which the system closes however this process ends.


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
        _forget()


def fills_the_gpu(error: Exception) -> bool:
    """Say whether an error is for want of a GPU's memory. Its class varies with the device."""
    signs = ("out of memory", "_ALLOC_FAILED")
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)


def _forget() -> None:
    _pool.cache_clear()
    _LIFELINES.clear()


if hasattr(os, "register_at_fork"):  # A forked child has none of the pool's threads.
    os.register_at_fork(after_in_child=_forget)


def _run(path: list[str], job: str, arguments: tuple[Any, ...]) -> Any:
    sys.path[:] = path  # The caller's may have grown since this process began.
    module, _, name = job.partition(":")
    try:
        return getattr(late(module), name)(*arguments)
    except Exception as error:
        if fills_the_gpu(error):
            raise HankaError(
                "The GPU has too little free memory. Free some, or start again with "
                "CUDA_VISIBLE_DEVICES=-1 to use the CPU."
            ) from None
        if type(error).__module__.partition(".")[0] in ("torch", "transformers"):
            # To unpickle it, the caller would import PyTorch.
            raise RuntimeError(f"{type(error).__name__}: {first_line(error)}") from error
        raise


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
    loky, processes = late("joblib.externals.loky"), late("multiprocessing")
    if processes.current_process().daemon:
        raise HankaError(
            "PyTorch's process cannot be started from a daemon, such as one of a "
            "multiprocessing.Pool. Use concurrent.futures.ProcessPoolExecutor."
        )
    if processes.parent_process():
        # This process would wait for an idle worker as it ends. Queues close at priority 10.
        late("multiprocessing.util").Finalize(None, stop, exitpriority=20)
    theirs, ours = processes.Pipe(duplex=False)
    _LIFELINES.append(ours)
    return loky.ProcessPoolExecutor(
        1, timeout=300, env=_ENVIRONMENT, initializer=_settle_in, initargs=(theirs,)
    )


def _settle_in(lifeline: Any) -> None:
    """Leave Ctrl-C to the caller, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Where psutil is installed, loky would take a loaded network for a leak, and start again.
    late("joblib.externals.loky.process_executor")._MAX_MEMORY_LEAK_SIZE = math.inf

    def follow() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()
