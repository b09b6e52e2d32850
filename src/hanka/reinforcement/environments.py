"""Open a Gymnasium environment, and see what kind of thing it shows."""

import pickle
import sys
import warnings
from copy import deepcopy
from typing import Any

import numpy as np

from hanka.errors import OptionError, first_line, quote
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
            env = gym.make(given) if isinstance(given, str) else copied(given)
    except (gym.error.Error, ImportError, TypeError) as error:
        cause = first_line(error)
        raise OptionError(
            "Cannot make or copy the environment {value}: {cause}", value=quote(given), cause=cause
        ) from None
    if not isinstance(env, gym.Env):
        raise OptionError(
            "Give a Gymnasium environment or its id, not {value}.", value=quote(given)
        )
    if not isinstance(env.action_space, gym.spaces.Discrete):
        raise OptionError(
            "DQN chooses among a few actions, and this environment's are {action_space}. Wrap it "
            "in gymnasium.wrappers.DiscretizeAction, or use a method for such control.",
            action_space=env.action_space,
        )
    spec = env.spec
    usual = spec and gym.registry.get(spec.id)
    plain = usual and not spec.additional_wrappers and spec.kwargs == usual.kwargs
    name = spec.id if plain and spec.max_episode_steps == usual.max_episode_steps else ""
    if not any(isinstance(layer, gym.wrappers.TimeLimit) for layer in _layers(env)):
        env = gym.wrappers.TimeLimit(env, LONGEST_EPISODE)
    space = env.observation_space
    if _states(space) is None and not isinstance(space, gym.spaces.Box):
        if not env.observation_space.is_np_flattenable:
            raise OptionError(
                "DQN cannot see observations of {observation_space}.",
                observation_space=env.observation_space,
            )
        env = gym.wrappers.FlattenObservation(env)
    return name, env


def check_steady(env: Any) -> None:
    """Refuse a wrapper that learns as it goes, since each copy would learn otherwise."""
    for layer in _layers(env):
        if getattr(layer, "update_running_mean", False):
            raise OptionError(
                "{kind} keeps changing its scale, which a policy cannot follow. Leave it out, "
                "since DQN scales by itself, or set its update_running_mean to False.",
                kind=type(layer).__name__,
            )


def copied(env: Any) -> Any:
    """Copy an environment, with what was set on it after it was made."""
    return _restored(*deepcopy((env, _attributes(env))))


def unpacked(pickled: bytes) -> Any:
    """Make an environment from what `packed` gave."""
    return _restored(*pickle.loads(pickled))


def packed(env: Any) -> bytes:
    """Pickle an environment for the worker. The user's own classes go whole, not by their names."""
    pickler = late("cloudpickle")
    modules = {sys.modules.get(type(layer).__module__) for layer in _layers(env)}
    own = [m for m in modules if m and "-packages" not in str(getattr(m, "__file__", ""))]
    for module in own:
        pickler.register_pickle_by_value(module)
    try:
        return bytes(pickler.dumps((env, _attributes(env))))
    except (pickle.PicklingError, TypeError) as error:
        raise OptionError(
            "The environment cannot be sent to PyTorch's process: {cause}.", cause=error
        ) from None
    finally:
        for module in own:
            pickler.unregister_pickle_by_value(module)


def observation_encoder(env: Any) -> ObservationEncoder:
    """Tell discrete states, pictures and vectors apart."""
    space = env.observation_space
    if (states := _states(space)) is not None:
        if states[1].sum() > _MOST_STATES:
            raise OptionError(
                "There are over {most_states} states. Describe them by vectors.",
                most_states=_MOST_STATES,
            )
        shape = (len(space),) if space.shape is None else space.shape
        return ObservationEncoder(kind="states", shape=shape, origins=states[0], scales=states[1])
    frame, stacking = space.shape, late("gymnasium").wrappers.FrameStackObservation
    for layer in _layers(env):
        if isinstance(layer, stacking) and layer.observation_space.shape == frame:
            frame = frame[1:]
    areas = np.multiply(frame[:-1], frame[1:])
    if len(areas) and min(frame[(axis := int(areas.argmax())) : axis + 2]) >= 5:
        axis += len(space.shape) - len(frame)
        top = np.array([space.high.max() if 0 < space.high.max() <= 255 else 1], np.float32)
        return ObservationEncoder(
            kind="pixels", shape=space.shape, origins=0 * top, scales=top, rows_axis=axis
        )
    widths = (space.high.astype(float) - space.low).ravel()
    origins = np.zeros(len(widths))
    return ObservationEncoder(kind="vector", shape=space.shape, origins=origins, scales=widths)


def _layers(env: Any) -> list[Any]:
    """List the wrappers from the outermost, and then the environment."""
    return [env, *(_layers(env.env) if hasattr(env, "env") else [])]


def _attributes(env: Any) -> list[dict[str, Any]]:
    """Take each layer's plain data, if it is an `EzPickle`, whose copies are made anew."""
    forgetful = late("gymnasium").utils.EzPickle
    return [
        {k: v for k, v in vars(layer).items() if isinstance(layer, forgetful) and _is_plain(v)}
        for layer in _layers(env)
    ]


def _is_plain(value: Any) -> bool:
    """Tell data from what belongs to a simulator, such as a handle or a view of its memory."""
    if isinstance(value, tuple | list | set | dict):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    if isinstance(value, np.ndarray):
        return value.base is None and not value.dtype.hasobject
    gym = late("gymnasium")
    kinds = gym.Space, gym.envs.registration.EnvSpec
    return value is None or np.isscalar(value) or isinstance(value, kinds)


def _restored(env: Any, attributes: list[dict[str, Any]]) -> Any:
    """Set those that differ. The others stay, since a simulator may share them."""
    dumps = late("cloudpickle").dumps
    for layer, fresh, own in zip(_layers(env), _attributes(env), attributes, strict=False):
        for name in own:
            if name not in fresh or dumps(fresh[name]) != dumps(own[name]):
                vars(layer)[name] = own[name]
    return env


def _states(space: Any) -> Any:
    """Give the first value and the count of each discrete part, if there are no others."""
    spaces = late("gymnasium").spaces
    if isinstance(space, spaces.MultiDiscrete):
        return np.array([space.start.ravel(), space.nvec.ravel()])
    parts = space if isinstance(space, spaces.Tuple) else [space]
    if all(isinstance(part, spaces.Discrete) for part in parts):
        return np.array([(part.start, part.n) for part in parts]).T
    return None
