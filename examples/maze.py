"""Learn a maze from rewards alone, and check the result against value iteration."""

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

import hanka

PLAN = """
. . . # . .
. # . # . #
. # . . . .
. # # # # .
. . . # . .
# # . . # G
"""
CELLS = np.array([line.split() for line in PLAN.strip().splitlines()])
MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]
OPEN, DISCOUNT = np.flatnonzero(CELLS == "."), 0.95


def move(state, action):
    """Give the cell that a move leads to. A wall or an edge stops it."""
    row, column = np.add(divmod(state, CELLS.shape[1]), MOVES[action])
    inside = 0 <= row < CELLS.shape[0] and 0 <= column < CELLS.shape[1]
    return int(row * CELLS.shape[1] + column) if inside and CELLS[row, column] != "#" else state


class Maze(gym.Env):
    """Start anywhere. Every step costs 1, until the goal."""

    observation_space, action_space = gym.spaces.Discrete(CELLS.size), gym.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.choice(OPEN))
        return self.state, {}

    def step(self, action):
        self.state = move(self.state, action)
        return self.state, -1.0, CELLS.flat[self.state] == "G", False, {}


def value_iteration():
    """Find the true value of each action in each open cell."""
    after, values = np.array([[move(s, a) for a in range(4)] for s in OPEN]), np.zeros(CELLS.size)
    for _ in range(CELLS.size):
        values[OPEN] = (-1 + DISCOUNT * values[after]).max(axis=1)
    return -1 + DISCOUNT * values[after]


if __name__ == "__main__":
    model = hanka.DQN(steps=12_000, discount=DISCOUNT).fit(gym.wrappers.TimeLimit(Maze(), 50))
    truth, actions = value_iteration(), model.predict(OPEN)
    optimal = np.isclose(truth[np.arange(len(OPEN)), actions], truth.max(axis=1))
    print(model, f"chooses a best move in {optimal.sum()} of {len(OPEN)} cells")

    axes = (figure := Figure((4, 4))).subplots()
    axes.imshow(CELLS == "#", cmap="Greys")
    down, right = np.array(MOVES)[actions].T
    axes.quiver(*np.divmod(OPEN, CELLS.shape[1])[::-1], right, -down, pivot="middle")
    figure.savefig("maze.png", dpi=150)
