"""Digits as a table of pixels, beside scikit-learn's SVC, and photos through an encoder.

    python benchmarks/images.py DATA digits photos

Rows are permuted with `default_rng(0)`, and the last 30% test.
"""

import argparse
import tempfile
import zipfile
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl
from sklearn.svm import SVC

import hanka


def report(title, table, fit):
    table, cut = table[np.random.default_rng(0).permutation(len(table))], int(0.7 * len(table))
    start = perf_counter()
    predict = fit(table[:cut])
    fitted = perf_counter()
    error = np.mean(predict(table[cut:].drop("label")) != table[cut:]["label"].to_numpy())
    print(
        f"| {title} | {error:.2%} | {fitted - start:.1f} | {perf_counter() - fitted:.1f} |",
        flush=True,
    )


def digits(data):
    table = pl.read_parquet(data / "digits" / "mnist_10k.parquet")
    report("MNIST, hanka", table, lambda rows: hanka.fit(rows, "label").predict)
    report("MNIST, SVC", table, lambda rows: SVC().fit(rows.drop("label"), rows["label"]).predict)


def photos(data):
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(data / "images" / "trashnet.zip").extractall(folder)
        files = sorted(Path(folder).rglob("*.jpg"))
        table = pl.DataFrame({"photo": map(str, files), "label": (f.parent.name for f in files)})
        report(
            "TrashNet, `--embed`", table, lambda rows: hanka.fit(rows, "label", embed=True).predict
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="+", choices=["digits", "photos"])
    args = parser.parse_args()
    print("| | Error | Fit, s | Predict, s |\n|---|---|---|---|")
    for job in args.jobs:
        globals()[job](args.data)
