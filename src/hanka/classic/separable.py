"""Whether classes are linearly separable."""

from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from hanka.arrays import Array
from hanka.classic.validation import as_classes, as_matrix, check_lengths
from hanka.theory.separation import separate


@dataclass(frozen=True, kw_only=True, eq=False)
class Separation:
    """A yes or a no, with a witness that can be checked. It is true if the answer is yes.

    Attributes
    ----------
    separable : bool
    classes : tuple
        The two classes that the witness is about.
    weights, intercept, margin
        For a yes: `X @ weights + intercept` is at least `margin` for the second class, and at most
        `-margin` for the first. `weights` has length 1; another plane may have a wider margin.
    point, mixture
        For a no: a point in both classes' convex hulls. `mixture` has a weight for each row, which
        sum to 1 within each class and give that point.
    exact : bool
        False only for a no that holds to 1e-9 but was too much work to prove, as with over 40
        columns, of which some are combinations of others.
    pairs : tuple of Separation
        With more than two classes, the answer for each pair, up to the first no.
    """

    separable: bool
    classes: tuple[Any, Any]
    weights: Array | None = None
    intercept: float | None = None
    margin: float | None = None
    point: Array | None = None
    mixture: Array | None = field(default=None, repr=False)
    exact: bool = True
    pairs: tuple["Separation", ...] = field(default=(), repr=False)

    def __bool__(self) -> bool:
        return self.separable


def separable(X: Any, y: Any) -> Separation:
    """Decide whether a hyperplane has each of two classes strictly on its own side.

    More classes are separable if every pair is. A yes says little where columns outnumber rows,
    since then almost any labels are separable.

    Examples
    --------
    >>> square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> bool(separable(square, [0, 0, 0, 1])), separable(square, [0, 1, 1, 0]).point
    (True, array([0.5, 0.5]))
    """
    X, (classes, codes) = as_matrix(X), as_classes(y)
    check_lengths(X, codes)
    found = []
    for first, second in combinations(range(len(classes)), 2):
        signs = (codes == second) * 1.0 - (codes == first)
        found.append(_pair(X, signs, tuple(classes[[first, second]].tolist())))
        if not found[-1]:
            break
    tightest = min(found, key=lambda pair: pair.margin if pair.margin is not None else -np.inf)
    return replace(tightest, pairs=tuple(found)) if len(classes) > 2 else tightest


def _pair(X: Array, signs: Array, classes: tuple[Any, Any]) -> Separation:
    rows = np.flatnonzero(signs)
    witness = separate(X[rows], signs[rows])
    answer = Separation(separable=witness.plane is not None, classes=classes)
    if witness.plane is None:
        mixture = 2 * np.bincount(rows, witness.mixture, len(X))
        point = mixture @ X / 2
        return replace(answer, point=point, mixture=mixture, exact=witness.exact)
    weights = witness.plane[:-1] / np.linalg.norm(witness.plane[:-1])
    low, high = (X[signs < 0] @ weights).max(), (X[signs > 0] @ weights).min()
    intercept, margin = float(-(low + high) / 2), float(max(high - low, 0) / 2)
    return replace(answer, weights=weights, intercept=intercept, margin=margin)
