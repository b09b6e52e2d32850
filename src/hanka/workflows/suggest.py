"""Which unlabelled rows to label next, and which labels to look at again."""

import warnings
from dataclasses import replace
from numbers import Real
from typing import Unpack

import numpy as np
import polars as pl

from hanka.arrays import Array, Rows, among
from hanka.data.examples import AT_RANDOM, PICKED, PICKED_ROW, Examples
from hanka.data.structure import Structure
from hanka.data.training_set import encode_by
from hanka.errors import HankaError, HankaWarning, OptionError, check_count, quote, some
from hanka.features.inputs import Inputs
from hanka.features.projections import space
from hanka.forecasting.forecaster import Forecaster
from hanka.imports import late
from hanka.io.frames import beside
from hanka.io.source import Source, open_table
from hanka.messages import message, term
from hanka.model.model import Model
from hanka.options import Options
from hanka.runner.threads import running
from hanka.schema.candidates import has_several
from hanka.schema.schema import Design
from hanka.schema.target import labelled
from hanka.selection.residual_scale import ResidualScale
from hanka.selection.search import search
from hanka.table.raw import RawTable, Reading
from hanka.thread_pools import openmp

_SHORTLIST = 3  # Uncertain rows for each one that is picked.
_FEW_ROWS = 100
_LEAST_OF_A_CLASS = 3  # With fewer rows, a model that lacks one of them all but lacks the class.


def suggest(
    model: Model,
    data: Source,
    rows: int = 50,
    *,
    suspect: bool = False,
    random: float = 0.2,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """List the unlabelled rows most worth labelling, or the labels most likely to be wrong.

    Parameters
    ----------
    rows : int
        How many to list.
    suspect : bool
        List labelled rows, the most doubtful first. Rows that trained the model are judged by
        cross-validation, which takes as long as a fit.
    random : float
        The share of the rows to label that is drawn at random. Only those can test a model.

    Returns
    -------
    polars.DataFrame
        `suggested row`, counted from 1 as in the source; then `suggested as`, which is `uncertain`
        or `random`, or for suspects what was `predicted` and the `doubt`; then the row itself.

    Returns
    -------
    polars.DataFrame
        The rows chosen, with their own columns and those that say why.
    """
    if not isinstance(model, Model):
        raise OptionError("Only a model that `fit` made can suggest labels.")
    if isinstance(model, Forecaster):
        raise OptionError("A forecast has no rows to label: they come with time.")
    check_count("number of rows", rows, 10**9)
    check_count("seed", seed, 2**32 - 1, least=0)
    if not (isinstance(random, Real) and 0 <= random <= 1):
        raise OptionError(
            "The random share should be from 0 to 1, not {random}.", random=quote(random)
        )
    table = open_table(data, model.schema.reading(reading), model.schema.expected)
    targets = list(model.schema.target.names)
    if suspect:
        table.require(targets)
    has_label = np.zeros(len(table), bool)
    if all(map(table.find, targets)):
        sets = has_several(table.column(targets[0]), model.schema.design.candidates)
        has_label = labelled(table, targets, model.schema.target.has_words) & ~sets
    if not len(chosen := np.flatnonzero(has_label == suspect)):
        found = (
            term("no label to doubt")
            if suspect
            else term("no unlabelled row. --suspect checks the labels")
        )
        raise HankaError(
            "In {targets}, {table} has {found}.",
            targets=some(targets), table=table.origin, found=found,
        )  # fmt: skip
    [(table, inputs)] = model.read(table.take(chosen), reading)
    if suspect:
        return _suspects(model, table, inputs, rows, seed)

    order, drawn = _worth_labelling(model, inputs, rows, random, seed)
    why = pl.Series(PICKED, np.where(np.arange(len(order)) < drawn, AT_RANDOM, "uncertain"))
    to_fill = [pl.Series(t, [None] * len(order), pl.String) for t in targets if not table.find(t)]
    return _listed(table.take(order), [why], to_fill)


def _worth_labelling(
    model: Model, inputs: Inputs, rows: int, random: float, seed: int
) -> tuple[Rows, int]:
    """Draw some rows, then cluster the most uncertain of the rest and take one from each."""
    shuffled = np.random.default_rng(seed).permutation(len(inputs))
    if rows >= len(inputs):  # To take every row is to take a fair sample.
        return shuffled, len(inputs)
    drawn, rest = np.split(shuffled, [round(random * rows)])
    hashes = model.encoder.hashes(inputs)
    rest = rest[np.sort(np.unique(hashes[rest], return_index=True)[1])]
    rest = rest[~among(hashes[rest], np.append(model.training.inputs, hashes[drawn]))]
    if not (wanted := min(rows - len(drawn), len(rest))):
        return drawn, len(drawn)

    pool, blend, task = inputs.take(rest), model.blend, model.objective
    doubt = task.uncertainty(lambda: blend.predict(pool), lambda: blend.disagreement(pool))
    shortlist = rest[np.argsort(-doubt, kind="stable")[: _SHORTLIST * wanted]]
    doubtful = model.blend.blocks(inputs.take(shortlist))
    points = np.column_stack([space(doubtful)(doubtful), np.zeros(len(shortlist))])
    kmeans = late("sklearn.cluster").KMeans(wanted, random_state=seed)
    with openmp().limit(limits=1), warnings.catch_warnings(action="ignore"):  # Points may coincide.
        clusters = kmeans.fit(points)
    off_centre = np.square(points - clusters.cluster_centers_[clusters.labels_]).sum(axis=1)
    nearest_first = np.argsort(off_centre, kind="stable")
    leaders = nearest_first[np.unique(clusters.labels_[nearest_first], return_index=True)[1]]
    leaders_first = np.argsort(~among(np.arange(len(shortlist)), leaders), kind="stable")
    return np.append(drawn, shortlist[leaders_first[:wanted]]), len(drawn)


def _suspects(model: Model, table: RawTable, inputs: Inputs, rows: int, seed: int) -> pl.DataFrame:
    """Rank labels by how unlikely a model that never saw them finds them."""
    task, target = model.objective, model.schema.target
    truth, predicted = target.parse(table), model.blend.predict(inputs)
    if (trained := among(model.encoder.hashes(inputs), model.training.inputs)).any():
        known = np.flatnonzero(~task.unseen(truth))
        again = _cross_validated(model, table.take(known), seed)
        predicted[known[trained[known]]] = again[trained[known]]
    scale = model.conformal.spread if model.conformal else ResidualScale()
    doubt = task.doubt(truth, predicted, scale(inputs, predicted))
    names = [f"predicted {name}" for name in target.names] if target.names[1:] else ["predicted"]
    guesses = map(pl.Series.alias, task.outcomes(predicted), names)
    order, classes = np.argsort(-doubt, kind="stable"), task.rows_by_class(truth)
    rare = [
        i
        for i, own in enumerate(classes)
        if 0 < len(own) < _LEAST_OF_A_CLASS and trained[own].all()
    ]
    if rare:
        said = message("rare.not_suspected", classes=some(task.outputs[i] for i in rare))
        warnings.warn(said, HankaWarning, stacklevel=3)
    order = order[~np.isin(order, [row for i in rare for row in classes[i]])][:rows]
    found = [cells.gather(order) for cells in (*guesses, pl.Series("doubt", doubt))]
    return _listed(table.take(order), found, [])


def _cross_validated(model: Model, table: RawTable, seed: int) -> Array:
    """Predict each row by a default search that held it, and its copies, out."""
    if len(table) < 3:
        raise HankaError("These rows trained the model. Give the whole table that it learned from.")
    if len(table) < min(_FEW_ROWS, model.training.rows):
        warnings.warn(message("labels.few_to_judge", n=len(table)), HankaWarning, stacklevel=4)
    group, options = model.schema.design.group, Options(seed=seed)
    structure = Structure.read(Design(group=group if group and table.find(group) else None), table)
    rows = Examples(table=table, testable=np.ones(len(table), bool), structure=structure)
    training = encode_by(model.schema, rows, options, blocks=model.blend.blocks)
    if sum(len(test) for _, test in training.folds) < len(training.dataset):  # As in a large table.
        training = replace(training, folds=training.splitter.folds(3, seed))
    with running(None) as runner:
        found = search(training, options, runner)
    return np.asarray(found.predicted[np.argsort(found.tested)][training.merged_into])


def _listed(table: RawTable, first: list[pl.Series], last: list[pl.Series]) -> pl.DataFrame:
    own = table.frame.drop(PICKED, PICKED_ROW, strict=False)
    ours = [pl.Series(PICKED_ROW, table.positions), *first]
    return beside(ours, [*own, *last])
