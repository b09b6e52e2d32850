"""An autoencoder for mixed tables: codes, reconstructions, anomalies, and guesses at blanks."""

from dataclasses import dataclass
from typing import ClassVar, Self, Unpack

import numpy as np
import polars as pl

from hanka.arrays import Array, among, distinct, forward
from hanka.errors import TooFewRowsError, check_count
from hanka.evaluation.conformal import SLACK, check_coverage
from hanka.features.encoder_network import EncoderNetwork
from hanka.features.inputs import Inputs
from hanka.features.projections import share_a_unit
from hanka.features.row_vectorizer import Field, RowVectorizer, own_values
from hanka.hashing import hash_rows
from hanka.imports import require
from hanka.io.source import Source
from hanka.messages import message, term
from hanka.table.raw import Reading
from hanka.theory.thresholds import conformal_rank, trials_needed
from hanka.unsupervised.base import Figure, OfTables, new_rows


@dataclass(kw_only=True, eq=False, repr=False)
class Autoencoder(OfTables):
    """Learn to rebuild each row from a short code, and each cell from the others.

    Parameters
    ----------
    size : int, optional
        The length of a code. By default a third of the columns, and at most 32.
    false_alarms : float
        The share of ordinary new rows that may be called anomalies, with the stated confidence.
    ignore, roles, confidence, seed, time_limit, n_jobs, progress
        As for `hanka.fit`.
    """

    tables: ClassVar = {"anomalies": "predict_table", "filled": "fill", "rebuilt": "reconstruct"}
    parameters: ClassVar = (*OfTables.parameters, "size", "false_alarms")
    size: int | None = None
    false_alarms: float = 0.05
    coder: EncoderNetwork | None = None
    decoder: tuple[Array, ...] = ()
    blind: Array | None = None
    """The scores of one who has not seen the row: means, and log shares of levels."""
    held_out_scores: Array | None = None

    def fit(self, data: Source, y: None = None, **reading: Unpack[Reading]) -> Self:
        """Learn from a file or a table, and judge the result on a fifth of its rows."""
        require("neural", "Autoencoders need PyTorch, which is")
        check_count("size", self.size, 1_024)
        check_coverage(self.false_alarms, "false-alarm rate")
        with self._running() as runner:
            layout, train, test = self._split(data, reading)
            inputs = layout.encoder.transform(train)
            values = own_values(layout.columns, inputs)
            fields = list(map(Field.fit, layout.columns, values.T, [train] * len(layout.columns)))
            codec = RowVectorizer.fit(fields, values, one_scale=share_a_unit(inputs))
            size = self.size or min(max(len(fields) // 3, 1), 32)
            vectors, known = codec.encode(values)
            job = "hanka.neural.autoencoder:learn"
            layers, self.decoder = runner.in_worker(job, codec, vectors, known, size, self.seed)
        trained = distinct(hash_rows(inputs.values))
        self.coder = EncoderNetwork(codec=codec, layers=layers, size=size, trained=trained)
        flags = vectors[:, len(codec.centres) :].sum(axis=0)
        self.blind = np.append(np.zeros(len(codec.centres)), np.log(flags + 0.5))
        held_out = layout.encoder.transform(test)
        self.held_out_scores = np.sort(self._scores(held_out)[0])
        self.figures = self._judge(held_out)
        return self

    def transform(self, data: Source, **reading: Unpack[Reading]) -> Array:
        """Give each row's code."""
        return self._pass(self._read(data, reading)[1])[2]

    def reconstruct(self, data: Source, **reading: Unpack[Reading]) -> pl.DataFrame:
        """Rebuild each row from its code."""
        codec = self.embedding().codec
        values = codec.decode(forward(self.decoder, self.transform(data, **reading)))
        return pl.DataFrame(list(map(Field.write, codec.fields, values.T)))

    def fill(self, data: Source, **reading: Unpack[Reading]) -> pl.DataFrame:
        """Give the table with a guess in each blank of the columns that the model knows."""
        (table, inputs), coder = self._read(data, reading), self.embedding()
        _, known, _, guesses = self._pass(inputs)
        values, guesses = own_values(coder.columns, inputs), coder.codec.decode(guesses)
        filled = []
        for j, field in enumerate(coder.codec.fields):
            cells, guessed = table.column(field.column.name), field.write(guesses[:, j])
            if cells.dtype != pl.String and known[:, j].all():
                continue
            as_it_is = field.labels or (cells.dtype.is_numeric() and field.column.role == "number")
            own = cells if as_it_is else field.write(values[:, j], within=False)
            either = pl.when(pl.Series(known[:, j])).then(own).otherwise(guessed)
            filled.append(pl.select(either).to_series().alias(cells.name))
        return table.frame.with_columns(filled)

    def anomaly_score(self, data: Source, **reading: Unpack[Reading]) -> Array:
        """Measure how badly each row is rebuilt: its mean loss over the cells that it has."""
        return self._scores(self._read(data, reading)[1])[0]

    def predict(self, data: Source, **reading: Unpack[Reading]) -> Array:
        """Mark the anomalies."""
        return self.anomaly_score(data, **reading) > self.threshold

    def predict_table(self, data: Source, **reading: Unpack[Reading]) -> pl.DataFrame:
        """Give each row's score, whether it is an anomaly if that can be said, and its code."""
        scores, codes = self._scores(self._read(data, reading)[1])
        found = {"score": scores}
        if self._rank:
            found["anomaly"] = scores > self.threshold
        return pl.DataFrame(found | {f"code {i}": c for i, c in enumerate(codes.T, 1)})

    @property
    def threshold(self) -> float:
        """The score that at most `false_alarms` of new rows drawn like the old will exceed."""
        scores = self._fitted(self.held_out_scores)
        if (rank := self._rank) is None:
            needed = 5 * trials_needed(self.false_alarms, 1 - self.confidence)
            about = {"rate": f"{100 * self.false_alarms:g}%", "needed": needed, "n": len(scores)}
            raise TooFewRowsError(message("unlabelled.no_alarm", **about))
        return float(scores[rank - 1] * SLACK)

    def evaluate(self, data: Source, **reading: Unpack[Reading]) -> tuple[Figure, ...]:
        inputs = self._read(data, reading)[1]
        trained = among(hash_rows(inputs.values), self.embedding().trained)
        return self._judge(inputs.take(new_rows(trained)))

    def embedding(self) -> EncoderNetwork:
        return self._fitted(self.coder)

    def describe(self) -> list[tuple[str, str]]:
        try:
            confidence, rate = (f"{100 * x:g}%" for x in (self.confidence, self.false_alarms))
            sure = message("phrase.sure", confidence=confidence, kind=term("guaranteed"))
            alarm: str = message(
                "unlabelled.alarm", threshold=f"{self.threshold:.4g}", rate=rate, sure=sure
            )
        except TooFewRowsError as error:
            alarm = error.message
        model = message("unlabelled.model", model=self.embedding().name)
        lines: list[tuple[str, str]] = [("Model", model), ("Anomalies", alarm)]
        return self._fitted(self.layout).describe() + lines

    def check(self) -> None:
        super().check()
        self._judge(rows := self._trial_rows())
        codec, (*_, codes, guesses) = self.embedding().codec, self._pass(rows)
        if tuple(field.column for field in codec.fields) != self._fitted(self.layout).columns:
            raise ValueError("the codec and the columns disagree")
        for vectors in (guesses, forward(self.decoder, codes)):
            pl.DataFrame(list(map(Field.write, codec.fields, codec.decode(vectors).T)))

    @property
    def _rank(self) -> int | None:
        check_coverage(self.false_alarms, "false-alarm rate")
        n = len(self._fitted(self.held_out_scores))
        return conformal_rank(n, 1 - self.false_alarms, 1 - self.confidence)

    def _pass(self, inputs: Inputs) -> list[Array]:
        """Give the vectors, which cells are known, the codes, and the guesses."""
        coder = self.embedding()
        vectors, known = coder.codec.encode(own_values(coder.columns, inputs))
        return [vectors, known, *coder.run(vectors, known)]

    def _scores(self, inputs: Inputs) -> tuple[Array, Array]:
        """Give each row's anomaly score, and the code that it was rebuilt from."""
        vectors, known, codes, _ = self._pass(inputs)
        return self._mean_loss(vectors, known, forward(self.decoder, codes)), codes

    def _mean_loss(self, vectors: Array, cells: Array, scores: Array) -> Array:
        scores = np.broadcast_to(scores, vectors.shape)
        losses = self.embedding().codec.losses(vectors, cells, scores)
        return np.asarray(losses.sum(axis=1) / np.maximum(cells.sum(axis=1), 1))

    def _judge(self, inputs: Inputs) -> tuple[Figure, ...]:
        coder, blind = self.embedding(), self._fitted(self.blind)
        vectors, known, codes, _ = self._pass(inputs)
        lots = np.random.default_rng(0).random(known.shape)
        hidden = known & (lots.argsort(axis=1) < max(known.shape[1] // 5, 1))
        shown = known & ~hidden
        guesses = coder.run(vectors * shown[:, coder.codec.owners], shown)[1]

        def figure(metric: str, cells: Array, scores: Array) -> Figure:
            ours, theirs = (self._mean_loss(vectors, cells, z) for z in (scores, blind))
            return Figure.of_mean(metric, ours, theirs, "each column's mean", self.confidence)

        rebuilt = figure("reconstruction loss", known, forward(self.decoder, codes))
        return rebuilt, figure("loss on hidden cells", hidden, guesses)
