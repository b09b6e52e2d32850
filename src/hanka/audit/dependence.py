"""Find from the inputs what could tie rows together; then ask a probe whether it matters."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeAlias

import numpy as np

from hanka.arrays import Array, Rows, distinct
from hanka.audit import crowding, near_copies, repeats
from hanka.audit.columns import Column, comparable, originals, texts
from hanka.audit.neighbours import is_tangled
from hanka.audit.probe import Effect, LabelProbe, shared_variance
from hanka.data.examples import Examples, ExamplesT
from hanka.data.sealing import at_most_sealed
from hanka.data.splitters import lots_of
from hanka.data.structure import Structure, entity_hashes
from hanka.hashing import mix
from hanka.options import Options
from hanka.schema.schema import Dependence
from hanka.table.raw import RawTable

_MOST_GROUPINGS, _MOST_TIMES = 3, 2
_LEAST_LEFT = 0.1  # The gain that clusters must leave, to be taken for pieces of larger ones.
_LEAST_SEEN = 0.24  # Of the rows, which the seals that might be chosen must leave to the probe.


class TooManyRowsError(Exception):
    """A table has near copies, and more rows than there is time to search."""


@dataclass(frozen=True)
class Tie:
    """One way in which rows might depend on one another."""

    dependence: Dependence
    structure: Structure
    evidence: float = 0
    """How strongly the inputs suggest it."""
    cores: Structure | None = None
    """If its groups are only neighbourhoods, the smaller ones that are surest to be tied."""

    @classmethod
    def read(cls, dependence: Dependence, table: RawTable) -> "Tie | None":
        """Find a tie that lies in a column, if the table has that."""
        if not (dependence.column and table.find(name := dependence.column)):
            return None
        if dependence.kind != "time":
            groups = entity_hashes(table, name, dependence.kind == "prefix")
            return cls(dependence, Structure(groups=groups))
        if not (column := Column.read(table.column(name), table)).is_ordered:
            return None
        return cls(dependence, Structure(times=repeats.moments(column)))

    @property
    def is_time(self) -> bool:
        """Whether it orders the rows, and does not group them."""
        return self.dependence.kind == "time"

    def bind(self, examples: ExamplesT) -> ExamplesT:
        """Give rows this structure."""
        inexact = examples.design.resampled or self.cores is not None
        return replace(
            examples,
            design=replace(examples.design, dependence=self.dependence, resampled=inexact),
            structure=replace(
                examples.structure, groups=self.structure.groups, times=self.structure.times
            ),
            labelled_groups=self.structure.groups,
        )

    def matters(self, effect: Effect) -> bool:
        """Judge its effect. Neighbours are a little alike in any table, so clusters need more."""
        if self.dependence.kind == "copies":
            least = 0.1 if effect.correlation >= 0.75 else 0.3
            return effect.correlation >= 0.5 and effect.gain >= least
        if self.is_time and self.evidence:  # The file is in its order, so more rows will follow.
            return effect.gain >= 0.05
        return effect.gain >= (0.2 if self.dependence.kind == "runs" else 0.15)


Probe: TypeAlias = Callable[[Tie, Rows], Effect]


def tie_in_labels(
    examples: Examples, columns: list[Column], options: Options, most_searched: float = math.inf
) -> Tie | None:
    """Give the tie that most flatters a random split, if any does.

    The probe sees no label that would be sealed, by row or under any grouping that it weighs.
    """
    labels = LabelProbe(examples, comparable(columns) + texts(columns), options)
    seen, ties = np.ones(len(examples), bool), list[Tie]()
    seen[at_most_sealed(examples, options)] = False

    def left_by(tie: Tie) -> Array:
        left = seen.copy()
        if not tie.is_time:  # That gives no guarantee to spend.
            left[at_most_sealed(tie.bind(examples), options)] = False
        return left

    def probe(tie: Tie, rows: Rows) -> Effect:
        rows = _uncopied(tie, columns, rows[left_by(tie)[rows]])
        return labels.effect(tie.dependence, tie.cores or tie.structure, rows)

    for tie in _candidates(examples.table, columns, probe, most_searched):
        if (left := left_by(tie)).mean() >= _LEAST_SEEN or not ties:
            seen, ties = left, [*ties, tie]
    return _strongest(ties, probe, len(examples))


def tie_in_losses(table: RawTable, columns: list[Column], losses: Array) -> Tie | None:
    """Give the tie that most unsteadies a mean of losses, if any does."""

    def probe(tie: Tie, rows: Rows) -> Effect:
        rows = _uncopied(tie, columns, rows)
        return shared_variance(losses[rows], (tie.cores or tie.structure).take(rows))

    return _strongest(_candidates(table, columns, probe, math.inf), probe, len(table))


def _uncopied(tie: Tie, columns: list[Column], rows: Rows) -> Rows:
    """Drop exact copies, which have rules of their own, unless a column says whose they are."""
    if tie.dependence.kind in ("column", "prefix"):
        return rows
    return np.asarray(rows[originals(columns, rows) == rows])


def _strongest(ties: list[Tie], probe: Probe, n: int) -> Tie | None:
    """Of those that leave nearly as much error as any, take the one with the best evidence."""
    found = list[tuple[Tie, float]]()
    for tie in ties:
        # A customer's age or date of joining would only repeat the customer's own effect.
        finer = (other for other, _ in found if other.dependence.column and _nests(other, tie))
        groups = next((other.structure.groups for other in finer), None)
        rows = np.arange(n) if groups is None else np.sort(np.unique(groups, return_index=True)[1])
        if tie.matters(effect := probe(tie, rows)):
            found.append((tie, effect.error))
    if not found:
        return None
    # Clusters and runs also appear along any series, whose date then says more.
    found.sort(key=lambda pair: not pair[0].dependence.column)
    most = max(error for _, error in found)
    chosen = next(tie for tie, error in found if error * (1.2 if tie.is_time else 1.6) >= most)
    for other, _ in found:
        if other.dependence.column and other.is_time != chosen.is_time:
            besides = other.dependence.describe(familiar=False)
            return replace(chosen, dependence=replace(chosen.dependence, besides=besides))
    return chosen


def _candidates(table: RawTable, columns: list[Column], probe: Probe, most: float) -> list[Tie]:
    ties = list[Tie]()
    for tie in sorted(_groupings(table, columns, probe, most), key=lambda tie: -tie.evidence):
        if len(ties) < _MOST_GROUPINGS and not any(_refines(tie, other) for other in ties):
            ties.append(tie)
    for column, times in islice(repeats.times(columns), _MOST_TIMES):
        in_order = abs(repeats.direction(column.values))
        ties.append(Tie(Dependence("time", column.name), Structure(times=times), in_order))
    return ties


def _groupings(table: RawTable, columns: list[Column], probe: Probe, most: float) -> list[Tie]:
    ties = list(_repeating(table, columns))
    if copies := _copies(columns, probe, ties, most):
        ties.append(copies)
    runs = repeats.runs(comparable(columns), len(table))
    if runs is not None and not is_tangled(runs):
        ties.append(Tie(Dependence("runs"), Structure(groups=lots_of(runs)), evidence=2.9))
    return ties


def _repeating(table: RawTable, columns: list[Column]) -> Iterator[Tie]:
    compared = comparable(columns)
    for column in columns:
        prefix = repeats.prefix_of(column, table)
        if not (evidence := repeats.entity_evidence(prefix or column, compared, bool(prefix))):
            continue
        if column.has_fractions:  # Such a number is copied with its row, and is no id.
            groups = mix(column.values.view(np.uint64))
            yield Tie(Dependence("copies"), Structure(groups=groups), evidence)
        elif tie := Tie.read(Dependence("prefix" if prefix else "column", column.name), table):
            yield replace(tie, evidence=evidence)


def _copies(columns: list[Column], probe: Probe, known: list[Tie], most: float) -> Tie | None:
    """Cluster near copies. A large table is searched only if a part of it shows the need."""
    every = np.arange(len(columns[0].values))
    if len(part := near_copies.box(columns, every)) < len(every) and not texts(columns):
        tie = _clustered(near_copies.find_clusters(columns, part))
        if tie and any(_refines(tie, other) for other in known):
            return None
        if not (tie and tie.matters(probe(tie, part))) and not _crowded(columns, part, None, probe):
            return None
        if len(every) > most:
            raise TooManyRowsError
    clusters = near_copies.find_clusters(columns, every)
    tie = _clustered(clusters)
    if not (wider := _crowded(columns, every, clusters, probe)):
        return tie
    if tie and tie.matters(probe(tie, every)):
        return replace(wider, cores=tie.structure)
    return wider if wider.matters(probe(wider, every)) else tie


def _clustered(clusters: Rows | None) -> Tie | None:
    if clusters is None:
        return None
    return Tie(Dependence("copies"), Structure(groups=lots_of(clusters)), evidence=3)


def _crowded(columns: list[Column], rows: Rows, clusters: Rows | None, probe: Probe) -> Tie | None:
    """Widen the clusters to neighbourhoods, if each still errs as the one nearest to it does."""
    measured = crowding.measurements(columns)
    if not (measured and crowding.is_crowded(measured, rows)):
        return None
    if clusters is None:
        clusters = np.arange(len(measured[0].values))
        clusters[rows] = originals(measured, rows)
    cores, wide = crowding.neighbourhoods(measured, rows, clusters)
    if is_tangled(wide[rows]) or not (tie := _clustered(wide)):
        return None
    tie = replace(tie, cores=Structure(groups=lots_of(cores)))
    return tie if probe(tie, rows[clusters[rows] == rows]).gain >= _LEAST_LEFT else None


def _refines(tie: Tie, other: Tie) -> bool:
    """Say whether the other's groups are much the same, or are named and hold this one's."""
    own, groups = (len(distinct(np.asarray(t.structure.groups))) for t in (tie, other))
    return bool(other.dependence.column or groups >= 0.8 * own) and _nests(tie, other)


def _nests(tie: Tie, other: Tie) -> bool:
    """Say whether the rows of one of these groups nearly always share the other's group or time."""
    if (own := tie.structure.groups) is None:
        return False
    keys = np.asarray(other.structure.times if other.is_time else other.structure.groups)
    joined, left = (len(own) - len(distinct(k)) for k in (own, mix(own) ^ keys.view(np.uint64)))
    return left >= 0.95 * joined
