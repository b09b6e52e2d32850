"""Time every command and public function on a small and a large table, with peak memory.

    python benchmarks/everything.py SMALL_FILE TARGET LARGE_FILE TARGET

Each target has two classes. A command is a whole process. In Python, the cold call is the first
in a process and pays for hanka's imports; the warm call is the second. Memory is the larger of the
two processes' peaks, without PyTorch's own process.
"""

import argparse
import json
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import processes

import hanka

JOBS = {
    "read": ("", "hanka.read('a.csv')"),
    "fit": ("fit a.csv --target y", "hanka.fit('a.csv', 'y')"),
    "fit, fast": (
        "fit a.csv --target y --effort fast --out b.hanka",
        "hanka.fit('a.csv', 'y', effort='fast')",
    ),
    "fit with a report": (
        "fit a.csv --target y --out b.hanka --report r.html",
        "hanka.write_report(hanka.fit('a.csv', 'y', diagnose=True), 'r.html')",
    ),
    "show, load": ("show a.hanka", "hanka.load('a.hanka')"),
    "predict": ("predict a.hanka a.csv --out o.csv", "hanka.load('a.hanka').predict('a.csv')"),
    "predict with reasons": (
        "predict a.hanka new.csv --reasons 3 --coverage 0.9 --out o.csv",
        "hanka.load('a.hanka').predict_table('new.csv', reasons=3, coverage=0.9)",
    ),
    "evaluate": ("evaluate a.hanka new.csv", "hanka.load('a.hanka').evaluate('new.csv')"),
    "suggest": ("suggest a.hanka pool.csv", "hanka.suggest(hanka.load('a.hanka'), 'pool.csv')"),
    "diagnose": ("diagnose a.csv --target y", "hanka.diagnose('a.csv', 'y').advice"),
    "compare": ("compare guesses.csv --truth y", "hanka.compare('guesses.csv', 'y')"),
    "plan": ("plan --margin 0.01", "hanka.plan(0.01)"),
    "polyfit": ("polyfit curve.csv --x x --y y", "hanka.polyfit(X[:, 0], X[:, 1])"),
    "sweep": ("", "hanka.sweep(X, y, 'logistic')"),
    "separable": ("", "hanka.separable(X, y)"),
    "best_rule": ("", "hanka.best_rule([lambda X, t=t: X[:, 0] > t for t in X[:99, 0]], X, y)"),
    "fit_batches": ("", "hanka.fit_batches(['a.csv', 'new.csv'], 'y')"),
    "Classifier": ("", "hanka.Classifier().fit(X, y)"),
    "Regressor": ("", "hanka.Regressor().fit(X[:, 1:], X[:, 0])"),
    "OneHotClassifier": (
        "",
        "hanka.OneHotClassifier(hanka.Regressor(learners='ridge')).fit(X, y)",
    ),
    "softmax, and its inverse": ("", "hanka.inverse_softmax(hanka.softmax(X))"),
    "Autoencoder": ("unsupervised autoencoder a.csv", "hanka.Autoencoder().fit('a.csv')"),
    "Clusters": ("unsupervised clusters a.csv", "hanka.Clusters().fit('a.csv')"),
    "GAN": ("unsupervised gan a.csv", "hanka.GAN().fit('a.csv')"),
    "sample": (
        "sample a-gan.hanka --rows 10000 --out made.csv",
        "hanka.load('a-gan.hanka').sample(10_000)",
    ),
    "MaskedLM, 50 steps": (
        "unsupervised masked texts.csv --base scratch --steps 50",
        "hanka.MaskedLM(base='scratch', steps=50).fit('texts.csv')",
    ),
    "DQN, 3,000 steps": (
        "reinforce CartPole-v1 --steps 3000",
        "hanka.DQN(steps=3_000).fit('CartPole-v1')",
    ),
}


def write_inputs(file, target, folder):
    """Derive from one table what each job needs."""
    rng, rows = np.random.default_rng(0), hanka.read(file).rename({target: "y"}).drop_nulls("y")
    rows = rows[rng.permutation(len(rows))]
    train, new = rows[: (cut := int(0.8 * len(rows)))], rows[cut:]
    X = train.drop("y").select(pl.selectors.numeric()).fill_null(strategy="mean").to_numpy()
    X = (X - X.mean(axis=0))[:, X.std(axis=0) > 0] / X.std(axis=0)[X.std(axis=0) > 0]
    y = train["y"].rank("dense").to_numpy().astype(int) - 1
    np.savez(folder / "arrays.npz", X=X, y=y)
    cells = (pl.format(name + " is {}", pl.col(name).cast(pl.String)) for name in rows.columns[:6])
    for name, frame in {
        "a": train,
        "new": new,
        "pool": new.drop("y"),
        "curve": pl.DataFrame({"x": X[:, 0], "y": X[:, 1]}),
        "guesses": pl.DataFrame(
            {"y": y} | {f"g{i}": y ^ (rng.random(cut) < 0.2) for i in range(50)}
        ),
        "texts": train.select(text=pl.concat_str(cells, separator=", ", ignore_nulls=True)),
    }.items():
        frame.write_csv(folder / f"{name}.csv")
    return train.shape


def call_twice(job):
    warnings.simplefilter("ignore", hanka.HankaWarning)
    names, seconds = {"hanka": hanka, **np.load("arrays.npz")}, []
    for _ in range(2):
        start = time.perf_counter()
        eval(JOBS[job][1], names)
        seconds.append(time.perf_counter() - start)
    print(json.dumps(seconds))


def measure(job, folder):
    whole = JOBS[job][0] and processes.command(*JOBS[job][0].split(), cwd=folder)
    calls = processes.python(Path(__file__).resolve(), "--call", job, cwd=folder)
    cold, warm = json.loads(calls.printed)
    peak = max(calls.peak_mb, (whole and whole.peak_mb) or 0)
    return f"{whole and format(whole.seconds, '.2f')} | {cold:.2f} | {warm:.3f} | {peak:,.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help="a file and its target, for each table")
    parser.add_argument("--only", nargs="+", choices=JOBS, help="`fit` makes the model for others")
    parser.add_argument("--call", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.call:
        return call_twice(args.call)
    with tempfile.TemporaryDirectory() as scratch:
        folders = []
        for file, target in zip(args.tables[::2], args.tables[1::2], strict=True):
            folders.append(Path(tempfile.mkdtemp(dir=scratch)))
            print(
                "{}: {:,} rows, {} columns".format(file, *write_inputs(file, target, folders[-1]))
            )
        print("\n| Job |" + " Command, s | Cold | Warm | MB |" * len(folders))
        print("|---|" + "---|" * 4 * len(folders))
        for job in args.only or JOBS:
            print(f"| {job} |", " | ".join(measure(job, f) for f in folders), "|", flush=True)
    return None


if __name__ == "__main__":
    main()
