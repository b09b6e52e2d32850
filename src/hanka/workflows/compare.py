"""The best of many columns of predictions, with a bound that holds after choosing it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Unpack

import numpy as np
import polars as pl
import scipy

from hanka.arrays import Array
from hanka.data.examples import examples
from hanka.errors import ColumnError, OptionError, as_names, quote, some
from hanka.evaluation.assessment import Notice
from hanka.evaluation.bound import Bound, HeldOut, Kind, bound, check_confidence, kind_of
from hanka.io.source import Source, open_table
from hanka.losses import one_hot
from hanka.schema import roles
from hanka.schema.schema import Design
from hanka.schema.target import ClassTarget, Target, infer_target
from hanka.table.raw import RawTable, Reading
from hanka.tasks.metrics import Metric, choose_metric, find_metric
from hanka.theory import bounds

_HELD_CELLS = 10_000_000  # Predictions that are kept, and not read again.


@dataclass(frozen=True)
class Gain:
    """How much lower the best's mean loss is than that of `over`, and the least that it may be."""

    over: str
    loss: str
    estimate: float
    lower: float
    kind: str


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    best : str
    bound : Bound
        On the best's loss. It allows for having chosen among `tried` candidates.
    losses : dict
        Each candidate's, least first.
    tied : list of str
        The others that these rows cannot show to be worse.
    gain : Gain or None
    """

    best: str
    bound: Bound
    tried: int
    losses: dict[str, float]
    tied: list[str]
    gain: Gain | None
    notices: tuple[Notice, ...]


def compare(
    data: Source,
    truth: str,
    *,
    against: str | None = None,
    tried: int = 0,
    ignore: str | Sequence[str] | None = None,
    task: str | None = None,
    metric: str | None = None,
    group: str | None = None,
    confidence: float = 0.95,
    **reading: Unpack[Reading],
) -> Comparison:
    """Choose among columns that were made without seeing these rows' `truth`.

    Parameters
    ----------
    data : path or table
        Each other column holds a candidate's labels or numbers, or for two classes, its score for
        the one that sorts last. A blank or unknown label is a mistake.
    against : str, optional
        The candidate over which to measure the best's gain.
    tried : int
        How many more candidates were tried on these rows and are not in the table.
    ignore, task, metric, group, confidence, **reading
        As for `hanka.fit`.

    Examples
    --------
    >>> sheet = {"y": list("abab") * 25, "old": list("aaab") * 25, "new": list("abab") * 25}
    >>> found = compare(sheet, "y", against="old")
    >>> found.best, round(found.bound.upper, 3), found.gain.estimate
    ('new', 0.036, 0.25)
    """
    check_confidence(confidence)
    if not 0 <= tried <= 1e12:
        raise OptionError(f"tried should be from 0 to 1e12, not {quote(tried)}.")
    table = open_table(data, reading, [truth])
    design, truth = Design.infer(table, group, None, None), table.column(truth).name
    table, structure, notices = examples(table, [truth], design)
    target, _ = infer_target(table, [truth], task or (metric and find_metric(metric).task))
    outputs = len(target.labels) if isinstance(target, ClassTarget) else 1
    scorer = choose_metric(metric, target.task, outputs)
    others = {truth, *design.names, *(table.column(name).name for name in as_names(ignore))}
    names = [name for name in table.frame.columns if name not in others]
    labels = target.parse(table)

    @lru_cache(_HELD_CELLS // (len(table) * outputs))
    def held_out(name: str) -> HeldOut | None:
        predicted = _predictions(table, name, target, labels, scorer)
        return None if predicted is None else HeldOut(labels, predicted, structure, "new")

    losses = {name: rows.estimate(scorer) for name in names if (rows := held_out(name))}
    if skipped := [name for name in names if name not in losses]:
        message = f"Passed over {some(skipped)}: not predictions of {quote(truth)}, or with gaps."
        hint = " Scores that are not probabilities need --metric auc."
        notices.append(Notice("reading", message + hint * isinstance(target, ClassTarget)))
    if not losses:
        why = f" {notices[-1].message}" if skipped else ""
        raise ColumnError(f"No column holds predictions of {quote(truth)}.{why}")
    losses = dict(sorted(losses.items(), key=lambda item: item[1]))
    best, *rest = losses
    count = len(names) + tried
    delta, winner = (1 - confidence) / count, held_out(best)
    assert winner
    least, weights = winner.losses(scorer)

    def excess(name: str) -> Array:
        if not (rows := held_out(name)):
            raise ColumnError(f"Column {quote(name)} does not hold predictions of {quote(truth)}.")
        return np.asarray(rows.losses(scorer)[0] - least)

    gain = None
    if against is not None:
        against = table.column(against).name
        gain = _gain(against, excess(against), weights, scorer, kind_of(scorer, winner), delta)
    found = bound(scorer, winner, 1 - delta)
    found = replace(
        found, confidence=confidence, assumes=f"{found.assumes}, after choosing among {count:,}"
    )
    tied = [name for name in rest if not _is_worse(excess(name), weights, delta)]
    return Comparison(
        best=best,
        bound=found,
        tried=count,
        losses=losses,
        tied=tied,
        gain=gain,
        notices=tuple(notices),
    )


def _gain(
    against: str, gaps: Array, weights: Array, metric: Metric, kind: Kind, delta: float
) -> Gain:
    """Bound from below how much less the winner loses than another."""
    if kind == "guaranteed":
        lower = 1 - 2 * bounds.betting((1 - gaps) / 2, delta)
    else:
        lower = -bounds.student(-gaps, weights, delta)
    loss = "mean squared error" if metric.name == "rmse" else metric.label
    return Gain(against, loss, float(np.average(gaps, weights=weights)), lower, kind)


def _predictions(
    table: RawTable, name: str, target: Target, labels: Array, metric: Metric
) -> Array | None:
    """Read a column as numbers or as probabilities, if it can be a candidate."""
    cells = table.column(name)
    if isinstance(target, ClassTarget):
        codes, k = replace(target, name=name).parse(table), len(target.labels)
        if (codes >= 0).sum() > (len(cells) - cells.null_count()) / 2:
            # An answer that is no class goes to a wrong one, and so counts as a mistake.
            return one_hot(np.where(codes < 0, (labels + 1) % k, codes), k)
    parsed = roles.guess(cells, table).parsed if cells.dtype != pl.Null else None
    if parsed is None or np.isnan(values := parsed.values).any():
        return None
    if not isinstance(target, ClassTarget):
        return values[:, None]
    usable = metric.name == "1-auc" or (values.min() >= 0 and values.max() <= 1)
    return np.column_stack([1 - values, values]) if usable and len(target.labels) == 2 else None


def _is_worse(gaps: Array, weights: Array, delta: float) -> bool:
    """Use the exact sign test where every gap is one mistake, and else Student's."""
    if np.isin(gaps, (-1, 0, 1)).all():
        return bool(scipy.special.bdtr((gaps < 0).sum(), (gaps != 0).sum(), 0.5) < delta)
    return bounds.student(-gaps, weights, delta) < 0
