"""Learn from labels and from rows without them, by adding a term to the supervised loss."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from hanka.arrays import Array
from hanka.learners.mlp import Checkpoint, TrainingJob
from hanka.learners.semi_supervised_mlp import Pool
from hanka.neural import regularizers as terms
from hanka.neural import supervised
from hanka.neural.networks import Members
from hanka.neural.training_loop import Objective, batches
from hanka.worker import Watch

_BATCH = 192
_RAMP = 300  # Steps over which the term comes in, as the first predictions mean nothing.


def learn(job: TrainingJob, pool: Pool, watch: Watch) -> list[Checkpoint]:
    """Train as `supervised.learn` does. Every split's network sees the same unlabelled rows."""
    gap = terms.squared_distance if pool.priors is None else terms.kl_divergence

    def extra(network: Members, put: Callable[[Array], Tensor]) -> Objective:
        views, allowed = put(pool.views), put(pool.allowed)
        priors = None if pool.priors is None else put(pool.priors)
        dealt = batches([np.arange(len(allowed))], [job.seed], _BATCH)

        def objective(step: int) -> Tensor:
            rows = put(next(dealt)).expand(members := len(job.splits), -1)
            z = network(x := views[0][rows])
            loss: Tensor = z.new_zeros(members)
            if pool.consistency:
                if len(views) > 1:
                    moved = views[1 + step % (len(views) - 1)][rows]
                else:
                    moved = terms.adversarial(network, x, z, pool.radius, gap)
                loss = pool.consistency * gap(z, network(moved)).mean(1)
            if priors is None:
                return min(step / _RAMP, 1) * loss.sum()
            log_p = supervised.log_probabilities(z)
            loss = loss + pool.entropy * terms.entropy(log_p).mean(1)
            loss = loss + pool.balance * terms.imbalance(log_p, priors)
            return (min(step / _RAMP, 1) * loss + terms.outside(log_p, allowed[rows]).mean(1)).sum()

        return objective

    return supervised.learn(job, watch, extra)
