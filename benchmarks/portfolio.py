"""Rank candidate learners by what each takes off a blend's test loss for each second.

    python benchmarks/portfolio.py DATA/arena DATA/business DATA/tables --rows 650

Every table that is large enough, and not held back, gives that many training rows. Each candidate
runs once on each. Then a portfolio grows greedily, as in TabRepo (Salinas and Erickson, 2024).
"""

import argparse
import json
import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from arena import HELD_BACK

import hanka
from hanka.data.examples import read_examples
from hanka.data.training_set import encode
from hanka.features.table_encoder import TableEncoder
from hanka.io.source import open_table
from hanka.learners import family
from hanka.learners.boosting import Boosting
from hanka.learners.engineered_boosting import EngineeredBoosting
from hanka.learners.forest import Forest
from hanka.learners.kernel import Kernel
from hanka.learners.network import QuickNetwork
from hanka.learners.registry import FAMILIES
from hanka.options import Options
from hanka.runner.threads import running
from hanka.selection.blend import mean_scores
from hanka.selection.portfolio import portfolio
from hanka.selection.preprocessor import Preprocessor
from hanka.selection.stacking import Entry, Stack

BAGGED = {"bagging_fraction": 0.6, "bagging_freq": 1}
SMALL_NETWORK = QuickNetwork(depth=2, decay=2, dropout=0.2, epochs=15, pieces=6)
RIVALS = {
    "ridge": FAMILIES["ridge"],
    "knn": FAMILIES["knn"],
    "plain kernel": Kernel(rounds=0),
    "narrow kernel": Kernel(span=1, rounds=5),
    "greedy forest": Forest(choice=2),
    "small trees": Boosting(changes={"num_leaves": 3, **BAGGED}),
    "deep trees": Boosting(random_cuts=True, changes={"num_leaves": 48, "min_data_in_leaf": 2}),
    "smooth boosting": Boosting(random_cuts=True, pace=1.5),
    "sharp engineered": EngineeredBoosting(changes=BAGGED),
    "plain network": replace(SMALL_NETWORK, pieces=0, epochs=25),
    "long network": QuickNetwork(decay=1.5, dropout=0.1),
}


def run(file, table, rows):
    """Give each candidate's held-out scores, test scores and seconds. Usual ones are starred."""
    warnings.simplefilter("ignore")
    frame = hanka.read(file).drop_nulls(table["target"]).sample(fraction=1, shuffle=True, seed=0)
    options = Options(task="regression" if table["task"] == "regression" else "classification")
    training = encode(read_examples(frame[:rows], table["target"], options, {}), options)
    preprocessor, test = Preprocessor.fit(training.dataset, True), frame[rows : rows + 4_000]
    data, test = preprocessor(training.dataset), open_table(test, {})
    inputs = training.blocks(TableEncoder(training.schema.columns).transform(test))
    y = training.task.encode(training.schema.target.parse(test))
    usual, found = portfolio(data, None, "standard").families, {}
    with running(1) as runner:
        for name, learner in ({f"{name}*": f for name, f in usual.items()} | RIVALS).items():
            if learner.declines(learner.view_of(data)):
                continue
            started = time.process_time()
            entry = Entry(name, learner, runner.path(learner, data, training.folds, (), np.inf))
            [setting] = (alone := Stack(data, training.folds, [entry])).settings
            final, seconds = entry.final(data, setting, runner, False), time.process_time()
            scores = np.split(alone.held_out(0)[None], np.bincount(alone.fold).cumsum()[:-1], 1)
            entry = Entry(name, learner, family.Path((setting,), scores))
            z = mean_scores(final, preprocessor.contrasts(inputs))
            found[name] = entry, z, seconds - started
    return data, training.folds, (y - preprocessor.centre) / preprocessor.scale, found


def judge(runs, names):
    """Give the geometric means of the blend's test loss (RMSE or log loss) and of its seconds."""
    losses, seconds = [], []
    for data, folds, y, found in runs:
        chosen = [found[name] for name in names if name in found]
        stack = Stack(data, folds, [entry for entry, _, _ in chosen])
        z = stack.offset + sum(w * z for w, (_, z, _) in zip(stack.weights, chosen, strict=True))
        losses.append(data.loss.value(y, z).mean() ** (1 if data.loss.for_classes else 0.5))
        seconds.append(0.1 + sum(own for _, _, own in chosen))  # Reading takes about 0.1 s.
    return geometric_mean(losses), geometric_mean(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="+", help="folders, each with a suite.json")
    parser.add_argument("--rows", type=int, default=650)
    args = parser.parse_args()

    tables = {
        table["name"].replace("-", "_"): (folder / table["file"], table, args.rows)
        for folder in args.data
        for table in json.loads((folder / "suite.json").read_text())
        if table["name"] not in HELD_BACK and table["rows"] >= args.rows + 1_500
        if table["columns"] <= 100 and table["name"] != "letter"
    }
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        runs = list(pool.map(run, *zip(*tables.values(), strict=True)))
    names = list(dict.fromkeys(name for *_, found in runs for name in found))
    usual = [name for name in names if name.endswith("*")]
    unit, seconds = judge(runs, usual)
    print(f"{len(runs)} tables. The default portfolio (*) is 1, and takes {seconds:.2f} s.")

    print("\nAdded to the default:")
    for name in RIVALS:
        loss, more = judge(runs, [*usual, name])
        print(f"{name:22} {loss / unit:.4f} {more:.2f} s")

    print("\nGrown from nothing:")
    chosen, (loss, seconds) = [], judge(runs, [])
    while len(chosen) < 10:
        tried = {name: judge(runs, [*chosen, name]) for name in names if name not in chosen}
        best = max(tried, key=lambda n: (loss - tried[n][0]) / (tried[n][1] - seconds + 0.05))
        chosen, (loss, seconds) = [*chosen, best], tried[best]
        print(f"{best:22} {loss / unit:.4f} {seconds:.2f} s")


if __name__ == "__main__":
    main()
