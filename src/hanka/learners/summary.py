"""A model written out for people."""

from dataclasses import dataclass
from typing import Literal

from hanka.arrays import Array

CONSTANT = "(constant)"


@dataclass(frozen=True)
class ModelSummary:
    """Weights, whose products with their terms add up to the scores, or rules that give them."""

    kind: Literal["weights", "rules"]
    lines: list[str]
    """Terms, with `CONSTANT` first, or conditions. A row meets the condition of one rule."""
    scores: Array
    """Shape (lines, k)."""
    sizes: Array
    """How much each line matters: a weight times its term's spread, or a rule's share of rows."""
    remark: str = ""
