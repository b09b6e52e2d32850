"""How often `evaluate` raises a false alarm in 24 months, and how soon it sees a doubled error.

    python benchmarks/alarms.py

Each run fits a logistic model to new rows, of which 15% are sealed, and then gives it 200
rows a month. After 12 months, labels are flipped at random so that its error doubles.
"""

import numpy as np
import polars as pl

import hanka

RUNS, MONTHLY = 100, 200


def rows(n, error, rng):
    """The sign of one column gives the label, but for noise that costs so much `error`."""
    x, months = rng.normal(size=n), np.datetime64("2020-01") + np.arange(n) // MONTHLY
    label = (x + np.tan(np.pi * error) * rng.normal(size=n)) > 0
    return pl.DataFrame({"x": x, "y": label, "day": months.astype("M8[D]")})


def run(error, size, rng):
    options = {"learners": "logistic", "independent": True}
    model = hanka.fit(rows(size, error, rng).drop("day"), "y", **options)
    steady = rows(24 * MONTHLY, error, rng)
    changed = steady[: 12 * MONTHLY + 500]
    flips = (np.arange(len(changed)) >= 12 * MONTHLY) & (
        rng.random(len(changed)) < error / (1 - 2 * error)
    )
    changed = changed.with_columns(y=changed["y"] ^ pl.Series(flips))
    return (
        model.evaluate(steady, every="month").degraded,
        any(model.evaluate(month).degraded for month in steady.iter_slices(MONTHLY)),
        model.evaluate(changed, every="month").degraded,
        model.evaluate(changed[-500:]).degraded,
    )


if __name__ == "__main__":
    print("| Error | Rows | False: `--every` | 24 checks | Caught: `--every` | One check |")
    for error, size in ((0.05, 4_000), (0.1, 4_000), (0.1, 10_000), (0.15, 4_000)):
        rng = np.random.default_rng(0)
        shares = np.mean([run(error, size, rng) for _ in range(RUNS)], axis=0)
        print(f"| {error:.0%} | {size:,} |", " | ".join(f"{x:.0%}" for x in shares), "|")
