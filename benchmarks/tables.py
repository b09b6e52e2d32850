"""Test loss, fit time and peak memory of hanka and its peers on a folder of tables.

    python benchmarks/tables.py DATA/tables                        # hanka, against stored peers
    python benchmarks/tables.py DATA/tables --run hanka autogluon catboost lightgbm \
        --peer-python .peers/bin/python --save

The folder's suite.json lists each table's name, file, target and task. Rows are permuted with
`default_rng(0)`; the first 70% train and the rest test.
A table that gives `train_rows` keeps its order.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

HERE = Path(__file__).resolve().parent


def permuted(file):
    frame = pd.read_parquet(file) if file.suffix == ".parquet" else pd.read_csv(file)
    frame = frame.iloc[np.random.default_rng(0).permutation(len(frame))].reset_index(drop=True)
    cut = int(0.7 * len(frame))
    return frame[:cut], frame[cut:]


def split(folder, table):
    if "train_rows" not in table:
        return permuted(folder / table["file"])
    frame = pd.read_parquet(folder / table["file"])
    return frame[: table["train_rows"]], frame[table["train_rows"] :]


def write_split(data, table, folder):
    for rows, name in zip(split(data, table), ("train", "test"), strict=True):
        rows.to_parquet(folder / f"{name}.parquet")


def run(python, contestant, table, data, options):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_split(data, table, folder)
        command = [python, HERE / "contestants.py", contestant, table["target"], table["task"]]
        subprocess.run([*command, options], cwd=folder, check=True)
        return json.loads((folder / "result.json").read_text())


def print_markdown(results, names, against):
    """Loss (seconds) by table, then each contestant's geometric mean against one's."""
    results = {who: found for who, found in results.items() if set(names) <= set(found)}
    print("| Table |", " | ".join(results), "|\n|---|" + "---|" * len(results))
    for name in names:
        cells = (f"{r[name]['loss']:.5g} ({r[name]['seconds']:.1f})" for r in results.values())
        print(f"| {name} |", " | ".join(cells), "|")
    if reference := results.get(against):

        def ratio(found, key):
            return geometric_mean(found[name][key] / reference[name][key] for name in names)

        cells = (f"{ratio(r, 'loss'):.3f} ({ratio(r, 'seconds'):.3f})" for r in results.values())
        print(f"| Geometric mean against {against} |", " | ".join(cells), "|")
    peaks = (str(max(r[name]["peak_mb"] for name in names)) for r in results.values())
    print("| Largest peak memory, MB |", " | ".join(peaks), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder with suite.json and its tables")
    parser.add_argument("--run", nargs="*", default=["hanka"], help="contestants to run")
    parser.add_argument("--only", nargs="+", help="names of the tables to use")
    parser.add_argument("--peer-python", type=Path, default=sys.executable)
    parser.add_argument("--options", default="{}", help="JSON keywords for the contestants' fit")
    parser.add_argument("--results", type=Path, default=HERE / "results" / "tables.json")
    parser.add_argument("--against", default="autogluon", help="the contestant that counts as 1")
    parser.add_argument("--save", action="store_true", help="store this run in --results")
    args = parser.parse_args()

    suite = json.loads((args.data / "suite.json").read_text())
    suite = [table for table in suite if not args.only or table["name"] in args.only]
    results = json.loads(args.results.read_text()) if args.results.exists() else {}
    for contestant in args.run:
        python = Path(sys.executable if "hanka" in contestant else args.peer_python).absolute()
        for table in suite:
            found = run(python, contestant, table, args.data, args.options)
            results.setdefault(contestant, {})[table["name"]] = found
            print(contestant, table["name"], found, file=sys.stderr, flush=True)
            if args.save:
                args.results.write_text(json.dumps(results, indent=1) + "\n")
    print_markdown(results, sorted(table["name"] for table in suite), args.against)


if __name__ == "__main__":
    main()
