"""What the learners of this package share: options, held-out figures, and the reading of rows."""

import math
import warnings
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar, Unpack

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows
from hanka.data.splitters import splitter_for
from hanka.data.structure import Structure
from hanka.deadline import Deadline
from hanka.errors import ColumnError, HankaError, HankaWarning, check_choice
from hanka.features.inputs import Inputs
from hanka.features.table_encoder import TableEncoder
from hanka.features.validating_encoder import ValidatingEncoder
from hanka.hashing import mix
from hanka.imports import late
from hanka.io.source import Source, open_table
from hanka.messages import joined, message, term
from hanka.model.persistence import TRIAL_ROWS, Saved
from hanka.options import Options
from hanka.runner.threads import Runner, running
from hanka.schema.columns import Column, LeftOut, describe_left_out
from hanka.schema.inference import constant_column, infer_columns, may_be_personal
from hanka.schema.roles import given_roles
from hanka.selection.trials import Progress
from hanka.table.missing import Spellings, including, spellings, with_marks_blank
from hanka.table.raw import RawTable, Reading
from hanka.theory import bounds

T = TypeVar("T")

LEAST_ROWS = 20
_HELD_OUT, _MOST_HELD_OUT = 0.2, 5_000
_MOST_LEVELS = 200
_TRAINING_SHARE = 0.75  # Of a time limit. The rest is for judging.


@dataclass(frozen=True, kw_only=True)
class Figure:
    """A figure on held-out rows or episodes, with a two-sided interval, beside a baseline.

    Attributes
    ----------
    metric : str
    estimate, lower, upper : float
        What was measured, and an interval at the `confidence`.
    n, unit : int, str
        How many rows, texts or episodes it was measured on.
    baseline, baseline_is : float, str
        The same figure for a trivial rival, and what that is.
    beats_baseline : bool
        Whether it is better than that by more than chance.
    """

    metric: str
    estimate: float
    lower: float
    upper: float
    confidence: float
    n: int
    unit: str = "rows"
    kind: str = "approximate"
    baseline: float
    baseline_is: str
    beats_baseline: bool

    @classmethod
    def of_mean(
        cls, metric: str, losses: Array, rival: Array, rival_is: str, confidence: float
    ) -> Self:
        """Compare the mean loss with a rival's on the same units."""
        ones, delta = np.ones(len(losses)), (1 - confidence) / 2
        return cls(
            metric=metric,
            estimate=float(losses.mean()),
            lower=-bounds.student(-losses, ones, delta),
            upper=bounds.bootstrap_t(losses, ones, delta),
            confidence=confidence,
            n=len(losses),
            baseline=float(rival.mean()),
            baseline_is=rival_is,
            beats_baseline=bounds.student(losses - rival, ones, delta) < 0,
        )


@dataclass(kw_only=True, eq=False, repr=False)
class Learner(Saved):
    """Options, and after `fit`, what was learned and how well.

    Attributes
    ----------
    figures : tuple of Figure
        Results on held-out rows or episodes. The first is `bound`.
    notes : tuple of str
    """

    title: ClassVar[str] = term("Learning without labels")
    tables: ClassVar[Mapping[str, str]] = {}
    """The methods that `hanka predict --output` can name. The first is the default."""
    parameters: ClassVar[Sequence[str]] = ("seed", "confidence", "time_limit", "n_jobs", "progress")
    """The fields that are options. The others are learned."""
    seed: int = 0
    confidence: float = 0.95
    time_limit: float | None = field(default=None, compare=False)
    n_jobs: int | None = field(default=None, compare=False)
    progress: Progress | None = field(default=None, compare=False)
    figures: tuple[Figure, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def bound(self) -> Figure:
        """The headline figure."""
        return self._fitted(next(iter(self.figures), None))

    @abstractmethod
    def describe(self) -> list[tuple[str, str]]:
        """Say what was learned, as headings and sentences."""

    def check(self) -> None:
        if not (self.describe() and self.figures and all(f.metric for f in self.figures)):
            raise ValueError("there are no figures")

    def save(self, path: Any) -> None:
        self._fitted(next(iter(self.figures), None))
        super().save(path)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the options, as scikit-learn's estimators do."""
        return {name: getattr(self, name) for name in self.parameters}

    def set_params(self, **options: Any) -> Self:
        """Change some options, for the next `fit`."""
        for name in options:
            check_choice("option", name, self.parameters)
        vars(self).update(options)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return bool(self.figures)

    def __sklearn_tags__(self) -> Any:
        utils = late("sklearn.utils")
        transforms = utils.TransformerTags([]) if hasattr(self, "transform") else None
        return utils.Tags(None, utils.TargetTags(required=False), transformer_tags=transforms)

    def __repr__(self) -> str:
        found = (
            f": {f.metric} {f.estimate:.4g}; {f.baseline_is} {f.baseline:.4g}" for f in self.figures
        )
        return f"<hanka.{type(self).__name__}{next(found, ', not fitted')}>"

    def _fitted(self, part: T | None) -> T:
        if part is None:
            raise HankaError(
                "This {kind} has learned nothing yet. Call fit.", kind=type(self).__name__
            )
        return part

    @contextmanager
    def _running(self) -> Iterator[Runner]:
        self.notes, deadline = (), Deadline(Options.among(vars(self)).time_limit or math.inf)
        with running(self.n_jobs, deadline.share(_TRAINING_SHARE), interruptible=True) as runner:
            runner.progress = self.progress
            yield runner
            if runner.expired:
                self.notes += (term("Stopped early, with the best model so far."),)


@dataclass(frozen=True, kw_only=True)
class UnlabelledSchema:
    """What was made of the training table's columns."""

    origin: str
    rows: int
    held_out: int
    columns: tuple[Column, ...]
    left_out: tuple[LeftOut, ...]
    missing: Spellings = field(default_factory=dict, hash=False)

    @cached_property
    def encoder(self) -> TableEncoder:
        """What turns a table's cells into inputs."""
        return TableEncoder(self.columns)

    def describe(self) -> list[tuple[str, str]]:
        """Say what was read."""
        read = message(
            "unlabelled.read", origin=term(self.origin), n=self.rows, held_out=self.held_out
        )
        used = [
            message("unlabelled.used", n=len(self.columns)),
            *describe_left_out(self.left_out, 6),
        ]
        return [("Read", read), ("Columns", joined(used, "semicolon"))]


@dataclass(kw_only=True, eq=False, repr=False)
class OfTables(Learner):
    """A learner from the rows of a table."""

    takes: ClassVar[Sequence[str]] = ("number", "date", "category")
    parameters: ClassVar = (*Learner.parameters, "ignore", "roles")
    ignore: str | Sequence[str] | None = field(default=None, compare=False)
    roles: Mapping[str, str] | None = field(default=None, compare=False)
    layout: UnlabelledSchema | None = None

    @abstractmethod
    def evaluate(self, data: Source, **reading: Unpack[Reading]) -> tuple[Figure, ...]:
        """Measure `figures` afresh, on new rows.

        Returns
        -------
        tuple of Figure
            The headline first.
        """

    def _trial_rows(self) -> Inputs:
        return self._fitted(self.layout).encoder.blank(TRIAL_ROWS)

    def _split(self, data: Source, reading: Reading) -> tuple[UnlabelledSchema, RawTable, RawTable]:
        """Hold out some rows, and learn what the columns mean from the others."""
        table = with_marks_blank(open_table(data, reading))
        roles = given_roles(table, self.roles, self.ignore)
        if len(table) < LEAST_ROWS:
            raise HankaError(
                "It takes {least_rows} rows to learn from, and there are {n}.",
                least_rows=LEAST_ROWS, n=len(table),
            )  # fmt: skip
        learning, _ = infer_columns(table, table.frame.columns, roles)
        used = [c.name for c in learning if not isinstance(c, LeftOut) and c.role in self.takes]
        train, test = hold_out(table.frame.select(used) if used else table.frame)
        found, notices = infer_columns(table.take(train), table.frame.columns, roles)
        found = [
            c if isinstance(c, LeftOut) or c.role in self.takes else LeftOut(c.name, c.role)
            for c in found
        ]
        for i, column in enumerate(found):  # These models must keep the levels that they write.
            if column.name not in roles and may_be_personal(column, len(train) // 2, _MOST_LEVELS):
                found[i] = LeftOut(column.name, "may be personal; --roles keeps it")
        if all(isinstance(column, LeftOut) for column in found):
            raise ColumnError(
                "{kind} learns from {roles} columns that vary, and {table} has none. Name some "
                "with --roles.",
                kind=type(self).__name__, roles=joined(map(term, self.takes)), table=table.origin,
            )  # fmt: skip
        for i, column in enumerate(found):
            if isinstance(column, LeftOut) and column.reason == "constant":
                cells = table.column(column.name).gather(train)
                found[i] = constant_column(cells, table, roles.get(column.name))
        columns = tuple(c for c in found if not isinstance(c, LeftOut))
        self.notes += (*table.notes, *(notice.message for notice in notices))
        self.layout = UnlabelledSchema(
            origin=table.origin, rows=len(train), held_out=len(test), columns=columns,
            left_out=tuple(c for c in found if isinstance(c, LeftOut)),
            missing=spellings(table.reading),
        )  # fmt: skip
        return self.layout, table.take(train), table.take(test)

    def _read(self, data: Source, reading: Reading) -> tuple[RawTable, Inputs]:
        layout = self._fitted(self.layout)
        names = [column.name for column in layout.columns]
        table = open_table(data, including(reading, layout.missing), names)
        [found] = ValidatingEncoder(layout.columns).read([table])
        return found


def hold_out(frame: pl.DataFrame) -> tuple[Rows, Rows]:
    """Set a fifth of the rows aside, by position. Copies stay together, unless nearly all are."""
    _, first, which = np.unique(frame.hash_rows().to_numpy(), True, True)
    n, together = len(frame), len(first) >= max(LEAST_ROWS, len(frame) / 20)
    groups = mix(first.astype(np.uint64))[which] if together else None
    return splitter_for(n, Structure(groups=groups)).holdout(min(_HELD_OUT, _MOST_HELD_OUT / n))


def new_rows(trained: Array) -> Rows:
    """Find the rows that are not marked as having trained."""
    if (~trained).sum() < 2:
        raise HankaError("Fewer than two of these rows are new to the model. Give others.")
    if trained.any():
        said = message("unlabelled.trained", n=trained.sum())
        warnings.warn(said, HankaWarning, stacklevel=3)
    return np.flatnonzero(~trained)
