"""Set a rule's threshold on the sealed rows, or say why they cannot support its claim."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hanka.arrays import Array
from hanka.errors import TooFewRowsError
from hanka.evaluation.bound import upper_limit
from hanka.evaluation.held_out import HeldOut
from hanka.messages import term
from hanka.tasks.decision_rules import NeymanPearsonRule, ThresholdRule
from hanka.theory.thresholds import last_shown, trials_needed

_SHARES = np.arange(1, 101) / 100  # Of the rows, which an abstaining rule may answer.


def calibrate_threshold(
    rule: ThresholdRule, subsets: Sequence[HeldOut], validated: HeldOut, confidence: float
) -> ThresholdRule:
    """Loosen the threshold for as long as every subset of the sealed rows shows the claim.

    `validated` has the cross-validated predictions, which say where to look.
    """
    groups, sealed = subsets[-1].structure.groups, subsets[-1].units
    if isinstance(rule, NeymanPearsonRule):
        scores = subsets[0].predicted[subsets[0].truth != rule.positive, rule.positive]
        thresholds = np.unique(just_above(scores))[::-1]
        stakes = 1.0 * (np.arange(len(thresholds)) == 0)  # False alarms only grow along them.
    else:
        thresholds, rates = _answering(validated)
        stakes = _stakes(rates, rule.limit, sealed)

    def shows(i: int, delta: float) -> bool:
        metric = replace(rule, threshold=thresholds[i]).headline
        assert metric
        return all(upper_limit(metric, rows, delta) <= rule.limit for rows in subsets)

    if (last := last_shown(shows, (stakes * (1 - confidence)).tolist())) is not None:
        return replace(rule, threshold=float(thresholds[last]))
    delta = (1 - confidence) / 2
    if isinstance(rule, NeymanPearsonRule):
        needed = trials_needed(rule.limit, delta) / np.mean(subsets[0].truth != rule.positive)
    elif not len(within := np.flatnonzero((rates < 0.95 * rule.limit) & (_SHARES >= 0.05))):
        raise TooFewRowsError(
            "The model cannot keep within {limit}%: on the rows that it is surest of, it errs on "
            "{rate}. More sealed rows would not help. It needs better columns, more rows to learn "
            "from, or a higher limit.",
            limit=f"{100 * rule.limit:g}", rate=f"{rates[_SHARES >= 0.05].min():.1%}",
        )  # fmt: skip
    else:
        needed = min(trials_needed(rule.limit, delta, rates[i]) / _SHARES[i] for i in within)
    raise TooFewRowsError(
        "The {sealed} distinct sealed {units} do not show a limit of {limit}%. About {needed} "
        "would: label more rows, give a larger --seal, or raise the limit.",
        sealed=sealed, units=term("rows" if groups is None else "groups"),
        limit=f"{100 * rule.limit:g}", needed=f"{max(needed, 1.5 * sealed):,.0f}",
    )  # fmt: skip


def just_above(p: Array) -> Array:
    """Raise probabilities past their rounding, so that rows that tie fall on one side together."""
    return np.asarray(p * 1.0001 / (1 + 0.0001 * p))


def _answering(validated: HeldOut) -> tuple[Array, Array]:
    """Find the threshold that answers each of `_SHARES` of the rows, and the error rate then."""
    rows = validated.take(np.argsort(-validated.predicted.max(axis=1), kind="stable"))
    sure, wrong = rows.predicted.max(axis=1), rows.predicted.argmax(axis=1) != rows.truth
    last = np.ceil(_SHARES * len(sure)).astype(np.intp).clip(1, len(sure)) - 1
    return np.append(1 - just_above(1 - sure[last[:-1]]), 0), np.cumsum(wrong)[last] / (last + 1)


def _stakes(rates: Array, limit: float, sealed: int) -> Array:
    """Stake most on the threshold likeliest to be shown. The strictest leave too few rows."""
    # On this scale a rate's standard error is 1 / (2 √n), whatever the rate.
    margins = np.sqrt(_SHARES) * (np.sqrt(limit) - np.sqrt(rates + 0.5 / (_SHARES * sealed + 1)))
    best = int(margins.argmax())
    furthest = max([best, *np.flatnonzero(margins > 0)])
    return np.bincount([best // 2, best, (best + furthest) // 2], [0.2, 0.6, 0.2], len(_SHARES))
