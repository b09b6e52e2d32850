"""A blend's readable part, in the user's names and units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from hanka.features.legend import Legend
from hanka.selection.blend import Blend
from hanka.table.raw import distinct_names


@dataclass(frozen=True, eq=False)
class Explanation:
    """A model's weights or rules.

    Attributes
    ----------
    kind : {"weights", "rules"}
    table : polars.DataFrame
        Weights: each `term`, its `size`, then its weight for each output, largest first. For two
        classes the one output is the second's log odds. Rules: `if`, the `share` of training rows,
        then the prediction and for classes its `probability`.
    learner, remark : str
    """

    kind: str
    table: pl.DataFrame
    learner: str
    remark: str

    def __repr__(self) -> str:
        return f"{self.kind} of {self.learner}. {self.remark}\n{self.table}"


def explain(blend: Blend, legend: Legend, outputs: Sequence[Any]) -> Explanation | None:
    """Explain the largest member that can be read. `outputs` are the classes, or the targets."""
    alone = len(blend.members) == 1
    for member in blend.members:
        account = member.predictors[0].account(legend) if len(member.predictors) == 1 else None
        if account is None or (account.kind == "rules" and not alone):
            continue
        scores, names = member.weight * account.scores, [str(name) for name in outputs]
        columns: list[Any] = [account.lines, account.sizes]
        if account.kind == "weights":
            scores[0] += blend.offset * alone
            names, columns = ["term", "size", *names[-scores.shape[1] :]], [*columns, *scores.T]
        elif blend.loss.for_classes:
            p = blend.loss.predict(scores + blend.offset)
            names = ["if", "share", "then", "probability"]
            columns += [pl.Series(outputs).gather(p.argmax(axis=1)), p.max(axis=1)]
        else:
            names, columns = ["if", "share", *names], [*columns, *(scores + blend.offset).T]
        table = pl.DataFrame(dict(zip(distinct_names(names), columns, strict=True)))
        part = "" if alone else f"This learner is {member.share:.0%} of the blend. "
        order = np.argsort(-account.sizes, kind="stable")
        return Explanation(account.kind, table[order], member.name, (part + account.remark).strip())
    return None
