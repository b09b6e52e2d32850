"""What was learned without labels, or from rewards, as lines of text and as plain data."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from hanka.report.formatting import Line, figure, percent
from hanka.unsupervised.base import Figure, Learner


def of_figures(figures: Sequence[Figure]) -> list[Line]:
    """State each figure beside its baseline, and say if the first is no better."""
    lines = [
        (
            "Result",
            f"{f.metric[0].upper()}{f.metric[1:]}: {figure('', f.estimate)} on {f.n:,} {f.unit} "
            f"({percent(f.confidence)} interval {figure('', f.lower, False)} to "
            f"{figure('', f.upper, True)}); {f.baseline_is}: {figure('', f.baseline)}",
        )
        for f in figures
    ]
    useless = f"This is no better than {figures[0].baseline_is}, by more than chance could be."
    return [("Warning", useless)] * (not figures[0].beats_baseline) + lines


def figures_data(figures: Sequence[Figure]) -> dict[str, Any]:
    """Describe figures for programs."""
    return {"bound": asdict(figures[0]), "figures": list(map(asdict, figures))}


def of_learner(model: Learner) -> tuple[list[Line], dict[str, Any]]:
    """Describe a model for people, and for programs."""
    lines = [*model.describe(), *(("Note", note) for note in model.notes)]
    said = {"kind": type(model).__name__, "description": [text for _, text in model.describe()]}
    return lines + of_figures(model.figures), figures_data(model.figures) | said | {
        "notes": model.notes
    }
