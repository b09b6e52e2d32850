"""What sets each cluster apart from the whole table, in words."""

from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.features.inputs import Inputs
from hanka.features.table_encoder import ColumnSlot, TableEncoder
from hanka.features.text_and_photos import Blocks
from hanka.messages import joined, message, term
from hanka.table.raw import RawTable, as_typed

_SAMPLE, _TRAITS = 5_000, 3

Trait: TypeAlias = tuple[float, str]
"""How far a cluster is from the whole in shares of rows, and the words for it."""


def cluster_profiles(
    encoder: TableEncoder, table: RawTable, inputs: Inputs, blocks: Blocks, labels: Array, k: int
) -> tuple[str, ...]:
    """Give each cluster's share of the rows, and its strongest traits."""
    shares = np.bincount(labels, minlength=k) / len(labels)
    rows = np.random.default_rng(0).permutation(len(labels))[:_SAMPLE]
    table, inputs, members = table.take(rows), inputs.take(rows), labels[rows] == np.c_[:k]
    words = {vocabulary.column: list(vocabulary.words) for vocabulary in blocks.vocabularies}
    found: list[list[Trait]] = [[] for _ in range(k)]
    for slot in encoder.slots:
        cells = table.column(slot.column.name)
        for traits, inside in zip(found, members, strict=True):
            if inside.any() and slot.cell is not None:
                traits += _of_words(cells.name, inputs.cells[slot.cell], words[slot.cell], inside)
            elif inside.any():
                traits += _of_values(slot, cells, inputs.values[:, slot.features.start], inside)
    return tuple(map(_profile, shares, found))


def _profile(share: float, traits: list[Trait]) -> str:
    strongest = [said for gap, said in sorted(traits, reverse=True)[:_TRAITS] if gap > 0.05]
    said = joined(strongest, "semicolon") or term("like the table as a whole")
    return message("cluster.profile", share=f"{share:.0%}", traits=said)


def _of_values(slot: ColumnSlot, cells: pl.Series, values: Array, inside: Array) -> Iterator[Trait]:
    def share(marked: Array) -> Trait:
        here, overall, example = marked[inside].mean(), marked.mean(), cells[int(marked.argmax())]
        about = {"value": as_typed(example), "here": f"{here:.0%}", "overall": f"{overall:.0%}"}
        return here - overall, message("cluster.value", column=cells.name, **about)

    if slot.column.role == "category":
        yield max(share(values == code) for code in np.unique(values[inside])[:50])
        return
    if (blank := np.isnan(values)).any():
        yield share(blank)
    order = np.argsort(values, kind="stable")[: (~blank).sum()]
    if len(own := order[inside[order]]):
        ranks = sum(values[order].searchsorted(values[own], side) for side in ("left", "right"))
        gap = float(np.mean(ranks)) / (2 * len(order)) - 0.5
        ways = ("early", "late") if slot.column.role == "date" else ("low", "high")
        here, overall = (as_typed(cells[int(rows[len(rows) // 2])]) for rows in (own, order))
        about = {"way": term(ways[gap > 0]), "here": here, "overall": overall}
        yield 2 * abs(gap), message("cluster.median", column=cells.name, **about)


def _of_words(name: str, texts: pl.Series, words: list[str], inside: Array) -> Iterator[Trait]:
    if not words:
        return
    lower = texts.str.to_lowercase()
    spaced = lower.str.extract_all(r"\w+").list.set_intersection(words)
    unspaced = lower.str.extract_many([word for word in words if not word.isascii()] or ["\0"])
    has = spaced.list.set_union(unspaced)
    here, overall = (Counter(part.explode().drop_nulls()) for part in (has.filter(inside), has))
    gaps = {word: n / inside.sum() - overall[word] / len(has) for word, n in here.items()}
    if best := sorted(gaps, key=lambda word: (-gaps[word], word))[:5]:
        yield gaps[best[0]], message("cluster.words", column=name, words=joined(best))
