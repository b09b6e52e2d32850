"""Which families a search tries. The plan depends on the table's shape, never on the clock."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from hanka.arrays import Split
from hanka.data.dataset import Dataset
from hanka.features.projections import WIDE, share_a_unit
from hanka.learners.boosting import VAST, Boosting
from hanka.learners.family import Family
from hanka.learners.kernel import Kernel
from hanka.learners.registry import FAMILIES

EFFORTS = ("fast", "standard", "best")
_SECONDS = {"fast": 3, "standard": 8, "best": 30, "named": 120}
SMALL = 5_000  # Rows below which a second, smoother kind of boosting earns its time.


@dataclass(frozen=True)
class Plan:
    """Families by the name that each has in the blend."""

    families: dict[str, Family]

    contrasts: bool
    """Whether to add columns. A model that is meant to be read keeps to the user's own."""
    textbook: bool = False
    """Whether the model is to be one classical learner, and nothing else."""
    seconds: float = _SECONDS["named"]
    """About how long one fit to a large table may take, before it is given a sample instead."""
    rounds: int = 0
    """For how many rounds to go on, with variations of the families in `varied`."""
    varied: dict[str, Family] = field(default_factory=dict)
    deal: Callable[[int], list[Split]] | None = None
    """Makes a round's folds, where new ones would test the same rows."""
    semi: tuple[str, ...] = ()
    """Methods that challenge the families with the unlabelled rows."""
    insist: bool = False
    """Whether the best of those is used whatever the evidence."""


def portfolio(
    data: Dataset, learners: Mapping[str, Family], effort: str, tabular: bool = True
) -> Plan:
    """Plan a search over `learners`, or over the default portfolio if there are none.

    Unless it is `tabular`, the table holds nothing but texts and photos.
    """
    if learners:
        classical = any(family.textbook for family in learners.values())
        return Plan(dict(learners), not classical, classical and len(learners) == 1)
    families = _for_columns(data, effort) if tabular else {}
    if data.inputs.sparse is not None:
        families |= _for_words(data)
    if data.inputs.embedded is not None:
        families["embedding kernel"] = Kernel(view="embedded")
    return Plan(families, contrasts=tabular, seconds=_SECONDS[effort])


def extended(plan: Plan, named: bool, timed: bool) -> Plan:
    """Go on from a plan for a few rounds, or for as many as a time limit allows."""
    varied = {name: f for name, f in plan.families.items() if name != "smooth boosting"}
    if plan.contrasts and not named:
        varied["mlp"] = FAMILIES["mlp"]
    return plan if plan.textbook else replace(plan, rounds=40 if timed else 3, varied=varied)


def _for_columns(data: Dataset, effort: str) -> dict[str, Family]:
    if effort == "fast":
        return {"splines": FAMILIES["splines"], "boosting": Boosting(pace=2)}
    families = {name: FAMILIES[name] for name in ("kernel", "splines", "boosting", "forest")}
    if data.size >= SMALL:
        families["boosting"] = Boosting(pace=1 if data.size >= VAST else 0.7)
    elif data.y.shape[1] <= 6:
        families["smooth boosting"] = Boosting(random_cuts=True, pace=1.5)
    if share_a_unit(data.inputs):
        families["components kernel"] = Kernel(view="components")
    if (data.inputs.levels == 0).sum() >= 6 * WIDE:  # A sample cannot settle a distance in so many.
        del families["kernel"]
    return families


def _for_words(data: Dataset) -> dict[str, Family]:
    names = ["svm", "counts_bayes"] if data.loss.for_classes else ["ridge"]
    return {name: FAMILIES[name] for name in names}
