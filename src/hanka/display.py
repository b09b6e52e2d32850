"""Results in a notebook. They lie below the report, so `hanka` itself hands them its renderer."""

from collections.abc import Callable
from typing import Any, ClassVar


class HTMLRepr:
    """A result that a notebook shows as a report."""

    renderer: ClassVar[Callable[[Any], str]]

    def _repr_html_(self) -> str:
        return HTMLRepr.renderer(self)
