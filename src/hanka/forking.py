"""Work in a forked process, such as a worker of `multiprocessing` or of Gunicorn.

A fork copies no threads, so Polars would wait for ever on its pool, and OpenMP likewise. A forked
process therefore hands such calls to a fresh one, which lives as long as it does.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from importlib import import_module
from typing import IO, Any, ParamSpec, TypeVar, cast

from hanka.errors import HankaError

P = ParamSpec("P")
R = TypeVar("R")


class _CannotTravelError(Exception):
    """A call has an argument that only this process knows, such as a function of the script's."""


def _packed(call: tuple[Any, ...]) -> bytes:
    try:
        if b"__main__" not in (request := pickle.dumps(call)):
            return request
    except (pickle.PicklingError, AttributeError, TypeError):
        pass
    raise _CannotTravelError


class _Delegate:
    """The fresh process. It keeps the last model that it was sent, to spare sending it again."""

    def __init__(self) -> None:
        self.lock, self.model = threading.Lock(), object()
        self.process: subprocess.Popen[bytes] | None = None

    def call(self, name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        is_method = "." in name.partition(":")[2]
        with self.lock:
            is_known = is_method and arguments[0] is self.model
            request = _packed((os.getcwd(), name, is_known, arguments[is_known:], options))
            try:
                failed, result, notes = self._exchange(request)
            except BaseException as error:  # An answer may still come, and must not be the next's.
                self._stop()
                if isinstance(error, EOFError | OSError):
                    raise HankaError("The process that works for this fork has ended.") from error
                raise
            self.model = arguments[0] if is_method and not failed else object()
        for note in notes:
            warnings.warn(note, stacklevel=3)
        if failed:
            raise result
        return result

    def _exchange(self, request: bytes) -> Any:
        self.process = self.process or subprocess.Popen(
            [sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )  # fmt: skip
        assert self.process.stdin
        assert self.process.stdout
        pickle.dump(request, self.process.stdin)
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)

    def _stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
        self.process, self.model = None, object()


_delegate: _Delegate | None = None


def _after_fork() -> None:
    global _delegate
    _delegate = _Delegate() if "polars" in sys.modules else None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def fork_safe(function: Callable[P, R]) -> Callable[P, R]:
    """Let a public function or method be called after a fork."""

    @wraps(function)
    def call(*arguments: P.args, **options: P.kwargs) -> R:
        if _delegate:
            with suppress(_CannotTravelError):
                name = f"{function.__module__}:{function.__qualname__}"
                return cast(R, _delegate.call(name, arguments, options))
        return function(*arguments, **options)

    return call


def _answer(requests: IO[bytes], answers: IO[bytes]) -> None:
    model: tuple[Any, ...] = ()
    while requests.peek(1):  # type: ignore[attr-defined]
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                folder, name, is_known, arguments, options = pickle.loads(pickle.load(requests))
                os.chdir(folder)
                module, _, path = name.partition(":")
                function: Any = import_module(module)
                for part in path.split("."):
                    function = getattr(function, part)
                model = (arguments := model * is_known + arguments)[:1]
                result = function(*arguments, **options)
                outcome = False, iter(list(result)) if isinstance(result, Iterator) else result
            except Exception as error:
                outcome = True, error
        pickle.dump((*outcome, [note.message for note in caught or ()]), answers)
        answers.flush()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with open(os.dup(1), "wb") as pipe:
        os.dup2(2, 1)  # So that nothing that is printed gets among the answers.
        _answer(sys.stdin.buffer, pipe)
