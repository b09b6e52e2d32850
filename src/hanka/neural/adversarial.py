"""A GAN's loop: a critic learns to tell made rows from real ones, and a generator to fool it."""

import json
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from hanka.arrays import Array
from hanka.neural.loop import Schedule, batches, begin, train
from hanka.neural.networks import Members
from hanka.worker import Watch

T = lambda k, d: json.loads(open("/tmp/w/gan.json").read()).get(k, d)


def drawn(z: Tensor, blocks: Tensor, scores: int, heat: float) -> Tensor:
    """Draw a level in each block by the Gumbel trick, softly enough for gradients to pass.

    `blocks` has a 1 where two places are in the same block.
    """
    odds = z[..., scores:] - torch.rand_like(z[..., scores:]).clamp_(1e-9).log_().neg_().log_()
    odds = (odds / heat).double().clamp(-300, 300).exp()
    return torch.cat([z[..., :scores], (odds / (odds @ blocks @ blocks.T)).float()], -1)


def mismatch(made: Tensor, moments: Tensor) -> Tensor:
    """Measure how far a batch's second moments are from the table's, without the batch's noise."""
    first, second = (half.T @ half / len(half) - moments for half in made.chunk(2))
    return (first * second).sum()


def learn(X: Array, sizes: Sequence[int], steps: int, seed: int, watch: Watch) -> tuple[Array, ...]:
    """Train on rows of normal scores, then blocks of flags of some `sizes`. Return the generator."""
    device, places = begin(seed, watch), X.shape[1]
    scores = places - sum(sizes)
    B, W, N, heat, blur, mm, lr = (
        T("B", 256),
        T("W", 128),
        T("N", 32),
        T("heat", 0.3),
        T("blur", 0.1),
        T("mm", 1.0),
        T("lr", 2e-3),
    )
    # The critic sees the scores decorrelated, where a small flaw in a tight relation is large.
    spreads, directions = np.linalg.eigh(X[:, :scores].T @ X[:, :scores] / len(X))
    colour = np.eye(places)
    colour[:scores, :scores] = directions * np.sqrt(spreads + T("eps", 0.01)) @ directions.T
    real = torch.tensor(X @ np.linalg.inv(colour), dtype=torch.float32, device=device)
    blocks = torch.tensor(np.repeat(np.eye(len(sizes)), sizes, axis=0), device=device)
    scale = 1 / (real.square().mean(0) + 0.05).sqrt()
    moments = (real * scale).T @ (real * scale) / len(real)

    generator = Members([N, W, W, *[W] * T("deep", 0), places], [seed]).to(device)
    critic = Members([places, T("DW", W), T("DW", W), 1], [seed + 1]).to(device)
    optimiser = torch.optim.AdamW(
        critic.parameters(), T("dlr", lr), (0.5, 0.98), weight_decay=T("wd", 0.1), fused=True
    )
    dealt = batches([np.arange(len(X))], [seed], B)

    def objective(_: int) -> Tensor:
        made = drawn(generator(torch.randn(1, B, N, device=device)), blocks, scores, heat)
        noise = blur * torch.randn(2, 1, B, places, device=device)
        verdicts = critic(
            torch.cat([real[next(dealt)], made.detach()]).add(noise[:, 0]).reshape(1, 2 * B, -1)
        )
        optimiser.zero_grad()
        (softplus(-verdicts[0, :B]) + softplus(verdicts[0, B:])).mean().backward()
        optimiser.step()
        critic.requires_grad_(False)
        fooled = softplus(-critic(made + noise[1])).mean()
        critic.requires_grad_(True)
        return fooled + mm * mismatch(made[0] * scale, moments) / places

    *_, averaged = train(
        generator,
        objective,
        Schedule(stops=[steps], rate=lr, momentum=0.5, memory=T("mem", 0.1)),
        watch,
    )
    *layers, last = averaged.export()[0]
    return (*layers, (last @ colour).astype(np.float32))
