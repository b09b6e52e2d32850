"""Forecast from a quarter of each table the loss with all of it, and check that by fitting all.

    python benchmarks/forecasts.py DATA/tables

Nothing is sealed, and the loss with all the rows is the cross-validated one. The last line gives
the multiples of a band's reach that would have held 90% of the RMSE forecasts.
"""

import argparse
import json
from pathlib import Path

import numpy as np

import hanka


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder with suite.json and its tables")
    parser.add_argument("--draws", type=int, default=2, help="disjoint quarters of each table")
    args = parser.parse_args()
    found = {"error": [], "rmse": []}
    for entry in json.loads((args.data / "suite.json").read_text()):
        table, target = hanka.read(args.data / entry["file"]), entry["target"]
        table = table[np.random.default_rng(0).permutation(len(table))]
        options = {
            "seal": False,
            "task": "regression" if entry["task"] == "regression" else "classification",
        }
        truth = hanka.fit(table, target, **options).bound.estimate
        for draw in range(args.draws):
            diagnosis = hanka.diagnose(table[draw::4], target, **options)
            now, ahead = (
                diagnosis.curve[-1].held_out,
                diagnosis.forecast(4 * diagnosis.curve[-1].rows / diagnosis.rows),
            )
            found[ahead.metric].append((truth, now, ahead.estimate, ahead.low, ahead.high))
            print(entry["name"], np.round(found[ahead.metric][-1], 4).tolist(), flush=True)

    print(
        '| | Forecasts | Mean miss | Mean miss of "no gain" | Inside the band |\n'
        + "|---" * 5
        + "|"
    )
    for metric, rows in found.items():
        if not rows:
            continue
        truth, now, estimate, low, high = np.reshape(rows, (-1, 5)).T
        unit, scale = (" points", 1) if metric == "error" else ("%", truth)
        misses = (
            f"{100 * np.mean(abs(guess - truth) / scale):.1f}{unit}" for guess in (estimate, now)
        )
        print(
            f"| {metric} | {len(truth)} |",
            " | ".join(misses),
            f"| {np.mean((low <= truth) & (truth <= high)):.0%} |",
        )
    shares = np.where(
        truth > estimate,
        (truth - estimate) / (high - estimate),
        (truth - estimate) / (estimate - low),
    )
    print(
        "\nThe RMSE band's ends should be these multiples of its present ones:",
        np.quantile(shares, [0.05, 0.95]).round(2),
    )


if __name__ == "__main__":
    main()
