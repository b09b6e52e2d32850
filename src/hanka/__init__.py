"""Learn from labelled examples, and tell the truth about how the result will do on new ones."""

from typing import TYPE_CHECKING

from hanka.imports import late

if TYPE_CHECKING:
    from hanka.diagnosis.diagnosis import Diagnosis
    from hanka.diagnosis.truth import Generator
    from hanka.errors import HankaError, HankaWarning
    from hanka.learners.rules import Rules
    from hanka.losses import inverse_softmax, softmax
    from hanka.model.assessment import Assessment
    from hanka.model.bound import Bound
    from hanka.model.model import Model
    from hanka.model.saved import load
    from hanka.report.page import write_report
    from hanka.unsupervised.autoencoder import Autoencoder
    from hanka.unsupervised.clusters import Clusters
    from hanka.unsupervised.dqn import DQN
    from hanka.unsupervised.gan import GAN
    from hanka.unsupervised.masked import MaskedLM
    from hanka.workflows.batches import fit_batches
    from hanka.workflows.best_rule import best_rule
    from hanka.workflows.compare import compare
    from hanka.workflows.diagnose import diagnose
    from hanka.workflows.estimators import Classifier, Regressor
    from hanka.workflows.fit import fit
    from hanka.workflows.one_hot import OneHotClassifier
    from hanka.workflows.plan import plan
    from hanka.workflows.polyfit import polyfit
    from hanka.workflows.read import read
    from hanka.workflows.separable import separable
    from hanka.workflows.suggest import suggest
    from hanka.workflows.sweep import sweep

__version__ = "0.1.0"
__all__ = [
    "DQN", "GAN", "Assessment", "Autoencoder", "Bound", "Classifier", "Clusters", "Diagnosis",
    "Generator", "HankaError", "HankaWarning", "MaskedLM", "Model", "OneHotClassifier", "Regressor",
    "Rules", "best_rule", "compare", "diagnose", "fit", "fit_batches", "inverse_softmax", "load",
    "plan", "polyfit", "read", "separable", "softmax", "suggest", "sweep", "write_report",
]  # fmt: skip

_HOMES = {
    "diagnosis.diagnosis": ["Diagnosis"],
    "diagnosis.truth": ["Generator"],
    "errors": ["HankaError", "HankaWarning"],
    "learners.rules": ["Rules"],
    "losses": ["inverse_softmax", "softmax"],
    "model.assessment": ["Assessment"],
    "model.bound": ["Bound"],
    "model.model": ["Model"],
    "model.saved": ["load"],
    "unsupervised.autoencoder": ["Autoencoder"],
    "unsupervised.clusters": ["Clusters"],
    "unsupervised.dqn": ["DQN"],
    "unsupervised.gan": ["GAN"],
    "unsupervised.masked": ["MaskedLM"],
    "report.page": ["write_report"],
    "workflows.batches": ["fit_batches"],
    "workflows.best_rule": ["best_rule"],
    "workflows.compare": ["compare"],
    "workflows.diagnose": ["diagnose"],
    "workflows.estimators": ["Classifier", "Regressor"],
    "workflows.fit": ["fit"],
    "workflows.one_hot": ["OneHotClassifier"],
    "workflows.plan": ["plan"],
    "workflows.polyfit": ["polyfit"],
    "workflows.read": ["read"],
    "workflows.separable": ["separable"],
    "workflows.suggest": ["suggest"],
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
