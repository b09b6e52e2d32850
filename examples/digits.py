"""Four classical learners on handwritten digits (UCI's, as scikit-learn ships them)."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits

import hanka

X, y = load_digits(return_X_y=True)
errors = {}

figure, row = plt.subplots(1, 4, figsize=(14, 3.5), sharey=True, layout="constrained")
for learner, axes in zip(["id3", "logistic", "knn", "kernel"], row, strict=True):
    found = hanka.sweep(X, y, learner, task="classification")
    errors[learner] = found.test_loss.min()
    print(f"{learner:9} {errors[learner]:.1%} wrong, at {found.setting} {found.best:.3g}")
    axes.semilogx(found.values, found.train_loss, ".-", label="training")
    axes.semilogx(found.values, found.test_loss, ".-", label="held out")
    axes.set(title=learner, xlabel=found.setting, ylim=(0, 0.4))
row[0].set_ylabel("error rate")
row[0].legend()
figure.savefig("digits.png")
