"""How much longer `hanka fit` takes with `--report`, on the manual's tables and on others.

    python benchmarks/reports.py DATA

DATA has the folders `tables` and `text`. Times are of whole commands.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples" / "data"
JOBS = [
    "{examples}/credit_data.csv --target Status",
    "{examples}/houses.csv --target Sale_Price --by Bldg_Type",
    "{examples}/mail.csv --target label --positive spam --max-fpr 0.005",
    "{examples}/payments.csv --target outcome",
    "{examples}/shops.csv --target sales --time day --series shop --horizon 14",
    "{data}/tables/german_credit.csv --target credit_risk",
    "{data}/tables/german_credit.csv --target credit_risk --effort fast",
    "{data}/tables/letter.csv --target letter",
    "{data}/tables/adult.parquet --target income",
    "{data}/text/banking77.csv --target label",
]


def seconds(*arguments):
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        command = [sys.executable, "-m", "hanka", "fit", *arguments]
        subprocess.run(command, check=True, capture_output=True, cwd=scratch)
        return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    folders = {"examples": EXAMPLES.resolve(), "data": parser.parse_args().data.resolve()}
    print("| Table | Fit, s | With a report, s | Ratio |\n|---|---|---|---|")
    for job in JOBS:
        words = [word.format(**folders) for word in job.split()]
        plain, reported = seconds(*words), seconds(*words, "--report", "report.html")
        name = Path(words[0]).stem + ", fast" * ("fast" in words)
        print(f"| {name} | {plain:.1f} | {reported:.1f} | {reported / plain:.1f} |", flush=True)


if __name__ == "__main__":
    main()
