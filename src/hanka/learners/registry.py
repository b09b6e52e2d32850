"""Every family that can be asked for by name."""

from collections.abc import Sequence
from typing import TypeAlias

from hanka.errors import check_choice
from hanka.learners.bayesian import Bayesian
from hanka.learners.boosting import Boosting
from hanka.learners.engineered_boosting import EngineeredBoosting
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

Learners: TypeAlias = str | Family | Sequence[str | Family] | None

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


def find_families(given: Learners) -> dict[str, Family]:
    """Take one family or name of one, or several, or none."""
    return dict(map(find_family, [given] if isinstance(given, str | Family) else given or []))


def find_family(learner: str | Family) -> tuple[str, Family]:
    """Look a family up by its name, or name one."""
    if isinstance(learner, Family):
        return learner.name, learner
    check_choice("learner", learner, FAMILIES)
    return learner, FAMILIES[learner]
