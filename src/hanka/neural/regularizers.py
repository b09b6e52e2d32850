"""Terms for unlabelled rows: a prediction should be sure, and not move when its row does."""

from collections.abc import Callable

import torch
from torch import Tensor

from hanka.neural.supervised import log_probabilities

Network = Callable[[Tensor], Tensor]
Divergence = Callable[[Tensor, Tensor], Tensor]


def squared_distance(target: Tensor, z: Tensor) -> Tensor:
    """Compare numbers. Neither side is held fixed, as they would chase one another for ever."""
    return (z - target).square().sum(-1)


def kl_divergence(target: Tensor, z: Tensor) -> Tensor:
    """Compare log odds with those in `target`, which are held fixed."""
    before = log_probabilities(target.detach())
    return (before.exp() * (before - log_probabilities(z))).sum(-1)


def adversarial(network: Network, x: Tensor, z: Tensor, radius: float, gap: Divergence) -> Tensor:
    """Move each row by `radius` in the direction that changes its scores most (Miyato et al.).

    One step of the power method from random noise finds that direction well enough.
    """
    unit = torch.nn.functional.normalize
    noise = (0.1 * radius * unit(torch.randn_like(x[:1]), dim=-1)).expand_as(x).clone()
    moved = gap(z.detach(), network(x + noise.requires_grad_()))
    [direction] = torch.autograd.grad(moved.sum(), noise)
    return x + radius * unit(direction, dim=-1, eps=1e-30)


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
