"""Measure learning curves on samples of real tables, for `forecasts.py` to judge forecasts by.

    python benchmarks/learning_curves.py DATA/arena DATA/business DATA/tables --out CURVES.jsonl

Each table is shuffled and cut to 12,000 rows. It is cross-validated whole; and two of its quarters
are diagnosed, and a quarter of each of those. With `--samples 600`, ten samples of so many rows
are diagnosed instead. Rows count as independent, so that every size answers the same question.
"""

import argparse
import json
import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np
from forecasts import is_tuned_on

import hanka

MOST_ROWS, LEAST_ROWS = 12_000, 150
IN_THE_ARENA_TOO = {"bank_marketing", "german_credit", "california_housing", "concrete", "diamonds"}


def curve(rows, target, options):
    found = hanka.diagnose(rows, target, **options)
    return {
        "rows": found.rows, "points": list(map(asdict, found.curve)),
        "metric": found.forecast(4).metric, "error": found._curve.error,
        "units": found._curve.units, "constant": found._constant_risk,
    }  # fmt: skip


def quarters(table, target, options):
    """Yield each curve, with the loss that four times its rows gave."""
    whole = hanka.fit(table, target, **options).bound.estimate
    parts = [table[draw::4] for draw in range(2)]
    curves = [curve(part, target, options) for part in parts]
    for part, found in zip(parts, curves, strict=True):
        yield found | {"truth": whole}
        if len(part) >= 4 * LEAST_ROWS:
            yield curve(part[::4], target, options) | {"truth": found["points"][-1]["held_out"]}


def samples(table, target, options, size):
    for seed in range(10 if len(table) >= 2 * size else 0):
        yield curve(table.sample(size, seed=seed), target, options) | {"sample": size}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="+", help="folders with a suite.json")
    parser.add_argument("--out", type=Path, required=True, help="lines are added to this")
    parser.add_argument("--samples", type=int, metavar="ROWS")
    parser.add_argument("--options", type=json.loads, default={}, help="as JSON")
    parser.add_argument("--seed", type=int, default=0, help="of the shuffle")
    parser.add_argument("--others", action="store_true", help="skip the tables calibrated on")
    parser.add_argument("--share", default="1/1", help="such as 2/2, for every second table")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    part, parts = map(int, args.share.split("/"))
    entries = [(f, e) for f in args.data for e in json.loads((f / "suite.json").read_text())]
    for folder, entry in entries[part - 1 :: parts]:
        about = {"table": entry["name"], "of": folder.name}
        if entry["name"] in IN_THE_ARENA_TOO and folder.name == "tables":
            continue
        if args.others and is_tuned_on(about):
            continue
        table = hanka.read(folder / entry["file"])
        table = table[np.random.default_rng(args.seed).permutation(len(table))[:MOST_ROWS]]
        task = "regression" if entry["task"] == "regression" else "classification"
        job = table, entry["target"], {"seal": False, "independent": True, "task": task}
        job[2].update(args.options)
        for found in samples(*job, args.samples) if args.samples else quarters(*job):
            with args.out.open("a") as stream:
                print(json.dumps(about | found), file=stream)


if __name__ == "__main__":
    main()
