"""Holds on the threads of compiled libraries. Finding those is slow, so it is done once."""

from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def blas() -> Any:
    """Get a hold on the threads of linear algebra."""
    import scipy.linalg  # noqa: F401  Its BLAS must be loaded before it can be limited.

    return ThreadpoolController().select(user_api="blas")


@cache
def openmp() -> Any:
    """Get a hold on those of scikit-learn, once that is imported. On small jobs they crawl."""
    return ThreadpoolController().select(user_api="openmp")
