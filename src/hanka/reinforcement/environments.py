"""Open a Gymnasium environment, and see what kind of thing it shows."""

import pickle
import sys
import warnings
from copy import deepcopy
from typing import Any

import numpy as np

from hanka.errors import OptionError, quote
from hanka.imports import late
from hanka.reinforcement.policy import ObservationEncoder

LONGEST_EPISODE = 2_000  # For an environment that has no `TimeLimit` of its own.
_MOST_STATES = 100_000


def opened(given: Any) -> tuple[str, Any]:
    """Make or copy an environment whose episodes end. Also give its id, if that alone makes it."""
    try:
        gym = late("gymnasium")
    except ImportError:
        raise OptionError("Environments are an extra: pip install '.[reinforce]'") from None
    try:
        with warnings.catch_warnings(action="ignore"):
            env = gym.make(given) if isinstance(given, str) else deepcopy(given)
    except (gym.error.Error, ImportError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise OptionError(f"Cannot make or copy the environment {quote(given)}: {cause}") from None
    if not isinstance(env, gym.Env):
        raise OptionError(f"Give a Gymnasium environment or its id, not {quote(given)}.")
    if not isinstance(env.action_space, gym.spaces.Discrete):
        raise OptionError(
            f"DQN chooses among a few actions, and this environment's are {env.action_space}. "
            "Wrap it in gymnasium.wrappers.DiscretizeAction, or use a method for such control."
        )
    spec, layer = env.spec, env
    usual = spec and gym.registry.get(spec.id)
    plain = usual and not spec.additional_wrappers and spec.kwargs == usual.kwargs
    name = spec.id if plain and spec.max_episode_steps == usual.max_episode_steps else ""
    while isinstance(layer, gym.Wrapper) and not isinstance(layer, gym.wrappers.TimeLimit):
        layer = layer.env
    if not isinstance(layer, gym.wrappers.TimeLimit):
        env = gym.wrappers.TimeLimit(env, LONGEST_EPISODE)
    space = env.observation_space
    if _states(space) is None and not isinstance(space, gym.spaces.Box):
        if not env.observation_space.is_np_flattenable:
            raise OptionError(f"DQN cannot see observations of {env.observation_space}.")
        env = gym.wrappers.FlattenObservation(env)
    return name, env


def packed(env: Any) -> bytes:
    """Pickle an environment for the worker. The user's own classes go whole, not by their names."""
    pickler, layers = late("cloudpickle"), [env]
    while hasattr(layers[-1], "env"):
        layers.append(layers[-1].env)
    modules = {sys.modules.get(type(layer).__module__) for layer in layers}
    own = [m for m in modules if m and "-packages" not in str(getattr(m, "__file__", ""))]
    for module in own:
        pickler.register_pickle_by_value(module)
    try:
        return bytes(pickler.dumps(env))
    except (pickle.PicklingError, TypeError) as error:
        raise OptionError(
            f"The environment cannot be sent to PyTorch's process: {error}."
        ) from None
    finally:
        for module in own:
            pickler.unregister_pickle_by_value(module)


def observation_encoder(env: Any) -> ObservationEncoder:
    """Tell discrete states, pictures and vectors apart."""
    space = env.observation_space
    if (states := _states(space)) is not None:
        if states[1].sum() > _MOST_STATES:
            raise OptionError(f"There are over {_MOST_STATES:,} states. Describe them by vectors.")
        shape = (len(space),) if space.shape is None else space.shape
        return ObservationEncoder(kind="states", shape=shape, origins=states[0], scales=states[1])
    areas = np.multiply(space.shape[:-1], space.shape[1:])
    if len(areas) and min(space.shape[(axis := int(areas.argmax())) : axis + 2]) >= 5:
        top = np.array([space.high.max() if 0 < space.high.max() <= 255 else 1], np.float32)
        return ObservationEncoder(
            kind="pixels", shape=space.shape, origins=0 * top, scales=top, rows_axis=axis
        )
    widths = (space.high.astype(float) - space.low).ravel()
    origins = np.zeros(len(widths))
    return ObservationEncoder(kind="vector", shape=space.shape, origins=origins, scales=widths)


def _states(space: Any) -> Any:
    """Give the first value and the count of each discrete part, if there are no others."""
    spaces = late("gymnasium").spaces
    if isinstance(space, spaces.MultiDiscrete):
        return np.array([space.start.ravel(), space.nvec.ravel()])
    parts = space if isinstance(space, spaces.Tuple) else [space]
    if all(isinstance(part, spaces.Discrete) for part in parts):
        return np.array([(part.start, part.n) for part in parts]).T
    return None
