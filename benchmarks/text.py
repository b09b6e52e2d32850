"""Text classification beside TF-IDF with a cross-validated LinearSVC.

    python benchmarks/text.py DATA/text
    python benchmarks/text.py DATA/text --embed --only banking77

Banking77 uses its usual test part. The others are permuted with `default_rng(0)`, and the last
30% test. The peer vectorises once, with words, word pairs and runs of characters, then tries three
values of C on 5 folds. "Cold" is a whole process, from the imports to the saved predictions.
"""

import argparse
import subprocess
import sys
import warnings
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl

TABLES = ("sms_spam", "ja_chabsa", "banking77")


def split(data, name):
    table = pl.read_csv(data / f"{name}.csv")
    if name == "banking77":
        return table[:10_003], table[10_003:]
    table = table[np.random.default_rng(0).permutation(len(table))]
    return table[: int(0.7 * len(table))], table[int(0.7 * len(table)) :]


def tf_idf(name):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_union

    runs = (1, 3) if name.startswith("ja") else (2, 5)
    return make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=runs, sublinear_tf=True),
    )


def peer(name, train, test):
    from sklearn.model_selection import GridSearchCV
    from sklearn.svm import LinearSVC

    vectoriser, search = tf_idf(name), GridSearchCV(LinearSVC(), {"C": [0.3, 1, 3]})
    search.fit(vectoriser.fit_transform(train["text"]), train["label"].to_numpy())
    return search.predict(vectoriser.transform(test["text"]))


def ours(name, train, test, **options):
    import hanka

    return hanka.fit(train, "label", seal=False, **options).predict(test)


def timed(job, *arguments, **options):
    start = perf_counter()
    result = job(*arguments, **options)
    return perf_counter() - start, result


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", default=TABLES)
    parser.add_argument("--embed", action="store_true", help="run hanka alone, with an encoder")
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--cold", choices=["ours", "peer"], help=argparse.SUPPRESS)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if args.cold:
        globals()[args.cold](args.only[0], *split(args.data, args.only[0]))
        return

    from hanka.features.tfidf import Vocabulary

    print(
        "| Table | | Error | Vectorising, s | Fit and predict, s | Cold, s |\n" + "|---" * 6 + "|"
    )
    for name in args.only:
        train, test = split(args.data, name)
        texts, truth = train["text"], test["label"].to_numpy()
        if args.embed:
            seconds, predicted = timed(ours, name, train, test, embed=True, effort=args.effort)
            error = np.mean(predicted != truth)
            print(f"| {name} | hanka `--embed` | {error:.2%} | | {seconds:.3g} | |")
            continue
        vectorisers = {
            ours: lambda t=texts: Vocabulary.fit(0, t := t.str.normalize("NFKC"), 300_000)(t),
            peer: lambda t=texts, name=name: tf_idf(name).fit_transform(t),
        }
        for job, label in ((ours, "hanka"), (peer, "TF-IDF, LinearSVC")):
            job(name, train[:: len(train) // 500], test[:10])  # Imports are timed as "cold".
            vectorising = min(timed(vectorisers[job])[0] for _ in range(2))
            seconds, predicted = timed(job, name, train, test)
            again = [sys.executable, __file__, args.data, "--only", name, "--cold", job.__name__]
            cold = timed(subprocess.run, again, check=True)[0]
            error = np.mean(predicted != truth)
            cells = f"{error:.2%} | {vectorising:.3g} | {seconds:.3g} | {cold:.3g}"
            print(f"| {name} | {label} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
