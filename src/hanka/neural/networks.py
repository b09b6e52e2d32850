"""Several perceptrons of many layers, held as one, so that a step trains them all."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from hanka.arrays import Array


class Members(nn.Module):
    """Networks of one shape, each with its own weights. Inputs are (members, rows, width)."""

    def __init__(self, widths: Sequence[int], seeds: Sequence[int], dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout, generators = dropout, [np.random.default_rng(seed) for seed in seeds]
        shapes = pairwise(widths)
        drawn = ([g.uniform(-1, 1, (a, b)) / a**0.5 for g in generators] for a, b in shapes)
        self.weights = nn.ParameterList(torch.tensor(np.array(W, np.float32)) for W in drawn)
        self.biases = nn.ParameterList(torch.zeros(len(seeds), 1, b) for b in widths[1:])

    def forward(self, x: Tensor) -> Tensor:
        """Score the rows."""
        for i, (W, b) in enumerate(zip(self.weights, self.biases, strict=True)):
            if i:
                x = x.relu_()
                if self.training and self.dropout:  # One mask for all the members costs less.
                    kept = torch.rand(x.shape[1:], dtype=x.dtype, device=x.device) > self.dropout
                    x = x * (kept / (1 - self.dropout))
            x = torch.baddbmm(b, x, W)
        return x

    def export(self) -> list[tuple[Array, ...]]:
        """Give each member's layers as arrays whose last row is the bias."""
        pairs = zip(self.weights, self.biases, strict=True)
        return list(zip(*(to_array(torch.cat(pair, dim=1)) for pair in pairs), strict=True))


def to_array(values: Tensor) -> Array:
    """Bring a tensor home from any device."""
    return values.detach().cpu().numpy()
