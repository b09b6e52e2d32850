"""Deep Q-learning, for Gymnasium environments with discrete actions."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self, Unpack

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.errors import HankaError, OptionError, check_count, quote
from hanka.features.table_encoder import TableEncoder
from hanka.imports import require
from hanka.io.source import Source, open_table
from hanka.messages import message, term
from hanka.reinforcement import environments
from hanka.reinforcement.policy import Policy, play
from hanka.schema.columns import NumberColumn
from hanka.table.raw import Reading
from hanka.unsupervised.base import Figure, Learner

_FRESH = 2**31  # Episodes from this seed on played no part in training or in choosing.


@dataclass(kw_only=True, eq=False, repr=False)
class DQN(Learner):
    """Learn to act from rewards, in vectors, discrete states or pixels.

    Parameters
    ----------
    steps : int
        The most steps of the environment to learn from.
    discount : float
    goal : float, optional
        Stop once the mean return is surely this high. By default, the environment's own threshold.
    episodes : int
        How many fresh ones the result is measured on.
    confidence, seed, time_limit, n_jobs, progress
        As for `hanka.fit`.
    """

    title: ClassVar = term("Learning from rewards")
    tables: ClassVar = {"actions": "predict_table"}
    parameters: ClassVar = (*Learner.parameters, "steps", "discount", "goal", "episodes")
    steps: int = 100_000
    discount: float = 0.99
    goal: float | None = None
    episodes: int = 100
    policy: Policy | None = None
    environment: str = ""
    """Its id, if that alone makes it."""
    steps_taken: int = 0

    def fit(self, env: Any) -> Self:
        """Learn in copies of an environment, which is given itself or by its id."""
        require("reinforce", "DQN needs PyTorch and Gymnasium, which are")
        check_count("number of steps", self.steps, 10**10)
        check_count("number of episodes", self.episodes, 10**6, least=2)
        if not (isinstance(self.discount, Real) and 0 <= self.discount <= 1):
            raise OptionError(
                "The discount should be from 0 to 1, not {discount}.", discount=quote(self.discount)
            )
        with self._running() as runner:
            self.environment, env = environments.opened(env)
            environments.check_steady(env)
            goal = getattr(env.spec, "reward_threshold", None) if self.goal is None else self.goal
            self.policy, self.steps_taken = runner.in_worker(
                "hanka.reinforcement.q_learning:learn", environments.packed(env),
                environments.observation_encoder(env), self.steps, self.discount, goal, self.seed,
            )  # fmt: skip
        self.figures = self._judge(env, self.episodes, _FRESH)
        return self

    def predict(self, observations: Any) -> Any:
        """Choose the action for one observation, or the actions for an array of them.

        Returns
        -------
        int or numpy.ndarray
            The action, or one for each observation.
        """
        policy, given = self._fitted(self.policy), np.asarray(observations)
        senses, shape = policy.senses, policy.senses.shape
        if shape not in (given.shape, given.shape[1:]) or given.dtype.kind not in "buif":
            raise HankaError(
                "An observation is numbers of shape {shape}, but these are {found}.",
                shape=shape, found=given.shape,
            )  # fmt: skip
        kept = senses.keep(given) - senses.origins
        stray = senses.kind == "states" and ((kept < 0) | (kept >= senses.scales) | (kept % 1 > 0))
        if not np.isfinite(kept).all() or np.any(stray):
            raise HankaError("An observation has a blank, or a state that the environment lacks.")
        return int(policy.act(given)[0]) if given.shape == shape else policy.act(given)

    def predict_table(self, data: Source, **reading: Unpack[Reading]) -> pl.DataFrame:
        """Choose an action for each row of a table, whose columns are an observation in order."""
        table, shape = open_table(data, reading), self._fitted(self.policy).senses.shape
        if table.frame.width != (width := int(np.prod(shape))):
            raise HankaError(
                "An observation has {width} numbers, not {found}.",
                width=width, found=table.frame.width,
            )  # fmt: skip
        values = TableEncoder(list(map(NumberColumn, table.frame.columns))).transform(table).values
        return pl.DataFrame({"action": self.predict(values.reshape(-1, *shape))})

    def evaluate(self, env: Any = None, episodes: int = 100) -> tuple[Figure, ...]:
        """Play fresh episodes, in the environment of training unless another is given.

        Returns
        -------
        tuple of Figure
            The mean return, beside that of a random policy.
        """
        check_count("number of episodes", episodes, 10**6, least=2)
        if env is None and (not self.environment or ":" in self.environment):
            raise OptionError("This model's environment was no plain registered one. Give it.")
        _, env = environments.opened(self.environment if env is None else env)
        policy = self._fitted(self.policy)
        own = policy.senses.shape, policy.layers[-1].shape[1]
        if (environments.observation_encoder(env).shape, env.action_space.n) != own:
            raise OptionError("This environment has other observations or actions than the model.")
        return self._judge(env, episodes, _FRESH + 10**6)

    def describe(self) -> list[tuple[str, str]]:
        code = "unlabelled.policy_of" if self.environment else "unlabelled.policy"
        return [("Model", message(code, n=self.steps_taken, environment=self.environment))]

    def check(self) -> None:
        super().check()
        senses = self._fitted(self.policy).senses
        counts = senses.scales if senses.kind == "states" else np.zeros(1)
        if max(np.prod(senses.shape, dtype=float), counts.sum()) > 1e8:
            raise ValueError("no observation is so large")
        first = senses.origins.reshape(senses.shape) if counts.any() else np.zeros(senses.shape)
        self.predict(first)

    def _judge(self, env: Any, episodes: int, first: int) -> tuple[Figure, ...]:
        policy, rng = self._fitted(self.policy), np.random.default_rng(0)
        envs = [environments.copied(env) for _ in range(min(episodes, 10))]
        seeds = range(first, first + episodes)

        def at_random(states: list[Any]) -> Array:
            return policy.first_action + rng.integers(env.action_space.n, size=len(states))

        ours, theirs = (play(envs, act, seeds) for act in (policy.act, at_random))
        found = Figure.of_mean("return", -ours, -theirs, "a random policy", self.confidence)
        found = replace(found, lower=-found.upper, upper=-found.lower, unit="episodes")
        return (replace(found, estimate=-found.estimate, baseline=-found.baseline),)
