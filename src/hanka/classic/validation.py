"""Arrays from users who work as they would with scikit-learn, checked once."""

from typing import Any

import numpy as np
import scipy

from hanka.arrays import Array, unmasked
from hanka.errors import HankaError, quote
from hanka.messages import term


def as_matrix(X: Any, name: str = "X", width: int | None = None, sparse: bool = False) -> Array:
    """Take finite numbers, one row to an example. A flat list is one column.

    With `width`, the columns must be that many. Unless `sparse`, a sparse matrix is filled in.
    """
    if scipy.sparse.issparse(X) and not sparse:
        if (cells := X.shape[0] * X.shape[1]) > 2e8:
            raise HankaError(
                "This needs a dense {name}, which would take {size} GB.",
                name=name, size=f"{cells * 8e-09:,.1f}",
            )  # fmt: skip
        X = X.toarray()
    try:
        if scipy.sparse.issparse(X):
            X = scipy.sparse.csr_array(X, dtype=np.float64)
        else:
            X = np.asarray(unmasked(X), np.float64)
            X = X.reshape(-1, width or 1) if X.ndim < 2 and (width or 1) in (1, X.size) else X
    except (TypeError, ValueError) as error:
        raise HankaError(
            "{name} should hold numbers ({cause}). hanka.fit takes any table.",
            name=name, cause=error,
        ) from None  # fmt: skip
    if X.ndim != 2 or not (X.shape[1] and (X.shape[0] or width)) or width not in (None, X.shape[1]):
        raise HankaError(
            "{name} should have rows of {width} numbers, not shape {shape}.",
            name=name, width=width or term("some"), shape=X.shape,
        )  # fmt: skip
    cells = X if isinstance(X, np.ndarray) else X.data[:, None]
    with np.errstate(all="ignore"):
        if not np.isfinite(np.einsum("ij,ij->", cells, cells)):
            raise HankaError(
                "{name} holds a blank, or an infinite or vast number. hanka.fit takes those.",
                name=name,
            )
    matrix: Array = X
    return matrix


def as_classes(y: Any) -> tuple[Array, Array]:
    """Find the classes, in order, and each row's position among them."""
    labels = np.asarray(unmasked(y))
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    try:
        classes, codes = np.unique(labels, return_inverse=True)
        if labels.ndim != 1 or (classes != classes).any():
            raise TypeError
    except TypeError:
        raise HankaError("y should give each row one class, with no blanks.") from None
    if len(classes) < 2:
        raise HankaError(
            "y has only one class, {classes}. It takes two or more.",
            classes=quote(classes.tolist()),
        )
    return classes, codes


def check_lengths(X: Array, *others: Array) -> None:
    """Refuse arrays that do not have a value for each row."""
    for other in others:
        if len(other) != X.shape[0]:
            raise HankaError(
                "There are {rows} rows, but {n} values to go with them.",
                rows=X.shape[0], n=len(other),
            )  # fmt: skip


def column_names(X: Any, width: int, stem: str = "x") -> list[str]:
    """Take a frame's names, or make some up."""
    if (names := getattr(X, "columns", None)) is not None:
        return [str(name) for name in names]
    if width == 1:
        return [str(getattr(X, "name", "") or stem)]
    return [f"{stem}{j}" for j in range(width)]
