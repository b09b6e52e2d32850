"""The life of PyTorch's process, and what comes back from it."""

import os
import subprocess
import sys

import pytest

import hanka
from hanka import worker

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def run(program):
    """The output closes only once every process that shares it has gone."""
    start = "import multiprocessing, os; from hanka import worker\n"
    command = [sys.executable, "-c", start + program]
    return subprocess.run(command, capture_output=True, text=True, timeout=30)


def test_it_ends_with_a_caller_that_dies_while_it_starts():
    program = "with worker.unless(lambda: os._exit(7)): worker.call('time:sleep', 90)"
    assert run(program).returncode == 7


@needs_fork
def test_a_forked_child_has_a_worker_of_its_own_and_a_daemon_is_told_why_not():
    done = run("""if True:
        def ask():
            print(worker.call("os:getppid") == os.getpid(), flush=True)

        ask()
        for daemon in (False, True):
            child = multiprocessing.get_context("fork").Process(target=ask, daemon=daemon)
            child.start()
            child.join()
        ask()
    """)
    assert done.stdout.split() == ["True"] * 3
    assert "Use concurrent.futures.ProcessPoolExecutor" in done.stderr


@pytest.mark.xdist_group("torch")
@pytest.mark.parametrize(
    ("raised", "kind", "said"),
    [
        ("torch.OutOfMemoryError('CUDA out of memory.')", hanka.HankaError, "use the CPU"),
        ("RuntimeError('CUDA error: out of memory')", hanka.HankaError, "use the CPU"),
        ("torch.linalg.LinAlgError('singular')", RuntimeError, "LinAlgError: singular"),
    ],
)
def test_pytorchs_errors_come_back_without_pytorch(raised, kind, said):
    with pytest.raises(kind, match=said):
        worker.call("builtins:exec", f"import torch; raise {raised}")
    assert "torch" not in sys.modules
