"""How often each claim about a decision holds, in tables drawn from a known rule.

    python benchmarks/guarantees.py --draws 400

A claim is checked against its expected value under that rule, on 40,000 new rows. Sealed rows make
a claim hold whatever the learner, so a quick one is used. A fit that refuses claims nothing.
"""

import argparse
import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import polars as pl
from scipy.special import expit, ndtr

import hanka
from hanka.errors import TooFewRowsError

CASES = ("plain", "tied scores", "rare class", "grouped")
CLAIMS = ("cost", "false alarms", "recall", "error when answering", "sets", "intervals")


def draw(case, n, rng):
    """Make inputs, and the log odds of their labels."""
    X = rng.normal(size=(n // 4 if case == "grouped" else n, 3))
    if case == "tied scores":  # 27 distinct inputs.
        X = np.round(X).clip(-1, 1)
    signal = 2.5 * X[:, 0] + X[:, 1] * X[:, 2] - 6.5 * (case == "rare class")
    if case == "grouped":  # Four near copies, which share an effect that no column explains.
        X = X.repeat(4, axis=0) + rng.normal(0, 0.05, (n, 3))
        signal = (signal + rng.normal(size=len(signal))).repeat(4)
    return pl.DataFrame(X), signal


def trial(case, seed, n=3_000, fresh=40_000):
    """Say of each claim whether it held, or None if it was not made."""
    rng = np.random.default_rng([seed, CASES.index(case)])
    (table, signal), (new, truth) = draw(case, n, rng), draw(case, fresh, rng)
    options = {"n_jobs": 1, "learners": "logistic"}
    if case == "grouped":
        table, options["group"] = table.with_columns(g=np.arange(n) // 4), "g"
    labelled, p = table.with_columns(y=rng.random(n) < expit(signal)), expit(truth)
    held = dict.fromkeys(CLAIMS)
    warnings.simplefilter("ignore", hanka.HankaWarning)

    model = hanka.fit(labelled, "y", cost={True: 5}, **options)
    held["cost"] = np.where(model.predict(new), 1 - p, 5 * p).mean() <= model.bound.upper
    held["sets"] = (model.predict_set(new, 0.95) * np.c_[1 - p, p]).sum(axis=1).mean() >= 0.95

    model = hanka.fit(labelled, "y", positive=True, max_fpr=0.02, **options)
    alarm, [misses] = model.predict(new), model.assessment.rates
    held["false alarms"] = among(case, alarm, 1 - p, rng) <= 0.02
    held["recall"] = among(case, ~alarm, p, rng) <= misses.upper

    limit = 0.01 if case == "rare class" else 0.12
    try:
        said = hanka.fit(labelled, "y", max_error=limit, **options).predict(new)
        wrong, answered = np.where(said.astype(bool), 1 - p, p), np.not_equal(said, None)
        held["error when answering"] = among(case, wrong, answered, rng) <= limit
    except TooFewRowsError:
        pass

    noise = 0.3 + expit(signal), 0.3 + p
    numbers = table.with_columns(y=signal + noise[0] * rng.normal(size=n))
    ends = hanka.fit(numbers, "y", **options | {"learners": "ridge"}).predict_interval(new, 0.9)
    held["intervals"] = np.diff(ndtr((ends - truth[:, None]) / noise[1][:, None])).mean() >= 0.9
    return held


def among(case, values, chance, rng):
    """Average over rows that count with some chance. A group that has any counts once."""
    if case != "grouped":
        return np.average(values, weights=chance)
    counted = rng.random((10, len(chance) // 4, 4)) < chance.reshape(-1, 4)
    totals, sizes = (counted * values.reshape(-1, 4)).sum(axis=2), counted.sum(axis=2)
    return np.mean(totals[sizes > 0] / sizes[sizes > 0])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    print("| Rows are |", " | ".join(CLAIMS), "|\n|---|" + "---|" * len(CLAIMS))
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
        for case in CASES:
            trials = list(pool.map(trial, [case] * args.draws, range(args.draws), chunksize=10))
            cells = []
            for claim in CLAIMS:
                found = [held[claim] for held in trials]
                false, refused = sum(x is not None and not x for x in found), found.count(None)
                cells.append(
                    f"{1 - false / len(found):.1%}" + f" ({refused} refused)" * bool(refused)
                )
            print(f"| {case} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
