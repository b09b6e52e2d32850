"""Slow imports, put off until they are needed, and the extras that some of them come from."""

import gc
import sys
import threading
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from hanka.errors import OptionError
from hanka.messages import term

EXTRAS = {
    "frames": ("pandas",),
    "neural": ("torch",),
    "embed": ("torch", "transformers", "PIL"),
    "onnx": ("onnx",),
    "serve": ("starlette", "uvicorn"),
    "cluster": ("distributed", "pandas"),
    "reinforce": ("torch", "gymnasium"),
}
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


def require(extra: str, what: str) -> None:
    """Refuse work whose libraries are not installed."""
    if not all(map(find_spec, EXTRAS[extra])):
        raise OptionError(
            "{what} an extra. In hanka's source folder, run: pip install '.[{extra}]'",
            what=term(what), extra=extra,
        )  # fmt: skip
