"""How often the bound of `hanka.fit` is above the true loss of the model that it returns.

    python benchmarks/bounds.py                     # about half an hour on two cores
    python benchmarks/bounds.py --rows 100 --draws 20

Each draw makes a table from a known rule and fits it. The true loss is the model's expected loss
under that rule, averaged over 5,000 or more new rows. With sealed rows the bound does not depend on
how the model was found, so those sizes use `effort="fast"`; smaller ones use the default search.
"""

import argparse
import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
import polars as pl
from scipy.special import expit

import hanka

CASES = ("plain", "grouped", "copied", "natural repeats", "random labels")
TASKS = ("classification", "regression")
NOISE = 1.0


def draw(case, n, rng):
    """Make inputs, the signal behind their labels, and each row's group."""
    units = n // 5 if case == "grouped" else n
    X = rng.normal(size=(units, 6))
    if case == "natural repeats":  # 12 distinct inputs.
        X = np.column_stack([rng.integers(3, size=n) - 1, rng.integers(2, size=(n, 2)) * 2 - 1])
    signal = 1.5 * X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 1] * X[:, 2]
    if case == "grouped":  # Five near copies, which share an effect that no column explains.
        X = X.repeat(5, axis=0) + rng.normal(0, 0.05, (n, 6))
        signal = (signal + 1.5 * rng.normal(size=units)).repeat(5)
    return pl.DataFrame(X), signal * (case != "random labels"), np.arange(n) // 5


def trial(case, task, n, seed, learners):
    """Return the bound's kind, the bound, and the truth."""
    rng = np.random.default_rng([seed, n, CASES.index(case), TASKS.index(task)])
    table, signal, group = draw(case, n, rng)
    if task == "classification":
        table = table.with_columns(y=rng.random(n) < expit(signal))
    else:
        table = table.with_columns(y=signal + rng.normal(0, NOISE, n))
    options = {"effort": "fast"} if n >= 2_000 else {}
    if case == "grouped":
        table, options["group"] = table.with_columns(group=group), "group"
    if case == "copied":  # Some rows once and some many times, so the copying cannot be undone.
        table = table[rng.integers(n // 3, size=n)]
    model = hanka.fit(table, "y", task=task, n_jobs=1, learners=learners, **options)

    fresh = 5_000 if task == "classification" else max(5_000, 10 * n)  # Squares vary more.
    rows, signal, _ = draw(case, fresh * (5 if case == "grouped" else 1), rng)
    with warnings.catch_warnings(action="ignore"):
        predicted = model.predict(rows)
    if task == "classification":
        truth = expit(np.where(predicted, -signal, signal)).mean()
    else:
        truth = np.sqrt(np.mean((predicted - signal) ** 2) + NOISE**2)
    return model.bound.kind, model.bound.upper, truth


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 500, 2_000, 5_000])
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--learners", nargs="+", help="a quick one allows many more draws")
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()

    print("| Metric | Rows are |", " | ".join(f"{n:,} rows" for n in args.rows), "|")
    print("|---|---|" + "---|" * len(args.rows))
    covered = {"guaranteed": [], "approximate": []}
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
        for task, case in product(args.tasks, args.cases):
            cells = []
            for n in args.rows:
                jobs = [
                    pool.submit(trial, case, task, n, seed, args.learners)
                    for seed in range(args.draws)
                ]
                kinds, upper, truth = map(np.array, zip(*(j.result() for j in jobs), strict=True))
                for kind, found in covered.items():
                    found.extend((upper >= truth)[kinds == kind])
                cell = f"{np.mean(upper >= truth):.1%} ({np.median(upper / truth):.2f})"
                cells.append(f"**{cell}**" if (kinds == "guaranteed").all() else cell)
            metric = "error rate" if task == "classification" else "RMSE"
            print(f"| {metric} | {case} |", " | ".join(cells), "|", flush=True)
    print("\nCoverage (median of bound ÷ truth). Bold cells are guaranteed in every draw.")
    for kind, found in covered.items():
        if found:
            print(f"{kind}: {np.mean(found):.1%} of {len(found):,} draws")


if __name__ == "__main__":
    main()
