"""Time and memory on a large table, and on ten times its rows; and how time limits are kept.

    python benchmarks/scale.py DATA/large/flights.parquet arr_delay fit streaming limits

The target is a number. The larger table is ten copies of the training rows, each with its own
noise on the target and on one column, so that no row repeats another.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from processes import command, python

HERE = Path(__file__).resolve().parent


def multiplied(frame, target, times):
    rows, rng = pl.concat([frame] * times), np.random.default_rng(0)
    numbers = (cells for cells in frame if cells.dtype.is_numeric() and cells.name != target)
    name = max(numbers, key=pl.Series.n_unique).name
    noise = {
        c: rng.normal(0, s * frame[c].std(), len(rows)) for c, s in ((name, 0.01), (target, 0.3))
    }
    return rows.with_columns((rows[c] + pl.Series(added)).round(2) for c, added in noise.items())


def fit(folder, target):
    print("| Rows | Learner | Test RMSE | Seconds | Peak MB |\n|---|---|---|---|---|")
    for size in ("1", "10"):
        rows = pl.scan_parquet(folder / size / "train.parquet").select(pl.len()).collect().item()
        for who in ("lightgbm", "hanka"):
            python(HERE / "contestants.py", who, target, "regression", "{}", cwd=folder / size)
            r = json.loads((folder / size / "result.json").read_text())
            print(f"| {rows:,} | {who} | {r['loss']:.2f} | {r['seconds']:.1f} | {r['peak_mb']:,} |")


def streaming(folder, target):
    model = folder / "m.hanka"
    command("fit", folder / "1" / "test.parquet", "--target", target, "--out", model)
    print("| Command | Rows | Seconds | Peak MB |\n|---|---|---|---|")
    for size in ("1", "10"):
        rows = pl.read_parquet(parquet := folder / size / "train.parquet")
        rows.write_csv(text := parquet.with_suffix(".csv"))
        for file in (parquet, text):
            out = "--out", file.with_stem("out")
            for name, *options in (("predict", *out), ("evaluate",)):
                r = command(name, model, file, *options)
                job = f"{name}, {file.suffix}"
                print(f"| {job} | {len(rows):,} | {r.seconds:.1f} | {r.peak_mb:,.0f} |")


def limits(folder, target):
    print("| Size | Effort | Limit, s |  Whole command, s |\n|---|---|---|---|")
    for size, effort, limit in (
        ("1", "standard", 2), ("1", "standard", 5), ("1", "best", 20),
        ("10", "standard", 3), ("10", "standard", 15),
    ):  # fmt: skip
        options = "--effort", effort, "--time-limit", limit, "--out", folder / "m.hanka"
        r = command("fit", folder / size / "train.parquet", "--target", target, *options)
        print(f"| {size}× | {effort} | {limit} | {r.seconds:.1f} |")


def main():
    parts = {part.__name__: part for part in (fit, streaming, limits)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path, help="a Parquet file")
    parser.add_argument("target")
    parser.add_argument("parts", nargs="+", choices=parts)
    args = parser.parse_args()
    frame = pl.read_parquet(args.file)
    frame = frame[np.random.default_rng(0).permutation(len(frame))]
    train, test = frame[: (cut := int(0.7 * len(frame)))], frame[cut:]
    with tempfile.TemporaryDirectory() as scratch:
        for times, rows in ((1, train), (10, multiplied(train, args.target, 10))):
            (folder := Path(scratch, str(times))).mkdir()
            rows.write_parquet(folder / "train.parquet")
            test.write_parquet(folder / "test.parquet")
        for name in args.parts:
            parts[name](Path(scratch), args.target)


if __name__ == "__main__":
    main()
