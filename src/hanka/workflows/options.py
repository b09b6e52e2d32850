"""The options of `fit`, checked once before any work is done."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral, Real
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeAlias

from hanka import worker
from hanka.errors import OptionError, as_names, check_choice, check_count, quote
from hanka.evaluation.bound import check_confidence
from hanka.features.pretrained import Embedding
from hanka.files import FilePath
from hanka.imports import late
from hanka.io import photos
from hanka.io.source import Source, is_photo_folder
from hanka.learners.family import Family
from hanka.learners.registry import find_family
from hanka.learners.rules import Rules
from hanka.model.persistence import Saved, load
from hanka.runner.threads import Runner, running
from hanka.schema.target import TASKS
from hanka.selection.portfolio import EFFORTS
from hanka.selection.semi_supervised import METHODS, WITHOUT_PYTORCH
from hanka.tasks.decision_options import DecisionOptions
from hanka.tasks.metrics import find_metric

if TYPE_CHECKING:
    from hanka.cluster.connection import Cluster

Learners: TypeAlias = str | Family | Sequence[str | Family] | None
Embed: TypeAlias = bool | FilePath | Saved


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
    embed: bool | str | Embedding
    effort: str
    time_limit: float | None = None
    seal: float | bool | None
    confidence: float = 0.95
    seed: int
    n_jobs: int | None
    cluster: "Cluster | None" = None
    roles: Mapping[str, str] = field(default_factory=dict)
    semi: tuple[str, ...] | None = ()
    """The methods for unlabelled rows: None for the default ones."""
    unlabelled: Source = None
    candidates: str | None = None
    by: list[str] = field(default_factory=list)
    claims: DecisionOptions = field(default_factory=DecisionOptions)
    started: float = field(default_factory=monotonic)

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
        if self.effort == "best" and not self.learners:
            worker.require(
                "neural", "Unless --learners names others, the best effort needs PyTorch,"
            )
        check_effort(self.confidence, self.time_limit, self.seed, self.n_jobs)
        usable = self.seal is None or self.seal is True or _within(self.seal, 0, 0.9)
        _check("seal", self.seal, usable, "a share from 0 to 0.9, such as 0.3")

    @contextmanager
    def running(self, timed: bool = False) -> Iterator[Runner]:
        """Lend the cores that were asked for, and any cluster.

        If it is `timed`, the runner heeds Ctrl-C, and stops early enough for the final fits, the
        bound and the file to be within the time limit.
        """
        limit = self.time_limit if timed and self.time_limit else math.inf
        seconds = max(0.7 * limit, 0.97 * limit - 3 if self.effort == "best" else 0)
        kind = (
            partial(late("hanka.cluster.runner").ClusterRunner, self.cluster)
            if self.cluster
            else Runner
        )
        with running(self.n_jobs, self.started + seconds, timed, kind) as runner:
            runner.grace = 0.25 * (limit - seconds) + 0.3 if limit < math.inf else limit
            yield runner

    def has_spent(self, share: float) -> bool:
        """Say whether this share of any time limit has passed."""
        return monotonic() > self.started + share * (self.time_limit or math.inf)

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


def check_effort(confidence: float, limit: float | None, seed: int, jobs: int | None) -> None:
    """Check the options that every kind of learning has."""
    check_confidence(confidence)
    timed = limit is None or _within(limit, 1e-9, math.inf)
    _check("time limit", limit, timed, "a number of seconds above 0")
    check_count("seed", -1 if seed is None else seed, 2**32 - 1, least=0)
    cores = jobs is None or (isinstance(jobs, Integral) and jobs != 0)
    _check("number of jobs", jobs, cores, "1 or more, or -1 for every core")


def as_cluster(given: Any) -> "Cluster | None":
    """Connect to a scheduler's address, or take a Dask client."""
    if given is None:
        return None
    worker.require("cluster", "A cluster needs Dask, which is")
    cluster: Cluster = late("hanka.cluster.connection").Cluster(given)
    return cluster


def as_embedding(given: Embed) -> bool | str | Embedding:
    """Take a pretrained encoder's name, or what one of hanka's own models has learned."""
    if isinstance(given, str | os.PathLike):
        given = os.fspath(given)
        given = load(given) if given.endswith(".hanka") or os.path.isfile(given) else given
    return given.embedding() if isinstance(given, Saved) else given


def as_targets(given: str | Sequence[str] | None, data: Source) -> list[str]:
    """Take the targets' names. A folder of photos has one of its own."""
    return as_names(photos.LABEL if given is None and is_photo_folder(data) else given)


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
