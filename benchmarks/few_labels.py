"""What unlabelled rows and weak labels gain, and how often they hurt.

    pip install opencv-python-headless
    python benchmarks/few_labels.py DATA mnist digits methods banking tables masks

DATA holds digits/mnist_10k.parquet, text/banking77.csv, tables/suite.json with its tables, and
images/coco_boxes_masks.zip. Each draw takes new labels, and no run sees any label beyond its own.
"""

import argparse
import json
import runpy
import time
import warnings
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC

import hanka
from hanka.data.examples import read_examples
from hanka.data.training_set import encode
from hanka.features.table_encoder import TableEncoder
from hanka.io.source import open_table
from hanka.learners.semi_supervised_mlp import Consistency, Entropy, SemiSupervisedMLP
from hanka.options import Options
from hanka.runner.threads import running


def split(frame, target, labels, seed):
    """Shuffle, keep 30% to test on, and blank all but some `labels` of the rest."""
    rows = frame.sample(fraction=1, shuffle=True, seed=seed)
    train, test = rows[: int(0.7 * len(rows))], rows[int(0.7 * len(rows)) :]
    return train.with_columns(pl.when(pl.int_range(pl.len()) < labels).then(target)), test


def error(train, test, **options):
    start = time.perf_counter()
    model = hanka.fit(train, "label", task="classification", **options)
    return np.mean(model.predict(test) != test["label"].to_numpy()), time.perf_counter() - start


def show(names, results):
    print("| | Error | Worst draw | Seconds |\n|---|---|---|---|")
    for name, (errors, seconds) in zip(names, np.transpose(results, (1, 2, 0)), strict=True):
        print(f"| {name} | {errors.mean():.2%} | {errors.max():.1%} | {seconds.mean():.1f} |")


def mnist(data, draws):
    frame, results = pl.read_parquet(data / "digits" / "mnist_10k.parquet"), []
    for seed in range(draws):
        train, test = split(frame, "label", 100, seed)
        results.append([error(train, test, semi="none"), error(train, test)])
        for peer in (
            SelfTrainingClassifier(SVC(probability=True)),
            LabelSpreading("knn", alpha=0.8),
        ):
            start, components = time.perf_counter(), PCA(50, random_state=0)
            peer.fit(components.fit_transform(train.drop("label")), train["label"].fill_null(-1))
            said = peer.predict(components.transform(test.drop("label")))
            results[-1].append(
                (np.mean(said != test["label"].to_numpy()), time.perf_counter() - start)
            )
    show(["hanka, labels alone", "hanka", "`SelfTrainingClassifier`", "`LabelSpreading`"], results)


def digits(_, draws):
    """A small set: 80 labels among the 1,257 training rows of the 8 × 8 digits."""
    frame = pl.from_pandas(load_digits(as_frame=True).frame).rename({"target": "label"})
    splits = (split(frame, "label", 80, seed) for seed in range(draws))
    show(["labels alone", "hanka"], [[error(*s, semi="none"), error(*s)] for s in splits])


def methods(_, draws):
    """Each method beside the same learner with labels alone, on 8 × 8 digits with 50 labels."""
    frame, results = (
        pl.from_pandas(load_digits(as_frame=True).frame).rename({"target": "label"}),
        [],
    )
    options = Options(task="classification", effort="fast")
    for seed in range(draws):
        train, test = split(frame, "label", 50, seed)
        results.append(
            [error(train, test, learners="logistic", semi=s) for s in ("none", "pseudo")]
        )
        training = encode(read_examples(train, "label", options, {}), options)
        data = training.dataset
        new = TableEncoder(training.schema.columns).transform(open_table(test, {}))
        for family in (SemiSupervisedMLP(), Consistency(), Entropy()):
            start = time.perf_counter()
            with running(None) as runner:
                z = family.fit(data, np.arange(len(data)), 1_000, runner).scores(new)
            said = training.task.classes[z.argmax(axis=1)]
            results[-1].append(
                (np.mean(said != test["label"].to_numpy()), time.perf_counter() - start)
            )
    show(
        ["logistic", "with pseudo-labels", "a network", "with consistency", "with entropy"], results
    )


def banking(data, draws):
    frame, results = pl.read_csv(data / "text" / "banking77.csv"), []
    for seed in range(draws):
        train = frame[:10_003].sample(fraction=1, shuffle=True, seed=seed)
        train = train.with_columns(pl.when(pl.int_range(pl.len()).over("label") < 10).then("label"))
        results.append([error(train, frame[10_003:], embed=True, semi=s) for s in ("none", None)])
    show(["labels alone", "with unlabelled rows"], results)


def tables(data, draws):
    """The harm is in points of error, or in per cent of RMSE. The test rows stand for the truth."""
    print("| Table | Used | Mean gain | Harmed | Bound held |\n|---|---|---|---|---|")
    totals = []
    for table in json.loads((data / "tables" / "suite.json").read_text()):
        frame, target, found = hanka.read(data / "tables" / table["file"]), table["target"], []
        task = "regression" if table["task"] == "regression" else "classification"
        for seed in range(draws):
            train, test = split(frame, target, int(0.07 * len(frame)), seed)

            def loss(model, test=test, y=test[target].to_numpy(), task=task):  # noqa: B008
                said = model.predict(test)
                return (
                    np.sqrt(np.mean((said - y) ** 2))
                    if task == "regression"
                    else np.mean(said != y)
                )

            ours = loss(model := hanka.fit(train, target, task=task))
            used = any(attempt.used for attempt in model.training.attempts)
            alone = loss(hanka.fit(train, target, task=task, semi="none")) if used else ours
            gain = 100 * (1 - ours / alone if task == "regression" else alone - ours)
            found.append(
                (used, gain, gain < -1 - (task == "regression"), ours <= model.bound.upper)
            )
        totals += found
        print(_row(table["name"], found), flush=True)
    print(_row("All", totals))


def _row(name, found):
    used, gain, harmed, held = np.mean(found, axis=0)
    return f"| {name} | {used:.0%} | {gain:+.2f} | {harmed:.1%} | {held:.1%} |"


def masks(data, _):
    import cv2

    example, found = runpy.run_path(Path(__file__).parents[1] / "examples" / "masks.py"), []
    with zipfile.ZipFile(data / "images" / "coco_boxes_masks.zip") as folder:
        for image, mask, _, *box in pl.read_csv(folder.read("boxes.csv")).iter_rows():
            photo, (left, top, right, bottom) = Image.open(folder.open(image)).convert("RGB"), box
            truth = np.asarray(Image.open(folder.open(mask)).crop(box)) > 0
            start = time.perf_counter()
            ours, middle = example["learn_mask"](photo, box), time.perf_counter()
            cut, size = np.zeros(photo.size[::-1], np.uint8), (right - left - 1, bottom - top - 1)
            cv2.grabCut(
                np.array(photo), cut, (left, top, *size), None, None, 5, cv2.GC_INIT_WITH_RECT
            )
            theirs = cut[top:bottom, left:right] % 2 > 0
            overlaps = [example["overlap"](m, truth) for m in (np.ones_like(truth), ours, theirs)]
            found.append([*overlaps, middle - start, time.perf_counter() - middle])
    print(
        "Filled box {:.1%}, hanka {:.1%}, GrabCut {:.1%}; {:.2f} s and {:.2f} s".format(
            *np.mean(found, 0)
        )
    )


def main():
    jobs = {job.__name__: job for job in (mnist, digits, methods, banking, tables, masks)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="+", choices=jobs)
    parser.add_argument("--draws", type=int, default=10)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in args.jobs:
        jobs[name](args.data, args.draws)


if __name__ == "__main__":
    main()
