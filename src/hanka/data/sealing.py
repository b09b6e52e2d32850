"""Which labelled rows are kept for the bound."""

import numpy as np

from hanka.arrays import Split
from hanka.data import splitters
from hanka.data.examples import hand_picked
from hanka.data.splitters import Structure
from hanka.errors import TooFewRowsError
from hanka.evaluation.assessment import Notice
from hanka.features.pretrained import Embedding
from hanka.table.raw import RawTable
from hanka.workflows.options import Options

_LEAST_ROWS = 30


def seal(
    table: RawTable, target: str, structure: Structure, options: Options
) -> tuple[Split, list[Notice]]:
    """Seal rows for the user's claims, but none that `suggest` picked or an embedding saw."""
    claims, n = options.claims, len(table)
    train, planned = claims.seal(table.column(target), structure, options.seal, options.confidence)
    unfit = hand_picked(table)
    if isinstance(options.embed, Embedding):
        unfit = unfit | options.embed.trained_on(table)
    if not len(planned) or not unfit.any():
        return (train, planned), []

    sealed = planned[~unfit[planned]]  # The rest of a sealed group or stretch may not train either.
    if structure.groups is None and structure.times is None:
        fit = np.flatnonzero(~unfit)
        last_first = np.argsort(~splitters.mix(fit.astype(np.uint64)))
        sealed = np.sort(fit[last_first[: len(planned)]])
        train = np.setdiff1d(np.arange(n), sealed)
    said = "Only rows that the embedding did not train on, and `suggest` did not pick, are sealed"
    if len(sealed) < min(_LEAST_ROWS, len(planned)):
        if claims.limit is not None:
            raise TooFewRowsError(f"{said}, and there are too few. Bring others.")
        train, sealed = np.arange(n), sealed[:0]
    return (train, sealed), [Notice("repeats", f"{said}: {len(sealed):,} of {len(planned):,}.")]
