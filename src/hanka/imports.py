"""Slow imports, put off until they are needed."""

import gc
import sys
import threading
from importlib import import_module
from typing import Any

_LOCK = threading.RLock()


def late(name: str) -> Any:
    """Import a module from any thread. Two that import at once can each see half of a package."""
    with _LOCK:
        pause = gc.isenabled() and name not in sys.modules
        if pause:  # Collecting takes a quarter of an import's time, and finds nothing.
            gc.disable()
        try:
            return import_module(name)
        finally:
            if pause:
                gc.enable()
