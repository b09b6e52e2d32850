"""Scores that suit rare classes, which are no mean of a loss on rows.

Each gives values whose mean is one less the score, and whose spread gives its standard error: the
score's influence function. Truth is class numbers, with -1 for a class that training never saw.
"""

import numpy as np

from hanka.arrays import Array
from hanka.losses import one_hot


def precision_shortfall(positive: Array, scores: Array, weights: Array) -> Array:
    """For average precision: the mean, over positive rows, of the precision at their score."""
    if not (share := weights[positive].sum() / weights.sum()):
        return np.ones(len(scores))
    _, rank = np.unique(-scores, return_inverse=True)
    found = np.bincount(rank, weights * positive)
    flagged = np.cumsum(np.bincount(rank, weights))
    precision = np.cumsum(found) / flagged
    average = found @ precision / found.sum()

    def from_below(values: Array) -> Array:
        return np.asarray(np.cumsum((found * values / flagged)[::-1])[::-1][rank])

    on_others = positive * from_below(np.ones(len(found))) - from_below(precision)
    return np.asarray(1 - average - (positive * (precision[rank] - average) + on_others) / share)


def balanced_errors(truth: Array, decided: Array, weights: Array) -> Array:
    """For the mean, over the classes that occur, of their error rates."""
    _, own = np.unique(truth, return_inverse=True)
    wrong, sizes = decided != truth, np.bincount(own, weights)
    rates = np.bincount(own, weights * wrong) / sizes
    return np.asarray(rates.mean() + (wrong - rates[own]) * sizes.sum() / sizes[own] / len(sizes))


def macro_f1_shortfall(truth: Array, decided: Array, weights: Array) -> Array:
    """For the mean of F1 over the classes that occur or are named."""
    classes, both = np.unique(np.append(truth, decided), return_inverse=True)
    own, said = np.split(both, 2)
    right, k, shares = own == said, len(classes), weights / weights.sum()
    mentions = np.bincount(both, np.tile(shares, 2))
    f1 = 2 * np.bincount(own, shares * right, k) / mentions
    influence = (2 * right - f1[own]) / mentions[own] - f1[said] / mentions[said]
    return np.asarray(1 - f1.mean() - influence / k)


def balancing_weights(p: Array, positive: int | None) -> Array:
    """Weigh probabilities so that the largest product has the least balanced error."""
    return np.asarray(1 / (p.mean(axis=0) + 1e-12))


def f1_weights(p: Array, positive: int | None) -> Array:
    """Weigh probabilities for the greatest F1: of one class, or else the mean of all.

    A class is best named above half of its best F1 (Lipton et al., 2014). That is found from the
    probabilities alone, so no label flatters it.
    """
    found = np.cumsum(-np.sort(-p, axis=0), axis=0)
    thresholds = (found / (np.arange(1, len(p) + 1)[:, None] + found[-1])).max(axis=0) + 1e-12
    if positive is None:
        return np.asarray(1 / thresholds)
    return np.asarray(1 + one_hot(np.array([positive]), p.shape[1])[0] * (1 / thresholds - 2))
