"""Fit one contestant on one split, in a process of its own.

`tables.py` runs this file with the contestant's interpreter, so it imports nothing of hanka's
unless hanka is the contestant. Imports and file reading are outside the clock for everyone.
"""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd


def hanka_default(target, regression, **options):
    from hanka import fit as fit_model

    def fit(train):
        task = "regression" if regression else "classification"
        model = fit_model(train, target=target, task=task, **options)
        if regression:
            return model.predict
        return lambda rows: pd.DataFrame(model.predict_proba(rows), columns=model.classes_)

    return fit


def autogluon_default(target, regression, metric="log_loss", **options):
    from autogluon.tabular import TabularPredictor

    def fit(train):
        classes = "binary" if train[target].nunique() == 2 else "multiclass"
        predictor = TabularPredictor(
            target,
            problem_type="regression" if regression else classes,
            eval_metric="root_mean_squared_error" if regression else metric,
            positive_class=train[target].value_counts().idxmin() if "precision" in metric else None,
            path=tempfile.mkdtemp(dir="."),
            verbosity=2,
        ).fit(train, **{"time_limit": 300, **options})
        return predictor.predict if regression else predictor.predict_proba

    return fit


def catboost_default(target, regression):
    from catboost import CatBoostClassifier, CatBoostRegressor

    def inputs(frame):
        frame = frame.drop(columns=target, errors="ignore")
        return frame.fillna(dict.fromkeys(frame.select_dtypes(exclude="number"), "(blank)"))

    def fit(train):
        X = inputs(train)
        learner = CatBoostRegressor if regression else CatBoostClassifier
        model = learner(verbose=False, allow_writing_files=False)
        model.fit(X, train[target], cat_features=list(X.select_dtypes(exclude="number")))
        return _predictor(model, inputs, regression)

    return fit


def lightgbm_default(target, regression):
    from lightgbm import LGBMClassifier, LGBMRegressor

    def inputs(frame):
        frame = frame.drop(columns=target, errors="ignore")
        return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))

    def fit(train):
        learner = LGBMRegressor if regression else LGBMClassifier
        return _predictor(learner(verbose=-1).fit(inputs(train), train[target]), inputs, regression)

    return fit


def _predictor(model, inputs, regression):
    if regression:
        return lambda rows: model.predict(inputs(rows))
    return lambda rows: pd.DataFrame(model.predict_proba(inputs(rows)), columns=model.classes_)


def hanka_mlp(target, regression):
    from hanka import fit

    fit({"x": [1.5, 2.5, 3.5, 4.5], "y": [1, 2, 3, 5]}, "y", learners="mlp")  # Imports PyTorch.
    return hanka_default(target, regression, learners="mlp", seal=False)


def autogluon_network(target, regression):
    import torch._dynamo  # noqa: F401  Its optimisers would import this on the clock.

    return autogluon_default(target, regression, hyperparameters={"NN_TORCH": {}})


def sklearn_mlp(target, regression):
    from sklearn import compose, impute, neural_network, pipeline, preprocessing

    def fit(train):
        X, scale = train.drop(columns=target), preprocessing.StandardScaler
        numbers = X.select_dtypes("number").columns
        columns = compose.make_column_transformer(
            (pipeline.make_pipeline(impute.SimpleImputer(), scale()), numbers),
            remainder=preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        )
        learner = neural_network.MLPRegressor if regression else neural_network.MLPClassifier
        network = learner(early_stopping=True, random_state=0)
        if regression:
            network = compose.TransformedTargetRegressor(network, transformer=scale())
        model = pipeline.make_pipeline(columns, network).fit(X, train[target].to_numpy())
        return _predictor(model, lambda rows: rows, regression)

    return fit


CONTESTANTS = {
    "hanka_mlp": hanka_mlp,
    "autogluon_network": autogluon_network,
    "sklearn_mlp": sklearn_mlp,
    "hanka": hanka_default,
    "autogluon": autogluon_default,
    "catboost": catboost_default,
    "lightgbm": lightgbm_default,
}


def loss(truth, predicted, regression, metric=None):
    """RMSE for numbers. For classes, 1 - a score of ranking, or log loss clipped at 1e-7."""
    if metric in ("roc_auc", "average_precision"):
        from sklearn import metrics

        rare = truth.value_counts().idxmin()
        return float(1 - getattr(metrics, f"{metric}_score")(truth == rare, predicted[rare]))
    if regression:
        return float(np.sqrt(np.mean((truth.to_numpy() - np.asarray(predicted)) ** 2)))
    given = predicted.to_numpy()[np.arange(len(truth)), predicted.columns.get_indexer(truth)]
    return float(-np.log(np.clip(given, 1e-7, 1)).mean())


def main(name, target, task, options):
    """Read train.parquet and test.parquet in the current folder and write result.json."""
    regression = task == "regression"
    train, test = pd.read_parquet("train.parquet"), pd.read_parquet("test.parquet")
    options = json.loads(options)
    fit = CONTESTANTS[name](target, regression, **options)
    start = time.perf_counter()
    predict = fit(train)
    seconds = time.perf_counter() - start
    predicted = predict(test.drop(columns=target))
    result = {
        "loss": loss(test[target], predicted, regression, options.get("metric")),
        "seconds": round(seconds, 3),
        "peak_mb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024),
    }
    Path("result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
