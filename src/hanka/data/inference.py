"""Decide from training rows what every column means, and what is to be learned."""

from collections.abc import Mapping

import polars as pl

from hanka import losses
from hanka.arrays import Array
from hanka.data.examples import PICKED, PICKED_ROW
from hanka.errors import ColumnError, quote, some
from hanka.evaluation.assessment import Notice
from hanka.features.pretrained import Embedding
from hanka.schema.columns import LeftOut, PhotoColumn
from hanka.schema.roles import given_roles, infer_columns
from hanka.schema.schema import Design, Schema
from hanka.schema.target import ClassTarget, Target, infer_target
from hanka.table.raw import RawTable
from hanka.tasks.metrics import Metric, choose_metric


def infer_schema(
    table: RawTable,
    targets: list[str],
    design: Design,
    roles: Mapping[str, str],
    task: str | None,
    embed: bool | str | Embedding = False,
    also: pl.Series | None = None,
    labels: RawTable | None = None,
) -> tuple[Schema, list[Notice]]:
    """Describe the target and the columns, with notes on what was odd in them.

    If `table` is a sample, `labels` has the targets of all the training rows.
    """
    roles = given_roles(table, roles)
    if clash := [name for name in targets if name in design.names or name in roles]:
        raise ColumnError(
            f"{some(clash)} is the target, so it can have no other role. --task sets its type."
        )
    target, label_notes = infer_target(labels or table, targets, task, also)

    # A time is also an input. A group or a weight is one only if it is given a role.
    named = {design.group: "group", design.weight.name if design.weight else None: "weight"}
    named |= {table.find(name): "written by suggest" for name in (PICKED, PICKED_ROW)}
    reserved = {name: why for name, why in named.items() if name is not None and name not in roles}
    names = [name for name in table.frame.columns if name not in targets and name not in reserved]
    found, notes = infer_columns(table, names, roles)
    if isinstance(embed, Embedding):
        own = {table.find(c.name): c for c in embed.columns}
        found = [c if roles.get(c.name) == "ignore" else own.get(c.name, c) for c in found]
    if not embed or isinstance(embed, Embedding):
        found = [
            LeftOut(c.name, "photos need --embed") if isinstance(c, PhotoColumn) else c
            for c in found
        ]
    found += [LeftOut(name, why) for name, why in reserved.items()]
    left_out = tuple(column for column in found if isinstance(column, LeftOut))
    columns = tuple(column for column in found if not isinstance(column, LeftOut))
    if not columns and not any(column.reason == "constant" for column in left_out):
        reasons = "; ".join(f"{quote(c.name)} is left out ({c.reason})" for c in left_out[:4])
        raise ColumnError(
            f"There is no column to learn from: {reasons or 'the table has only the target'}."
        )
    notices = [Notice("labels", note) for note in label_notes]
    notices += [Notice("reading", note) for note in notes]
    return Schema(target=target, columns=columns, left_out=left_out, design=design), notices


def objective(
    target: Target, truth: Array, metric: str | None
) -> tuple[Metric, losses.Loss, Array]:
    """Choose the metric to report and the loss to minimise, and write `truth` for that loss."""
    if isinstance(target, ClassTarget):
        classes = len(target.labels)
        return choose_metric(metric, target.task, classes), *losses.for_classes(truth, classes)
    chosen = choose_metric(metric, target.task, truth.shape[1])
    return chosen, losses.Absolute() if chosen.name == "mae" else losses.Squared(), truth
