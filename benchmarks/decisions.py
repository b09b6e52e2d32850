"""Intervals beside MAPIE, suspect labels beside cleanlab, and `suggest` beside random labelling.

    pip install mapie cleanlab
    python benchmarks/decisions.py DATA intervals suspects labelling

DATA holds tables/suite.json with its tables, and digits/mnist_10k.parquet.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.datasets import load_digits
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict

import hanka
from hanka.data.splitters import splitter_for
from hanka.data.structure import Structure
from hanka.theory.thresholds import conformal_rank

FLIPPED = ("credit_data", "hpc_data", "phoneme", "spambase", "vehicle")


def shuffled(file):
    frame = pd.read_parquet(file) if file.suffix == ".parquet" else pd.read_csv(file)
    return frame.iloc[np.random.default_rng(0).permutation(len(frame))].reset_index(drop=True)


def suite(data):
    for table in json.loads((data / "tables" / "suite.json").read_text()):
        yield (
            table["name"],
            shuffled(data / "tables" / table["file"]),
            table["target"],
            table["task"],
        )


def for_lightgbm(frame, target):
    X = frame.drop(columns=target)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    return X.set_axis([f"x{j}" for j in range(X.shape[1])], axis=1)


def intervals(data):
    from mapie.regression import SplitConformalRegressor

    print("| Table | Covered | Worst fifth | Mean width | MAPIE: covered | Worst fifth | Ratio |")
    print("|---|---|---|---|---|---|---|")
    ratios = []
    for name, frame, target, task in suite(data):
        if task != "regression":
            continue
        cut = int(0.7 * len(frame))
        model = hanka.fit(frame[:cut], target, task=task, seal=True)
        ours = model.predict(frame[cut:]), model.predict_interval(frame[cut:], 0.9)

        X, y = for_lightgbm(frame, target), frame[target].to_numpy()
        train, sealed = splitter_for(cut, Structure()).holdout(True)
        level = (conformal_rank(len(sealed), 0.9, 0.05) - 0.5) / (len(sealed) + 1)
        boosted = LGBMRegressor(verbose=-1).fit(X.iloc[train], y[train])
        peer = SplitConformalRegressor(boosted, confidence_level=level)
        predicted, ends = peer.conformalize(X.iloc[sealed], y[sealed]).predict_interval(X[cut:])

        cells, widths = [], []
        for middle, (low, high) in ((ours[0], ours[1].T), (predicted, ends[:, :, 0].T)):
            inside = (low <= y[cut:]) & (y[cut:] <= high)
            worst = min(part.mean() for part in np.array_split(inside[middle.argsort()], 5))
            cells.append(f"{inside.mean():.1%} | {worst:.1%}")
            widths.append(np.mean(high - low))
        ratios.append(widths[0] / widths[1])
        print(f"| {name} | {cells[0]} | {widths[0]:,.6g} | {cells[1]} | {ratios[-1]:.2f} |")
    print(f"| Mean | | | | | | {np.mean(ratios):.2f} |")


def suspects(data):
    from cleanlab.rank import get_label_quality_scores

    print("| Table | hanka | cleanlab |\n|---|---|---|")
    for name, frame, target, _ in suite(data):
        if name not in FLIPPED:
            continue
        rng, (y, labels) = np.random.default_rng(0), pd.factorize(frame[target])
        flipped = rng.random(len(y)) < 0.1
        y = (y + flipped * rng.integers(1, len(labels), len(y))) % len(labels)
        frame[target] = labels[y]
        model = hanka.fit(frame, target, task="classification", effort="fast")
        start = time.perf_counter()
        found = hanka.suggest(model, frame, len(y), suspect=True).sort("suggested row")
        ours = average_precision_score(flipped, found["doubt"]), time.perf_counter() - start

        start, X = time.perf_counter(), for_lightgbm(frame, target)
        p = cross_val_predict(LGBMClassifier(verbose=-1), X, y, method="predict_proba")
        doubt = -get_label_quality_scores(y, p)
        peer = average_precision_score(flipped, doubt), time.perf_counter() - start
        print(
            f"| {name} |",
            " | ".join(f"{a:.3f} ({s:.1f})" for a, s in (ours, peer)),
            "|",
            flush=True,
        )


def labelling(data, draws=3):
    """Start from 50 random labels, and add 50 at a time."""
    small = load_digits(as_frame=True).frame.rename(columns={"target": "label"})
    print("| Digits | 300 by `suggest` | 300 at random | 500 at random |\n|---|---|---|---|")
    for name, frame in (
        ("8 × 8", small),
        ("MNIST", shuffled(data / "digits" / "mnist_10k.parquet")),
    ):
        errors = []
        for seed in range(draws):
            rows = frame.sample(frac=1, random_state=seed).reset_index(drop=True)
            pool, test = rows[: (cut := int(0.7 * len(rows)))], rows[cut:]

            def fitted(known, pool=pool):
                return hanka.fit(pool.iloc[known], "label", task="classification")

            known = np.arange(50)
            while len(known) < 300:
                rest = np.setdiff1d(np.arange(cut), known)
                picked = hanka.suggest(fitted(known), pool.iloc[rest].drop(columns="label"), 50)
                known = np.append(known, rest[picked["suggested row"].to_numpy() - 1])
            models = map(fitted, (known, np.arange(300), np.arange(500)))
            errors.append([np.mean(m.predict(test) != test["label"]) for m in models])
        print(
            f"| {name} |", " | ".join(f"{e:.2%}" for e in np.mean(errors, axis=0)), "|", flush=True
        )


def main():
    jobs = {job.__name__: job for job in (intervals, suspects, labelling)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="+", choices=jobs)
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for name in args.jobs:
        jobs[name](args.data)


if __name__ == "__main__":
    main()
