"""What was learned without labels, or from rewards, as lines of text and as plain data."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from hanka.report.formatting import Line, figure, percent
from hanka.unsupervised.base import Figure, Learner


def of_figures(figures: Sequence[Figure]) -> tuple[list[Line], dict[str, Any]]:
    """State figures for people, with a warning if the first is no better, and for programs."""
    useless = f"This is no better than {figures[0].baseline_is}, by more than chance could be."
    lines = [("Warning", useless)] * (not figures[0].beats_baseline)
    lines += [("Result", _sentence(found)) for found in figures]
    return lines, {"bound": asdict(figures[0]), "figures": list(map(asdict, figures))}


def of_learner(model: Learner) -> tuple[list[Line], dict[str, Any]]:
    """Describe a model for people, and for programs."""
    (results, data), described = of_figures(model.figures), model.describe()
    data |= {"kind": type(model).__name__, "description": [text for _, text in described]}
    lines = [*described, *(("Note", note) for note in model.notes), *results]
    return lines, data | {"notes": model.notes}


def _sentence(f: Figure) -> str:
    return (
        f"{f.metric[0].upper()}{f.metric[1:]}: {figure('', f.estimate)} on {f.n:,} {f.unit} "
        f"({percent(f.confidence)} interval {figure('', f.lower, False)} to "
        f"{figure('', f.upper, True)}); {f.baseline_is}: {figure('', f.baseline)}"
    )
