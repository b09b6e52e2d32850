"""The audit: what could make a test flatter a model, looked for before any row is sealed."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from hanka.arrays import Array
from hanka.audit.columns import Column, comparable, read_columns
from hanka.audit.dependence import Tie, TooManyRowsError, tie_in_labels, tie_in_losses
from hanka.audit.interpolation import find_interpolated
from hanka.data.duplicates import original_rows
from hanka.data.examples import PICKED, PICKED_ROW, Examples, ExamplesT
from hanka.data.training_set import sample_of
from hanka.messages import notice
from hanka.options import Options
from hanka.schema.roles import given_roles

_MOST_COUNTED = 1_000_000
# Rows for each second of a time limit, which the search for near copies does in a quarter of it.
_SEARCHED, _LEAST_SEARCHED = 10_000, 20_000


def audit(examples: ExamplesT, options: Options) -> ExamplesT:
    """Set aside the rows that were made from others, and find what ties the rest together."""
    examples = one_row_each(examples)
    if options.independent:
        return examples
    columns = _columns(examples, options)
    if len(real := without_made_rows(examples, options, columns)) < len(examples):
        examples, columns = real, _columns(real, options)
    if not (columns and examples.structure.is_plain):
        return examples
    most = max(_SEARCHED * (options.time_limit or math.inf), _LEAST_SEARCHED)
    try:
        return _noted(examples, tie_in_labels(examples, columns, options, most))
    except TooManyRowsError:  # Rows that are left out can flatter no test.
        said = notice("time.searched", n=int(most), total=len(examples))
        examples = examples.take(sample_of(len(examples), most)).noting(said)
        return _noted(examples, tie_in_labels(examples, _columns(examples, options), options))


def without_made_rows(
    examples: ExamplesT, options: Options, columns: list[Column] | None = None
) -> ExamplesT:
    """Set aside the rows that oversampling made. Some may be missed, so no guarantee is left."""
    columns = _columns(examples, options) if columns is None else columns
    labels = examples.table.frame.select(examples.targets).hash_rows().to_numpy()
    if not (made := find_interpolated(comparable(columns), labels)).any():
        return examples
    examples = examples.take(np.flatnonzero(~made)).noting(notice("group.made", n=made.sum()))
    return replace(examples, design=replace(examples.design, resampled=True))


def audit_losses(examples: ExamplesT, losses: Array, apart: Collection[str] = ()) -> ExamplesT:
    """Find what ties together the losses of a model that none of these rows trained."""
    if examples.design.vouched or not examples.structure.is_plain:
        return examples
    if not (columns := _columns(examples, Options(), *apart)):
        return examples
    return _noted(examples, tie_in_losses(examples.table, columns, losses))


def one_row_each(examples: ExamplesT) -> ExamplesT:
    """Undo any copying of the whole table, and spell out a table of counts."""
    rows, copies = original_rows(examples.table.frame)
    if copies > 1:
        examples = examples.take(rows).noting(notice("repeats.table", n=copies))
    if (counts := _counts(examples)) is None:
        return examples
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(len(examples)), counts))
    examples = examples.take(rows).noting(notice("repeats.counts", n=len(rows)))
    return replace(examples, structure=replace(examples.structure, weights=None))


def _counts(examples: Examples) -> Array | None:
    """Read the weights as counts if they are whole, and each row is a cell of a cross table."""
    weight, table = examples.design.weight, examples.table
    if weight is None or not examples.structure.is_plain:
        return None
    counts, cells = (
        weight.parse(table.column(weight.name), table).values,
        table.frame.drop(weight.name),
    )
    if (counts % 1).any() or not len(counts) < counts.sum() <= _MOST_COUNTED:
        return None
    inputs = cells.drop(examples.targets)
    crossed = inputs.width and cells.is_unique().all() and inputs.is_duplicated().mean() >= 0.5  # type: ignore[operator]
    return counts.astype(np.intp) if crossed else None


def _columns(examples: Examples, options: Options, *apart: str) -> list[Column]:
    roles = given_roles(examples.table, options.roles, options.ignore)
    others = {*apart, *examples.targets, *examples.design.names, PICKED, PICKED_ROW}
    return read_columns(examples.table, others, roles) if len(examples) >= 20 else []


def _noted(examples: ExamplesT, tie: Tie | None) -> ExamplesT:
    return examples if tie is None else tie.bind(examples).noting(tie.dependence.notice)
