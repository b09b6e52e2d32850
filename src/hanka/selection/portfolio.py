"""Which families a search tries. The plan depends on the table's shape, never on the clock."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hanka.arrays import Split, Splits
from hanka.data.dataset import Dataset
from hanka.data.splitters import THRIFTY_FROM
from hanka.data.training_set import TrainingSet
from hanka.errors import OptionError
from hanka.features.projections import WIDE, share_a_unit
from hanka.learners.boosting import VAST, Boosting
from hanka.learners.engineered_boosting import SCREENED, EngineeredBoosting
from hanka.learners.estimator import Estimator
from hanka.learners.family import Family
from hanka.learners.forest import Forest
from hanka.learners.kernel import Kernel
from hanka.learners.linear import Ridge
from hanka.learners.log_scale import LogScale, is_skewed
from hanka.learners.network import QuickNetwork
from hanka.learners.partly_additive import PartlyAdditive
from hanka.learners.registry import DEFAULT, Learners, find_families, listed
from hanka.learners.rules import Rules
from hanka.learners.surrogate import LeastSquares
from hanka.losses import Squared
from hanka.options import WITHOUT_PYTORCH, Options
from hanka.selection.stacking import Entry, SingleLearner, Stack
from hanka.tasks.metrics import find_metric

_SECONDS = {"fast": 3, "standard": 8, "best": 30, "named": 120}
SMALL = 5_000  # Rows below which a large network does not earn its time.
_TINY = 400  # Rows below which neither a network nor engineered columns do.
_MANY_OUTPUTS = 100
_FEW_OUTPUTS = 8  # Boosting needs trees for each, so with more it is not run twice.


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
    """For how many rounds to go on, with variations of the families."""
    deal: Callable[[int], list[Split]] | None = None
    """Makes a round's folds, where new ones would test the same rows."""
    semi: tuple[str, ...] = ()
    """Methods that challenge the families with the unlabelled rows."""
    insist: bool = False
    """Whether the best of those is used whatever the evidence."""
    refit: bool = False
    """Whether no model of one fold may stand in for one of all the rows."""
    remembers: bool = False
    """Whether a row that training has may be answered by its labels there."""
    corrects: bool = True
    """Whether a search of several rounds may end with a second layer."""
    lightens: bool = False
    """Whether a little accuracy may go, for a much smaller and quicker model."""

    def stack(self, data: Dataset, folds: Splits, entries: list[Entry]) -> Stack:
        """Put together the families that ran."""
        return (SingleLearner if self.textbook and entries else Stack)(data, folds, entries)


def plan_search(training: TrainingSet, options: Options) -> Plan:
    """Plan the search that the user asked for."""
    data, timed = training.dataset, options.time_limit is not None
    plan = portfolio(data, options.learners, options.effort, training.is_tabular)
    families = {
        name: family.bound_to(training) if isinstance(family, Estimator) else family
        for name, family in plan.families.items()
    }
    structure = training.examples.structure
    remembers = plan.remembers and structure.exposures is None
    plan = replace(plan, families=families, refit=structure.times is not None, remembers=remembers)
    if options.effort == "best" and not plan.textbook:
        plan = replace(plan, rounds=40 if timed else 3)
        if options.folds is None and sum(len(test) for _, test in training.folds) == len(data):
            k = 10 if len(data) < 10_000 else 6  # More, so that each model learns from more rows.
            plan = replace(plan, deal=lambda turn: training.folds_of(k, options.seed + 1 + turn))
    is_plain = data.loss.is_basic and data.monotone is None and structure.exposures is None
    if options.methods and not is_plain:
        raise OptionError("--semi does not go with --monotone, --exposure or this metric.")
    if data.unlabelled is None or not is_plain:
        return plan
    insist = bool(options.methods) or not data.unlabelled.unrestricted.all()
    return replace(plan, semi=options.methods or WITHOUT_PYTORCH, insist=insist)


def finite_class(options: Options) -> Rules | None:
    """Give the rules to choose from, if they alone are asked for and their bound applies."""
    family, *_ = find_families(options.learners).values() or [None]
    if not isinstance(family, Rules) or callable(options.metric):
        return None
    independent = options.group is None and options.time is None and options.weight is None
    by_errors = find_metric(options.metric or "error").name == "error" and not options.rule_options
    alone = len(listed(options.learners)) == 1 and not (options.seal or options.tries_unlabelled())
    return family if independent and by_errors and alone and options.test is None else None


def portfolio(data: Dataset, learners: Learners, effort: str, tabular: bool = True) -> Plan:
    """Plan a search over `learners`, or over the default portfolio if there are none.

    Unless it is `tabular`, the table holds nothing but texts and photos.
    """
    named = _adapted(find_families(learners), data)
    if named and DEFAULT not in listed(learners):
        classical = any(family.textbook for family in named.values())
        return Plan(named, not classical, classical and len(named) == 1)
    families = _for_columns(data, effort) if tabular else {}
    if data.inputs.sparse is not None:
        families |= _for_words(data)
    if data.inputs.embedded is not None:
        families["embedding kernel"] = Kernel(view="embedded")
    families = _adapted(families, data)
    if "splines" in families and data.loss.suits_logs and is_skewed(data.y):
        families = _with_logs(families, data)
    remembers = data.loss.is_basic and data.loss.predicts_means and data.monotone is None
    plan = Plan(families | named, tabular, seconds=_SECONDS[effort], remembers=remembers)
    return replace(plan, lightens=effort != "best" and not named)


def _adapted(families: dict[str, Family], data: Dataset) -> dict[str, Family]:
    """Wrap the families that cannot keep to the directions, or take the loss, by themselves."""

    def adapted(family: Family) -> Family:
        fits_means = not (family.needs_classes or family.is_code or family.textbook)
        fits_means |= isinstance(family, Ridge)
        plain = data.with_loss(Squared())
        if data.monotone is not None and fits_means and not family.keeps_directions(plain):
            family = PartlyAdditive(family)
        return family if family.minimises(data) else LeastSquares(family)

    return {name: adapted(family) for name, family in families.items()}


def _for_columns(data: Dataset, effort: str) -> dict[str, Family]:
    if (outputs := data.y.shape[1]) > _MANY_OUTPUTS:  # The others' cost grows with each class.
        return find_families(["network"] if effort == "fast" else ["kernel", "network", "forest"])
    if effort == "fast":
        return find_families(["splines"]) | _quick(data)
    families = find_families(["kernel", "splines", "boosting", "forest", "network"])
    if is_vast := data.size >= VAST and effort != "best":
        del families["network"]  # Its steps would see each row about once.
    if data.size >= SMALL:
        families["boosting"] = Boosting(pace=1 if data.size >= VAST else 0.7)
    else:
        families["boosting"] = Boosting(refit=True)
        families["network"] = QuickNetwork(depth=2, decay=2, dropout=0.2, epochs=15, pieces=6)
    if is_tiny := data.size < _TINY and effort != "best" and data.inputs.sparse is None:
        del families["network"]
    is_wide = (data.inputs.levels == 0).sum() > 2 * SCREENED
    if outputs <= _FEW_OUTPUTS and is_tiny and not is_wide:
        families["smooth boosting"] = Boosting(random_cuts=True, pace=1.5)
    elif outputs <= _FEW_OUTPUTS:
        # Five folds' models are slow to use, and each would lack some groups' means.
        refit = 1_200 <= data.size < THRIFTY_FROM or data.tied_parts is not None
        engineered = EngineeredBoosting(random_cuts=True, pace=2.5 if is_vast else 1.3, refit=refit)
        families[engineered.name] = engineered
    if share_a_unit(data.inputs):
        families["components kernel"] = Kernel(view="components")
    if (data.inputs.levels == 0).sum() >= 6 * WIDE:  # A sample cannot settle a distance in so many.
        del families["kernel"]
    if data.loss.is_noisy:  # No first fold weeds any out, so a large table does without these.
        costly = ("kernel", "forest") if data.size >= SMALL else ()
        families = {name: family for name, family in families.items() if name not in costly}
        families["ridge"] = Ridge()
    return families


def _quick(data: Dataset) -> dict[str, Family]:
    """Choose what joins the splines in a fast search. Alone, engineered columns need many rows."""
    if data.size >= 2_000 and data.y.shape[1] <= _FEW_OUTPUTS:
        return {"engineered_boosting": EngineeredBoosting(pace=2.5, crosses=24, formulas=12)}
    if _TINY <= data.size < 1_000:
        return {
            "boosting": Boosting(pace=2),
            "kernel": Kernel(rounds=2),
            "forest": Forest(trees=10),
        }
    return {"boosting": Boosting(pace=2)}


def _with_logs(families: dict[str, Family], data: Dataset) -> dict[str, Family]:
    """Add splines on the log scale. Boosting moves there, if other trees stay on the plain one."""
    families = families | {"log splines": LogScale(families["splines"])}
    if isinstance(kernel := families.get("kernel"), PartlyAdditive):
        families["kernel"] = LogScale(kernel)
    has_twin = "engineered_boosting" in families or "smooth boosting" in families
    if has_twin and "boosting" in families and np.median(data.y) > data.y.min():
        families["log boosting"] = LogScale(families.pop("boosting"))
    return families


def _for_words(data: Dataset) -> dict[str, Family]:
    by_class = data.loss.for_classes and data.monotone is None
    return find_families(["svm", "counts_bayes"] if by_class else ["ridge"])
