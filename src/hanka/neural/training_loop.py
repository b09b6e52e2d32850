"""The one training loop. What is learned is all in the objective that it is given."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from hanka.arrays import Array, Rows
from hanka.learners.family import has_levelled_off
from hanka.worker import Watch

N = TypeVar("N", bound=nn.Module)

Objective: TypeAlias = Callable[[int], Tensor]
"""Takes the number of the step, draws a batch, and gives its loss."""

_AVERAGE_EVERY = 4


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """AdamW at a steady rate. Averaging the weights does what a falling rate would."""

    stops: Sequence[int]
    """The steps after which the network is handed out."""
    rate: float = 3e-3
    decay: float = 0.0
    momentum: float = 0.9
    warm_up: int = 10
    memory: float = 0.15
    """The share of the steps so far that the average is mostly of."""


def begin(seed: int, watch: Watch) -> torch.device:
    """Seed this process, keep it to its cores, and say where to work."""
    torch.manual_seed(seed)
    torch.set_num_threads(watch.threads)
    torch.set_flush_denormal(True)  # A dead unit's moments shrink into them, and are then slow.
    return device()


def device() -> torch.device:
    """Choose a GPU if there is one."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def train(network: N, objective: Objective, schedule: Schedule, watch: Watch) -> Iterator[N]:
    """Descend, and yield the averaged network at each stop, or once more if time runs out.

    To stop early, stop asking. A stop's network does not depend on the stops that follow.
    """
    averaged = deepcopy(network).eval().requires_grad_(False)
    betas, decay = (schedule.momentum, 0.98), schedule.decay
    optimiser = torch.optim.AdamW(network.parameters(), betas=betas, weight_decay=decay, fused=True)
    network.train()
    for step in range(1, schedule.stops[-1] + 1):
        optimiser.param_groups[0]["lr"] = schedule.rate * min(step / schedule.warm_up, 1)
        optimiser.zero_grad()
        objective(step).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        if step % _AVERAGE_EVERY == 0 or step < _AVERAGE_EVERY:
            share = min(_AVERAGE_EVERY / (schedule.memory * step), 1)
            for mean, now in zip(averaged.parameters(), network.parameters(), strict=True):
                if now.requires_grad:
                    mean.lerp_(now.detach(), share)
        watch.report(step / schedule.stops[-1])
        if (late := watch.expired) or step in schedule.stops:
            yield averaged
        if late:
            return


def best_of(stops: Iterator[N], judge: Callable[[N], float]) -> N:
    """Take networks until their held-out loss levels off, and keep the best."""
    risks: list[float] = []
    for network in stops:
        risks.append(judge(network))
        if len(risks) == 1 or risks[-1] <= min(risks):
            best = deepcopy(network)
        if has_levelled_off(risks, least=6):
            break
    return best


def batches(sets: Sequence[Rows], seeds: Sequence[int], size: int) -> Iterator[Array]:
    """Deal each set's rows over and over in fresh orders, in shape (sets, size)."""

    def deal(rows: Rows, seed: int) -> Iterator[Array]:
        rng, waiting = np.random.default_rng(seed), rows[:0]
        while True:
            while len(waiting) < size:
                waiting = np.append(waiting, rng.permutation(rows))
            yield waiting[:size]
            waiting = waiting[size:]

    return map(np.array, zip(*map(deal, sets, seeds), strict=True))
