import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

import hanka
from hanka import worker
from hanka.reinforcement.environments import copied, observation_encoder, opened, packed, unpacked
from hanka.reinforcement.replay import Replay

pytestmark = pytest.mark.xdist_group("dqn")


class Pays(gym.Env):
    """Action 6 pays 1 and goes on, and action 5 pays 2 and ends. It shows noise of any kind."""

    action_space = spaces.Discrete(2, start=5)

    def __init__(self, space):
        self.observation_space = space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 7.0 - action, action == 5, False, {}


@given(st.integers(1, 40), st.integers(1, 6), st.integers(0, 99))
def test_returns_equal_those_added_up_step_by_step(count, steps, seed):
    rng = np.random.default_rng(seed)
    rewards, fate = (
        rng.normal(size=count),
        rng.choice(["goes on", "dies", "is cut"], count, p=[0.7, 0.15, 0.15]),
    )
    replay = Replay(np.zeros((1, 1)), 15)
    for t in range(count):
        replay.add([t], [0], [rewards[t]], [t + 0.5], [fate[t] == "dies"], [fate[t] != "goes on"])
    for [start], _, found, [after], weight in zip(*replay.draw(20, steps, 0.9, rng), strict=True):
        t = start = int(start)
        while fate[t] == "goes on" and t + 1 < min(start + steps, count):
            t += 1
        assert found == pytest.approx(
            sum(0.9 ** (i - start) * rewards[i] for i in range(start, t + 1)), abs=1e-5
        )
        assert (after, weight) == pytest.approx(
            (t + 0.5, 0.9 ** (t + 1 - start) * (fate[t] != "dies"))
        )


def test_truncation_is_not_termination():
    """Were the clock's end the world's, 2 now would be worth more than going on for ever."""
    env = gym.wrappers.TimeLimit(Pays(spaces.Discrete(1)), 3)
    model = hanka.DQN(steps=4_000, discount=0.9, episodes=5, goal=100).fit(env)
    values = model.policy.values([0])[0]
    assert model.predict(0) == 6
    assert values[1] > 1.5 * values[0]


@pytest.mark.parametrize(
    ("space", "kind"),
    [
        (spaces.Box(-1, 1, (3,)), "vector"),
        (spaces.Box(0, 255, (84, 50, 3), np.uint8), "pixels"),
        (spaces.Box(0, 1, (4, 9, 9)), "pixels"),
        (spaces.Tuple([spaces.Discrete(3, start=-1), spaces.Discrete(2)]), "states"),
        (spaces.MultiDiscrete([3, 4]), "states"),
        (spaces.Dict({"a": spaces.Discrete(3), "b": spaces.Box(0, 1, (2,))}), "vector"),
    ],
    ids=str,
)
def test_any_observation_and_a_tiny_budget_give_a_policy_that_numpy_runs(space, kind, tmp_path):
    env = gym.wrappers.TimeLimit(Pays(space), 3)
    hanka.DQN(steps=40, episodes=2).fit(env).save(tmp_path / "m")
    seen = [opened(env)[1].reset(seed=seed)[0] for seed in range(4)]
    assert set(hanka.load(tmp_path / "m").predict(seen)) <= {5, 6}
    senses = observation_encoder(opened(env)[1])
    assert senses.kind == kind
    theirs, ours = worker.call("torch_checks:values_and_export", senses, seen)
    assert ours == pytest.approx(theirs, abs=1e-5)


def test_the_commands_learn_play_and_act(command, tmp_path):
    found = json.loads(command("reinforce", "CartPole-v1", "--goal", 60, "--json")[1])["bound"]
    assert found["lower"] > 2 * found["baseline"]
    again = json.loads(command("evaluate", "CartPole-v1.hanka", "--episodes", 20, "--json")[1])
    assert again["bound"]["n"] == 20
    (tmp_path / "t.csv").write_text("x,v,angle,spin\n0,0,0.15,1.5\n0,0,-0.15,-1.5\n")
    assert command("predict", "CartPole-v1.hanka", "t.csv")[1].split() == ["action", "1", "0"]
    assert "other observations" in command("evaluate", "CartPole-v1.hanka", "Acrobot-v1")[2]


def test_a_policy_no_better_than_chance_says_so(command):
    assert (
        "no better than a random"
        in command("reinforce", "MountainCar-v0", "--steps", 50, "--episodes", 5)[1]
    )


def test_an_altered_environment_is_not_taken_for_the_registered_one():
    model = hanka.DQN(steps=20, episodes=2).fit(gym.make("FrozenLake-v1", is_slippery=False))
    with pytest.raises(hanka.HankaError, match="Give it"):
        model.evaluate()
    with pytest.raises(hanka.HankaError, match="a state that the environment lacks"):
        model.predict(16)


@pytest.mark.parametrize(
    ("name", "message"), [("Pendulum-v1", "a few actions"), ("CartPol-v1", "CartPole")]
)
def test_what_cannot_be_learned_is_refused(command, name, message):
    status, _, said = command("reinforce", name)
    assert (status, said.count("\n")) == (2, 1)
    assert message in said


def test_a_wrapper_whose_scale_drifts_is_refused_until_it_is_frozen():
    env = gym.wrappers.NormalizeObservation(gym.make("CartPole-v1"))
    with pytest.raises(hanka.HankaError, match=r"NormalizeObservation .* update_running_mean"):
        hanka.DQN().fit(env)
    env.update_running_mean = False
    assert hanka.DQN(steps=20, episodes=2).fit(env).bound.n == 2


class Remade(Pays, gym.utils.EzPickle):
    def __init__(self):
        gym.utils.EzPickle.__init__(self)
        self.observation_space, self.wind = spaces.Discrete(1), 0
        self.simulator = (step for step in range(9))  # It cannot be copied.


def test_copies_keep_what_was_set_on_an_environment_that_is_made_anew():
    env = Remade()
    env.wind, env.walls = 3, {"north": [1, 2]}
    twin = copied(unpacked(packed(opened(env)[1]))).unwrapped
    assert (twin.wind, twin.walls) == (3, env.walls)
    assert twin.walls is not env.walls


@pytest.mark.parametrize(("shape", "seen"), [((6,), ("vector", 0)), ((6, 6), ("pixels", 1))])
def test_a_stack_of_frames_is_no_side_of_a_picture(shape, seen):
    env = gym.wrappers.FrameStackObservation(Pays(spaces.Box(0, 1, shape)), 8)
    senses = observation_encoder(opened(env)[1])
    assert (senses.kind, senses.rows_axis) == seen
