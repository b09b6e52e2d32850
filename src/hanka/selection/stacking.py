"""Choose each family's setting and weight from its held-out scores."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import scipy

from hanka.arrays import Array, Rows, Splits
from hanka.data.dataset import Dataset
from hanka.learners.bounded_newton import fit_weights
from hanka.learners.family import Family, Path, Predictor, Setting
from hanka.losses import Loss, SquaredHinge, decide
from hanka.runner.threads import Runner
from hanka.selection.blend_weights import fit_cautiously, fit_evenly, fit_temperature

_TUNED_ROWS = 5_000
_CELLS = 200_000  # Scores of one member that are ample for fitting a handful of weights.


@dataclass(frozen=True)
class Entry:
    """A family that ran, and its held-out scores."""

    name: str
    family: Family
    path: Path
    most_rows: float = math.inf
    """The size of the sample that it learns from, if it cannot afford the table."""
    variation_of: str | None = None
    """If it is one of many that came after the standard search, the family that it varies."""
    predictors: list[Predictor] = field(default_factory=list)
    """Its part of the model, once that has been made."""
    totals: list[Array] = field(default_factory=list, init=False)
    """Its total loss on each fold at each setting, once a stack has worked that out."""

    def final(
        self, data: Dataset, setting: Setting, runner: Runner, refit: bool
    ) -> list[Predictor]:
        """Make its part of the model. With `refit`, the folds' models will not do."""
        if self.predictors:
            return list(self.predictors)
        if self.path.fitted and not refit:
            return self.path.fitted(setting)
        if self.path.refit:
            return [self.path.refit(setting)]
        rows = np.arange(len(data))
        return [runner.fit(self.family, data, rows, setting, self.most_rows)]

    def of_fold(
        self, data: Dataset, folds: Splits, i: int, setting: Setting, runner: Runner
    ) -> list[Predictor]:
        """Make a model that has not seen one fold's test rows."""
        if self.path.fitted:
            return [self.path.fitted(setting)[i]]
        return [runner.fit(self.family, data, folds[i][0], setting, self.most_rows)]

    def losses(self, data: Dataset, rows: Rows, z: Array) -> Array:
        """Judge its own scores, which need not be log odds."""
        y = data.y[rows]
        if self.family.output == "margins":
            return np.asarray(decide(z) != decide(y))
        return self._loss(data).value(y, z)

    def centre(self, data: Dataset) -> Array:
        """Find what it would score a row of which it knew nothing."""
        loss = SquaredHinge() if self.family.output == "margins" else self._loss(data)
        return loss.constant(data.y, data.weights)

    def _loss(self, data: Dataset) -> Loss:
        return data.loss.of_means if self.family.output == "means" else data.loss


@dataclass(frozen=True)
class Stack:
    """The blend of some entries: the constant guess, plus weighted departures from it.

    With no weight on anything it is the constant guess, so noise is shrunk towards that.
    """

    data: Dataset
    folds: Splits
    entries: list[Entry]
    start: Array | None = field(default=None, repr=False)
    """Weights from which to search."""

    @cached_property
    def rows(self) -> Rows:
        """The rows that were held out, fold by fold."""
        return np.concatenate([test for _, test in self.folds])

    @property
    def settings(self) -> list[Setting]:
        """Each entry's best setting."""
        picks = zip(self.entries, self._solution[0], strict=True)
        return [entry.path.settings[i] for entry, i in picks]

    @property
    def weights(self) -> Array:
        """Each entry's weight."""
        return self._solution[1][: len(self.entries)]

    @property
    def offset(self) -> Array:
        """What to add to the weighted sum of the entries' own scores."""
        shift = self._solution[1][len(self.entries) :].sum() * self._intercept
        return np.asarray(self._constant + shift - self.weights @ self._centres)

    @cached_property
    def shares(self) -> Array:
        """Each entry's part of the spread in the blend's scores."""
        Z = self._departures(self._solution[0], self._sample(range(len(self.folds))))
        spread = self.weights * Z[: len(self.entries)].std(axis=1).mean(axis=1)
        return np.asarray(spread / (spread.sum() or 1))

    @cached_property
    def risk(self) -> float:
        """The blend's mean held-out loss, a little flattered by its own selection."""
        return float(self.data.risk(self.rows, self.scores))

    @property
    def scores(self) -> Array:
        """The blend's scores for `rows`, flattered in the same way."""
        return self._scores(*self._solution, np.arange(len(self.rows)))

    def without(self, *out: int) -> "Stack":
        """Leave some entries out."""
        if not out:
            return self
        entries = [entry for i, entry in enumerate(self.entries) if i not in out]
        return Stack(self.data, self.folds, entries, np.delete(self._solution[1], out))

    def joined_by(self, more: list[Entry]) -> "Stack":
        """Give the blend more entries to choose from."""
        return replace(self, entries=self.entries + more, start=None)

    def held_out(self, i: int) -> Array:
        """Give an entry's scores for `rows`, at its best setting."""
        return np.concatenate([z[self._solution[0][i]] for z in self.entries[i].path.scores])

    def cross_fitted(self) -> Array:
        """Score each fold with settings and weights chosen on the others, so none is flattered."""
        folds = range(len(self.folds))
        if len(folds) == 1:  # Its two halves stand in for folds.
            train, test = self.folds[0]
            if len(test) < 2:
                return np.tile(self._constant, (len(test), 1))
            halves = [(train, half) for half in np.array_split(test, 2)]
            halve = partial(np.array_split, indices_or_sections=2, axis=1)
            cut = (replace(e.path, scores=halve(e.path.scores[0])) for e in self.entries)
            entries = [replace(e, path=path) for e, path in zip(self.entries, cut, strict=True)]
            return replace(self, folds=halves, entries=entries, start=None).cross_fitted()
        solutions = (self._solve([g for g in folds if g != f], self._solution[1]) for f in folds)
        rows = (np.flatnonzero(self.fold == f) for f in folds)
        return np.concatenate([self._scores(*s, at) for s, at in zip(solutions, rows, strict=True)])

    @cached_property
    def _solution(self) -> tuple[list[int], Array]:
        return self._solve(range(len(self.folds)), self.start)

    def _solve(self, folds: Sequence[int], start: Array | None) -> tuple[list[int], Array]:
        picks = [int(totals[folds].sum(axis=0).argmin()) for totals in self._totals]
        if not picks:
            return picks, np.zeros(0)
        data, at = self.data, self._sample(folds)
        y, weights = data.y[self.rows[at]], data.weights[self.rows[at]]
        return picks, self._fit(self._departures(picks, at), y, weights, start)

    def _fit(self, Z: Array, y: Array, weights: Array, start: Array | None) -> Array:
        loss, free = self.data.loss, len(Z) - len(self.entries)
        start = None if start is None else start[: len(Z)]  # An intercept may have gone.
        trusted = np.array([e.variation_of is None for e in self.entries])
        weights = weights * loss.precisions(Z[: len(trusted)])
        if trusted.all() and loss.is_noisy:
            return fit_evenly(Z, y, weights, loss, self._constant, free)
        if trusted.all():
            return fit_weights(Z, y, weights, loss, self._constant, free, start)
        return fit_cautiously(Z, y, weights, loss, self._constant, free, trusted)

    def _scores(self, picks: list[int], weights: Array, at: Rows) -> Array:
        return np.asarray(self._constant + np.tensordot(weights, self._departures(picks, at), 1))

    def _departures(self, picks: list[int], at: Rows) -> Array:
        """Stack each entry's scores less its centre, and then any intercept."""
        chosen = zip(self.entries, picks, self._centres, strict=True)
        parts = [np.concatenate([z[i] for z in e.path.scores])[at] - mid for e, i, mid in chosen]
        if parts and self._has_intercept:
            parts.append(np.broadcast_to(self._intercept, parts[0].shape))
        return np.array(parts, np.float32).reshape(len(parts), len(at), len(self._constant))

    @property
    def _has_intercept(self) -> bool:
        has_medians = any(entry.family.output == "medians" for entry in self.entries)
        return self.data.loss.needs_intercept or has_medians

    @property
    def _intercept(self) -> Array:
        """What one more weight multiplies, which may be negative."""
        return self.data.loss.intercept(self._constant)

    def _sample(self, folds: Sequence[int]) -> Rows:
        at = np.flatnonzero(np.isin(self.fold, folds))
        most = max(_CELLS // len(self._constant), 4_000)
        return at if len(at) <= most else np.sort(np.random.default_rng(0).permutation(at)[:most])

    @cached_property
    def fold(self) -> Array:
        """The fold of each of `rows`."""
        return np.repeat(np.arange(len(self.folds)), [len(test) for _, test in self.folds])

    @cached_property
    def _constant(self) -> Array:
        return self.data.loss.constant(self.data.y, self.data.weights)

    @cached_property
    def _centres(self) -> Array:
        centres = [entry.centre(self.data) for entry in self.entries]
        return np.reshape(centres, (len(centres), len(self._constant)))

    @cached_property
    def _totals(self) -> list[Array]:
        """Each entry's total loss, in shape (folds, settings)."""
        data = self.data
        for entry in (entry for entry in self.entries if not entry.totals):
            folds = zip((test for _, test in self.folds), entry.path.scores, strict=True)
            entry.totals[:] = (entry.losses(data, t, z) @ data.weights[t] for t, z in folds)
        return [np.array(entry.totals) for entry in self.entries]


@dataclass(frozen=True)
class TunedStack(Stack):
    """A blend whose weights then go on to minimise any function, by Nelder and Mead's method."""

    cost: Callable[[Rows, Array], float] = field(kw_only=True)
    """Takes rows of the data, and scores for them."""

    def _solve(self, folds: Sequence[int], start: Array | None) -> tuple[list[int], Array]:
        picks, weights = super()._solve(folds, start)
        at = self._sample(folds)
        Z = self._departures(picks, at := at[:: len(at) // _TUNED_ROWS + 1])

        def cost(v: Array) -> float:
            return self.cost(self.rows[at], self._constant + np.tensordot(v, Z, 1))

        simplex = np.vstack([weights, weights + 0.15 * np.eye(len(weights))])
        limits = [(0, None)] * len(self.entries) + [(None, None)]
        more = {"initial_simplex": simplex, "maxfev": 40 * len(weights)}
        found = scipy.optimize.minimize(
            cost, weights, (), "Nelder-Mead", bounds=limits, options=more
        )
        return picks, found.x

    @property
    def _has_intercept(self) -> bool:
        return True


class SingleLearner(Stack):
    """One entry as a textbook has it, but for a temperature that changes no decision."""

    @cached_property
    def shares(self) -> Array:
        return np.ones(1)

    def joined_by(self, more: list[Entry]) -> Stack:
        return replace(self, entries=more, start=None)

    def _fit(self, Z: Array, y: Array, weights: Array, start: Array | None) -> Array:
        calibrated = self.entries[0].family.calibrated
        return np.array([1 if calibrated else fit_temperature(Z[0], y, weights, self.data.loss)])

    @property
    def _has_intercept(self) -> bool:
        return False

    @cached_property
    def _constant(self) -> Array:
        return np.zeros(self.data.y.shape[1])

    @cached_property
    def _centres(self) -> Array:
        return self._constant[None] + self.entries[0].family.neutral(self.data)
