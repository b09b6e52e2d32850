"""Numba's compiler. Only the modules of loops import this, since importing Numba takes a while."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[F], F]:
    """Compile a loop on its first use, and keep that on disk if any folder can be written."""

    def decorate(loop: F) -> F:
        try:
            return cast(F, numba.njit(cache=True, nogil=True, **options)(loop))
        except RuntimeError:  # As in a read-only container.
            return cast(F, numba.njit(nogil=True, **options)(loop))

    return decorate
