"""Slow imports, put off until they are needed."""

import threading
from importlib import import_module
from typing import Any

_LOCK = threading.RLock()


def late(name: str) -> Any:
    """Import a module from any thread. Two that import at once can each see half of a package."""
    with _LOCK:
        return import_module(name)
