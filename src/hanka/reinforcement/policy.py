"""A network that values each action in a state, and the playing of episodes by it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hanka.arrays import Array, forward

SIDE = 42  # Larger pictures are shrunk to at most this.
WINDOW, STRIDE = 3, 2


@dataclass(frozen=True, kw_only=True)
class ObservationEncoder:
    """How observations become a network's inputs."""

    kind: Literal["vector", "states", "pixels"]
    shape: tuple[int, ...]
    """Of one observation."""
    origins: Array
    scales: Array
    """For states, how many each has. For vectors, at first the widths of their limits."""
    rows_axis: int = 0
    """For pixels, the axis of the rows. The columns' is the next, and any others are channels."""

    def suited_to(self, seen: Array) -> "ObservationEncoder":
        """Scale vectors by some that were seen, or by their limits, which skill may approach."""
        spreads = 2 * seen.std(axis=0)
        limits = np.where(self.scales < 1_000 * (spreads + 0.01), self.scales / 4, 0)
        scales = np.maximum(spreads, limits)
        return replace(self, origins=seen.mean(axis=0), scales=scales + (scales < 1e-6))

    def keep(self, observations: Any) -> Array:
        """Put observations in the small form in which they are remembered."""
        x = np.asarray(observations).reshape(-1, *self.shape)
        if self.kind != "pixels":
            return x.reshape(len(x), int(np.prod(self.shape))).astype(np.float32)
        x = np.moveaxis(x, (self.rows_axis + 1, self.rows_axis + 2), (1, 2))
        n, height, width = x.shape[:3]
        a, b = -(-height // SIDE), -(-width // SIDE)
        x = x[:, : height // a * a, : width // b * b].reshape(n, height // a, a, width // b, b, -1)
        means = x.mean(axis=(2, 4), dtype=np.float32)
        return np.asarray(means, x.dtype if x.dtype == np.uint8 else None)

    def inputs(self, kept: Array) -> Array:
        """Scale what was kept, or for states, flag it."""
        if self.kind != "states":
            return np.asarray((kept - self.origins) / self.scales, np.float32)
        flags = np.zeros((len(kept), int(self.scales.sum())), np.float32)
        at = kept - self.origins + np.cumsum(self.scales) - self.scales
        flags[np.c_[: len(kept)], at.astype(np.intp)] = 1
        return flags


@dataclass(frozen=True, kw_only=True)
class Policy:
    """Convolutions if there are pixels, then a perceptron with a value for each action."""

    senses: ObservationEncoder
    filters: tuple[Array, ...]
    layers: tuple[Array, ...]
    first_action: int

    def values(self, observations: Any) -> Array:
        """Value each action in each state."""
        x = self.senses.inputs(self.senses.keep(observations))
        for weights in self.filters:
            padded = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
            windows = sliding_window_view(padded, (WINDOW, WINDOW), (1, 2))[:, ::STRIDE, ::STRIDE]
            x = np.maximum(forward([weights], windows.reshape(*windows.shape[:3], -1)), 0)
        return forward(self.layers, x.reshape(len(x), len(self.layers[0]) - 1))

    def act(self, observations: Any) -> Array:
        """Choose the best action in each state."""
        return np.asarray(self.values(observations).argmax(axis=1) + self.first_action)


def play(envs: Sequence[Any], act: Callable[[Any], Array], seeds: Sequence[int]) -> Array:
    """Play an episode from each seed, some at a time, and give their returns."""
    returns = np.zeros(len(seeds))
    for start in range(0, len(seeds), len(envs)):
        some = zip(envs, seeds[start:], strict=False)
        states = {i: env.reset(seed=int(seed))[0] for i, (env, seed) in enumerate(some)}
        while states:
            for i, action in zip(list(states), act(list(states.values())).tolist(), strict=True):
                states[i], reward, terminated, truncated, _ = envs[i].step(action)
                returns[start + i] += reward
                if terminated or truncated:
                    del states[i]
    return returns
