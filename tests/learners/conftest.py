import pytest

from hanka.thread_pools import blas


@pytest.fixture(autouse=True)
def _one_thread():
    """As under a runner. On small matrices, more threads only wait for one another."""
    with blas().limit(limits=1):
        yield
