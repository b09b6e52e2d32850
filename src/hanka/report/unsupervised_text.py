"""What was learned without labels, or from rewards, as lines of text and as plain data."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from hanka.messages import message, term
from hanka.report.formatting import Line, figure, percent
from hanka.report.summary import Summary
from hanka.report.terminal import GAP
from hanka.unsupervised.base import Figure, Learner


def summarise(model: Learner, figures: Sequence[Figure]) -> Summary:
    """Sum up a model by the first of some figures."""
    first, is_good = figures[0], figures[0].beats_baseline
    code = "verdict.learned" if is_good else "verdict.unlearned"
    tested = message("tested.new", n=first.n, unit=term(first.unit))
    command = "predict" if model.tables else "sample"
    return Summary(
        tone="good" if is_good else "bad",
        verdict=[("Verdict", message(code, baseline=term(first.baseline_is)))],
        predicts=message(f"predicts.{type(model).__name__}"),
        expect=[_sentence(first)],
        guessing="",
        warnings=[],
        caution=message("caution.figure", tested=tested),
        next=message("next.try", command=command) if is_good else message("next.retry"),
    )


def of_figures(model: Learner, figures: Sequence[Figure]) -> tuple[list[Line], dict[str, Any]]:
    """State a model's figures for people, and for programs."""
    lines = [*summarise(model, figures).lines(), GAP, *(("Result", _sentence(f)) for f in figures)]
    return lines, {"bound": asdict(figures[0]), "figures": list(map(asdict, figures))}


def of_learner(model: Learner) -> tuple[list[Line], dict[str, Any]]:
    """Describe a model for people, and for programs."""
    (lines, data), described = of_figures(model, model.figures), model.describe()
    data |= {"kind": type(model).__name__, "description": [text for _, text in described]}
    lines += [*described, *(("Note", term(note)) for note in model.notes)]
    return lines, data | {"notes": model.notes}


def _sentence(f: Figure) -> str:
    return message(
        "outlook.figure", metric=term(f.metric), estimate=figure("", f.estimate), n=f.n,
        unit=term(f.unit), confidence=percent(f.confidence), lower=figure("", f.lower, False),
        upper=figure("", f.upper, True), baseline_is=term(f.baseline_is),
        baseline=figure("", f.baseline),
    )  # fmt: skip
