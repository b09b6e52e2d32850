"""Learn from labelled examples, and tell the truth about how the result will do on new ones."""

from typing import TYPE_CHECKING

from hanka.imports import late

if TYPE_CHECKING:
    from hanka.errors import HankaError, HankaWarning
    from hanka.model.assessment import Assessment
    from hanka.model.bound import Bound
    from hanka.model.model import Model, load
    from hanka.workflows.estimators import Classifier, Regressor
    from hanka.workflows.fit import fit
    from hanka.workflows.read import read

__version__ = "0.1.0"
__all__ = [
    "Assessment", "Bound", "Classifier", "HankaError", "HankaWarning", "Model", "Regressor",
    "fit", "load", "read",
]  # fmt: skip

_HOMES = {
    "errors": ["HankaError", "HankaWarning"],
    "model.assessment": ["Assessment"],
    "model.bound": ["Bound"],
    "model.model": ["Model", "load"],
    "workflows.estimators": ["Classifier", "Regressor"],
    "workflows.fit": ["fit"],
    "workflows.read": ["read"],
}


def __getattr__(name: str) -> object:
    """Import each name when it is first used, so that `import hanka` costs nothing."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(late(f"hanka.{module}"), name)
    raise AttributeError(f"module 'hanka' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
