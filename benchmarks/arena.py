"""hanka's test error over a published method's, on the splits of TabArena or on business tables.

    python benchmarks/arena.py DATA/arena
    python benchmarks/arena.py DATA/arena --options '{"effort": "fast"}'
    python benchmarks/arena.py DATA/business --against autogluon

In `arena`, the first `train_rows` of each file train; the error is 1 - AUC, log loss or RMSE, and
`published.csv` has the peers'. Elsewhere the split and the loss are those of `tables.py`, and the
peers' figures are in `results/`. `--part` takes the tables that were tuned on, or the others.
With `--peer-python`, AutoGluon's `best_v150` follows hanka on each table that is held back, and on
the first, with five times hanka's `time_limit`.
"""

import argparse
import json
import time
import warnings
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from tables import run, split

import hanka

HELD_BACK = {
    "Another-Dataset-on-used-Fiat-500", "churn", "diabetes", "Diabetes130US", "heloc",
    "healthcare_insurance_expenses", "online_shoppers_intention",
    "cran_check_times", "midwest_survey", "page_blocks", "taxi_cancellation", "used_cars",
    "videogame_sales",
}  # fmt: skip


def error(table, truth, predicted, classes):
    if table["task"] == "regression":
        return float(np.sqrt(np.mean((predicted - truth.to_numpy()) ** 2)))
    own = truth.astype(str).to_numpy()[:, None] == np.asarray(classes).astype(str)
    if table["task"] == "binary" and "train_rows" in table:
        return float(1 - roc_auc_score(own[:, 1], predicted[:, 1]))
    return float(-np.log(np.maximum((own * predicted).sum(axis=1), 1e-7)).mean())


def measure(folder, table, options):
    (train, test), target = split(folder, table), table["target"]
    task = "regression" if table["task"] == "regression" else "classification"
    started, used = time.perf_counter(), time.process_time()
    model = hanka.fit(train, target, task=task, **options)
    fitted, used = time.perf_counter(), time.process_time() - used
    predicted = model.predict(test) if task == "regression" else model.predict_proba(test)
    return {
        "micros": 1e6 * (time.perf_counter() - fitted) / len(test),
        "error": error(table, test[target], predicted, getattr(model, "classes_", None)),
        "seconds": fitted - started,
        "processor": used,
        "blend": ", ".join(f"{m.name} {m.share:.0%}" for m in model.blend.members),
    }


def beside(python, folder, table, seconds):
    """Run AutoGluon here, and tell it the metric."""
    metric = "roc_auc" if table["task"] == "binary" and "train_rows" in table else "log_loss"
    options = {"presets": "best_v150", "time_limit": seconds, "metric": metric}
    return run(python.absolute(), "autogluon", table, folder, json.dumps(options))


def peers(folder):
    """Give each method's error by table."""
    if (published := folder / "published.csv").exists():
        return pd.read_csv(published).pivot(index="table", columns="method", values="error")
    stored = json.loads((Path(__file__).parent / "results" / f"{folder.name}.json").read_text())
    return pd.DataFrame({who: {t: r["loss"] for t, r in rs.items()} for who, rs in stored.items()})


def summarise(found, theirs, against):
    for part, names in (("tuned on", set(found) - HELD_BACK), ("held back", HELD_BACK & set(found)),
                        ("all", set(found))):  # fmt: skip
        if ratios := [found[name]["error"] / theirs[against][name] for name in names]:
            seconds, processor, micros = (
                geometric_mean(found[name][key] for name in names)
                for key in ("seconds", "processor", "micros")
            )
            print(
                f"{len(ratios)} {part}: {geometric_mean(ratios):.3f}, median {median(ratios):.3f}, "
                f"at most {max(ratios):.3f}; {seconds:.2f} s, {processor:.2f} s of processor, "
                f"{micros:.0f} µs a row"
            )
    ours = pd.Series({name: result["error"] for name, result in found.items()})
    over = np.exp(np.log(theirs.rdiv(ours, axis=0).dropna(how="all")).mean()).sort_values()
    print("Over each method:", ", ".join(f"{name} {ratio:.3f}" for name, ratio in over.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder with suite.json and its tables")
    parser.add_argument("--against", default="autogluon_best_4h", help="the method that is 1")
    parser.add_argument("--options", type=json.loads, default={}, help="JSON keywords for fit")
    parser.add_argument("--part", choices=["tuned", "held", "all"], default="all")
    parser.add_argument("--only", nargs="+", help="the starts of the names of tables to use")
    parser.add_argument("--peer-python", type=Path, help="an interpreter that has AutoGluon")
    args = parser.parse_args()

    warnings.simplefilter("ignore")
    X = np.random.default_rng(0).normal(size=(300, 3))
    hanka.fit(X, X[:, 0] * X[:, 1]).predict(X)  # Imports and compiling are outside the clock.
    theirs, found = peers(args.data), {}
    for table in json.loads((args.data / "suite.json").read_text()):
        name = table["name"]
        is_chosen = args.part in ("all", "held" if name in HELD_BACK else "tuned")
        if is_chosen and name.startswith(tuple(args.only or [""])):
            found[name] = result = measure(args.data, table, args.options)
            print(
                f"{name[:24]:24} {result['error'] / theirs[args.against][name]:.3f} "
                f"{result['seconds']:5.1f} s {result['micros']:4.0f} µs  {result['blend']}",
                flush=True,
            )
            if args.peer_python and (name in HELD_BACK or len(found) == 1):
                peer = beside(args.peer_python, args.data, table, 5 * args.options["time_limit"])
                print(f"  {result['error']:.5g}; best_v150 here: {peer}", flush=True)
    summarise(found, theirs, args.against)


if __name__ == "__main__":
    main()
