"""The best of many columns of predictions, with a bound that holds after choosing it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Unpack

import numpy as np

from hanka.arrays import Array
from hanka.audit.audit import audit_losses, one_row_each
from hanka.data.encoded import Encoded, Predictions
from hanka.data.examples import PICKED, PICKED_ROW, read_examples
from hanka.errors import ColumnError, OptionError, quote, some
from hanka.evaluation.assessment import assess
from hanka.evaluation.bound import Bound, Kind
from hanka.evaluation.held_out import HeldOut
from hanka.io.source import Source
from hanka.messages import Notice, joined, notice, term
from hanka.options import Options
from hanka.table.raw import Reading
from hanka.tasks.inference import infer_target, stated_task, task_of
from hanka.tasks.metrics import require_usual
from hanka.tasks.task import Task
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
    independent: bool = False,
    confidence: float = 0.95,
    **reading: Unpack[Reading],
) -> Comparison:
    """Choose among columns that were made without seeing these rows' `truth`.

    Parameters
    ----------
    truth : str
        The column of right answers.
    data : path or table
        Each other column holds a candidate's labels or numbers, or for two classes, its score for
        the one that sorts last. A blank or unknown label is a mistake.
    against : str, optional
        The candidate over which to measure the best's gain.
    tried : int
        How many more candidates were tried on these rows and are not in the table.
    ignore, task, metric, group, independent, confidence, **reading
        As for `hanka.fit`.

    Examples
    --------
    >>> sheet = {"y": list("abab") * 25, "old": list("aaab") * 25, "new": list("abab") * 25}
    >>> found = compare(sheet, "y", against="old")
    >>> found.best, round(found.bound.upper, 3), found.gain.estimate
    ('new', 0.036, 0.25)
    """
    options = Options.among(locals())
    require_usual(metric, "compare")
    if not 0 <= tried <= 1e12:
        raise OptionError("tried should be from 0 to 1e12, not {tried}.", tried=quote(tried))
    examples = one_row_each(read_examples(data, [truth], options, reading)).for_testing()
    table, [truth], notices = examples.table, examples.targets, list(examples.notices)
    target, _ = infer_target(table, [truth], stated_task(options))
    objective, others = task_of(target, metric), {truth, PICKED, PICKED_ROW, *examples.design.names}
    others.update(table.named(ignore))
    names = [name for name in table.frame.columns if name not in others]
    rows = replace(Encoded.of_arrays(None, target.parse(table)), structure=examples.structure)
    scorer = objective.metric

    @lru_cache(_HELD_CELLS // (len(table) * len(objective.outputs)))
    def held_out(name: str) -> HeldOut | None:
        predicted = objective.read_predictions(table, name, target)
        return None if predicted is None else HeldOut(rows.truth, predicted, rows.structure, "new")

    losses = {name: found.estimate(scorer) for name in names if (found := held_out(name))}
    if skipped := [name for name in names if name not in losses]:
        said = notice("reading.not_predictions", columns=some(skipped), truth=quote(truth))
        ranks = any(metric.binary for metric in objective.metrics)
        notices.append(notice("reading.not_probabilities", said=said.message) if ranks else said)
    if not losses:
        why = [notices[-1].message] if skipped else []
        none = term("No column holds predictions of {truth}.", truth=quote(truth))
        raise ColumnError(joined([none, *why], "space"))
    losses = dict(sorted(losses.items(), key=lambda item: item[1]))
    best, *rest = losses
    count = len(names) + tried
    delta, winner = (1 - confidence) / count, held_out(best)
    assert winner
    own = scorer.losses(rows.truth, winner.predicted, winner.weights)
    tied = audit_losses(replace(examples, notices=()), own, apart=list(losses))
    rows = replace(rows, design=tied.design, structure=tied.structure, notices=tied.notices)
    winner = replace(winner, structure=rows.structure)
    held_out.cache_clear()
    least, weights = winner.losses(scorer)

    def excess(name: str) -> Array:
        if not (other := held_out(name)):
            raise ColumnError(
                "Column {name} does not hold predictions of {truth}.",
                name=quote(name), truth=quote(truth),
            )  # fmt: skip
        return np.asarray(other.losses(scorer)[0] - least)

    predictions = Predictions(rows.noting(*notices), winner.predicted, "new")
    assessment, gain = assess(predictions, objective, None, confidence, tried=count), None
    if against is not None:
        against = table.column(against).name
        gain = _gain(against, excess(against), weights, objective, assessment.bound.kind, delta)
    return Comparison(
        best=best,
        bound=assessment.bound,
        tried=count,
        losses=losses,
        tied=[name for name in rest if not bounds.is_positive(excess(name), weights, delta)],
        gain=gain,
        notices=assessment.notices,
    )


def _gain(against: str, gaps: Array, weights: Array, task: Task, kind: Kind, delta: float) -> Gain:
    """Bound from below how much less the winner loses than another."""
    if kind == "guaranteed":
        lower = 1 - 2 * bounds.betting((1 - gaps) / 2, delta)
    else:
        lower = -bounds.student(-gaps, weights, delta)
    loss = task.metric if task.metric.finish is float else task.squared_metric
    return Gain(against, loss.label, float(np.average(gaps, weights=weights)), lower, kind)
