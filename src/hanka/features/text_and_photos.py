"""The features of texts and photos, which stand beside a table's own columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from hanka.arrays import Array, Rows
from hanka.errors import OptionError
from hanka.features.inputs import Inputs
from hanka.features.pretrained import Embedding, Encoder
from hanka.features.projections import leading_directions
from hanka.features.table_encoder import TableEncoder
from hanka.features.tfidf import Vocabulary
from hanka.schema.columns import Column

_MOST_WEIGHTS = 10_000_000  # N-grams times outputs, which is the size of a linear model.
_MOST_GRAMS = 300_000
_COMPONENTS = 16


@dataclass(frozen=True)
class Blocks:
    """N-grams, which become the sparse columns, and embeddings."""

    vocabularies: tuple[Vocabulary, ...] = ()
    encoders: tuple[Embedding, ...] = ()
    components: Array | None = None
    """The embeddings' leading directions, which become columns for the other families."""

    def __call__(self, inputs: Inputs, vectors: Array | None = None) -> Inputs:
        """Put any blocks in the cells' place. `vectors` are embeddings that are at hand."""
        if self.vocabularies:
            first, *others = (words(inputs.cells[words.column]) for words in self.vocabularies)
            sparse = scipy.sparse.hstack([first, *others], "csr") if others else first
            inputs = replace(inputs, sparse=sparse)
        if self.encoders:
            vectors = _embedded(self.encoders, inputs) if vectors is None else vectors
            leading = vectors.astype(float) @ np.asarray(self.components)
            inputs = replace(inputs, embedded=vectors).with_numbers(leading)
        return replace(inputs, cells=()) if self.vocabularies or self.encoders else inputs


def fit_blocks(
    inputs: Inputs,
    columns: Sequence[Column],
    embed: bool | str | Embedding,
    outputs: int,
    *,
    whole: bool,
    quick: bool,
    counted: Rows | None = None,
) -> tuple[Blocks, Inputs]:
    """Learn the blocks from the inputs alone, and add them to those.

    A model that `embed` names is for the photos if there are any, and else for the text. Unless
    the embeddings are to be `whole` among the columns, only their leading components join those.
    """
    encoder = TableEncoder(columns)
    roles = [column.role for column in encoder.cell_columns]
    texts = [i for i, role in enumerate(roles) if role == "text"]
    most = min(_MOST_GRAMS, _MOST_WEIGHTS // outputs) // max(len(texts), 1)
    free = {slot.cell for slot in encoder.slots if slot.column.role == "text"}
    learned = (Vocabulary.fit(i, inputs.cells[i], most, counted) for i in texts)
    # The words of a category's levels may be names, however often they occur.
    vocabularies = tuple(v if v.column in free else replace(v, words=()) for v in learned)
    if not embed:
        return (blocks := Blocks(vocabularies)), blocks(inputs)
    if isinstance(embed, Embedding):
        encoders = tuple(embed.bound_to(columns))
    elif roles:
        named = {"photo" if "photo" in roles else "text": None if embed is True else embed}
        encoders = tuple(
            Encoder.choose(i, r, inputs.cells[i], named.get(r), quick) for i, r in enumerate(roles)
        )
    else:
        raise OptionError("There is no text or photo to embed. Name one with --roles COL=text.")
    vectors = _embedded(encoders, inputs)
    directions = np.eye(vectors.shape[1]) if whole else leading_directions(vectors, _COMPONENTS)
    return (blocks := Blocks(vocabularies, encoders, directions)), blocks(inputs, vectors)


def _embedded(encoders: Sequence[Embedding], inputs: Inputs) -> Array:
    return np.hstack([encoder.vectors(inputs) for encoder in encoders])
