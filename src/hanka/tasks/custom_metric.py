"""A metric that is the user's own function of the truth and the predictions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from hanka.arrays import Array
from hanka.errors import OptionError, first_line
from hanka.tasks.metrics import CUSTOM, METRICS, Metric

Function: TypeAlias = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class _Losses:
    function: Function
    arguments: Callable[[Array, Array], tuple[Array, Array]]

    def __call__(self, truth: Array, p: Array, _: Array) -> Array:
        try:
            found = np.asarray(self.function(*self.arguments(truth, p)), float)
        except Exception as error:
            cause = first_line(error)
            raise OptionError(
                "The metric failed: {kind}: {cause}", kind=type(error).__name__, cause=cause
            ) from error
        if found.shape not in ((), (len(p),)) or not ((found >= 0) & (found < np.inf)).all():
            raise OptionError(
                "The metric should give a finite loss of 0 or more: one for each row, or one for "
                "them all. To allow for a gain, add a constant."
            )
        return found


def custom_metric(
    function: Function, task: str, arguments: Callable[[Array, Array], tuple[Array, Array]]
) -> Metric:
    """Wrap a function, which gets truth and predictions as `arguments` writes them."""
    return replace(METRICS[CUSTOM], task=task, losses=_Losses(function, arguments))


def require_loss(metric: Metric, truth: Array, perfect: Array) -> None:
    """Refuse a score, of which more is better."""
    wrong = np.random.default_rng(0).permutation(perfect)
    best, worse = (metric.losses(truth, p, np.ones(len(p))).mean() for p in (perfect, wrong))
    if best > worse:
        raise OptionError(
            "The metric rises as predictions improve. Give a loss, such as 1 less it."
        )
