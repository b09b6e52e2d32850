"""Small tables with a known truth, for the tests."""

import numpy as np
import polars as pl

from hanka import losses
from hanka.data.dataset import Dataset
from hanka.data.splitters import splitter_for
from hanka.data.structure import Structure
from hanka.features.inputs import Inputs
from hanka.tasks.classification import Classification


def shop(n=200, seed=0):
    """Numbers with blanks, a category and a date; `spend`, `buys` and `tier` follow from them."""
    rng = np.random.default_rng(seed)
    age, income = rng.integers(18, 80, n), rng.lognormal(size=n).round(3)
    city = rng.choice(["Kyoto", "Osaka", "東京"], n)
    signal = (age - 49) / 18 + np.log(income + 0.01) + 1.5 * (city == "Osaka")
    spend = signal + rng.normal(0, 0.3, n)
    return pl.DataFrame(
        {
            "age": age,
            "income": pl.Series(np.where(rng.random(n) < 0.05, np.nan, income), nan_to_null=True),
            "city": city,
            "joined": np.datetime64("2020-01-01") + rng.integers(0, 900, n),
            "spend": spend.round(3),
            "buys": np.where(spend > 0.5, "yes", "no"),
            "tier": np.array(["low", "mid", "top"])[np.digitize(spend, [-0.3, 1.2])],
        }
    )


def shop_for(target, n=200, seed=0):
    return shop(n, seed).drop({"spend", "buys", "tier"} - {target})


def dataset(kind, n=150, seed=0, weighted=False):
    """Three numbers, one with blanks, and a category, with a target of the given kind."""
    rng = np.random.default_rng(seed)
    values = np.column_stack([rng.normal(size=(n, 3)), rng.integers(2, 9, n)])
    signal = values[:, 0] - 0.5 * values[:, 1] + (values[:, 3] > 5) + rng.normal(0, 0.3, n)
    values[rng.random(n) < 0.1, 2] = np.nan
    if kind == "numbers":
        loss, y = losses.Squared(), signal[:, None]
    elif kind == "vectors":
        loss, y = losses.Squared(), np.column_stack([signal, values[:, 1]])
    else:
        cuts = [0.4] if kind == "binary" else [-0.2, 1]
        task = Classification.of(range(len(cuts) + 1))
        loss, y = task.loss, task.encode(np.digitize(signal, cuts))
    weights = rng.uniform(0.5, 2, n) if weighted else np.ones(n)
    return Dataset(Inputs(values, np.array([0, 0, 0, 9])), y, weights, loss, seed)


def noise(n, d=5, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(rng.normal(size=(n, d))).with_columns(y=rng.integers(2, size=n))


def customers():
    base = noise(300).with_columns(customer=pl.format("c{}", pl.int_range(300)))
    rows = base[np.repeat(np.arange(300), 10)]
    jitter = np.random.default_rng(1).normal(0, 0.01, (5, 3000))
    return rows.with_columns(pl.nth(j) + pl.Series(jitter[j]) for j in range(5))


def messages(result, kind):
    assessment = getattr(result, "assessment", result)
    return " ".join(notice.message for notice in assessment.notices if notice.kind == kind)


def reviews(n, language="en", seed=0):
    """Sentences of which one word gives the mood."""
    rng = np.random.default_rng(seed)
    filler, telling, space = {
        "en": (
            "the food was and we had a table by it they came late room",
            ["awful", "superb"],
            " ",
        ),
        "ja": (
            "料理は 部屋が とても 昨日の サービスも 駅から 店員と 少し 値段に 朝食で",
            ["最悪だ", "最高だ"],
            "",
        ),
    }[language]
    moods = rng.integers(2, size=n)
    words = ([*rng.choice(filler.split(), 7), telling[mood]] for mood in moods)
    texts = [space.join(rng.permutation(sentence)) for sentence in words]
    return pl.DataFrame({"text": texts, "mood": np.array(["bad", "good"])[moods]})


def sealed_rows(n, share):
    return splitter_for(n, Structure()).holdout(share)[1]


def random_folds(n, k, seed=0):
    return splitter_for(n, Structure()).folds(k, seed)


def threshold(n=3_000):
    """`y` is whether `x` plus as much noise, `e`, is above 0. `z` says nothing."""
    x, z, e = np.random.default_rng(0).normal(size=(3, n))
    return pl.DataFrame({"x": x, "z": z, "y": x + e > 0}), e


def awkward(kind, n, seed=0):
    """Blanks, dates, words, many levels, quotes and Japanese. The target is `区分`."""
    rng, table = np.random.default_rng(seed), shop(n, seed)
    places = np.array(
        ["O'Brien", 'The "Inn"', "ﾄｳｷｮｳ", "Émile", "a\\b; DROP TABLE rows --", "100%"]
    )
    place, code, late = rng.integers(6, size=n), rng.integers(70, size=n), rng.random(n) < 0.4
    seen = table["joined"].cast(pl.Datetime) + pl.Series(rng.integers(10**7, size=n) * 1e3).cast(
        pl.Duration("ms")
    )
    words = rng.choice(["some", "plain", "words", "of", "mail", "here", "今日", "注文"], (n, 6))
    signal = table["spend"].to_numpy() + 0.5 * place + code % 2 + 2 * late - 2.5
    signal += 0.2 * seen.dt.weekday().to_numpy() + 0.1 * seen.dt.month().to_numpy() - 1.4
    targets = {
        "number": signal,
        "amount": rng.poisson(np.exp(signal / 2)),
        "flag": 1 * (signal > 0.5),
        "class": np.array(["it's low", "中", "top"])[np.digitize(signal, [-0.5, 1.5])],
    }
    return table.drop("spend", "buys", "tier").with_columns(
        pl.Series('the "place"', places[place]).scatter(np.arange(0, n, 17), None),
        pl.Series("商品", [f"Item-{'XY'[c % 2]}{c}" for c in code]),
        pl.Series("it's seen", seen).scatter(np.arange(0, n, 23), None),
        pl.Series("member", rng.random(n) < 0.5),
        pl.Series(
            "note",
            [" ".join(w) + " URGENT!" * k for w, k in zip(words, late.tolist(), strict=True)],
        ),
        pl.Series("区分", targets[kind]),
    )
