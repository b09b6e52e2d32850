"""How accurate a diagnosis is, on generators whose truth is known, and how fast.

    python benchmarks/diagnoses.py variance ceiling advice compare speed

`speed` needs `pip install mlxtend`.
"""

import argparse
import warnings
from collections import Counter
from time import perf_counter

import numpy as np
import polars as pl
from scipy.special import expit
from scipy.stats import binom

import hanka
from hanka import Generator


def normal(d):
    return lambda n, rng: rng.normal(size=(n, d))


def uniform(d):
    return lambda n, rng: rng.random((n, d))


def friedman(X):
    return (
        10 * np.sin(np.pi * X[:, 0] * X[:, 1])
        + 20 * (X[:, 2] - 0.5) ** 2
        + 10 * X[:, 3]
        + 5 * X[:, 4]
    )


GENERATORS = {
    "Friedman 1": Generator(uniform(10), friedman, 1),
    "linear, 20 columns": Generator(normal(20), lambda X: X.sum(axis=1) / 3, 1),
    "sine": Generator(uniform(2), lambda X: np.sin(6 * X[:, 0]) + X[:, 1], 0.3),
    "steps": Generator(normal(6), lambda X: (X[:, 0] > 0) * 2.0 + (X[:, 1] > 1) * X[:, 2], 0.7),
    "logistic, 5 of 25 columns": Generator(normal(25), lambda X: expit(X[:, :5].sum(axis=1))),
    "disc, 10% flipped": Generator(
        normal(8), lambda X: 0.1 + 0.8 * (np.square(X[:, :2]).sum(axis=1) < 1.4)
    ),
    "soft XOR": Generator(normal(6), lambda X: expit(4 * X[:, 0] * X[:, 1])),
    "three classes": Generator(normal(5), lambda X: hanka.softmax(2 * np.sin(X[:, :3]) + X[:, 2:])),
}
PARITY = Generator(normal(20), lambda X: 0.1 + 0.8 * (X[:, :5].prod(axis=1) > 0))


def sample(generator, n, seed):
    X, _, y = generator.draw(n, np.random.default_rng([seed, n]))
    return pl.DataFrame(X).with_columns(y=y.ravel())


def variance():
    """The mean estimate over 3 tables of 1,000 rows, over the truth for the 800 that a fold has."""
    learners = {
        "1-NN": ("knn", 1),
        "15-NN": ("knn", 15),
        "tree": ("id3", 6),
        "ridge": ("ridge", 1),
        "boosting": ("boosting", 50),
    }
    print("| Estimate ÷ truth |", " | ".join(learners), "|\n" + "|---" * 6 + "|")
    rows = []
    for name, generator in GENERATORS.items():
        rows.append([])
        for learner, setting in learners.values():
            options = {"learner": learner, "setting": setting}
            found = [
                hanka.diagnose(sample(generator, 1_000, s), "y", **options).variance
                for s in range(3)
            ]
            truth = hanka.diagnose(generator, rows=800, **options)
            # A calibrated learner that finds nothing is a constant, with no variance to estimate.
            varies = truth.variance > 1e-3 * truth.risk
            rows[-1].append(np.mean(found) / truth.variance if varies else np.nan)
        print(
            f"| {name} |",
            " | ".join(f"{x:.2f}" for x in rows[-1]).replace("nan", "–"),
            "|",
            flush=True,
        )
    print("| Mean |", " | ".join(f"{x:.2f}" for x in np.nanmean(rows, axis=0)), "|")


def ceiling():
    print("| 5,000 rows | Figure | Truth | Ceiling |\n|---|---|---|---|")
    for name, generator in (GENERATORS | {"5-way parity in 20 columns": PARITY}).items():
        found = hanka.diagnose(sample(generator, 5_000, 0), "y")
        if generator.noise:
            print(
                f"| {name} | noise | {generator.noise**2:.3f} | {found.noise_ceiling:.3f} |",
                flush=True,
            )
        else:
            truth = 1 - generator.draw(200_000, np.random.default_rng(1))[1].max(axis=1).mean()
            print(
                f"| {name} | Bayes error | {truth:.1%} | {found.bayes_error_ceiling:.1%} |",
                flush=True,
            )


def planted():
    """Yield the right advice, a generator, a number of rows and a learner."""
    for d, n in ((12, 120), (30, 200), (20, 100)):
        yield "more_labels", Generator(uniform(d), friedman, 0.3), n, None
        yield (
            "more_labels",
            Generator(normal(d), lambda X: np.sin(X[:, :6]).sum(axis=1), 0.1),
            n,
            None,
        )
        yield (
            "more_labels",
            Generator(normal(d), lambda X: 1.0 * (X.sum(axis=1) > 0)),
            n,
            "logistic",
        )
        yield "more_labels", Generator(normal(2 * d), lambda X: X.sum(axis=1), 0.5), n // 2, "ridge"
    for n in (600, 1_000, 1_500):
        yield "richer_model", GENERATORS["Friedman 1"], n, "ridge"
        yield "richer_model", GENERATORS["sine"], n, "ridge"
        yield "richer_model", GENERATORS["soft XOR"], n, "logistic"
        yield (
            "richer_model",
            GENERATORS["disc, 10% flipped"],
            n,
            "naive_bayes" if n == 600 else "svm",
        )
    for n, flips in ((1_000, 0.2), (1_500, 0.3), (1_900, 0.15)):
        step = Generator(normal(4), lambda X, p=flips: p + (1 - 2 * p) * (X[:, 0] > 0))
        yield "better_columns", step, n, None
        yield (
            "better_columns",
            Generator(normal(3), lambda X: expit(X[:, 0] + X[:, 1])),
            n,
            "logistic",
        )
        yield (
            "better_columns",
            Generator(uniform(3), lambda X: np.sin(6 * X[:, 0]), 5 * flips),
            n,
            None,
        )
        yield "better_columns", Generator(normal(5), lambda X: X[:, 0] - X[:, 1], 2), n, "ridge"


def advice():
    given = Counter(
        (right, hanka.diagnose(sample(generator, n, seed), "y", learner).advice.kind)
        for seed, (right, generator, n, learner) in enumerate(planted())
    )
    for (right, kind), count in sorted(given.items()):
        print(f"{right}: advised {kind} {count} times")
    print(f"Right in {sum(n for (a, b), n in given.items() if a == b)} of {given.total()}")


def compare():
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        sheet = pl.DataFrame(rng.integers(2, size=(200, 1_001)))
        covered.append(hanka.compare(sheet, "column_0").bound.upper >= 0.5)
    print(f"1,000 useless candidates, 200 rows: covered in {np.mean(covered):.1%} of 200 draws")
    # The bound depends only on the fewest mistakes, so its coverage can also be had exactly.
    sheets = (
        {"y": np.arange(200) % 2, "x": (np.arange(200) + (np.arange(200) < k)) % 2}
        for k in range(100)
    )
    too_few = sum(hanka.compare(sheet, "y", tried=999).bound.upper < 0.5 for sheet in sheets)
    print(f"Exactly: {binom.sf(too_few - 1, 200, 0.5) ** 1_000:.1%}")


def speed():
    from mlxtend.evaluate import bias_variance_decomp
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import learning_curve
    from sklearn.neighbors import KNeighborsRegressor
    from sklearn.tree import DecisionTreeRegressor

    table = sample(Generator(uniform(20), friedman, 1), 10_000, 0)
    X, y = table.drop("y").to_numpy(), table["y"].to_numpy()
    peers = {
        ("ridge", 1): Ridge(),
        ("knn", 15): KNeighborsRegressor(15),
        ("id3", 6): DecisionTreeRegressor(max_depth=6),
    }
    print("| 10,000 × 20 | hanka, s | mlxtend and `learning_curve`, s |\n|---|---|---|")
    for (learner, setting), peer in peers.items():
        hanka.diagnose(table[:200], "y", learner, setting=setting)  # Loads its libraries.
        start = perf_counter()
        hanka.diagnose(table, "y", learner, setting=setting, seal=False)
        middle = perf_counter()
        bias_variance_decomp(peer, X[:8_000], y[:8_000], X[8_000:], y[8_000:], loss="mse")
        learning_curve(peer, X, y)
        print(f"| {learner} | {middle - start:.3g} | {perf_counter() - middle:.3g} |", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (variance, ceiling, advice, compare, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="+", choices=jobs)
    warnings.simplefilter("ignore")
    for name in parser.parse_args().jobs:
        jobs[name]()
