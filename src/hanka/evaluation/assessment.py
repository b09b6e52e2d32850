"""How a model does on held-out rows: its bound, its baseline, and what repeats do to them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from hanka.arrays import Array, Rows, among
from hanka.data.duplicates import Duplicates
from hanka.errors import count
from hanka.evaluation.bound import Bound, HeldOut, beats, bound
from hanka.evaluation.importance import FeatureImportance
from hanka.evaluation.slices import Slice
from hanka.tasks.decision_rules import ABSTAIN, RejectRule, Rule
from hanka.tasks.metrics import METRICS, Metric, MetricName, usual_metrics

ENOUGH_TWIN_FREE = 100
MOST_PROBABLE = Rule()


@dataclass(frozen=True)
class Notice:
    """Something that the user should know."""

    kind: str
    """One of reading, labels, repeats, leak, group, chance, time, learner, drift or diagnosis."""
    message: str


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """A model's results on rows that it did not train on.

    Attributes
    ----------
    bound : Bound
        The headline: the chosen metric, and its upper limit on new data.
    baseline : float
        The same metric for the best constant guess.
    metrics : dict
        The usual metrics, as measured.
    beats_baseline : bool
        Whether the model is better than the constant guess by more than chance.
    other_bounds : tuple of Bound
        Where rows have twins in training, the smaller bounds that the headline passed over.
    notices : tuple of Notice
    rates : tuple of Bound
        With a `positive` class, its false alarms and its misses. Recall is one less the misses.
    slices : tuple of Slice
        The results for each value of the columns in `by`.
    importance : tuple of FeatureImportance
        If it was asked for, what each column is worth, the most important first.
    """

    bound: Bound
    baseline: float
    metrics: dict[MetricName, float]
    beats_baseline: bool
    other_bounds: tuple[Bound, ...] = ()
    notices: tuple[Notice, ...] = ()
    rates: tuple[Bound, ...] = ()
    slices: tuple[Slice, ...] = ()
    importance: tuple[FeatureImportance, ...] = ()
    held_out: HeldOut | None = field(default=None, compare=False, repr=False)
    rule: Rule = field(default=MOST_PROBABLE, compare=False, repr=False)
    """The predictions that were judged, and how. A model file does not keep them here."""

    @property
    def caveat(self) -> str:
        """What `unless` has narrowed the claim by."""
        return "".join(self.bound.assumes.partition("but not")[1:])

    def noting(self, *notices: Notice) -> "Assessment":
        """Add notices."""
        return replace(self, notices=self.notices + notices)

    def with_worse_rates(self, other: "Assessment") -> "Assessment":
        """Take each of the rates from whichever of two readings bounds it higher."""
        pairs = zip(self.rates, other.rates, strict=True)
        return replace(self, rates=tuple(max(pair, key=lambda b: b.upper) for pair in pairs))

    def with_verdict(self) -> "Assessment":
        """Say so if the model is of no use."""
        message = "Nothing beat the constant guess by more than chance could."
        return self if self.beats_baseline else self.noting(Notice("chance", message))

    def _repr_html_(self) -> str:
        from hanka.report.page import embedded

        return embedded(self)

    def unless(self, caveat: str) -> "Assessment":
        """Narrow what the bound claims."""
        if not caveat or self.bound.assumes.endswith(caveat):
            return self
        bound, *rates = (
            replace(b, assumes=f"{b.assumes}, {caveat}") for b in (self.bound, *self.rates)
        )
        return replace(self, bound=bound, rates=tuple(rates))


def assess(
    metric: Metric,
    held_out: HeldOut,
    constant: Array,
    confidence: float,
    rule: Rule = MOST_PROBABLE,
) -> Assessment:
    """Judge predictions beside the `constant` one, by a rule's own metric if it has one."""
    metric = rule.headline or metric
    guess = replace(held_out, predicted=np.broadcast_to(constant, held_out.predicted.shape))
    usual = usual_metrics(metric.task, len(constant))
    metrics = {m.name: held_out.estimate(m) for m in usual if m.name != "mse"}
    if "1-auc" in metrics:
        metrics["auc"] = 1 - metrics.pop("1-auc")
    if metric.task == "regression":
        spread = guess.estimate(usual[0])
        metrics["r2"] = 1 - (metrics["rmse"] / spread) ** 2 if spread else 0.0
    elif isinstance(rule, RejectRule):
        del metrics["error"]
        metrics["answered"] = float(np.mean(rule.decide(held_out.predicted) != ABSTAIN))
    else:
        metrics["error"] = held_out.estimate(rule.error)

    baseline = guess.estimate(metric)
    if metric.among:  # A threshold means nothing to a constant, so it names its likeliest class.
        same_rows = np.flatnonzero(metric.among(held_out.truth, held_out.predicted))
        baseline = guess.take(same_rows).estimate(METRICS["error"])
    # With a rare class, a useful model may have the constant's error rate but better odds.
    rivals = [usual[1]] if metric.among else [metric, usual[1]][: 1 + (metric.name == "error")]
    return Assessment(
        bound=bound(metric, held_out, confidence),
        baseline=baseline,
        metrics=metrics,
        held_out=held_out,
        rule=rule,
        beats_baseline=any(beats(m, held_out, guess, 0.99) for m in rivals),
        rates=tuple(bound(m, held_out, confidence) for m in rule.rates),
    )


def free_of_twins(repeats: Duplicates, trained: Array, grouped: bool) -> Rows:
    """Find the held-out rows whose inputs are not among the `trained`, and are no mere copies."""
    free = np.flatnonzero(~among(repeats.inputs, trained))
    return free if repeats.natural or grouped else free[among(free, repeats.distinct()[0])]


def assess_with_twins(
    judge: Callable[[HeldOut], Assessment],
    held_out: HeldOut,
    repeats: Duplicates,
    trained: Array,
    fallback: Assessment,
) -> Assessment:
    """Judge rows of which some may have the same inputs as a training row, by the worse reading.

    `repeats` describes the held-out rows, and `trained` holds the hashes of the training inputs.
    If too few rows are free of twins, and twins are not natural, `fallback` speaks for them.
    """
    everything, twins = judge(held_out), among(repeats.inputs, trained)
    free = free_of_twins(repeats, trained, held_out.structure.groups is not None)
    if len(free) == len(twins):
        return everything

    rows = count(len(twins), f"{held_out.source} row")
    said = f"Of {rows}, {twins.sum():,} have the same inputs as a training row"
    if copies := len(twins) - twins.sum() - len(free):
        said += f" and {copies:,} repeat one another"
    if len(free) >= min(ENOUGH_TWIN_FREE, len(twins) / 2) or (
        len(free) >= 30 and held_out.source == "new"
    ):
        rival, basis = judge(held_out.take(free)), f"the other {len(free):,}"
    elif repeats.natural:
        return everything.noting(Notice("repeats", f"{said}, as new rows will."))
    else:
        rival, basis = (
            replace(fallback, notices=(), other_bounds=()),
            "distinct rows held out in training",
        )
    worse, better = sorted([everything, rival], key=lambda found: -found.bound.upper)
    outcome = (
        f"The bound is that of {basis}, which is larger."
        if worse is rival
        else f"The bound also covers {basis}."
    )
    return replace(worse.with_worse_rates(better), other_bounds=(better.bound,)).noting(
        Notice("repeats", f"{said}. {outcome}")
    )
