"""The autoencoder, the masked language model, the GAN and DQN, each beside its peer.

    pip install ctgan stable-baselines3
    python benchmarks/no_labels.py DATA digits blanks masked gan control

DATA holds digits/mnist_10k.parquet, text/banking77.csv, and tables/suite.json with its tables.
Imports are outside the clock. The peers that need PyTorch run in hanka's worker too.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.metrics import roc_auc_score

import hanka
from hanka import worker
from hanka.unsupervised.synthetic_metrics import SyntheticMetrics

# From the RL Baselines3 Zoo.
TUNED = {
    "CartPole-v1": (50_000, {
        "learning_rate": 2.3e-3, "batch_size": 64, "buffer_size": 100_000, "learning_starts": 1_000,
        "target_update_interval": 10, "train_freq": 256, "gradient_steps": 128,
        "exploration_fraction": 0.16, "exploration_final_eps": 0.04,
    }),
    "Acrobot-v1": (100_000, {
        "learning_rate": 6.3e-4, "batch_size": 128, "buffer_size": 50_000, "learning_starts": 0,
        "target_update_interval": 250, "train_freq": 4, "gradient_steps": -1,
        "exploration_fraction": 0.12, "exploration_final_eps": 0.1,
    }),
}  # fmt: skip


def timed(job, *arguments):
    start = time.perf_counter()
    return job(*arguments), time.perf_counter() - start


def split(frame, most=None):
    rows = frame.sample(fraction=1, shuffle=True, seed=0)[:most]
    return rows[: int(0.7 * len(rows))], rows[int(0.7 * len(rows)) :]


def suite(data):
    tables = json.loads((data / "tables" / "suite.json").read_text())
    return {t["name"]: (data / "tables" / t["file"], t["target"]) for t in tables}


def digits(data):
    train, test = split(pl.read_parquet(data / "digits" / "mnist_10k.parquet"))
    X, new = train.drop("label"), test.drop("label")
    model, seconds = timed(hanka.Autoencoder(size=32).fit, X)
    components, peer_seconds = timed(PCA(32).fit, X.to_numpy())
    ours = model.reconstruct(new).to_numpy()
    theirs = components.inverse_transform(components.transform(new.to_numpy()))
    errors = (np.sqrt(np.mean((found - new.to_numpy()) ** 2)) for found in (ours, theirs))
    print(
        "RMSE: hanka {:.1f}, PCA {:.1f}".format(*errors), f"({seconds:.0f} s, {peer_seconds:.1f} s)"
    )
    for digit in (0, 3, 6, 9):
        usual, odd = train.filter(pl.col("label") != digit).drop("label"), test["label"] == digit
        ours = hanka.Autoencoder().fit(usual).anomaly_score(new)
        theirs = (
            -IsolationForest(random_state=0).fit(usual.to_numpy()).score_samples(new.to_numpy())
        )
        areas = (roc_auc_score(odd, scores) for scores in (ours, theirs))
        print(
            "Without {}: AUC hanka {:.3f}, IsolationForest {:.3f}".format(digit, *areas), flush=True
        )


def blanks(data):
    """Blank a tenth of the numbers of new rows. The peer is given flags for the categories."""
    print("| Table | hanka | `IterativeImputer` |\n|---|---|---|")
    for name, (file, target) in suite(data).items():
        train, test = split(rows := hanka.read(file).drop(target), most=6_000)
        numbers = [c.name for c in train if c.dtype.is_numeric() and c.std()]
        truth = test[numbers].to_numpy().astype(float)
        hidden = (np.random.default_rng(0).random(truth.shape) < 0.1) & ~np.isnan(truth)
        test = test.with_columns(pl.DataFrame(np.where(hidden, np.nan, truth), numbers))
        ours, seconds = timed(lambda a, b: hanka.Autoencoder().fit(a).fill(b), train, test)

        both = pl.concat([train, test], how="vertical_relaxed")
        others = [c.name for c in rows if not c.dtype.is_numeric()]
        X = both.select(*numbers, *others).to_dummies(others).to_numpy().astype(float)
        peer = IterativeImputer(random_state=0, skip_complete=True)
        theirs, peer_seconds = timed(peer.fit_transform, X)
        spreads = np.nanstd(train[numbers].to_numpy().astype(float), axis=0)
        guesses = ours[numbers].to_numpy().astype(float), theirs[len(train) :, : len(numbers)]
        a, b = (np.sqrt(np.nanmean(((found - truth) / spreads)[hidden] ** 2)) for found in guesses)
        print(f"| {name} | {a:.3f} ({seconds:.1f}) | {b:.3f} ({peer_seconds:.1f}) |", flush=True)


def masked(data):
    """Train on the text alone, and then learn from 10 labels a class, before and after."""
    frame = pl.read_csv(data / "text" / "banking77.csv")
    model, seconds = timed(hanka.MaskedLM().fit, frame[:10_003]["text"])
    print(
        f"{model.bound.baseline:.2f} to {model.bound.estimate:.2f} in {seconds:.0f} s", flush=True
    )
    rows = frame[:10_003].sample(fraction=1, shuffle=True, seed=0)
    few, test = rows.filter(pl.int_range(pl.len()).over("label") < 10), frame[10_003:]
    for name, embed in (("before", model.encoder.model), ("after", model)):
        said = hanka.fit(few, "label", embed=embed).predict(test)
        print(f"Error {name}: {np.mean(said != test['label'].to_numpy()):.1%}", flush=True)


def ctgan(train):
    from ctgan import CTGAN

    words = [name for name in train if train[name].dtype.kind not in "if"]
    (model := CTGAN()).set_random_state(0)
    seconds = timed(model.fit, train.astype(dict.fromkeys(words, object)), words)[1]
    return model.sample(len(train)), seconds


def gan(data):
    """CTGAN takes no blanks, so both get complete rows. Its numbers are clipped and rounded."""
    print("| Table | | AUC of detection | Loss, trained on them | Seconds |\n|---|---|---|---|---|")
    for name in ("credit_data", "abalone", "adult"):
        file, target = suite(data)[name]
        train, test = split(hanka.read(file).drop_nulls(), most=8_000)
        model, seconds = timed(hanka.GAN(target=target).fit, train)
        theirs, peer_seconds = worker.call("no_labels:ctgan", train.to_pandas())
        fields = [marginal.field for marginal in model.generator.marginals]
        theirs = pl.from_pandas(theirs).with_columns(
            f.write(theirs[f.column.name].to_numpy(float)) for f in fields if not f.labels
        )
        judge = SyntheticMetrics({column.name: column.role for column in model.layout.columns})
        for who, made, s in (
            ("hanka", model.sample(len(train)), seconds),
            ("CTGAN", theirs, peer_seconds),
        ):
            told, used = judge.detection(made, test), judge.usefulness(made, test, None, target)
            print(
                f"| {name} | {who} | {told.estimate:.3f} | {used.estimate:.3f} | {s:.0f} |",
                flush=True,
            )


def baselines(name):
    from stable_baselines3 import DQN
    from stable_baselines3.common.evaluation import evaluate_policy

    steps, settings = TUNED[name]
    model = DQN("MlpPolicy", name, policy_kwargs={"net_arch": [256, 256]}, seed=0, **settings)
    seconds = timed(model.learn, steps)[1]
    return evaluate_policy(model, model.get_env(), 30)[0], seconds


def control(_):
    print("| | hanka, 5 seeds | Seconds | Stable-Baselines3 | Seconds |\n|---|---|---|---|---|")
    for name in TUNED:
        models, seconds = zip(*(timed(hanka.DQN(seed=s).fit, name) for s in range(5)), strict=True)
        returns = ", ".join(f"{model.bound.estimate:.0f}" for model in models)
        theirs, peer_seconds = worker.call("no_labels:baselines", name)
        print(
            f"| {name} | {returns} | {np.mean(seconds):.1f} | {theirs:.0f} | {peer_seconds:.0f} |",
            flush=True,
        )


def main():
    jobs = {job.__name__: job for job in (digits, blanks, masked, gan, control)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="+", choices=jobs)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    hanka.GAN(steps=1).fit({"x": np.linspace(0, 1, 50) ** 2})  # Imports everything.
    for name in args.jobs:
        jobs[name](args.data)


if __name__ == "__main__":
    main()
