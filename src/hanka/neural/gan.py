"""A GAN's loop: a critic learns to tell made rows from real ones, and a generator to fool it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from hanka.arrays import Array
from hanka.neural.networks import Members
from hanka.neural.training_loop import Schedule, batches, begin, train
from hanka.worker import Watch

_BATCH, _WIDTH, _NOISE, _RATE = 256, 128, 32, 2e-3
_HEAT = 0.3
_BLUR = 0.25  # Added to all that the critic sees, so that a flag's softness does not give it away.


def drawn(z: Tensor, blocks: Tensor) -> Tensor:
    """Draw a level in each block by the Gumbel trick, softly enough for gradients to pass.

    `blocks` marks the block of each of the last places of `z`. The first are left as they are.
    """
    scores, odds = torch.split(z, [z.shape[-1] - len(blocks), len(blocks)], dim=-1)
    odds = odds - torch.rand_like(odds).clamp_(1e-9).log_().neg_().log_()
    middles = (odds.detach() @ blocks / blocks.sum(0)) @ blocks.T
    odds = ((odds - middles) / _HEAT).clamp(-80, 80).exp()  # As far as single precision goes.
    return torch.cat([scores, odds / (odds @ blocks @ blocks.T)], -1)


def mismatch(made: Tensor, moments: Tensor) -> Tensor:
    """Measure how far a batch's second moments are from the table's, without the batch's noise."""
    first, second = (half.T @ half / len(half) - moments for half in made.chunk(2))
    return (first * second).sum() / len(moments)


def learn(X: Array, sizes: Sequence[int], steps: int, seed: int, watch: Watch) -> tuple[Array, ...]:
    """Train on rows of normal scores, then blocks of flags of some `sizes`. Give the generator."""
    device, slots = begin(seed, watch), X.shape[1]
    # The networks see the scores decorrelated, where a small flaw in a tight relation is large.
    scores, colour = slots - sum(sizes), np.eye(slots)
    spreads, directions = np.linalg.eigh(X[:, :scores].T @ X[:, :scores] / len(X))
    colour[:scores, :scores] = directions * np.sqrt(spreads + 0.01) @ directions.T
    real = torch.tensor(X @ np.linalg.inv(colour), dtype=torch.float32, device=device)
    blocks = torch.tensor(np.eye(len(sizes), dtype=np.float32).repeat(list(sizes) or 0, axis=0))
    blocks = blocks.to(device)
    scale = (real.square().mean(0) + 0.05).rsqrt()
    moments = (real * scale).T @ (real * scale) / len(real)

    noise = max(_NOISE, scores)
    generator = Members([noise, _WIDTH, _WIDTH, slots], [seed]).to(device)
    critic = Members([slots, _WIDTH, _WIDTH, 1], [seed + 1]).to(device)
    optimiser = torch.optim.AdamW(critic.parameters(), _RATE, (0.5, 0.98), 1e-8, 0.1, fused=True)
    dealt = batches([np.arange(len(X))], [seed], _BATCH)

    def objective(_: int) -> Tensor:
        """Teach the critic one batch, and give the generator's loss before that critic."""
        made = drawn(generator(torch.randn(1, _BATCH, noise, device=device)), blocks)
        both = torch.cat([real[next(dealt)], made.detach()], dim=1)
        blur = _BLUR * torch.randn_like(both)
        of_real, of_made = critic.requires_grad_(True)(both + blur).chunk(2, dim=1)
        optimiser.zero_grad()
        torch.autograd.backward((softplus(-of_real) + softplus(of_made)).mean())
        optimiser.step()
        fooled = softplus(-critic.requires_grad_(False)(made + blur[:, _BATCH:])).mean()
        return fooled + mismatch(made[0] * scale, moments)

    schedule = Schedule(stops=[steps], rate=_RATE, momentum=0.5, memory=0.1)
    *layers, last = next(train(generator, objective, schedule, watch)).export()[0]
    return (*layers, (last @ colour).astype(np.float32))
