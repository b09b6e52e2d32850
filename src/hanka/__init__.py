"""Learn from labelled examples, and tell the truth about how the result will do on new ones."""

from typing import TYPE_CHECKING

from hanka.imports import late

if TYPE_CHECKING:
    from hanka.errors import HankaError, HankaWarning
    from hanka.learners.rules import Rules
    from hanka.losses import inverse_softmax, softmax
    from hanka.model.assessment import Assessment
    from hanka.model.bound import Bound
    from hanka.model.model import Model, load
    from hanka.workflows.batches import fit_batches
    from hanka.workflows.best_rule import best_rule
    from hanka.workflows.estimators import Classifier, Regressor
    from hanka.workflows.fit import fit
    from hanka.workflows.one_hot import OneHotClassifier
    from hanka.workflows.polyfit import polyfit
    from hanka.workflows.read import read
    from hanka.workflows.separable import separable
    from hanka.workflows.sweep import sweep

__version__ = "0.1.0"
__all__ = [
    "Assessment", "Bound", "Classifier", "HankaError", "HankaWarning", "Model", "OneHotClassifier",
    "Regressor", "Rules", "best_rule", "fit", "fit_batches", "inverse_softmax", "load", "polyfit",
    "read", "separable", "softmax", "sweep",
]  # fmt: skip

_HOMES = {
    "errors": ["HankaError", "HankaWarning"],
    "learners.rules": ["Rules"],
    "losses": ["inverse_softmax", "softmax"],
    "model.assessment": ["Assessment"],
    "model.bound": ["Bound"],
    "model.model": ["Model", "load"],
    "workflows.batches": ["fit_batches"],
    "workflows.best_rule": ["best_rule"],
    "workflows.estimators": ["Classifier", "Regressor"],
    "workflows.fit": ["fit"],
    "workflows.one_hot": ["OneHotClassifier"],
    "workflows.polyfit": ["polyfit"],
    "workflows.read": ["read"],
    "workflows.separable": ["separable"],
    "workflows.sweep": ["sweep"],
}


def __getattr__(name: str) -> object:
    """Import each name when it is first used, so that `import hanka` costs nothing."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(late(f"hanka.{module}"), name)
    raise AttributeError(f"module 'hanka' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
