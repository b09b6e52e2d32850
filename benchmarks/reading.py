"""Read awkward real files, and time a clean 200 MB CSV beside Polars.

python benchmarks/reading.py DATA/messy
"""

import argparse
import json
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import hanka


def large(n=1_520_000):
    rng = np.random.default_rng(0)
    columns = {f"x{j}": rng.normal(size=n).round(6) for j in range(10)}
    columns |= {f"n{j}": rng.integers(10**5, size=n) for j in range(3)}
    return pl.DataFrame(columns).with_columns(
        city=rng.choice(["Kyoto", "Osaka", "東京"], n),
        answer=rng.choice(["yes", "no"], n),
        day=np.datetime64("2020-01-01") + rng.integers(999, size=n),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder with expected.json and its files")
    data = parser.parse_args().data
    for name, expected in json.loads((data / "expected.json").read_text("utf-8")).items():
        table = hanka.read(data / name)
        numeric = [c.name for c in table if c.dtype.is_numeric() and c.null_count() < len(c)]
        found = {"rows": len(table), "columns": table.columns, "numeric": numeric}
        wrong = [key for key in found if found[key] != expected[key]]
        print(f"{name}: {'wrong ' + ', '.join(wrong) if wrong else 'as expected'}")
    with tempfile.TemporaryDirectory() as folder:
        large().write_csv(path := Path(folder, "large.csv"))
        ours, theirs = (
            min(timeit.repeat(partial(read, path), number=1, repeat=5))
            for read in (hanka.read, pl.read_csv)
        )
        print(f"{path.stat().st_size / 1e6:.0f} MB: hanka {ours:.2f} s, Polars {theirs:.2f} s")


if __name__ == "__main__":
    main()
