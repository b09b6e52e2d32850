"""Overfitting sin(2πx), and its two cures: more training points, and a penalty."""

import matplotlib.pyplot as plt
import numpy as np

import hanka

rng = np.random.default_rng(1)
grid = np.linspace(0, 1, 300)
truth = np.sin(2 * np.pi * grid)
errors = {}

figure, rows = plt.subplots(2, 4, figsize=(13, 6), sharey=True, layout="constrained")
for n, row in zip((10, 100), rows, strict=True):
    x = np.linspace(0, 1, n)
    y = np.sin(2 * np.pi * x) + rng.normal(0, 0.3, n)
    for (degree, penalty), axes in zip([(1, 0), (3, 0), (9, 0), (9, "auto")], row, strict=True):
        fit = hanka.polyfit(x, y, degree, penalty)
        gap = errors[n, degree, penalty] = np.sqrt(np.mean((fit.predict(grid) - truth) ** 2))
        print(f"{n:3} points, degree {degree}, λ = {fit.penalty:<7.2g} is {gap:.2f} from the sine")
        axes.plot(x, y, ".", grid, truth, grid, fit.predict(grid))
        axes.set(title=f"{n} points, degree {degree}, λ = {fit.penalty:.2g}", ylim=(-2, 2))
figure.savefig("curve_fitting.png")
