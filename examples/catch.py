"""Learn a game from its pixels: move a paddle under a falling ball."""

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

import hanka

SIDE = 10


class Catch(gym.Env):
    """The actions are left, stay and right. A catch earns 1, and a miss costs 1."""

    observation_space = gym.spaces.Box(0, 255, (SIDE, SIDE), np.uint8)
    action_space = gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row, (self.ball, self.paddle) = 0, self.np_random.integers(SIDE, size=2)
        return self.screen(), {}

    def step(self, action):
        self.row, self.paddle = self.row + 1, min(max(self.paddle + action - 1, 0), SIDE - 1)
        over = self.row == SIDE - 1
        return self.screen(), over * (1.0 if self.ball == self.paddle else -1.0), over, False, {}

    def screen(self):
        pixels = np.zeros((SIDE, SIDE), np.uint8)
        pixels[-1, self.paddle], pixels[self.row, self.ball] = 160, 255
        return pixels


if __name__ == "__main__":
    model = hanka.DQN(steps=30_000, goal=0.9, n_jobs=1).fit(Catch())
    print(model)

    game = Catch()
    screens = [game.reset(seed=0)[0]]
    while game.row < SIDE - 1:
        screens.append(game.step(model.predict(screens[-1]))[0])
    figure = Figure((14, 2))
    for axes, screen in zip(figure.subplots(1, len(screens)), screens, strict=True):
        axes.imshow(screen)
        axes.set_axis_off()
    figure.savefig("catch.png", dpi=300)
