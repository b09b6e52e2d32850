"""Which families a search tries. The plan depends on the table's shape, never on the clock."""

from collections.abc import Mapping
from dataclasses import dataclass

from hanka.learners import FAMILIES
from hanka.learners.boosting import Boosting
from hanka.learners.family import Dataset, Family

EFFORTS = ("fast", "standard")
SMALL = 5_000  # Rows below which a second, smoother kind of boosting earns its time.


@dataclass(frozen=True)
class Plan:
    """Families by the name that each has in the blend, and the number of folds."""

    families: dict[str, Family]
    folds: int

    @property
    def contrasts(self) -> bool:
        """Whether to add columns. A model that is meant to be read keeps to the user's own."""
        return not any(family.textbook for family in self.families.values())

    @property
    def textbook(self) -> bool:
        """Whether the model is to be one classical learner, and nothing else."""
        return len(self.families) == 1 and not self.contrasts


def portfolio(data: Dataset, learners: Mapping[str, Family], effort: str) -> Plan:
    """Plan a search over `learners`, or over the default portfolio if there are none."""
    folds = 3 if effort == "fast" else 5
    if learners:
        return Plan(dict(learners), folds)
    if effort == "fast":
        return Plan({"splines": FAMILIES["splines"], "boosting": Boosting(pace=2)}, folds)
    families = {name: FAMILIES[name] for name in ("kernel", "splines", "boosting", "forest")}
    if len(data) >= SMALL:
        families["boosting"] = Boosting(pace=0.7)
    elif data.y.shape[1] <= 6:
        families["smooth boosting"] = Boosting(random_cuts=True, pace=1.5)
    return Plan(families, folds)
