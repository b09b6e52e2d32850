"""Learn from labels, with every split's network in one batch."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from hanka.arrays import Array
from hanka.learners.mlp import Checkpoint, TrainingJob
from hanka.neural.networks import Members, to_array
from hanka.neural.training_loop import Objective, Schedule, batches, begin, train
from hanka.worker import Watch

Extra = Callable[[Members, Callable[[Array], Tensor]], Objective]
"""Takes the network and a way to its device, and gives a term to add to the loss."""


def log_probabilities(z: Tensor) -> Tensor:
    """Give every class a column. A single score is the log odds of the second of two."""
    return (z if z.shape[-1] > 1 else torch.cat([torch.zeros_like(z), z], -1)).log_softmax(-1)


LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "l2": lambda y, z: (z - y).square().sum(-1),
    "l1": lambda y, z: (z - y).abs().sum(-1),
    "binary": lambda y, z: (torch.nn.functional.softplus(z) - y * z)[..., 0],
    "multiclass": lambda y, z: -(y * z.log_softmax(-1)).sum(-1),
}
"""`Loss.value` for tensors, by the loss's name."""


def learn(job: TrainingJob, watch: Watch, extra: Extra | None = None) -> list[Checkpoint]:
    """Train until the held-out loss levels off, and return the networks at each stop."""
    device = begin(job.seed, watch)

    def put(values: Array) -> Tensor:
        dtype = torch.float32 if values.dtype.kind == "f" else None
        return torch.tensor(values, dtype=dtype).to(device)

    X, y, weights = put(job.X), put(job.y), put(job.weights)
    trains, tests = zip(*job.splits, strict=True)
    seeds = [job.seed * 7919 + int(rows.sum()) for rows in trains]
    network = Members([X.shape[1], job.width, job.width, y.shape[1]], seeds, job.dropout).to(device)
    dealt, more = batches(trains, seeds, job.batch), extra and extra(network, put)

    def objective(step: int) -> Tensor:
        rows = put(next(dealt))
        found = LOSSES[job.loss.name](y[rows], network(X[rows])) * weights[rows]
        return found.mean(1).sum() + (more(step) if more else 0)

    padded = put(np.array([np.resize(rows, max(map(len, tests))) for rows in tests]))
    schedule = Schedule(stops=job.stops, rate=5e-3, decay=0.1)
    stops: list[Checkpoint] = []
    for averaged in train(network, objective, schedule, watch):
        z = to_array(torch.cat([averaged(X[at]) for at in torch.split(padded, 2048, dim=1)], dim=1))
        scores = [z[i, : len(rows)] for i, rows in enumerate(tests)]
        stops.append(Checkpoint(scores, averaged.export()))
        if job.is_over(stops):
            break
    return stops
