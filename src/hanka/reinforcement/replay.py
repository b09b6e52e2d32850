"""Explore environments, and remember the steps, so that returns over several can be drawn."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hanka.arrays import Array
from hanka.reinforcement.policy import ObservationEncoder

_MOST_STEPS, _MOST_BYTES = 200_000, 1_000_000_000
_LONGEST_WHIM = 30


class Replay:
    """The latest steps of several environments that move together."""

    def __init__(self, example: Array, steps: int) -> None:
        """`example` has one state of each environment, and `steps` counts them all."""
        self.length = max(min(steps // len(example) + 1, _MOST_BYTES // (2 * example.nbytes)), 16)
        shape = self.length, len(example)
        self.states, self.next = np.empty((2, self.length, *example.shape), example.dtype)
        self.actions, self.rewards = np.zeros(shape, np.int64), np.zeros(shape, np.float32)
        self.terminated, self.ended = np.zeros((2, *shape), bool)
        self.count = 0

    def add(
        self, now: Array, taken: Array, rewards: Array, after: Array, final: Array, ended: Array
    ) -> None:
        """Note one step of each. An episode that is cut short has `ended`, but is not `final`."""
        at, self.count = self.count % self.length, self.count + 1
        self.states[at], self.actions[at], self.rewards[at] = now, taken, rewards
        self.next[at], self.terminated[at], self.ended[at] = after, final, ended

    def usual_value(self, discount: float) -> float:
        """Estimate a state's worth under the policy so far, from its rewards and its deaths."""
        seen = slice(self.count)
        ending = 1 - discount * (1 - self.terminated[seen].mean())
        return float(self.rewards[seen].mean() / max(ending, 1e-3))

    def draw(self, size: int, steps: int, discount: float, rng: np.random.Generator) -> list[Array]:
        """Draw states, actions, returns over up to `steps`, the states reached, and their weights.

        A state that ends an episode has weight 0. One at which the clock ran out does not.
        """
        first = rng.integers(max(self.count - self.length, 0), self.count, size)
        env, times = rng.integers(self.states.shape[1], size=size), first + np.c_[:steps]
        stops = self.ended[times % self.length, env] | (times == self.count - 1)
        counted = np.cumsum(stops, axis=0) - stops == 0
        rewards, taken = self.rewards[times % self.length, env] * counted, counted.sum(axis=0)
        returns = rewards.T @ discount ** np.arange(steps)
        start, last = first % self.length, (first + taken - 1) % self.length
        weights = discount**taken * ~self.terminated[last, env]
        return [
            self.states[start, env], self.actions[start, env], returns.astype(np.float32),
            self.next[last, env], weights.astype(np.float32),
        ]  # fmt: skip


class Explorers:
    """Copies of an environment that step together, into one `Replay`."""

    def __init__(
        self, envs: Sequence[Any], senses: ObservationEncoder, steps: int, rng: np.random.Generator
    ) -> None:
        self.envs, self.senses, self.rng = envs, senses, rng
        self.states = senses.keep([env.reset(seed=int(rng.integers(2**31)))[0] for env in envs])
        self.replay = Replay(self.states, min(steps, _MOST_STEPS))
        self.whims, self.lasting = np.zeros((2, len(envs)), np.int64)

    def advance(self, best: Array, exploring: float) -> None:
        """Take a step in each. A random action is kept up a while, so that it leads somewhere."""
        space, rng = self.envs[0].action_space, self.rng
        begun = (self.lasting <= 0) & (rng.random(len(best)) < exploring)
        self.whims[begun] = rng.integers(space.n, size=begun.sum())
        self.lasting[begun] = np.minimum(rng.zipf(2, begun.sum()), _LONGEST_WHIM)
        chosen = np.where(self.lasting > 0, self.whims, best)
        self.lasting -= 1

        moves = zip(self.envs, (space.start + chosen).tolist(), strict=True)
        outcomes = [env.step(action) for env, action in moves]
        observed, rewards, terminated, truncated, _ = zip(*outcomes, strict=True)
        after, ended = self.senses.keep(observed), np.logical_or(terminated, truncated)
        self.replay.add(self.states, chosen, np.array(rewards), after, np.array(terminated), ended)
        for i in np.flatnonzero(ended).tolist():
            after[i] = self.senses.keep(self.envs[i].reset()[0])[0]
        self.states = after
