"""How often the bound on each metric holds, and each interval for a rare class.

    python benchmarks/claims.py --draws 200

Tables are drawn from a known rule, and the truth is what the fitted model gets on 60,000 new rows,
by scikit-learn's metrics. 600 rows give a cross-validated claim, and 4,000 a sealed one.
"""

import argparse
import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn import metrics

import hanka

FRESH = 60_000


def median_miss(y, p):
    """A user's own metric, which is no mean of rows' losses."""
    return np.median(abs(y - p))


def shortfall(y, p):
    """And one that is: to fall short costs four times as much."""
    return np.maximum(4 * (y - p), p - y)


NUMBERS = {
    "mape": ("price", metrics.mean_absolute_percentage_error),
    "rmsle": ("price", metrics.root_mean_squared_log_error),
    "quantile:0.9": ("price", partial(metrics.mean_pinball_loss, alpha=0.9)),
    "poisson": ("claims", metrics.mean_poisson_deviance),
    "tweedie": ("paid", partial(metrics.mean_tweedie_deviance, power=1.5)),
    shortfall: ("price", lambda y, p: shortfall(y, p).mean()),
    median_miss: ("price", median_miss),
}
CLASSES = {
    "f1": ("fraud", metrics.f1_score),
    "balanced_error": ("fraud", metrics.balanced_accuracy_score),
    "macro_f1": ("grade", partial(metrics.f1_score, average="macro")),
}


def draw(n, rng):
    X = rng.normal(size=(n, 4))
    signal, years = 0.6 * X[:, 0] + 0.3 * X[:, 1] * X[:, 2], rng.uniform(0.2, 1, n)
    claims = rng.poisson(0.3 * years * np.exp(signal))
    targets = {
        "price": 100 * np.exp(signal + rng.normal(0, 0.3, n)),
        "claims": claims,
        "paid": rng.gamma(2 * claims, 500),
        "fraud": rng.random(n) < expit(3 * signal - 4),
        "grade": np.digitize(signal + rng.normal(0, 0.4, n), [0.3, 1.2]),
    }
    return pl.DataFrame(X).with_columns(years=years), targets


def trial(n, effort, seed):
    """Say of each claim whether it held."""
    warnings.simplefilter("ignore")
    rng, held = np.random.default_rng([seed, n]), {}
    (table, labels), (new, truths) = draw(n, rng), draw(FRESH, rng)

    def fit(target, **options):
        options |= {"learners": "splines"} if effort == "splines" else {"effort": effort}
        return hanka.fit(table, labels[target], n_jobs=1, independent=True, **options)

    for metric, (target, measure) in NUMBERS.items():
        exposure = "years" if target in ("claims", "paid") else None
        model = fit(target, metric=metric, exposure=exposure, task="regression")
        truth = measure(truths[target], model.predict(new))
        held[getattr(metric, "__name__", metric)] = truth <= model.bound.upper
        if metric == "tweedie":
            low, high = model.predict_interval(new, 0.9).T
            inside = (low <= truths[target]) & (truths[target] <= high)
            held["intervals that stop at 0"] = inside.mean() >= 0.9
    for metric, (target, measure) in CLASSES.items():
        model = fit(target, metric=metric)
        held[metric] = 1 - measure(truths[target], model.predict(new)) <= model.bound.upper

    model, y = fit("fraud", metric="average_precision"), truths["fraud"]
    said, scores = model.predict(new), model.predict_proba(new)[:, 1]
    found = {
        "precision": metrics.precision_score(y, said),
        "recall": metrics.recall_score(y, said),
        "f1": metrics.f1_score(y, said),
        "average_precision": metrics.average_precision_score(y, scores),
    }
    for percent in (1, 5, 10):
        found[f"lift_{percent}"] = (
            y[np.argsort(-scores)[: FRESH * percent // 100]].mean() / y.mean()
        )
    held["average_precision"] = 1 - found["average_precision"] <= model.bound.upper
    for name, (low, high) in model.assessment.intervals.items():
        held[f"interval of {name}"] = low <= found[name] <= high
    is_claimed = "True" in model.coverage(0.8).by_class
    held["sets, for the rare class"] = (
        not is_claimed or model.predict_set(new, 0.8)[y, 1].mean() >= 0.8
    )
    return held


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--rows", type=int, nargs="+", default=[600, 4_000])
    parser.add_argument("--effort", default="splines", help="an effort, or that one quick learner")
    args = parser.parse_args()
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        runs = [
            list(pool.map(partial(trial, n, args.effort), range(args.draws))) for n in args.rows
        ]
    print("| Claim |", " | ".join(f"{n:,} rows" for n in args.rows), "|")
    print("|---|" + "---|" * len(args.rows))
    for name in runs[0][0]:
        shares = (np.mean([held[name] for held in trials]) for trials in runs)
        print(f"| {name} |", " | ".join(f"{share:.1%}" for share in shares), "|")


if __name__ == "__main__":
    main()
