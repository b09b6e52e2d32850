"""BERT's masked-word training on the user's own text."""

import os
from dataclasses import dataclass, replace
from typing import ClassVar, Self, Unpack

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.errors import ColumnError, HankaError, check_count, some
from hanka.features.fine_tuned import FineTunedEncoder, hash_of
from hanka.features.pretrained import is_foreign
from hanka.imports import require
from hanka.io.source import Source, open_table, read_lines
from hanka.messages import message
from hanka.schema.columns import TextColumn
from hanka.schema.roles import guess
from hanka.table.raw import RawTable, Reading
from hanka.unsupervised.base import LEAST_ROWS, Figure, Learner, hold_out, new_rows

ENGLISH = "distilbert/distilbert-base-uncased"
MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
SCRATCH, MASK = "scratch", "[MASK]"
_MOST_TESTED = 500


@dataclass(kw_only=True, eq=False, repr=False)
class MaskedLM(Learner):
    """Learn to guess the words that are hidden in a text. It then fills masks, and embeds.

    Parameters
    ----------
    base : str, optional
        A masked language model to continue from, by its name on the Hugging Face hub or its folder;
        or "scratch", for a small one. By default, one that suits the language.
    column : str, optional
        The column of text, if a table has several.
    steps : int, optional
        Of training. By default 150, or 1,500 from scratch.
    confidence, seed, time_limit, n_jobs, progress
        As for `hanka.fit`.
    """

    tables: ClassVar = {"filled": "predict_table", "codes": "code_table"}
    parameters: ClassVar = (*Learner.parameters, "base", "column", "steps")
    base: str | None = None
    column: str | None = None
    steps: int | None = None
    encoder: FineTunedEncoder | None = None

    def fit(self, texts: Source, y: None = None, **reading: Unpack[Reading]) -> Self:
        """Learn from a list of texts, a .txt file of them, or a table. Some are held out."""
        require("embed", "Language models are")
        check_count("number of steps", self.steps, 10**7)
        with self._running() as runner:
            cells = self._texts(self._open(texts, reading), remember=True)
            cells = cells.filter(cells != "")
            cells = cells.gather(np.sort(np.unique(hash_of(cells), return_index=True)[1]))
            if len(cells) < LEAST_ROWS:
                raise HankaError(
                    "It takes {least_rows} different texts, and there are {n}.",
                    least_rows=LEAST_ROWS, n=len(cells),
                )  # fmt: skip
            train, test = map(cells.gather, hold_out(cells.to_frame()))
            base = self.base or (MULTILINGUAL if is_foreign(cells) else ENGLISH)
            base = os.path.abspath(base) if os.path.isdir(base) else base
            base, usual = ("", 1_500) if self.base == SCRATCH else (base, 150)
            job, steps = "hanka.neural.masked_lm:learn", self.steps or usual
            found = runner.in_worker(job, base, list(train), steps, self.seed)
        self.encoder = replace(found, trained=np.sort(hash_of(train)))
        self.figures = self._judge(test)
        return self

    def fill_mask(self, text: str, top: int = 5) -> list[tuple[str, float]]:
        """List the likeliest tokens for a text's first `[MASK]`, each with its probability.

        Returns
        -------
        list of (str, float)
            The likeliest first.
        """
        check_count("number of guesses", top, 1_000)
        [guesses] = self._guesses(self._texts(self._open([text], {})), top)
        if not guesses:
            raise HankaError(
                "The text has no {mask} to fill, in its first few hundred words.", mask=MASK
            )
        return guesses[0]

    def predict(self, texts: Source, **reading: Unpack[Reading]) -> list[str]:
        """Put the likeliest token in place of each `[MASK]`.

        Returns
        -------
        list of str
            The texts, filled.
        """
        cells = self._texts(self._open(texts, reading))
        filled = []
        for text, guesses in zip(cells, self._guesses(cells, 1), strict=True):
            first, *rest = text.split(MASK, len(guesses))
            pairs = zip(guesses, rest, strict=True)
            filled.append(first + "".join(guess[0][0] + part for guess, part in pairs))
        return filled

    def transform(self, texts: Source, **reading: Unpack[Reading]) -> Array:
        """Give each text a vector of length 1."""
        return self.embedding()(self._texts(self._open(texts, reading)))

    def predict_table(self, texts: Source, **reading: Unpack[Reading]) -> pl.DataFrame:
        """Give the filled texts, as a table."""
        return pl.Series("filled", self.predict(texts, **reading), pl.String).to_frame()

    def code_table(self, texts: Source, **reading: Unpack[Reading]) -> pl.DataFrame:
        """Give the vectors, as a table."""
        vectors = self.transform(texts, **reading)
        return pl.DataFrame({f"code {i}": column for i, column in enumerate(vectors.T, 1)})

    def evaluate(self, texts: Source, **reading: Unpack[Reading]) -> tuple[Figure, ...]:
        """Measure `figures` afresh, on new texts.

        Returns
        -------
        tuple of Figure
            The loss on masked tokens.
        """
        table = self._open(texts, reading)
        return self._judge(self._texts(table.take(new_rows(self.embedding().trained_on(table)))))

    def embedding(self) -> FineTunedEncoder:
        return self._fitted(self.encoder)

    def describe(self) -> list[tuple[str, str]]:
        name, texts = self.embedding().name, len(self.embedding().trained)
        return [("Model", message("unlabelled.texts", model=name, n=texts))]

    def _open(self, texts: Source, reading: Reading) -> RawTable:
        if isinstance(texts, str | os.PathLike) and str(texts).lower().endswith(".txt"):
            texts = read_lines(texts, reading)
        if isinstance(texts, list | tuple | pl.Series) or getattr(texts, "ndim", 0) == 1:
            texts = {self.column or "text": list(texts)}
        return open_table(texts, reading, [self.column] if self.column else [])

    def _texts(self, table: RawTable, remember: bool = False) -> pl.Series:
        names = table.frame.columns
        if self.column is not None and (remember or len(names) > 1):
            names = [self.column]
        elif len(names) > 1:
            strings = (cells for cells in table.frame if cells.dtype == pl.String)
            names = [cells.name for cells in strings if guess(cells, table).role == "text"]
        if len(names) != 1:
            raise ColumnError(
                "Say which of {columns} is the text, with --column.",
                columns=some(names or table.frame.columns),
            )
        if remember:
            self.column = table.column(names[0]).name
        return TextColumn(names[0]).read(table.column(names[0]), table)

    def _guesses(self, cells: pl.Series, top: int) -> list[list[list[tuple[str, float]]]]:
        return self.embedding().call("guess", list(cells), top)

    def _judge(self, texts: pl.Series) -> tuple[Figure, ...]:
        texts = texts.filter(texts != "")
        texts = texts.gather(np.random.default_rng(0).permutation(len(texts))[:_MOST_TESTED])
        ours, before = self.embedding().call("losses", list(texts))
        rival = "before training" if self.embedding().model else "each token's frequency"
        found = Figure.of_mean("loss on masked tokens", ours, before, rival, self.confidence)
        return (replace(found, unit="texts"),)
