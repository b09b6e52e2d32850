"""The options of `fit`, checked once before any work is done."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import TypeAlias

from hanka import worker
from hanka.errors import OptionError, as_names, check_choice, quote
from hanka.learners import find_family
from hanka.learners.family import Family
from hanka.learners.rules import Rules
from hanka.model.bound import check_confidence
from hanka.model.metrics import find_metric
from hanka.selection.gate import METHODS, WITHOUT_PYTORCH
from hanka.selection.portfolio import EFFORTS
from hanka.table import photos
from hanka.table.source import Source, is_folder
from hanka.table.target import TASKS
from hanka.workflows.claims import Claims

Learners: TypeAlias = str | Family | Sequence[str | Family] | None


@dataclass(frozen=True, kw_only=True)
class Options:
    """What a user may ask of `fit`, which describes each option."""

    targets: list[str]
    task: str | None
    group: str | None
    time: str | None
    weight: str | None
    metric: str | None = None
    learners: dict[str, Family]
    embed: bool | str
    effort: str
    time_limit: float | None = None
    seal: float | bool | None
    confidence: float = 0.95
    seed: int
    n_jobs: int | None
    roles: Mapping[str, str] = field(default_factory=dict)
    semi: tuple[str, ...] | None = ()
    """The methods for unlabelled rows: None for the default ones."""
    unlabelled: Source = None
    candidates: str | None = None
    by: list[str] = field(default_factory=list)
    claims: Claims = field(default_factory=Claims)

    def __post_init__(self) -> None:
        if not self.targets:
            raise OptionError("Name the column to predict, with --target.")
        if self.task is not None:
            check_choice("task", self.task, TASKS)
        if self.metric is not None:
            find_metric(self.metric)

        self._check_claims()
        self._check_semi()

        check_choice("effort", self.effort, EFFORTS)
        check_confidence(self.confidence)
        seal, limit, seed, jobs = self.seal, self.time_limit, self.seed, self.n_jobs
        _check(
            "seal",
            seal,
            seal is None or seal is True or _within(seal, 0, 0.9),
            "a share from 0 to 0.9, such as 0.3",
        )
        _check(
            "time limit",
            limit,
            limit is None or _within(limit, 1e-9, math.inf),
            "a number of seconds above 0",
        )
        _check(
            "seed",
            seed,
            isinstance(seed, Integral) and _within(seed, 0, 2**32 - 1),
            "a whole number from 0 to 4294967295",
        )
        _check(
            "number of jobs",
            jobs,
            jobs is None or (isinstance(jobs, Integral) and jobs != 0),
            "1 or more, or -1 for every core",
        )

    @property
    def stated_task(self) -> str | None:
        """The task, if any option settles it."""
        if self.claims.need_classes or self.candidates is not None:
            return "classification"
        return self.task or (self.metric and find_metric(self.metric).task)

    @property
    def insists(self) -> bool:
        """Whether a method for unlabelled rows is to be used, whatever the evidence."""
        return bool(self.semi)

    def tries(self, enough: bool) -> bool:
        """Say whether to try unlabelled rows, given whether there are `enough` to matter."""
        if self.semi is not None:
            return bool(self.semi)
        return (
            self.unlabelled is not None
            or self.candidates is not None
            or (enough and not self.learners)
        )

    def _check_semi(self) -> None:
        for method in self.semi or ():
            check_choice("method", method, [*METHODS, "none"])
            if method not in WITHOUT_PYTORCH:
                worker.require("neural", f"{method} needs PyTorch, which is")
        if self.candidates is not None:
            mark = self.candidates
            _check(
                "mark between candidates",
                mark,
                isinstance(mark, str) and bool(mark.strip()),
                "such as '|'",
            )
            if self.task == "regression" or len(self.targets) > 1:
                raise OptionError("Candidates are for classes, not numbers.")

    def _check_claims(self) -> None:
        claims = self.claims
        if claims.asked and self.metric is not None:
            raise OptionError(f"{claims.asked[0]} sets what is bounded. Leave out --metric.")
        if claims.need_classes and (self.task == "regression" or len(self.targets) > 1):
            raise OptionError("Decision rules are for classes. For numbers, predict --coverage.")
        if claims.limit is not None and self.seal is not None and not self.seal:
            raise OptionError(f"{claims.asked[0]} is shown on sealed rows. Leave out --seal.")

    @property
    def finite_class(self) -> Rules | None:
        """The rules to choose from, if they alone are asked for and their bound applies."""
        family, *others = self.learners.values() or [None]
        independent = self.group is None and self.time is None and self.weight is None
        by_errors = find_metric(self.metric or "error").name == "error" and not self.claims.asked
        applies = independent and by_errors and not (others or self.seal or self.tries(False))
        return family if applies and isinstance(family, Rules) else None


def as_targets(given: str | Sequence[str] | None, data: Source) -> list[str]:
    """Take the targets' names. A folder of photos has one of its own."""
    return as_names(photos.LABEL if given is None and is_folder(data) else given)


def as_methods(given: bool | str | Sequence[str] | None) -> tuple[str, ...] | None:
    """Take the methods for unlabelled rows: by name, none, or None for the default."""
    if given is None or given is True or (names := as_names(given or None)) == ["auto"]:
        return None
    return tuple("pseudo-labels" if n.startswith("pseudo") else n for n in names if n != "none")


def as_roles(roles: Mapping[str, str] | None, ignore: str | Sequence[str] | None) -> dict[str, str]:
    """Add the ignored columns to the roles."""
    return {**(roles or {}), **dict.fromkeys(as_names(ignore), "ignore")}


def as_families(given: Learners) -> dict[str, Family]:
    """Take one family or name of one, or several, or none."""
    return dict(map(find_family, [given] if isinstance(given, str | Family) else given or []))


def _within(value: object, low: float, high: float) -> bool:
    return isinstance(value, Real) and low <= float(value) <= high


def _check(option: str, value: object, holds: bool, should_be: str) -> None:
    if not holds:
        raise OptionError(f"The {option} should be {should_be}, not {quote(value)}.")
