"""Entropy minimization: boundaries should pass where there are few rows."""

from torch import Tensor


def entropy(log_p: Tensor) -> Tensor:
    """Measure each row's doubt."""
    return -(log_p.exp() * log_p).sum(-1)


def imbalance(log_p: Tensor, prior: Tensor) -> Tensor:
    """Measure how far a batch's mean prediction is from the prior, as KL(prior, mean).

    Without it, the least entropy is had by giving every row one class.
    """
    return (prior * (prior.log() - (log_p.exp().mean(-2) + 1e-8).log())).sum(-1)


def outside(log_p: Tensor, allowed: Tensor) -> Tensor:
    """Give the log loss of a set of candidates: 0 if all of the probability is in it."""
    return -log_p.masked_fill(~allowed, -1e4).logsumexp(-1)
