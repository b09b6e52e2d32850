"""An autoencoder's objective: rebuild a row from its code, and guess the cells that are masked."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hanka.arrays import Array
from hanka.features.encoder_network import REACH
from hanka.features.row_vectorizer import RowVectorizer
from hanka.learners.mlp import ever_longer
from hanka.neural.networks import Members
from hanka.neural.training_loop import Schedule, batches, begin, best_of, train
from hanka.worker import Watch

_BATCH, _WIDTH = 128, 256
_MOST_MASKED = 0.5


def cell_losses(vectors: Tensor, scores: Tensor, numbers: int, codes: Sequence[int]) -> Tensor:
    """Give each place in a vector its part of its field's loss, as in `RowVectorizer.losses`."""
    own, *blocks = torch.split(scores, [numbers, *codes], dim=-1)
    surprise = [-block.log_softmax(-1) for block in blocks]
    errors = (own - vectors[..., :numbers]).square()
    levels = torch.cat([own[..., :0], *surprise], -1) * vectors[..., numbers:]
    return torch.cat([errors, levels], -1)


def learn(
    codec: RowVectorizer, vectors: Array, known: Array, size: int, seed: int, watch: Watch
) -> list[tuple[Array, ...]]:
    """Train until the loss on a tenth of the rows levels off. Return the two halves' layers."""
    device, (n, slots), fields = begin(seed, watch), vectors.shape, known.shape[1]
    X = torch.tensor(vectors, device=device).clamp_(-REACH, REACH)
    has, owners = torch.tensor(known, device=device), torch.tensor(codec.owners, device=device)
    shape = len(codec.centres), codec.codes[codec.codes > 0].tolist()
    widths = (slots + fields, _WIDTH, _WIDTH, size + slots), (size, _WIDTH, _WIDTH, slots)
    halves: Any = nn.ModuleList(Members(w, [seed + i]) for i, w in enumerate(widths)).to(device)

    def loss(network: nn.ModuleList, rows: Array, lots: Tensor) -> Tensor:
        """Rows in the first half are whole; each in the second has its own share masked."""
        x, half = X[rows], len(rows) // 2
        shown = has[rows] & (lots[:, 1:] >= _MOST_MASKED * lots[:, :1])
        shown[:half] = has[rows[:half]]
        found = network[0](torch.cat([x * shown[:, owners], ~shown], -1)[None])[0]
        scores = torch.cat([network[1](found[None, :half, :size])[0], found[half:, size:]])
        counted = torch.cat([shown[:half], 3 * (has[rows] & ~shown)[half:]])
        found = cell_losses(x, scores, *shape) * counted[:, owners]
        return torch.sum(found) / (len(rows) * int(fields))

    def lots(rows: Array) -> Tensor:
        return torch.rand(len(rows), fields + 1, device=device)

    shuffled = np.random.default_rng(seed).permutation(n)
    checking, learning = np.split(shuffled, [min(n // 10, 1_000) + 1])
    checking = np.tile(checking, 2 * (1 + 500 // len(checking)))
    dealt, fixed = batches([learning], [seed], 2 * _BATCH), lots(checking)
    schedule = Schedule(stops=ever_longer(np.clip(n // 2, 1_500, 6_000)), rate=2e-3, decay=0.05)
    stops = train(halves, lambda _: loss(halves, at := next(dealt)[0], lots(at)), schedule, watch)
    best = best_of(stops, lambda network: loss(network, checking, fixed).item())
    return [half.export()[0] for half in best]
