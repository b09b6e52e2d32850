"""The best of the user's own rules, and a bound that holds after choosing it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.audit.audit import audit_losses
from hanka.data.encoded import Encoded, Predictions
from hanka.errors import HankaError, quote
from hanka.evaluation.assessment import assess
from hanka.evaluation.bound import Bound
from hanka.io.frames import to_frame
from hanka.losses import one_hot
from hanka.table.raw import RawTable
from hanka.tasks.classification import Classification

Function = Callable[[Any], Any]


@dataclass(frozen=True, eq=False)
class Choice:
    """The rule with the fewest mistakes, by `name` or position, and every rule's `errors`.

    Attributes
    ----------
    name : key or int
    predict : callable
        The rule itself.
    bound : Bound
    errors : numpy.ndarray
        The error rate of every rule, in order.
    """

    name: Any
    predict: Function = field(repr=False)
    bound: Bound
    errors: Array = field(repr=False)


def best_rule(
    rules: Mapping[Any, Function] | Sequence[Function], X: Any, y: Any, confidence: float = 0.95
) -> Choice:
    """Choose among functions from `X` to labels, by their error rates on every row.

    The bound is guaranteed if `rules` holds every rule that you might have chosen, written before
    you saw these rows. If the rows of `X` are tied, it is about a new group or later rows.

    Parameters
    ----------
    rules : list or dict of callable
        Each takes `X`, and gives a label for each row.

    Examples
    --------
    >>> x = np.arange(200)
    >>> found = best_rule({t: lambda x, t=t: x >= t for t in (50, 100, 150)}, x, x >= 100)
    >>> found.name, round(found.bound.upper, 4)
    (100, 0.0203)
    """
    named = dict(rules) if isinstance(rules, Mapping) else dict(enumerate(rules))
    if not named or (y := np.asarray(y)).ndim != 1 or not len(y):
        raise HankaError("Give at least one rule, and one label for each row.")
    mistakes = []
    for name, rule in named.items():
        if (given := np.asarray(rule(X))).shape != y.shape:
            raise HankaError(
                "The rule {name} gave shape {found} for {n} labels.",
                name=quote(name), found=given.shape, n=len(y),
            )  # fmt: skip
        mistakes.append(int((given != y).sum()))
    name = list(named)[int(np.argmin(mistakes))]
    rows = Encoded.of_arrays(_as_codes(X, len(y)), np.asarray(_as_codes(y, len(y))))
    wrong = (np.asarray(named[name](X)) != y)[rows.table.places]
    # Only whether a row is right matters, so that is the class that the rule is taken to predict.
    rows, task = replace(rows, truth=np.zeros(len(rows), np.intp)), Classification.of([True, False])
    if (frame := _as_frame(X)) is not None and len(frame) == len(y):
        table = RawTable(frame=frame, reading={}, origin="").take(rows.table.places)
        rows = audit_losses(replace(rows, table=table), wrong.astype(float))
    predictions = Predictions(rows, one_hot(wrong, 2), "training")
    bound = assess(predictions, task, None, confidence, tried=len(named)).bound
    return Choice(name, named[name], bound, np.array(mistakes) / len(y))


def _as_codes(values: Any, n: int) -> Array | None:
    """Write n rows as numbers, so that copies can be told, unless they make no table."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf" and values.shape[:1] == (n,):
        return values.reshape(n, -1).astype(float)
    if (frame := _as_frame(values)) is None or len(frame) != n:
        return None
    return frame.select(pl.all().rank("dense")).to_numpy().astype(float)


def _as_frame(values: Any) -> pl.DataFrame | None:
    flat = isinstance(values, list | tuple) or getattr(values, "ndim", 2) == 1
    try:
        return to_frame({"values": values} if flat or isinstance(values, pl.Series) else values)
    except (HankaError, TypeError, ValueError):
        return None
