"""No training error proves nothing, unless the rule came from a small class fixed beforehand.

Points fill a square. Those in the inner square, which has half its area, are labelled true.
"""

import matplotlib.pyplot as plt
import numpy as np

import hanka

rng = np.random.default_rng(0)
DELTA, SIZES = 0.05, [25, 50, 100, 200, 400, 800]
squares = {area: lambda X, a=area: abs(X).max(axis=1) ** 2 <= a for area in np.arange(1, 101) / 100}
label = squares[0.5]

train, new = rng.uniform(-1, 1, (100, 2)), rng.uniform(-1, 1, (20_000, 2))
memory = {tuple(x): y for x, y in zip(train, label(train), strict=True)}
memorised = [np.mean([memory.get(tuple(x), False) for x in X] != label(X)) for X in (train, new)]
print("The memoriser's error: {:.2f} in training, {:.2f} on new points".format(*memorised))

figure, axes = plt.subplots(layout="constrained")
limits, kept = np.log(len(squares) / DELTA) / np.array(SIZES), []
for m, limit in zip(SIZES, limits, strict=True):
    samples = rng.uniform(-1, 1, (40, m, 2))
    errors = [abs(hanka.best_rule(squares, X, label(X)).name - 0.5) for X in samples]
    kept.append(np.mean(np.array(errors) <= limit))
    print(f"{m:3} points: true error at most ln(|H|/δ)/m = {limit:.3f} in {kept[-1]:.0%} of draws")
    axes.plot([m] * len(errors), errors, "C0.", alpha=0.3)
axes.plot(SIZES, limits, "C1", label="ln(|H|/δ)/m")
axes.axhline(memorised[1], color="C3", label="memoriser")
axes.set(xscale="log", xlabel="training points", ylabel="true error of the best of 100 squares")
axes.legend()
figure.savefig("memoriser.png")
