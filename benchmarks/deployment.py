"""A compact model beside the default and LightGBM: loss, size, and the time to predict.

    python benchmarks/deployment.py DATA/arena DATA/business

Splits and losses are those of `arena.py`. Each predicts the test rows from a pandas frame.
"""

import argparse
import json
import tempfile
import time
import timeit
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from arena import HELD_BACK, error
from contestants import lightgbm_default
from tables import split

import hanka


def timed(predict, test):
    predicted = predict(test)
    seconds = min(timeit.repeat(lambda: predict(test), number=1, repeat=4))
    return predicted, 1e6 * seconds / len(test)


def measure(folder, table):
    (train, test), target = split(folder, table), table["target"]
    numbers, row = table["task"] == "regression", {"table": table["name"][:24]}
    for name in ("default", "compact"):
        task = "regression" if numbers else "classification"
        started = time.perf_counter()
        model = hanka.fit(train, target, task=task, compact=name == "compact")
        row[f"{name} s"] = time.perf_counter() - started
        predicted, micros = timed(model.predict if numbers else model.predict_proba, test)
        with tempfile.TemporaryDirectory() as scratch:
            model.save(path := Path(scratch, "m.hanka"))
            size = path.stat().st_size / 1e6
        loss = error(table, test[target], predicted, None if numbers else model.classes_)
        row |= {name: loss, f"{name} µs": micros, f"{name} MB": size}

    def plain(frame):  # LightGBM takes no dates, nor some characters in names.
        frame = frame.assign(
            **{c: frame[c].astype("int64") for c in frame.select_dtypes("datetime")}
        )
        return frame.rename(columns={c: f"c{i}" for i, c in enumerate(frame) if c != target})

    predicted, micros = timed(lightgbm_default(target, numbers)(plain(train)), plain(test))
    loss = error(table, test[target], np.asarray(predicted), getattr(predicted, "columns", None))
    return row | {"lightgbm": loss, "lightgbm µs": micros, "held back": table["name"] in HELD_BACK}


def summarise(rows):
    def mean(values):
        return f"{np.exp(np.log(values).mean()):.3f}"

    ratios = rows["compact"] / rows["default"]
    print(f"  {len(rows)} tables. Compact's loss over the default's {mean(ratios)}, at the median")
    print(f"  {ratios.median():.3f}; over LightGBM's {mean(rows['compact'] / rows['lightgbm'])}")
    for name in ("default", "compact", "lightgbm"):
        sizes = rows.get(f"{name} MB", pd.Series([np.nan]))
        micros = mean(rows[f"{name} µs"])
        print(f"  {name}: {micros} µs; {sizes.median():.2f} MB, {sizes.max():.1f} at most")
    print(f"  Fits take {mean(rows['default s'])} s, and {mean(rows['compact s'])} s if compact")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="+", help="folders with a suite.json")
    warnings.simplefilter("ignore")
    found = []
    for folder in parser.parse_args().data:
        for table in json.loads((folder / "suite.json").read_text()):
            found.append(measure(folder, table))
            print(json.dumps(found[-1], ensure_ascii=False), flush=True)
    rows = pd.DataFrame(found)
    for title, part in (("Held back", rows[rows["held back"]]), ("All", rows)):
        print(title)
        summarise(part)


if __name__ == "__main__":
    main()
