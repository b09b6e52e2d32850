"""Which task it is: by the options, or else by the labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.errors import ColumnError, OptionError, check_choice, quote
from hanka.messages import Notice, message, term
from hanka.options import Options
from hanka.schema import roles
from hanka.schema.target import ClassTarget, Target, infer_classes, infer_numbers
from hanka.table.names import is_named
from hanka.table.raw import RawTable
from hanka.tasks.classification import Classification
from hanka.tasks.decision_rules import MOST_PROBABLE, Rule
from hanka.tasks.metrics import CLASSIFICATION, REGRESSION, find_metric
from hanka.tasks.regression import Regression
from hanka.tasks.task import Chosen, Task

TASKS: dict[str, type[Task]] = {CLASSIFICATION: Classification, REGRESSION: Regression}


def task_of(target: Target, metric: Chosen = None, rule: Rule = MOST_PROBABLE) -> Task:
    """Make the task of predicting a target."""
    if isinstance(target, ClassTarget):
        return Classification.of(target.labels, metric, rule)
    return Regression.of(target.names, metric)


def stated_task(options: Options, targets: int = 1) -> str | None:
    """Name the task if any option settles it, and refuse options that disagree on it."""
    if options.task is not None:
        check_choice("task", options.task, TASKS)
    has_name = not (options.metric is None or callable(options.metric))
    by_metric = find_metric(options.metric).task if has_name else None
    if options.exposure is not None:
        if CLASSIFICATION in (options.task, by_metric) or options.positive or options.rule_options:
            raise OptionError("An exposure is for counts and amounts, not classes.")
        return REGRESSION
    numbers = options.task == REGRESSION or targets > 1
    if options.rule_options or options.positive is not None:
        if numbers:
            raise OptionError("Decision rules are for classes. For numbers, predict --coverage.")
    elif options.candidates is None:
        return options.task or by_metric
    if numbers:
        raise OptionError("Candidates are for classes, not numbers.")
    return CLASSIFICATION


def estimator_task(estimator: Any) -> str | None:
    """Name the task of a scikit-learn estimator."""
    kind = estimator.__sklearn_tags__().estimator_type
    return {"classifier": CLASSIFICATION, "regressor": REGRESSION}.get(kind)


def guess_array_task(y: Array, needs_classes: bool, least_squares: bool) -> str:
    """Take words for classes; and a few integers too, unless the learner is for numbers."""
    if needs_classes or y.dtype.kind not in "iuf":
        return CLASSIFICATION
    few = y.dtype.kind != "f" and y.ndim == 1 and len(np.unique(y)) <= min(20, len(y) / 2)
    return CLASSIFICATION if few and not least_squares else REGRESSION


def infer_target(
    table: RawTable, names: Sequence[str], task: str | None, also: pl.Series | None = None
) -> tuple[Target, list[Notice]]:
    """Describe the target from labelled rows, with notices of classes that are merged or rare.

    `also` has more mentions of classes, from sets of candidates.
    """
    if len(names) > 1:
        if task == CLASSIFICATION:
            raise OptionError(
                "Several targets must all be numbers. Fit one model for each set of classes."
            )
        return infer_numbers(table, names, "there are several targets"), []
    cells = table.column(names[0])
    task, reason = (task, "as asked") if task else _guess_task(cells, table)
    if task == REGRESSION:
        return infer_numbers(table, names, reason), []
    if also is not None and len(also):
        cells = pl.concat([cells.cast(pl.String), also])
    return infer_classes(cells, table, reason)


def why_task(target: Target) -> str:
    """Name a target's task, and say why it is that."""
    code = "reason.asked" if target.reason == "as asked" else "reason.since"
    return message(code, task=term(task_of(target).name), reason=term(target.reason))


def _guess_task(cells: pl.Series, table: RawTable) -> tuple[str, str]:
    found = roles.guess(cells, table, timestamps_too=False)
    if found.role == "date":
        raise ColumnError(
            "The target {column} holds dates. Predict a number of days instead, or give --task "
            "classification.",
            column=quote(cells.name),
        )
    if found.parsed is None:
        distinct = cells.n_unique()
        if distinct > max(20, len(cells) / 2):
            raise ColumnError(
                "The target {column} has {distinct} different values in {n} rows, such as {cell}: "
                "too many to be classes, and not numbers. Choose another column, or give --task "
                "classification.",
                column=quote(cells.name), distinct=distinct, n=len(cells), cell=quote(cells[0]),
            )  # fmt: skip
        declared = cells.name in table.categories and cells.dtype.is_numeric()
        return CLASSIFICATION, "it is categorical" if declared else "the values are not numbers"
    values, counts = np.unique(found.amounts, return_counts=True)
    if len(values) <= 2:
        return CLASSIFICATION, "there are only two values"
    if (values != np.round(values)).any():
        return REGRESSION, "the values are numbers with fractions"
    if len(values) <= min(10, len(cells) / 2) and np.ptp(values) <= 2 * len(values):
        return CLASSIFICATION, message("reason.few", n=len(values))
    if len(values) <= min(20, len(cells) / 10) and _are_class_codes(cells.name, values, counts):
        return CLASSIFICATION, message("reason.codes", n=len(values))
    return REGRESSION, message("reason.many", n=len(values))


def _are_class_codes(name: str, values: Array, counts: Array) -> bool:
    """Tell 200, 301 and 404 from steps such as 0, 25 and 100, and from the tail of a count."""
    if is_named(name, "code", "id"):
        return True
    steps = np.diff(values).astype(np.int64)
    is_scale = np.gcd.reduce(steps) > 1 or (np.median(steps) == 1 and values[0] <= 1)
    return not (is_scale or is_named(name, "quantity")) and counts.min() >= 3 and values[0] >= 0
