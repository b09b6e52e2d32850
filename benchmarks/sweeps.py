"""`hanka.sweep` beside scikit-learn's and glum's own ways of tuning, on generated data.

    python benchmarks/sweeps.py               # about ten minutes; needs `pip install glum`
    python benchmarks/sweeps.py ridge knn

Each side gets the same 5 folds and values, and refits at the best. The peer's time is the least
over its settings. "Gap" is the largest difference between the two curves of held-out loss, as a
share of the least loss. Memory is hanka's peak of extra arrays, as a multiple of the input.
"""

import argparse
import tracemalloc
import warnings
from itertools import product
from time import perf_counter

import numpy as np
import scipy
from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegressionCV, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler, normalize
from sklearn.tree import DecisionTreeClassifier

import hanka

FOLDS = KFold(5, shuffle=True, random_state=0)
MSE = "neg_mean_squared_error"


def table(n, d, classes=0):
    """Correlated columns, and a noisy target that is linear in them."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) + 0.3 * rng.normal(size=(n, 5)) @ rng.normal(size=(5, d))
    z = X @ rng.normal(size=(d, max(classes, 1))) * 1.5 / np.sqrt(d)
    return X, (z + rng.gumbel(size=z.shape)).argmax(axis=1) if classes else z[:, 0] + rng.normal(
        size=n
    )


def documents(n, words, classes):
    """Counts of words that follow Zipf's law, of which each class favours some."""
    rng = np.random.default_rng(0)
    y, drawn = rng.integers(classes, size=n), (words ** rng.random((n, 60))).astype(int)
    drawn = np.where(rng.random(drawn.shape) < 0.03, (drawn + 97 * y[:, None]) % words, drawn)
    where = (np.arange(n, dtype=np.int32).repeat(60), drawn.ravel().astype(np.int32))
    return scipy.sparse.csr_array((np.ones(drawn.size), where), (n, words)), y


def grid(X, y, estimator, values, scoring=None):
    """Make the peers GridSearchCV on one process and on all, each returning its losses."""

    def run(jobs):
        search = GridSearchCV(estimator, values, cv=FOLDS, scoring=scoring, n_jobs=jobs).fit(X, y)
        return (scoring is None) - search.cv_results_["mean_test_score"]

    return {"GridSearchCV": [lambda: run(1), lambda: run(-1)]}


def ridge():
    (X, y), alphas = table(100_000, 200), np.geomspace(1e-2, 1e6, 50)

    def leave_one_out(mode):
        RidgeCV(alphas, gcv_mode=mode).fit(X, y)

    peers = {
        "RidgeCV": [lambda: leave_one_out("auto"), lambda: leave_one_out("svd")],
        "X.T @ X": [lambda: (X.T @ X, None)[1]] * 5,
        "GridSearchCV": grid(X, y, Ridge(), {"alpha": alphas}, MSE)["GridSearchCV"][:1],
    }
    yield "ridge, 50 λ, 100,000 × 200", X, y, {"learner": "ridge", "values": alphas}, peers


def polynomial():
    degrees, alphas = range(1, 11), np.geomspace(1e-6, 1e3, 10)
    for n in (100, 3_000, 100_000):
        rng = np.random.default_rng(0)
        X = rng.uniform(-1, 1, (n, 1))
        y = np.sin(4 * X[:, 0]) + rng.normal(0, 0.3, n)
        values = {"polynomialfeatures__degree": degrees, "ridge__alpha": alphas}
        peers = grid(
            X, y, make_pipeline(PolynomialFeatures(include_bias=False), Ridge()), values, MSE
        )
        options = {"learner": "polynomial", "values": list(product(degrees, alphas))}
        yield f"polynomial, 10 degrees × 10 λ, {n:,} rows", X, y, options, peers


def logistic():
    from glum import GeneralizedLinearRegressorCV

    words, topics = documents(20_000, 30_000, 2)
    problems = {
        "50,000 × 200": (*table(50_000, 200, 2), np.geomspace(1e4, 1e-2, 20)),
        "10 classes, 20,000 × 50": (*table(20_000, 50, 10), np.geomspace(1e4, 1e-2, 20)),
        "sparse, 20,000 × 30,000": (normalize(words), topics, np.geomspace(1e2, 1e-2, 20)),
    }
    for title, (X, y, penalties) in problems.items():
        dense = isinstance(X, np.ndarray)

        def sklearn(solver, jobs, tol=1e-4, X=X, y=y, penalties=penalties):
            search = LogisticRegressionCV(
                Cs=1 / penalties, cv=FOLDS, solver=solver, n_jobs=jobs, scoring="neg_log_loss",
                max_iter=1000, tol=tol, l1_ratios=[0], use_legacy_attributes=False,
            )  # fmt: skip
            return -search.fit(X, y).scores_.mean(axis=0).ravel()

        def glum(X=X, y=y, penalties=penalties):
            search = GeneralizedLinearRegressorCV(
                family="binomial", l1_ratio=0, cv=FOLDS, alphas=penalties / (0.8 * len(y))
            )
            return search.fit(X, y).deviance_path_.mean(axis=0).ravel() / 2

        solvers = product(["lbfgs", "newton-cholesky" if dense else "newton-cg"], [1, -1])
        peers = {"LogisticRegressionCV": [lambda s=s, run=sklearn: run(*s) for s in solvers]}
        if not dense:  # At its default tolerance it stops far from the solution.
            tight = [lambda n=n, run=sklearn: run("newton-cg", n, 1e-6) for n in (1, -1)]
            peers["the same, `tol=1e-6`"] = tight
        if dense and y.max() == 1:  # glum has two classes, and a Hessian of all the columns.
            peers["glum"] = [glum]
        options = {"learner": "logistic", "values": penalties, "metric": "log_loss"}
        yield f"logistic, 20 λ, {title}", X, y, options, peers


def knn():
    X, y = table(10_000, 30, 3)
    peers = grid(X, y, KNeighborsClassifier(), {"n_neighbors": range(1, 51)})
    yield "knn, k = 1 to 50, 10,000 × 30", X, y, {"learner": "knn", "values": range(1, 51)}, peers


def naive_bayes():
    alphas = np.geomspace(1e-3, 10, 20)
    for classes in (2, 20):
        X, y = documents(20_000, 50_000, classes)
        title = f"naive Bayes, 20 smoothings, {classes} classes, 20,000 × 50,000"
        peers = grid(X, y, MultinomialNB(), {"alpha": alphas})
        yield title, X, y, {"learner": "naive_bayes", "values": alphas}, peers


def kernel():
    (X, y), alphas = table(4_000, 10), np.geomspace(1e-3, 1e2, 20)
    y += np.sin(2 * X[:, 0])
    centred = StandardScaler(with_std=False)
    peer = TransformedTargetRegressor(KernelRidge(kernel="rbf", gamma=0.1), transformer=centred)
    peers = grid(X, y, peer, {"regressor__alpha": alphas}, MSE)
    options = {"learner": "kernel", "values": alphas, "gamma": 0.1}
    yield "kernel ridge, 20 λ, 4,000 × 10", X, y, options, peers


def id3():
    X, y = table(20_000, 20, 3)
    peers = grid(
        X,
        y,
        DecisionTreeClassifier(criterion="entropy", random_state=0),
        {"max_depth": range(1, 21)},
    )
    yield (
        "ID3, depths 1 to 20, 20,000 × 20",
        X,
        y,
        {"learner": "id3", "values": range(1, 21)},
        peers,
    )


JOBS = {job.__name__: job for job in (ridge, polynomial, logistic, knn, naive_bayes, kernel, id3)}


def timed(job):
    start = perf_counter()
    result = job()
    return perf_counter() - start, result


def measure(X, y, options):
    """Time hanka after one run that loads its libraries, and find its peak memory."""

    def run():
        return hanka.sweep(X, y, cv=FOLDS, **options).test_loss

    run()
    seconds, losses = sorted((timed(run) for _ in range(3)), key=lambda found: found[0])[1]
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    size = X.nbytes if isinstance(X, np.ndarray) else X.data.nbytes + X.indices.nbytes
    return seconds, losses, f"{peak / 1e6:.0f} MB, {peak / (size + y.nbytes):.1f}×"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*", help=f"of {', '.join(JOBS)}; by default all")
    parser.add_argument("--alone", action="store_true", help="run hanka without its peers")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print(
        "| Sweep | hanka, s | Memory | Peer | Peer, s | Peer ÷ hanka | Gap |\n" + "|---" * 7 + "|"
    )
    for name in args.jobs or JOBS:
        for title, X, y, options, peers in JOBS[name]():
            seconds, ours, memory = measure(X, y, options)
            start = f"| {title} | {seconds:.3g} | {memory} |"
            for peer, settings in {} if args.alone else peers.items():
                least, theirs = min(map(timed, settings), key=lambda found: found[0])
                gap = "" if theirs is None else f"{abs(ours - theirs).max() / ours.min():.0e}"
                print(f"{start} {peer} | {least:.3g} | {least / seconds:.3g} | {gap} |", flush=True)
                start = "| | | |"
            if args.alone:
                print(start, flush=True)


if __name__ == "__main__":
    main()
