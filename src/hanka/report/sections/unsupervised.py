"""Sections on what was learned without labels, or from rewards."""

from collections.abc import Iterator, Sequence

from hanka.messages import message, term
from hanka.report.blocks import Bar, Bars, Block, Pairs, Section
from hanka.report.formatting import figure, percent, span
from hanka.unsupervised.base import Figure, Learner


def of_learner(model: Learner, figures: Sequence[Figure]) -> Iterator[Section]:
    """Set each figure beside its baseline, and then describe the model."""
    yield Section("The figures", "", [block for found in figures for block in _figure(found)])
    notes = [("Note", term(note)) for note in model.notes]
    yield Section("What was learned", "", [Pairs([*model.describe(), *notes])])


def _figure(f: Figure) -> Iterator[Block]:
    own = Bar(
        term("This model"), figure("", f.estimate), f.estimate, (f.lower, f.upper),
        span("", f.lower, f.upper),
    )  # fmt: skip
    rival = Bar(term(f.baseline_is), figure("", f.baseline), f.baseline, is_rival=True)
    about = {"n": f.n, "unit": term(f.unit), "confidence": percent(f.confidence)}
    yield message(
        "data.return" if f.unit == "episodes" else "data.figure", metric=term(f.metric), **about
    )
    yield Bars.of([own, rival], is_share=False)
