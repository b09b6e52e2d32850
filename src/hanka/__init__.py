"""Learn from labelled examples, and tell the truth about how the result will do on new ones."""

from typing import TYPE_CHECKING

from hanka import forking  # noqa: F401  It must be there before any fork.
from hanka.display import HTMLRepr
from hanka.imports import late

if TYPE_CHECKING:
    from hanka.classic.best_rule import Choice, best_rule
    from hanka.classic.one_hot import OneHotClassifier
    from hanka.classic.polyfit import PolynomialFit, polyfit
    from hanka.classic.separable import Separation, separable
    from hanka.classic.sweep import Sweep, sweep
    from hanka.diagnosis.diagnosis import Diagnosis
    from hanka.diagnosis.generator import Generator
    from hanka.errors import HankaError, HankaWarning
    from hanka.evaluation.assessment import Assessment
    from hanka.evaluation.bound import Bound
    from hanka.exporters.export import export
    from hanka.forecasting.forecaster import Forecaster
    from hanka.learners.rules import Rules
    from hanka.losses import inverse_softmax, softmax
    from hanka.model.model import Model
    from hanka.model.persistence import load
    from hanka.reinforcement.dqn import DQN
    from hanka.report.page import write_report
    from hanka.unsupervised.autoencoder import Autoencoder
    from hanka.unsupervised.base import Figure
    from hanka.unsupervised.clusters import Clusters
    from hanka.unsupervised.gan import GAN
    from hanka.unsupervised.masked_lm import MaskedLM
    from hanka.workflows.compare import Comparison, compare
    from hanka.workflows.diagnose import diagnose
    from hanka.workflows.estimators import Classifier, Regressor
    from hanka.workflows.fit import fit
    from hanka.workflows.fit_batches import fit_batches
    from hanka.workflows.plan import Labels, plan
    from hanka.workflows.read import read
    from hanka.workflows.suggest import suggest

__version__ = "0.1.0"
__all__ = [
    "DQN", "GAN", "Assessment", "Autoencoder", "Bound", "Choice", "Classifier", "Clusters",
    "Comparison", "Diagnosis", "Figure", "Forecaster", "Generator", "HankaError", "HankaWarning",
    "Labels", "MaskedLM", "Model", "OneHotClassifier", "PolynomialFit", "Regressor", "Rules",
    "Separation", "Sweep", "best_rule", "compare", "diagnose", "export", "fit", "fit_batches",
    "inverse_softmax", "load", "plan", "polyfit", "read", "separable", "softmax", "suggest",
    "sweep", "write_report",
]  # fmt: skip

_HOMES = {
    "classic.best_rule": ["Choice", "best_rule"],
    "classic.one_hot": ["OneHotClassifier"],
    "classic.polyfit": ["PolynomialFit", "polyfit"],
    "classic.separable": ["Separation", "separable"],
    "classic.sweep": ["Sweep", "sweep"],
    "diagnosis.diagnosis": ["Diagnosis"],
    "diagnosis.generator": ["Generator"],
    "errors": ["HankaError", "HankaWarning"],
    "evaluation.assessment": ["Assessment"],
    "evaluation.bound": ["Bound"],
    "exporters.export": ["export"],
    "forecasting.forecaster": ["Forecaster"],
    "learners.rules": ["Rules"],
    "losses": ["inverse_softmax", "softmax"],
    "model.model": ["Model"],
    "model.persistence": ["load"],
    "reinforcement.dqn": ["DQN"],
    "report.page": ["write_report"],
    "unsupervised.autoencoder": ["Autoencoder"],
    "unsupervised.base": ["Figure"],
    "unsupervised.clusters": ["Clusters"],
    "unsupervised.gan": ["GAN"],
    "unsupervised.masked_lm": ["MaskedLM"],
    "workflows.compare": ["Comparison", "compare"],
    "workflows.diagnose": ["diagnose"],
    "workflows.estimators": ["Classifier", "Regressor"],
    "workflows.fit": ["fit"],
    "workflows.fit_batches": ["fit_batches"],
    "workflows.plan": ["Labels", "plan"],
    "workflows.read": ["read"],
    "workflows.suggest": ["suggest"],
}

HTMLRepr.renderer = lambda result: late("hanka.report.page").embedded(result)


def __getattr__(name: str) -> object:
    """Import each name when it is first used, so that `import hanka` costs nothing."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(late(f"hanka.{module}"), name)
    raise AttributeError(f"module 'hanka' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
