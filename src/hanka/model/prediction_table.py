"""The columns of the table that `predict` writes."""

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.schema.schema import Schema
from hanka.schema.target import ClassTarget
from hanka.table.raw import distinct_names
from hanka.tasks.decision_rules import ABSTAIN, RejectRule, Rule


def predictions(schema: Schema, rule: Rule, predicted: Array) -> list[pl.Series]:
    """Give each target's number; or the class, whether it was withheld, and the probabilities."""
    target = schema.target
    if not isinstance(target, ClassTarget):
        return list(map(pl.Series, target.names, predicted.T))
    withheld = (decided := rule.decide(predicted)) == ABSTAIN
    labels = pl.Series(target.name, target.labels).gather(np.where(withheld, 0, decided))
    return [
        labels.scatter(np.flatnonzero(withheld), None),
        *[pl.Series("abstained", withheld)] * isinstance(rule, RejectRule),
        *map(pl.Series, (f"p({label})" for label in target.labels), predicted.T),
    ]


def covering(schema: Schema, cover: Array) -> list[pl.Series]:
    """Give the ends of each target's interval, or the classes of each set with `|` between."""
    if isinstance(schema.target, ClassTarget):
        sets, which = np.unique(cover, axis=0, return_inverse=True)
        labels = np.array(list(map(str, schema.outputs)), object)
        return [
            pl.Series("set", ["|".join(labels[marked]) for marked in sets], pl.String).gather(
                which
            ),
            pl.Series("set size", cover.sum(axis=1)),
        ]
    alone = len(schema.outputs) == 1
    return [
        pl.Series(end if alone else f"{name} {end}", cover[:, i, j])
        for i, name in enumerate(schema.outputs)
        for j, end in enumerate(("lower", "upper"))
    ]


def reasons(schema: Schema, effects: Array, most: int, in_favour: bool) -> list[pl.Series]:
    """Name each row's strongest columns, each with its effect. One with no effect is no reason."""
    strength, columns = effects if in_favour else abs(effects), []
    for i, best in enumerate(np.argsort(-strength, axis=1, kind="stable").T[:most], 1):
        at = np.arange(len(effects)), best
        none = np.flatnonzero(strength[at] <= 1e-6 * abs(effects).max(axis=1))
        columns += [
            pl.Series(f"reason {i}", schema.names).gather(best).scatter(none, None),
            pl.Series(f"effect {i}", effects[at]).scatter(none, None),
        ]
    return columns


def beside(left: list[pl.Series], right: list[pl.Series]) -> pl.DataFrame:
    """Join columns. Where names clash, those on the right keep theirs."""
    names = distinct_names(cells.name for cells in right + left)
    return pl.DataFrame(
        dict(zip(names[len(right) :] + names[: len(right)], left + right, strict=True))
    )
