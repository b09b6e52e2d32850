"""What each task, rule, family and design predicts and claims, by the public names alone.

    python tests/pinned.py FILE

writes all of it to FILE, with a hash of each model file, so that two commits can be compared on one
machine. `fixtures/pinned.json` is written so, with `--portable`: it has only the cases that do not
depend on the processor, and no hashes.
"""

import hashlib
import json
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from tables import reviews, shop_for

import hanka

BOUND = ("metric", "estimate", "upper", "confidence", "n", "unit", "assumes", "kind", "source")


def rows(target, n=300, seed=0):
    return shop_for(target, n, seed)


def copied(target, n):
    """Uneven copies of 400 rows."""
    return rows(target, 400)[np.random.default_rng(0).integers(400, size=n)]


def some_copied(target, n):
    return pl.concat([rows(target, n), rows(target, n)[: n // 10]])


def discrete(n):
    rng = np.random.default_rng(0)
    a, b = rng.integers(6, size=(2, n))
    return pl.DataFrame({"a": a, "b": b, "buys": a + b + rng.normal(size=n) > 5})


def picked(target, n):
    how = np.where(np.arange(n) % 3, "uncertain", "random")
    return rows(target, n).with_columns(pl.Series("suggested as", how))


def few_labels(target):
    return rows(target, 400).with_columns(pl.when(pl.int_range(400) < 80).then(target))


def customers():
    table = rows("buys", 100).with_columns(customer=pl.format("c{}", pl.int_range(100)))
    table = table[np.repeat(np.arange(100), 6)]
    return table.with_columns(pl.col("income") + pl.int_range(600) * 1e-5)


def fit(table, target, learners, **options):
    return lambda: hanka.fit(table(), target, learners=learners, **options)


def plain(target, learners, n=300, **options):
    return fit(lambda: rows(target, n), target, learners, **options)


def sheet():
    rng = np.random.default_rng(0)
    y = rng.random(400) < 0.4
    guesses = {name: y ^ (rng.random(400) < p) for name, p in (("old", 0.3), ("new", 0.2))}
    return {"y": y, **guesses, "score": (y + rng.random(400) * 2) / 3, "g": np.arange(400) % 50}


def curve(n):
    rng = np.random.default_rng(0)
    return (x := rng.random(n)), np.sin(6 * x) + rng.normal(0, 0.3, n)


def sine():
    return hanka.Generator(lambda n, rng: rng.random(n), lambda X: np.sin(6 * X), noise=0.3)


def coin():
    return hanka.Generator(lambda n, rng: rng.random(n), lambda X: X)


DESIGNS = {
    "folds": {},
    "sealed": {"seal": 0.3},
    "group": {"group": "age"},
    "sealed group": {"group": "age", "seal": 0.3},
    "time": {"time": "joined"},
    "sealed time": {"time": "joined", "seal": 0.3},
    "time and group": {"time": "joined", "group": "age", "seal": 0.3},
    "weight": {"weight": "age"},
    "sealed weight": {"weight": "age", "seal": 0.3},
    "slices": {"by": ["city", "age"], "importance": True},
    "sealed slices": {"by": "city", "seal": 0.3, "confidence": 0.9},
}
LINEAR = {"buys": "logistic", "tier": "logistic", "spend": "ridge"}

PORTABLE = {
    **{
        f"{target}, {name}": plain(target, learner, **options)
        for target, learner in LINEAR.items()
        for name, options in DESIGNS.items()
    },
    **{
        f"{target}, {table.__name__} {n}": fit(lambda t=table, a=(target, n): t(*a), target, name)
        for target, name in (("buys", "logistic"), ("spend", "ridge"))
        for table in (copied, some_copied, picked)
        for n in (600, 2400)
    },
    **{m: plain("buys", "logistic", metric=m, seal=0.3) for m in ("log_loss", "brier", "auc")},
    "mae": plain("spend", "ridge", metric="mae"),
    "two targets": lambda: hanka.fit(rows("spend"), ["spend", "age"], learners="ridge"),
    "natural": fit(lambda: discrete(2400), "buys", "logistic"),
    "undeclared group": fit(customers, "buys", "logistic", seal=0.3),
    "positive": plain("buys", "logistic", positive="yes", seal=0.3),
    "cost": plain("tier", "logistic", cost={"top": 4}),
    "max_fpr": plain("buys", "logistic", 900, positive="yes", max_fpr=0.1),
    "max_error": plain("tier", "logistic", 900, max_error=0.15),
    "max_fpr, copies": fit(
        lambda: some_copied("buys", 900), "buys", "logistic", positive="yes", max_fpr=0.1
    ),
    "rules": plain("buys", "rules"),
    "rules, copies": fit(lambda: copied("buys", 600), "buys", "rules"),
    **{
        f"batches, {target}": lambda target=target, name=name: hanka.fit_batches(
            rows(target, 3000).iter_slices(700), target, name
        )
        for target, name in LINEAR.items()
    },
    "compare": lambda: hanka.compare(sheet(), "y", against="old", tried=7, ignore="g"),
    "compare, auc": lambda: hanka.compare(sheet(), "y", metric="auc", against="old", group="g"),
    "polyfit": lambda: hanka.polyfit(*curve(200)),
    "polyfit, cubic": lambda: hanka.polyfit(*curve(30), 3),
    "best_rule": lambda: hanka.best_rule(
        [lambda x, t=t: x < t for t in (0.3, 0.5, 0.7)], curve(200)[0], curve(200)[1] > 0
    ),
    "diagnose, buys": lambda: hanka.diagnose(rows("buys"), "buys", "logistic"),
    "diagnose, spend": lambda: hanka.diagnose(rows("spend"), "spend", "ridge", weight="age"),
    "diagnose, sine": lambda: hanka.diagnose(sine(), learner="ridge", rows=200),
    "diagnose, coin": lambda: hanka.diagnose(coin(), learner="logistic", rows=200),
}

_EITHER = "ridge bayesian polynomial kernel_ridge knn id3 splines kernel forest boosting mlp"
_CLASSES = "perceptron averaged_perceptron svm kernel_svm naive_bayes"
OTHERS = {
    **{f"{t}, {name}": plain(t, name) for name in _EITHER.split() for t in LINEAR},
    **{f"{t}, {name}": plain(t, name) for name in _CLASSES.split() for t in ("buys", "tier")},
    **{f"{t}, default {n}": plain(t, None, n) for t in LINEAR for n in (300, 2400, 10_000)},
    **{f"{t}, diagnosed": plain(t, None, diagnose=True) for t in LINEAR},
    **{f"{t}, best": plain(t, ["splines", "boosting"], effort="best") for t in ("tier", "spend")},
    **{
        f"{t}, {method}": fit(lambda t=t: few_labels(t), t, None, semi=method)
        for t in ("tier", "spend")
        for method in (None, "spreading", "pseudo-labels", "consistency")
    },
    "default, time": plain("spend", None, 2400, time="joined"),
    "default, copies": fit(lambda: copied("buys", 8000), "buys", None),
    "large": plain("spend", None, 70_000, effort="fast"),
    "text": fit(lambda: reviews(300), "mood", None),
}


def claims(found):
    def bound(b):
        return {name: getattr(b, name) for name in BOUND}

    if not isinstance(found, hanka.Assessment):
        return {"bound": bound(found.bound)}
    return {
        "bound": bound(found.bound),
        "rates": list(map(bound, found.rates)),
        "baseline": found.baseline,
        "metrics": found.metrics,
        "beats_baseline": bool(found.beats_baseline),
        "notices": sorted(f"{n.kind}: {n.message}" for n in found.notices),
        "slices": [[s.value, s.rows, s.lower, s.upper] for s in found.slices],
        "importance": [[i.column, i.rise, i.lower, *i.effect[:2]] for i in found.importance],
    }


def of_diagnosis(found, whole):
    points = found.details.curve if whole else found.curve
    return {
        "diagnosis": claims(found.assessment),
        "curve": [[p.rows, p.held_out, p.risk, p.variance, p.training] for p in points],
        "forecast": list(vars(found.forecast(4)).values()),
        "rest": [found.noise_ceiling, found.details.rivals, found.advice.kind] if whole else [],
    }


def of_model(model):
    [target, *_] = model.schema.target.names
    new = {"mood": reviews(60, seed=1)}.get(target)
    if new is None:
        new = discrete(60) if "a" in model.schema.names else rows(target, 60, seed=1)
        new = new.with_columns(customer=pl.lit("c1"))
    if model.schema.design.group:
        new = new.with_columns(pl.col("age") + 100)
    return {
        "predictions": model.predict_table(new[:3], coverage=0.7, reasons=1).rows(),
        "assessment": claims(model.assessment),
        "cross_validation": claims(model.cross_validation),
        "evaluation": claims(model.evaluate(new)),
    }


def describe(case, whole=False):
    """Run a case. Unless it is to be `whole`, leave out what depends on the processor."""
    with warnings.catch_warnings(action="ignore", category=hanka.HankaWarning):
        result = case()
        if isinstance(result, hanka.Diagnosis):
            found = of_diagnosis(result, whole)
        elif not isinstance(result, hanka.Model):
            found = claims(result) | {"gain": getattr(result, "gain", None)}
        else:
            found = of_model(result)
            found |= of_diagnosis(result.diagnosis, whole) if result.diagnosis else {}
    if whole and isinstance(result, hanka.Model):
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            result.save(path := Path(folder, "model.hanka"))
            found["file"] = hashlib.sha256(path.read_bytes()).hexdigest()
    return json.loads(
        json.dumps(found, default=vars), parse_float=lambda x: float(f"{float(x):.7g}")
    )


if __name__ == "__main__":
    whole = "--portable" not in sys.argv
    cases = PORTABLE | OTHERS if whole else PORTABLE
    lines = (
        f"{json.dumps(name)}: {json.dumps(describe(case, whole), ensure_ascii=False)}"
        for name, case in cases.items()
    )
    Path(sys.argv[1]).write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
