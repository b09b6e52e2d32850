"""How long a user waits for help, for a file of predictions, and for one row.

python benchmarks/latency.py DATA/tables
"""

import argparse
import json
import subprocess
import sys
import tempfile
import timeit
import warnings
from functools import partial
from pathlib import Path
from statistics import median

import hanka

TABLES = ("credit_data", "ames", "california_housing", "letter")


def seconds(job, repeat):
    job()  # The first run after installing also compiles and caches the tree walker.
    return median(timeit.repeat(job, number=1, repeat=repeat))


def command(*arguments):
    run = [sys.executable, "-m", "hanka", *arguments]
    return seconds(partial(subprocess.run, run, check=True, capture_output=True), 5)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder with suite.json and its tables")
    data = parser.parse_args().data
    warnings.simplefilter("ignore", hanka.HankaWarning)

    print(f"`hanka --help`: {command('--help'):.2f} s\n")
    print("| Table | Model, MB | `hanka predict`, 1,000 rows, s | One row, loaded model, ms |")
    print("|---|---|---|---|")
    for table in json.loads((data / "suite.json").read_text()):
        if table["name"] not in TABLES:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            model, rows, out = (Path(scratch, name) for name in ("m.hanka", "in.csv", "out.csv"))
            frame = hanka.read(data / table["file"])
            hanka.fit(frame, table["target"]).save(model)
            frame.head(1_000).write_csv(rows)
            whole = command("predict", model, rows, "--out", out)
            one = seconds(partial(hanka.load(model).predict, frame.row(0, named=True)), 100)
            size = model.stat().st_size / 1e6
            print(f"| {table['name']} | {size:.0f} | {whole:.2f} | {1000 * one:.1f} |")


if __name__ == "__main__":
    main()
