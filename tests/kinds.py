"""A small model of each kind. Running this file writes any that `fixtures` does not have yet."""

from pathlib import Path

import numpy as np
import polars as pl
from tables import reviews, shop_for

import hanka


def few(labels):
    return shop_for("tier", 200).with_columns(pl.when(pl.int_range(200) < labels).then("tier"))


def stacked():
    rows = shop_for("spend", 600).with_columns(spend=pl.col("age") * pl.col("spend").abs())
    return hanka.fit(rows, "spend", effort="best", learners="splines")


def with_codes():
    coder = hanka.Autoencoder(ignore="spend").fit(shop_for("spend", 100))
    return hanka.fit(shop_for("spend", 300), "spend", embed=coder, learners="ridge")


def alone(learner, target="buys", **options):
    return lambda: hanka.fit(shop_for(target, 60), target, learners=learner, **options)


def texts(**options):
    rows = reviews(60).with_columns(pl.when(pl.int_range(60) < 30).then("mood"))
    return lambda: hanka.fit(rows, "mood", learners="svm", **options)


def wide(n, scales):
    return pl.DataFrame(np.sin(np.arange(n * 110).reshape(n, 110) ** 1.5) * scales)


KINDS = {
    "naive_bayes": alone("naive_bayes"),
    "knn": alone("knn"),
    "rules": alone("rules"),
    "id3": alone("id3", ignore="joined", importance=True),
    "polynomial": alone("polynomial", "spend", metric="mae"),
    "kernel_ridge": alone("kernel_ridge", "spend"),
    "bayesian": alone("bayesian", "spend"),
    "words": texts(),
    "topics": texts(semi="consistency"),
    "components": lambda: hanka.Clusters(count=2).fit(wide(30, 1)),
    "projected": lambda: hanka.Clusters(count=2).fit(wide(30, 1.1 ** np.arange(110))),
    "cost": lambda: hanka.fit(few(200), "tier", cost={"top": 4}, learners="mlp", by="city"),
    "alarm": lambda: hanka.fit(few(200), "tier", positive="top", max_fpr=0.2, learners="logistic"),
    "cautious": lambda: hanka.fit(few(200), "tier", max_error=0.3, learners="logistic"),
    "spreading": lambda: hanka.fit(few(50), "tier", semi="spreading", learners="knn"),
    "codes": with_codes,
    "stacked": stacked,
    "autoencoder": lambda: hanka.Autoencoder().fit(shop_for("tier", 300)),
    "gan": lambda: hanka.GAN(steps=100).fit(shop_for("tier", 300)),
    "clusters": lambda: hanka.Clusters(count=3, method="mixture").fit(shop_for("tier", 300)),
    "masked": lambda: hanka.MaskedLM(base="scratch", steps=20).fit(reviews(100)),
    "dqn": lambda: hanka.DQN(steps=2_000, episodes=5).fit("CartPole-v1"),
}


def use(kind, model):
    rows = pl.DataFrame(
        {
            "age": [25, 70],
            "income": [0.5, None],
            "city": ["Osaka", "東京"],
            "joined": "2021-03-04",
            "tier": "mid",
            "text": ["the food was superb", "an awful room"],
        }
    )
    if kind == "gan":  # What is drawn depends on NumPy's release, but its ranges do not.
        return model.sample(5_000).select("age", "city").max()
    if kind in ("components", "projected"):
        return model.predict_table(wide(40, 1)[25:])
    if kind == "masked":
        return model.predict_table(["the food was [MASK]"])
    if kind == "dqn":
        return pl.DataFrame(model.policy.values([[0, 0, 0.1, 1], [0, 0, -0.1, -1]]))
    options = {"coverage": 0.8, "reasons": 1} if isinstance(model, hanka.Model) else {}
    return model.predict_table(rows, **options)


if __name__ == "__main__":
    for kind, make in KINDS.items():
        if not (path := Path(__file__).parent / "fixtures" / f"format-1-{kind}.hanka").exists():
            (model := make()).save(path)
            use(kind, model).write_json(path.with_suffix(".json"))
