"""A blend's readable part, in the user's names and units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl

from hanka.features.feature_names import FeatureNames
from hanka.features.table_encoder import TableEncoder
from hanka.messages import joined, message, term
from hanka.selection.blend import Blend
from hanka.table.raw import distinct_names
from hanka.tasks.task import Task

_WORDS = {"column": pl.String, "word": pl.String, "output": pl.String, "weight": pl.Float64}


@dataclass(frozen=True, eq=False)
class Explanation:
    """A model's weights or rules.

    Attributes
    ----------
    kind : {"weights", "rules", "words"}
    table : polars.DataFrame
        Weights: each `term`, its `size`, then its weight for each output, largest first. For two
        classes the one output is the second's log odds. Rules: `if`, the `share` of training rows,
        then the prediction and for classes its `probability`. Words: `column`, `word`, the `output`
        that it favours, and its `weight`: how far it moves that score when it is the whole text.
    learner, remark : str
    """

    kind: str
    table: pl.DataFrame
    learner: str
    remark: str
    lines: Sequence[str] = ()
    """The first column of `table`, in a form that can be translated."""

    def __repr__(self) -> str:
        return f"{self.kind} of {self.learner}. {self.remark}\n{self.table}"


def explain(blend: Blend, features: FeatureNames, task: Task) -> Explanation | None:
    """Explain the largest member that can be read."""
    alone = len(blend.members) == 1
    for member in blend.members:
        summary = member.predictors[0].summary(features) if len(member.predictors) == 1 else None
        if summary is None or (summary.kind == "rules" and not alone):
            continue
        scores, names = member.weight * summary.scores, list(map(str, task.outputs))
        columns: list[Any] = [summary.lines, summary.sizes]
        if summary.kind == "weights":
            scores[0] += blend.offset * alone
            names, columns = ["term", "size", *names[-scores.shape[1] :]], [*columns, *scores.T]
        else:
            outcomes = task.outcomes(blend.loss.predict(scores + blend.offset))
            names, columns = ["if", "share", *(c.name for c in outcomes)], [*columns, *outcomes]
        table = pl.DataFrame(dict(zip(distinct_names(names), columns, strict=True)))
        remarks = [message("explain.part", share=f"{member.share:.0%}")] * (not alone)
        if summary.kind == "weights" and task.metric.least_truth >= 0:
            remarks.append(message("explain.log_scale"))
        remark = joined(filter(None, [*remarks, term(summary.remark)]), "space")
        order = np.lexsort((-summary.sizes, np.array(summary.lines) == "otherwise"))
        lines = [summary.lines[i] for i in order]
        return Explanation(summary.kind, table[order], member.name, remark, lines)
    return None


def explain_words(blend: Blend, encoder: TableEncoder, task: Task) -> Explanation | None:
    """Score each common word alone, by the members that read n-grams."""
    members = tuple(member for member in blend.members if member.reads_words)
    if not members or not any(vocabulary.words for vocabulary in blend.blocks.vocabularies):
        return None
    names, outputs = [column.name for column in encoder.cell_columns], task.outputs
    found: list[tuple[str, str, str, float]] = []
    for vocabulary in blend.blocks.vocabularies:
        words = ["", *vocabulary.words]
        rows = encoder.blank(len(words))
        empty = blend.contrasts(blend.blocks(rows))
        cells = list(rows.cells)
        cells[vocabulary.column] = pl.Series(words)
        sparse = replace(blend.blocks, encoders=())(replace(rows, cells=tuple(cells))).sparse
        z = sum(m.weight * m.predictors[0].scores(replace(empty, sparse=sparse)) for m in members)
        z = np.asarray(z)[1:] - np.asarray(z)[0]
        if z.shape[1] == 1:
            z = np.hstack([-z, z])
        labels = outputs if outputs[1:] else [f"{way} {outputs[0]}" for way in ("lower", "higher")]
        name, favoured = names[vocabulary.column], [str(labels[i]) for i in z.argmax(axis=1)]
        found += zip(repeat(name), words[1:], favoured, z.max(axis=1).tolist())
    table = pl.DataFrame(found, _WORDS, orient="row")
    table = table.sort("weight", descending=True, maintain_order=True)
    return Explanation("words", table, " and ".join(member.name for member in members), "")
