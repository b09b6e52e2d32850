"""What a large table can afford, judged beforehand from its shape and never by the clock."""

import math

from hanka.data.dataset import LARGE, Dataset
from hanka.learners.family import Family

MEMORY = 2**30  # Bytes that one family may take, beside the table.
_LEAST_ROWS = 10_000


def affordable(family: Family, data: Dataset, seconds: float) -> float:
    """Count the rows that one fit can take within `MEMORY`, and about so many `seconds`."""
    if len(data) < LARGE or (cost := family.cost(data)) is None:
        return math.inf
    rows = max(int(min(seconds / cost.seconds, MEMORY / cost.bytes)), _LEAST_ROWS)
    return rows if rows < len(data) else math.inf
