"""Spam from the counts of two words: a line that separates it, then mail that no line does."""

import matplotlib.pyplot as plt
import numpy as np

import hanka

# How often each message says "free" and "meeting".
counts = np.array([[4, 0], [3, 1], [5, 2], [2, 0], [6, 1], [0, 2], [1, 3], [0, 1], [2, 4], [3, 5]])
is_spam = np.arange(10) < 5

clean = hanka.separable(counts, is_spam)
perceptron = hanka.sweep(counts, is_spam, "perceptron", [100]).model
print(
    f"Separable: {clean.separable}, with margin {clean.margin:.2f}. {perceptron.explain().remark}"
)

# A colleague offers free pizza at the meeting.
more, more_is_spam = np.vstack([counts, [5, 1]]), np.append(is_spam, False)
mixed = hanka.separable(more, more_is_spam)
print(f"With one more message: {mixed.separable}. Both kinds of mail average to {mixed.point}.")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
for axes, points, labels in ((left, counts, is_spam), (right, more, more_is_spam)):
    axes.plot(*points[labels].T, "x", label="spam")
    axes.plot(*points[~labels].T, "o", label="wanted")
    axes.set(xlabel="free", ylabel="meeting")
a, b = clean.weights
left.axline(-clean.intercept * clean.weights, slope=-a / b, color="black", label="separating line")
right.plot(*mixed.point, "*", markersize=22, alpha=0.4, label="in both convex hulls")
left.legend()
right.legend()
figure.savefig("spam.png")
