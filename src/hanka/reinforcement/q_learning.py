"""DQN's loop: act, remember, and move each value towards a reward plus the value that followed."""

from copy import deepcopy
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hanka.arrays import Array
from hanka.neural.networks import Members, to_array
from hanka.neural.training_loop import begin
from hanka.reinforcement.environments import copied, unpacked
from hanka.reinforcement.policy import STRIDE, WINDOW, ObservationEncoder, Policy, play
from hanka.reinforcement.replay import Explorers
from hanka.worker import Watch

_ENVIRONMENTS = 8  # A turn is one step in each.
_FILTERS, _WIDTH = (16, 32), 128
_BATCH, _RATE = 128, 2e-3
_LOOK_AHEAD = 10
_FOLLOWING = 0.03  # How far the target network moves towards the other in a turn.
_WARM_UP, _EXPLORING, _JUDGED_EVERY = 125, 600, 250  # In turns. A short run has fewer.
_LEAST_EXPLORING = 0.03
_TRIALS = (8, 48, 192)
_MARGIN = 0.4  # Over the goal, in spreads of one return: four standard errors of 100 episodes.


class Values(nn.Module):
    """The network of a `Policy`."""

    def __init__(self, example: Tensor, actions: int, seed: int) -> None:
        super().__init__()
        channels = [example.shape[-1], *_FILTERS] if example.ndim == 4 else []
        self.filters = [nn.Conv2d(a, b, WINDOW, STRIDE, 1) for a, b in pairwise(channels)]
        self.eyes = nn.Sequential(*(part for conv in self.filters for part in (conv, nn.ReLU())))
        self.head = Members([self._see(example).shape[1], _WIDTH, _WIDTH, actions], [seed])

    def forward(self, x: Tensor) -> Tensor:
        """Value each action."""
        return torch.as_tensor(self.head(self._see(x)[None])[0])

    def policy(self, senses: ObservationEncoder, first_action: int) -> Policy:
        """Export the network."""
        filters = tuple(
            np.vstack([to_array(conv.weight.flatten(1).T), to_array(conv.get_parameter("bias"))])
            for conv in self.filters
        )
        layers = self.head.export()[0]
        return Policy(senses=senses, filters=filters, layers=layers, first_action=first_action)

    def _see(self, x: Tensor) -> Tensor:
        if self.filters:
            x = self.eyes(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(1)
        return x


def temporal_difference(online: Values, target: Values, batch: list[Tensor]) -> Tensor:
    """Double Q-learning: the online network chooses the next action, and the target values it."""
    states, actions, returns, after, weights = batch
    with torch.no_grad():
        goal = returns + weights * target(after).gather(1, online(after).argmax(1, True))[:, 0]
    return nn.functional.smooth_l1_loss(online(states).gather(1, actions[:, None])[:, 0], goal)


def learn(
    packed: bytes,
    senses: ObservationEncoder,
    steps: int,
    discount: float,
    goal: float | None,
    seed: int,
    watch: Watch,
) -> tuple[Policy, int]:
    """Return the best policy that was evaluated, and the steps taken. It stops at a sure `goal`."""
    device, rng, env = begin(seed, watch), np.random.default_rng(seed), unpacked(packed)
    if np.prod(senses.shape) < 1_000:  # Too little work in a step to share.
        torch.set_num_threads(1)
    envs, judges = ([copied(env) for _ in range(_ENVIRONMENTS)] for _ in range(2))
    explorers, turns = Explorers(envs, senses, steps, rng), max(steps // _ENVIRONMENTS, 2)
    for _ in range(warm_up := max(min(_WARM_UP, turns // 10), 1)):
        explorers.advance(np.zeros(_ENVIRONMENTS, np.int64), exploring=1)
    replay, first = explorers.replay, int(env.action_space.start)
    if senses.kind == "vector":
        senses = senses.suited_to(np.concatenate(replay.states[:warm_up]))
    unit = float(abs(replay.rewards).max() or 1)

    def put(*parts: Array) -> list[Tensor]:
        return [torch.from_numpy(part).to(device) for part in parts]

    example = torch.from_numpy(senses.inputs(explorers.states))
    online = Values(example, int(env.action_space.n), seed)
    # Starting from zero, the long drift of all values to their level would drown their differences.
    online.head.biases[-1].data += replay.usual_value(discount) / unit
    target = deepcopy(online.to(device)).requires_grad_(False)
    optimiser = torch.optim.Adam(online.parameters(), _RATE, fused=True)
    best, record = online.policy(senses, first), -np.inf
    for turn in range(warm_up + 1, turns + 1):
        with torch.no_grad():
            chosen = to_array(online(*put(senses.inputs(explorers.states))).argmax(1))
        explorers.advance(chosen, max(1 - turn / min(_EXPLORING, turns / 3), _LEAST_EXPLORING))
        now, taken, returns, after, weights = replay.draw(_BATCH, _LOOK_AHEAD, discount, rng)
        batch = put(senses.inputs(now), taken, returns / unit, senses.inputs(after), weights)
        optimiser.zero_grad()
        torch.autograd.backward(temporal_difference(online, target, batch))
        optimiser.step()
        for slow, fast in zip(target.parameters(), online.parameters(), strict=True):
            slow.lerp_(fast.detach(), _FOLLOWING)

        watch.report(turn / turns)
        last = watch.expired or turn == turns
        if last or turn % max(min(turns // 10, _JUDGED_EVERY), 1) == 0:
            found, reached = _trial(judges, policy := target.policy(senses, first), record, goal)
            if reached or found >= record:
                best, record, last = policy, found, last or reached
        if last:
            break
    return best, turn * _ENVIRONMENTS


def _trial(
    envs: list[Any], policy: Policy, record: float, goal: float | None
) -> tuple[float, bool]:
    """Find the mean return, and if it reaches the goal. Only a policy that shines is tried long."""
    returns = np.zeros(0)
    for episodes in _TRIALS:
        returns = np.append(returns, play(envs, policy.act, range(len(returns), episodes)))
        reached = goal is not None and returns.mean() - _MARGIN * returns.std() >= goal
        if not (reached or (returns.mean() > record and episodes == _TRIALS[0])):
            break
    return float(returns.mean()), bool(reached)
