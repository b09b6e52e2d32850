"""Which labelled rows are kept for the bound."""

import math
from dataclasses import replace

import numpy as np

from hanka.arrays import Array, Rows, Split, distinct
from hanka.data.examples import Examples, ExamplesT
from hanka.data.splitters import SEAL_MOST, SEAL_SHARE, lots_of
from hanka.errors import ColumnError, HankaError, TooFewRowsError, quote
from hanka.features.pretrained import Embedding
from hanka.messages import joined, notice, term
from hanka.options import Options
from hanka.table import levels
from hanka.theory.thresholds import trials_needed

_LEAST_ROWS, _LEAST_GROUPS = 30, 100
_FAMILIAR = 0.25
_USUAL_MOST, _MOST = 0.3, 0.5  # Shares sealed to sharpen a claim, and to make it at all.


def split(examples: ExamplesT, options: Options) -> tuple[ExamplesT, ExamplesT]:
    """Give the rows that train, and the sealed ones. None that is untestable is sealed."""
    _check(examples, options)
    splitter, allowed, notices = examples.splitter, examples.testable, []
    if options.test is not None:
        train, sealed = splitter.holdout(False)
    elif options.limit is None:
        train, sealed = splitter.holdout(_share(examples, options))
    else:
        train, sealed = _enough_for(options.limit, examples, options)
    if isinstance(options.embed, Embedding):
        allowed = allowed & ~options.embed.trained_on(examples.table)
    if (planned := len(sealed)) and not allowed.all():
        train, sealed = splitter.holdout_among(allowed, (train, sealed))
        if len(sealed) < min(_LEAST_ROWS, planned):
            if options.limit is not None:
                raise TooFewRowsError(
                    "Only rows that the embedding did not train on, and `suggest` did not pick, "
                    "are sealed, and there are too few. Bring others."
                )
            train, sealed = splitter.holdout(False)
        notices.append(notice("repeats.sealing", n=len(sealed), planned=planned))
    if examples.design.dependence:
        examples, train, sealed = _with_familiar(examples, allowed, train, sealed)
    return examples.take(train).noting(*notices), examples.take(sealed)


def at_most_sealed(examples: Examples, options: Options) -> Rows:
    """Find, without a look at any label, rows among which are all that `split` would seal."""
    chosen = options.limit is not None and (options.seal is None or options.seal is True)
    return examples.splitter.holdout(_MOST if chosen else _share(examples, options))[1]


def _share(examples: Examples, options: Options) -> float | bool | None:
    """If the audit found only a few groups, each is tested in turn, and all of them train."""
    groups = examples.structure.groups if examples.design.dependence else None
    few = groups is not None and len(distinct(groups)) < _LEAST_GROUPS
    return False if few and options.seal is None else options.seal


def _with_familiar(
    examples: ExamplesT, allowed: Array, train: Rows, sealed: Rows
) -> tuple[ExamplesT, Rows, Rows]:
    """Also hold out rows one by one, sealed and in folds, for the claim on more of the same."""
    lots, familiar = lots_of(train) / 2.0**64, np.zeros(len(examples), bool)
    more = allowed[train] & (lots > 1 - min(len(sealed) / len(examples), SEAL_SHARE) / 2)
    familiar[train] = more | (lots < _FAMILIAR)
    examples = replace(examples, structure=replace(examples.structure, familiar=familiar))
    return examples, train[~more], np.union1d(sealed, train[more])


def _check(examples: Examples, options: Options) -> None:
    """Refuse, before a search is spent on them, rows that cannot give what is asked."""
    structure, table = examples.structure, examples.table
    for values, unit in ((structure.groups, term("group")), (structure.times, term("moment"))):
        if values is not None and (values == values[0]).all():
            raise ColumnError(
                "All the labelled rows have one {unit}, so none is left to test on.", unit=unit
            )
    if len(table) < 3:
        raise HankaError("There is too little to learn from: {n:labelled row}.", n=len(table))


def _enough_for(limit: float, examples: Examples, options: Options) -> Split:
    """Seal enough rows to show a limit, or say how many it takes. Only labels are looked at."""
    n, groups, share = len(examples), examples.structure.groups, options.seal
    counted, what = np.ones(n, bool), term("rows" if groups is None else "groups")
    if options.max_fpr is not None:
        labels = examples.table.column(examples.targets[0])
        keep_case = levels.tally(labels).keep_case
        book = levels.codebook({levels.key(options.positive, keep_case): 0})
        counted = levels.encode(labels, book, keep_case) != 0
        what = term("{what} that are not {positive}", what=what, positive=quote(options.positive))
    units = np.arange(n) if groups is None else groups
    total = max(len(np.unique(units[counted])), 1)
    needed = trials_needed(limit, 1 - options.confidence)
    if chosen := share is None or share is True:
        # Room for a few false alarms; or for an error rate a quarter under its limit.
        ample = (100 if options.max_fpr is None else 8) / limit
        least = min(SEAL_SHARE, SEAL_MOST / n)
        share = min(max(least, min(ample / total, _USUAL_MOST), 1.3 * needed / total), _MOST)
    train, sealed = examples.splitter.holdout(share)
    if (found := len(np.unique(units[sealed][counted[sealed]]))) < needed:
        most = _MOST if chosen else max(share or 0, 0.01)
        enough = math.ceil(1.1 * needed / most * n / total)
        said = term(
            "A limit of {limit}% with {confidence}% confidence takes {needed} sealed {what}, and "
            "sealing {most} gives {found}. About {enough} labelled rows like these would do; "
            "there are {n}.",
            limit=f"{100 * limit:g}", confidence=f"{100 * options.confidence:g}", needed=needed,
            what=what, most=f"{most:.0%}", found=found, enough=enough, n=n,
        )  # fmt: skip
        tie = examples.design.dependence
        raise TooFewRowsError(joined([said, tie.notice.message], "space") if tie else said)
    return train, sealed
