"""How like real rows some made ones are, how useful, and how close to those that trained."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from hanka.errors import HankaError, quote
from hanka.evaluation.assessment import Assessment
from hanka.evaluation.bound import interval
from hanka.features.projections import space
from hanka.features.table_encoder import TableEncoder
from hanka.imports import late
from hanka.io.source import open_table
from hanka.messages import message, term
from hanka.model.model import Model
from hanka.schema.inference import infer_columns
from hanka.table.raw import distinct_names, fold
from hanka.tasks.metrics import CLASSIFICATION, METRICS
from hanka.theory.bounds import clopper_pearson
from hanka.unsupervised.base import Figure
from hanka.workflows.fit import fit

MOST_ROWS = 10_000


@dataclass(frozen=True)
class SyntheticMetrics:
    """Tests of made rows, by hanka's own quick models."""

    roles: dict[str, str]
    confidence: float = 0.95
    n_jobs: int | None = None

    def figures(
        self, made: pl.DataFrame, real: pl.DataFrame, train: pl.DataFrame | None, target: str
    ) -> tuple[Figure, ...]:
        """Run each test that the table allows. `real` rows did not train the generator."""
        found = [self.detection(made, real)]
        with suppress(HankaError):  # Such as a table of one column, or a target of dates.
            found.append(self.usefulness(made, real, train, target))
        return (*found, *([] if train is None else [self.closeness(made, real, train)]))

    def detection(self, made: pl.DataFrame, real: pl.DataFrame) -> Figure:
        """Measure how well a classifier tells them apart. At 0.5 it cannot."""
        n, name = min(len(made), len(real)), distinct_names([*made.columns, "is real"])[-1]
        jumbled = pl.DataFrame([cells.shuffle(seed) for seed, cells in enumerate(real[:n])])

        def told(rows: pl.DataFrame) -> Assessment:
            both = pl.concat([rows[:n], real[:n]], how="vertical_relaxed")
            is_real = pl.Series(name, np.arange(2 * n) >= n)
            return self._fit(both.with_columns(is_real), name).assessment

        ours, theirs = told(made), told(jumbled)
        low, high = self._interval(ours, "1-auc")
        return Figure(
            metric="AUC of telling made rows from real", estimate=ours.metrics["auc"],
            lower=1 - high, upper=1 - low, confidence=self.confidence, n=ours.bound.n,
            baseline=theirs.metrics["auc"], baseline_is="columns shuffled apart",
            beats_baseline=1 - low < theirs.metrics["auc"],
        )  # fmt: skip

    def usefulness(
        self, made: pl.DataFrame, real: pl.DataFrame, train: pl.DataFrame | None, target: str
    ) -> Figure:
        """Measure on real rows a model that learned from made ones."""
        target = next(name for name in self.roles if fold(name) == fold(target))
        task = CLASSIFICATION if self.roles[target] == "category" else None
        model = self._fit(made, target, task)
        found, metric = model.evaluate(real), model.bound.metric
        baseline, baseline_is = found.baseline, "the constant guess"
        if train is not None:
            rival = self._fit(train[:MOST_ROWS], target, model.task)
            baseline, baseline_is = rival.evaluate(real).bound.estimate, "trained on real rows"
        low, high = self._interval(found, metric)
        label = term(METRICS[metric].label)
        return Figure(
            metric=message("unlabelled.useful", metric=label, target=quote(target)),
            estimate=found.bound.estimate, lower=low, upper=high, confidence=self.confidence,
            n=found.bound.n, baseline=baseline, baseline_is=baseline_is,
            beats_baseline=high < baseline,
        )  # fmt: skip

    def closeness(self, made: pl.DataFrame, real: pl.DataFrame, train: pl.DataFrame) -> Figure:
        """Count the rows nearer to a training row than 95% of real new rows are."""
        tables = [open_table(frame, {}) for frame in (train, real[:2_000], made[:2_000])]
        found = infer_columns(tables[0], train.columns, self.roles)[0]
        columns: list[Any] = [column for column in found if hasattr(column, "role")]
        inputs = list(map(TableEncoder(columns).transform, tables))
        known, *others = map(space(inputs[0]), inputs)
        search = late("sklearn.neighbors").NearestNeighbors(n_neighbors=1, algorithm="brute")
        theirs, ours = (search.fit(known).kneighbors(rows)[0].round(2) for rows in others)
        limit, n, delta = np.quantile(theirs, 0.05), len(ours), (1 - self.confidence) / 2
        near, usual = int((ours <= limit).sum()), float((theirs <= limit).mean())
        upper = clopper_pearson(near, n, delta)
        return Figure(
            metric="share of made rows very near a training row", estimate=near / n,
            lower=1 - clopper_pearson(n - near, n, delta), upper=upper, confidence=self.confidence,
            n=n, baseline=usual, baseline_is="real new rows", beats_baseline=upper < usual,
        )  # fmt: skip

    def _fit(self, rows: pl.DataFrame, target: str, task: str | None = None) -> Model:
        roles = {name: role for name, role in self.roles.items() if name != target}
        return fit(
            rows, target, task=task, roles=roles, effort="fast", seal=False, independent=True,
            n_jobs=self.n_jobs,
        )  # fmt: skip

    def _interval(self, found: Assessment, metric: str) -> tuple[float, float]:
        if found.held_out is None:
            return 0, found.bound.upper
        return interval(METRICS[metric], found.held_out, self.confidence)
