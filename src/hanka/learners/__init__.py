"""Families of learners, one to a file, and the predictors that they leave behind."""

from hanka.learners.boosting import Boosting
from hanka.learners.family import Family
from hanka.learners.forest import Forest
from hanka.learners.kernel import Kernel
from hanka.learners.linear import Additive, LogisticRegression, Ridge

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (Ridge(), LogisticRegression(), Additive(), Kernel(), Forest(), Boosting())
}
