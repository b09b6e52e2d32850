"""Consistency regularization: a prediction must not move when its row is perturbed."""

from collections.abc import Callable

import torch
from torch import Tensor

from hanka.neural.supervised import log_probabilities

Network = Callable[[Tensor], Tensor]


def inconsistency(target: Tensor, z: Tensor, for_classes: bool) -> Tensor:
    """Measure how far each row's scores are from those in `target`.

    Classes' targets are held fixed. Numbers' are not, as they would chase one another for ever.
    """
    if not for_classes:
        return (z - target).square().sum(-1)
    before = log_probabilities(target.detach())
    return (before.exp() * (before - log_probabilities(z))).sum(-1)


def adversarial(network: Network, x: Tensor, z: Tensor, radius: float, for_classes: bool) -> Tensor:
    """Move each row by `radius` in the direction that changes its scores most (Miyato et al.).

    One step of the power method from random noise finds that direction well enough.
    """
    unit = torch.nn.functional.normalize
    noise = (0.1 * radius * unit(torch.randn_like(x[:1]), dim=-1)).expand_as(x).clone()
    moved = inconsistency(z.detach(), network(x + noise.requires_grad_()), for_classes)
    [direction] = torch.autograd.grad(moved.sum(), noise)
    return x + radius * unit(direction, dim=-1, eps=1e-30)
