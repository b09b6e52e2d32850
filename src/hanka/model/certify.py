"""Set a rule's threshold on the sealed rows, or say why they cannot support its claim."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hanka.arrays import Array
from hanka.errors import TooFewRowsError
from hanka.model.bound import HeldOut, bound
from hanka.model.rule import Alarm, Cautious, Limited
from hanka.theory.thresholds import last_shown, trials_needed

_STEPS = 100  # Thresholds that an abstaining rule may have.


def certify(
    rule: Limited, readings: Sequence[HeldOut], validated: Array, confidence: float
) -> Limited:
    """Loosen the threshold for as long as every reading of the sealed rows shows the claim.

    `validated` has a row for each cross-validated prediction: its probability, and if it was wrong.
    """
    if isinstance(rule, Alarm):
        scores = readings[0].predicted[readings[0].truth != rule.positive, rule.positive]
        thresholds = np.unique(just_above(scores))[::-1]
        stakes = 1.0 * (np.arange(len(thresholds)) == 0)  # False alarms only grow along them.
    else:
        thresholds, stakes = _thresholds_to_answer(validated, rule.limit, len(readings[-1].truth))

    def shows(i: int, delta: float) -> bool:
        metric = replace(rule, threshold=thresholds[i]).headline
        assert metric
        return all(bound(metric, rows, 1 - delta).upper <= rule.limit for rows in readings)

    if (last := last_shown(shows, (stakes * (1 - confidence)).tolist())) is None:
        likeliest = replace(rule, threshold=thresholds[stakes.argmax()])
        raise TooFewRowsError(_shortfall(likeliest, readings, confidence))
    return replace(rule, threshold=float(thresholds[last]))


def just_above(p: Array) -> Array:
    """Raise probabilities past their rounding, so that rows that tie fall on one side together."""
    return np.asarray(p * 1.0001 / (1 + 0.0001 * p))


def _thresholds_to_answer(validated: Array, limit: float, sealed: int) -> tuple[Array, Array]:
    """List thresholds from strict to loose, and stake most on the one likeliest to be shown.

    The strictest leave too few rows to show anything, so the tests cannot simply start there.
    """
    sure, wrong = validated[np.argsort(-validated[:, 0], kind="stable")].T
    shares = np.arange(1, _STEPS + 1) / _STEPS
    last = np.ceil(shares * len(sure)).astype(np.intp).clip(1, len(sure)) - 1
    rates = np.cumsum(wrong)[last] / (last + 1)
    # On this scale a rate's standard error is 1 / (2 √n), whatever the rate.
    margins = (np.sqrt(limit) - np.sqrt(rates + 0.5 / (shares * sealed))) * np.sqrt(shares)
    best = int(margins.argmax())
    furthest = max([best, *np.flatnonzero(margins > 0)])
    stakes = np.bincount([best // 2, best, (best + furthest) // 2], [0.2, 0.6, 0.2], _STEPS)
    return np.append(1 - just_above(1 - sure[last[:-1]]), 0), stakes


def _shortfall(rule: Limited, readings: Sequence[HeldOut], confidence: float) -> str:
    assert rule.headline
    found = max((bound(rule.headline, r, confidence) for r in readings), key=lambda b: b.upper)
    limit, rate = f"{100 * rule.limit:g}%", found.estimate if found.n else 0.0
    measured = f"On the {found.n:,} sealed {found.unit} that "
    if isinstance(rule, Cautious):
        measured += f"the model is surest of, it errs on {rate:.1%}"
    else:
        measured += "are distinct and not positive, no threshold shows it"
    if rate >= rule.limit:
        return (
            f"The model cannot keep within {limit}. {measured}. More rows to test on would not "
            f"change that: it needs better columns, more rows to learn from, or a higher limit."
        )
    needed = max(trials_needed(rule.limit, (1 - confidence) / 2, rate), round(1.2 * found.n))
    return (
        f"The rows cannot support a limit of {limit}. {measured}. About {needed:,} would show it: "
        f"bring {needed / max(found.n, 1):.1f} times the rows, seal more, or raise the limit."
    )
