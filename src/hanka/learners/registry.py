"""Every family that can be asked for by name."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from hanka.errors import check_choice
from hanka.learners.bayesian import Bayesian
from hanka.learners.boosting import Boosting
from hanka.learners.engineered_boosting import EngineeredBoosting
from hanka.learners.estimator import Estimator
from hanka.learners.family import Family
from hanka.learners.forest import Forest
from hanka.learners.id3 import ID3
from hanka.learners.kernel import Kernel
from hanka.learners.knn import Neighbours
from hanka.learners.linear import Additive, LogisticRegression, Ridge
from hanka.learners.mlp import MultilayerPerceptron
from hanka.learners.naive_bayes import NaiveBayes
from hanka.learners.network import QuickNetwork
from hanka.learners.perceptron import Perceptron
from hanka.learners.polynomial import Polynomial
from hanka.learners.rbf_kernel import KernelRidge, KernelSupportVectors
from hanka.learners.rules import Rules
from hanka.learners.svm import SupportVectors

Learners: TypeAlias = str | Family | Sequence[Any] | Any
"""Names, families and scikit-learn estimators: one, several or None."""

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Ridge(), Bayesian(), Polynomial(), LogisticRegression(), Perceptron(), SupportVectors(),
        KernelSupportVectors(), KernelRidge(), NaiveBayes(), Neighbours(), ID3(), Rules(),
        Additive(), Kernel(), Forest(), Boosting(), EngineeredBoosting(), QuickNetwork(),
        MultilayerPerceptron(),
    )
}  # fmt: skip
FAMILIES |= {"averaged_perceptron": Perceptron(averaged=True), "counts_bayes": NaiveBayes("counts")}


DEFAULT = "default"
"""Among learners, it stands for the default portfolio."""


def listed(given: Learners) -> list[Any]:
    """Take one learner, or several, or none."""
    if given is None:
        return []
    return [given] if isinstance(given, str | Family) or hasattr(given, "fit") else list(given)


def find_families(given: Learners) -> dict[str, Family]:
    """Look up learners, but for `DEFAULT`. Estimators of one class get a number each."""
    found: dict[str, Family] = {}
    for name, family in (find_family(one) for one in listed(given) if one != DEFAULT):
        taken = sum(known.name == name for known in found.values()) * family.is_code
        found[f"{name} ({taken + 1})" if taken else name] = family
    return found


def find_family(learner: Any) -> tuple[str, Family]:
    """Look a family up by its name, or name one, or make one of a scikit-learn estimator."""
    if hasattr(learner, "get_params") and not isinstance(learner, type):
        learner = Estimator(learner)
    if isinstance(learner, Family):
        return learner.name, learner
    check_choice("learner", learner, FAMILIES)
    return learner, FAMILIES[learner]
